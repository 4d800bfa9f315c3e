"""`wb.events`. `make sanitize` runs these under ThreadSanitizer too."""

import os
import signal
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench.events import subscribe


@pytest.fixture
def two_cpus():
    wb.set_logical_cpus(2)
    yield
    wb.set_logical_cpus(1)


def ops(events):
    return [event.op for event in events]


def test_an_op_event_says_what_ran_where_and_when():
    x = wb.ones((2, 3))
    before = _core.now_ns()
    with subscribe("op") as events:
        x @ x.T
    after = _core.now_ns()
    x + x
    first, last = events
    assert repr(last) == "Op(op='matmul', device='cpu:0', shape=(2, 2), dtype=float32)"
    assert (last.kind, last.thread) == ("op", threading.get_ident())
    assert before <= first.start_ns <= last.start_ns < last.start_ns + last.duration_ns <= after


def test_updates_in_place_and_backward_passes_are_ops_too():
    x, y = wb.ones(3), wb.ones(3)
    with subscribe("op") as events:
        x += y
        assert [(event.op, event.shape) for event in events] == [("add", (3,))]
        wb.grad(wb.sin)(1.0)
        assert "cos" in ops(events)


def test_a_queued_op_is_published_by_its_queue():
    x = wb.ones(3)
    with subscribe("op") as events, wb.asynchronous():
        wb.exp(x)
        wb.synchronize()
    (event,) = events
    assert (event.op, event.thread == threading.get_ident()) == ("exp", False)


def test_a_function_is_traced_and_optimised_once_and_runs_fused():
    @wb.function
    def bump(x):
        return wb.exp(-x * x)

    x = wb.ones(100)
    with subscribe(["compilation", "op"]) as events:
        bump(x), bump(x)
    trace, optimize, *ran = events
    assert repr(trace) == "Compilation(stage='trace', function='bump', device=None)"
    assert (optimize.stage, optimize.function, ops(ran)) == ("optimize", "bump", ["fused"] * 2)
    assert trace.start_ns < trace.start_ns + trace.duration_ns <= optimize.start_ns


def test_ops_are_those_that_the_metrics_count(two_cpus):
    layer, before = wb.nn.Linear(3, 2), wb.metrics.read("wb_ops_total")
    with subscribe("op") as events:
        wb.grad(lambda x: layer(x).sum())(wb.ones((4, 3)))
        with wb.device(wb.ParallelDevice(["cpu:0", "cpu:1"])):
            wb.exp(wb.ones(3))
    assert len(events) == wb.metrics.read("wb_ops_total") - before
    assert [event.device for event in events if event.op == "exp"] == ["cpu:0", "cpu:1"]


def test_transfers_have_their_reasons(two_cpus):
    x = wb.ones(5)
    with subscribe("transfer") as events:
        x.to_device("cpu:1") + x
    assert [(e.source, e.destination, e.nbytes, e.reason) for e in events] == [
        ("cpu:0", "cpu:1", 20, "requested"),
        ("cpu:0", "cpu:1", 20, "implicit"),
    ]


def test_memory_is_followed_from_allocation_to_release():
    with subscribe("allocation") as events:
        x = wb.ones(1024) + 1
        live = _core.memory_usage()["live"]
        *_, last = events
        assert last.live_bytes == live
        del x
    (freed,) = events
    assert (freed.device, freed.nbytes, freed.live_bytes) == ("cpu", -4096, live - 4096)


def test_events_keep_nothing_alive():
    def refuse(x):
        raise ValueError("no")

    refusing, array = wb.register_op("refusing", refuse), np.ones(1000)
    with subscribe() as events:
        wb.exp(wb.from_dlpack(array))
        with pytest.raises(ValueError, match="no"):
            refusing(wb.from_dlpack(array))
    alive = weakref.ref(array)
    del array
    assert alive() is None
    assert {event.kind for event in events} == {"op", "allocation", "failure"}


def test_a_failure_is_published_once_in_the_words_that_the_user_gets():
    x = wb.ones((2, 3))
    for name, fail in [
        ("matmul", lambda: x @ x),
        ("log_softmax", lambda: wb.nn.log_softmax(x, 5)),
        ("add", lambda: x.__iadd__(wb.ones(5))),
        ("add", lambda: x.__iadd__(wb.ones((4, 2, 3)))),
    ]:
        with subscribe("failure") as events, pytest.raises((ValueError, IndexError)) as raised:
            fail()
        assert [(e.op, e.device, e.message) for e in events] == [(name, "cpu:0", str(raised.value))]


def test_failures_in_queues_and_in_traced_functions_are_published():
    x, index = wb.ones(3), wb.asarray([7])
    with subscribe("failure") as events:
        with wb.asynchronous():
            wb.take(x, index) + 1
        with pytest.raises(IndexError):
            wb.synchronize()
        with pytest.raises(IndexError):
            wb.function(wb.take)(x, index)
    assert ["index 7" in event.message for event in events] == [True, True]


