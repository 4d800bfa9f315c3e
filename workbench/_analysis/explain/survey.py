"""A recording laid out for the searches: plain lists, since they loop over every node."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Exhibit, Finding, Kind, Text
from workbench._analysis.tensor.in_place import widened
from workbench._base.sites import Site
from workbench._recording.columns import Columns, Indices
from workbench._recording.recording import Recording
from workbench._recording.rows import Part, Source
from workbench._recording.statistics import Summary
from workbench._tensor import op_table

LONGEST_ROUTE = 8


class Survey:
    """-1 stands for no node and for no value."""

    def __init__(self, recording: Recording, names: Mapping[int, str]) -> None:
        self.recording, self._names = recording, names
        self.requests = recording.requests()
        self.table = table = recording.columns()
        _check_operands(table)
        self.values = recording.all_statistics("value")[: len(table.producer)]
        self.gradients = recording.all_statistics("gradient")[: len(table.producer)]
        self.ops: list[str] = [table.ops[op] for op in table.op.tolist()]
        self.inputs = _split(table.inputs, table.input_starts)
        self.outputs = _split(table.outputs, table.output_starts)
        self.producer: list[int] = table.producer.tolist()
        self.has_gradient: list[bool] = self.gradients.exists.tolist()
        self._forward: list[int] = table.forward.tolist()
        self._sites: list[int] = table.site.tolist()
        lines: dict[object, int] = {}
        self._line_by_site = [lines.setdefault((x.file, x.line), len(lines)) for x in table.sites]
        self.user_by_edge = np.repeat(np.arange(len(self.ops)), np.diff(table.input_starts))

    def learn_gradient(self, variable: int, figures: Summary) -> None:
        """Takes the summary of a variable's gradient, if that was past the budget."""
        reads = [self.outputs[node][0] for node in self.users(variable)]
        known = self.gradients
        lost = [x for x in (variable, *reads) if known.exists[x] and not known.known[x]]
        known.known[lost], known.size[lost] = True, math.hypot(figures.mean or 0, figures.std or 0)
        known.nans[lost], known.infs[lost] = figures.nans, figures.infs
        known.zeros[lost] = figures.zeros

    # The shape of the graph.

    def making(self, values: NDArray[np.bool]) -> NDArray[np.bool]:
        """By node, whether one of its outputs is among the values."""
        nodes = np.zeros(len(self.ops) + 1, bool)  # The last takes the values with no producer.
        nodes[self.table.producer[values]] = True
        return nodes[:-1]

    def nodes_of(self, *ops: str) -> list[int]:
        """Without those that raised."""
        is_wanted = np.array([op in ops for op in self.table.ops], bool)[self.table.op]
        is_wanted[self.table.failed] = False
        found: list[int] = np.flatnonzero(is_wanted).tolist()
        return found

    def users(self, value: int) -> list[int]:
        users, starts = self._users
        return users[starts[value] : starts[value + 1]]

    def downstream(
        self, node: int, through: Callable[[int], bool] = lambda value: True
    ) -> Iterator[int]:
        """The nodes after this one, nearest first, by way of the values that pass the test."""
        order, seen = [node], {node}
        for earlier in order:
            for user in itertools.chain(*map(self.users, filter(through, self.outputs[earlier]))):
                if user not in seen:
                    seen.add(user)
                    order.append(user)
                    yield user

    def op_of(self, value: int) -> str | None:
        return None if self.producer[value] < 0 else self.ops[self.producer[value]]

    def is_leaf(self, value: int) -> bool:
        """Whether it came from outside the recording, or from a Variable."""
        node = self.producer[value]
        return node < 0 or self.ops[node] in ("read", "full")

    @cached_property
    def has_backward_pass(self) -> bool:
        return bool(self.gradients.exists.any())

    @cached_property
    def targets(self) -> list[int]:
        """Where gradients start. Without any, the results that nothing uses."""
        asked = [x.value for r in self.requests for x in r.targets if x.value is not None]
        candidates = self.gradients.exists.copy()
        if self.has_backward_pass:
            candidates[self.table.inputs[self.making(candidates)[self.user_by_edge]]] = False
        elif not self.requests:
            candidates = self.table.inexact & (self.table.producer >= 0)
            candidates[self.table.inputs[~np.isin(self.user_by_edge, self.table.failed)]] = False
        return sorted({*asked, *np.flatnonzero(candidates).tolist()})

    @cached_property
    def sources(self) -> list[int]:
        """Where gradients end. A variable is there as its reads, which each pass has its own of."""
        ends = self.gradients.exists.copy()
        onward = self.gradients.exists[self.table.inputs]
        is_read = np.array([op == "read" for op in self.table.ops], bool)[self.table.op]
        passing = np.zeros(len(self.ops) + 1, bool)
        passing[self.user_by_edge[onward & ~is_read[self.user_by_edge]]] = True
        ends &= ~passing[self.table.producer]
        ends[self.table.inputs[is_read[self.user_by_edge]]] = False
        found: list[int] = np.flatnonzero(ends).tolist()
        return found

    @cached_property
    def inner_sources(self) -> list[int]:
        """Those that were asked about, but whose gradients go on to other sources."""
        asked = {x.value for r in self.requests for x in r.sources if x.value is not None}
        inner = (x for x in asked if self.has_gradient[x] and not self.is_leaf(x))
        return sorted({*inner} - {*self.sources})

    # What the user calls things.

    @cached_property
    def called(self) -> list[str]:
        """By node, the op that the user's code called: the outermost composed op around it."""
        table = self.table
        ours = _composed_ops()
        labels = [table.labels[label] for label in table.scope_label.tolist()]
        sites: list[int] = table.scope_site.tolist()
        # All of a composed op comes from one place in the code, which tells it from a `scope`.
        outermost: list[str | None] = []
        for scope, parent in enumerate(table.scope_parent.tolist()):
            around = outermost[parent] if parent >= 0 and sites[parent] == sites[scope] else None
            outermost.append(around or (labels[scope] if labels[scope] in ours else None))
        return [
            labels[scope]
            if op == "custom_gradient" and scope >= 0
            else (scope >= 0 and sites[scope] == site and outermost[scope]) or op
            for op, scope, site in zip(self.ops, table.scope.tolist(), self._sites, strict=True)
        ]

    def author(self, node: int) -> int:
        """The forward node that a backward one works for, or else the node itself."""
        while self._forward[node] >= 0:
            node = self._forward[node]
        return node

    def site(self, node: int) -> Site:
        return self.table.sites[self._sites[node]]

    def call_of(self, node: int) -> tuple[int, str]:
        """What the nodes of one op on one line have in common, in all its iterations."""
        node = self.author(node)
        return self._line_by_site[self._sites[node]], self.called[node]

    def where(self, node: int) -> str:
        return f"{self.called[node]}, {self.site(node).place}"

    def name(self, value: int) -> str | None:
        """In backticks."""
        node = self.producer[value]
        if self.op_of(value) == "read":
            return self.name(self.inputs[node][0])
        name = self._names.get(value) or self.recording.values[value].name
        if name is None and node >= 0 and not self._is_inner(value):
            name = self.site(node).assigns
        return name and words.quoted(name)

    def name_of_source(self, source: Source) -> str | None:
        name = source.name if source.value is None else self._names.get(source.value, source.name)
        return name and words.quoted(name)

    def source_name(self, value: int) -> str:
        return self.name(value) or f"a tensor of shape {self.recording.values[value].shape}"

    def target_name(self, value: int) -> str:
        return self.name(value) or "the target"

    def route(self, path: Sequence[int]) -> str:
        """The calls along a path, with the middle of a long one left out."""
        nodes = (node for node in path if self.ops[node] != "read")
        calls = [name for (_, name), _ in itertools.groupby(nodes, self.call_of)]
        if len(calls) > LONGEST_ROUTE:
            half = LONGEST_ROUTE // 2
            calls[half : 1 - half] = [f"… {len(calls) - 2 * half + 1:,} more …"]
        return " → ".join(calls)

    def finding(
        self, kind: Kind, node: int, text: Text, exhibit: Exhibit | None = None, **fields: Any
    ) -> Finding:
        return Finding(
            kind, text, self.called[node], self.site(node), node, _exhibit=exhibit, **fields
        )

    # Elements.

    def array(self, value: int, part: Part = "value") -> NDArray[Any] | None:
        """In double precision. None if it was not kept."""
        kept = self.recording.kept(part, value)
        return None if kept is None else widened(kept)

    def is_zero(self, value: int) -> bool:
        return bool(self.values.zeros[value] == self.table.count[value])

    def constant(self, value: int) -> float | None:
        """The number that it is, if it is a single one that is not being learnt."""
        if self.table.count[value] != 1 or self.has_gradient[value] or not self.is_leaf(value):
            return None
        summary = self.recording.summary(value)
        return summary.max if summary else None

    @cached_property
    def _users(self) -> tuple[list[int], list[int]]:
        order = np.argsort(self.table.inputs, kind="stable")
        starts = self.table.inputs[order].searchsorted(np.arange(len(self.producer) + 1))
        return self.user_by_edge[order].tolist(), starts.tolist()

    def _is_inner(self, value: int) -> bool:
        """Whether it is a step within a composed op, and so not what the line assigns."""
        node = self.producer[value]
        within = self.table.scope[node], self.table.site[node]
        return self.called[node] != self.ops[node] and any(
            (self.table.scope[user], self.table.site[user]) == within for user in self.users(value)
        )


