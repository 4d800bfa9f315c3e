"""Ops that are queued: what is known at once, what waits, and where a failure goes."""

import inspect
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import workbench as wb
from workbench import _core, nn

pytestmark = pytest.mark.usefixtures("cpus")


def this_line():
    return inspect.currentframe().f_back.f_lineno


def test_an_op_returns_before_it_has_run_and_reading_waits(gated):
    x = wb.asarray([[1.0, 2.0]], device=gated)
    with wb.asynchronous():
        y = (x.T @ x > 2).sum(axis=0)
        z = y.to_device("cpu:1") * 2
    assert (z.shape, z.dtype, z.device) == ((2,), wb.int64, "cpu:1")
    assert _core.is_pending(z)
    assert gated.ran == []
    threading.Timer(0.01, gated.gate.set).start()
    assert z.tolist() == [0, 2]
    assert gated.ran == ["permute_dims", "matmul", "greater", "astype", "sum"]


def test_a_busy_device_holds_up_no_other(gated):
    with wb.asynchronous():
        stuck = wb.asarray([1.0], device=gated) + 1
        assert (wb.ones(2, device="cpu:1") + 1).tolist() == [2, 2]
    assert _core.is_pending(stuck)


def test_the_block_holds_for_one_thread_and_can_be_switched_off(gated):
    x = wb.asarray([1.0], device=gated)
    gated.gate.set()
    ran_on = []
    gated.copy_out = lambda kept: (ran_on.append(threading.get_ident()), kept)[1]
    with wb.asynchronous():
        with wb.asynchronous(False):
            abs(x)
        other = threading.Thread(target=lambda: -x)
        other.start()
        other.join()
        abs(x)
    wb.synchronize()
    assert ran_on[:2] == [threading.get_ident(), other.ident]
    assert ran_on[2] != threading.get_ident()


def test_a_wrong_shape_is_refused_at_once():
    with wb.asynchronous(), pytest.raises(ValueError, match="matmul: cannot multiply"):
        wb.ones((2, 3)) @ wb.ones((2, 3))


def test_a_shape_that_depends_on_data_waits_for_it():
    with wb.asynchronous():
        x = wb.arange(6) * 2
        assert x[x > 5].shape == (3,)


@pytest.mark.parametrize(
    ("shape", "most"), [((1,), 1024), ((2**24,), 4)], ids=["by count", "by bytes"]
)
def test_work_in_flight_is_bounded(gated, shape, most):
    gated.execute = lambda op, *inputs: gated.gate.wait(60)
    x, queued, is_full = wb.asarray(1.0, device=gated), [], threading.Event()

    def produce():
        with wb.asynchronous():
            for count in range(1, most + 11):
                queued.append(x.broadcast_to(shape))
                if count == most:
                    is_full.set()

    producer = threading.Thread(target=produce)
    producer.start()
    assert is_full.wait(60)
    producer.join(0.1)
    assert len(queued) == most
    gated.gate.set()
    producer.join()
    assert len(queued) == most + 10


@pytest.mark.parametrize("wait", [wb.Tensor.numpy, abs, repr, lambda _: wb.synchronize()])
def test_a_wait_can_be_interrupted_and_nothing_is_lost(gated, wait):
    with wb.asynchronous():
        y = wb.asarray([1.0], device=gated) + 1
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        wait(y)
    gated.gate.set()
    assert y.tolist() == [2]


def test_a_failure_poisons_only_what_depends_on_it():
    x = wb.arange(3.0)
    with wb.asynchronous():
        bad, line = wb.take(x, wb.asarray([7])), this_line()
        worse = (bad + 1).to_device("cpu:1").sum()
        fine = x * 2
    assert fine.tolist() == [0, 2, 4]
    for read in (bad.numpy, worse.item, worse.item, lambda: worse + 1):
        with pytest.raises(
            IndexError, match=rf"7.*in take, queued at test_asynchronous.py line {line}: bad"
        ):
            read()
    assert "<failed: " in repr(worse)
    wb.synchronize()  # It has been heard of.


def test_synchronize_raises_a_failure_that_nobody_read_once():
    with wb.asynchronous():
        wb.take(wb.ones(2), wb.asarray([5]))
    with pytest.raises(IndexError, match=r"synchronize: .*5.*queued at"):
        wb.synchronize()
    wb.synchronize()


def test_a_python_exception_keeps_its_type_and_gains_the_line():
    def divide(x):
        return x * (1 // 0)

    op = wb.register_op("divide_by_nothing", divide)
    with wb.asynchronous():
        y, line = op(wb.ones(2)) + 1, this_line()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError) as raised:
            y.numpy()
        assert f"queued at test_asynchronous.py line {line}" in raised.value.__notes__[-1]
        assert raised.traceback[-1].name == "divide"


def test_an_op_sees_its_inputs_as_they_were_when_it_was_queued(gated):
    array, own = np.ones(2, np.float32), wb.ones(2)
    with wb.asynchronous():
        late = (wb.zeros(2).to_device(gated) + 0).to_device("cpu")
        total = late + wb.from_dlpack(array) + own
    array[:] = 100
    own += 100
    gated.gate.set()
    assert total.tolist() == [2, 2]


