"""What the runtime does, as it does it: ops, transfers, allocations, compilations and failures."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from workbench import _core
from workbench._base.block import Block
from workbench._base.errors import blaming, seconds_allowed

__all__ = [
    "Allocation",
    "Compilation",
    "Event",
    "Failure",
    "Op",
    "Subscription",
    "Transfer",
    "subscribe",
]

_MAX_CAPACITY = 2**20  # An event's place takes about 160 bytes, used or not.


@dataclass(frozen=True, slots=True)
class Event:
    """What all events have.

    `kind` names the subclass as `subscribe` does. `start_ns` is read from a monotonic clock, and
    `duration_ns` is 0 for an allocation or a failure. `thread` is the `threading.get_ident()` of
    the thread that it happened on.
    """

    kind: ClassVar[str]
    start_ns: int = field(repr=False)
    duration_ns: int = field(repr=False)
    thread: int = field(repr=False)


@dataclass(frozen=True, slots=True)
class Op(Event):
    """A kernel has run, or has been sent to a GPU or a worker.

    `shape` and `dtype` are those of its first result, and are None if it has no result.
    """

    kind = "op"
    op: str
    device: str
    shape: tuple[int | None, ...] | None
    dtype: _core.DType | None


@dataclass(frozen=True, slots=True)
class Transfer(Event):
    """A copy between devices has been made or queued, with the `reason` that a recording gives."""

    kind = "transfer"
    source: str
    destination: str
    nbytes: int
    reason: str


@dataclass(frozen=True, slots=True)
class Allocation(Event):
    """A block of memory has been taken, or given back if `nbytes` is negative.

    `device` is a GPU's name, or "cpu" for the memory that all CPU devices share. `live_bytes` is
    the size of all the blocks that are in use there afterwards.
    """

    kind = "allocation"
    device: str
    nbytes: int
    live_bytes: int


@dataclass(frozen=True, slots=True)
class Compilation(Event):
    """`wb.function` has traced or optimised a `function`, or a GPU `device` has built a kernel."""

    kind = "compilation"
    stage: Literal["trace", "optimize", "kernel"]
    function: str | None
    device: str | None


@dataclass(frozen=True, slots=True)
class Failure(Event):
    """An op has raised an error, of which `message` is the first line.

    `op` is None for a bad index on a GPU, which is found only after the op has been launched.
    """

    kind = "failure"
    op: str | None
    device: str
    message: str


_CLASSES = (Op, Transfer, Allocation, Compilation, Failure)  # In the order of `events::Kind`.
_KINDS = tuple(each.kind for each in _CLASSES)


class Subscription(Block):
    """A buffer of events, which fills from the call of `subscribe` until it is closed.

    Iterating takes out the events that are there, oldest first, and never waits for more. `len`
    gives their number. A `with` block closes it at the end, and it can still be read after that.
    """

    def __init__(self, subscriber: _core.Subscriber) -> None:
        if not isinstance(subscriber, _core.Subscriber):
            raise TypeError("Subscription: one comes from wb.events.subscribe")
        self._subscriber, self._close = subscriber, subscriber.close

    def _entered(self) -> Self:
        if self.closed:
            raise RuntimeError("this subscription is closed; call wb.events.subscribe again")
        return self

    @property
    def dropped(self) -> int:
        """How many events were lost because they found the buffer full."""
        return self._subscriber.dropped()

    @property
    def closed(self) -> bool:
        """Whether it has stopped receiving events."""
        return self._subscriber.is_closed()

    def close(self) -> None:
        """Stops receiving events. Those that have arrived can still be read."""
        self._subscriber.close()

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until there is an event to read, and returns whether there is one.

        It returns False once the subscription is closed and empty, or after `timeout` seconds.
        """
        return self._subscriber.wait(seconds_allowed("wait", timeout))

    def __iter__(self) -> Iterator[Event]:
        # Counted first, so that a loop whose body runs ops comes to an end.
        for _ in range(len(self)):
            if (row := self._subscriber.take()) is None:
                return
            yield _CLASSES[row[0]](*row[1:])

    def __len__(self) -> int:
        return self._subscriber.size()

    def __bool__(self) -> bool:
        return True  # Being empty for a moment says nothing.

    def __repr__(self) -> str:
        state = "closed" if self.closed else "open"
        return f"<Subscription, {state}: {len(self):,} to read, {self.dropped:,} dropped>"


def subscribe(kinds: str | Iterable[str] = _KINDS, *, capacity: int = 65_536) -> Subscription:
    """Starts collecting the events of every thread, until the subscription is closed.

    `kinds` is one or several of "op", "transfer", "allocation", "compilation" and "failure". The
    buffer holds `capacity` unread events, at most 1,048,576. Any that find it full are dropped and
    counted, since the runtime never waits for a reader. Up to 64 subscriptions can be open at once.
    """
    with blaming("subscribe"):
        if not 1 <= operator.index(capacity) <= _MAX_CAPACITY:
            raise ValueError(f"the capacity must be from 1 to {_MAX_CAPACITY:,}, not {capacity}")
        return Subscription(_core.Subscriber(_mask_of(kinds), operator.index(capacity)))


def _mask_of(kinds: str | Iterable[str]) -> int:
    choices = ", ".join(map(repr, _KINDS))
    mask = 0
    for kind in kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]:
        if not isinstance(kind, str):
            given = f"the class {kind.__name__}" if isinstance(kind, type) else type(kind).__name__
            raise TypeError(f"a kind is one of {choices}, not {given}")
        if kind not in _KINDS:
            raise ValueError(f"there is no kind {kind[:80]!r}; there are {choices}")
        mask |= 1 << _KINDS.index(kind)
    if not mask:
        raise ValueError(f"needs at least one of the kinds {choices}")
    return mask
