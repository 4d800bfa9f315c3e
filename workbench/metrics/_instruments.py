"""The metrics that users define and update."""

import copy
import itertools
import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Generic, Self, SupportsFloat, TypeVar, cast

from workbench import _core
from workbench._base.errors import blaming
from workbench.metrics import _readings
from workbench.metrics._readings import KINDS, RUNTIME_PREFIX, Distribution, Kind, checked_text

MAX_LABELS = 8
MAX_BUCKETS = 64
MAX_TEXT = 200

# They suit seconds, and most losses.
DEFAULT_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

_Value = TypeVar("_Value", float, Distribution)


class _Instrument(Generic[_Value]):
    """A metric, narrowed to the series that have the labels given so far."""

    _kind: ClassVar[Kind]

    def __init__(self, name: str, description: str = "", labels: Iterable[str] = ()) -> None:
        with blaming(type(self).__name__):
            self._define(name, description, labels, [])

    def labels(self, /, **values: object) -> Self:
        """The same metric with these labels set. An update needs all of them to be."""
        narrowed = copy.copy(self)
        with blaming(self._name):
            if unknown := [label for label in values if label not in self._unset]:
                raise ValueError(f"cannot set '{unknown[0]}'; the labels to set are {self._unset}")
            texts = {k: _short(f"'{k}'", _readings.label_text(x)) for k, x in values.items()}
            narrowed._narrow(self._given | texts)
        return narrowed

    @property
    def value(self) -> _Value:
        """Its value now, summed over any labels that are not set."""
        if self._series is None:
            return cast(_Value, _readings.total(self._metric, self._given))
        return cast(_Value, _readings.value_of(self._bounds, *self._series.read()))

    def __repr__(self) -> str:
        given = "".join(f" {label}={text!r}" for label, text in self._given.items())
        return f"<{type(self).__name__} {self._name}{given}: {self.value}>"

    def _define(
        self, name: str, description: str, labels: Iterable[str], bounds: list[float]
    ) -> None:
        self._name = _own(_identifier("the name", name))
        self._labels, self._bounds = _label_names(labels), bounds
        description = checked_text("the description", description)
        kind = KINDS.index(self._kind)
        self._metric = _core.define_metric(kind, name, description, self._labels, bounds)
        self._narrow({})

    def _narrow(self, given: dict[str, str]) -> None:
        self._given = given
        self._unset = [label for label in self._labels if label not in given]
        self._series = (
            None if self._unset else self._metric.series([given[x] for x in self._labels])
        )

    def _target(self) -> _core.Series:
        if self._series is None:
            call = ", ".join(f"{label}=..." for label in self._unset)
            raise ValueError(f"{self._name}: set its labels first, with .labels({call})")
        return self._series

    def _number(self, amount: SupportsFloat) -> float:
        if not hasattr(amount, "__float__"):  # float() would parse a str.
            raise TypeError(f"{self._name}: needs a number, not {type(amount).__name__}")
        return float(amount.item() if isinstance(amount, _core.Tensor) else amount)


class Counter(_Instrument[float]):
    """A total that only goes up."""

    __module__ = "workbench.metrics"
    _kind = "counter"

    def inc(self, amount: SupportsFloat = 1) -> None:
        """Add an amount, which must be finite and not negative."""
        number = self._number(amount)
        if not 0 <= number < math.inf:
            raise ValueError(f"{self._name}: a counter goes up by a finite amount, not by {number}")
        self._target().add(number)


class Gauge(_Instrument[float]):
    """A value that can go up and down."""

    __module__ = "workbench.metrics"
    _kind = "gauge"

    def set(self, value: SupportsFloat) -> None:
        """Replace the value."""
        self._target().set(self._number(value))

    def inc(self, amount: SupportsFloat = 1) -> None:
        """Add an amount."""
        self._target().add(self._number(amount))

    def dec(self, amount: SupportsFloat = 1) -> None:
        """Subtract an amount."""
        self._target().add(-self._number(amount))


class Histogram(_Instrument[Distribution]):
    """Counts of values in buckets with these upper bounds, and in a last one for the rest."""

    __module__ = "workbench.metrics"
    _kind = "histogram"

    def __init__(
        self,
        name: str,
        description: str = "",
        labels: Iterable[str] = (),
        buckets: Iterable[float] = DEFAULT_BUCKETS,
    ) -> None:
        with blaming("Histogram"):
            self._define(name, description, labels, _bounds(buckets))

    def observe(self, value: SupportsFloat) -> None:
        """Count a value. NaN and the infinities count in an end bucket, and not in the sum."""
        self._target().observe(self._number(value))

    @contextmanager
    def time(self) -> Iterator[None]:
        """Observe the seconds that a `with` block, or each call of a decorated function, takes."""
        series, start = self._target(), time.perf_counter()
        try:
            yield
        finally:
            series.observe(time.perf_counter() - start)


def remove(name: str) -> None:
    """Forget one of your metrics, so that its name can be defined anew."""
    with blaming("remove"):
        _core.remove_metric(_own(checked_text("the name", name)))


def _own(name: str) -> str:
    if name.startswith(RUNTIME_PREFIX):
        raise ValueError(f"names that start with '{RUNTIME_PREFIX}' are the runtime's")
    return name


def _short(what: str, text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"{what} has {len(text):,} characters, and the most is {MAX_TEXT}")
    return text


def _identifier(what: str, name: str) -> str:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", _short(what, checked_text(what, name))):
        raise ValueError(f"{what} must be a letter and then letters, digits or _, not {name!r}")
    return name


def _label_names(labels: Iterable[str]) -> list[str]:
    given = [labels] if isinstance(labels, str) else itertools.islice(labels, MAX_LABELS + 1)
    names = [_identifier("a label", label) for label in given]
    if len(names) > MAX_LABELS:
        raise ValueError(f"a metric has at most {MAX_LABELS} labels")
    if len(set(names)) < len(names):
        raise ValueError(f"the labels {names} repeat a name")
    if "le" in names:
        raise ValueError("Prometheus keeps the label 'le' for the bounds of buckets")
    return names


def _bounds(buckets: Iterable[float]) -> list[float]:
    if isinstance(buckets, str) or not isinstance(buckets, Iterable):
        raise TypeError(f"buckets must be a list of upper bounds, not {type(buckets).__name__}")
    bounds = [float(bound) for bound in itertools.islice(buckets, MAX_BUCKETS + 2)]
    if bounds[-1:] != [math.inf]:
        bounds.append(math.inf)
    if not 1 <= len(bounds) - 1 <= MAX_BUCKETS:
        raise ValueError(f"buckets needs from 1 to {MAX_BUCKETS} finite bounds")
    if not all(a < b for a, b in itertools.pairwise([-math.inf, *bounds])):
        raise ValueError(f"the bounds of the buckets must be finite and rise, not {bounds[:-1]}")
    return bounds
