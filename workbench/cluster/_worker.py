"""One worker as the notebook sees it: the steps that wait for it, and whether it is lost.

The user's threads only append to `inbox` and wait. The rest happens in `_courier.py`, on the event
loop of the Dask client, so nothing here needs a lock.
"""

import asyncio
import threading
from collections import deque
from typing import TYPE_CHECKING, Any

from workbench.cluster._health import WorkerError
from workbench.cluster._steps import Barrier, Failure, Step
from workbench.cluster._store import Key

if TYPE_CHECKING:
    from workbench.cluster._link import Link

# A fast loop runs at most two such stretches ahead of its worker, and so keeps its memory flat.
STRETCH_STEPS, STRETCH_BYTES = 4096, 128 << 20
POLL_SECONDS = 0.05

DIED = "has died or left the cluster"


class Worker:
    def __init__(self, link: "Link", name: str, address: str, store: Any) -> None:
        self.link, self.name, self.address = link, name, address
        self.store = store
        """The Dask future of its `Store`."""
        self.devices: list[Any] = []
        self.inbox: deque[Step | Key] = deque()
        """New steps, and the keys of dropped values, in the order they came."""
        self.woken, self.gone = asyncio.Event(), asyncio.Event()
        self.loss: Failure | None = None
        self._stretch_start: Barrier | None = None
        self._steps = self._nbytes = 0

    def post(self, step: Step) -> None:
        self.check()
        self.inbox.append(step)
        self.check()  # If it was lost just now, its courier may have left without this step.

    def add(self, step: Step, nbytes: int = 0) -> None:
        """Posts it, and waits if this process has run too far ahead."""
        self.post(step)
        self._steps, self._nbytes = self._steps + 1, self._nbytes + nbytes
        if self._steps >= STRETCH_STEPS or self._nbytes >= STRETCH_BYTES:
            self._steps = self._nbytes = 0
            earlier, self._stretch_start = self._stretch_start, Barrier()
            self.inbox.append(self._stretch_start)
            if earlier:
                self.wait_for(earlier)

    def check(self) -> None:
        if self.loss:
            raise self.loss.to_raise()

    def drain(self) -> None:
        self.inbox.append(barrier := Barrier())
        self.wait_for(barrier)

    def wait_for(self, step: Step) -> Failure | None:
        if not step.is_over:
            ended = step.ended = step.ended or threading.Event()
            self.link.hurry()
            while not (step.is_over or self.loss or ended.wait(POLL_SECONDS)):
                self.link.check()
        return step.failure if step.is_over else self.loss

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
