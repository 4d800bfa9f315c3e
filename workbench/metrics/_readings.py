"""The values of metrics at one moment, as plain data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from workbench import _core
from workbench._base.errors import blaming, require

Kind = Literal["counter", "gauge", "histogram"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # In the order of cpp/core/metrics.h.
RUNTIME_PREFIX = "wb_"


@dataclass(frozen=True)
class Distribution:
    """What a histogram has observed."""

    __module__ = "workbench.metrics"

    sum: float
    buckets: dict[float, int]
    """By upper bound, how many values were at most that and over the bound before it."""

    def __post_init__(self) -> None:
        require(self.buckets, dict, "Distribution: buckets")

    @property
    def count(self) -> int:
        """How many values were observed."""
        return sum(self.buckets.values())

    @property
    def mean(self) -> float:
        """The sum over the count, or NaN if nothing was observed."""
        return self.sum / self.count if self.count else math.nan


Value = float | Distribution


@dataclass(frozen=True)
class Reading:
    """One metric, with the value of each of its series."""

    __module__ = "workbench.metrics"

    name: str
    kind: Kind
    description: str
    labels: tuple[str, ...]
    series: dict[tuple[str, ...], Value]
    """By the values of the labels."""


def collect() -> dict[str, Reading]:
    """Every metric as it is now, by name."""
    _core.refresh_metrics()
    return {reading.name: reading for reading in map(reading_of, _core.all_metrics())}


def read(name: str, /, **labels: object) -> Value:
    """A metric's value now, summed over the series that have these labels."""
    with blaming("read"):
        metric = _core.find_metric(checked_text("the name", name))
        _core.refresh_metrics()
        return total(metric, {label: label_text(value) for label, value in labels.items()})


def reading_of(metric: _core.Metric) -> Reading:
    kind, name, description, labels, bounds = metric.definition
    series = {tuple(key): value_of(bounds, x, counts) for key, x, counts in metric.read()}
    return Reading(name, KINDS[kind], description, tuple(labels), series)


def total(metric: _core.Metric, wanted: dict[str, str]) -> Value:
    _, name, _, labels, bounds = metric.definition
    if unknown := [label for label in wanted if label not in labels]:
        raise ValueError(f"'{name}' has no label '{unknown[0]}'; its labels are {labels}")
    places = [(labels.index(label), value) for label, value in wanted.items()]
    rows = [row for row in metric.read() if all(row[0][at] == value for at, value in places)]
    counts = [sum(row[2][bucket] for row in rows) for bucket in range(len(bounds))]
    return value_of(bounds, sum((row[1] for row in rows), 0.0), counts)


def value_of(bounds: Sequence[float], value: float, counts: Sequence[int]) -> Value:
    return Distribution(value, dict(zip(bounds, counts, strict=True))) if bounds else value


def label_text(value: object) -> str:
    """A file's name can hold lone surrogates, which UTF-8 cannot."""
    return str(value).encode(errors="backslashreplace").decode()


def checked_text(what: str, text: object) -> str:
    require(text, str, what)
    return label_text(text)
