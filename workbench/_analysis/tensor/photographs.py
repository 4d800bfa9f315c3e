"""Pillow's images as arrays."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageMode

MAX_PIXELS = 2**27  # In a container. An image that was only opened takes memory once it is read.


def layout_of(image: Image.Image) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and the dtype of its pixels, which are not read for this."""
    mode = ImageMode.getmode(_shown_mode(image))
    channels = (len(mode.bands),) if len(mode.bands) > 1 else ()
    return (image.height, image.width, *channels), np.dtype(mode.typestr).newbyteorder("=")


def pixels_of(image: Image.Image) -> NDArray[Any]:
    """Grey, RGB or RGBA."""
    mode = _shown_mode(image)
    return np.asarray(image if mode == image.mode else image.convert(mode), layout_of(image)[1])


def is_batch(obj: object) -> TypeGuard[Sequence[Image.Image]]:
    """Whether it is a list of images that stack into one array."""
    if not are_images(obj) or len(set(map(layout_of, obj))) > 1:
        return False
    return len(obj) * obj[0].width * obj[0].height <= MAX_PIXELS


def stacked(images: Sequence[Image.Image]) -> NDArray[Any]:
    """As (image, row, column, channel)."""
    return np.stack([np.atleast_3d(pixels_of(image)) for image in images])


def are_images(obj: object) -> TypeGuard[Sequence[Image.Image]]:
    """Whether it is a list or a tuple of nothing else."""
    if not isinstance(obj, list | tuple) or hasattr(obj, "__match_args__"):
        return False
    return bool(obj) and all(isinstance(x, Image.Image) for x in obj)


def _shown_mode(image: Image.Image) -> str:
    if image.mode == "L" or image.mode.startswith(("I", "F")):  # Pillow would clip deep levels.
        return image.mode
    return "L" if image.mode == "1" else "RGBA" if image.has_transparency_data else "RGB"
