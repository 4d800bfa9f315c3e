"""One stage of a traced function, with what its pass did, as a recording to draw."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.graph.outline import Item, Outline
from workbench._function.history import History
from workbench._recording.recording import Recording

Change = Literal["none", "removed", "added", "fused"]
CHANGES: tuple[Change, ...] = get_args(Change)


def transitions(history: History) -> Iterator[tuple[_core.Trace, _core.Trace]]:
    """For each stage, the trace before its pass and after it. The first has had none."""
    return pairwise(chain([history.traced], history.stages()))


class Stage(Recording):
    """It has the nodes that its pass removed too, and a last one that returns the results.

    A fused node is there as its parts, in a scope of their own.
    """

    def __init__(self, history: History, number: int, before: _core.Trace, after: _core.Trace):
        native, rows = _core.draw_changes(history.traced, before, after)
        super().__init__(native, history.origin)
        self.learn_names(history.constants)
        self.number, self.trace = number, after
        self.is_planned = number > 0 and history.passes[number - 1] == "plan"
        # By node: that of `trace` which it is or is a part of, its place in CHANGES, whether it is
        # a part, and the variable that it assigns. -1 stands for none.
        self.trace_node, self.change, self.is_part, self.assigned = rows.T
        self.outline = _LastingOutline(self.columns(), overlay=False, growing=False)

    @classmethod
    def of(cls, history: History, number: int) -> "Stage":
        if not 0 <= number <= len(history.passes):
            raise ValueError(f"there is no stage {number}")
        return cls(history, number, *next(islice(transitions(history), number, None)))

    def is_fused(self, item: Item) -> bool:
        first = self.outline.nodes[item.start]
        is_own_scope = item.kind == "composed" and self.outline.table.scope[first] == item.scope
        return bool(is_own_scope and self.is_part[first])

    def changed(self, change: Change, op: str) -> NDArray[np.intp]:
        """The nodes of one op that the pass did this to."""
        table = self.outline.table
        is_op = np.isin(table.ops, op)[table.op]
        return np.flatnonzero(is_op & (self.change == CHANGES.index(change)))


class _LastingOutline(Outline):
    """Its keys hold from stage to stage, so that what is open or selected stays so."""

    folds_runs = False  # A pass would change what is in one.

    def key(self, item: Item) -> str:
        table, first = self.table, self.nodes[item.start]
        if item.kind == "composed" and self.scope_starts[item.scope] == item.start:
            return f"s{table.scope_id[item.scope]:x}"
        results = table.outputs[table.output_starts[first] : table.output_starts[first + 1]]
        if len(results):
            value = f"v{results[0]}"
            return value if item.kind == "op" else f"{item.kind}-{value}-{item.depth}"
        is_last = item.kind == "op" and first == self.size - 1
        return "last" if is_last else super().key(item)
