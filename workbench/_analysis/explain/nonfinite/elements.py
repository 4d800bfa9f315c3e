"""A close look at one op: the element at which it went wrong, and its inputs there."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.backward.rules import is_withheld, rule_of
from workbench._analysis.explain.graph_index import GraphIndex, first
from workbench._analysis.tensor.in_place import widened
from workbench._recording.dialect.ops import Meaning, OpInfo

MAX_STEPS_TO_A_ZERO = 16
LOGS = (Meaning.LOG, Meaning.LOG1P)
DIVISIONS = (Meaning.DIVIDE, Meaning.RECIPROCAL, Meaning.FLOOR_DIVIDE, Meaning.REMAINDER)
ROOTS = (Meaning.SQRT, Meaning.RECIPROCAL_SQRT)
ARCS = (Meaning.ARC, Meaning.ARCCOSH)
# These are not finite, or not smooth, everywhere.
PARTIAL = (*ROOTS, Meaning.POWER, *LOGS, *DIVISIONS, *ARCS)


@dataclass(frozen=True)
class Element:
    index: tuple[int, ...]
    result: complex
    operands: tuple[complex, ...] = ()
    """Only of an elementwise op."""
    seed: complex | None = None
    """The gradient that came in, for the rule of an elementwise op."""

    @property
    def operands_are_finite(self) -> bool:
        return bool(self.operands) and bool(np.isfinite([*self.operands, self.result]).all())


def in_result(graph: GraphIndex, node: int, value: int) -> Element | None:
    """The first element that the op itself made not finite. None if the result was not kept."""
    if (result := graph.array(value)) is None:
        return None
    operands = _operands(graph, node, result.shape)
    fresh = ~np.isfinite(result)
    for operand in operands:
        fresh = fresh & np.isfinite(operand)
    choices = (fresh, np.isnan(result)) if operands else (np.isnan(result), fresh)
    where = next((x for x in choices if x.any()), ~np.isfinite(result))
    index = first(where)
    assert index is not None
    return Element(index, result[index].item(), tuple(x[index].item() for x in operands))


def in_rule(graph: GraphIndex, node: int, value: int) -> Element | None:
    """The first element of an input's gradient that the op's rule made not finite, if any is."""
    for term in _terms(graph, node, value):
        if (index := first(~np.isfinite(term))) is None:
            continue
        seeds = graph.array(graph.outputs[node][0], "gradient")
        found = at(graph, node, index) if graph.ops[node].is_elementwise else None
        if found is None or seeds is None:
            return Element(index, term[index].item())
        return replace(found, seed=seeds[index].item())
    return None


def _terms(graph: GraphIndex, node: int, value: int) -> list[NDArray[Any]]:
    """What the node added to the value's gradient, as well as that can be known."""
    if (recorded := graph.terms(node, value)) is not None:
        arrays = (x for x in map(graph.array, recorded) if x is not None)
        return [_before_summing(graph, node, term) for term in arrays]
    return (_terms_run_again if graph.dialect(node).rule else _likely_terms)(graph, node, value)


def _before_summing(graph: GraphIndex, node: int, term: NDArray[Any]) -> NDArray[Any]:
    """A broadcast operand's term in the shape of the result, bad only where likeliest."""
    result = graph.array(graph.outputs[node][0]) if graph.ops[node].is_elementwise else None
    if result is None or result.shape == term.shape:
        return term
    spread, operands = np.broadcast_to(term, result.shape), _operands(graph, node, result.shape)
    if not operands:
        return spread
    is_odd = ~np.isfinite([result, *operands]).all(0) | _is_pole(graph.ops[node], operands)
    if graph.meaning[node] is Meaning.POWER:  # The slope in the exponent needs the base's log.
        is_odd |= operands[graph.ops[node].main_input].real < 0
    return np.where(is_odd, spread, 0) if (is_odd & ~np.isfinite(spread)).any() else spread


def _is_pole(op: OpInfo, operands: list[NDArray[Any]]) -> NDArray[np.bool]:
    pole = 1 if op.meaning in ARCS else 0
    return np.asarray((abs(operands[op.main_input]) == pole) & (op.meaning in PARTIAL))


