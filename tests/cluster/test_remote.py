"""Tensors on the workers of a real local cluster."""

import _thread
import contextlib
import gc
import multiprocessing
import threading

import numpy as np
import psutil
import pytest
import test_ops as table
from cases import CASES
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench import _core, nn
from workbench._base import trees
from workbench._views.base import registry
from workbench._views.base.protocol import MIME_TYPE
from workbench.cluster import _device, _serialization, _store, _worker

pytestmark = pytest.mark.usefixtures("cluster")


@pytest.fixture
def bytes_here(monkeypatch):
    """Gives a function that counts the bytes which this process has got from Dask since.

    The scheduler is in this process too, so that covers whatever passes through it.
    """
    from distributed.comm import tcp

    received, read = [], tcp.from_frames

    def counting(frames, **options):
        received.append(sum(memoryview(frame).nbytes for frame in frames))
        return read(frames, **options)

    monkeypatch.setattr(tcp, "from_frames", counting)
    return lambda: sum(received)


def test_each_workers_devices_are_listed(cluster):
    assert {"worker:0/cpu:0", "worker:1/cpu:0"} <= set(map(str, cluster.devices))
    names = list(map(str, wb.devices()))
    local = [name for name in names if name.startswith(("cpu:0", "cuda:", "opencl:"))]
    remote = [name for name in names if name.startswith("worker:")]
    assert remote == [f"worker:{i}/{name}" for i in range(2) for name in local]
    assert wb.ones(1, device="worker:1").device == "worker:1/cpu:0"
    with pytest.raises(ValueError, match="no device named 'worker:7'; the workers have: worker:0/"):
        wb.device("worker:7")


def test_every_device_of_a_worker_computes(cluster):
    x = wb.arange(4.0)
    for device in cluster.devices:
        x = x.to_device(device) + 1
        assert x.device is device
    assert x.tolist() == [i + len(cluster.devices) for i in range(4)]


def test_nothing_listens_beyond_this_machine():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def with_gradients(name, arrays, attributes, device):
    wb.random.seed(0)
    with wb.device(device):
        operands = table.tree_map(wb.asarray, arrays)
        sources = [x for x in trees.leaves(operands) if getattr(x, "dtype", None) == "float32"]
        with wb.GradientTape() as tape:
            tape.watch(sources)
            results = table.as_tuple(table.OPS[name](*operands, **attributes))
        seeds = [np.cos(np.arange(y.size)).reshape(y.shape) for y in results]
        return [*results, *tape.gradient(list(results), sources, seeds, unconnected="zero")]


def assert_same_on_a_worker(name, calls):
    for arrays, attributes in calls:
        found = with_gradients(name, arrays, attributes, "worker:0")
        for ours, local in zip(found, with_gradients(name, arrays, attributes, "cpu"), strict=True):
            assert_array_equal(ours.numpy(), local.numpy(), strict=True, err_msg=name)


def calls_of(name):
    dtypes = CASES[name].dtypes
    return list(
        table.prepared(name, next((x for x in ("float32", "int32") if x in dtypes), dtypes[0]))
    )


def test_each_primitive_gives_the_same_bits():
    for name in CASES.keys() & _core.ops.keys():
        if _core.ops[name]._descriptor["derivative"] not in ("composed", "elementwise"):
            assert_same_on_a_worker(name, calls_of(name)[-1:])


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_case_table_gives_the_same_bits(name, cluster):
    # How a matrix product is split among threads decides its rounding.
    threads = wb.get_num_threads()
    wb.set_num_threads(min(cluster.client.nthreads().values()))
    try:
        assert_same_on_a_worker(name, calls_of(name))
    finally:
        wb.set_num_threads(threads)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16", "float16", "complex128"])
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 4), (700, 800)])
def test_values_cross_unchanged(dtype, shape):
    x = wb.random.uniform(shape).astype(dtype)
    back = x.T.to_device("worker:0").T.to_device("worker:1").cpu()
    assert_array_equal(back.numpy(), x.numpy(), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "complex128"])
