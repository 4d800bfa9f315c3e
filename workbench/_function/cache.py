"""The traces of one function, and why a call found none that would do."""

import itertools
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from workbench import _core
from workbench._core import Tensor
from workbench._function.floats import Arithmetic
from workbench._function.guards import Guards, are_alike
from workbench._function.history import History
from workbench._function.outline import Outline

Key = tuple[Hashable, ...]

_clock = itertools.count()
_era = 0


def outdate_traces() -> None:
    """For when a device's name passes to a new device, since a trace holds the device itself."""
    global _era
    _era += 1


@dataclass(slots=True, eq=False, kw_only=True)
class Entry:
    program: _core.Program
    statics: list[Any]  # Kept alive, since a key may hold only their addresses.
    constants: dict[str, Tensor]  # The tensors that it found outside, by the user's names.
    last_used: int = field(default_factory=_clock.__next__)
    history: History | None = None  # Once someone has looked.
    era: int = field(default_factory=lambda: _era)

    def objection(self, key: Key, inputs: list[Any]) -> str | None:
        """Why it does not serve a call that has its key; None if it does."""
        return None if self.era == _era else "a worker was connected again"

    def is_obsolete(self) -> bool:
        """Whether a new entry with its key should take its place."""
        return True


@dataclass(slots=True, eq=False, kw_only=True)
class Shared(Entry):
    """It serves the calls whose Python has run again, and has made the same ops.

    Its key is the fingerprint of those.
    """

    reason: str  # Why the Python has to run.
    lifted: list[int]  # The constants that have been seen to change, which it takes as inputs.


@dataclass(slots=True, eq=False, kw_only=True)
class Guarded(Entry):
    """It serves calls with no Python run, for as long as its guards hold."""

    outline: Outline
    guards: Guards
    names: list[str]  # Of the inputs.
    updated: list[int]  # The inputs that it writes to.
    floats: dict[int, str]  # The inputs whose values Python read, exactly, as hexadecimal.
    arithmetic: Arithmetic | None  # If it did any.
    aliases: list[tuple[int, int, bool]]
    objects: dict[int, object]  # The parts of the key that have an `__eq__` of their own.
    frozen: dict[str, str]

    def objection(self, key: Key, inputs: list[Any]) -> str | None:
        for position, exactly in self.floats.items():
            if inputs[position].hex() != exactly:
                return f"Python reads the value of the float {self.names[position]}, which changed"
        if self.era != _era:
            return Entry.objection(self, key, inputs)
        if broken := self.guards.broken():
            return f"{broken[0].name} changed"
        ids = self.guards.value_ids
        may_alias = ids and (self.aliases or _core.has_value_in(inputs, ids))
        if may_alias and self.guards.aliases(inputs) != self.aliases:
            return "an argument is, or was, a tensor that it also reads from outside"
        if self.arithmetic is not None and self.arithmetic.goes_otherwise(inputs):
            return "its arithmetic on floats raises an error, or leaves the range of float32"
        if self.objects and not all(are_alike(key[i], x) for i, x in self.objects.items()):
            return "an argument has other attributes, although it is equal"
        return None if self.program.variables_fit() else "a variable moved to another device"

    def is_obsolete(self) -> bool:
        """Whether it holds on to a tensor that has been replaced, and is unlikely to come back."""
        return any(isinstance(guard.expected, Tensor) for guard in self.guards.broken())


class Cache:
    """Holds `size` entries, and forgets the one that has gone unused the longest."""

    def __init__(self, size: int) -> None:
        self._size = size
        # Replaced and never changed, so that a call needs no lock to look.
        self._entries: dict[Key, list[Entry]] = {}
        self._lock = threading.Lock()

    def find(self, key: Key, inputs: list[Any]) -> Any:
        """A `Guarded` for the key of a call, a `Shared` for a fingerprint, or None."""
        for entry in self._entries.get(key, ()):
            if entry.objection(key, inputs) is None:
                entry.last_used = next(_clock)
                return entry
        return None

    def objection(self, key: Key, inputs: list[Any]) -> str | None:
        """That of the latest entry with this key; None if there is none."""
        entries = self._entries.get(key)
        return entries[0].objection(key, inputs) if entries else None

    def latest(self, *given: object) -> Entry | None:
        """Of those whose first arguments, other than tensors and floats, were these objects."""
        every = itertools.chain.from_iterable(self._entries.values())
        wanted = list(map(id, given))
        own = (one for one in every if [id(x) for _, x in one.statics[: len(given)]] == wanted)
        return max(own, key=lambda entry: entry.last_used, default=None)

    def add(self, key: Key, entry: Entry) -> None:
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
