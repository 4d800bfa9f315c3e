"""The traces of one function, and why a call found none that would do."""

import itertools
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from workbench import _core
from workbench._core import Tensor
from workbench._function.guards import Guards
from workbench._function.history import History
from workbench._function.tracing import Outline

_clock = itertools.count()
_era = 0


def outdate_traces() -> None:
    """For when a device's name passes to a new device, since a trace holds the device itself."""
    global _era
    _era += 1


@dataclass(slots=True, eq=False)
class Entry:
    program: _core.Program
    outline: Outline
    guards: Guards
    names: list[str]  # Of the inputs.
    floats: dict[int, str]  # The inputs whose values Python read, exactly, as hexadecimal.
    frozen: dict[str, str]
    statics: list[Any]  # Kept alive, since a key may hold only their addresses.
    last_used: int = field(default_factory=_clock.__next__)
    history: History | None = None  # Once someone has looked.
    era: int = field(default_factory=lambda: _era)

    def objection(self, inputs: list[Any]) -> str | None:
        """Why it does not serve a call that has its key; None if it does."""
        for position, exactly in self.floats.items():
            if inputs[position].hex() != exactly:
                return f"Python reads the value of the float {self.names[position]}, which changed"
        if self.era != _era:
            return "a worker was connected again"
        if guard := self.guards.broken():
            return f"{guard.name} changed"
        return None if self.program.variables_fit() else "a variable moved to another device"

    def is_obsolete(self) -> bool:
        """Whether it holds on to a tensor that has been replaced, and is unlikely to come back."""
        guard = self.guards.broken()
        return guard is not None and isinstance(guard.expected, Tensor)


class Cache:
    """Holds `size` entries, and forgets the one that has gone unused the longest."""

    def __init__(self, size: int) -> None:
        self._size = size
        # Replaced and never changed, so that a call needs no lock to look.
        self._entries: dict[Hashable, list[Entry]] = {}
        self._lock = threading.Lock()

    def find(self, key: Hashable, inputs: list[Any]) -> Entry | None:
        for entry in self._entries.get(key, ()):
            if entry.objection(inputs) is None:
                entry.last_used = next(_clock)
                return entry
        return None

    def objection(self, key: Hashable, inputs: list[Any]) -> str | None:
        """That of the latest entry with this key; None if there is none."""
        entries = self._entries.get(key)
        return entries[0].objection(inputs) if entries else None

    def latest(self, *given: object) -> Entry | None:
        """Of those whose first arguments, other than tensors and floats, were these objects."""
        every = itertools.chain.from_iterable(self._entries.values())
        wanted = list(map(id, given))
        own = (one for one in every if [id(x) for _, x in one.statics[: len(given)]] == wanted)
        return max(own, key=lambda entry: entry.last_used, default=None)

    def add(self, key: Hashable, entry: Entry) -> None:
        with self._lock:
            older = [
                (its_key, one)
                for its_key, entries in self._entries.items()
                for one in entries
                if its_key != key or not one.is_obsolete()
            ]
            older.sort(key=lambda pair: -pair[1].last_used)
            entries = {key: [entry]}
            for its_key, one in older[: self._size - 1]:
                entries.setdefault(its_key, []).append(one)
            self._entries = entries
