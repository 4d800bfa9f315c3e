"""How a gradient's change along a path divides among slopes, weights and the rest, in words."""

from collections import defaultdict
from typing import Literal, NamedTuple

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Factor
from workbench._analysis.explain.flow.layers import PRODUCTS, SIGMOIDS, Layers
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._base.formats import power

Trend = Literal["vanishing", "exploding"]

MIN_FRACTION_TOLD = 0.02

_WORDS: dict[Factor, str] = {
    "slope": "the slope of",
    "weights": "the weights in",
    "factors": "the other factor in",
    "sums": "branches adding up in",
}


class Edge(NamedTuple):
    """A gradient's way from the result of a node to one of its inputs."""

    node: int
    factor: Factor
    gain: float
    """As a power of ten."""
    result: int


class _Part(NamedTuple):
    factor: Factor
    gain: float
    calls: int
    node: int
    """One from the place in the code that has the largest part in it."""


class Attribution:
    def __init__(self, graph: GraphIndex, layers: Layers, trend: Trend, edges: list[Edge]) -> None:
        self._graph, self._layers, self._trend, self._edges = graph, layers, trend, edges
        by_factor: dict[Factor, list[Edge]] = defaultdict(list)
        for edge in edges:
            by_factor[edge.factor].append(edge)
        self._parts = sorted(
            (self._part(*group) for group in by_factor.items()),
            key=lambda part: -part.gain if trend == "exploding" else part.gain,
        )
        self.main = next(part for part in self._parts if part.factor != "other")

    def detail(self) -> str:
        least = MIN_FRACTION_TOLD * abs(sum(part.gain for part in self._parts))
        told = (self._told(part) for part in self._parts if abs(part.gain) >= least)
        return f"Along that path it is multiplied {words.listed(told)}."

    def fix(self) -> str:
        graph, main, grows = self._graph, self.main, self._trend == "exploding"
        weights = [
            self._layers.weight[edge.result]
            for edge in self._edges
            if edge.factor == "weights" and graph.meaning[edge.node] in PRODUCTS
        ]
        if len(weights) > 2 * len(set(weights)):
            return (
                "Make the recurrent weights smaller or the loop shorter, and clip with "
                f"`{graph.dialect(main.node).api.clip_grad_norm}`."
                if grows
                else "Carry the state forward by addition, as an LSTM or GRU does, or shorten the "
                "loop."
            )
        if main.factor == "weights" and graph.meaning[main.node] in PRODUCTS:
            return (
                f"Start the weights {'smaller' if grows else 'larger'}, with a spread of about "
                "1 / sqrt(inputs), or sqrt(2 / inputs) before a ReLU; or normalise between layers."
            )
        if main.factor == "slope" and not grows:
            if self._layers.activation_meaning(main.node) in SIGMOIDS:
                return (
                    "Use `relu` or `gelu` in hidden layers, or add skip connections or "
                    "normalisation."
                )
            return "Add skip connections or normalisation."
        if main.factor == "sums":
            return "Scale each branch down before it is added, or normalise between the blocks."
        return "Keep that factor near 1 in size, or apply it fewer times."

    def _part(self, factor: Factor, edges: list[Edge]) -> _Part:
        total = sum(edge.gain for edge in edges)
        by_call: dict[object, float] = defaultdict(float)
        first: dict[object, int] = {}
        for node, _, gain, _ in edges:
            call = self._graph.call_of(node)
            by_call[call] += gain * total
            first.setdefault(call, node)
        nodes = [edge.node for edge in edges]
        calls = self._layers.count_activations(nodes) if factor == "slope" else len(nodes)
        return _Part(factor, total, calls, first[max(by_call, key=by_call.__getitem__)])

    def _told(self, part: _Part) -> str:
        if part.factor == "other":
            return f"by {power(part.gain)} through the other ops"
        op = self._layers.activation[part.node] or self._graph.called[part.node]
        told = f"by {power(part.gain)} through {_WORDS[part.factor]} {op.name}"
        if part.calls == 1:
            return told
        return f"{told} ({power(part.gain / part.calls)} at each of {part.calls:,})"
