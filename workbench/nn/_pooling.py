"""The maximum or the mean of each window."""

import math

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.namespace import arange, full, ones
from workbench._tensor.scopes import composed
from workbench.nn._arguments import floats, narrowed, per_axis, widened
from workbench.nn._images import as_pair, as_planes, check_layout, from_planes

_Windows = tuple[tuple[int, ...], ...]  # The size, the stride and the padding, each as a pair.


@composed
def max_pool1d(
    x: TensorLike,
    size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
) -> Tensor:
    """`max_pool2d` for inputs of shape (batch, channels, length)."""
    return _maxima(1, floats(x), _windows(1, size, stride, padding), dilation)


@composed
def max_pool2d(
    x: TensorLike,
    size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
) -> Tensor:
    """The largest element of each window of images (batch, channels, height, width), or NaN if
    there is one. Ties share the gradient.

    The batch axis may be left out. The stride is the window's size unless it is given.
    """
    return _maxima(2, floats(x), _windows(2, size, stride, padding), dilation)


@composed
def avg_pool1d(
    x: TensorLike,
    size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    *,
    count_include_pad: bool = True,
) -> Tensor:
    """`avg_pool2d` for inputs of shape (batch, channels, length)."""
    return _means(1, floats(x), _windows(1, size, stride, padding), count_include_pad)


@composed
def avg_pool2d(
    x: TensorLike,
    size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    *,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of images (batch, channels, height, width).

    Windows slide as in `max_pool2d`. Padding counts as zeros unless `count_include_pad` is false.
    """
    return _means(2, floats(x), _windows(2, size, stride, padding), count_include_pad)


@composed
def adaptive_avg_pool2d(x: TensorLike, output_size: ShapeLike) -> Tensor:
    """Images averaged to a given height and width, in windows that overlap where they must."""
    x = floats(x)
    check_layout(x, 2)
    if 0 in x.shape[-2:]:
        raise ValueError(f"images of shape {x.shape} have no pixels to average")
    height, width = per_axis("output_size", output_size, 2)
    rows = _averaged_to(widened(x), x.ndim - 1, width)
    return narrowed(_averaged_to(rows, x.ndim - 2, height), x)


def _windows(axes: int, size: ShapeLike, stride: ShapeLike | None, padding: ShapeLike) -> _Windows:
    size, padding = per_axis("size", size, axes), per_axis("padding", padding, axes, 0)
    if any(2 * side > taps for side, taps in zip(padding, size, strict=True)):
        raise ValueError(f"the padding {padding} is over half the window {size}")
    stride = size if stride is None else per_axis("stride", stride, axes)
    return as_pair(size), as_pair(stride), as_pair(padding, 0)


def _maxima(axes: int, x: Tensor, windows: _Windows, dilation: ShapeLike) -> Tensor:
    size, stride, padding = windows
    dilation = as_pair(per_axis("dilation", dilation, axes))
    y = ops["pool_max"](as_planes(x, axes), stride, padding, dilation, size)
    return from_planes(y, x, axes)


def _means(axes: int, x: Tensor, windows: _Windows, count_include_pad: bool) -> Tensor:
    window, stride, padding = windows

    # A power of two, which is exact, keeps a total from overflowing where the mean does not.
    share = 0.5 ** math.prod(window).bit_length()

    def totals(images: Tensor) -> Tensor:
        batch, channels, *plane = images.shape
        apart = images.reshape((batch * channels, 1, *plane))
        sums = ops["convolve"](
            apart, full((1, 1, *window), share, apart.dtype), stride, padding, (1, 1), 1
        )
        return sums.reshape((batch, channels, *sums.shape[2:]))

    planes = widened(as_planes(x, axes))
    if count_include_pad:
        y = totals(planes) / (math.prod(window) * share)
    else:
        y = totals(planes) / totals(ones((1, 1, *planes.shape[2:]), planes.dtype))
    return narrowed(from_planes(y, x, axes), x)


def _averaged_to(x: Tensor, axis: int, parts: int) -> Tensor:
    size = x.shape[axis]
    if size % parts == 0:
        cut = (*x.shape[:axis], parts, size // parts, *x.shape[axis + 1 :])
        return x.reshape(cut).mean(axis + 1)
    # Windows differ in length, so the shorter ones are filled up with zeros.
    numbers = arange(parts)[:, None]
    starts, stops = numbers * size // parts, -(-(numbers + 1) * size // parts)
    places = starts + arange(size // parts + 2)
    trailing = (..., *[None] * (x.ndim - axis - 1))
    windows = ops["take"](x, places.clip(max=size - 1), axis)
    totals = ops["where"]((places < stops)[trailing], windows, 0).sum(axis + 1)
    return totals / (stops - starts)[:, 0][trailing]
