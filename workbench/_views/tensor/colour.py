"""How levels become colours. labextension/src/tensor/drawing/colour.ts does the same on screen."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench._analysis.tensor.pieces import levels
from workbench._analysis.tensor.recognition import Normalisation
from workbench._views.base import palette
from workbench._views.tensor.frame import axis_in, is_whole
from workbench._views.tensor.schema import OpeningFrame, PixelRange, Scale, TensorSnapshot

# `make generate` gives these to the browser.
WIDEST_RATIO = 1e12  # of a log scale, or one tiny element would flatten all the rest
BINS = 48

NONFINITE = {"NaN": palette.NAN, "inf": palette.PLUS_INFINITY, "-inf": palette.MINUS_INFINITY}


def full_scale(low: float, high: float) -> Scale:
    """Colour starts at zero, or as near to it as the data come, and ends at the furthest level."""
    origin = 0.0 if low == high else min(max(low, 0.0), high)
    reach = min(max(high - origin, origin - low), sys.float_info.max)
    return {"origin": origin, "reach": reach or 1.0}


def fitted_scale(low: float | None, high: float | None, cells: NDArray[Any] | None) -> Scale:
    """The full scale, unless outliers would rule that."""
    if cells is None or low is None or high is None:
        return {"origin": 0.0, "reach": 1.0}
    full = full_scale(float(low), float(high))
    if float(low) == float(high):
        return full
    origin, reach = full["origin"], full["reach"]
    shown = levels(cells)
    finite = shown[np.isfinite(shown)]
    bulk = float(np.quantile(np.abs(finite - origin), 0.99)) if finite.size else reach
    return {"origin": origin, "reach": bulk if 0 < bulk < reach / 2 else reach}


def share_scale(parts: Sequence[TensorSnapshot]) -> None:
    """Puts several snapshots on one scale, so that equal elements have equal colours."""
    whole = _joint([_coloured_range(part, part["scale"]) for part in parts])
    faceted = _joint([_coloured_range(x, x.get("facet_scale", x["scale"])) for x in parts])
    for part in parts:
        part["scale"] = whole
        if any("facet_scale" in each for each in parts):
            part["facet_scale"] = faceted


def _joint(ranges: Sequence[Sequence[float]]) -> Scale:
    ends = [end for each in ranges for end in each]
    return full_scale(min(ends, default=0.0), max(ends, default=0.0))


def extremes_of(*parts: TensorSnapshot) -> list[float]:
    """The least and the greatest finite level, if there is any."""
    ends = [x for part in parts for x in (part["summary"]["min"], part["summary"]["max"])]
    finite = [end for end in ends if end is not None]
    return [min(finite), max(finite)] if finite else []


def _coloured_range(snapshot: TensorSnapshot, scale: Scale) -> tuple[float, ...]:
    if not (ends := extremes_of(snapshot)):
        return ()
    origin, reach = scale["origin"], scale["reach"]
    return float(max(ends[0], origin - reach)), float(min(ends[1], origin + reach))


def least_magnitude(snapshot: TensorSnapshot, cells: NDArray[Any]) -> float | None:
    """Other than zero. An overview's extremes say little of how small the other elements get."""
    magnitudes = np.abs(np.append(levels(cells), ends := extremes_of(snapshot)))
    least = float(magnitudes.min(initial=np.inf, where=magnitudes > 0))
    is_unseen = cells.size < math.prod(snapshot["shape"]) and cells.dtype.kind not in "biu"
    if not ends or least == math.inf:
        return None
    return least / 1000 if is_unseen and ends[0] <= 0 <= ends[1] else least


@dataclass(frozen=True)
class Palette:
    """Maps levels to strengths, from -1 (full blue) through 0 (none) to 1 (full orange)."""

    low: float  # The levels at the two ends of the legend.
    high: float
    origin: float
    reach: float
    is_log: bool = False  # If so, `origin` and `reach` are logarithms of magnitudes.

    def strength(self, level: ArrayLike) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            if self.is_log:
                signed = np.sign(level) * np.maximum(np.log(np.abs(level)) - self.origin, 0)
            else:
                signed = np.maximum(level, min(self.low, self.origin)) - self.origin
            return np.asarray(np.nan_to_num(signed / self.reach).clip(-1, 1))

    def level_at(self, strength: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.is_log:
            return np.sign(strength) * np.exp(self.origin + np.abs(strength) * self.reach)
        return self.origin + strength * self.reach


def palette_for(parts: Sequence[TensorSnapshot], frame: OpeningFrame) -> Palette:
    """Of tensors that share a scale."""
    least, most = map(float, extremes_of(*parts) or (0, 0))
    kind, scale = frame.get("scale"), parts[0]["scale"]
    if kind == "log":
        top = max(-least, most) or 1.0
        faintest = min(part.get("least", top) for part in parts)
        floor = math.log(min(max(faintest, top / WIDEST_RATIO), top)) - math.log(2)
        return Palette(least, most, floor, math.log(top) - floor, is_log=True)
    if axis_in(frame, "facets") is not None:
        scale = parts[0].get("facet_scale", scale)
    origin, reach = scale["origin"], scale["reach"]
    low, high = max(least, origin - reach), min(most, origin + reach)
    if kind in (None, "diverging" if least < 0 < most else "sequential"):
        return Palette(low, high, origin, reach)
    if kind == "sequential":
        return Palette(low, high, low, min(high - low, sys.float_info.max))
    return Palette(low, high, 0.0, max(-low, high) or 1.0)


def bin_edges(parts: Sequence[TensorSnapshot], frame: OpeningFrame) -> list[float]:
    """Bins are even in colour, so a log scale has log bins. Small integers get one each."""
    least, most = extremes_of(*parts) or (0, 0)
    is_whole_numbers = "int" in parts[0]["dtype"] or parts[0]["dtype"] == "bool"
    if least == most or (is_whole_numbers and most - least < BINS and max(-least, most) < 2**53):
        return list(range(int(least) + 1, int(most) + 1))
    colours = palette_for(parts, frame)
    ends = colours.strength([colours.low, colours.high])
    edges: list[float] = colours.level_at(np.linspace(ends[0], ends[1], BINS + 1)[1:-1]).tolist()
    return edges


def plain_range(least: float, most: float, dtype: str) -> PixelRange:
    """The levels that an image shows as none and as all of a channel."""
    if least >= 0 and most <= 1:
        least, most = 0, 1
    elif least >= 0 and most <= 255 and "int" in dtype:
        least, most = 0, 255
    elif least == most:
        least, most = min(least, 0), max(most, 0)
    return {"black": [least], "white": [most]}


def undoing(known: Normalisation, channels: int) -> PixelRange:
    pairs = list(zip(known.mean, known.std, strict=True))
    return {
        "black": [-mean / std for mean, std in pairs],
        "white": [(1 - mean) / std for mean, std in pairs],
        "axis": channels,
        "normalisation": known.name,
    }


def pixel_range(parts: Sequence[TensorSnapshot], frame: OpeningFrame) -> PixelRange:
    """One that is for each channel serves only while those are the channels on screen."""
    first = parts[0]
    if own := first.get("pixel_range"):
        axis = own.get("axis")
        if axis is None or (
            axis == axis_in(frame, "channels") and is_whole(frame, axis, first["shape"])
        ):
            return own
    least, most = extremes_of(*parts) or (0, 0)
    return plain_range(least, most, first["dtype"])


def for_difference(frame: OpeningFrame) -> OpeningFrame:
    """A difference has signs of its own, so it takes only a log scale from the frame."""
    own = frame.copy()
    if own.get("scale") != "log":
        own.pop("scale", None)
    return own
