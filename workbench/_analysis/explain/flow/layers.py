"""A recording read as a network: its weights, its layers and the loss on top."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from workbench._analysis.explain.graph_index import GraphIndex
from workbench._recording.dialect.ops import Meaning, OpInfo

PRODUCTS = {Meaning.MATMUL, Meaning.CONVOLUTION}
RELUS = (Meaning.RELU, Meaning.CAPPED_RELU)
SIGMOIDS = (Meaning.SIGMOID, Meaning.TANH)
_ACTIVATIONS = {*RELUS, *SIGMOIDS, Meaning.CLIPPED_ACTIVATION, Meaning.ACTIVATION}
# The root mean square of a loss's terms, below which the model has learnt its data.
FITTED = 0.02
MAX_MOSTLY_FITTED, MIN_SMALL_TERMS = 1, 0.75
MAX_STEPS_TO_THE_TERMS = 16


class Layers:
    """Only of the ops that the backward pass went through, if there was one."""

    def __init__(self, graph: GraphIndex) -> None:
        self._graph = graph
        table = graph.table
        self.nodes: list[int] = np.flatnonzero(
            graph.making(graph.gradients.exists)
            if graph.has_backward_pass
            else graph.making(table.inexact) & ~table.for_tangent
        ).tolist()
        self.activation = [op if op.meaning in _ACTIVATIONS else None for op in graph.called]
        """By node, the activation that it is, or is a step of."""
        self.hand_written: dict[int, list[int]] = {}
        """The steps of each hand-written activation, by the last of them."""
        for meaning, nodes in _hand_written_activations(graph):
            self.hand_written[nodes[0]] = nodes
            for node in nodes:
                self.activation[node] = OpInfo(meaning.name.lower(), meaning)
        self.is_deep = [False] * len(graph.producer)
        """By value, whether it has been through a layer. Weights and data have not."""
        self.weight = list(range(len(graph.producer)))
        """By value, the weight of the latest product before it, or else the leaf it comes from."""
        self.is_hidden = [False] * len(graph.producer)
        """By value, whether a product follows. The last activation and the loss have none."""
        self._look_forward()
        self._look_back()

    def name(self, value: int) -> str | None:
        """Of the layer that a value comes out of."""
        weight = self.weight[value]
        return self._graph.name(weight) if self._graph.has_gradient[weight] else None

    def activation_meaning(self, node: int) -> Meaning | None:
        return found.meaning if (found := self.activation[node]) else None

    def input_of(self, activation: int) -> int:
        first = self.hand_written.get(activation, [activation])[-1]
        return max(self._graph.inputs[first], key=lambda x: self._graph.constant(x) is None)

    def count_activations(self, nodes: list[int]) -> int:
        """The steps of one that is composed or hand-written count once."""
        graph, scope = self._graph, self._graph.table.scope
        composed = {scope[x] for x in nodes if graph.called[x] is not graph.ops[x]}
        whole = sum(graph.ops[x] is self.activation[x] or x in self.hand_written for x in nodes)
        return len(composed) + whole

    def product_before(self, activation: int) -> int | None:
        """If there is nothing between them but a bias."""
        graph, value = self._graph, self.input_of(activation)
        if graph.meaning_of(value) is Meaning.ADD:
            value = max(graph.inputs[graph.producer[value]], key=self.is_deep.__getitem__)
        return graph.producer[value] if graph.meaning_of(value) in PRODUCTS else None

    def is_hinge(self, relu: int) -> bool:
        """Whether it is a term of the loss that is 0 once a margin is met, as `relu(1 - score)`."""
        graph, value = self._graph, self.input_of(relu)
        is_sum, result = graph.meaning_of(value) is Meaning.ADD, graph.outputs[relu][0]
        if not (is_sum or graph.meaning_of(value) is Meaning.SUBTRACT) or self.is_hidden[result]:
            return False
        added = graph.operands(graph.producer[value], "x", "y")[: 2 if is_sum else 1]
        return any((graph.constant(x) or 0) > 0 for x in added)

    @cached_property
    def is_fitted(self) -> bool:
        """Whether the loss is small in all its terms, and not by their cancelling."""
        return self._terms is not None and bool(self._graph.values.size[self._terms] < FITTED)

    @cached_property
    def is_mostly_fitted(self) -> bool:
        """Whether what is left of the loss is in a few samples, as it is with noisy labels."""
        if self.is_fitted or self._terms is None:
            return self.is_fitted
        size, terms = self._graph.values.size[self._terms], self._graph.array(self._terms)
        if terms is None or not terms.size or size >= MAX_MOSTLY_FITTED:
            return False
        return bool((abs(terms) < size / 4).mean() >= MIN_SMALL_TERMS)

    @cached_property
    def _terms(self) -> int | None:
        """The value that the loss is the sum or the mean of."""
        graph, count = self._graph, self._graph.table.count
        value = graph.targets[-1] if graph.targets else -1
        for _ in range(MAX_STEPS_TO_THE_TERMS):
            if value < 0 or graph.is_leaf(value) or count[value] > 1:
                break
            value = max(graph.inputs[graph.producer[value]], key=self.is_deep.__getitem__)
        if value < 0 or not self.is_deep[value] or not graph.values.known[value]:
            return None
        node = graph.producer[value]
        activation = self.activation_meaning(node)
        is_hinge = activation is Meaning.RELU and self.is_hinge(node)
        return value if is_hinge or not activation else None

    def _look_forward(self) -> None:
        graph, is_deep, weight = self._graph, self.is_deep, self.weight
        has_gradient, sources = graph.has_gradient, set(graph.sources)
        for node in self.nodes:
            inputs, meaning = graph.inputs[node], graph.meaning[node]
            if not inputs or node in graph.reads or graph.outputs[node][0] in sources:
                continue
            main, deep = inputs[0], False
            for value in inputs:
                if is_deep[value]:
                    main, deep = value, True
                    break
                if has_gradient[value] and not has_gradient[main]:
                    main = value
            if meaning in PRODUCTS:
                roles = graph.ops[node].roles
                x, y = inputs[roles.index("x")], inputs[roles.index("y")]
                is_x = (is_deep[x], has_gradient[y]) < (is_deep[y], has_gradient[x])
                main, deep = x if is_x else y, True
            elif not deep:  # One division may only scale a weight.
                divides = meaning is Meaning.DIVIDE
                again = divides and graph.meaning_of(*graph.operands(node, "x")) is meaning
                deep = again or meaning is Meaning.MULTIPLY or self.activation[node] is not None
            for output in graph.outputs[node]:
                is_deep[output], weight[output] = deep, weight[main]

    def _look_back(self) -> None:
        graph, is_hidden = self._graph, self.is_hidden
        for node in reversed(self.nodes):
            if graph.meaning[node] in PRODUCTS or is_hidden[graph.outputs[node][0]]:
                for value in graph.inputs[node]:
                    is_hidden[value] = True


def _hand_written_activations(graph: GraphIndex) -> Iterator[tuple[Meaning, list[int]]]:
    """`max(x, 0)` and `1 / (1 + exp(-x))`, with the nodes of each from the last to the first."""
    for node in graph.nodes_of(Meaning.MAXIMUM):
        if graph.called[node] is graph.ops[node] and 0 in map(graph.constant, graph.inputs[node]):
            yield Meaning.RELU, [node]
    for exp in graph.nodes_of(Meaning.EXP):
        if graph.called[exp] is not graph.ops[exp]:
            continue
        if (add := _user_with_one(graph, exp, Meaning.ADD)) is not None:
            last = _user_with_one(graph, add, Meaning.DIVIDE, Meaning.RECIPROCAL)
            if last is not None and graph.main_input(last) in graph.outputs[add]:
                yield Meaning.SIGMOID, [last, add, exp]


def _user_with_one(graph: GraphIndex, node: int, *meanings: Meaning) -> int | None:
    """A user of the node's result whose other operand, if it has one, is 1."""
    for result in graph.outputs[node]:
        for user in graph.users(result):
            if graph.meaning[user] in meanings and all(
                value == result or graph.constant(value) == 1 for value in graph.inputs[user]
            ):
                return user
    return None
