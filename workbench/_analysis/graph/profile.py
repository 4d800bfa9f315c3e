"""Where a recording's time and memory went, by op and by source line."""

from typing import Literal, NamedTuple

import numpy as np

from workbench._analysis.graph.outline import hosts
from workbench._recording.columns import Columns


class Row(NamedTuple):
    """The ops that work out a derivative count towards the op or line that they differentiate."""

    calls: int
    seconds: float
    backward_seconds: float
    nbytes: int
    slowest: int
    """The node of the call that took longest."""


def profile(table: Columns, by: Literal["op", "line"]) -> list[Row]:
    """A row for each op or each line, the costliest first."""
    host = hosts(table)
    if by == "op":
        group = table.op[host]
    else:
        lines: dict[object, int] = {}
        line_of = [lines.setdefault((site.file, site.line), len(lines)) for site in table.sites]
        group = np.array(line_of, np.int32)[table.site[host]]
    own = host == np.arange(len(host))
    derived = ~own | table.backward
    calls = np.bincount(group, own)
    forward = np.bincount(group, table.duration * ~derived)
    backward = np.bincount(group, table.duration * derived)
    made = table.producer >= 0
    if "read" in table.ops:  # A read shares its variable's storage.
        made[made] = table.op[table.producer[made]] != table.ops.index("read")
    nbytes = np.bincount(group[table.producer[made]], table.nbytes[made], len(calls))

    longest, slowest = np.zeros(len(calls)), np.zeros(len(calls), int)
    np.maximum.at(longest, group[own], table.duration[own])
    nodes = np.flatnonzero(own & (table.duration == longest[group]))
    slowest[group[nodes]] = nodes
    return [
        Row(int(calls[i]), float(forward[i]), float(backward[i]), int(nbytes[i]), int(slowest[i]))
        for i in np.argsort(-(forward + backward))
        if calls[i]
    ]
