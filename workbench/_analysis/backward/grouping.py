"""Tells apart the backward passes of a recording, such as those of a training loop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench._adapters.dialects import describe
from workbench._recording.columns import Columns, Positions


class Group(NamedTuple):
    nodes: Positions
    mixed: bool
    """Whether several passes went through these ops. A value keeps only its latest gradient."""


def groups(table: Columns, nodes: Positions, links: Positions) -> Iterator[Group]:
    """Divides the nodes that gradients went through among the passes in the order they ran.

    `links` has a row for each two positions in `nodes` that a gradient went between.
    """
    ends_pass = np.array([describe(op).ends_pass for op in table.ops], bool)[table.op]
    hands_out = ends_pass & (table.forward < 0)
    # By node, a number that the ops of one backward pass share.
    runs = np.cumsum((hands_out | ~table.backward) & ~table.for_tangent)
    backward = np.flatnonzero(table.backward & ~table.for_tangent & ~hands_out)
    if np.unique(runs[backward]).size < 2:
        yield Group(nodes, False)
        return

    # Some rules, such as that of `add`, run no op. Those go with the nodes they are linked to.
    pieces = _connected(len(nodes), links)
    piece_of = np.full(len(runs), -1)
    piece_of[nodes] = pieces
    rules = backward[np.isin(table.forward[backward], nodes)]
    ruled = piece_of[table.forward[rules]]
    first, last = np.full(len(nodes), len(runs)), np.full(len(nodes), -1)
    np.minimum.at(first, ruled, runs[rules])
    np.maximum.at(last, ruled, runs[rules])
    following = backward[np.minimum(np.searchsorted(backward, nodes), len(backward) - 1)]
    run_of = np.where(last[pieces] >= 0, last[pieces], runs[following])

    order = np.argsort(run_of, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(run_of[order])) + 1):
        own = pieces[members]
        yield Group(nodes[members], bool((first[own] < last[own]).any()))


def _connected(count: int, links: Positions) -> Positions:
    """For each item, one that stands for all those it is linked to, however indirectly."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for one, other in links.tolist():
        parents[root(other)] = root(one)
    return np.array(list(map(root, range(count))))
