"""A device on a worker. The native side calls these methods, which turn ops into jobs."""

import operator
from collections.abc import Callable
from typing import Any

from workbench import _core
from workbench._core import Receipt, Tensor
from workbench._function.cache import outdate_traces
from workbench._tensor.namespace import asarray
from workbench.cluster import _store
from workbench.cluster._jobs import Job
from workbench.cluster._store import Key, Order
from workbench.cluster._values import Transfer, Value, new_key
from workbench.cluster._worker import Worker

MAX_ANSWERS_KEPT = 512

_names_given: set[str] = set()


class WorkerDevice(_core.WorkerDevice):
    """A device on a worker of a Dask cluster."""

    __module__ = "workbench.cluster"

    def __init__(self, worker: Worker, local_name: str, description: str) -> None:
        super().__init__(f"{worker.name}/{local_name}", f"{description}, at {worker.address}", self)
        self._worker, self._local_name = worker, local_name
        self._answers: dict[tuple[object, Key], Any] = {}  # Values never change.
        if str(self) in _names_given:
            outdate_traces()
        _names_given.add(str(self))

    def _execute(
        self,
        receipt: Receipt,
        name: str,
        attributes: dict[str, Any],
        inputs: list[Value | Tensor],
        count: int,
    ) -> list[Value]:
        return self._order(receipt, _store.primitive, inputs, count, name, attributes)

    def _upload(self, receipt: Receipt, x: Tensor) -> Value:
        return self._order(receipt, _store.place, [x], 1)[0]

    def _receive(self, receipt: Receipt, value: Value) -> Value:
        if value.worker is self._worker:
            return self._order(receipt, _store.place, [value], 1)[0]
        key = new_key()
        departure = Transfer(value, self._worker, key)
        arrival = Job(
            Order(_store.unload, self._local_name, (), (key,), (key,)), [departure], receipt
        )
        self._worker.check()
        value.worker.post(departure)  # A wait here, if stopped, would leave the copy unclaimed.
        return self._results_of(arrival)[0]

    def _download(self, value: Value) -> Tensor:
        return asarray(self._answer(_store.download, value))

    def _shape_of(self, value: Value) -> tuple[int, ...]:
        return tuple(value.ask(operator.attrgetter("shape")))

    def _summarize(self, value: Value) -> list[Tensor]:
        return [asarray(part) for part in self._answer(_store.summarize, value)]

    def _problem_of(self, value: Value) -> str | None:
        failure = self._worker.wait_for(value.job) or self._worker.loss
        return str(failure.error) if failure else None

    def _synchronize(self) -> None:
        self._worker.drain()
        self._worker.link.raise_first_failure()

    def _answer(self, action: Callable[..., Any], value: Value) -> Any:
        self._worker.check()
        if (known := self._answers.get((action, value.key))) is not None:
            return known
        found = value.answer_of(action, value.key)
        # One that came alone may be large.
        news = {(action, key): found[key] for key in found} if len(found) > 1 else {}
        self._answers = dict([*(self._answers | news).items()][-MAX_ANSWERS_KEPT:])
        return found[value.key]

    def _order(
        self,
        receipt: Receipt,
        action: Callable[..., Any],
        given: list[Value | Tensor],
        count: int,
        *details: Any,
    ) -> list[Value]:
        inputs = [x.key if isinstance(x, Value) else x.numpy() for x in given]
        sources = [x.job for x in given if isinstance(x, Value)]
        order = Order(action, self._local_name, inputs, [new_key() for _ in range(count)], details)
        nbytes = sum(x.nbytes for x in given if isinstance(x, Tensor))
        return self._results_of(Job(order, sources, receipt), nbytes)

    def _results_of(self, job: Job, nbytes: int = 0) -> list[Value]:
        assert job.order is not None
        # The handles come first: if the stop button ends `add`, they still free what is computed.
        values = [Value(self._worker, self._local_name, key, job) for key in job.order.outputs]
        self._worker.add(job, nbytes)
        return values
