"""The writers of ordinary ops, of which PyTorch composes most derivatives too."""

import functools
from dataclasses import dataclass
from typing import Any

from workbench._adapters.torch.formulas.writers import Writer, by_name, call
from workbench._recording.dialect.expressions import (
    Operand,
    Text,
    infix,
    lifted,
    setting,
    swaps_last_two,
)

_SIGNS = {
    **{"eq": "=", "ne": "≠", "lt": "<", "le": "≤", "gt": ">", "ge": "≥"},
    **{"logical_and": "and", "logical_or": "or"},
}
REDUCTIONS = ("none", "mean", "sum")


@dataclass(frozen=True)
class _KeptSum(Text):
    """A sum that keeps its axes. PyTorch undoes a broadcast with one, and then drops them."""

    without_axes: Text | None = None
    shape_without_axes: tuple[int, ...] = ()


def _sum(x: Text, *, dim: tuple[int, ...] | None = None, keepdim: bool = False) -> Text:
    if x.negated and not keepdim:
        return -_sum(-x, dim=dim)
    plain = call("sum", x, dim=dim or None)
    if not keepdim:
        return plain
    kept = call("sum", x, dim=dim or None, keepdim=True)
    if not (x.shape and dim):
        return kept
    summed = {axis % len(x.shape) for axis in dim}
    shape = tuple(size for axis, size in enumerate(x.shape) if axis not in summed)
    return _KeptSum(kept.text, without_axes=plain, shape_without_axes=shape)


def _resized(function: str, x: Text, *, size: tuple[int, ...]) -> Text:
    if isinstance(x, _KeptSum) and x.without_axes and x.shape_without_axes == size:
        return x.without_axes
    is_zero = x.text == "0"
    return x if x.shape == size or is_zero else call(function, x, Text(setting("size", size)))


def _transpose(x: Text, *, dim0: int, dim1: int) -> Text:
    rank = len(x.shape or ())
    is_last = {dim - rank if dim >= 0 else dim for dim in (dim0, dim1)} == {-2, -1}
    return x.T if is_last else call("transpose", x, dim0, dim1)


def _scaled(factor: Operand, x: Text) -> Text:
    return x if lifted(factor).text == "1" else lifted(factor) * x


def _affine(bias: Text, x: Text, w: Text, *, beta: float = 1, alpha: float = 1) -> Text:
    return _scaled(alpha, x @ w) + _scaled(beta, bias)


def _linear(x: Text, weight: Text, bias: Text | None = None) -> Text:
    return x @ weight.T if bias is None else x @ weight.T + bias


def convolution(function: str, *operands: Text, **attrs: Any) -> Text:
    """With only the settings that are not the defaults, each as one number where that will do."""
    defaults = {"stride": 1, "padding": 0, "output_padding": 0, "groups": 1, "dilation": 1}
    short = {k: x[0] if isinstance(x, tuple) and len(set(x)) == 1 else x for k, x in attrs.items()}
    return call(function, *operands, **{k: x for k, x in short.items() if x != defaults[k]})


def _convolution(
    x: Text, w: Text, bias: Text | None = None, *, transposed: bool, **attrs: Any
) -> Text:
    function = f"conv{'_transpose' * transposed}{len(attrs['stride'])}d"
    return convolution(function, x, w, *[bias] if bias else [], **attrs)


def _loss(function: str) -> Writer:
    """ATen numbers the reductions that users name."""

    def writer(
        x: Text, y: Text, weight: Text | None = None, *, reduction: int = 1, **attrs: Any
    ) -> Text:
        attrs = {name: x for name, x in attrs.items() if (name, x) != ("ignore_index", -100)}
        named = None if reduction == 1 else REDUCTIONS[reduction]
        return call(function, x, y, weight=weight, reduction=named, **attrs)

    return writer


def _to(x: Text, *, dtype: str | None = None, device: str | None = None) -> Text:
    return call("to", x, *(Text(setting("to", part)) for part in (device, dtype) if part))


def _as_strided(x: Text, **layout: Any) -> Text | None:
    """The gradient of a view goes back to its base this way. The numbers would bury that."""
    if x.shape is None:
        return None
    note = "as_strided reads the same memory as a view, or as that view's base."
    return x if x.text == "0" else call("as_strided", x).noting(note)


def _compared(sign: str) -> Writer:
    return lambda x, y: infix(x, sign, y)


WRITERS = {name: _compared(sign) for name, sign in _SIGNS.items()} | by_name(
    {
        "add": lambda x, y, alpha=1: x + _scaled(alpha, y),
        "sub": lambda x, y, alpha=1: x - _scaled(alpha, y),
        "rsub": lambda x, y, alpha=1: y - _scaled(alpha, x),
        "neg": lambda x: -x,
        "mul": lambda x, y: y * x if y.is_constant and y.text != "1" else x * y,
        "div": lambda x, y, *, rounding_mode=None: None if rounding_mode else x / y,
        "clamp": lambda x, min=None, max=None: call("clamp", x, min=min, max=max),
        "reciprocal": lambda x: lifted(1) / x,
        "pow": lambda x, y: x**y,
        "mm bmm mv dot matmul": lambda x, y: x @ y,
        "addmm addmv baddbmm": _affine,
        "linear": _linear,
        "convolution": _convolution,
        "sum": _sum,
        "t": lambda x: x.T,
        "transpose": _transpose,
        "permute": lambda x, *, dims: x.T if swaps_last_two(dims) else None,
        "view _unsafe_view": functools.partial(_resized, "reshape"),
        "expand": functools.partial(_resized, "expand"),
        "as_strided": _as_strided,
        "copy": lambda old, new: new if old.shape is not None and old.shape == new.shape else None,
        "alias clone detach lift_fresh read": lambda x: x,
        "_to_copy": _to,
        "masked_fill": lambda x, mask, value: call("where", mask, value, x),
        "scalar_tensor": lambda s, **_: lifted(s),
        "zeros zeros_like new_zeros _efficientzerotensor": lambda like=None, **_: lifted(0),
        "mse_loss": _loss("mse_loss"),
        "smooth_l1_loss": _loss("smooth_l1_loss"),
        "huber_loss": _loss("huber_loss"),
        "binary_cross_entropy": _loss("binary_cross_entropy"),
        "nll_loss_forward nll_loss2d_forward": _loss("nll_loss"),
    }
)
