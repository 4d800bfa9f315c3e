"""The notebook's record of remote work: a step for each order, and a handle for each value."""

import copy
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from workbench import _core
from workbench.cluster import _store
from workbench.cluster._store import Key, Order

if TYPE_CHECKING:
    from workbench.cluster._worker import Worker

new_key: Callable[[], Key] = itertools.count().__next__


class Failure:
    """Shared by the step that failed, and by all that are computed from it."""

    def __init__(self, error: Exception) -> None:
        self.error = error
        self.was_raised = False

    def to_raise(self) -> Exception:
        """A copy, since whoever catches an error may add notes to it."""
        self.was_raised = True
        error = copy.copy(self.error)
        error.__notes__ = list(getattr(error, "__notes__", ()))
        return error


class Step:
    """One order. It can be sent once its sources are over, or together with them."""

    __slots__ = ("answer", "ended", "failure", "is_over", "order", "receipt", "sources", "span")

    def __init__(
        self,
        order: Order | None,
        sources: Sequence["Step"] = (),
        receipt: _core.Receipt | None = None,
    ) -> None:
        self.order, self.sources, self.receipt = order, sources, receipt
        self.is_over = False
        self.failure: Failure | None = None
        self.answer: Any = None
        self.span = (0, 0)
        self.ended: threading.Event | None = None  # Made by the first to wait.

    def inherited_failure(self) -> Failure | None:
        return next((source.failure for source in self.sources if source.failure), None)

    def settle(self, start_ns: int, end_ns: int, failure: Failure | None) -> None:
        self.span, self.failure = (start_ns, end_ns), failure
        if self.receipt:
            problem = str(failure.error).partition("\n")[0] if failure else ""
            self.receipt.settle(start_ns, end_ns, problem)
        self.order, self.sources, self.is_over = None, (), True
        if self.ended:
            self.ended.set()


class Barrier(Step):
    """It is over when all the steps before it are."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(None)


class Departure(Step):
    """Takes a value to another worker, where an order unloads it as `new_key`."""

    __slots__ = ("destination", "new_key", "value")

    def __init__(self, value: "Value", destination: "Worker", new_key: Key) -> None:
        super().__init__(None, (value.step,))
        self.value: Value | None = value  # Held, so that it is not dropped on the way.
        self.destination, self.new_key = destination, new_key

    def settle(self, start_ns: int, end_ns: int, failure: Failure | None) -> None:
        self.value = None
        super().settle(start_ns, end_ns, failure)


class Value:
    """The handle of a value on a worker, which frees it when the handle goes."""

    __slots__ = ("device", "key", "step", "worker")

    def __init__(self, worker: "Worker", device: str, key: Key, step: Step) -> None:
        self.worker, self.device, self.key, self.step = worker, device, key, step

    @_core.finalizer
    def __del__(self) -> None:
        self.worker.inbox.append(self.key)

    def ask(self, question: Callable[..., Any], *args: Any) -> Any:
        """What `question(tensor, *args)` gives on the worker."""
        return self.answer_of(_store.ask, question, *args)

    def answer_of(self, action: Callable[..., Any], *details: Any) -> Any:
        step = Step(Order(action, self.device, (self.key,), (), details), (self.step,))
        self.worker.add(step)
        if failure := self.worker.wait_for(step):
            raise failure.to_raise()
        return step.answer
