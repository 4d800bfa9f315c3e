import os
import time

import pytest

import workbench as wb


@pytest.fixture(scope="module")
def cluster():
    # Patient, since a busy test machine is no frozen worker.
    with wb.cluster.connect(workers=2, timeout=60) as connected:
        yield connected


@pytest.fixture
def pair(cluster):
    return wb.ParallelDevice(["worker:0", "worker:1"])


@pytest.fixture
def tasks_run(cluster):
    """Gives a function that counts the Dask tasks which have run since."""

    def total():
        return sum(
            cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values()
        )

    wb.synchronize()
    before = total()
    return lambda: total() - before


@pytest.fixture
def soon():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait


@pytest.fixture
def process_of():
    def find(cluster, worker):
        address = cluster.health(30)[worker].address
        return cluster.client.run(os.getpid, workers=[address])[address]

    return find
