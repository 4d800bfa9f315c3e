import math
import socket
import sys
import urllib.request

import pytest

import workbench as wb

client = pytest.importorskip("prometheus_client")
from prometheus_client import parser  # noqa: E402
from prometheus_client.openmetrics import parser as strict_parser  # noqa: E402

pytestmark = pytest.mark.usefixtures("own_metrics")

AWKWARD = 'a "quoted\\" \n é <b>'


def scrape(server, accept):
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(urllib.request.Request(server.url, headers={"Accept": accept})) as page:
        return page.read().decode()


@pytest.mark.parametrize(
    ("accept", "reader"),
    [("text/plain", parser), ("application/openmetrics-text; version=1.0.0", strict_parser)],
)
def test_a_scrape_has_own_metrics_and_the_runtimes(accept, reader):
    with wb.metrics.serve() as server:
        wb.metrics.Counter("seen", AWKWARD, "file").labels(file=AWKWARD).inc(3)
        wb.metrics.Gauge("loss", labels="file").labels(file="\udc80").set(math.inf)
        wb.metrics.Histogram("logits", buckets=[-1, 1]).observe(-5)
        norms = wb.metrics.Histogram("norms", buckets=[1, 2])
        for value in (0.5, 2, 9):
            norms.observe(value)
        wb.tanh(wb.ones(3))
        families = {
            x.name: x for x in reader.text_string_to_metric_families(scrape(server, accept))
        }

    def samples(name):
        return [(x.name, *x.labels.values(), x.value) for x in families[name].samples]

    assert (families["seen"].type, families["seen"].documentation) == ("counter", AWKWARD)
    assert samples("seen") == [("seen_total", AWKWARD, 3)]
    assert samples("loss") == [("loss", "\\udc80", math.inf)]
    assert samples("logits")[0] == ("logits_bucket", "-1.0", 1)
    assert samples("norms") == [
        ("norms_bucket", "1.0", 1),
        ("norms_bucket", "2.0", 2),
        ("norms_bucket", "+Inf", 3),
        ("norms_count", 3),
        ("norms_sum", 11.5),
    ]
    calls = wb.metrics.read("wb_ops_total", op="tanh", device="cpu:0")
    assert ("wb_ops_total", "cpu:0", "tanh", calls) in samples("wb_ops")
    assert families["wb_op_seconds"].type == "histogram"


def test_a_server_is_local_and_survives_its_cell_being_run_again():
    with wb.metrics.serve() as server:
        assert server._http.socket.getsockname() == ("127.0.0.1", server.port)
        assert wb.metrics.serve() is wb.metrics.serve(server.port) is server
    server.close()
    assert repr(server) == f"<Server http://127.0.0.1:{server.port}/metrics, closed>"
    with wb.metrics.serve(server.port) as again:
        assert "wb_device_bytes" in scrape(again, "text/plain")


def test_a_port_that_is_taken_or_out_of_range_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(OSError, match=f"serve: cannot listen on port {port} of 127.0.0.1"):
            wb.metrics.serve(port)
    with pytest.raises(ValueError, match="from 0 to 65535, not -1"):
        wb.metrics.serve(-1)


def test_the_collector_joins_a_registry_of_ones_own():
    registry = client.CollectorRegistry()
    registry.register(wb.metrics.Collector())
    wb.metrics.Gauge("rate").set(0.25)
    assert registry.get_sample_value("rate") == 0.25


def test_without_the_client_serve_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with pytest.raises(ImportError, match=r"needs prometheus_client, from the extra \[metrics\]"):
        wb.metrics.serve()
