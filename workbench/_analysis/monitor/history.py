"""A training run of any length in a fixed amount of memory. Steps count from 1."""

import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.monitor.layer_statistics import Frame
from workbench._analysis.monitor.model import ModuleName

MAX_COLUMNS = 4096
MAX_FRAMES = 64
MAX_SCALARS = 24
# The steps and the frames that lead up to the first non-finite step are never merged or dropped.
LEAD_UP_STEPS, LEAD_UP_FRAMES = 256, 8
MERGE_EVERY = 1024  # steps

Steps: TypeAlias = NDArray[np.int64]


class Columns(NamedTuple):
    """Runs of steps, in order. The middle four fields describe the finite values of each."""

    step: Steps  # The last that has a value.
    size: NDArray[np.int64]
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    has_nonfinite: NDArray[np.bool]

    @classmethod
    def of(cls, steps: list[int], values: list[float]) -> Self:
        """One for each step."""
        is_finite = np.isfinite(numbers := np.array(values, np.float64))
        mean, low, high = (
            np.where(is_finite, numbers, neutral) for neutral in (0, np.inf, -np.inf)
        )
        return cls(
            np.array(steps, np.int64), is_finite.astype(np.int64), mean, low, high, ~is_finite
        )

    def merged(self, ends: Steps) -> "Columns":
        """Joins the neighbours that none of the `ends` comes between."""
        opens = np.diff(ends.searchsorted(self.step), prepend=-1) > 0
        starts = np.flatnonzero(opens)
        size = np.add.reduceat(self.size, starts)
        # Weighed before they are added, since their sum could overflow.
        weights = self.size / np.maximum(size, 1)[opens.cumsum() - 1]
        with np.errstate(under="ignore", over="ignore"):
            mean = np.add.reduceat(self.mean * weights, starts)
        low, high = np.minimum.reduceat(self.low, starts), np.maximum.reduceat(self.high, starts)
        return Columns(
            np.maximum.reduceat(self.step, starts),
            size,
            np.where(size > 0, mean.clip(low, high), 0),
            low,
            high,
            np.logical_or.reduceat(self.has_nonfinite, starts),
        )


class Curve:
    """One number over time: its latest values one by one, and the earlier ones in columns."""

    def __init__(self) -> None:
        self.last: tuple[int, float] | None = None  # The step and the value.
        self._steps: list[int] = []
        self._values: list[float] = []
        self._earlier = Columns.of([], [])

    def add(self, step: int, value: float) -> None:
        self._steps.append(step)
        self._values.append(value)
        self.last = step, value

    def columns(self, ends: Steps) -> Columns:
        """Those that hold a value. The `ends` come from the history."""
        return self._first(len(self._steps)).merged(ends)

    def merge_up_to(self, step: int, ends: Steps) -> None:
        count = bisect.bisect(self._steps, step)
        merged = self._first(count).merged(ends)
        self._earlier, self._steps, self._values = merged, self._steps[count:], self._values[count:]

    def _first(self, count: int) -> Columns:
        later = Columns.of(self._steps[:count], self._values[:count])
        return Columns._make(map(np.concatenate, zip(self._earlier, later, strict=True)))


@dataclass
class History:
    layers: list[str]
    modules: list[ModuleName] = field(default_factory=list)
    active: dict[int, None] = field(default_factory=dict)
    """The modules that have activations, in the order in which they first gave one."""
    count: int = 0
    loss: Curve = field(default_factory=Curve)
    gradient: Curve = field(default_factory=Curve)  # The norm of all the gradients together.
    scalars: dict[str, Curve] = field(default_factory=dict)
    has_lost_scalars: bool = False
    frames: list[Frame] = field(default_factory=list)
    nonfinite_step: int | None = None  # The first.

    def add_step(self, loss: float, gradient: float | None, scalars: Mapping[str, float]) -> None:
        self.count += 1
        self.loss.add(self.count, loss)
        if gradient is not None:
            self.gradient.add(self.count, gradient)
        for name, value in scalars.items():
            if name not in self.scalars and len(self.scalars) < MAX_SCALARS:
                self.scalars[name] = Curve()
            if name in self.scalars:
                self.scalars[name].add(self.count, value)
            else:
                self.has_lost_scalars = True
        if self.count % MERGE_EVERY == 0:
            ends = self.ends(MAX_COLUMNS)
            for curve in (self.loss, self.gradient, *self.scalars.values()):
                curve.merge_up_to(self.count - LEAD_UP_STEPS, ends)

    def add_frame(self, frame: Frame) -> None:
        # While all is finite, the latest frames may turn out to be the lead-up.
        self.frames = thinned([*self.frames, frame], MAX_FRAMES, self.nonfinite_step or frame.step)

    def ends(
        self, columns: int, lead_up: int = LEAD_UP_STEPS, window: tuple[int, int] | None = None
    ) -> Steps:
        """The last step of each of about this many even columns, over the run or a window of it.

        The `lead_up` steps that end with the first non-finite one have a column each, besides.
        """
        first, last = window or (1, self.count)
        span = max(_span(last - first + 1, columns), _span(self.count, MAX_COLUMNS))
        even = np.arange((first - 1) // span * span, last + span, span)
        single = np.arange(-lead_up, 1 if lead_up else 0) + (self.nonfinite_step or 0)
        ends = np.union1d(even.clip(max=self.count), single)
        return ends[ends > 0]

    def mean_losses(self, columns: int) -> NDArray[np.float64]:
        """Over up to this many even stretches of the run. NaN where no loss was finite."""
        found = self.loss.columns(self.ends(columns, lead_up=0))
        return np.where(found.size > 0, found.mean, np.nan)


def _span(steps: int, columns: int) -> int:
    """The least power of two at which this many steps fit in this many columns."""
    return 1 << (max(steps - 1, 0) // columns).bit_length()


def thinned(frames: Iterable[Frame], limit: int, keep: int | None) -> list[Frame]:
    """Drops frames where they lie closest, but neither the ends nor the last few up to `keep`."""
    left = list(frames)
    earlier = [frame.step for frame in left if frame.step <= (keep or 0)]
    kept = set(earlier[-min(LEAD_UP_FRAMES, (limit - 1) // 2) :])
    while len(left) > limit:
        inner = (i for i in range(1, len(left) - 1) if left[i].step not in kept)
        del left[min(inner, key=lambda i: left[i + 1].step - left[i - 1].step)]
    return left
