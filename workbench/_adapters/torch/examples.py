"""Inputs for the explorer: small, easy to follow by hand, and inside each function's domain."""

from typing import Any

from torch import nn

from workbench._adapters.samples import (
    PAIR,
    SQUARE,
    Sample,
    by_name,
    flags,
    fractions,
    labels,
    positive,
    reals,
    uneven,
)

# By the function's `__name__`, and then by parameter. The others get `samples.filler`.
ARGUMENTS = by_name(
    {
        "acosh log log10 log1p log2 rsqrt sqrt": {"input": positive(2, 3)},
        "acos asin atanh erfinv logit": {"input": fractions(2, 3)},
        "ceil floor frac round trunc": {"input": uneven(2, 3)},
        "pow": {"input": positive(2, 3), "exponent": reals(3, skip=6)},
        "where": {"condition": flags(2, 3), "input": reals(2, 3), "other": reals(3, skip=6)},
        "masked_fill": {"mask": flags(2, 3), "value": 0.0},
        "amax amin argmax argmin logsumexp max mean median min norm prod std sum var": {"dim": 1},
        "cummax cummin cumprod cumsum logcumsumexp unsqueeze": {"dim": 1},
        "log_softmax softmax softmin": {"dim": 1},
        "clamp clip": {"min": -1.0, "max": 2.5},
        "cat concat concatenate hstack stack vstack": {"tensors": PAIR},
        "chunk": {"input": reals(2, 4), "chunks": 2, "dim": 1},
        "split": {"tensor": reals(2, 4), "split_size_or_sections": 2, "dim": 1},
        "flip": {"dims": (1,)},
        "permute": {"dims": (1, 0)},
        "transpose": {"dim0": 0, "dim1": 1},
        "reshape": {"shape": (3, 2)},
        "roll": {"shifts": 1, "dims": 1},
        "tile": {"dims": (2, 1)},
        "pad": {"pad": (1, 1)},
        "topk": {"k": 2},
        "gather": {"dim": 1, "index": labels(2, 2)},
        "index_select": {"dim": 1, "index": labels(4)},
        "matmul": {"other": reals(3, 2, skip=6)},
        "mm": {"mat2": reals(3, 2, skip=6)},
        "bmm": {"input": reals(2, 2, 3), "mat2": reals(2, 3, 2, skip=6)},
        "addmm": {"input": reals(2), "mat1": reals(2, 3), "mat2": reals(3, 2, skip=6)},
        "dot outer": {"input": reals(3)},
        "einsum": {"equation": "ik,kj->ij", "tensors": [reals(2, 3), reals(3, 2, skip=6)]},
        "det inverse linalg_cholesky linalg_eigh logdet": {"input": SQUARE},
        "cdist": {"x2": reals(2, 3, skip=6)},
        "linalg_det linalg_inv linalg_slogdet linalg_solve": {"A": SQUARE},
        "conv1d conv_transpose1d": {"input": reals(1, 1, 7), "weight": reals(1, 1, 3, skip=2)},
        "conv2d conv_transpose2d": {
            "input": reals(1, 1, 5, 5),
            "weight": reals(1, 1, 3, 3, skip=2),
        },
        "avg_pool1d max_pool1d": {"input": reals(1, 1, 6), "kernel_size": 2},
        "avg_pool2d max_pool2d": {"input": reals(1, 1, 4, 4), "kernel_size": 2},
        "adaptive_avg_pool2d": {"input": reals(1, 1, 4, 4), "output_size": 2},
        "batch_norm": {
            "input": reals(4, 2),
            "running_mean": None,
            "running_var": None,
            "training": True,
        },
        "layer_norm rms_norm": {"normalized_shape": (3,)},
        "group_norm": {"input": reals(1, 4, 2), "num_groups": 2},
        "instance_norm": {"input": reals(1, 2, 3)},
        "interpolate": {"input": reals(1, 1, 2, 2), "scale_factor": 2.0, "mode": "bilinear"},
        "pixel_shuffle": {"input": reals(4, 1, 2), "upscale_factor": 2},
        "glu": {"input": reals(2, 4)},
        "linear": {"weight": reals(2, 3, skip=6), "bias": reals(2, skip=3)},
        "embedding": {"input": labels(4), "weight": reals(3, 2)},
        "one_hot": {"input": labels(4)},
        "cross_entropy nll_loss": {"target": labels(2)},
        "huber_loss l1_loss mse_loss smooth_l1_loss": {"target": reals(2, 3, skip=6)},
        "binary_cross_entropy": {"input": fractions(2, 3), "target": fractions(2, 3, skip=3)},
        "binary_cross_entropy_with_logits": {"target": fractions(2, 3)},
        "kl_div": {"target": fractions(2, 3), "reduction": "batchmean"},
        "scaled_dot_product_attention": {
            "query": fractions(3, 2),
            "key": reals(3, 2),
            "value": reals(3, 2, skip=6),
        },
    }
)


def input_for(module: nn.Module) -> Sample | None:
    """One that suits the first of its layers that fixes a size."""
    for layer in module.modules():
        settings: dict[str, Any] = vars(layer)
        if "num_embeddings" in settings:
            return labels(1, 4)
        if "in_channels" in settings and isinstance(settings.get("kernel_size"), tuple):
            return reals(1, settings["in_channels"] or 1, *(n + 2 for n in settings["kernel_size"]))
        if isinstance(layer, nn.BatchNorm2d):
            return reals(2, layer.num_features, 2, 2)
        if isinstance(layer, nn.LayerNorm):
            return reals(1, 2, *layer.normalized_shape)  # A sequence, for a transformer's block.
        # `nx` is that of the linear layers of GPT-2, which `transformers` calls Conv1D.
        for name in ("in_features", "num_features", "input_size", "nx"):
            if isinstance(size := settings.get(name), int) and size > 0:
                return reals(2, size)
    return None
