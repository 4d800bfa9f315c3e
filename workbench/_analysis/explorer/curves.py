"""The graph of an elementwise function and of its derivative."""

from typing import NamedTuple

import numpy as np

from workbench._adapters.samples import Array, Shape
from workbench._analysis.explorer.call import Call, Input
from workbench._analysis.explorer.evaluation import Evaluation

POINTS = 161
MAX_CURVES = 3
MAX_MARKS = 64


class Curve(NamedTuple):
    """The result as one input varies, while the others stay at the elements in `held`."""

    along: Input
    held: dict[Input, Array]
    x: Array
    y: Array
    slope: Array
    marks: list[tuple[int, float, float]]  # A position in the result, and its point.


def curves(call: Call, evaluation: Evaluation, near: Shape) -> list[Curve]:
    """One for each real input, through the result's element that is broadcast from index `near`.

    There are none unless the function is elementwise. That is found by trying it, so that composed
    ops and users' functions have curves too.
    """
    result, *others = evaluation.results.values()
    if others or result.size == 0 or result.dtype.kind != "f":
        return []
    padded = ((0,) * result.ndim + near)[len(near) :]
    index = tuple(min(i, size - 1) for i, size in zip(padded, result.shape, strict=True))
    varying = [each for each in call.inputs if each.array.dtype.kind == "f"]
    try:
        if np.broadcast_shapes(*(each.array.shape for each in call.inputs)) != result.shape:
            return []
        return [_curve(call, along, result, index) for along in varying[:MAX_CURVES]]
    except Exception:  # Whatever it raises on a vector, it is not elementwise.
        return []


def _curve(call: Call, along: Input, result: Array, index: Shape) -> Curve:
    spread = {each: np.broadcast_to(each.array, result.shape) for each in call.inputs}
    held = {each: array[index] for each, array in spread.items() if each is not along}

    def sweep(x: Array) -> tuple[Array, Evaluation]:
        arrays = {each: np.full(x.shape, element) for each, element in held.items()}
        evaluation = Evaluation(call, arrays | {along: x})
        (y,) = evaluation.results.values()
        return y, evaluation

    positions = (
        [int(np.ravel_multi_index(index, result.shape))]
        if held and index
        else list(range(min(result.size, MAX_MARKS)))
    )
    marked_x, marked_y = spread[along].flat[positions], result.flat[positions]
    x = _span(marked_x)
    y, evaluation = sweep(x)
    # An elementwise function gives the same for an element wherever it lies, and whatever beside.
    shuffled, _ = sweep(np.concatenate([x[::-2], marked_x]))
    expected = np.concatenate([y[::-2], marked_y])
    if not np.allclose(shuffled, expected, rtol=1e-3, atol=1e-6, equal_nan=True):
        raise ValueError("not elementwise")
    marks = list(zip(positions, marked_x.tolist(), marked_y.tolist(), strict=True))
    return Curve(along, held, x, y, evaluation.gradient()[along], marks)


def _span(elements: Array) -> Array:
    """Symmetric about zero and wide enough for the elements. It doubles, so it seldom moves."""
    largest = float(np.abs(elements[np.isfinite(elements)]).max(initial=4))
    reach = min(2.0 ** min(np.ceil(np.log2(largest)), 1000), float(np.finfo(elements.dtype).max))
    return np.asarray(np.linspace(-1, 1, POINTS) * reach, elements.dtype)
