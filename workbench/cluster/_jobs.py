"""The notebook's record of remote work: a job for each order, and how it ended."""

import copy
import threading
from collections.abc import Sequence
from typing import Any

from workbench import _core
from workbench.cluster._store import Order


class Failure:
    """Shared by the job that failed, and by all that are computed from it."""

    def __init__(self, error: Exception) -> None:
        self.error = error
        self.was_raised = False

    def to_raise(self) -> Exception:
        """A copy, since whoever catches an error may add notes to it."""
        self.was_raised = True
        error = copy.copy(self.error)
        error.__notes__ = list(getattr(error, "__notes__", ()))
        return error


class Job:
    """One order. It can be sent once its sources are over, or together with them."""

    __slots__ = ("answer", "ended", "failure", "is_over", "order", "receipt", "sources", "span")

    def __init__(
        self,
        order: Order | None = None,
        sources: Sequence["Job"] = (),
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


class Barrier(Job):
    """It is over when all the jobs before it are."""

    __slots__ = ()
