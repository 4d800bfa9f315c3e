"""Which nodes lie in which scopes."""

import numpy as np

from workbench._recording.columns import Columns, Positions


def first_in_scopes(table: Columns, nodes: Positions) -> Positions:
    """By scope, the position in `nodes` of the first that is in it at any depth, or else -1."""
    parents = table.scope_parent
    first = np.full(len(parents) + 1, len(nodes))  # The last entry is for no scope.
    np.minimum.at(first, table.scope[nodes], np.arange(len(nodes)))
    inner = np.arange(len(parents))
    while len(inner := inner[inner >= 0]):
        np.minimum.at(first, parents[inner], first[inner])
        inner = np.unique(parents[inner])
    return np.where(first < len(nodes), first, -1)[:-1]
