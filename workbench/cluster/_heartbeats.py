"""Gives up the workers whose heartbeats stop reaching the scheduler while work is waiting.

Silence is counted in pulses and not by a clock, so a notebook that was itself suspended blames
nobody.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from workbench.cluster._worker import DIED, Worker

PULSE_SECONDS = 0.2

WorkerTable = dict[str, dict[str, Any]]
"""What the scheduler knows of each worker, by address."""


class Heartbeats:
    def __init__(
        self, list_workers: Callable[[], Coroutine[Any, Any, WorkerTable]], timeout: float
    ) -> None:
        self._list_workers, self._timeout = list_workers, timeout
        # Each pulse runs a little over, and noticing takes two more.
        self._patience = int(0.95 * timeout / PULSE_SECONDS) - 2
        self._request: asyncio.Task[WorkerTable] | None = None
        self._latest: dict[Worker, float] = {}
        self._silences: Counter[Worker] = Counter()

    async def listen(self, workers: Iterable[Worker]) -> None:
        """For one pulse."""
        request = self._request = self._request or asyncio.create_task(self._list_workers())
        await asyncio.sleep(PULSE_SECONDS)
        table = request.result() if request.done() and not request.exception() else None
        if request.done():
            self._request = None
        for worker in workers:
            if table is None:
                self._count_silence(worker, "is out of reach, since the scheduler has not answered")
            elif (news := table.get(worker.address)) is None:
                worker.lose(DIED)
            elif news["status"] == "paused":
                self._count_silence(worker, "has been paused by Dask, short of memory,")
            elif news["last_seen"] == self._latest.get(worker):
                self._count_silence(worker, "has not answered")
            else:
                self._latest[worker], self._silences[worker] = news["last_seen"], 0

    def rest(self) -> None:
        """While no work waits, silence does no harm."""
        self._silences.clear()
        if self._request:
            self._request.cancel()
            self._request = None

    def _count_silence(self, worker: Worker, state: str) -> None:
        self._silences[worker] += 1
        if self._silences[worker] >= self._patience:
            worker.lose(f"{state} for {self._timeout:g} s")
