"""Experts that got no sample. A mixture leaves them without a gradient, and nothing is wrong.

A layer that `forward` forgets looks the same by itself, so the evidence comes from its peers: they
stand side by side, and the data chose among them.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from workbench._analysis.explain.graph_index import GraphIndex
from workbench._recording.dialect.ops import Meaning
from workbench._recording.rows import Request, Source

_PATH_PART = re.compile(r"[^.\[\]]+")

_Path = tuple[str, ...]


def idle_sources(graph: GraphIndex, request: Request) -> list[Source]:
    """Those of the experts that were passed over."""
    unconnected = [source for source in request.sources if source.standing == "unconnected"]
    if not unconnected:
        return []
    forward = _ForwardPass(graph, request)
    return [source for source in unconnected if forward.passes_over(source)]


def is_closed_gate(graph: GraphIndex, node: int) -> bool:
    """Whether a product with zeros is one of several on its line, of which others are open."""
    return any(
        graph.call_of(other) == graph.call_of(node)
        and graph.has_gradient[graph.outputs[other][0]]
        and not any(map(graph.is_zero, graph.inputs[other]))
        for other in graph.nodes_of(Meaning.MULTIPLY)
    )


class _ForwardPass:
    """The ops that led to the targets of one request."""

    def __init__(self, graph: GraphIndex, request: Request) -> None:
        self._graph = graph
        targets = [target.value for target in request.targets if target.value is not None]
        self._nodes = graph.upstream(targets)
        uses = [list(self._uses(source)) for source in request.sources]
        first = min(self._nodes.intersection(itertools.chain(*uses)), default=0)
        # A recording may hold earlier steps. Their updates follow the last backward op.
        self._earlier = int(graph.table.backward[:first].nonzero()[0].max(initial=-1))
        self._span = range(first if self._earlier >= 0 else 0, max(self._nodes, default=0) + 1)
        exits = [*graph.recording.escapes, *graph.recording.handovers()]
        self._exits = [x for x in exits if self._earlier < x.nodes_before <= self._span.stop]
        leaving = graph.upstream(x.value for x in self._exits)
        self._leaving = {node for node in leaving if node > self._earlier}
        # By each path with one part left open, the first use of each source that fits it.
        self._families: dict[tuple[_Path, _Path], list[tuple[str, int]]] = defaultdict(list)
        for source, nodes in zip(request.sources, uses, strict=True):
            used = [x for x in nodes if x in self._nodes or x in self._leaving]
            if used and source.standing == "connected":
                for family, member in _places(source):
                    self._families[family].append((member, min(used)))

    def passes_over(self, source: Source) -> bool:
        uses = list(self._uses(source))
        reads = self._graph.users(source.value) if source.value is not None else []
        if self._leaving.intersection(reads) or any(
            x in self._span or x in self._leaving for x in uses
        ):
            return False
        return any(
            self._are_experts(member, self._families.get(family, []))
            for family, member in _places(source)
        )

    def _are_experts(self, idle: str, peers: list[tuple[str, int]]) -> bool:
        # Sources of one name are those of modules in a plain list, with the router among them.
        if namesakes := [node for member, node in peers if member == idle]:
            return self._is_routed(namesakes)
        nodes = [node for _, node in peers]
        # Any two layers of a module have paths that differ in one name.
        is_family = len(nodes) > 1 or any(member.isdigit() for member, _ in peers)
        return is_family and self._is_routed(nodes) and not self._are_stacked(nodes)

    def _is_routed(self, nodes: list[int]) -> bool:
        """Whether they ran after a decision, or their results are put back among the samples."""
        graph = self._graph
        return max(nodes) >= self._first_decision or any(
            graph.meaning[later] is Meaning.SCATTER and later in self._nodes
            for later in graph.downstream(max(nodes))
        )

    def _are_stacked(self, nodes: list[int]) -> bool:
        first, *others = sorted(nodes)
        later = set(self._graph.downstream(first))
        return not later.isdisjoint(map(self._first_with_data, others))

    def _first_with_data(self, node: int) -> int:
        """A weight may be transposed or cast before it meets the samples."""
        graph = self._graph
        after = itertools.chain([node], graph.downstream(node))
        return next((x for x in after if len(graph.inputs[x]) > 1), node)

    @cached_property
    def _first_decision(self) -> int:
        """The first node after Python read an index or a gate, or a mask selected something."""
        graph = self._graph
        read = [
            x.nodes_before
            for x in self._exits
            if graph.producer[x.value] > self._earlier
            and not graph.is_leaf(x.value)
            and (graph.has_gradient[x.value] or not graph.table.inexact[x.value])
        ]
        selected = [node for node in graph.nodes_of(Meaning.NONZERO) if node > self._earlier]
        return min([*read, *selected], default=len(graph.ops))

    def _uses(self, source: Source) -> Iterator[int]:
        graph = self._graph
        for user in graph.users(source.value) if source.value is not None else ():
            yield from graph.users(graph.outputs[user][0]) if user in graph.reads else [user]


def _places(source: Source) -> Iterator[tuple[tuple[_Path, _Path], str]]:
    """Each way to read its path as what comes before a member of a family, and what comes after."""
    parts = tuple(_PATH_PART.findall(source.name or "")) or ("",)
    for i, member in enumerate(parts):
        # The last name tells the weights of one layer apart, unless it is a position.
        if i < len(parts) - 1 or len(parts) == 1 or member.isdigit():
            yield (parts[:i], parts[i + 1 :]), member