def test_a_pending_value_can_be_exported_updated_and_saved(tmp_path):
    with wb.asynchronous():
        x, y, z = (wb.arange(4.0)[::-1] * k for k in (1, 2, 3))
    assert np.from_dlpack(x).tolist() == [3, 2, 1, 0]
    y[0] = -1
    assert y.tolist() == [-1, 4, 2, 0]
    wb.save(tmp_path / "z.npy", z)
    assert wb.load(tmp_path / "z.npy").tolist() == [9, 6, 3, 0]
    assert wb.summary(z).max == 9


def train(device):
    wb.random.seed(0)
    with wb.device(device):
        model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 3))
        optimizer = wb.optim.Adam(model.parameters(), lr=0.01)
        for _ in range(5):
            x, labels = wb.random.normal((32, 8)), wb.random.integers(0, 3, 32)
            with wb.GradientTape() as tape:
                loss = nn.cross_entropy(model(x), labels)
            optimizer.step(tape.gradient(loss, model.parameters()))
    return [w.tolist() for w in model.parameters()]


@pytest.mark.parametrize("device", ["cpu:0", "cpu:1", "gpu"])
def test_training_gives_the_same_bits(device, request):
    device = request.getfixturevalue("gpu") if device == "gpu" else device
    with wb.asynchronous():
        queued = train(device)
    assert queued == train(device)


def test_derivatives_of_every_kind():
    with wb.asynchronous():
        wb.check_grad(lambda x: wb.tanh(x.to_device("cpu:1") @ x), wb.eye(2) + 0.5, order=2)


def test_a_recording_has_the_times_at_which_ops_really_ran_and_marks_a_failure(gated):
    x = wb.asarray([1.0], device=gated)
    with wb.record() as recording, wb.asynchronous():
        y = (x + 1).to_device("cpu:1")
        wb.take(y, wb.asarray([3])) * 2
        with wb.asynchronous(False):
            wb.cos(wb.asarray([1.0]))
    gated.gate.set()
    with pytest.raises(IndexError):
        wb.synchronize()
    nodes = {node.op: node for node in recording.nodes}
    assert nodes["add"].start + nodes["add"].duration > nodes["cos"].start
    assert recording.transfers[0].start > nodes["cos"].start
    assert [node.op for node in recording.nodes if node.error] == ["gather"]
    assert recording.value(nodes["multiply"].outputs[0]) is None


def test_an_op_that_waits_for_its_own_queue_fails_instead_of_hanging(gated):
    gated.execute = lambda op, *inputs: wb.synchronize()
    with wb.asynchronous():
        y = wb.asarray([1.0], device=gated) + 1
    with pytest.raises(RuntimeError, match="cannot wait for work that is queued behind it"):
        y.numpy()


def test_a_process_forks_and_ends_with_work_in_flight():
    program = """
import os, workbench as wb
slow = wb.register_op("slow", lambda x: (__import__("time").sleep(0.05), x)[1])
with wb.asynchronous():
    x = slow(wb.ones(2))
    if (child := os.fork()) == 0:
        os._exit(int((x + 1).sum()))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    for _ in range(1000):
        x = slow(x)
"""
    ran = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", program], capture_output=True, timeout=40, check=True
    )
    assert (ran.stdout, ran.stderr) == (b"4\n", b"")


def test_synchronize_and_fork_do_not_wait_for_a_thread_that_keeps_queuing():
    program = """
import os, threading, time, workbench as wb
slow = wb.register_op("slow", lambda x: (queued.acquire(), time.sleep(0.001), x)[2])
queued, started, x = threading.Semaphore(0), threading.Event(), None
def keep_queuing():
    global x
    with wb.asynchronous():
        while True:
            before, x = x, slow(ones)
            if before is not None:
                queued.release()  # The op before may end only now that another is behind it.
                started.set()
                before.numpy()
ones = wb.ones(2)
threading.Thread(target=keep_queuing, daemon=True).start()
started.wait()
wb.synchronize()
if (child := os.fork()) == 0:
    try:
        x.numpy()
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.waitpid(child, 0)
os._exit(0)
"""
    ran = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", program], capture_output=True, timeout=40, check=True
    )
    assert ran.stdout == b"another thread was still computing this value at the fork\n"


def test_a_draw_does_not_wait_for_another_devices_queue(gated):
    with wb.asynchronous():
        stuck = (wb.asarray([1.0], device=gated) + 1).cpu()
        for _ in range(2):
            assert 0 <= wb.random.uniform((), device="cpu:1").item() < 1
    assert _core.is_pending(stuck)


def test_reading_a_python_exception_again_does_not_lengthen_its_traceback(gated):
    gated.execute = lambda op, *inputs: 1 / 0
    with wb.asynchronous():
        y = wb.asarray([1.0], device=gated) + 1
    lengths = set()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError) as raised:
            y.numpy()
        lengths.add(len(raised.traceback))
    assert len(lengths) == 1


def test_explain_names_a_queued_op_that_failed(gated):
    w = wb.Variable([1.0])
    with wb.asynchronous():
        index = (wb.asarray([4], device=gated) + 1).cpu()
        with wb.GradientTape() as tape:
            loss = wb.take(w, index).sum()
    threading.Timer(0.01, gated.gate.set).start()
    report = str(wb.explain(tape))
    assert report.startswith("Apart from an op that raised, nothing wrong")
    assert "An op raised" in report
    assert "Newer tapes" not in report
    with pytest.raises(IndexError):
        loss.item()
