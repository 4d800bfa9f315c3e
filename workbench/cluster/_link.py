"""The running connection to a cluster, between the user's threads and the client's event loop."""

import asyncio
import concurrent.futures
import contextlib
import os
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from workbench.cluster._dispatcher import Dispatcher
from workbench.cluster._heartbeats import PULSE_SECONDS, Heartbeats, WorkerTable
from workbench.cluster._jobs import Failure
from workbench.cluster._worker import DIED, POLL_SECONDS, Worker

# Ops that nobody waits for yet are gathered for so long before they are sent.
LINGER_SECONDS = 0.025
MAX_FAILURES_KEPT = 64

_NO_CLIENT = "the Dask client has lost its scheduler or been closed"

_Result = TypeVar("_Result")


class Link:
    def __init__(self, client: Any, timeout: float) -> None:
        self.client = client
        self._loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop
        self._process = os.getpid()
        self._dispatchers: list[Dispatcher] = []
        self._running: set[asyncio.Task[None]] = set()
        self._failures: dict[Failure, None] = {}
        self.is_open = True
        self.soon(lambda: self.start(self._prompt()))
        self.soon(lambda: self.start(self._listen(Heartbeats(self.list_workers, timeout))))

    # For any thread.

    def add(self, worker: Worker) -> None:
        dispatcher = Dispatcher(worker)
        self._dispatchers = [*self._living(), dispatcher]
        self.soon(lambda: self.start(dispatcher.serve()))

    def soon(self, call: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed, which `check` reports.
            self._loop.call_soon_threadsafe(call)

    def hurry(self) -> None:
        """Sends what has been gathered for every worker, since a result may depend on any."""
        self.check()
        self.soon(self._wake)

    def check(self) -> None:
        if not self.is_in_this_process():
            self.close("belongs to the process that this one was forked from")
        elif self.client.status != "running":
            self.close(f"is out of reach, since {_NO_CLIENT}")

    def is_in_this_process(self) -> bool:
        return os.getpid() == self._process

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """On the event loop. The stop button cancels it."""
        if self.client.status != "running":
            work.close()
        else:
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
            try:
                while self.client.status == "running":
                    if concurrent.futures.wait([future], POLL_SECONDS).done:
                        return future.result()
            finally:
                future.cancel()
        raise ConnectionError(_NO_CLIENT)

    def raise_first_failure(self) -> None:
        """Of those that nobody has met by reading a value."""
        failures, self._failures = list(self._failures), {}
        for failure in failures:
            if not failure.was_raised:
                raise failure.to_raise()

    def close(self, reason: str) -> None:
        self.is_open = False
        for dispatcher in self._dispatchers:
            dispatcher.worker.lose(reason)

    def let_finish(self) -> None:
        """After `close`, so that the stores are freed and no coroutine outlives the loop."""

        async def finish() -> None:
            if self._running:
                await asyncio.wait(self._running)

        with contextlib.suppress(ConnectionError):
            self.run(finish())

    # For the event loop.

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._running.add(task)  # The loop itself holds tasks only weakly.
        task.add_done_callback(self._forget)

    def note(self, failure: Failure) -> None:
        if failure not in self._failures:
            unmet = [earlier for earlier in self._failures if not earlier.was_raised]
            self._failures = dict.fromkeys([*unmet, failure][:MAX_FAILURES_KEPT])

    async def list_workers(self) -> WorkerTable:
        return dict((await self.client.scheduler.identity(n_workers=-1))["workers"])

    def _living(self) -> list[Dispatcher]:
        return [dispatcher for dispatcher in self._dispatchers if not dispatcher.worker.loss]

    def _wake(self) -> None:
        for dispatcher in self._dispatchers:
            if dispatcher.has_work:
                dispatcher.worker.woken.set()

    async def _prompt(self) -> None:
        while self.is_open:
            await asyncio.sleep(LINGER_SECONDS)
            self._notice_deaths()
            self._wake()

    def _notice_deaths(self) -> None:
        """Dask reports a lost result unasked, so this costs nothing even while no work waits."""
        self.check()
        for dispatcher in self._living():
            if dispatcher.worker.store.status != "finished":
                dispatcher.worker.lose(DIED)

    async def _listen(self, heartbeats: Heartbeats) -> None:
        while self.is_open:
            if any(dispatcher.tasks_under_way for dispatcher in self._dispatchers):
                await heartbeats.listen([dispatcher.worker for dispatcher in self._living()])
            else:
                heartbeats.rest()
                await asyncio.sleep(PULSE_SECONDS)
        heartbeats.rest()

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.close(f"was disconnected by {error!r}")  # Or its jobs would be awaited for ever.
