"""A close look at one op: the element at which it went wrong, and its inputs there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.backward.rules import Call, is_withheld
from workbench._analysis.explain.survey import Survey, derivative_of, first
from workbench._analysis.tensor.in_place import widened
from workbench._core import ops

MAX_STEPS_TO_A_ZERO = 16
# A zero in the input of these does not explain one in the result.
_MAKING_THEIR_OWN_ZEROS = ("exp", "sigmoid", "softmax")


@dataclass(frozen=True)
class Spot:
    index: tuple[int, ...]
    result: complex
    operands: tuple[complex, ...] = ()
    """Only of an elementwise op."""
    seed: complex | None = None
    """The gradient that came in, for the rule of an elementwise op."""

    @property
    def operands_are_finite(self) -> bool:
        return bool(self.operands) and bool(np.isfinite([*self.operands, self.result]).all())


def is_elementwise(op: str) -> bool:
    return op == "astype" or derivative_of(op) == "elementwise"


def in_result(survey: Survey, node: int, value: int) -> Spot | None:
    """The first element that the op itself spoilt. None if the result was not kept."""
    if (result := survey.array(value)) is None:
        return None
    operands = _operands(survey, node, result.shape)
    fresh = ~np.isfinite(result)
    for operand in operands:
        fresh = fresh & np.isfinite(operand)
    choices = (fresh, np.isnan(result)) if operands else (np.isnan(result), fresh)
    where = next((x for x in choices if x.any()), ~np.isfinite(result))
    index = first(where)
    assert index is not None
    return Spot(index, result[index].item(), tuple(x[index].item() for x in operands))


def in_rule(survey: Survey, node: int, value: int) -> Spot | None:
    """The first element that the op's rule spoils in an input's gradient, by running the rule.

    None if it spoils none, or cannot be run.
    """
    recording, outputs = survey.recording, survey.outputs[node]
    seeds = [recording.gradient(output) for output in outputs]
    inputs = [x for x in map(recording.value, survey.inputs[node]) if x is not None]
    if len(inputs) < len(survey.inputs[node]) or is_withheld(recording, recording.nodes[node]):
        return None
    shape = recording.values[outputs[0]].shape
    if is_elementwise(survey.ops[node]):  # Or the terms would be summed over broadcast axes.
        inputs = [ops["broadcast_to"](x, shape) for x in inputs]
    wanted = [i for i, operand in enumerate(survey.inputs[node]) if operand == value]
    try:
        terms = Call(recording, recording.nodes[node], "reverse", inputs, seeds).derivatives(wanted)
    except Exception:  # A user's op or rule may raise anything.
        return None
    for term in (widened(term) for term in terms if term is not None):
        if (index := first(~np.isfinite(term))) is None:
            continue
        operands, result = _operands(survey, node, shape), survey.array(outputs[0])
        if not operands or result is None or seeds[0] is None:
            return Spot(index, term[index].item())
        there = tuple(x[index].item() for x in operands)
        return Spot(index, result[index].item(), there, widened(seeds[0])[index].item())
    return None


def at(survey: Survey, node: int, index: tuple[int, ...]) -> Spot | None:
    """An elementwise op's result and operands there, if it has such an element."""
    result = survey.array(survey.outputs[node][0])
    if result is None or result.ndim != len(index) or np.greater_equal(index, result.shape).any():
        return None
    operands = _operands(survey, node, result.shape)
    return Spot(index, result[index].item(), tuple(x[index].item() for x in operands))


def selected_branches(survey: Survey, node: int) -> list[int]:
    """Those of a `where` from which it took an element that is not finite."""
    branches = survey.inputs[node][1:]
    if not (operands := _operands(survey, node, None)):
        return [x for x in branches if survey.values.nonfinite[x]]
    condition, *arrays = operands
    taken = (condition != 0, condition == 0)
    return [
        branch
        for branch, array, there in zip(branches, arrays, taken, strict=True)
        if (there & ~np.isfinite(array)).any()
    ]


def empty_row(survey: Survey, node: int) -> str | None:
    """The first row of a softmax's input that is all -inf, written as a subscript."""
    if (scores := survey.array(survey.inputs[node][0])) is None:
        return None
    axis = survey.recording.nodes[node].attrs["axis"] % scores.ndim
    if (index := first(np.isneginf(scores).all(axis, keepdims=True))) is None:
        return None
    return f"[{', '.join(':' if i == axis else str(x) for i, x in enumerate(index))}]"


def maker_of_zero(survey: Survey, node: int) -> int | None:
    """The nearby op that made the zeros in this one's input, out of inputs that had none."""
    maker = None
    for _ in range(MAX_STEPS_TO_A_ZERO):
        inputs = [x for x in survey.inputs[node] if survey.table.inexact[x]]
        inputs = [x for x in inputs[::-1] if survey.values.zeros[x]]  # A divisor comes first.
        if not inputs:
            return maker
        if survey.is_leaf(inputs[0]):
            return None
        maker = node = survey.producer[inputs[0]]
        if survey.ops[maker] in _MAKING_THEIR_OWN_ZEROS:
            return maker
    return None


def _operands(survey: Survey, node: int, shape: tuple[int, ...] | None) -> list[NDArray[Any]]:
    """Those of an elementwise op, if all were kept."""
    if not is_elementwise(survey.ops[node]):
        return []
    arrays = [x for x in map(survey.array, survey.inputs[node]) if x is not None]
    if len(arrays) < len(survey.inputs[node]):
        return []
    return arrays if shape is None else [np.broadcast_to(x, shape) for x in arrays]