def test_no_long_copy_holds_up_the_heartbeats(dtype, monkeypatch):
    large = np.ones(2**20)
    assert np.shares_memory(_serialization.unpack(_serialization.pack([large]))[0], large)

    sizes, array = [], wb.random.integers(0, 3, (30, 7)).astype(dtype).numpy().T
    monkeypatch.setattr(_store, "PIECE_BYTES", 64)
    monkeypatch.setattr(_store, "asarray", lambda x: sizes.append(x.nbytes) or wb.asarray(x))
    assert_array_equal(_store.place(None, array).numpy(), array, strict=True)
    assert max(sizes) == 64


def test_memory_that_numpy_can_write_is_sent_as_it_was():
    array = np.ones(3)
    x = wb.from_dlpack(array).to_device("worker:0")
    array[:] = 5
    assert x.tolist() == [1, 1, 1]


def test_a_thousand_ops_cost_a_few_tasks(tasks_run):
    x = wb.zeros(4, device="worker:0")
    for _ in range(1000):
        x = x + 1
    assert x.tolist() == [1000] * 4
    assert tasks_run() <= 10


def test_a_collective_over_many_tensors_costs_a_few_tasks(pair, tasks_run):
    sums = wb.all_reduce([pair.replica_ids() + i for i in range(50)])
    assert pair.unpack(wb.stack(sums))[1].tolist() == [2 * i + 1 for i in range(50)]
    assert tasks_run() <= 30


def test_a_copy_between_workers_does_not_pass_through_here(bytes_here):
    x = wb.ones(2**23, device="worker:0")
    with wb.record() as recording:
        assert x.to_device("worker:1").sum().item() == 2**23
    assert bytes_here() < x.nbytes / 50
    copy = recording.transfers[0]
    assert (copy.source, copy.destination) == ("worker:0/cpu:0", "worker:1/cpu:0")
    assert copy.nbytes == x.nbytes
    x.numpy()
    assert bytes_here() > x.nbytes


def test_dropping_a_handle_frees_the_workers_memory(cluster, soon):
    def held():
        return [(health.tensors, health.nbytes >> 22) for health in cluster.health(30)]

    gc.collect()
    soon(lambda: held() == [(0, 0), (0, 0)])
    x = wb.ones(2**22, device="worker:0") + 1
    y = x.to_device("worker:1")
    soon(lambda: held() == [(1, 4), (1, 4)])
    del x
    soon(lambda: held() == [(0, 0), (1, 4)])
    del y
    soon(lambda: held() == [(0, 0), (0, 0)])
    soon(lambda: len(cluster.client.cluster.scheduler.tasks) == 2)  # The two stores.


def test_a_long_loop_keeps_memory_flat_at_both_ends(cluster, process_of, monkeypatch):
    monkeypatch.setattr(_worker, "WINDOW_JOBS", 100)
    process = psutil.Process(process_of(cluster, 0))
    x = wb.zeros(2**18, device="worker:0")
    before, pending = process.memory_info().rss, []
    for _ in range(1000):
        x = x + 1
        pending = [step for step in [*pending, _core.handle_on_worker(x).job] if not step.is_over]
        assert len(pending) <= 200
    assert x[0].item() == 1000
    assert process.memory_info().rss - before < 50 * x.nbytes


def test_a_failure_spoils_only_what_is_computed_from_it():
    x = wb.arange(3.0, device="worker:0")
    bad = x[wb.asarray([3])]
    spoiled, good = bad.to_device("worker:1") + 1, x + 1
    assert good.tolist() == [1, 2, 3]
    assert "<failed: " in repr(spoiled)
    with pytest.raises(IndexError, match=r"(?s)index 3 .* on worker:0, in an op from test_remote"):
        spoiled.numpy()
    wb.synchronize()

    x[wb.asarray([4])]
    with pytest.raises(IndexError, match="index 4"):
        wb.synchronize()
    wb.synchronize()
    with pytest.raises(MemoryError):
        (wb.zeros((10**6, 10**6), device="worker:0") + 1).sum().item()


