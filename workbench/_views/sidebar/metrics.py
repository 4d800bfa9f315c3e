"""The sidebar's metrics."""

import math
import re

from workbench import _core
from workbench._base.formats import brief
from workbench._views.base.protocol import shorten
from workbench._views.sidebar import schema
from workbench.metrics import _readings
from workbench.metrics._readings import RUNTIME_PREFIX, Distribution, Value

MAX_METRICS = 40
MAX_SERIES = 8

_IN_THE_MEMORY_SECTION = ("wb_device_bytes", "wb_allocator_bytes")


def listing() -> schema.Metrics:
    """The user's metrics, and then those of the runtime that have counted anything."""
    _core.refresh_metrics()
    by_name = {metric.definition[1]: metric for metric in _core.all_metrics()}
    own = [name for name in by_name if not name.startswith(RUNTIME_PREFIX)]
    runtime = [
        name
        for name, metric in by_name.items()
        if name.startswith(RUNTIME_PREFIX)
        and name not in _IN_THE_MEMORY_SECTION
        and any(value for _, value, _ in metric.read())
    ]
    return {
        "shown": [_row(by_name[name]) for name in own[:MAX_METRICS] + runtime],
        "omitted": len(own[MAX_METRICS:]),
    }


def _row(metric: _core.Metric) -> schema.MetricEntry:
    reading, total = _readings.reading_of(metric), _readings.total(metric, {})
    # By Prometheus's convention, a name ends in its unit.
    ending = re.search("(?:^|_)(seconds|bytes)(?:_total)?$", reading.name)
    unit: schema.Unit | None = ending and ("seconds" if ending[1] == "seconds" else "bytes")
    largest = sorted(reading.series.items(), key=lambda pair: -_size(_number(pair[1], unit)))
    row: schema.MetricEntry = {
        "name": reading.name,
        "kind": reading.kind,
        "unit": unit,
        "description": shorten(reading.description, 200),
        "labels": reading.labels,
        "total": _encoded(total, unit),
        "series": [
            {"labels": [shorten(text, 40) for text in key], "figure": _encoded(value, unit)}
            for key, value in largest[:MAX_SERIES]
        ],
        "omitted": len(largest[MAX_SERIES:]),
    }
    if isinstance(total, Distribution):
        row["buckets"] = {"bounds": list(total.buckets)[:-1], "counts": [*total.buckets.values()]}
    return row


def _number(value: Value, unit: str | None) -> float | None:
    if not isinstance(value, Distribution):
        return value
    if value.count == 0:
        return None
    return value.sum if unit == "seconds" else value.mean


def _size(number: float | None) -> float:
    """NaN counts as the largest, since it is what one would want to see."""
    return math.inf if math.isnan(number or 0) else abs(number or 0)


def _encoded(value: Value, unit: str | None) -> schema.MetricValue:
    number = _number(value, unit)
    return number if number is None or math.isfinite(number) else brief(number)
