"""The picture that a map lies over, or those that a batch of maps do."""

import base64
import math
from numbers import Real

from PIL import Image, ImageEnhance

from workbench import _core
from workbench._analysis.tensor import raster
from workbench._analysis.tensor.in_place import elements_of
from workbench._analysis.tensor.recognition import MIN_SIDE, image_axes, normalisation_of
from workbench._analysis.tensor.summary import summary
from workbench._views.tensor.colour import plain_range, undoing
from workbench._views.tensor.options import quoted
from workbench._views.tensor.schema import Backdrop
from workbench._views.tensor.subject import is_array, subject_of

MAX_BYTES, MAX_SIDE = 18_000, 512
MAX_BATCH_BYTES, MAX_PICTURES = 26_000, 32

# `make generate` gives these to the browser.
DEFAULT_OPACITY = 0.8
FADING = 0.35  # The share of its contrast that a picture gives up to what lies over it.


def backdrop_of(given: object, opacity: object, shape: tuple[int, ...]) -> Backdrop:
    """For a tensor of a shape. Several pictures go with its first axis that is longer than 1."""
    opacity = DEFAULT_OPACITY if opacity is None else opacity
    if not isinstance(opacity, Real) or not 0 <= float(opacity) <= 1:
        raise ValueError(f"show: the opacity is a number from 0 to 1, not {quoted(opacity)}")
    listed = given if isinstance(given, list | tuple) and given else [given]
    _check_count(len(listed))
    found = _core.unobserved(lambda: [each for x in listed for each in _pictures_in(x)])
    _check_count(len(found))
    axis = next((axis for axis, size in enumerate(shape[:-2]) if size > 1), None)
    if len(found) > 1 and (axis is None or shape[axis] != len(found)):
        raise ValueError(
            f"show: over has {len(found)} pictures, but the shape {shape} does not start with "
            f"a batch of {len(found)} maps"
        )
    room = min(MAX_BYTES, MAX_BATCH_BYTES // len(found))
    first, *rest = (_encoded(image, room) for image, _ in found)
    width, height = found[0][1]
    made: Backdrop = {"data": first, "width": width, "height": height, "opacity": float(opacity)}
    if rest and axis is not None:
        made["batch"] = {"axis": axis, "rest": rest}
    return made


def picture_at(over: Backdrop, index: int) -> str:
    return over["batch"]["rest"][index - 1] if index else over["data"]


def faded(picture: Image.Image, opacity: float) -> Image.Image:
    """Grey and pale, so that the colours which remain stand for values."""
    share = min(opacity / DEFAULT_OPACITY, 1)
    contrast, brightness = 1 - FADING * share, 1 + FADING * share / 2
    grey = ImageEnhance.Color(picture).enhance(1 - share)
    return grey.point(lambda level: min(round(((level - 128) * contrast + 128) * brightness), 255))


def _check_count(count: int) -> None:
    if count > MAX_PICTURES:
        raise ValueError(f"show: over takes up to {MAX_PICTURES} pictures, not {count:,}")


def _encoded(image: Image.Image, max_bytes: int) -> str:
    side = min(max(image.size), MAX_SIDE)
    while True:
        image.thumbnail((side, side))
        if data := raster.compressed(image, max_bytes):
            return base64.b64encode(data).decode()
        side = side * 3 // 4


def _pictures_in(array: object) -> list[tuple[Image.Image, tuple[int, int]]]:
    """Each at a bounded size, with the width and the height that it had."""
    if not is_array(array):
        kind = type(array).__name__
        raise TypeError(f"show: over takes a tensor, an array or a PIL image, not {kind}")
    tensor = subject_of(array).value
    shape = tensor.shape
    axes = image_axes(shape) if all(shape) else None
    others = [axis for axis, size in enumerate(shape) if size > 1 and axis not in (axes or ())]
    # Channels of any other number would pass for the columns of a batch of thin pictures.
    if axes is None or len(others) > 1 or (others and min(shape[x] for x in axes[:2]) < MIN_SIDE):
        raise ValueError(
            "show: over takes a picture or a batch of them, of the shape (height, width) or with "
            f"3 or 4 channels first or last, not {shape}"
        )
    count = math.prod(shape[axis] for axis in others)
    _check_count(count)
    tensor = _core.ready(tensor)
    found = summary(tensor)
    if found.nans or found.infs or found.min is None or found.max is None:
        place = list(found.first_nonfinite or ())
        raise ValueError(f"show: the picture to lie over has a NaN or an infinity at {place}")
    ends = plain_range(found.min, found.max, str(tensor.dtype))
    known = normalisation_of(tensor, axes, found.min, found.max)
    if known and axes.channels is not None:
        ends = undoing(known, axes.channels)
    roles = (others[0] if others else None, *axes)
    step = raster.steps_for(shape, roles, count * MAX_SIDE**2)
    pixels = raster.pixels(elements_of(tensor), roles, step, ends["black"], ends["white"])
    return [(Image.fromarray(each), (shape[axes.columns], shape[axes.rows])) for each in pixels]
