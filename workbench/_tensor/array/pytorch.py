"""What native ops mean when they are called with PyTorch's `dim` or `keepdim`."""

from functools import partial
from typing import Any

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.array.axes import as_in_pytorch, in_our_words, one_dim, some_axes
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.searching import Selection, select
from workbench._tensor.scopes import scope


@as_in_pytorch(reduces=True)
def amax(x: TensorLike, axis: ShapeLike | None = None, keepdims: bool = False) -> Tensor:
    """`max` that gives the values alone, even with `dim`."""
    return ops["max"](x, axis, keepdims=keepdims)


@as_in_pytorch(reduces=True)
def amin(x: TensorLike, axis: ShapeLike | None = None, keepdims: bool = False) -> Tensor:
    """`min` that gives the values alone, even with `dim`."""
    return ops["min"](x, axis, keepdims=keepdims)


def _extreme(
    name: str, x: TensorLike, axis: int | None = None, keepdims: bool = False
) -> Selection:
    with scope(name):
        x = asarray(x)
        axis = one_dim(axis, x.ndim, f"wb.a{name}")
        return select(x, ops[f"arg{name}"](x, axis, keepdims=True), axis, keepdims)


def _spread(
    name: str,
    x: TensorLike,
    axis: ShapeLike | None = None,
    unbiased: bool | None = None,
    **options: Any,
) -> Tensor:
    if options.keys().isdisjoint(("correction", "ddof")):
        options["correction"] = int(unbiased is None or unbiased)
    elif unbiased is not None:
        raise TypeError("give unbiased or correction, not both")
    return ops[name](x, axis, **options)


def _squeeze(x: TensorLike, axis: ShapeLike | None) -> Tensor:
    x = asarray(x)
    return x.squeeze([i for i in some_axes(axis, x.ndim) if x.shape[i] == 1])


for _name in ("max", "min"):
    ops[_name]._as_in_pytorch = in_our_words(_name, partial(_extreme, _name), reduces=True)
for _name in ("var", "std"):
    ops[_name]._as_in_pytorch = in_our_words(_name, partial(_spread, _name), reduces=True)
ops["squeeze"]._as_in_pytorch = in_our_words("squeeze", _squeeze)
