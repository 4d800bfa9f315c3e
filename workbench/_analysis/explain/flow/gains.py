"""Vanishing and exploding gradients, and the part that each op has in them.

Each value takes its gradient mainly from one user, which makes a tree of paths from the target. An
op's gain is the norm of the gradient at its input over that at its result, so the gains along a
path multiply to the whole change. All are kept as powers of ten.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.explain.findings import Exhibit, Factor, Finding, Text
from workbench._analysis.explain.flow.attribution import Attribution, Edge, Trend
from workbench._analysis.explain.flow.layers import PRODUCTS, Layers
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._base.formats import power
from workbench._recording.columns import Statistics
from workbench._recording.dialect.ops import Meaning

EXPLODED = 3
VANISHED = -4
# Every recurrent network forgets, and its weights still learn from the late steps.
VANISHED_IN_A_LOOP = -12
# The trouble is a gain that compounds. One small factor is a converged model or a chosen scale.
MAX_PER_OP = 1.5
# Near the end of float32, rounding holds a gradient up, and its gains are noise.
MIN_SIZE = 1e-36
_HALF_THE_SQUARE = math.log10(2) / 2
_SCALINGS = (Meaning.MULTIPLY, Meaning.DIVIDE)


class _User(NamedTuple):
    share: float
    norm: float  # Of its result's gradient, which decides among the results of one op.
    result: int


class Gains:
    def __init__(self, graph: GraphIndex, layers: Layers) -> None:
        self._graph, self._layers = graph, layers
        statistics, table = graph.gradients, graph.table
        norms = _log_norms(statistics, table.count)
        self._norms: list[float] = norms.tolist()
        self._term_norms: list[float] = _log_norms(graph.values, table.count).tolist()
        self._uses: list[int] = np.bincount(
            table.inputs[graph.making(statistics.exists)[table.input_users]], minlength=len(norms)
        ).tolist()
        self._edges: dict[int, Edge] = {}
        """By value, the edge to it from its main user."""
        self._start: dict[int, int] = {}
        """By value, where its path leaves the loss behind."""
        self._compounded: dict[int, float] = {}
        """By value, the part of the change since then that is of a kind that compounds."""
        self._end: dict[int, int] = {}
        """By weight or input, the result of the op that it goes into."""
        self._in_loss = set(graph.targets)
        self._grow_tree(np.flatnonzero(graph.making(norms > -np.inf)).tolist())

    def exploding(self) -> Iterator[Finding]:
        values = [x for x, change in self._compounded.items() if change >= EXPLODED]
        worst = max(values, key=self._change, default=None)
        if worst is not None and self._change(worst) >= EXPLODED:
            edges = self._path(worst)
            has_grown = self._change(worst) - self._in_the_head(edges) >= EXPLODED
            if has_grown and self._is_a_chain(edges) and not _only_adds_up(edges):
                yield self._finding("exploding", worst, edges, self._goal(worst))

    def vanishing(self) -> Iterator[Finding]:
        graph = self._graph
        source = self._most_shrunk([*graph.sources, *graph.inner_sources])
        if source is not None and self._is_a_chain(edges := self._path(source)):
            yield self._finding("vanishing", source, edges, graph.source_name(source))
        elif (value := self._most_shrunk(self._compounded)) is not None:
            edges = self._path(value)
            # Gates and constant factors forget because they are meant to, as in a running mean.
            unmeant = sum(edge.gain for edge in edges if edge.factor in ("slope", "weights"))
            is_forgotten = max(unmeant, self._change(value)) <= VANISHED_IN_A_LOOP
            if (is_forgotten or self._starves_its_weights(value)) and self._is_a_chain(edges):
                yield self._finding("vanishing", value, edges, self._goal(value))

    def _most_shrunk(self, among: Iterable[int]) -> int | None:
        values = [x for x in among if self._compounded.get(x, 0) <= VANISHED]
        worst = min(values, key=self._change, default=None)
        return worst if worst is not None and self._change(worst) <= VANISHED else None

    def _starves_its_weights(self, value: int) -> bool:
        """Whether a loop's state fades, so that even the late steps teach its weights nothing."""
        graph, weight = self._graph, self._layers.weight[self._end.get(value, value)]
        if not graph.gradients.known[weight] or graph.gradients.nonfinite[weight]:
            return False
        is_shared = self._uses[weight] > 1
        return is_shared and self._norms[weight] - self._norms[self._start[value]] <= VANISHED

    def _in_the_head(self, edges: list[Edge]) -> float:
        """The gain of a normalised network's last layer, which depends on the choice of loss: it is
        large for a sum of logits, whose gradients all point one way."""
        graph = self._graph
        if not any(self._layers.normalizes(edge.node) for edge in edges):
            return 0
        return next((edge.gain for edge in edges if graph.meaning[edge.node] in PRODUCTS), 0)

    def _is_a_chain(self, edges: list[Edge]) -> bool:
        """Of layers or of a loop's steps, unlike a formula with a few large or small factors."""
        graph = self._graph
        nodes = [edge.node for edge in edges if edge.factor != "other"]
        if any(graph.meaning[node] in PRODUCTS or self._layers.activation[node] for node in nodes):
            return True
        return len(set(graph.table.site[nodes].tolist())) < len(nodes)

    def _grow_tree(self, nodes: list[int]) -> None:
        graph, norms = self._graph, self._norms
        for target in graph.targets:
            self._start[target], self._compounded[target] = target, 0.0
        # By value, the user that gives it the most: among those that add, and among the others.
        sums: dict[int, _User] = {}
        others: dict[int, _User] = {}
        additions = set(graph.nodes_of(Meaning.ADD))
        for node in reversed(nodes):
            largest = sums if node in additions else others
            for output in graph.outputs[node]:
                self._attach(output, sums.get(output), others.get(output))
                if output not in self._start or norms[output] == -math.inf:
                    continue
                for value in graph.inputs[node]:
                    user = _User(self._share(node, value, output), norms[output], output)
                    if user[:2] >= largest.get(value, user)[:2]:
                        largest[value] = user
        for source in graph.sources:
            if graph.producer[source] < 0:
                self._attach(source, sums.get(source), others.get(source))

    def _share(self, node: int, value: int, result: int) -> float:
        """The norm of what a node gave to an input. If that was not seen, of what it was given."""
        terms = self._graph.terms(node, value)
        return max(self._term_norms[x] for x in terms) if terms else self._norms[result]

    def _attach(self, value: int, added: _User | None, other: _User | None) -> None:
        norms, start, compounded = self._norms, self._start, self._compounded
        # A sum hands its gradient on as it is, so we know whether that is most of the whole.
        is_mostly_added = added is not None and norms[value] - added.share < _HALF_THE_SQUARE
        main = added if is_mostly_added or other is None or other.share == -math.inf else other
        if main is None or norms[value] == -math.inf:
            return
        above = main.result
        start[value], compounded[value] = start[above], compounded[above]
        node, gain = self._graph.producer[above], norms[value] - norms[above]
        if not self._layers.is_deep[value] and not self._begins_a_chain(value, above):
            # A weight's gradient scales with the data, so that step is no gain.
            self._end[value] = self._end.get(above, above)
            return
        factor = self._factor(node, value)
        self._edges[value] = Edge(node, factor, gain, above)
        if above in self._in_loss:
            if self._graph.meaning[node] in PRODUCTS:
                start[value], compounded[value] = above, 0.0
            else:
                self._in_loss.add(value)
        if factor != "other":
            compounded[value] += gain if abs(gain) < MAX_PER_OP else math.copysign(MAX_PER_OP, gain)

    def _begins_a_chain(self, value: int, result: int) -> bool:
        """Whether it goes straight into an activation or a constant factor, as no weight does."""
        graph, node = self._graph, self._graph.producer[result]
        if self._uses[value] > 1 or result in self._end:
            return False
        if graph.meaning[node] in _SCALINGS:
            return any(graph.constant(x) is not None for x in graph.inputs[node])
        return graph.ops[node] is self._layers.activation[node]

    def _change(self, value: int) -> float:
        return self._norms[self._end.get(value, value)] - self._norms[self._start[value]]

    def _factor(self, node: int, value: int) -> Factor:
        graph, is_deep = self._graph, self._layers.is_deep
        if self._layers.activation[node]:
            return "slope"
        meaning = graph.meaning[node]
        if meaning in PRODUCTS or (meaning in _SCALINGS and graph.called[node] is graph.ops[node]):
            x, y = graph.operands(node, "x", "y", "divisor")
            other = x if y == value else y
            if meaning in PRODUCTS:  # The value may also be a bias that is added to the product.
                return "other" if is_deep[other] or value not in (x, y) else "weights"
            return "weights" if graph.has_gradient[other] and not is_deep[other] else "factors"
        return "sums" if meaning is Meaning.ADD and self._uses[value] > 1 else "other"

    def _path(self, value: int) -> list[Edge]:
        start, value = self._start[value], self._end.get(value, value)
        edges = []
        while value != start:
            edges.append(self._edges[value])
            value = edges[-1].result
        return edges[::-1]

    def _goal(self, value: int) -> str:
        end = self._end.get(value, value)
        if self._uses[self._layers.weight[end]] > 1:
            return "the early steps of a loop"
        return self._layers.name(end) or "the first ops"

    def _finding(self, trend: Trend, value: int, edges: list[Edge], goal: str) -> Finding:
        graph = self._graph
        attribution = Attribution(graph, self._layers, trend, edges)
        headline = (
            f"The gradient {'grows' if trend == 'exploding' else 'shrinks'} by a factor of "
            f"{power(abs(self._change(value)))} on its way back to {goal}."
        )
        lead = f"Most of that is at {graph.where(attribution.main.node)}"
        return graph.finding(
            trend,
            attribution.main.node,
            Text(headline, lead, attribution.detail(), attribution.fix()),
            Exhibit(self._end.get(value, value), "gradient"),
            path=tuple(edge.node for edge in edges),
            gains=tuple(10 ** min(edge.gain, 300) for edge in edges),
            _factors=tuple(edge.factor for edge in edges),
        )


def _log_norms(statistics: Statistics, counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """By value. They are -inf where they are not known, not finite or too small to mean much."""
    is_plain = statistics.known & ~statistics.nonfinite & (statistics.size > MIN_SIZE)
    with np.errstate(divide="ignore"):
        return np.where(is_plain, np.log10(statistics.size) + np.log10(counts) / 2, -np.inf)


def _only_adds_up(edges: list[Edge]) -> bool:
    """A sum over a loop's steps grows as a power of their number: fast at first, then hardly."""
    sums = [edge.gain for edge in edges if edge.factor == "sums"]
    rest = sum(edge.gain for edge in edges if edge.factor not in ("sums", "other"))
    return rest + sum(sums[len(sums) // 2 :]) < EXPLODED / 3
