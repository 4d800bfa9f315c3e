"""Workers that are killed or frozen in the middle of a step."""

import threading
import time
from collections import deque

import psutil
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import workbench as wb
from workbench import _core, nn
from workbench.cluster import WorkerError

TIMEOUT = 4


@pytest.fixture
def fresh(process_of):
    """A cluster of its own, and the process of each worker."""
    with wb.cluster.connect(workers=2, timeout=TIMEOUT) as cluster:
        processes = [psutil.Process(process_of(cluster, i)) for i in range(2)]
        yield cluster, processes
        for process in processes:
            if process.is_running():
                process.resume()


class Run:
    """Training that gives the same weights on any number of devices."""

    def __init__(self, devices, checkpoint=None):
        wb.random.seed(0)
        self.model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 4))
        if checkpoint:
            self.model.load_state_dict(wb.load(checkpoint))
        self.replicas = wb.ParallelDevice(devices)
        self.optimizer = wb.optim.SGD(self.model.to(self.replicas).parameters(), lr=0.1)

    def step(self, number, midway=lambda: None):
        wb.random.seed(number)
        batch = wb.random.normal((32, 8)), wb.random.integers(0, 4, 32)
        x, labels = (self.replicas.pack(wb.split(x, len(self.replicas.components))) for x in batch)
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(self.model(x), labels)
        midway()
        self.optimizer.step(wb.all_reduce(tape.gradient(loss, self.model.parameters()), "mean"))

    def weights(self):
        state = self.model.state_dict()
        return {name: self.replicas.unpack(x)[0].cpu() for name, x in state.items()}


@pytest.mark.parametrize(
    ("mishap", "reason"), [("kill", "has died"), ("suspend", "has not answered for 4 s")]
)
def test_training_resumes_after_a_mishap_in_mid_step(fresh, tmp_path, mishap, reason, soon):
    cluster, processes = fresh
    with wb.record() as recording:
        kept, gone = (wb.full(2, 7.0, device=f"worker:{i}") for i in range(2))
    run = Run(["worker:0", "worker:1"])
    run.step(0)
    wb.save(tmp_path / "step.safetensors", run.weights())

    def strike():
        wb.synchronize()
        getattr(processes[1], mishap)()

    # Even the living replica must not go on with half a sum.
    with pytest.raises(WorkerError, match=f"worker:1 .* {reason}") as raised:
        run.step(1, strike), run.weights()
    assert raised.value.worker == "worker:1"
    assert (kept + 1).tolist() == [8, 8]
    assert "<failed: worker:1" in repr(gone)
    assert "worker:1 is out of reach" in repr(wb.explain(recording))
    for attempt in (gone.numpy, lambda: gone + 1, lambda: kept.to_device("worker:1")):
        with pytest.raises(WorkerError, match="worker:1"):
            attempt()
    wb.synchronize()
    assert [health.state for health in cluster.health(30)] == ["ok", "lost"]
    assert not any("worker:1" in str(device) for device in wb.devices())

    # Dask replaces a dead worker, and a frozen one thaws.
    if mishap == "suspend":
        processes[1].resume()
    soon(lambda: len({str(device).partition("/")[0] for device in cluster.refresh()}) == 2)
    resumed = Run(
        ["worker:0", "worker:1" if mishap == "suspend" else "worker:2"],
        tmp_path / "step.safetensors",
    )
    unbroken = Run(["cpu"])
    unbroken.step(0), unbroken.step(1), resumed.step(1)
    for name, wanted in unbroken.weights().items():
        assert_allclose(resumed.weights()[name], wanted, rtol=0, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0.03, 0.11, 0.23, 0.37])
@pytest.mark.parametrize("mishap", ["kill", "suspend"])
@pytest.mark.parametrize("victim", [0, 1])
def test_a_collective_is_whole_or_raises_whenever_it_strikes(fresh, victim, mishap, delay):
    _, processes = fresh
    pair = wb.ParallelDevice(["worker:0", "worker:1"])
    x = wb.ones(2**20, device=pair) + pair.replica_ids()
    threading.Timer(delay, getattr(processes[victim], mishap)).start()

    def reduce_for_ever():
        while True:
            total = pair.unpack(wb.all_reduce(x))[1 - victim]
            assert wb.stack([total.min(), total.max()]).tolist() == [3, 3]

    with pytest.raises(WorkerError, match=f"worker:{victim} "):
        reduce_for_ever()
    assert pair.unpack(x)[1 - victim][0].item() == 2 - victim


@pytest.mark.slow
def test_a_busy_worker_is_not_taken_for_a_frozen_one(fresh):
    x = wb.eye(1500, device="worker:0")
    start, products = time.monotonic(), 1
    while time.monotonic() - start < 2 * TIMEOUT:
        start, products = time.monotonic(), products * 2
        for _ in range(products):
            x = x @ x
        assert x.sum().item() == 1500


def test_a_worker_lost_just_as_a_copy_is_ordered_leaves_nobody_waiting(soon):
    class Inbox(deque):
        def append(self, item):
            worker.lose("has died")
            soon(lambda: worker.store is None)  # Its courier has left.

    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(processes=False, n_workers=2, **loopback) as client,
        wb.cluster.connect(client, timeout=60),
    ):
        x = wb.ones(1, device="worker:0")
        wb.synchronize()
        worker = _core.handle_on_worker(x).worker
        worker.inbox = Inbox()
        with pytest.raises(WorkerError, match="worker:0"):
            x.to_device("worker:1")
        wb.synchronize()


def test_closing_the_client_ends_a_wait(fresh):
    cluster, processes = fresh
    processes[0].suspend()
    x = wb.ones(1, device="worker:0")
    threading.Timer(0.2, cluster.client.close).start()
    with pytest.raises(WorkerError, match=r"worker:0 .* client has lost its scheduler or been"):
        x.item()
    assert [health.state for health in cluster.health()] == ["lost", "lost"]
