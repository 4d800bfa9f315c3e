"""The bounded line of items between the threads that share a `TensorQueue`."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from workbench._base.errors import seconds_allowed
from workbench._base.typing import Tree

_POLL_SECONDS = 0.1  # A wait must end for the stop button, which need not be a signal.


class Closed(EOFError):
    """From `put` once the queue is closed, and from `get` once it is also empty."""

    __module__, __qualname__ = "workbench", "TensorQueue.Closed"


class Channel:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.items: deque[Tree] = deque()
        self.is_closed = False
        self.error: BaseException | None = None
        self._changed = threading.Condition()
        self._producers = 0

    def append(self, item: Tree, timeout: float | None) -> None:
        with self._changed:
            self._wait("put", "full", lambda: len(self.items) < self.capacity, timeout)
            if self.is_closed:
                raise Closed("put: the queue is closed")
            self.items.append(item)
            self._changed.notify_all()

    def first(self, timeout: float | None) -> Tree:
        with self._changed:
            self._wait("get", "empty", lambda: bool(self.items), timeout)
            if self.items:
                return self.items[0]
            raise self.error or Closed("get: the queue is closed, and has no more items")

    def take(self, accept: Callable[[Tree], Tree], timeout: float | None) -> Tree:
        """An item that `accept` refuses stays first."""
        with self._changed:
            accepted = accept(self.first(timeout))
            self.items.popleft()
            self._changed.notify_all()
        return accepted

    def feed(self, sources: Sequence[Iterator[Tree]]) -> None:
        with self._changed:
            if self.is_closed:
                raise Closed("feed: the queue is closed; give all its sources in one call")
            self._producers += len(sources)
        for items in sources:
            threading.Thread(None, self._produce, "TensorQueue", (items,), daemon=True).start()

    def close(self, error: BaseException | None = None) -> None:
        with self._changed:
            if not self.is_closed:
                self.is_closed, self.error = True, error
            self._changed.notify_all()

    def _produce(self, items: Iterator[Tree]) -> None:
        try:
            for item in items:
                self.append(item, None)
        except BaseException as error:
            self.close(error)
        with self._changed:
            self._producers -= 1
            if not self._producers:
                self.close()

    def _wait(
        self, caller: str, state: str, is_ready: Callable[[], bool], timeout: float | None
    ) -> None:
        deadline = time.monotonic() + seconds_allowed(caller, timeout)
        while not (is_ready() or self.is_closed):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"{caller}: the queue is still {state} after {timeout:g} s")
            self._changed.wait(min(left, _POLL_SECONDS))
