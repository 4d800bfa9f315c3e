"""Where a recording's time, memory and FLOPs went, as a tree of its modules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.costs import allocated, flops
from workbench._analysis.graph.dataflow import hosts
from workbench._analysis.graph.outline import Outline
from workbench._analysis.graph.profile import Row, phases
from workbench._recording.columns import Positions
from workbench._recording.recording import Recording
from workbench._recording.scopes import first_in_scopes

# The first two rows hold the ops that no module ran.
_OUTSIDE, _UPDATE = 0, 1


@dataclass
class Module:
    label: str
    path: str | None = None
    parent: int = -1
    """The module that calls it, as a position among the rows."""
    depth: int = 0
    calls: int = 0


class ModuleRow(NamedTuple):
    """Each figure includes the modules inside this one."""

    module: Module
    costs: Row
    parameters: int
    """The elements of those that it used, each once."""
    flops: float
    backward_flops: float


def module_profile(recording: Recording, outline: Outline) -> list[ModuleRow]:
    """In the order of their first calls, so each comes after its parent. Empty if none ran."""
    table = outline.table
    if all(path is None for path in table.scope_paths):
        return []
    phase = phases(table)
    tree = _Tree(outline, phase[0])
    work = flops(recording, table)
    measures = [*(table.duration * phase), allocated(table), work * ~phase[1], work * phase[1]]
    totals = np.zeros((len(tree.modules), len(measures)))
    parameters, slowest = tree.parameters(recording), tree.slowest()
    own = np.array([np.bincount(tree.row, x, len(totals)) for x in measures]).T
    for rows, kept in tree.upwards(np.arange(len(totals))):
        np.add.at(totals, rows, own[kept])
    found = []
    for i, module in enumerate(tree.modules):
        forward, backward, update, nbytes, *counts = totals[i].tolist()
        costs = Row(module.calls, forward, backward, update, int(nbytes), int(slowest[i]))
        found.append(ModuleRow(module, costs, int(parameters[i]), *counts))
    return found


class _Tree:
    """The calls of a module from one parent share a row."""

    def __init__(self, outline: Outline, is_forward: NDArray[np.bool]) -> None:
        self.table = table = outline.table
        self.modules = [Module("Outside any module"), Module("Optimiser's step")]

        variables = outline.origin[table.inputs]
        is_use = (variables != table.inputs) & is_forward[table.input_users]
        self.users, self.variables = table.input_users[is_use], variables[is_use]

        # A call with no forward op is a checkpoint's, which runs again in a backward pass.
        is_call = first_in_scopes(table, np.flatnonzero(is_forward)) >= 0
        by_scope, is_rerun = self._rows_of_scopes(is_call)
        host = hosts(table, own=is_rerun[table.scope])
        self.row: Positions = np.where(table.update, _UPDATE, by_scope[table.scope[host]])
        """By node."""
        self.parents = np.array([module.parent for module in self.modules])
        self.is_drawn = outline.position[:-1] >= 0

    def upwards(self, rows: Positions) -> Iterator[tuple[Positions, Positions]]:
        """The rows, then their parents and so on, each time with their positions in `rows`."""
        kept = np.arange(len(rows))
        while len(rows):
            yield rows, kept
            has_parent = self.parents[rows] >= 0
            rows, kept = self.parents[rows[has_parent]], kept[has_parent]

    def parameters(self, recording: Recording) -> Positions:
        """By row, how many elements."""
        distinct = np.unique(self.variables).tolist()
        buffers = [id for id in distinct if recording.values[id].note == "buffer"]
        counted = ~np.isin(self.variables, buffers)
        size = len(self.table.count)
        uses = np.unique(self.row[self.users[counted]] * size + self.variables[counted])
        pairs = [rows * size + uses[kept] % size for rows, kept in self.upwards(uses // size)]
        rows, variables = np.divmod(np.unique(np.concatenate([uses, *pairs])), size)
        return np.bincount(rows, self.table.count[variables], len(self.modules))

    def slowest(self) -> Positions:
        """By row, the op in it that took longest among those that have a box, or else -1."""
        nodes = np.flatnonzero(self.is_drawn)
        nodes = nodes[np.argsort(self.table.duration[nodes])]
        rank = np.full(len(self.modules), -1)
        for rows, kept in self.upwards(self.row[nodes]):
            np.maximum.at(rank, rows, kept)
        return np.append(nodes, -1).take(rank)

    def _rows_of_scopes(self, is_call: NDArray[np.bool]) -> tuple[Positions, NDArray[np.bool]]:
        """By scope, with a last entry for none: its row, and whether it is a module's rerun."""
        table = self.table
        # Every model has the path "", so two of one class differ only in their variables.
        first_user = first_in_scopes(table, self.users)
        models = np.append(self.variables, -1)[first_user].tolist()
        rows, is_rerun = [_OUTSIDE] * (len(is_call) + 1), [False] * (len(is_call) + 1)
        known: dict[tuple[int, str, int, int], int] = {}
        latest: dict[tuple[str, int], int] = {}
        scopes = zip(
            table.scope_paths, table.scope_label.tolist(), table.scope_parent.tolist(), strict=True
        )
        for scope, (path, label, outer) in enumerate(scopes):
            rows[scope], is_rerun[scope] = rows[outer], is_rerun[outer]
            if path is None:
                continue
            if is_call[scope]:
                key = rows[outer], path, label, -1 if path else models[scope]
                if key not in known:
                    known[key] = self._add(table.labels[label], path, rows[outer])
                rows[scope] = latest[path, label] = known[key]
                self.modules[rows[scope]].calls += 1
            elif (path, label) in latest:
                rows[scope], is_rerun[scope] = latest[path, label], True
        return np.array(rows), np.array(is_rerun)

    def _add(self, label: str, path: str, outer: int) -> int:
        module = Module(label, path)
        if outer != _OUTSIDE:
            module.parent, module.depth = outer, self.modules[outer].depth + 1
        self.modules.append(module)
        return len(self.modules) - 1