def train(device, split, reduce, wrap=lambda step: step):
    wb.random.seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 4)).to(device)
    optimizer = wb.optim.Adam(model.parameters(), lr=0.01)

    @wrap
    def step(x, labels):
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(model(x), labels)
        optimizer.step(reduce(tape.gradient(loss, model.parameters())))

    for _ in range(10):
        step(split(wb.random.normal((64, 8))), split(wb.random.integers(0, 4, 64)))
    return model.to("cpu").parameters()


def queued(step):
    def run(*args):
        with wb.asynchronous():
            step(*args)

    return run


@pytest.mark.parametrize("wrap", [lambda step: step, wb.function, queued])
def test_data_parallel_training_matches_one_device(pair, wrap):
    alone = train("cpu", lambda x: x, lambda gradients: gradients)
    together = train(
        pair, lambda x: pair.pack(wb.split(x, 2)), lambda g: wb.all_reduce(g, "mean"), wrap
    )
    for found, wanted in zip(together, alone, strict=True):
        assert_allclose(found, wanted, rtol=0, atol=1e-5)


def test_a_failed_step_leaves_the_weights_as_they_were(cluster):
    with wb.device("worker:0"):
        table = wb.Variable(wb.ones((3, 2)))
        with wb.GradientTape() as tape:
            loss = table[wb.asarray([7])].sum()
        gradient = tape.gradient(loss, table)
    with pytest.raises(IndexError):
        wb.optim.SGD([table]).step([gradient])
    assert table.tolist() == [[1, 1]] * 3
    with contextlib.suppress(IndexError):
        wb.synchronize()


def test_derivatives_cross_workers_in_both_modes():
    def f(x):
        return wb.sin(x.to_device("worker:0") * x).to_device("worker:1").square().sum().cpu()

    x = wb.asarray([0.3, 0.7])
    assert_allclose(wb.hessian(f)(x), wb.hessian(lambda x: wb.sin(x * x).square().sum())(x), 1e-6)
    assert_allclose(wb.jvp(f, (x,), (wb.ones(2),))[1], wb.grad(f)(x).sum(), 1e-6)


def test_a_traced_loop_runs_on_a_worker():
    halve = wb.function(lambda x: wb.while_loop(lambda y: y > 1, lambda y: y / 2, x))
    x = wb.asarray(6.0, device="worker:1")
    assert (halve(x).item(), halve(x).device, wb.grad(halve)(x).item()) == (0.75, x.device, 0.125)


