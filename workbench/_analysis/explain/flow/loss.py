"""Whether a model has learnt its data, judged by the terms that its loss sums or averages."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.explain.flow.layers import Layers
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._recording.dialect.ops import Meaning

# The root mean square of the terms, below which the model has learnt its data.
FITTED = 0.02
MAX_MOSTLY_FITTED, MIN_SMALL_TERMS = 1, 0.75
MAX_STEPS_TO_THE_TERMS = 16
FUSED_LOSSES = (
    Meaning.CROSS_ENTROPY,
    Meaning.BINARY_CROSS_ENTROPY,
    Meaning.LOGISTIC_LOSS,
    Meaning.REGRESSION_LOSS,
)


class Loss:
    def __init__(self, graph: GraphIndex, layers: Layers) -> None:
        self._graph, self._layers = graph, layers

    @cached_property
    def is_fitted(self) -> bool:
        """Whether it is small in all its terms, and not by their cancelling."""
        return self._size < FITTED

    @cached_property
    def is_mostly_fitted(self) -> bool:
        """Whether what is left of it is in a few samples, as it is with noisy labels."""
        if self.is_fitted or not self._size < MAX_MOSTLY_FITTED or self._terms is None:
            return self.is_fitted
        return bool((abs(self._terms) < self._size / 4).mean() >= MIN_SMALL_TERMS)

    @cached_property
    def _size(self) -> float:
        """The root mean square of the terms, or infinity if that is not known."""
        if self._value is not None and self._graph.table.count[self._value] > 1:
            return float(self._graph.values.size[self._value])
        return np.inf if self._terms is None else float(np.sqrt(np.mean(abs(self._terms) ** 2)))

    @cached_property
    def _terms(self) -> NDArray[Any] | None:
        graph, value = self._graph, self._value
        if value is None:
            return None
        is_reduced = graph.table.count[value] == 1 and graph.meaning_of(value) in FUSED_LOSSES
        terms = _terms_within(graph, graph.producer[value]) if is_reduced else graph.array(value)
        return terms if terms is not None and terms.size else None

    @cached_property
    def _value(self) -> int | None:
        """What the loss is the sum or the mean of, or else the result of a fused loss."""
        graph, layers = self._graph, self._layers
        value = graph.targets[-1] if graph.targets else -1
        for _ in range(MAX_STEPS_TO_THE_TERMS):
            if value < 0 or graph.is_leaf(value) or graph.table.count[value] > 1:
                break
            inputs = graph.inputs[graph.producer[value]]
            if not inputs or graph.meaning_of(value) in FUSED_LOSSES:
                break
            value = max(inputs, key=layers.is_deep.__getitem__)
        if value < 0 or not layers.is_deep[value] or not graph.values.known[value]:
            return None
        node = graph.producer[value]
        activation = layers.activation_meaning(node)
        is_hinge = activation is Meaning.RELU and layers.is_hinge(node)
        return value if is_hinge or not activation else None


def _terms_within(graph: GraphIndex, node: int) -> NDArray[Any] | None:
    """Those of a fused loss, which the recording does not hold. Its weights are left out."""
    x, y = map(graph.array, graph.operands(node, "x", "y"))
    if x is None or y is None or not (x.size and y.size):
        return None
    meaning = graph.meaning[node]
    if meaning is Meaning.CROSS_ENTROPY:
        return _negative_log_likelihoods(np.atleast_2d(x), y)
    with np.errstate(all="ignore"):
        if meaning is Meaning.REGRESSION_LOSS:
            return np.asarray((x - y) ** 2)
        if meaning is Meaning.LOGISTIC_LOSS:
            return np.asarray(np.logaddexp(0, x) - x * y)
        return np.asarray(-np.log(1 - abs(x - y)))  # Exact for labels of 0 and 1.


def _negative_log_likelihoods(scores: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any] | None:
    """The classes lie along axis 1. A label that names none of them is one to be ignored."""
    rows = np.moveaxis(scores, 1, -1).reshape(-1, scores.shape[1])
    if len(rows) != labels.size:
        return None
    classes = labels.reshape(-1).astype(int)
    (counted,) = np.nonzero((classes >= 0) & (classes < rows.shape[1]))
    return np.asarray(-rows[counted, classes[counted]])
