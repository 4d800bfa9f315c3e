"""`TensorQueue`."""

import _thread
import itertools
import threading

import numpy as np
import pytest

import workbench as wb


def test_items_keep_their_order_and_their_nesting():
    batches = ({"x": np.full((2, 3), i, "float32"), "y": (i, [0.5])} for i in range(50))
    got = list(wb.TensorQueue(3).feed(batches))
    assert [item["y"][0].item() for item in got] == list(range(50))
    assert (got[7]["x"].tolist(), got[7]["y"][1][0].item()) == ([[7] * 3] * 2, 0.5)


def test_several_producers_each_keep_their_order():
    got = [x.item() for x in wb.TensorQueue(2).feed(*(range(i, 300, 3) for i in range(3)))]
    for i in range(3):
        assert [n for n in got if n % 3 == i] == list(range(i, 300, 3))


def test_an_item_is_kept_as_it_was_put():
    queue, array, x, w = wb.TensorQueue(1), np.ones(2), wb.ones(2), wb.Variable(1.0)
    queue.put([array, wb.from_dlpack(array), x, w])
    array[:] = 5
    x += 1
    w.assign(3.0)
    assert [item.sum().item() for item in queue.get()] == [2, 2, 2, 1]


def test_it_is_bounded_and_waits_time_out():
    queue = wb.TensorQueue(2)
    with pytest.raises(TimeoutError, match=r"get: the queue is still empty after 0\.01 s"):
        queue.get(timeout=0.01)
    queue.put(1), queue.put(2)
    with pytest.raises(TimeoutError, match="put: the queue is still full"):
        queue.put(3, timeout=0)
    assert (len(queue), repr(queue), queue.get().item()) == (2, "TensorQueue(2 of 2)", 1)


def endless(ended):
    try:
        yield from itertools.count()
    finally:
        ended.set()


def test_a_dropped_queue_frees_its_producers():
    ended = threading.Event()
    for _ in wb.TensorQueue(2).feed(endless(ended)):
        break
    assert ended.wait(30)


def test_a_second_feed_loses_nothing():
    first, second = wb.TensorQueue(1), wb.TensorQueue(1)
    queue = wb.TensorQueue(1).feed(first).feed(second)
    first.close()
    with pytest.raises(TimeoutError):
        queue.get(timeout=0.1)
    second.put(7), second.close()
    assert [x.item() for x in queue] == [7]
    with pytest.raises(wb.TensorQueue.Closed, match="feed: the queue is closed"):
        queue.feed([1])


def test_closing_keeps_what_is_left_and_frees_the_producers():
    ended = threading.Event()
    with wb.TensorQueue(2).feed(endless(ended)) as queue:
        assert queue.get().item() == 0
    assert ended.wait(30)
    assert [x.item() for x in queue] in ([], [1], [1, 2])
    for refused in (queue.get, lambda: queue.put(1)):
        with pytest.raises(wb.TensorQueue.Closed, match="closed"):
            refused()


def test_a_producers_exception_follows_its_items():
    def failing():
        yield from (1, 2)
        raise KeyError("no such file")

    def by_hand(queue):
        with pytest.raises(KeyError), queue:
            [queue.put(item) for item in failing()]

    own = wb.TensorQueue(4)
    threading.Thread(target=by_hand, args=(own,)).start()
    for queue in (wb.TensorQueue(4).feed(failing()), own):
        got = []
        with pytest.raises(KeyError, match="no such file") as raised:
            got.extend(x.item() for x in queue)
        assert got == [1, 2]
        assert raised.traceback[-1].name == "failing"
    with pytest.raises(TypeError, match="put: a tensor holds numbers, not text"):
        wb.TensorQueue(1).feed(["text"]).get()


@pytest.mark.parametrize("full", [False, True])
def test_the_stop_button_ends_a_wait_and_loses_nothing(full):
    queue = wb.TensorQueue(1)
    if full:
        queue.put(1)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        queue.put(2) if full else queue.get()
    assert len(queue) == full


def test_a_traced_function_takes_items_at_every_call():
    queue = wb.TensorQueue(2).feed({"x": np.full(3, i, "float32"), "n": i} for i in range(9))
    w = wb.Variable(1.0)

    @wb.function
    def step():
        queue.get()  # Unused, and alike to the next two, yet each takes its item.
        a, b = queue.get(), queue.get()
        return a["n"], b["n"], wb.grad(lambda w: (w * b["x"]).sum())(w)

    assert [x.item() for x in step()] == [1, 2, 6]
    with wb.record():
        assert [x.item() for x in step()] == [4, 5, 15]
    assert [x.item() for x in step()] == [7, 8, 24]
    with pytest.raises(wb.TensorQueue.Closed):
        step()
    assert step.trace_count == 1


def test_an_item_of_another_shape_stays_in_the_queue():
    queue = wb.TensorQueue(2).feed([wb.ones(4), wb.ones(3)])
    total = wb.function(lambda: queue.get().sum())
    assert total().item() == 4
    with pytest.raises(
        ValueError, match=r"items of float32 \(4,\), but the next is float32 \(3,\)"
    ):
        total()
    assert queue.get().shape == (3,)
    with pytest.raises(TypeError, match="a traced function cannot put"):
        wb.function(queue.put)(wb.ones(1))


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: wb.TensorQueue(0), ValueError, "TensorQueue: the capacity must be at least 1"),
        (lambda: wb.TensorQueue(1.5), TypeError, "TensorQueue: .*integer"),
        (lambda: wb.TensorQueue(1).get(-1), ValueError, "timeout must be 0 or more"),
        (lambda: wb.TensorQueue(1).get("1"), TypeError, "timeout is a number"),
        (lambda: wb.TensorQueue(1).feed(3), TypeError, "feed: .*not iterable"),
        (lambda: wb.TensorQueue(1).feed(), TypeError, "feed: needs something"),
        (lambda: wb.TensorQueue(1).close("oops"), TypeError, "must be an exception"),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
