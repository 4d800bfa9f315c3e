"""The size of a derivative along the depth of its pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.backward.sweeps import Sweep
from workbench._recording.columns import Positions


class Bin(NamedTuple):
    """The steps of neighbouring depths, by their extremes. Each is a step, or None if none is."""

    smallest: int | None
    largest: int | None
    zero: int | None
    nonfinite: int | None


def bins(sweep: Sweep, width: int) -> list[Bin]:
    """Of `width` depths each. Between them they lose no spike, no zero and no NaN."""
    places = sweep.depths // width
    order = np.argsort(places, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(places[order])) + 1)
    return [_bin(steps, sweep.sizes[steps]) for steps in parts]


def _bin(steps: Positions, sizes: NDArray[np.float64]) -> Bin:
    def first(where: NDArray[np.bool]) -> int | None:
        return int(steps[where.argmax()]) if where.any() else None

    plain = np.isfinite(sizes) & (sizes > 0)
    smallest, largest = sizes.min(initial=np.inf, where=plain), sizes.max(initial=0, where=plain)
    return Bin(
        first(plain & (sizes == smallest)),
        first(plain & (sizes == largest)),
        first(sizes == 0),
        first(~np.isfinite(sizes)),
    )
