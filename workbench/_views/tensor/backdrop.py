"""The picture that a map lies over."""

import base64
import math
from numbers import Real

import numpy as np
from PIL import Image, ImageEnhance

from workbench import _core
from workbench._analysis.tensor import raster
from workbench._analysis.tensor.in_place import elements_of
from workbench._analysis.tensor.recognition import image_axes, normalisation_of
from workbench._analysis.tensor.summary import summary
from workbench._views.tensor.colour import plain_range, undoing
from workbench._views.tensor.options import quoted
from workbench._views.tensor.schema import Backdrop
from workbench._views.tensor.subject import is_array, subject_of

MAX_BYTES, MAX_SIDE = 18_000, 512

# `make generate` gives these to the browser.
DEFAULT_OPACITY = 0.8
FADING = 0.35  # The share of its contrast that a picture gives up to what lies over it.


def backdrop_of(picture: object, opacity: object) -> Backdrop:
    opacity = DEFAULT_OPACITY if opacity is None else opacity
    if not isinstance(opacity, Real) or not 0 <= float(opacity) <= 1:
        raise ValueError(f"show: the opacity is a number from 0 to 1, not {quoted(opacity)}")
    if isinstance(picture, Image.Image):
        # Pillow would clip the levels of a deep grey picture, in place of scaling them.
        is_deep = picture.mode.startswith(("I", "F"))
        picture = np.asarray(picture if is_deep else picture.convert("RGBA"))
    if not is_array(picture):
        kind = type(picture).__name__
        raise TypeError(f"show: over takes a tensor, an array or a PIL image, not {kind}")
    image, width, height = _core.unobserved(lambda: _as_image(subject_of(picture).value))
    side = min(max(image.size), MAX_SIDE)
    while True:
        image.thumbnail((side, side))
        if data := raster.compressed(image, MAX_BYTES):
            encoded = base64.b64encode(data).decode()
            return {"data": encoded, "width": width, "height": height, "opacity": float(opacity)}
        side = side * 3 // 4


def faded(picture: Image.Image, opacity: float) -> Image.Image:
    """Grey and pale, so that the colours which remain stand for values."""
    share = min(opacity / DEFAULT_OPACITY, 1)
    contrast, brightness = 1 - FADING * share, 1 + FADING * share / 2
    grey = ImageEnhance.Color(picture).enhance(1 - share)
    return grey.point(lambda level: min(round(((level - 128) * contrast + 128) * brightness), 255))


def _as_image(tensor: _core.Tensor) -> tuple[Image.Image, int, int]:
    """At a bounded size, and the width and the height that it had."""
    shape = tensor.shape
    axes = image_axes(shape) if all(shape) else None
    if axes is None or math.prod(shape[x] for x in axes if x is not None) != tensor.size:
        raise ValueError(
            "show: over takes one picture, of the shape (height, width) or with 3 or 4 channels "
            f"first or last, not {shape}"
        )
    tensor = _core.ready(tensor)
    found = summary(tensor)
    if found.nans or found.infs or found.min is None or found.max is None:
        place = list(found.first_nonfinite or ())
        raise ValueError(f"show: the picture to lie over has a NaN or an infinity at {place}")
    ends = plain_range(found.min, found.max, str(tensor.dtype))
    known = normalisation_of(tensor, axes, found.min, found.max)
    if known and axes.channels is not None:
        ends = undoing(known, axes.channels)
    step = raster.steps_for(shape, (None, *axes), MAX_SIDE**2)
    pixels = raster.pixels(elements_of(tensor), (None, *axes), step, ends["black"], ends["white"])
    return Image.fromarray(pixels[0]), shape[axes.columns], shape[axes.rows]
