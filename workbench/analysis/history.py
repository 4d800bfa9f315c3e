"""A training run of any length in a fixed amount of memory. Steps count from 1."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from workbench.analysis.layer_figures import Frame

MOST_COLUMNS = 256
MOST_FRAMES = 64
MOST_SCALARS = 24


@dataclass(slots=True)
class Column:
    """The values of a run of steps. All but the last field describe the finite ones."""

    count: int = 0
    total: float = 0.0
    low: float = math.inf
    high: float = -math.inf
    has_nonfinite: bool = False

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self.count, self.total = self.count + 1, self.total + value
            self.low, self.high = min(self.low, value), max(self.high, value)
        else:
            self.has_nonfinite = True

    def __add__(self, other: "Column") -> "Column":
        return Column(
            self.count + other.count,
            self.total + other.total,
            min(self.low, other.low),
            max(self.high, other.high),
            self.has_nonfinite or other.has_nonfinite,
        )


class Curve:
    """One number over time. As it grows, neighbouring columns merge and keep their extremes."""

    def __init__(self) -> None:
        self.last: tuple[int, float] | None = None  # The step and the value.
        self._span = 1
        self._columns: dict[int, Column] = {}

    def add(self, step: int, value: float) -> None:
        if step > self._span * MOST_COLUMNS:
            span = span_for(step, MOST_COLUMNS)
            self._span, self._columns = span, self.columns(span)
        index = (step - 1) // self._span
        if index not in self._columns:
            self._columns[index] = Column()
        self._columns[index].add(value)
        self.last = step, value

    def columns(self, span: int) -> dict[int, Column]:
        """By position, those that hold a value, at `span` steps each. It comes from `span_for`."""
        merged: dict[int, Column] = {}
        for index, column in self._columns.items():
            wider = index * self._span // span
            merged[wider] = merged[wider] + column if wider in merged else column
        return merged


@dataclass
class History:
    layers: list[str]
    count: int = 0
    loss: Curve = field(default_factory=Curve)
    gradient: Curve = field(default_factory=Curve)  # The norm of all the gradients together.
    scalars: dict[str, Curve] = field(default_factory=dict)
    has_lost_scalars: bool = False
    frames: list[Frame] = field(default_factory=list)
    nonfinite_step: int | None = None  # The first. Its frame is never thinned out.

    def add_step(self, loss: float, gradient: float | None, scalars: Mapping[str, float]) -> None:
        self.count += 1
        self.loss.add(self.count, loss)
        if gradient is not None:
            self.gradient.add(self.count, gradient)
        for name, value in scalars.items():
            if name not in self.scalars and len(self.scalars) < MOST_SCALARS:
                self.scalars[name] = Curve()
            if name in self.scalars:
                self.scalars[name].add(self.count, value)
            else:
                self.has_lost_scalars = True

    def add_frame(self, frame: Frame) -> None:
        self.frames = thinned([*self.frames, frame], MOST_FRAMES, self.nonfinite_step)

    def mean_losses(self, columns: int) -> list[float]:
        """Over up to this many even stretches of the run. NaN where no loss was finite."""
        found = self.loss.columns(span_for(self.count, columns)).values()
        return [x.total / x.count if x.count else math.nan for x in found]


def span_for(steps: int, columns: int) -> int:
    """The least power of two at which this many steps fit in this many columns."""
    return 1 << (max(steps - 1, 0) // columns).bit_length()


def thinned(frames: Iterable[Frame], most: int, keep: int | None) -> list[Frame]:
    """Drops frames where they lie closest, but neither the ends nor that of the step `keep`."""
    left = list(frames)
    while len(left) > most:
        inner = (i for i in range(1, len(left) - 1) if left[i].step != keep)
        del left[min(inner, key=lambda i: left[i + 1].step - left[i - 1].step)]
    return left
