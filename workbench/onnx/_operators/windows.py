"""Convolutions and pooling, along any number of axes. The native ops slide along two."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from workbench._core import Tensor, ops
from workbench._tensor import namespace as xp
from workbench.nn._arguments import widened
from workbench.nn._images import as_pair, as_planes, from_planes
from workbench.onnx._operators.elementwise import is_float, like
from workbench.onnx._operators.layers import per_channel
from workbench.onnx._operators.shapes import padded
from workbench.onnx._operators.table import implements

_Ints = list[int] | None


@dataclass(frozen=True)
class _Window:
    """The attributes that these operators share. A node's schema says which it may have."""

    auto_pad: Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"] = "NOTSET"
    ceil_mode: int = 0
    dilations: _Ints = None
    kernel_shape: list[int] = field(default_factory=list)
    pads: _Ints = None
    strides: _Ints = None


@dataclass(frozen=True)
class _Slide:
    """How a window moves along one axis."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def places(self) -> int:
        return (self.before + self.size + self.after - self.span) // self.stride + 1

    def under(self, tap: int, places: int) -> slice:
        """The padded elements that one tap passes over."""
        first = tap * self.dilation
        return slice(first, first + (places - 1) * self.stride + 1, self.stride)

    def padded_by(self, total: int, odd_one_last: bool) -> Self:
        before = total // 2 if odd_one_last else total - total // 2
        return replace(self, before=before, after=total - before)

    def rounded_up(self) -> Self:
        """With room for a last, partial window, unless that would start in the padding."""
        spare = -(self.before + self.size + self.after - self.span) % self.stride
        longer = replace(self, after=self.after + spare)
        if (longer.places - 1) * self.stride < self.before + self.size:
            return longer
        return replace(self, after=longer.after - self.stride)


def _slides(x: Tensor, taps: list[int], window: _Window) -> list[_Slide]:
    axes, auto_pad = len(taps), window.auto_pad
    strides, dilations = window.strides or [1] * axes, window.dilations or [1] * axes
    pads = window.pads if window.pads and auto_pad == "NOTSET" else [0] * 2 * axes
    fits = x.ndim - 2 == len(strides) == len(dilations) == len(pads) / 2 == axes > 0
    if not fits or min(*taps, *strides, *dilations) < 1:
        raise ValueError(
            f"a window of {taps} with strides {strides}, dilations {dilations} and pads {pads} "
            f"does not suit the input {x.shape}"
        )
    slides = list(map(_Slide, x.shape[2:], taps, strides, dilations, pads[:axes], pads[axes:]))
    if not auto_pad.startswith("SAME"):
        return slides
    totals = [max((s.size - 1) // s.stride * s.stride + s.span - s.size, 0) for s in slides]
    return [s.padded_by(n, auto_pad == "SAME_UPPER") for s, n in zip(slides, totals, strict=True)]


def _widths(slides: list[_Slide]) -> list[tuple[int, int]]:
    return [(slide.before, slide.after) for slide in slides]


def _steps(slides: list[_Slide]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return as_pair(tuple(s.stride for s in slides)), as_pair(tuple(s.dilation for s in slides))


def _in_batch(x: Tensor) -> Tensor:
    """The first spatial axis merged into the batch."""
    return xp.flatten(xp.swapaxes(x, 1, 2), 0, 1)


def _from_batch(y: Tensor, batch: int, depth: int) -> Tensor:
    return xp.swapaxes(y.reshape((batch, depth, *y.shape[1:])), 1, 2)


def _convolved(x: Tensor, w: Tensor, slides: list[_Slide], groups: int) -> Tensor:
    if len(slides) > 2:
        first, x = slides[0], padded(x, _widths(slides[:1]) + [(0, 0)] * (len(slides) - 1))
        layers = [x[:, :, first.under(tap, first.places)] for tap in range(first.taps)]
        parts = [
            _convolved(_in_batch(layer), w[:, :, tap], slides[1:], groups)
            for tap, layer in enumerate(layers)
        ]
        return _from_batch(sum(parts[1:], parts[0]), len(x), first.places)
    both = tuple(max(min(width), 0) for width in _widths(slides))
    x = padded(x, [(s.before - n, s.after - n) for s, n in zip(slides, both, strict=True)])
    axes, (strides, dilations) = len(slides), _steps(slides)
    planes, filters = as_planes(x, axes), as_planes(w, axes)
    y = ops["convolve"](planes, filters, strides, as_pair(both, 0), dilations, groups)
    return from_planes(y, x, axes)


def _spread(x: Tensor, w: Tensor, slides: list[_Slide], groups: int) -> Tensor:
    """A transposed convolution, with nothing cropped."""
    sizes = tuple((s.size - 1) * s.stride + s.span for s in slides)
    if len(slides) > 2:
        first = slides[0]
        y = xp.zeros((len(x), w.shape[1] * groups, *sizes), x.dtype)
        for tap in range(first.taps):
            part = _spread(_in_batch(x), w[:, :, tap], slides[1:], groups)
            y[:, :, first.under(tap, first.size)] += _from_batch(part, len(x), first.size)
        return y
    axes, (strides, dilations) = len(slides), _steps(slides)
    planes, filters = as_planes(x, axes), as_planes(w, axes)
    y = ops["convolve_to_input"](
        planes, filters, strides, (0, 0), dilations, groups, as_pair(sizes)
    )
    return from_planes(y, x, axes)


@implements("Conv")
def conv(
    x: Tensor, w: Tensor, bias: Tensor | None = None, *, window: _Window, group: int = 1
) -> Tensor:
    y = _convolved(x, w, _slides(x, list(w.shape[2:]), window), group)
    return y if bias is None else y + per_channel(bias, y)


@implements("ConvTranspose")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    window: _Window,
    group: int = 1,
    output_padding: _Ints = None,
    output_shape: _Ints = None,
) -> Tensor:
    slides = _slides(x, list(w.shape[2:]), window)
    y, widths = _spread(x, w, slides, group), []
    if not output_shape and window.auto_pad.startswith("SAME"):
        output_shape = [slide.size * slide.stride for slide in slides]
    for axis, slide in enumerate(slides):
        extra = output_padding[axis] if output_padding else 0
        if output_shape:
            excess = y.shape[2 + axis] + extra - output_shape[axis - len(slides)]
            slide = slide.padded_by(max(excess, 0), window.auto_pad == "SAME_UPPER")
            extra += max(-excess, 0)
        widths.append((-slide.before, extra - slide.after))
    y = padded(y, widths)
    return y if bias is None else y + per_channel(bias, y)


def _taps(x: Tensor, slides: list[_Slide], filler: float) -> Tensor:
    """What each tap of the window passes over, along a new first axis."""
    x = padded(x, _widths(slides), filler)
    keys = [[s.under(tap, s.places) for tap in range(s.taps)] for s in slides]
    return xp.stack([x[(..., *key)] for key in itertools.product(*keys)])


def _window_sums(x: Tensor, slides: list[_Slide]) -> Tensor:
    apart = x.reshape((x.shape[0] * x.shape[1], 1, *x.shape[2:]))
    sums = _convolved(apart, xp.ones((1, 1, *[s.taps for s in slides]), x.dtype), slides, 1)
    return sums.reshape(x.shape[:2] + sums.shape[2:])


def _rounded(slides: list[_Slide], window: _Window) -> list[_Slide]:
    rounds_up = window.ceil_mode and window.auto_pad == "NOTSET"
    return [slide.rounded_up() for slide in slides] if rounds_up else slides


def _places_of_maxima(x: Tensor, y: Tensor, slides: list[_Slide], column_major: int) -> Tensor:
    plane = math.prod(x.shape[2:])
    within = np.arange(plane).reshape(x.shape[2:], order="F" if column_major else "C")
    places = _taps(xp.asarray(within)[None, None], slides, -1)
    values = _taps(x, slides, -math.inf)
    first = (((values == y) | values.isnan()) & (places >= 0)).argmax(0, keepdims=True)
    starts = np.arange(x.shape[0] * x.shape[1]).reshape(x.shape[:2] + (1,) * len(slides)) * plane
    return xp.take_along_axis(places.broadcast_to(values.shape), first, 0)[0] + starts


@implements("MaxPool")
def max_pool(
    x: Tensor, *, window: _Window, storage_order: int = 0, outputs: int
) -> tuple[Tensor, ...]:
    slides = _rounded(_slides(x, window.kernel_shape, window), window)
    real = x if is_float(x) else x.astype(xp.float32)
    if (axes := len(slides)) > 2:
        y = _taps(real, slides, -math.inf).max(0)
    else:
        planes = as_planes(padded(real, _widths(slides), -math.inf), axes)
        (steps, gaps), size = _steps(slides), as_pair(tuple(window.kernel_shape))
        y = from_planes(ops["pool_max"](planes, steps, (0, 0), gaps, size), x, axes)
    if outputs == 1:
        return (like(x, y),)
    return like(x, y), _places_of_maxima(real, y, slides, storage_order)


@implements("AveragePool")
def average_pool(x: Tensor, *, window: _Window, count_include_pad: int = 0) -> Tensor:
    declared = _slides(x, window.kernel_shape, window)
    slides, counts = _rounded(declared, window), np.ones(())
    sums = _window_sums(widened(x), slides)
    for slide, given in zip(slides, declared, strict=True):
        # As in PyTorch and onnxruntime, what `ceil_mode` adds to the padding is not counted.
        if count_include_pad and slide.after > given.after and slide.dilation > 1:
            raise NotImplementedError(
                "runtimes disagree on dilations with both ceil_mode and count_include_pad"
            )
        low, high = (
            (-given.before, given.size + given.after) if count_include_pad else (0, given.size)
        )
        starts = np.arange(slide.places) * slide.stride - slide.before
        under = starts[:, None] + np.arange(slide.taps) * slide.dilation
        counts = np.multiply.outer(counts, ((under >= low) & (under < high)).sum(1))
    return like(x, sums / xp.asarray(counts, sums.dtype))


@implements("LpPool")
def lp_pool(x: Tensor, *, window: _Window, p: int = 2) -> Tensor:
    slides = _slides(x, window.kernel_shape, window)
    sums = _window_sums(abs(widened(x)) ** p, _rounded(slides, window))
    return like(x, sums ** (1 / p))