def _terms_run_again(graph: GraphIndex, node: int, value: int) -> list[NDArray[Any]]:
    """What the rule gives the value when it is run again, if it can be."""
    recording, outputs = graph.recording, graph.outputs[node]
    seeds = [recording.gradient(output) for output in outputs]
    inputs = [x for x in map(recording.value, graph.inputs[node]) if x is not None]
    if len(inputs) < len(graph.inputs[node]) or is_withheld(recording, recording.nodes[node]):
        return []
    if graph.ops[node].is_elementwise:  # Or the terms would be summed over broadcast axes.
        inputs = [x.broadcast_to(recording.values[outputs[0]].shape) for x in inputs]
    wanted = [i for i, operand in enumerate(graph.inputs[node]) if operand == value]
    try:
        rule = rule_of(recording, recording.nodes[node], "reverse", inputs, seeds)
        terms = rule.derivatives(wanted)
    except Exception:  # A user's op or rule may raise anything.
        return []
    return [widened(term) for term in terms if term is not None]


def _likely_terms(graph: GraphIndex, node: int, value: int) -> list[NDArray[Any]]:
    """The whole gradient. If other ops add to it, only where this one's slope is not finite."""
    op, total = graph.ops[node], graph.array(value, "gradient")
    shape = graph.recording.values[graph.outputs[node][0]].shape
    if total is None or total.shape != shape or not (operands := _operands(graph, node, shape)):
        return []
    is_alone = len({*graph.users(value)}) == 1
    return [total if is_alone else np.where(_is_pole(op, operands), total, 0)]


def at(graph: GraphIndex, node: int, index: tuple[int, ...]) -> Element | None:
    """An elementwise op's result and operands there, if it has such an element."""
    result = graph.array(graph.outputs[node][0])
    if result is None or result.ndim != len(index) or np.greater_equal(index, result.shape).any():
        return None
    operands = _operands(graph, node, result.shape)
    return Element(index, result[index].item(), tuple(x[index].item() for x in operands))


def selected_branches(graph: GraphIndex, node: int) -> list[int]:
    """Those of a `where` from which it took an element that is not finite."""
    condition, *branches = graph.operands(node, "condition", "x", "y")
    if not (operands := _operands(graph, node, None)):
        return [x for x in branches if graph.values.nonfinite[x]]
    arrays = dict(zip(graph.inputs[node], operands, strict=True))
    taken = zip(branches, (arrays[condition] != 0, arrays[condition] == 0), strict=True)
    return [x for x, there in taken if (there & ~np.isfinite(arrays[x])).any()]


def empty_row(graph: GraphIndex, node: int) -> str | None:
    """Of a softmax: the first row of its input that is all -inf, written as a subscript."""
    is_softmax = graph.meaning[node] in (Meaning.SOFTMAX, Meaning.LOG_SOFTMAX)
    if not is_softmax or (scores := graph.array(graph.main_input(node))) is None:
        return None
    scores = np.atleast_1d(scores)
    axis = graph.axis(node) % scores.ndim
    if (index := first(np.isneginf(scores).all(axis, keepdims=True))) is None:
        return None
    return f"[{', '.join(':' if i == axis else str(x) for i, x in enumerate(index))}]"


def maker_of_zero(graph: GraphIndex, node: int) -> int | None:
    """The nearby op that made the zeros in this one's input, out of inputs that had none."""
    maker = None
    for _ in range(MAX_STEPS_TO_A_ZERO):
        inputs = [*graph.operands(node, "divisor"), *reversed(graph.inputs[node])]
        inputs = [x for x in inputs if graph.table.inexact[x] and graph.values.zeros[x]]
        if not inputs:
            return maker
        if graph.is_leaf(inputs[0]):
            return None
        maker = node = graph.producer[inputs[0]]
        # A zero in the input of these does not explain one in the result.
        if graph.meaning[maker] in (Meaning.EXP, Meaning.SIGMOID, Meaning.SOFTMAX):
            return maker
    return None


def _operands(graph: GraphIndex, node: int, shape: tuple[int, ...] | None) -> list[NDArray[Any]]:
    """Those of an elementwise op, if all were kept."""
    if not graph.ops[node].is_elementwise:
        return []
    arrays = [x for x in map(graph.array, graph.inputs[node]) if x is not None]
    if len(arrays) < len(graph.inputs[node]):
        return []
    return arrays if shape is None else [np.broadcast_to(x, shape) for x in arrays]
