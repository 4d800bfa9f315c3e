"""Inputs for the explorer: small, easy to follow by hand, and inside each op's domain."""

import math
from typing import Any

import numpy as np

from workbench._adapters.samples import (
    PAIR,
    SQUARE,
    Array,
    Sample,
    Shape,
    by_name,
    cycle,
    flags,
    fractions,
    labels,
    positive,
    reals,
    uneven,
)

_ties = cycle("float32", 3, 1, 0, 3, 2, 1, 0)
_special = cycle("float32", 1, math.nan, -2, math.inf, 0, -math.inf, 3)
_complex = cycle("complex64", 1 + 2j, -1j, 3, 2 - 1j, -2 + 1j)
_integers = cycle("int64", 5, 3, 12, 1, 6, 2, 7)


def _ascending(shape: Shape) -> Array:
    return np.arange(math.prod(shape), dtype="float32").reshape(shape)


# By parameter. The others get `samples.filler`.
_ROWS: dict[str, dict[str, Any]] = {
    "acosh log log10 log1p log2 sqrt": {"x": positive(2, 3)},
    "acos asin atanh": {"x": fractions(2, 3)},
    "ceil floor round trunc": {"x": uneven(2, 3)},
    "isfinite isinf isnan nan_to_num": {"x": _special(2, 3)},
    "conj imag real": {"x": _complex(2, 3)},
    "nonzero unique_all unique_counts unique_inverse unique_values": {"x": _ties(6)},
    "count_nonzero": {"x": _ties(2, 3), "axis": 1},
    "pow": {"x1": positive(2, 3)},
    "bitwise_invert": {"x": _integers(2, 3)},
    "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift": {
        "x1": _integers(2, 3),
        "x2": labels(3),
    },
    "logical_not": {"x": flags(2, 3)},
    "logical_and logical_or logical_xor": {"x1": flags(2, 3), "x2": flags(3, skip=1)},
    "all any": {"x": flags(2, 3, skip=3), "axis": 0},
    "allclose array_equal equal isclose isin not_equal": {"x2": reals(3)},
    "where": {"condition": flags(2, 3), "x1": reals(2, 3)},
    "argmax argmin logsumexp max mean median min prod std sum var vector_norm": {"axis": 1},
    "cumprod cumsum cumulative_prod cumulative_sum flip": {"axis": 1},
    "clip": {"min": -1.0, "max": 2.5},
    "astype": {"dtype": "int32"},
    "full": {"shape": (2, 3), "fill_value": reals()},
    "full_like": {"fill_value": reals(skip=2)},
    "linspace": {"start": reals(), "stop": reals(skip=2), "num": 5},
    "broadcast_to": {"x": reals(3), "shape": (2, 3)},
    "broadcast_arrays": {"arrays": (reals(2, 1), reals(3, skip=2))},
    "meshgrid": {"arrays": (reals(3), reals(2, skip=3))},
    "concat hstack stack vstack": {"arrays": PAIR},
    "diag": {"x": reals(3)},
    "diagonal trace tril triu": {"x": reals(3, 3)},
    "moveaxis": {"source": 0, "destination": 1},
    "swapaxes": {"axis1": 0, "axis2": 1},
    "permute_dims": {"axes": (1, 0)},
    "pad": {"pad_width": 1},
    "repeat": {"repeats": 2, "axis": 1},
    "reshape": {"shape": (3, 2)},
    "roll": {"shift": 1, "axis": 1},
    "split": {"x": reals(2, 4), "indices_or_sections": 2, "axis": 1},
    "squeeze": {"x": reals(2, 1, 3)},
    "tile": {"repetitions": (2, 1)},
    "top_k": {"k": 2},
    "take": {"indices": labels(4), "axis": 1},
    "take_along_axis": {"indices": labels(2, 2)},
    "scatter_add": {"x": reals(3), "indices": labels(4), "values": reals(4, skip=3)},
    "searchsorted": {"x1": Sample((5,), _ascending)},
    "matmul": {"x2": reals(3, 2, skip=6)},
    "tensordot": {"x2": reals(3, 2, skip=6), "axes": 1},
    "cross dot outer": {"x1": reals(3)},
    "einsum": {"subscripts": "ik,kj->ij", "operands": (reals(2, 3), reals(3, 2, skip=6))},
    "cholesky det eig eigh eigvals eigvalsh inv slogdet": {"x": SQUARE},
    "matrix_power": {"x": reals(2, 2), "n": 2},
    "solve": {"x1": SQUARE},
    "lstsq": {"a": reals(3, 2)},
    "qr svd": {"x": reals(3, 3)},
    "fft fftshift hfft ifft ifftshift ihfft irfft rfft": {"x": reals(4)},
    "conv1d": {"x": reals(1, 1, 7), "w": reals(1, 1, 3, skip=2)},
    "conv2d": {"x": reals(1, 1, 5, 5), "w": reals(1, 1, 3, 3, skip=2)},
    "avg_pool1d max_pool1d": {"x": reals(1, 1, 6), "size": 2},
    "avg_pool2d max_pool2d": {"x": reals(1, 1, 4, 4), "size": 2},
    "adaptive_avg_pool2d": {"x": reals(1, 1, 4, 4), "output_size": 2},
    "batch_norm": {"x": reals(4, 2), "training": True},
    "glu": {"x": reals(2, 4)},
    "linear": {"weight": reals(2, 3, skip=6), "bias": reals(2, skip=3)},
    "embedding": {"indices": labels(4), "weight": reals(3, 2)},
    "one_hot": {"labels": labels(4)},
    "cross_entropy": {"labels": labels(2)},
    "nll_loss": {"target": labels(2)},
    "huber_loss l1_loss mse_loss smooth_l1_loss": {"target": reals(2, 3, skip=6)},
    "binary_cross_entropy": {"input": fractions(2, 3), "target": fractions(2, 3, skip=3)},
    "binary_cross_entropy_with_logits kl_div": {"target": fractions(2, 3)},
    "scaled_dot_product_attention": {
        "query": fractions(3, 2),
        "key": reals(3, 2),
        "value": reals(3, 2, skip=6),
    },
}
ARGUMENTS = by_name(_ROWS)
