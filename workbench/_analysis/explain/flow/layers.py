"""A recording read as a network: its weights, its layers and their activations."""

import itertools
from collections.abc import Iterator

import numpy as np

from workbench._analysis.explain.graph_index import GraphIndex
from workbench._recording.dialect.ops import Meaning, OpInfo

PRODUCTS = {Meaning.MATMUL, Meaning.CONVOLUTION}
RELUS = (Meaning.RELU, Meaning.CAPPED_RELU)
SIGMOIDS = (Meaning.SIGMOID, Meaning.TANH)
_ACTIVATIONS = {*RELUS, *SIGMOIDS, Meaning.CLIPPED_ACTIVATION, Meaning.ACTIVATION}
_WHOLE_LAYERS = {Meaning.ATTENTION, Meaning.FUSED_LAYER}
_SCALING_ROOTS = {Meaning.MULTIPLY: Meaning.RECIPROCAL_SQRT, Meaning.DIVIDE: Meaning.SQRT}
MAX_STEPS_TO_A_SKIP = 32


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
        self.activation = list(map(_activation, graph.ops, graph.called))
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
        composed = {
            scope[x] for x in nodes if graph.ops[x] is not self.activation[x] is graph.called[x]
        }
        whole = sum(graph.ops[x] is self.activation[x] or x in self.hand_written for x in nodes)
        return len(composed) + whole

    def product_before(self, activation: int) -> int | None:
        """If there is nothing between them but a bias."""
        graph = self._graph
        value = graph.behind_views(self.input_of(activation))
        if graph.meaning_of(value) is Meaning.ADD:
            value = max(graph.inputs[graph.producer[value]], key=self.is_deep.__getitem__)
            value = graph.behind_views(value)
        return graph.producer[value] if graph.meaning_of(value) in PRODUCTS else None

    def normalizes(self, node: int) -> bool:
        """Whether it is a step of a normalisation, or scales by a root, as one by hand does."""
        graph = self._graph
        if graph.called[node].meaning is Meaning.NORMALIZATION:
            return True
        root = _SCALING_ROOTS.get(graph.meaning[node])
        return root is not None and root in map(graph.meaning_of, graph.inputs[node])

    def is_hinge(self, relu: int) -> bool:
        """Whether it is a term of the loss that is 0 once a margin is met, as `relu(1 - score)`."""
        graph, value = self._graph, self.input_of(relu)
        is_sum, result = graph.meaning_of(value) is Meaning.ADD, graph.outputs[relu][0]
        if not (is_sum or graph.meaning_of(value) is Meaning.SUBTRACT) or self.is_hidden[result]:
            return False
        added = graph.operands(graph.producer[value], "x", "y")[: 2 if is_sum else 1]
        return any((graph.constant(x) or 0) > 0 for x in added)

    def is_in_residual_block(self, activation: int) -> bool:
        """Whether its input is a sum of branches, or a skip connection goes around it."""
        graph, own = self._graph, self.input_of(activation)
        if graph.meaning_of(own) is Meaning.ADD and len(self._branches(graph.producer[own])) > 1:
            return True
        before = {x for node in graph.upstream([own]) for x in graph.inputs[node]}
        nearby = itertools.islice(graph.downstream(activation), MAX_STEPS_TO_A_SKIP)
        sums = (node for node in nearby if graph.meaning[node] is Meaning.ADD)
        return any(before.intersection(self._branches(node)) for node in sums)

    def _branches(self, addition: int) -> list[int]:
        """Its operands, but for any bias."""
        count = self._graph.table.count
        sizes = count[self._graph.outputs[addition]]
        return [x for x in self._graph.inputs[addition] if count[x] in sizes]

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
                x, y = graph.operands(node, "x", "y")
                is_x = (is_deep[x], has_gradient[y]) < (is_deep[y], has_gradient[x])
                main, deep = x if is_x else y, True
            elif meaning in _WHOLE_LAYERS or meaning is Meaning.NORMALIZATION:
                deep = True
            elif not deep:  # One division may only scale a weight.
                divides = meaning is Meaning.DIVIDE
                again = divides and graph.meaning_of(*graph.operands(node, "x")) is meaning
                deep = again or meaning is Meaning.MULTIPLY or self.activation[node] is not None
            for output in graph.outputs[node]:
                is_deep[output], weight[output] = deep, weight[main]

    def _look_back(self) -> None:
        graph, is_hidden = self._graph, self.is_hidden
        for node in reversed(self.nodes):
            is_layer = graph.meaning[node] in PRODUCTS or graph.meaning[node] in _WHOLE_LAYERS
            if is_layer or any(is_hidden[output] for output in graph.outputs[node]):
                for value in graph.inputs[node]:
                    is_hidden[value] = True


def _activation(op: OpInfo, called: OpInfo) -> OpInfo | None:
    found = op if called.meaning is Meaning.FUSED_LAYER else called
    return found if found.meaning in _ACTIVATIONS else None


def _hand_written_activations(graph: GraphIndex) -> Iterator[tuple[Meaning, list[int]]]:
    """`max(x, 0)` and `1 / (1 + exp(-x))`, with the nodes of each from the last to the first."""
    for node in graph.nodes_of(Meaning.MAXIMUM, Meaning.CLIP):
        if graph.called[node] is graph.ops[node] and _is_bounded_below_by_zero(graph, node):
            yield Meaning.RELU, [node]
    for exp in graph.nodes_of(Meaning.EXP):
        if graph.called[exp] is not graph.ops[exp]:
            continue
        if (add := _user_with_one(graph, exp, Meaning.ADD)) is not None:
            last = _user_with_one(graph, add, Meaning.DIVIDE, Meaning.RECIPROCAL)
            if last is not None and graph.main_input(last) in graph.outputs[add]:
                yield Meaning.SIGMOID, [last, add, exp]


def _is_bounded_below_by_zero(graph: GraphIndex, node: int) -> bool:
    inputs = graph.inputs[node]
    if len(inputs) != 2 or not any(graph.is_zero(x) and not graph.has_gradient[x] for x in inputs):
        return False
    # A clip with one bound does not say which it is.
    result = graph.recording.summary(graph.outputs[node][0])
    return graph.meaning[node] is Meaning.MAXIMUM or bool(result and (result.min or 0) >= 0)


def _user_with_one(graph: GraphIndex, node: int, *meanings: Meaning) -> int | None:
    """A user of the node's result whose other operand, if it has one, is 1."""
    for result in graph.outputs[node]:
        for user in graph.users(result):
            if graph.meaning[user] in meanings and all(
                value == result or graph.constant(value) == 1 for value in graph.inputs[user]
            ):
                return user
    return None
