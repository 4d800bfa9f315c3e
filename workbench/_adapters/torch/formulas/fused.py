"""The writers of the derivatives that PyTorch runs as single kernels."""

import math
from collections.abc import Sequence
from typing import Any

from workbench._adapters.textbook import layers
from workbench._adapters.textbook.layers import NORMALIZED, defining
from workbench._adapters.torch.formulas.arithmetic import REDUCTIONS, convolution
from workbench._adapters.torch.formulas.writers import by_name, call, shape_of
from workbench._recording.dialect.expressions import Binding, Operand, Text, infix, lifted, setting


def _results(parts: Sequence[Text | None], wanted: Sequence[bool] = (True,) * 3) -> Text | None:
    """A node has an output only for each one that was wanted."""
    chosen = [part for part, is_wanted in zip(parts, wanted, strict=True) if is_wanted]
    known = tuple(filter(None, chosen))
    if len(known) < len(chosen):
        return None
    return known[0] if len(known) == 1 else Text(", ".join(map(str, known)), results=known)


def _between(low: Operand, x: Text, high: Operand) -> Text:
    return Text(f"{infix(low, '<', x)} < {lifted(high)}", Binding.COMPARISON)


def _kept_sum(x: Text, dim: int) -> Text:
    return call("sum", x, dim=dim, keepdim=True)


def _gelu(g: Text, x: Text, *, approximate: str = "none") -> Text:
    if approximate == "none":
        return layers.gelu(g, x)
    tanh, scale = Text("τ"), Text("κ")
    inner = call("tanh", scale * (x + lifted(0.044715) * x**3))
    slope = lifted(1) + tanh + x * (1 - tanh**2) * scale * (lifted(1) + lifted(0.134145) * x**2)
    return (g * slope / 2).noting(defining((scale, Text("sqrt(2 / π)")), (tanh, inner)))


def _elu(g: Text, alpha: Text, scale: Text, rate: Text, x: Text, *, is_result: bool) -> Text:
    below = (
        (x + alpha * scale) * rate if is_result else call("exp", x * rate) * alpha * scale * rate
    )
    return g * call("where", infix(x, ">", 0), scale, below)


def _softplus(g: Text, x: Text, beta: Text, threshold: Text) -> Text:
    return g * call("where", infix(x * beta, ">", threshold), 1, call("sigmoid", x * beta))


def _averaged(term: Text, x: Text, y: Text, reduction: int) -> Text | None:
    if shape_of(x) != shape_of(y):
        return None
    return term / math.prod(shape_of(x)) if REDUCTIONS[reduction] == "mean" else term


def _binary_cross_entropy(
    g: Text, p: Text, y: Text, weight: Text | None = None, *, reduction: int = 1
) -> Text | None:
    term = _averaged(g * (weight or 1) * (p - y) / (p * (1 - p)), p, y, reduction)
    return term and term.noting("The divisor is at least 1e−12.")


def _nll_loss(
    g: Text,
    x: Text,
    target: Text,
    weight: Text | None,
    count: Text,
    *,
    reduction: int,
    ignore_index: int,
) -> Text:
    if REDUCTIONS[reduction] == "none" and len(shape_of(x)) == 2:
        g = call("unsqueeze", g, dim=1)
    term = g * call("one_hot", target) * (weight or 1)
    note = f"The row of one_hot is all 0 where the target is {lifted(ignore_index)}."
    return (-(term / count if REDUCTIONS[reduction] == "mean" else term)).noting(note)


