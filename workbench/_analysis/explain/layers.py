"""A recording read as a network: its weights, its layers and the loss on top."""

from functools import cached_property

import numpy as np

from workbench._analysis.explain import hand_written
from workbench._analysis.explain.survey import Survey

PRODUCTS = ("matmul", "convolve")
_MIXING = (*PRODUCTS, "multiply")
_ACTIVATIONS = {
    *("relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "softplus"),
    *("sigmoid", "tanh", "hardtanh", "hardsigmoid", "hardswish", "erf", "sin", "cos"),
}
# The root mean square of a loss's terms, below which the model has learnt its data.
FITTED = 0.02
LARGEST_MOSTLY_FITTED, MAX_TERMS = 1, 0.75
MAX_STEPS_TO_THE_TERMS = 16


class Layers:
    """Only of the ops that the backward pass went through, if there was one."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        table = survey.table
        self.nodes: list[int] = np.flatnonzero(
            survey.making(survey.gradients.exists)
            if survey.has_backward_pass
            else survey.making(table.inexact) & ~table.for_tangent
        ).tolist()
        self.activation = [op if op in _ACTIVATIONS else None for op in survey.called]
        """By node, the activation that it is, or is a step of."""
        self.spelt_out: dict[int, list[int]] = {}
        """The steps of each hand-written activation, by the last of them."""
        for name, nodes in hand_written.activations(survey):
            self.spelt_out[nodes[0]] = nodes
            for node in nodes:
                self.activation[node] = name
        self.is_deep = [False] * len(survey.producer)
        """By value, whether it has been through a layer. Weights and data have not."""
        self.weight = list(range(len(survey.producer)))
        """By value, the weight of the latest product before it, or else the leaf it comes from."""
        self.is_hidden = [False] * len(survey.producer)
        """By value, whether a product follows. The last activation and the loss have none."""
        self._look_forward()
        self._look_back()

    def name(self, value: int) -> str | None:
        """Of the layer that a value comes out of."""
        weight = self.weight[value]
        return self._survey.name(weight) if self._survey.has_gradient[weight] else None

    def input_of(self, activation: int) -> int:
        first = self.spelt_out.get(activation, [activation])[-1]
        return max(self._survey.inputs[first], key=lambda x: self._survey.constant(x) is None)

    def count_activations(self, nodes: list[int]) -> int:
        """The steps of one that is composed or hand-written count once."""
        survey, scope = self._survey, self._survey.table.scope
        composed = {scope[x] for x in nodes if survey.called[x] != survey.ops[x]}
        whole = sum(survey.ops[x] == self.activation[x] or x in self.spelt_out for x in nodes)
        return len(composed) + whole

    def product_before(self, activation: int) -> int | None:
        """If there is nothing between them but a bias."""
        survey, value = self._survey, self.input_of(activation)
        if survey.op_of(value) == "add":
            value = max(survey.inputs[survey.producer[value]], key=self.is_deep.__getitem__)
        return survey.producer[value] if survey.op_of(value) in PRODUCTS else None

    def is_hinge(self, relu: int) -> bool:
        """Whether it is a term of the loss that is 0 once a margin is met, as `relu(1 - score)`."""
        survey, value = self._survey, self.input_of(relu)
        op = survey.op_of(value)
        if op not in ("add", "subtract") or self.is_hidden[survey.outputs[relu][0]]:
            return False
        added = survey.inputs[survey.producer[value]][: 1 if op == "subtract" else 2]
        return any((survey.constant(x) or 0) > 0 for x in added)

    @cached_property
    def is_fitted(self) -> bool:
        """Whether the loss is small in all its terms, and not by their cancelling."""
        return self._terms is not None and bool(self._survey.values.size[self._terms] < FITTED)

    @cached_property
    def is_mostly_fitted(self) -> bool:
        """Whether what is left of the loss is in a few samples, as it is with noisy labels."""
        if self.is_fitted or self._terms is None:
            return self.is_fitted
        size, terms = self._survey.values.size[self._terms], self._survey.array(self._terms)
        if terms is None or not terms.size or size >= LARGEST_MOSTLY_FITTED:
            return False
        return bool((abs(terms) < size / 4).mean() >= MAX_TERMS)

    @cached_property
    def _terms(self) -> int | None:
        """The value that the loss is the sum or the mean of."""
        survey, count = self._survey, self._survey.table.count
        value = survey.targets[-1] if survey.targets else -1
        for _ in range(MAX_STEPS_TO_THE_TERMS):
            if value < 0 or survey.is_leaf(value) or count[value] > 1:
                break
            value = max(survey.inputs[survey.producer[value]], key=self.is_deep.__getitem__)
        if value < 0 or not self.is_deep[value] or not survey.values.known[value]:
            return None
        node = survey.producer[value]
        activation = self.activation[node]
        return value if not activation or (activation == "relu" and self.is_hinge(node)) else None

    def _look_forward(self) -> None:
        survey, is_deep, weight = self._survey, self.is_deep, self.weight
        ops, has_gradient, sources = survey.ops, survey.has_gradient, set(survey.sources)
        for node in self.nodes:
            inputs, op = survey.inputs[node], ops[node]
            if not inputs or op == "read" or survey.outputs[node][0] in sources:
                continue
            main, deep = inputs[0], False
            for value in inputs:
                if is_deep[value]:
                    main, deep = value, True
                    break
                if has_gradient[value] and not has_gradient[main]:
                    main = value
            if op in PRODUCTS:
                left, right = inputs
                is_left = (is_deep[left], has_gradient[right]) < (
                    is_deep[right],
                    has_gradient[left],
                )
                main = left if is_left else right
            if not deep:  # One division may only scale a weight.
                divides_again = op == "divide" and survey.op_of(inputs[0]) == op
                deep = op in _MIXING or divides_again or self.activation[node] is not None
            for output in survey.outputs[node]:
                is_deep[output], weight[output] = deep, weight[main]

    def _look_back(self) -> None:
        survey, is_hidden = self._survey, self.is_hidden
        for node in reversed(self.nodes):
            if survey.ops[node] in PRODUCTS or is_hidden[survey.outputs[node][0]]:
                for value in survey.inputs[node]:
                    is_hidden[value] = True
