"""What threads share: values, the pool, the queues, the metrics and the comm's handlers.

`make sanitize` runs these under ThreadSanitizer.
"""

import itertools
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import workbench as wb
from workbench._views.base import registry

SHAPE = (300, 256)  # Large enough for the pool, and for a kernel to let go of the GIL.


@pytest.fixture(autouse=True)
def _crowded():
    threads, interval = wb.get_num_threads(), sys.getswitchinterval()
    wb.set_num_threads(3)
    wb.set_logical_cpus(2)
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)
    wb.set_logical_cpus(1)
    wb.set_num_threads(threads)


@contextmanager
def meanwhile(look):
    """Calls `look` over and over on another thread, as the comm does while a cell runs."""
    is_over = threading.Event()

    def loop():
        look()
        while not is_over.wait(0.001):
            look()

    with ThreadPoolExecutor(1) as pool:
        looking = pool.submit(loop)
        try:
            yield looking
        finally:
            is_over.set()
        looking.result()


def on_threads(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def ask(snapshot, method, /, **args):
    return registry.respond({"view": snapshot["id"], "method": method, "args": args})


def test_eight_threads_get_their_gradients_while_a_view_reads_their_tensors():
    weights = [wb.Variable(wb.full(SHAPE, float(number))) for number in range(8)]
    shared, read = wb.full(SHAPE, 2.0), [set() for _ in weights]

    def look():
        for w, seen in zip(weights, read, strict=True):
            snapshot = wb.show(w)._snapshot()
            # Each update is in place where it can be, and must never show half done.
            assert snapshot["summary"]["min"] == snapshot["summary"]["max"]
            response, buffers = ask(snapshot, "tile", region=[[0, 300], [0, 64]], centre=0)
            if "error" in response:
                assert "no longer holds" in response["error"]
            else:
                assert set(np.frombuffer(buffers[0], "float32")) == {snapshot["summary"]["min"]}
            seen.add(snapshot["summary"]["min"])

    def train(number):
        w = weights[number]
        for step in itertools.count():
            with wb.GradientTape() as tape:
                loss = (w * w * shared).sum()
            assert (tape.gradient(loss, w).numpy() == 4 * (number + step)).all()
            w += 1
            # Every thread goes on until each has been seen to move, or the viewer has failed.
            if looking.done() or all(len(seen) >= 3 for seen in read):
                break

    with meanwhile(look) as looking:
        on_threads(8, train)


def test_the_pool_is_shared_and_resized_under_its_callers():
    x = wb.ones(SHAPE)

    def work(number):
        for turn in range(6):
            wb.set_num_threads(1 + (number + turn) % 4)
            assert ((x + number) @ x.T).max().item() == 256 * (number + 1)

    on_threads(4, work)


def test_queues_serve_several_threads_while_their_metrics_are_read():
    pair = wb.ParallelDevice(["cpu:0", "cpu:1"])

    def work(number):
        x = wb.zeros(SHAPE)
        with wb.asynchronous():
            for turn in range(10):
                x = x.to_device(f"cpu:{(number + turn) % 2}") + 1
            failed = wb.take(x, wb.asarray([300]), axis=0)
        with pytest.raises(IndexError):
            failed.numpy()
        return pair.unpack(wb.all_reduce(pair.pack([x, x]) * number, "sum"))[1].max().item()

    with meanwhile(wb.metrics.collect):
        assert on_threads(4, work) == [0, 20, 40, 60]


def test_views_follow_a_recording_that_is_growing():
    responses = queue.SimpleQueue()

    def look():
        responses.put(ask(snapshot, "unfold", folds=snapshot["folds"]).data)
        responses.put(ask(snapshot, "placement", method="open", args={}).data)

    with wb.record() as recording:
        x = wb.zeros(SHAPE)
        snapshot = wb.show(recording)._snapshot()
        with meanwhile(look), wb.asynchronous():
            for _ in range(4):
                for turn in range(5):
                    x = x.to_device(f"cpu:{turn % 2}") + 1
                for _ in range(2):
                    assert responses.get(timeout=60).get("error") is None
    assert x.min().item() == 20
    assert sum(node.op == "add" for node in recording.nodes) == 20


def add_one(v):
    v += 1


def add_one_under_a_tape(v):
    with wb.GradientTape():
        v += 1


@pytest.mark.parametrize("update", [add_one, add_one_under_a_tape, wb.function(add_one)])
def test_no_update_of_a_variable_is_lost(update):
    v = wb.Variable(wb.zeros(200_000))
    on_threads(4, lambda _: [update(v) for _ in range(100)])
    assert (v.min().item(), v.max().item()) == (400, 400)


@pytest.mark.parametrize("wrap", [lambda f: f, wb.function], ids=["eager", "traced"])
def test_other_threads_see_whole_steps(wrap):
    model = wb.nn.ModuleList([wb.nn.Linear(*SHAPE, bias=False) for _ in range(3)])
    model.load_state_dict({key: wb.zeros_like(x) for key, x in model.state_dict().items()})
    optimizer = wb.optim.SGD(model.parameters(), lr=1)
    step = wrap(lambda: optimizer.step([-wb.ones_like(p) for p in model.parameters()]))

    def levels():
        return {x[0, 0].item() for x in model.state_dict().values()}

    def look():
        assert len(levels()) == 1

    with meanwhile(look):
        on_threads(2, lambda _: [step() for _ in range(30)])
    assert levels() == {60}


@pytest.mark.parametrize("other", ["state_dict", "traced step"])
def test_a_step_and_another_user_of_its_state_do_not_wait_for_each_other(other):
    weights = [wb.Variable(wb.zeros(SHAPE)) for _ in range(3)]
    optimizer = wb.optim.Adam(weights)

    def step():
        optimizer.step([wb.ones(SHAPE)] * 3)

    def repeat(work):
        for _ in range(40):
            work()

    works = step, optimizer.state_dict if other == "state_dict" else wb.function(step)
    threads = [threading.Thread(target=repeat, args=[work], daemon=True) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()
    assert optimizer.state_dict()["2.step"].item() == (40 if other == "state_dict" else 80)


def test_threads_never_draw_the_same_numbers():
    def draw():
        first = wb.random.uniform(SHAPE, dtype=wb.float64)
        return wb.stack([(first @ first.T)[0, 0], wb.random.uniform((), dtype=wb.float64)])

    ways = [draw, wb.function(draw)]
    drawn = on_threads(4, lambda thread: [ways[thread % 2]().tolist() for _ in range(25)])
    assert len(np.unique(drawn)) == 200


def test_a_trace_that_waits_for_input_lets_its_producer_draw():
    batches = wb.TensorQueue(1).feed(wb.random.normal(4) for _ in range(20))
    total = wb.Variable(0.0)

    @wb.function
    def step():
        total.assign(total + (batches.get(timeout=30) * wb.random.uniform(4)).size)

    for _ in range(20):
        step()
    assert total.item() == 80
