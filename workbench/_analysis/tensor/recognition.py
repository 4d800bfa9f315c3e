"""Telling pictures and attention weights from other tensors, by their shapes and a sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.tensor.in_place import sample
from workbench._analysis.tensor.pieces import levels
from workbench._core import Tensor

SAMPLED_PIXELS, SAMPLED_ROWS = 512, 8
MIN_SIDE, MAX_ASPECT = 8, 8
MIN_NOISY_SIDE = 16  # A smaller one has to be smooth to pass for a picture.
MIN_CORRELATION = 0.4  # between neighbouring pixels
MAX_NORMALISED = 4.0
HALF_ROUNDING = {"float16": 2**-12, "bfloat16": 2**-9}  # of a number from 0.5 to 1
MAX_HEADS = 128
ROW_SUM_TOLERANCE = 0.02  # enough for bfloat16


class Normalisation(NamedTuple):
    """How a processor turns a channel's 0 to 1 into `(x - mean) / std`."""

    name: str
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


IMAGENET = Normalisation("ImageNet's mean and std", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
NORMALISATIONS = (
    IMAGENET,
    Normalisation("a mean and std of 0.5", (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    Normalisation(
        "CLIP's mean and std",
        (0.48145466, 0.4578275, 0.40821073),
        (0.26862954, 0.26130258, 0.27577711),
    ),
)


class ImageAxes(NamedTuple):
    rows: int
    columns: int
    channels: int | None


@dataclass(frozen=True)
class Recognised:
    kind: Literal["attention", "image"]
    image: ImageAxes | None = None
    normalisation: Normalisation | None = None


def recognise(tensor: Tensor, low: float | None, high: float | None) -> Recognised | None:
    """`low` and `high` are the least and the greatest of its finite elements."""
    if low is None or high is None or tensor.dtype._kind not in "fiu":
        return None
    if _is_attention(tensor, low, high):
        return Recognised("attention")
    if low < high and (axes := image_axes(tensor.shape)) and _is_image(tensor, axes, low, high):
        return Recognised("image", axes, normalisation_of(tensor, axes, low, high))
    return None


def image_axes(shape: Sequence[int], taken: Sequence[int | None] = ()) -> ImageAxes | None:
    """Colours lie along the last axis or the third from last. With neither, the image is grey."""
    long = [axis for axis, size in enumerate(shape) if size > 1 and axis not in taken]
    candidates = [long[-1], long[-3]] if len(long) > 2 else []
    if candidates and 1 in shape[long[-3] :]:  # as in (4, 1, 28, 28), a batch of grey images
        del candidates[1]
    if candidates and shape[long[-1]] == shape[long[-2]]:  # as in a 3×3 filter
        del candidates[0]
    channels = next((axis for axis in candidates if shape[axis] in (3, 4)), None)
    plane = [axis for axis in long if axis != channels]
    return ImageAxes(plane[-2], plane[-1], channels) if len(plane) > 1 else None


def normalisation_of(
    tensor: Tensor, axes: ImageAxes, low: float, high: float
) -> Normalisation | None:
    """The usual normalisation that, when undone, gives a picture's levels back."""
    is_rgb = axes.channels is not None and tensor.shape[axes.channels] == 3
    if not is_rgb or tensor.dtype._kind != "f" or not -MAX_NORMALISED < low < 0:
        return None
    pixels = _neighbours(tensor, axes)[0]
    # Half precision has rounded each by up to half of its last digit.
    rounding = np.ldexp(HALF_ROUNDING.get(str(tensor.dtype), 0.0), np.frexp(pixels)[1])
    fitting = []
    for known in NORMALISATIONS:
        undone = (pixels * known.std + known.mean) * 255
        if high < MAX_NORMALISED and undone.size and undone.min() > -3 and undone.max() < 258:
            # A processor starts from bytes, so the right one gives whole numbers.
            if (np.abs(undone - undone.round()) < 0.02 + rounding * known.std * 255).all():
                return known
            fitting.append(known)
    return IMAGENET if IMAGENET in fitting and max(-low, high) > 1.5 else None


def _is_attention(tensor: Tensor, low: float, high: float) -> bool:
    if tensor.dtype._kind != "f" or not 3 <= tensor.ndim <= 5 or low < 0 or not 0 < high <= 1:
        return False
    *_, heads, queries, keys = tensor.shape
    # Class probabilities have rows that sum to 1 too: of each token, or of each pixel.
    is_cross = tensor.ndim > 3 and heads <= MAX_HEADS and not heads == queries > MIN_NOISY_SIDE
    if min(queries, keys) < 2 or not (queries == keys or is_cross) or keys > 2**16:
        return False
    rows = np.random.default_rng(0).integers(tensor.size // keys, size=(SAMPLED_ROWS, 1))
    with np.errstate(invalid="ignore"):
        sums = levels(sample(tensor, (rows * keys + np.arange(keys)).ravel())).reshape(-1, keys)
        sums = sums.sum(axis=1)
    sums = sums[np.isfinite(sums) & (sums > 0)]  # A query that is masked out may have no weights.
    return len(sums) > 1 and bool(np.abs(sums - 1).max() < ROW_SUM_TOLERANCE)


def _is_image(tensor: Tensor, axes: ImageAxes, low: float, high: float) -> bool:
    shape, is_float = tensor.shape, tensor.dtype._kind == "f"
    short, long = sorted((shape[axes.rows], shape[axes.columns]))
    if short < MIN_SIDE or long > MAX_ASPECT * short or tensor.ndim > 5:
        return False
    is_bytes = str(tensor.dtype) == "uint8" and high >= 32
    is_unit = is_float and low >= 0 and high <= 1
    is_normalised = is_float and max(-low, high) < MAX_NORMALISED
    if axes.channels is None:
        has_channel = tensor.ndim > 2 and 1 in (shape[-1], shape[-3])
        is_plausible = is_bytes or (has_channel and is_unit)
    else:
        is_plausible = is_bytes or is_normalised or (low >= 0 and 32 <= high <= 255)
    if not is_plausible:
        return False

    pixels, below, beside = _neighbours(tensor, axes)
    if len(pixels) < 2:
        return False
    is_smooth = min(_correlation(pixels, x) for x in (below, beside)) > MIN_CORRELATION
    if axes.channels is None:
        return is_smooth and len(np.unique(pixels)) > 2  # A mask is better as a map.
    if shape[axes.channels] == 4 and not (is_bytes and axes.channels > axes.columns):
        opacity = pixels[:, 3]
        is_opaque = opacity == (1 if is_unit else 255)
        if not is_opaque.any() or np.mean(is_opaque | (opacity == 0)) < 0.5:
            return False
    has_full_range = is_bytes or (is_unit and high - low > 0.9)
    return is_smooth or (has_full_range and short >= MIN_NOISY_SIDE)


def _neighbours(tensor: Tensor, axes: ImageAxes) -> NDArray[np.float64]:
    """Finite pixels at random, those below them and those beside them: (3, pixels, channels)."""
    shape = tensor.shape
    bounds = [1 if axis == axes.channels else size for axis, size in enumerate(shape)]
    bounds[axes.rows] -= 1
    bounds[axes.columns] -= 1
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    first = np.random.default_rng(0).integers(bounds, size=(SAMPLED_PIXELS, len(shape))) @ strides
    moves = np.array([0, strides[axes.rows], strides[axes.columns]])
    colours = np.zeros(1, int)
    if axes.channels is not None:
        colours = np.arange(shape[axes.channels]) * strides[axes.channels]
    positions = moves[:, None, None] + first[:, None] + colours
    found = levels(sample(tensor, positions.ravel())).reshape(positions.shape)
    return found[:, np.isfinite(found).all(axis=(0, 2))]


def _correlation(pixels: NDArray[np.float64], others: NDArray[np.float64]) -> float:
    spread = pixels.var(axis=0).sum() + others.var(axis=0).sum()
    return float(1 - (pixels - others).var(axis=0).sum() / spread) if spread > 0 else 0.0
