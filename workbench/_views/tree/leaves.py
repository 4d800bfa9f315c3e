"""Reading the arrays of a tree, once, and finding the same elements again later."""

import math
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from workbench import _core
from workbench._analysis.tensor.in_place import is_read_in_place
from workbench._analysis.tensor.summary import summary
from workbench._base.formats import brief
from workbench._recording.statistics import Summary
from workbench._tensor.digits import scalar_text
from workbench._tensor.replicas import is_packed
from workbench._views.base.retention import Hold
from workbench._views.tensor import states
from workbench._views.tensor.subject import Handle, Reference, Subject, subject_of
from workbench._views.tensor.thumbnail import Thumbnail, thumbnail

THUMBNAIL_ROWS, THUMBNAIL_COLUMNS = 4, 16
MAX_THREADS, THREADED_FROM = 4, 2**17  # elements

_UNREADABLE = (BufferError, OSError, RuntimeError, TypeError, ValueError)


@dataclass
class Reading:
    """What an array held when its tree was made. It does not keep the array alive."""

    size: int = 0
    found: Summary | None = None
    thumbnail: Thumbnail | None = None
    text: str | None = None  # Its one element, or why it was not read.
    reference: Reference | None = None
    handle: Handle = field(default_factory=Handle)

    @property
    def statistics(self) -> tuple[str, str, str, str] | None:
        if self.size < 2 or self.found is None or self.found.min is None:
            return None
        found = self.found
        mean, std, low, high = (
            brief(x or 0) for x in (found.mean, found.std, found.min, found.max)
        )
        return mean, std, low, high

    @property
    def norm(self) -> float:
        """Of its finite elements."""
        if (found := self.found) is None:
            return 0.0
        finite = self.size - found.nans - found.infs
        return math.sqrt(finite) * math.hypot(found.mean or 0, found.std or 0)


def read_all(arrays: Iterable[object]) -> tuple[list[Reading], list[Hold]]:
    """A reading of each, and what keeps their elements. An unreadable one gives its reason."""
    readings: list[Reading | Future[Reading]] = []
    holds: list[Hold] = []
    is_patient = True  # Until one queued op has outlasted the wait.
    # NumPy does most of the work, on one core and without the GIL.
    threads = min(_core.thread_count(), MAX_THREADS)
    pool, running = ThreadPoolExecutor(threads), set[Future[Reading]]()
    try:
        for array in arrays:
            if is_patient and isinstance(array, _core.Tensor):
                states.give_a_moment(array)
                is_patient = not _core.is_pending(array)
            try:
                value = (subject := subject_of(array)).value
            except _UNREADABLE as error:
                readings.append(_failed(error))
                continue
            if (value.size or 0) < THREADED_FROM or is_read_in_place(value):
                readings.append(_read(subject, holds))
                continue
            if len(running) > threads:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            running.add(future := pool.submit(_read, subject, holds))
            readings.append(future)
        return [x.result() if isinstance(x, Future) else x for x in readings], holds
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read(subject: Subject, holds: list[Hold]) -> Reading:
    """The subject is not kept, since it may have a copy of the array, and those would add up."""
    try:
        made = _core.muted(lambda: _of_elements(subject.value))
        if subject.value.size != 0:
            made.reference, made.handle = subject.reference(), subject.handle
            holds.append(subject.hold())
    except _UNREADABLE as error:
        return _failed(error)
    return made


def _failed(error: Exception) -> Reading:
    return Reading(text=str(error).removeprefix("show: "))


def _of_elements(tensor: _core.Tensor) -> Reading:
    if state := states.state_of(tensor):
        return Reading(text=": ".join(filter(None, [state["kind"], state.get("message")])))
    found = summary(tensor)
    if tensor.size == 1 and not is_packed(tensor):
        return Reading(1, found, text=_core.unobserved(lambda: scalar_text(tensor.reshape(()))))
    picture = thumbnail(tensor, found, THUMBNAIL_ROWS, THUMBNAIL_COLUMNS)
    return Reading(tensor.size or 0, found, picture)
