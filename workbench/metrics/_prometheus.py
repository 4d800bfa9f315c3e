"""Metrics for Prometheus, through its own client, which is imported only when it is needed."""

import itertools
import operator
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench._base.block import Block
from workbench.metrics._readings import Distribution, Reading, collect

if TYPE_CHECKING:
    from prometheus_client import Metric

_servers: dict[tuple[str, int], "Server"] = {}
os.register_at_fork(after_in_child=_servers.clear)  # A child has none of their threads.


class Collector:
    """All the metrics, for `register` of a `prometheus_client` registry that you serve yourself."""

    __module__ = "workbench.metrics"

    def collect(self) -> Iterator["Metric"]:
        """Every metric as a Prometheus metric family. The registry calls this at each scrape."""
        return map(_family, collect().values())


class Server(Block):
    """Answers Prometheus at its `url` until it is closed, or its `with` block ends."""

    __module__ = "workbench.metrics"

    def __init__(self, port: int, address: str) -> None:
        try:
            from prometheus_client import CollectorRegistry, start_http_server
        except ImportError as error:
            raise ImportError("serve: needs prometheus_client, from the extra [metrics]") from error
        registry = CollectorRegistry(auto_describe=True)
        registry.register(Collector())
        try:
            self._http, self._thread = start_http_server(port, address, registry)
        except OSError as error:
            cause = f"serve: cannot listen on port {port} of {address}: {error.strerror}"
            raise OSError(error.errno, cause) from None
        self._address = address

    @property
    def port(self) -> int:
        """The port that the server listens on."""
        return self._http.server_port

    @property
    def url(self) -> str:
        """The address to give to Prometheus."""
        host = f"[{self._address}]" if ":" in self._address else self._address
        return f"http://{host}:{self.port}/metrics"

    def close(self) -> None:
        """Stop serving, and free the port."""
        if self._thread.is_alive():
            self._http.shutdown()
        self._http.server_close()
        for key in [key for key, server in _servers.items() if server is self]:
            del _servers[key]

    def _exited(self, error: BaseException | None) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}{'' if self in _servers.values() else ', closed'}>"


def serve(port: int = 0, address: str = "127.0.0.1") -> Server:
    """Serve the metrics to Prometheus from a background thread, by default on any free port.

    The same arguments give the same server for as long as it is open.
    """
    port = operator.index(port)
    if not 0 <= port < 2**16:
        raise ValueError(f"serve: the port must be from 0 to 65535, not {port}")
    if not isinstance(address, str) or not address:  # To a socket, those mean every interface.
        raise ValueError(f"serve: the address must be a host's name or number, not {address!r}")
    if (address, port) not in _servers:
        server = Server(port, address)
        _servers[address, port] = _servers[address, server.port] = server
    return _servers[address, port]


def _family(reading: Reading) -> "Metric":
    from prometheus_client import Metric
    from prometheus_client.utils import floatToGoString

    is_counter = reading.kind == "counter"
    name = reading.name.removesuffix("_total") if is_counter else reading.name
    family = Metric(name, reading.description, reading.kind)
    for key, value in reading.series.items():
        labels = dict(zip(reading.labels, key, strict=True))
        if not isinstance(value, Distribution):
            family.add_sample(f"{name}_total" if is_counter else name, labels, value)
            continue
        running = itertools.accumulate(value.buckets.values())
        for bound, count in zip(value.buckets, running, strict=True):
            upper = floatToGoString(bound)  # type: ignore[no-untyped-call]
            family.add_sample(f"{name}_bucket", labels | {"le": upper}, count)
        # OpenMetrics takes a sum for a counter, and so allows neither with a negative bound.
        if min(value.buckets) >= 0:
            family.add_sample(f"{name}_count", labels, value.count)
            family.add_sample(f"{name}_sum", labels, value.sum)
    return family
