"""Which of a recording's ops are drawn, and what each of those takes and makes."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import has_meaning
from workbench._recording.columns import Columns, Positions
from workbench._recording.dialect.ops import Meaning


class Dataflow:
    """An op's *position* is its place among the `nodes` that are drawn.

    A read is drawn as its variable. With `overlay`, the ops that work out a derivative are not
    drawn either, but counted on their host: the op that they differentiate.
    """

    def __init__(self, table: Columns, overlay: bool) -> None:
        self.table, self.overlay = table, overlay
        self.size = len(table.op)
        every = np.arange(self.size)
        self.is_read = has_meaning(table, Meaning.READ)
        self.host = _adopting(hosts(table), table, self.is_read) if overlay else every
        self.nodes = np.flatnonzero((self.host == every) & ~self.is_read)
        # Arrays that are indexed by a producer have a last entry for -1, which stands for none.
        self.position = np.full(self.size + 1, -1)
        self.position[self.nodes] = np.arange(len(self.nodes))

        users, makers = self.position[table.input_users], self.position[table.output_makers]
        self.inputs, self.users = table.inputs[users >= 0], users[users >= 0]
        self.outputs, self.makers = table.outputs[makers >= 0], makers[makers >= 0]
        self.maker = self.position[table.producer]
        self.last_user = np.full(len(table.producer), -1)
        np.maximum.at(self.last_user, self.inputs, self.users)

        self.origin = table.first_inputs(self.is_read)
        """By value: the variable that it was read from, or else itself."""

    @cached_property
    def module_of(self) -> Positions:
        """By scope, with a last entry for none: the innermost module's call that it is or is in."""
        table = self.table
        is_module = np.array([path is not None for path in table.scope_paths], bool)
        found = np.append(np.where(is_module, np.arange(len(is_module)), table.scope_parent), -1)
        while (found[found] != found).any():
            found = found[found]
        return found

    @cached_property
    def in_module(self) -> NDArray[np.bool]:
        """By position."""
        return self.module_of[self.table.scope[self.nodes]] >= 0


def hosts(table: Columns, own: NDArray[np.bool] | None = None) -> Positions:
    """By node: the op of the user's that it helps to differentiate, or else itself.

    The nodes that are marked as their `own` hosts count as the user's.
    """
    every = np.arange(len(table.op))
    host = np.where(table.backward & (table.forward >= 0), table.forward, every)
    # Forward mode runs its ops straight after the one that they are for.
    latest = np.maximum.accumulate(np.where(table.for_tangent, 0, every))
    host = np.where(table.for_tangent, latest, host)
    host[table.failed] = table.failed
    if own is not None:
        host[own] = every[own]
    while (host[host] != host).any():  # Derivatives of derivatives.
        host = host[host]
    return host


def _adopting(host: Positions, table: Columns, is_read: NDArray[np.bool]) -> Positions:
    """Gives a pass's seed, and its sums at variables, the host of their nearest neighbour in it."""
    every = np.arange(len(host))
    stray = table.backward & (table.backward[host] | is_read[host])
    stray[table.failed] = False
    before = np.maximum.accumulate(np.where(stray, 0, every))
    after = np.minimum.accumulate(np.where(stray, len(host) - 1, every)[::-1])[::-1]
    hosted = table.backward & ~stray & (host != every)
    adopted = np.where(hosted[before], host[before], np.where(hosted[after], host[after], every))
    return np.where(stray, adopted, host)