def test_threads_share_the_workers():
    found = {}

    def work(n):
        x = wb.full(3, float(n), device=f"worker:{n % 2}")
        for i in range(20):
            x = (x + 1).to_device(f"worker:{i % 2}") if i % 5 == 0 else x + 1
        found[n] = x.tolist()

    threads = [threading.Thread(target=work, args=(n,)) for n in range(6)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert found == {n: [n + 20] * 3 for n in range(6)}


def test_a_view_of_a_large_tensor_moves_little(bytes_here, monkeypatch):
    def requests(x):
        wb.synchronize()
        view = wb.show(x)
        made = view._repr_mimebundle_()[0][MIME_TYPE]
        asked = [
            ("tile", {"region": [[2000, 2100], [0, 64]], "centre": 0}),
            ("find", {"target": "nan"}),
            ("histogram", {"edges": [-1, 0, 1]}),
        ]
        answers = [registry.respond({"view": made["id"], "method": m, "args": a}) for m, a in asked]
        assert all("result" in answer[0] for answer in answers)
        return repr(view), made["summary"], made["tile"], answers

    def large(device):
        wb.random.seed(1)
        x = wb.random.normal((4096, 2048), device=device)
        x[2050, 7] = np.nan
        return x

    assert requests(large("worker:1")) == requests(large("cpu"))
    assert bytes_here() < 32 * 2**20 / 50


def test_a_recording_of_remote_work_is_explained_and_drawn(tasks_run, tmp_path):
    w = wb.Variable(wb.asarray([0.0, 4.0], device="worker:0"))
    with wb.record() as recording:
        with wb.GradientTape() as tape:
            y = w.to_device("worker:1")
            for _ in range(50):
                y = y * 1.01
            loss = wb.sqrt(y).sum()
        tape.gradient(loss, w)
    wb.synchronize()
    finding = wb.explain(recording)[0]
    assert (finding.kind, finding.op, finding.index) == ("nonfinite", "sqrt", (0,))
    assert tasks_run() < 50
    for view in ("graph", "tape"):
        assert wb.show(recording, view)._repr_mimebundle_()[0]["image/png"]
    there, back = recording.transfers
    assert (there.destination, back.destination) == ("worker:1/cpu:0", "worker:0/cpu:0")
    forward = next(node for node in recording.nodes if node.op == "sqrt")
    assert there.start + there.duration <= forward.start <= back.start
    wb.save(tmp_path / "run.wb", recording)
    assert wb.explain(wb.load(tmp_path / "run.wb"))[0].op == "sqrt"


def test_a_parallel_op_is_timed_on_the_workers(pair):
    with wb.record() as recording:
        x = wb.ones(4, device=pair) + pair.replica_ids()
        wb.synchronize()
        total = wb.all_reduce(wb.exp(x))
        y = -total
    wb.synchronize()
    nodes = {node.op: node for node in recording.nodes}
    assert nodes["unpack"].start < nodes["exp"].start  # It waits for nothing.
    assert nodes["negative"].start >= max(copy.start for copy in recording.transfers)
    assert not _core.is_pending(y)


def test_a_download_is_timed_from_when_its_value_is_ready():
    with wb.record() as recording:
        wb.exp(wb.ones(4, device="worker:0")).cpu()
    computed = next(node for node in recording.nodes if node.op == "exp")
    assert recording.transfers[-1].start >= computed.start + computed.duration


def test_a_failure_in_one_replica_shows_in_the_whole(pair):
    bad = wb.ones(1, device=pair)[pair.replica_ids().reshape(1)]
    assert "<failed: " in repr(bad)
    assert wb.show(bad)._repr_mimebundle_()[0][MIME_TYPE]["state"]["kind"] == "failed"
    with pytest.raises(IndexError):
        wb.synchronize()


def test_a_monitor_reads_remote_layers_where_they_are(monkeypatch):
    sizes, download = [], _device.WorkerDevice._download
    monkeypatch.setattr(
        _device.WorkerDevice, "_download", lambda *a: sizes.append((x := download(*a)).size) or x
    )
    model = nn.Linear(512, 512).to("worker:0")
    with wb.monitor(model) as monitor:
        with wb.GradientTape() as tape:
            loss = model(wb.ones((1, 512))).square().sum()
        tape.gradient(loss, model.parameters())
        monitor.step(loss, tape)
    assert 0 < max(sizes) < 512 * 512 / 10


def test_a_forked_child_is_told_and_harms_nothing():
    x = wb.ones(2, device="worker:0")

    def child():
        with pytest.raises(wb.cluster.WorkerError, match="forked"):
            x.numpy()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    assert (process.exitcode, x.tolist()) == (0, [1, 1])


def test_the_stop_button_cancels_a_wait(cluster, process_of):
    process = psutil.Process(process_of(cluster, 1))
    process.suspend()
    try:
        x = wb.ones(2, device="worker:1") * 2
        assert _core.is_pending(x)
        threading.Timer(0.2, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            x.numpy()
        assert wb.ones(1, device="worker:0").item() == 1
        assert [health.state for health in cluster.health(timeout=1)] == ["ok", "silent"]
    finally:
        process.resume()
    assert x.tolist() == [2, 2]
    assert all(health.ok for health in cluster.health(30))


def test_a_workers_ops_and_failures_are_published(cluster):
    x = wb.arange(3.0, device="worker:0")
    with wb.events.subscribe(["op", "failure"]) as events:
        wb.take(wb.exp(x), wb.asarray([3]))
        with pytest.raises(IndexError):
            wb.synchronize()
    first, *_, last = events
    assert (first.op, first.device) == ("exp", str(x.device))
    assert (last.kind, last.device, "index 3" in last.message) == ("failure", str(x.device), True)
