"""Where a recording's time and memory went, by op and by source line."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.costs import allocated
from workbench._analysis.graph.dataflow import hosts
from workbench._recording.columns import Columns


class Row(NamedTuple):
    """The ops that work out a derivative count towards the op or line that they differentiate."""

    calls: int
    seconds: float
    backward_seconds: float
    update_seconds: float
    nbytes: int
    slowest: int
    """The node of the call that took longest."""

    @property
    def total_seconds(self) -> float:
        return self.seconds + self.backward_seconds + self.update_seconds


def profile(table: Columns, by: Literal["op", "line"]) -> list[Row]:
    """A row for each op or each line, the costliest first."""
    host = hosts(table)
    group = table.op[host] if by == "op" else table.site_line[table.site[host]]
    own = host == np.arange(len(host))
    calls = np.bincount(group, own)
    seconds = np.array([np.bincount(group, table.duration * phase) for phase in phases(table)])
    nbytes = np.bincount(group, allocated(table))

    longest, slowest = np.zeros(len(calls)), np.zeros(len(calls), int)
    np.maximum.at(longest, group[own], table.duration[own])
    nodes = np.flatnonzero(own & (table.duration == longest[group]))
    slowest[group[nodes]] = nodes
    rows = []
    for i in np.argsort(-seconds.sum(axis=0)):
        forward, backward, update = seconds[:, i].tolist()
        rows.append(Row(int(calls[i]), forward, backward, update, int(nbytes[i]), int(slowest[i])))
    return [row for row in rows if row.calls]


def phases(table: Columns) -> NDArray[np.bool]:
    """Three masks by node: the forward ops, those that work out a derivative, and the updates."""
    derived = table.backward | table.for_tangent
    return np.array([~derived & ~table.update, derived, ~derived & table.update])
