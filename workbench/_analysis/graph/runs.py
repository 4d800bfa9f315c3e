"""Finds the runs of ops that a model's diagram would leave out, so that each can be one box."""

import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import has_meaning
from workbench._analysis.graph.dataflow import Dataflow
from workbench._recording.columns import Positions
from workbench._recording.dialect.ops import Meaning

RunKind = Literal["initialisers", "aside", "views"]
"""What sets a model up; what it makes without its parameters, as a mask; a chain of reshapes."""

# These bound the work in Python.
MAX_PARTS, MAX_SETUP_OPS = 400, 20_000
MIN_SETUP_OPS = 4


class Runs:
    def __init__(self, flow: Dataflow) -> None:
        # The outline holds this, and has to be freed as soon as nothing else holds that.
        self.flow: Dataflow = weakref.proxy(flow)
        self.table = flow.table

    def among(
        self, edges: Positions, is_op: NDArray[np.bool], scope: int
    ) -> Iterator[tuple[int, int, RunKind]]:
        """Among a scope's parts, which start at `edges`: each run's first, end and kind."""
        in_module = self.flow.module_of[scope] >= 0
        if in_module and len(is_op) > MAX_PARTS:
            return
        kinds = self._in_module(edges, is_op, scope) if in_module else self._outside(edges)
        first = 0
        for (kind, _), parts in groupby(kinds):
            end = first + len(list(parts))
            is_whole = in_module and end - first == len(is_op)
            least = MIN_SETUP_OPS if kind == "initialisers" else 2
            if kind and not is_whole and edges[end] - edges[first] >= least:
                yield first, end, kind
            first = end

    def _outside(self, edges: Positions) -> list[tuple[RunKind | None, int]]:
        before = self._setup_before
        early = edges[edges < len(before)]
        is_setup = np.diff(before[early]) == np.diff(early)
        return [("initialisers" if x else None, 0) for x in is_setup.tolist()]

    @cached_property
    def _setup_before(self) -> Positions:
        """By position up to the first module's call: how many initialisers come before it.

        An initialiser is made from nothing but fills and draws. What it gives becomes a parameter,
        and no edge shows that, so it leads to no later op. One that fills a buffer may, but it
        comes from the same call as those others.
        """
        flow, table = self.flow, self.table
        calls = np.flatnonzero(flow.in_module)
        count = int(calls[0]) if len(calls) and calls[0] <= MAX_SETUP_OPS else 0
        nodes, uses = flow.nodes[:count], flow.users.searchsorted(count)
        inputs, users = flow.inputs[:uses], flow.users[:uses]
        made = flow.outputs[: flow.makers.searchsorted(count)]
        is_used = np.isin(range(count), flow.maker[made[flow.last_user[made] >= count]])
        has_data = table.backward[nodes]
        # A number, or the step of the random state, is no data.
        has_data[users[(table.producer[inputs] < 0) & (table.count[inputs] > 2)]] = True
        pairs = np.stack([flow.maker[inputs], users], 1)[flow.maker[inputs] >= 0].tolist()
        for maker, user in reversed(pairs):
            is_used[maker] |= is_used[user]
        for maker, user in pairs:
            has_data[user] |= has_data[maker]
        # Work on weights that were there already, such as taking their norms, sets nothing up.
        is_fill = has_meaning(table, Meaning.FILL)
        sites = table.site[nodes]
        is_setup = np.isin(sites, sites[is_fill[nodes] & ~is_used & ~has_data]) & ~has_data
        return np.append(0, is_setup.cumsum())

    def _in_module(
        self, edges: Positions, is_op: NDArray[np.bool], scope: int
    ) -> list[tuple[RunKind | None, int]]:
        """By part, its kind and a number that tells neighbouring runs of that kind apart."""
        flow, table = self.flow, self.table
        spans = list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))
        modules = flow.module_of[table.scope[flow.nodes[edges[0] : edges[-1]]]]
        is_call = np.maximum.reduceat(modules, edges[:-1] - edges[0]) > flow.module_of[scope]
        is_aside = np.zeros(edges[-1] - edges[0] + 1, bool)  # The last entry is for all others.
        kinds: list[tuple[RunKind | None, int]] = []
        for i, (start, stop) in enumerate(spans):
            values = flow.inputs[slice(*flow.users.searchsorted([start, stop]))]
            values = values[flow.maker[values] < start]
            makers = np.maximum(flow.maker[values] - edges[0], -1)
            is_plain = (table.producer[values] < 0) | ~table.inexact[values] | is_aside[makers]
            if is_call.any() and not is_call[i] and is_plain.all():
                is_aside[start - edges[0] : stop - edges[0]] = True
                kinds.append(("aside", 0))
            elif is_op[i] and self._is_view(start):
                is_next = flow.maker[values[0]] == start - 1 and i > 0
                follows = is_next and flow.last_user[values[0]] == start
                kinds.append(kinds[-1] if follows and kinds[-1][0] == "views" else ("views", i))
            else:
                kinds.append((None, 0))
        return kinds

    def _is_view(self, position: int) -> bool:
        table, node = self.table, self.flow.nodes[position]
        counts = (x[node + 1] - x[node] for x in (table.input_starts, table.output_starts))
        return bool(self._views[node]) and all(count == 1 for count in counts)

    @cached_property
    def _views(self) -> NDArray[np.bool]:
        return has_meaning(self.table, Meaning.VIEW)