def _embedding(
    g: Text, indices: Text, *, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Text | None:
    if scale_grad_by_freq:
        return None
    if len(shape_of(indices)) != 1:
        indices, g = call("flatten", indices), call("reshape", g, Text(f"(−1, {shape_of(g)[-1]})"))
    note = "Each row of the gradient is added to the row of the table that was looked up for it."
    if padding_idx >= 0:
        note += f" The row of one_hot is all 0 where the index is {padding_idx}."
    return (call("one_hot", indices).T @ g).noting(note)


def _through_statistics(
    g: Text, weight: Text | None, x: Text, mean: Text, rstd: Text, over: str
) -> Text:
    """The input's gradient, for a normalisation by the input's own mean and spread."""
    centred, scaled = layers.through_statistics(g, weight)
    symbols = [(NORMALIZED, (x - mean) * rstd), *scaled]
    return (rstd * centred).noting(f"{defining(*symbols)} Each mean is over dim {over}.")


def _summed(x: Text, dim: tuple[int, ...]) -> Text:
    return call("sum", x, dim=dim) if dim else x


def _layer_norm(
    g: Text,
    x: Text,
    mean: Text,
    rstd: Text,
    weight: Text | None,
    bias: Text | None,
    *,
    normalized_shape: tuple[int, ...],
    output_mask: Sequence[bool],
) -> Text | None:
    axes = tuple(range(len(shape_of(x))))
    rows, within = axes[: -len(normalized_shape)], axes[-len(normalized_shape) :]
    to_x = _through_statistics(g, weight, x, mean, rstd, setting("dim", within))
    to_weight = _summed(g * NORMALIZED, rows).noting(defining((NORMALIZED, (x - mean) * rstd)))
    return _results([to_x, to_weight, _summed(g, rows)], output_mask)


def _batch_norm(
    g: Text,
    x: Text,
    weight: Text | None,
    running_mean: Text | None,
    running_var: Text | None,
    save_mean: Text,
    save_invstd: Text,
    *,
    train: bool,
    eps: float,
    output_mask: Sequence[bool],
) -> Text | None:
    others = (0, *range(2, len(shape_of(x))))
    if train:
        mean, rstd = save_mean, save_invstd
        to_x = _through_statistics(g, weight, x, mean, rstd, setting("dim", others))
    elif running_mean and running_var:
        mean, rstd = running_mean, call("rsqrt", running_var + eps)
        to_x = g * (weight or 1) * rstd
    else:
        return None
    channels = "Vectors lie along dim 1."
    to_weight = _summed(g * NORMALIZED, others)
    to_weight = to_weight.noting(f"{defining((NORMALIZED, (x - mean) * rstd))} {channels}")
    to_x = to_x.noting(f"{to_x.note or ''} {channels}".lstrip())
    return _results([to_x, to_weight, _summed(g, others)], output_mask)


def _convolution(
    g: Text,
    x: Text,
    w: Text,
    *,
    bias_sizes: object,
    transposed: bool,
    output_padding: tuple[int, ...],
    output_mask: Sequence[bool],
    **attrs: Any,
) -> Text | None:
    rank = len(shape_of(x)) - 2
    if transposed:
        is_undone = all(a < b for a, b in zip(output_padding, attrs["stride"], strict=True))
        to_x = convolution(f"conv{rank}d", g, w, **attrs) if is_undone else None
    else:
        sizes = (shape_of(each)[2:] for each in (x, g, w))
        axes = zip(*sizes, attrs["stride"], attrs["padding"], attrs["dilation"], strict=True)
        unread = tuple(n + 2 * p - (m - 1) * s - d * (k - 1) - 1 for n, m, k, s, p, d in axes)
        to_x = convolution(f"conv_transpose{rank}d", g, w, **attrs, output_padding=unread)
    to_w = convolution(f"conv{rank}d_weight", *((g, x) if transposed else (x, g)), **attrs).noting(
        "Each weight gets the sum, over the batch and all positions, of the element that it "
        "multiplied times the gradient of the element that this went into."
    )
    return _results([to_x, to_w, _summed(g, (0, *range(2, rank + 2)))], output_mask)


def _attention(
    g: Text,
    q: Text,
    k: Text,
    v: Text,
    y: Text,
    logsumexp: Text,
    attn_mask: Text | None = None,
    *,
    dropout_p: float,
    is_causal: bool,
    scale: float | None = None,
) -> Text | None:
    if dropout_p or shape_of(q)[:-2] != shape_of(k)[:-2]:  # Or heads share their keys.
        return None

    def scaled(x: Text) -> Text:
        return x / call("sqrt", shape_of(q)[-1]) if scale is None else x * scale

    weights, to_scores = Text("Â"), Text("Δ")
    scores = scaled(q @ k.T) + attn_mask if attn_mask else scaled(q @ k.T)
    attended = weights, call("softmax", call("causal", scores) if is_causal else scores, dim=-1)
    both = attended, (to_scores, weights * (g @ v.T - _kept_sum(g * y, -1)))
    causal = " causal puts −inf above the diagonal." * is_causal
    return _results(
        [
            scaled(to_scores @ k).noting(defining(*both) + causal),
            scaled(to_scores.T @ q).noting(defining(*both) + causal),
            (weights.T @ g).noting(defining(attended) + causal),
        ]
    )


WRITERS = by_name(
    {
        "tanh_backward": layers.tanh,
        "sigmoid_backward": layers.sigmoid,
        "log_sigmoid_backward": lambda g, x, buffer: g * call("sigmoid", -x),
        "threshold_backward": lambda g, x, threshold: g * infix(x, ">", threshold),
        "leaky_relu_backward": lambda g, x, slope, *, self_is_result: (
            g * call("where", infix(x, ">", 0), 1, slope)
        ),
        "hardtanh_backward": lambda g, x, low, high: g * _between(low, x, high),
        "hardsigmoid_backward": lambda g, x: g * _between(-3, x, 3) / 6,
        "elu_backward": _elu,
        "gelu_backward": _gelu,
        "silu_backward": layers.silu,
        "softplus_backward": _softplus,
        "native_dropout_backward": lambda g, mask, *, scale: g * mask * scale,
        "_softmax_backward_data": lambda g, y, *, dim, input_dtype: y * (g - _kept_sum(g * y, dim)),
        "_log_softmax_backward_data": lambda g, y, *, dim, input_dtype: (
            g - call("exp", y) * _kept_sum(g, dim)
        ),
        "mse_loss_backward": lambda g, x, y, *, reduction: _averaged(
            g * 2 * (x - y), x, y, reduction
        ),
        "huber_loss_backward": lambda g, x, y, *, reduction, delta: _averaged(
            g * call("clamp", x - y, -delta, delta), x, y, reduction
        ),
        "smooth_l1_loss_backward": lambda g, x, y, *, reduction, beta: _averaged(
            g * (call("clamp", (x - y) / beta, -1, 1) if beta else call("sgn", x - y)),
            x,
            y,
            reduction,
        ),
        "binary_cross_entropy_backward": _binary_cross_entropy,
        "nll_loss_backward": _nll_loss,
        "embedding_dense_backward": _embedding,
        "native_layer_norm_backward": _layer_norm,
        "native_batch_norm_backward": _batch_norm,
        "convolution_backward": _convolution,
        "_scaled_dot_product_flash_attention_for_cpu_backward": _attention,
    }
)
