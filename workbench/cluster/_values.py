"""The notebook's handle of a value on a worker, and the job that takes one to another."""

import itertools
from collections.abc import Callable
from typing import Any

from workbench import _core
from workbench.cluster import _store
from workbench.cluster._jobs import Failure, Job
from workbench.cluster._store import Key, Order
from workbench.cluster._worker import Worker

new_key: Callable[[], Key] = itertools.count().__next__


class Value:
    """The handle of a value on a worker, which frees it when the handle goes."""

    __slots__ = ("device", "job", "key", "worker")

    def __init__(self, worker: Worker, device: str, key: Key, job: Job) -> None:
        self.worker, self.device, self.key, self.job = worker, device, key, job

    @_core.finalizer
    def __del__(self) -> None:
        self.worker.inbox.append(self.key)

    def ask(self, question: Callable[..., Any], *args: Any) -> Any:
        """What `question(tensor, *args)` gives on the worker."""
        return self.answer_of(_store.ask, question, *args)

    def answer_of(self, action: Callable[..., Any], *details: Any) -> Any:
        job = Job(Order(action, self.device, (self.key,), (), details), (self.job,))
        self.worker.add(job)
        if failure := self.worker.wait_for(job):
            raise failure.to_raise()
        return job.answer


class Transfer(Job):
    """Takes a value to another worker, where an order unloads it as `new_key`."""

    __slots__ = ("destination", "new_key", "value")

    def __init__(self, value: Value, destination: Worker, new_key: Key) -> None:
        super().__init__(None, (value.job,))
        self.value: Value | None = value  # Held, so that it is not dropped on the way.
        self.destination, self.new_key = destination, new_key

    def settle(self, start_ns: int, end_ns: int, failure: Failure | None) -> None:
        self.value = None
        super().settle(start_ns, end_ns, failure)
