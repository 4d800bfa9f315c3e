"""The size of a derivative along the depth of its pass."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.backward.sweeps import Sweep
from workbench._analysis.groups import Groups


class Landmarks(NamedTuple):
    """A few steps from each stretch of depths. Between them they lose no spike, zero or NaN."""

    extremes: list[int]
    zeros: list[int]
    nonfinite: list[int]


def landmarks(sweep: Sweep, width: int) -> Landmarks:
    """For stretches of `width` depths each."""
    sizes, stretches = sweep.sizes, sweep.depths // width

    def best(among: NDArray[np.bool], scores: NDArray[Any]) -> list[int]:
        """In each stretch that has such steps, the first with the highest score."""
        steps = np.flatnonzero(among)
        return [int(step) for step in steps[Groups(stretches[steps]).argmax(scores[steps])]]

    is_plain, alike = np.isfinite(sizes) & (sizes > 0), np.zeros(len(sizes))
    extremes = sorted({*best(is_plain, sizes), *best(is_plain, -sizes)})
    return Landmarks(extremes, best(sizes == 0, alike), best(~np.isfinite(sizes), alike))
