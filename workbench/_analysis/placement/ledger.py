"""A recording's copies, by source line and by the data that crossed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import dialect_at, has_meaning
from workbench._analysis.groups import Groups
from workbench._recording.columns import Columns, Positions
from workbench._recording.dialect import Dialect
from workbench._recording.dialect.ops import Meaning


class Repeat(NamedTuple):
    """The same data, crossing the same way more than once."""

    first: int
    """The copy."""
    copies: int
    nbytes: int
    origin: int
    is_variable: bool
    versions: int
    """How many different values crossed, which only for a Variable is more than one."""
    parallel_device: str | None
    """The one that it crosses to become a component on."""
    dialect: Dialect


class Ledger:
    def __init__(self, table: Columns) -> None:
        self._table = table
        copies = self._copies = table.transfers
        route = copies.source, copies.destination
        self.lines = Groups(table.site_line[copies.site], *route, copies.reason)

        # A tape may come to know a tensor only after its first copy.
        tensors = Groups(copies.datum)
        self._version = tensors.max(copies.value)[tensors.of]
        self.origin = self._version.copy()
        """By copy, the first tensor or the Variable with its elements, or -1 if none is known."""
        if (known := self._version >= 0).any():
            self._version[known] = _originals(table)[self._version[known]]
            self.origin[known] = _parents(table, Meaning.READ)[self._version[known]]
        self.data = Groups(np.where(known, self.origin, -1 - tensors.of), *route)
        self.crossings: NDArray[np.intp] = self.data.count[self.data.of]
        """By copy, how often its data goes that way."""

    @property
    def repeat_count(self) -> int:
        return int((self.data.count > 1).sum())

    def repeats(self, limit: int) -> list[Repeat]:
        """Those that move the most bytes, heaviest first."""
        nbytes, repeated = self.data.sum(self._copies.nbytes), np.flatnonzero(self.data.count > 1)
        heaviest = repeated[np.lexsort((self.data.first[repeated], -nbytes[repeated]))][:limit]
        return [self._repeat(np.flatnonzero(self.data.of == group)) for group in heaviest]

    def _repeat(self, copies: Positions) -> Repeat:
        first = int(copies[0])
        origin, node = int(self.origin[first]), int(self._copies.node[first])
        # An upload or a read is no node, but is made for the op at its site, if there is one.
        nearby = np.flatnonzero(self._table.site == self._copies.site[first])
        return Repeat(
            first,
            len(copies),
            int(self._copies.nbytes[copies].sum()),
            origin,
            is_variable=bool(origin != self._version[first]),
            versions=len(np.unique(self._version[copies])),
            parallel_device=_replicated_on(self._table, node),
            dialect=dialect_at(self._table, nearby[0] if len(nearby) else node),
        )


def _replicated_on(table: Columns, node: int) -> str | None:
    """The device that a node's result becomes a component on, if it does."""
    if node < 0:
        return None
    users = table.input_users[table.producer[table.inputs] == node]
    packs = users[has_meaning(table, Meaning.REPLICATE)[users]]
    return table.devices[table.device[packs[0]]] if len(packs) else None


def _originals(table: Columns) -> Positions:
    """By value, the earliest that has the same elements: `w` for `w.T`."""
    found = _parents(table, Meaning.VIEW, Meaning.TRANSFER, Meaning.DETACH)
    while not np.array_equal(further := found[found], found):
        found = further
    return found


def _parents(table: Columns, *meanings: Meaning) -> Positions:
    """By value, the input of as many elements that such an op made it from, or else itself."""
    parents, every = table.first_inputs(has_meaning(table, *meanings)), np.arange(len(table.count))
    # Only a damaged file has an input that comes later, which could make a cycle.
    return np.where((table.count[parents] == table.count) & (parents < every), parents, every)
