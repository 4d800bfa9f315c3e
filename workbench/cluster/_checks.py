"""Questions put to workers directly: whether they can be used, and how they are."""

import asyncio
import contextlib
import pkgutil
import time
from collections.abc import Container, Iterable
from typing import Any

from workbench._base.installed import VERSION
from workbench.cluster import _store
from workbench.cluster._device import WorkerDevice
from workbench.cluster._health import Health, WorkerError
from workbench.cluster._link import Link
from workbench.cluster._worker import DIED, POLL_SECONDS, Worker

# The first import and the search for GPU drivers can be slow on a cluster's shared disks.
START_SECONDS = 60


def admit_workers(link: Link, workers: dict[str, Worker], timeout: float) -> None:
    """Adds to `workers`, which is by address, all that are new or were lost. Or else none."""
    link.check()
    if not link.is_open:
        raise ValueError("cluster.refresh: this cluster has been closed")
    known = link.run(asyncio.wait_for(link.list_workers(), timeout))
    _lose_absent(workers.values(), known)
    # Launchers number their workers, and shorter names first puts 2 before 10.
    joined = sorted(known.keys() - workers.keys(), key=lambda a: _natural(known[a]["name"]))
    names = {address: f"worker:{len(workers) + i}" for i, address in enumerate(joined)}
    lost = {address: worker.name for address, worker in workers.items() if worker.loss}

    async def greet_all() -> dict[str, Any]:
        patience = dict.fromkeys(names, max(timeout, START_SECONDS))
        patience |= dict.fromkeys(lost.keys() & known.keys(), timeout)
        greetings = (
            asyncio.wait_for(_greet(link, address, known[address]["nthreads"]), seconds)
            for address, seconds in patience.items()
        )
        answers = await asyncio.gather(*greetings, return_exceptions=True)
        return dict(zip(patience, answers, strict=True))

    greeted = link.run(greet_all())
    if unfit := [address for address in names if isinstance(greeted[address], BaseException)]:
        problems = (f"{names[a]} ({a}) {_problem(greeted[a])}" for a in unfit)
        raise WorkerError("; ".join(problems), names[unfit[0]])
    for address, answer in greeted.items():
        if isinstance(answer, BaseException):
            continue  # It was lost, and is no better.
        store, descriptions = answer
        worker = workers[address] = Worker(link, (names | lost)[address], address, store)
        worker.devices = [WorkerDevice(worker, *named) for named in descriptions.items()]
        link.add(worker)


def _natural(name: object) -> tuple[int, str]:
    return len(str(name)), str(name)


class _OtherVersionError(Exception):
    pass


async def _greet(link: Link, address: str, threads: int) -> tuple[Any, dict[str, str]]:
    # Nothing of ours is sent before this: the worker may be unable to unpickle it.
    found = await link.client.run(pkgutil.resolve_name, "workbench:__version__", workers=[address])
    if found[address] != VERSION:
        raise _OtherVersionError(found[address])
    there = {"workers": [address], "pure": False}
    store = link.client.submit(_store.Store, threads, _store.this_process(), actor=True, **there)
    while store.status == "pending":  # Awaiting it would make a proxy, which keeps it alive.
        await asyncio.sleep(POLL_SECONDS)
    if store.status != "finished":
        await store  # Raises.
    return store, await link.client.submit(_store.describe_devices, store.key, **there)


def _problem(error: BaseException) -> str:
    match error:
        case _OtherVersionError():
            return f"has workbench {error}, but this process has {VERSION}"
        case ImportError() | AttributeError():
            return f"cannot import workbench ({error}); install version {VERSION} there"
        case TimeoutError():
            return "did not answer"
        case _:
            return f"could not be set up: {error!r}"


def health_of(link: Link, workers: list[Worker], timeout: float) -> list[Health]:
    link.check()
    answers = link.run(_ask_all(link, workers, timeout)) if link.is_open else {}
    silence = f"it did not answer within {timeout:g} s"
    return [
        Health(worker.name, worker.address, "lost", str(worker.loss.error))
        if worker.loss
        else answers.get(worker) or Health(worker.name, worker.address, "silent", silence)
        for worker in workers
    ]


async def _ask_all(link: Link, workers: list[Worker], timeout: float) -> dict[Worker, Health]:
    answers: dict[Worker, Health] = {}

    async def ask(worker: Worker) -> None:
        start, address = time.monotonic(), worker.address
        with contextlib.suppress(Exception):  # Then it has not answered.
            found = await link.client.run(_store.count_tensors, worker.store.key, workers=[address])
            seconds = time.monotonic() - start
            answers[worker] = Health(worker.name, address, "ok", None, seconds, *found[address])

    questions = [asyncio.create_task(ask(worker)) for worker in workers if not worker.loss]
    try:
        with contextlib.suppress(OSError):  # Which includes running out of time.
            async with asyncio.timeout(timeout):
                while any(not worker.loss and worker not in answers for worker in workers):
                    _lose_absent(workers, await link.list_workers())
                    await asyncio.sleep(POLL_SECONDS)
    finally:
        for question in questions:
            question.cancel()
    return answers


def _lose_absent(workers: Iterable[Worker], known: Container[str]) -> None:
    for worker in workers:
        if worker.address not in known:
            worker.lose(DIED)
