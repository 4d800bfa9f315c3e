"""The kernel holds back its response to `watch` until there is a change."""

import gc
import queue
import threading
import weakref
from contextlib import ExitStack

import pytest

import workbench as wb
from workbench._views.base import changes

PATIENCE_SECONDS = 30


class Watcher:
    """What a live view does between two fetches."""

    def __init__(self, output):
        self._id, self._seen, self.responses = output.snapshot["id"], None, queue.SimpleQueue()
        self.ask()
        self.notice()

    def ask(self):
        args = {"seen": self._seen}
        request = {"ticket": "t", "view": self._id, "method": "watch", "args": args}
        changes.answer(request, lambda reply: self.responses.put(reply.data))

    def notice(self):
        response = self.responses.get(timeout=PATIENCE_SECONDS)
        assert response["result"]["version"] != self._seen
        self._seen = response["result"]["version"]

    def assert_told_of(self, change):
        self.ask()
        assert self.responses.empty()
        change()
        self.notice()


@pytest.mark.parametrize("view", ["graph", "tape", "placement"])
def test_a_recording_tells_of_its_start_its_ops_and_its_end(output_of, view):
    def fail():
        with pytest.raises(ValueError, match="matmul"):
            w @ w

    recording, w = wb.record(), wb.Variable(1.0)
    watcher = Watcher(output_of(recording, view))
    watcher.assert_told_of(recording.__enter__)
    try:
        watcher.assert_told_of(lambda: wb.exp(w))
        watcher.assert_told_of(fail)
    finally:
        watcher.assert_told_of(recording.__exit__)


def test_a_change_between_two_requests_is_not_lost(output_of):
    with wb.record() as recording:
        watcher = Watcher(output_of(recording))
        wb.exp(1.0)
        watcher.ask()
        assert watcher.responses.qsize() == 1


def test_many_steps_bring_one_notice_and_only_to_their_own_views(output_of):
    w = wb.Variable(1.0)
    with wb.monitor(w) as busy, wb.monitor(w) as idle:
        other, first, second = (Watcher(output_of(m)) for m in (idle, busy, busy))
        other.ask(), first.ask(), second.ask()
        for _ in range(100):
            busy.step(1.0)
        first.notice(), second.notice()
        assert [x.responses.qsize() for x in (other, first, second)] == [0, 0, 0]
    other.notice()


def test_queued_work_tells_of_its_end(output_of):
    gate = threading.Semaphore(0)
    slow = wb.register_op(
        "held_up",
        lambda x: (gate.acquire(timeout=PATIENCE_SECONDS), x)[1],
        shape=lambda x: x,
    )
    x = wb.ones(3)
    with wb.record() as recording, wb.asynchronous():
        y = slow(slow(x))
    tensor, placement = Watcher(output_of(y)), Watcher(output_of(recording, "placement"))
    placement.assert_told_of(gate.release)
    tensor.assert_told_of(gate.release)


def test_a_graph_that_was_folded_in_the_background_is_told_of_and_serves_every_view(output_of):
    with wb.record() as recording:
        output = output_of(recording)
        wb.exp(1.0)
        asked = {"folds": output.snapshot["folds"], "seen": 0}
        watcher = Watcher(output)
        watcher.assert_told_of(lambda: output.ask("poll", **asked))
        for _ in range(2):
            assert output.ask("poll", **asked)[0]["result"]["graph"]["ops"] == 1


def test_the_oldest_of_too_many_requests_is_refused(output_of, monkeypatch):
    monkeypatch.setattr(changes, "MAX_HELD", 2)
    with wb.record() as recording:
        watchers = [Watcher(output_of(recording)) for _ in range(3)]
        for watcher in watchers:
            watcher.ask()
        assert "Too many views" in watchers[0].responses.get_nowait()["error"]
    for watcher in watchers[1:]:
        watcher.notice()


def test_a_transport_that_has_closed_does_not_keep_the_news_from_other_views(output_of):
    with wb.record() as recording:
        closed, other = Watcher(output_of(recording)), Watcher(output_of(recording))
        closed.responses = None
        closed.ask()
        other.assert_told_of(lambda: wb.exp(1.0))
        other.assert_told_of(lambda: wb.exp(1.0))


def test_a_background_job_that_failed_says_why_and_does_not_hold_its_recording(output_of):
    with wb.record() as recording:
        output, earlier = output_of(recording), set(threading.enumerate())
        wb.exp(1.0)
        asked = {"folds": output.snapshot["folds"] | {"page": 1}, "seen": 0}
        output.ask("poll", **asked)
        for thread in set(threading.enumerate()) - earlier:
            thread.join(PATIENCE_SECONDS)
        error = output.ask("poll", **asked)[0]["error"]
    assert error == "ValueError: a page holds at least 2 boxes, not 1."
    weak = weakref.ref(recording)
    del recording
    gc.collect()
    assert weak() is None


def test_a_request_is_refused_when_every_subscription_is_taken(output_of):
    with wb.record() as recording, ExitStack() as stack:
        watcher = Watcher(output_of(recording))
        if thread := changes._thread:  # It may still be serving an earlier test.
            thread.join(PATIENCE_SECONDS)
        for _ in range(64):
            stack.enter_context(wb.events.subscribe("failure", capacity=1))
        watcher.ask()
        assert "64 subscriptions" in watcher.responses.get(timeout=PATIENCE_SECONDS)["error"]


def test_looking_publishes_no_events(output_of):
    x = wb.random.normal((600, 600))
    with wb.record() as recording:
        wb.grad(lambda x: wb.sqrt(x).sum())(x)
    with wb.events.subscribe() as events:
        outputs = [output_of(recording, view) for view in ("graph", "tape", "placement")]
        assert "result" in outputs[0].ask("open")[0]
    assert [event for event in events if event.kind != "allocation" or event.nbytes > 0] == []
