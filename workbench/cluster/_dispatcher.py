"""Takes a worker's jobs to it as Dask tasks, and settles them from what comes back.

One batch is under way at a time, and all that arrives meanwhile makes up the next. A job that
needs another worker's value stays behind until that has arrived, and later jobs pass it. So a
collective over many tensors costs the same few tasks as one over a single tensor, and no task ever
waits on a worker that may be dead.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable
from typing import Any

from workbench._core import now_ns
from workbench.cluster import _store
from workbench.cluster._health import WorkerError
from workbench.cluster._heartbeats import PULSE_SECONDS
from workbench.cluster._jobs import Barrier, Failure, Job
from workbench.cluster._serialization import pack, unpack
from workbench.cluster._store import Key, Report
from workbench.cluster._values import Transfer
from workbench.cluster._worker import Worker

# Drops usually ride along with the next batch, which a task of their own would hold up.
DROP_DELAY_SECONDS = 0.2
# Dask wants larger data scattered, and kept out of the task's own description.
MAX_BYTES_IN_A_TASK = 1 << 20


class Dispatcher:
    def __init__(self, worker: Worker) -> None:
        self.worker, self._link = worker, worker.link
        self._waiting: list[Job] = []
        self._dropped: set[Key] = set()
        self._last_delivery = 0.0
        self.tasks_under_way = 0

    @property
    def has_work(self) -> bool:
        return bool(self.worker.inbox or self._dropped)

    async def serve(self) -> None:
        worker = self.worker
        while not worker.loss:
            await worker.woken.wait()
            worker.woken.clear()
            if (jobs := self._take_ready()) or self._drops_are_due():
                await self._deliver(jobs)
        worker.store = None
        self._read_inbox()
        for job in self._waiting:
            self._settle(job, now_ns(), now_ns(), worker.loss)
        self._waiting, self._dropped = [], set()

    def _read_inbox(self) -> None:
        inbox = self.worker.inbox
        for _ in range(len(inbox)):
            item = inbox.popleft()
            self._dropped.add(item) if isinstance(item, int) else self._waiting.append(item)

    def _take_ready(self) -> list[Job]:
        self._read_inbox()
        ready: dict[Job, None] = {}
        later: list[Job] = []
        for job in self._waiting:
            is_held_up = any(not (source.is_over or source in ready) for source in job.sources)
            if is_held_up or (later and isinstance(job, Barrier)):
                later.append(job)
            else:
                ready[job] = None
        self._waiting = later
        return list(ready)

    def _drops_are_due(self) -> bool:
        is_quiet = time.monotonic() - self._last_delivery > DROP_DELAY_SECONDS
        return is_quiet and bool(self._free_to_drop())

    def _free_to_drop(self) -> set[Key]:
        orders = (job.order for job in self._waiting if job.order)
        keys = (key for order in orders for key in (*order.inputs, *order.outputs))
        return self._dropped.difference(key for key in keys if isinstance(key, int))

    async def _deliver(self, jobs: list[Job]) -> None:
        ordered = [job for job in jobs if job.order]
        transfers: dict[Worker, list[Transfer]] = defaultdict(list)
        for job in jobs:
            if isinstance(job, Transfer):
                transfers[job.destination].append(job)
        settled = asyncio.Event()

        def start_transfers(*batch: Any) -> None:
            while transfers:
                destination, group = transfers.popitem()
                self._link.start(self._transfer(group, destination, batch, settled))

        sent = now_ns()
        if ordered or not jobs:  # With no jobs at all, the batch is for the drops.
            outcome = await self._attempt(self._run(ordered, start_transfers))
            self._settle_batch(ordered, outcome, sent, now_ns())
        start_transfers()
        settled.set()
        for job in jobs:
            if isinstance(job, Barrier):
                job.settle(sent, now_ns(), self.worker.loss)
        self._last_delivery = time.monotonic()

    async def _run(self, jobs: list[Job], on_submit: Any) -> Report:
        dropped = self._free_to_drop()
        self._dropped -= dropped
        frames = pack(([job.order for job in jobs], dropped))
        if sum(map(len, frames)) > MAX_BYTES_IN_A_TASK:
            client, address = self._link.client, self.worker.address
            frames = await client.scatter(frames, workers=[address], hash=False)
        batch = self._submit(self.worker, _store.run_batch, frames)
        on_submit(batch)  # Now, so that Dask starts the copies without a word from this process.
        report: Report = unpack(await batch)
        return report

    async def _transfer(
        self, group: list[Transfer], destination: Worker, after: Any, settled: asyncio.Event
    ) -> None:
        async def copy() -> None:
            new_keys: dict[Key, list[Key]] = defaultdict(list)
            for job in group:
                assert job.value is not None
                new_keys[job.value.key].append(job.new_key)
            # Named, since Dask would run it again for a lost copy if it had been released.
            leaving = self._submit(self.worker, _store.send_values, list(new_keys), *after)
            await self._submit(destination, _store.accept_values, leaving, dict(new_keys))

        started = now_ns()
        failure = await self._attempt(copy(), destination)
        await settled.wait()
        start = max(started, *(source.span[1] for job in group for source in job.sources))
        for job in group:
            self._settle(job, start, now_ns(), job.inherited_failure() or failure)
        destination.woken.set()

    def _submit(self, worker: Worker, function: Any, *args: Any) -> Any:
        worker.check()
        client, key = self._link.client, worker.store.key
        return client.submit(function, key, *args, workers=[worker.address], pure=False)

    async def _attempt(self, work: Awaitable[Any], *others: Worker) -> Any:
        """What the work gives, or a `Failure` once it raises or one of its workers is lost."""
        workers = (self.worker, *others)
        task = asyncio.ensure_future(work)
        losses = [asyncio.ensure_future(worker.gone.wait()) for worker in workers]
        self.tasks_under_way += 1
        try:
            await asyncio.wait([task, *losses], return_when="FIRST_COMPLETED")
            is_over = task.done() and not task.cancelled()
            if not (error := task.exception() if is_over else asyncio.CancelledError()):
                return task.result()
            # Dask may report what a death caused before it reports the death.
            await asyncio.wait(losses, timeout=3 * PULSE_SECONDS, return_when="FIRST_COMPLETED")
        finally:
            self.tasks_under_way -= 1
            for rival in (task, *losses):
                rival.cancel()
        names = " and ".join(worker.name for worker in workers)
        unexplained = WorkerError(f"a task on {names} failed: {error!r}", self.worker.name)
        return next((worker.loss for worker in workers if worker.loss), Failure(unexplained))

    def _settle_batch(
        self, jobs: list[Job], report: Report | Failure, sent: int, back: int
    ) -> None:
        if isinstance(report, Failure):
            for job in jobs:
                self._settle(job, sent, back, report)
            return
        # The two clocks are not compared: the work is put midway between leaving and coming back.
        shift = (sent + back - report.marks[0] - report.marks[-1]) // 2
        for position, job in enumerate(jobs):
            failure = job.inherited_failure()
            if not failure and (error := report.errors.get(position)):
                if job.receipt:
                    where = job.receipt.where()
                    error.add_note(f"It was raised on {self.worker.name}, in an op from {where}.")
                failure = Failure(error)
            job.answer = report.answers.get(position)
            start, end = (mark + shift for mark in report.marks[position : position + 2])
            self._settle(job, _start_of_copy(job, sent) or start, end, failure)

    def _settle(self, job: Job, start: int, end: int, failure: Failure | None) -> None:
        if failure and job.receipt:
            self._link.note(failure)
        job.settle(start, end, failure)


def _start_of_copy(job: Job, sent: int) -> int | None:
    """A copy over the network is timed from when it left, and not only while it is unloaded."""
    assert job.order is not None
    if job.order.action is _store.unload:
        return job.sources[0].span[0]
    return sent if job.order.action is _store.place and not job.sources else None