def test_stop_is_no_failure():
    def stopped(x):
        raise KeyboardInterrupt

    with subscribe("failure") as events, pytest.raises(KeyboardInterrupt):
        wb.register_op("stopped", stopped)(wb.ones(1))
    assert (list(events), events.closed) == ([], True)


@pytest.mark.parametrize("capacity", [1, 3])
def test_a_full_buffer_keeps_the_oldest_and_counts_the_rest(capacity):
    x = wb.ones(1)
    with subscribe("op", capacity=capacity) as few, subscribe("op") as every:
        for lap in (1, 2, 3):
            wb.sin(x), wb.cos(x), wb.exp(x), wb.log(x)
            assert ops(few) == ["sin", "cos", "exp"][:capacity]
            assert few.dropped == lap * (4 - capacity)
    assert repr(every) == "<Subscription, closed: 12 to read, 0 dropped>"


def test_a_loop_whose_body_runs_ops_comes_to_an_end():
    x = wb.ones(1)
    with subscribe("op") as events:
        wb.sin(x)
        for _ in events:
            wb.cos(x)
        assert ops(events) == ["cos"]


def test_every_event_of_many_threads_is_read_or_counted():
    x, rounds = wb.ones(2**15), 300  # Large enough for a kernel to let go of the GIL.

    def work():
        with wb.asynchronous():
            for _ in range(rounds):
                wb.abs(x)
        for _ in range(rounds):
            wb.abs(x)

    def read(events):
        seen = Counter()
        while events.wait():
            seen.update((event.op, event.shape) for event in events)
        return seen

    with ThreadPoolExecutor(5) as pool:
        with subscribe("op", capacity=4) as events:
            readers = [pool.submit(read, events) for _ in range(2)]
            workers = [pool.submit(work) for _ in range(3)]
            while not all(worker.done() for worker in workers):
                with subscribe(capacity=2) as brief:  # Comes and goes among the publishers.
                    brief.wait(0.001)
            wb.synchronize()
        seen = readers[0].result() + readers[1].result()
    assert seen == {("abs", x.shape): 3 * 2 * rounds - events.dropped}


def test_waiting_ends_with_an_event_a_timeout_or_the_block():
    x = wb.ones(1)
    with subscribe("op") as events:
        assert not events.wait(0.01)
        threading.Timer(0.01, wb.sin, [x]).start()
        assert events.wait()
    assert (events.wait(), ops(events), events.wait()) == (True, ["sin"], False)


def test_stop_ends_a_wait():
    stop = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    with subscribe("compilation") as events, pytest.raises(KeyboardInterrupt):
        stop.start(), events.wait()


def test_open_subscriptions_are_limited_and_one_that_is_dropped_closes():
    with ExitStack() as stack, pytest.raises(RuntimeError, match="64 subscriptions are open"):
        [stack.enter_context(subscribe(capacity=1)) for _ in range(65)]
    assert not any(subscribe(capacity=1).closed for _ in range(100))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: subscribe("ops"), ValueError, "subscribe: there is no kind 'ops'; there are 'op'"),
        (lambda: subscribe("change"), ValueError, "there is no kind 'change'"),
        (lambda: subscribe([]), ValueError, "needs at least one"),
        (lambda: subscribe(3), TypeError, "a kind is one of 'op', .*, not int"),
        (lambda: subscribe(capacity=0), ValueError, "from 1 to 1,048,576, not 0"),
        (lambda: subscribe(capacity=2**70), ValueError, "from 1 to 1,048,576"),
        (lambda: subscribe(capacity=1.5), TypeError, "subscribe: 'float'"),
        (lambda: subscribe().wait(-1), ValueError, "0 or more seconds"),
        (lambda: subscribe().wait("1"), TypeError, "a number or None"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_closed_subscription_cannot_be_entered_again():
    with subscribe() as events:
        pass
    with pytest.raises(RuntimeError, match="is closed"), events:
        pass


def test_a_child_finds_subscriptions_closed_and_exit_waits_for_no_reader(run_python):
    script = """
        import os, threading
        x = wb.ones(1)
        events, idle = wb.events.subscribe("op"), wb.events.subscribe("failure")
        threading.Thread(target=idle.wait, daemon=True).start()
        wb.cos(x)
        if (child := os.fork()) == 0:
            with wb.events.subscribe("op") as own:
                wb.exp(x)
            print(events.closed, [e.op for e in events], [e.op for e in own], flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        wb.sin(x)
        print([e.op for e in events])
    """
    assert run_python(script).splitlines() == ["True ['cos'] ['exp']", "['cos', 'sin']"]
