"""Which variables belong inside a box, as a module's parameters do, and not beside it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.outline import Item, Outline
from workbench._recording.recording import Recording
from workbench._recording.rows import Value

# A group with more, or with those of several modules, only counts them.
MAX_SHOWN = 4
MAX_VARIABLES = 20_000
RANDOM_STATE = "random state"


class Held(NamedTuple):
    """The variables that only the modules in a box use."""

    variables: NDArray[np.intp]
    shown: list[int]
    """The value that each was read as, if they are few enough to be drawn."""
    elements: int
    """Buffers do not count."""


class Parameters:
    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.recording, self.outline, self.table = recording, outline, outline.table

    def of(self, item: Item) -> Held:
        outline = self.outline
        if not outline.in_module[item.start : item.stop].any():
            return Held(np.zeros(0, np.intp), [], 0)
        span = slice(*outline.users.searchsorted([item.start, item.stop]))
        values = outline.inputs[span]
        is_use = self._is_parameter[outline.origin[values]] & (outline.maker[values] < 0)
        values, users = values[is_use], outline.users[span][is_use]
        variables = outline.origin[values]
        values = values[~np.isin(variables, variables[~outline.in_module[users]])]
        reads = values[np.sort(np.unique(outline.origin[values], return_index=True)[1])]
        variables = outline.origin[reads]
        rows = [self._variables[id] for id in variables.tolist()]
        owners = {(x.name or "").rpartition(".")[0] for x in rows}
        is_few = len(rows) <= MAX_SHOWN and (len(owners) == 1 or self._is_one_user(item))
        elements = sum(int(self.table.count[x.id]) for x in rows if x.note != "buffer")
        if item.kind == "op":  # Each of its operands has to be somewhere.
            reads, variables = (reads, variables) if is_few else (reads[:0], variables[:0])
        return Held(variables, reads.tolist() if is_few and item.kind != "rest" else [], elements)

    def _is_one_user(self, item: Item) -> bool:
        """Whether it is an op, or a module that calls no other. A tied weight has another owner."""
        outline = self.outline
        if outline.path_of(item) is None:
            return item.kind == "op"
        scopes = self.table.scope[outline.nodes[item.start : item.stop]]
        return bool((outline.module_of[scopes] == item.scope).all())

    @cached_property
    def _variables(self) -> dict[int, Value]:
        outline = self.outline
        ids = np.unique(outline.origin[outline.origin != np.arange(len(outline.origin))])
        return {id: self.recording.values[id] for id in ids[:MAX_VARIABLES].tolist()}

    @cached_property
    def _is_parameter(self) -> NDArray[np.bool]:
        """By value. A parameter is named by its path, so one with no dot is a whole model's own."""
        outline, table = self.outline, self.table
        found = np.zeros(len(outline.origin), bool)
        if not outline.in_module.any():
            return found
        is_root = np.array([*(path == "" for path in table.scope_paths), False])
        by_root = is_root[outline.module_of[table.scope[outline.nodes]]][outline.users]
        found[outline.origin[outline.inputs[by_root]]] = True
        ids = [
            id
            for id, x in self._variables.items()
            if x.name and x.name != RANDOM_STATE and ("." in x.name or found[id])
        ]
        return np.isin(np.arange(len(found)), ids)

    @cached_property
    def is_random_state(self) -> NDArray[np.bool]:
        """By value: whether it is a read of the generator's state, or the step that advances it."""
        outline = self.outline
        states = [id for id, x in self._variables.items() if x.name == RANDOM_STATE]
        found = np.isin(outline.origin, states)
        if states:
            copies = outline.users[found[outline.inputs]]
            keyed = outline.users[np.isin(outline.maker[outline.inputs], copies)]
            operands = outline.inputs[np.isin(outline.users, keyed)]
            found[operands[self.table.producer[operands] < 0]] = True
        return found
