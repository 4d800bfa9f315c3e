"""A cache of what is slow to work out from a subject, and too large to keep for many."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from workbench._base.weak import WeakKeys

_Subject = TypeVar("_Subject")
_Value = TypeVar("_Value")


class RecentCache(Generic[_Subject, _Value]):
    """Holds a value for each of the few subjects that were worked on last, while those live."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: WeakKeys[_Subject, _Value] = WeakKeys()

    def get(
        self, subject: _Subject, is_valid: Callable[[_Value], bool], make: Callable[[], _Value]
    ) -> _Value:
        with self._lock:
            known = self._values.get(subject)
        if known is not None and is_valid(known):
            return known
        made = make()  # Outside the lock, so that other views do not wait.
        with self._lock:
            self._values.pop(subject, None)
            self._values[subject] = made
            for oldest in list(self._values)[: -self._size]:
                del self._values[oldest]
        return made