def first(where: Any) -> tuple[int, ...] | None:
    return tuple(map(int, np.unravel_index(where.argmax(), where.shape))) if where.any() else None


def derivative_of(op: str) -> str | None:
    """The kind of its rule, such as "elementwise" or "none". None if the op is not built in."""
    return _core.ops[op]._descriptor["derivative"] if op in _core.ops else None


def _check_operands(table: Columns) -> None:
    """The searches take a built-in op's operands on trust, which a loaded file may not deserve."""
    wanted = np.array([_operand_count(op) for op in table.ops], int)[table.op]
    wanted[table.failed] = -1
    given = np.diff(table.input_starts)
    if misfit := first((wanted >= 0) & (wanted != given)):
        node = misfit[0]
        raise ValueError(
            f"explain: the recording is damaged: op {node} is {table.ops[table.op[node]]}, "
            f"which takes {wanted[node]} operands, but it has {given[node]}"
        )


def _operand_count(op: str) -> int:
    """-1 if there may be any number."""
    if op not in _core.ops:
        return -1
    operands = _core.ops[op]._descriptor["operands"]
    return -1 if any(is_variadic for _, is_variadic in operands) else len(operands)


def _split(items: Indices, starts: Indices) -> list[list[int]]:
    flat = items.tolist()
    return [flat[start:stop] for start, stop in itertools.pairwise(starts.tolist())]


def _composed_ops() -> set[str]:
    return {*_core.ops, *(function.__name__ for function in op_table.composed)}
