"""The cluster that `connect` starts serves only this process."""

import gc
import os
import ssl
import stat
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security


def addresses(cluster):
    workers = cluster.client.scheduler_info()["workers"]
    return [cluster.client.scheduler.address, *workers, *(x["nanny"] for x in workers.values())]


def listening(*process_ids):
    sockets = (x for each in process_ids for x in psutil.Process(each).net_connections())
    return {f"{x.laddr.ip}:{x.laddr.port}" for x in sockets if x.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def earlier_ports():
    return listening(os.getpid())


@pytest.fixture(scope="module")
def cluster(earlier_ports, cluster):
    return cluster


def test_every_port_speaks_tls_on_the_loopback(cluster, earlier_ports):
    opened = listening(os.getpid(), *cluster.client.run(os.getpid).values()) - earlier_ports
    assert sorted(f"tls://{x}" for x in opened) == sorted(addresses(cluster))
    assert all(x.startswith("127.0.0.1:") for x in opened)
    assert cluster.client.dashboard_link == ""


def test_every_server_asks_for_a_certificate(cluster):
    def demanded(server):
        return server.security.get_listen_args("worker")["ssl_context"].verify_mode

    modes = cluster.client.run(lambda dask_worker: demanded(dask_worker))
    assert list(modes.values()) == [ssl.CERT_REQUIRED] * 2
    assert demanded(cluster.client.cluster.scheduler) == ssl.CERT_REQUIRED


def test_a_client_needs_the_credentials_of_this_cluster(cluster):
    address, options = cluster.client.scheduler.address, {"set_as_default": False}
    with Client(address, security=cluster.client.security, **options) as second:
        assert second.submit(abs, -1).result() == 1
    # A refused client blocks the thread that collects it, which must not be another's event loop.
    with pytest.raises((OSError, TypeError)):
        Client(address, timeout=2, **options)
    gc.collect()
    with pytest.raises((OSError, RuntimeError), match=r"(?i)certificate"):
        Client(address, security=Security.temporary(), timeout=2, **options)
    gc.collect()


def test_the_scratch_folder_is_private(cluster):
    for folder in cluster.client.run(lambda dask_worker: dask_worker.local_directory).values():
        assert 0o700 in [stat.S_IMODE(x.stat().st_mode) for x in Path(folder).parents[:2]]
