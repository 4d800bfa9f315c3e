"""Labelled counters, gauges and histograms: your own, and the runtime's."""

from workbench.metrics._instruments import Counter, Gauge, Histogram, remove
from workbench.metrics._prometheus import Collector, Server, serve
from workbench.metrics._readings import Distribution, Reading, collect, read

__all__ = [
    "Collector",
    "Counter",
    "Distribution",
    "Gauge",
    "Histogram",
    "Reading",
    "Server",
    "collect",
    "read",
    "remove",
    "serve",
]
