"""Convolutions along one axis and two."""

from typing import Literal, TypeAlias

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.namespace import asarray, pad
from workbench._tensor.scopes import composed
from workbench.nn._arguments import count, per_axis, shaped
from workbench.nn._images import as_pair, as_planes, from_planes

Padding: TypeAlias = ShapeLike | Literal["same", "valid"]


@composed
def conv1d(
    x: TensorLike,
    w: TensorLike,
    stride: ShapeLike = 1,
    padding: Padding = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    *,
    bias: TensorLike | None = None,
) -> Tensor:
    """`conv2d` for inputs (batch, channels, length) and filters (out, in / groups, taps)."""
    return _convolved(1, asarray(x), asarray(w), stride, padding, dilation, groups, bias)


@composed
def conv2d(
    x: TensorLike,
    w: TensorLike,
    stride: ShapeLike = 1,
    padding: Padding = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    *,
    bias: TensorLike | None = None,
) -> Tensor:
    """Images (batch, channels, height, width) correlated with filters (out, in / groups, height,
    width).

    The batch axis may be left out. `padding` counts the zeros on each side; "valid" is none, and
    "same" keeps the size, with an odd one at the end.
    """
    return _convolved(2, asarray(x), asarray(w), stride, padding, dilation, groups, bias)


def padding_totals(
    padding: Padding, window: tuple[int, ...], stride: tuple[int, ...], dilation: tuple[int, ...]
) -> tuple[int, ...]:
    """The zeros on both sides of each axis, together."""
    if not isinstance(padding, str):
        return tuple(2 * side for side in per_axis("padding", padding, len(window), 0))
    if padding == "valid":
        return (0,) * len(window)
    if padding != "same":
        raise ValueError(f"padding is integers, 'same' or 'valid', not {padding!r}")
    if max(stride) > 1:
        raise ValueError(f"padding='same' needs a stride of 1, not {stride}")
    return tuple(gap * (taps - 1) for taps, gap in zip(window, dilation, strict=True))


def _convolved(
    axes: int,
    x: Tensor,
    w: Tensor,
    stride: ShapeLike | None,
    padding: Padding,
    dilation: ShapeLike,
    groups: int,
    bias: TensorLike | None,
) -> Tensor:
    if stride is None or (isinstance(stride, Tensor) and stride.dtype._kind == "f"):
        raise TypeError("the third argument is the stride; give a bias by name, as bias=b")
    planes = as_planes(x, axes)
    if w.ndim != axes + 2:
        raise ValueError(f"the weight needs {axes + 2} axes, not the shape {w.shape}")
    if planes.shape[1] != w.shape[1] * count("groups", groups):
        raise ValueError(
            f"the input {x.shape} has {planes.shape[1]} channels, but the weight {w.shape} takes "
            f"{w.shape[1] * groups}" + (f" in {groups} groups" if groups > 1 else "")
        )
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    totals = as_pair(padding_totals(padding, w.shape[2:], stride, dilation), 0)
    if any(total % 2 for total in totals):  # The native op pads both sides alike.
        planes = pad(planes, [(0, total % 2) for total in (0, 0, *totals)])
    sides = [total // 2 for total in totals]
    filters = as_planes(w, axes)
    y = ops["convolve"](planes, filters, as_pair(stride), sides, as_pair(dilation), groups)
    if bias is not None:
        y = y + shaped("bias", bias, w.shape[:1])[:, None, None]
    return from_planes(y, x, axes)
