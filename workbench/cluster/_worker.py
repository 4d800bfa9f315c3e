"""One worker as the notebook sees it: the jobs that wait for it, and whether it is lost.

The user's threads only append to `inbox` and wait. The rest happens in `_dispatcher.py`, on the
event loop of the Dask client, so nothing here needs a lock.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from workbench.cluster._health import WorkerError
from workbench.cluster._jobs import Barrier, Failure, Job
from workbench.cluster._store import Key

# A fast loop runs at most two such windows ahead of its worker, and so keeps its memory flat.
WINDOW_JOBS, WINDOW_BYTES = 4096, 128 << 20
POLL_SECONDS = 0.05

DIED = "has died or left the cluster"


class Connection(Protocol):
    """What a worker needs of the `Link` that owns it."""

    client: Any

    def check(self) -> None: ...
    def hurry(self) -> None: ...
    def note(self, failure: Failure) -> None: ...
    def raise_first_failure(self) -> None: ...
    def soon(self, call: Callable[[], object]) -> None: ...
    def start(self, work: Coroutine[Any, Any, None]) -> None: ...


class Worker:
    def __init__(self, link: Connection, name: str, address: str, store: Any) -> None:
        self.link, self.name, self.address = link, name, address
        self.store = store
        """The Dask future of its `Store`."""
        self.devices: list[Any] = []
        self.inbox: deque[Job | Key] = deque()
        """New jobs, and the keys of dropped values, in the order they came."""
        self.woken, self.gone = asyncio.Event(), asyncio.Event()
        self.loss: Failure | None = None
        self._window_start: Barrier | None = None
        self._jobs = self._nbytes = 0

    def post(self, job: Job) -> None:
        self.check()
        self.inbox.append(job)
        self.check()  # If it was lost just now, its dispatcher may have left without this job.

    def add(self, job: Job, nbytes: int = 0) -> None:
        """Posts it, and waits if this process has run too far ahead."""
        self.post(job)
        self._jobs, self._nbytes = self._jobs + 1, self._nbytes + nbytes
        if self._jobs >= WINDOW_JOBS or self._nbytes >= WINDOW_BYTES:
            self._jobs = self._nbytes = 0
            earlier, self._window_start = self._window_start, Barrier()
            self.inbox.append(self._window_start)
            if earlier:
                self.wait_for(earlier)

    def check(self) -> None:
        if self.loss:
            raise self.loss.to_raise()

    def drain(self) -> None:
        self.inbox.append(barrier := Barrier())
        self.wait_for(barrier)

    def wait_for(self, job: Job) -> Failure | None:
        if not job.is_over:
            ended = job.ended = job.ended or threading.Event()
            self.link.hurry()
            while not (job.is_over or self.loss or ended.wait(POLL_SECONDS)):
                self.link.check()
        return job.failure if job.is_over else self.loss

    def lose(self, reason: str) -> None:
        """Gives it up for good, with its tensors. Any thread may call this."""
        if self.loss:
            return
        message = f"{self.name} ({self.address}) {reason}, and its tensors are gone"
        self.loss = Failure(WorkerError(message, self.name))
        for device in self.devices:
            device._is_listed = False
        self.link.soon(self.gone.set)
        self.link.soon(self.woken.set)
