"""A recording's copies, by source line and by the data that crossed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.repeats import Positions
from workbench._analysis.groups import Groups
from workbench._recording.columns import Columns

# Their result has the elements of their first input, if it has as many.
_REARRANGING = (
    "to_device",
    "identity",
    "stop_gradient",
    "reshape",
    "permute_dims",
    "expand_dims",
    "squeeze",
    "slice",
)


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


class Ledger:
    def __init__(self, table: Columns) -> None:
        self._table = table
        copies = self._copies = table.transfers
        route = copies.source, copies.destination
        lines: dict[object, int] = {}
        line_of = [lines.setdefault((site.file, site.line), len(lines)) for site in table.sites]
        self.lines = Groups(np.array(line_of, np.intp)[copies.site], *route, copies.reason)

        # A tape may come to know a tensor only after its first copy.
        tensors = Groups(copies.datum)
        self._version = tensors.max(copies.value)[tensors.of]
        self.origin = self._version.copy()
        """By copy, the first tensor or the Variable with its elements, or -1 if none is known."""
        if (known := self._version >= 0).any():
            self._version[known] = _originals(table)[self._version[known]]
            self.origin[known] = _parents(table, ("read",))[self._version[known]]
        self.data = Groups(np.where(known, self.origin, -1 - tensors.of), *route)
        self.crossings: NDArray[np.intp] = self.data.count[self.data.of]
        """By copy, how often its data goes that way."""

    @property
    def repeat_count(self) -> int:
        return int((self.data.count > 1).sum())

    def repeats(self, most: int) -> list[Repeat]:
        """Those that move the most bytes, heaviest first."""
        nbytes, repeated = self.data.sum(self._copies.nbytes), np.flatnonzero(self.data.count > 1)
        heaviest = repeated[np.lexsort((self.data.first[repeated], -nbytes[repeated]))][:most]
        return [self._repeat(np.flatnonzero(self.data.of == group)) for group in heaviest]

    def _repeat(self, copies: Positions) -> Repeat:
        first = int(copies[0])
        origin = int(self.origin[first])
        return Repeat(
            first,
            len(copies),
            int(self._copies.nbytes[copies].sum()),
            origin,
            is_variable=bool(origin != self._version[first]),
            versions=len(np.unique(self._version[copies])),
            parallel_device=_packed_on(self._table, int(self._copies.node[first])),
        )


def _packed_on(table: Columns, node: int) -> str | None:
    """The device of the `pack` that takes a node's result, if one does."""
    if node < 0:
        return None
    uses = np.flatnonzero(table.producer[table.inputs] == node)
    takers = table.input_starts.searchsorted(uses, "right") - 1
    packs = takers[np.isin(table.ops, "pack")[table.op[takers]]]
    return table.devices[table.device[packs[0]]] if len(packs) else None


def _originals(table: Columns) -> Positions:
    """By value, the earliest that has the same elements: `w` for `w.T`."""
    found = _parents(table, _REARRANGING)
    while not np.array_equal(further := found[found], found):
        found = further
    return found


def _parents(table: Columns, ops: tuple[str, ...]) -> Positions:
    """By value, the input that one of these ops made it from, or else itself."""
    parents = np.arange(len(table.producer))
    is_chosen = np.isin(table.ops, ops)[table.op] & (np.diff(table.input_starts) > 0)
    made = np.flatnonzero(np.append(is_chosen, False)[table.producer])
    inputs = table.inputs[table.input_starts[table.producer[made]]]
    # Only a damaged file has an input that comes later, which could make a cycle.
    whole = (table.count[inputs] == table.count[made]) & (inputs < made)
    parents[made[whole]] = inputs[whole]
    return parents
