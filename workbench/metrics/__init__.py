"""Labelled counters, gauges and histograms: your own, and the runtime's."""

from workbench._base import exports as _exports
from workbench.metrics._instruments import Counter as Counter
from workbench.metrics._instruments import Gauge as Gauge
from workbench.metrics._instruments import Histogram as Histogram
from workbench.metrics._instruments import remove as remove
from workbench.metrics._prometheus import Collector as Collector
from workbench.metrics._prometheus import Server as Server
from workbench.metrics._prometheus import serve as serve
from workbench.metrics._readings import Distribution as Distribution
from workbench.metrics._readings import Reading as Reading
from workbench.metrics._readings import collect as collect
from workbench.metrics._readings import read as read

_exports.publish(globals())
