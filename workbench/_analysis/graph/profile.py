"""Where a recording's time and memory went, by op and by source line."""

from typing import Literal, NamedTuple

import numpy as np

from workbench._adapters.dialects import has_meaning
from workbench._analysis.graph.outline import hosts
from workbench._recording.columns import Columns
from workbench._recording.dialect.ops import Meaning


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
    group = table.op[host] if by == "op" else table.site_line[table.site[host]]
    own = host == np.arange(len(host))
    derived = ~own | table.backward
    calls = np.bincount(group, own)
    forward = np.bincount(group, table.duration * ~derived)
    backward = np.bincount(group, table.duration * derived)
    made = table.made_by(~has_meaning(table, Meaning.READ))  # A read has no storage of its own.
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
