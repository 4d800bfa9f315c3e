"""Branches, loops, and the sequences that loops fill. They run as Python's own do."""

import itertools
from collections.abc import Sequence

import numpy as np

from workbench._core import DType, Tensor
from workbench._tensor import namespace as xp
from workbench.onnx._operators.shapes import split
from workbench.onnx._operators.table import implements
from workbench.onnx._values import Body, Known, Value, as_array, as_tensor


@implements("If")
def branch(condition: Value, *, then_branch: Body, else_branch: Body) -> tuple[Value, ...]:
    return tuple((then_branch if as_array(condition).item() else else_branch)())


@implements("Loop")
def loop(
    limit: int | None = None,
    condition: Value | None = None,
    *initial: Value,
    body: Body,
    outputs: int,
) -> tuple[Value, ...]:
    going = Known.of(np.array(True)) if condition is None else condition
    carried, rows = list(initial), []
    for turn in itertools.count() if limit is None else range(limit):
        if condition is not None and not as_array(going).item():
            break
        going, *results = body(Known.of(np.array(turn, np.int64)), going, *carried)
        carried = results[: len(initial)]
        rows.append(results[len(initial) :])
    return *carried, *map(xp.stack, _columns(rows, outputs - len(initial)))


@implements("Scan")
def scan(
    *operands: Value,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None = None,
    scan_input_directions: list[int] | None = None,
    scan_output_axes: list[int] | None = None,
    scan_output_directions: list[int] | None = None,
    outputs: int,
) -> tuple[Value, ...]:
    states = len(operands) - num_scan_inputs
    carried, rows = list(operands[:states]), []
    layouts = _layouts(scan_input_axes, scan_input_directions, num_scan_inputs)
    slices = [
        as_tensor(x).unstack(axis)[::order]
        for x, (axis, order) in zip(operands[states:], layouts, strict=True)
    ]
    for given in zip(*slices, strict=True):
        results = body(*carried, *given)
        carried = results[:states]
        rows.append(results[states:])
    layouts = _layouts(scan_output_axes, scan_output_directions, outputs - states)
    columns = zip(_columns(rows, outputs - states), layouts, strict=True)
    return *carried, *(xp.stack(column[::order], axis) for column, (axis, order) in columns)


def _layouts(
    axes: list[int] | None, directions: list[int] | None, count: int
) -> list[tuple[int, int]]:
    orders = [-1 if is_reversed else 1 for is_reversed in directions or [0] * count]
    return list(zip(axes or [0] * count, orders, strict=True))


def _columns(rows: Sequence[Sequence[Value]], count: int) -> list[list[Tensor]]:
    if count > 0 and not rows:
        raise NotImplementedError("it ran no steps, so the shapes of its outputs are unknown")
    return [[as_tensor(row[index]) for row in rows] for index in range(count)]


def _items(sequence: Value) -> list[Tensor]:
    if not isinstance(sequence, list):
        raise TypeError("needs a sequence, not a tensor")
    return sequence


@implements("SequenceEmpty")
def sequence_empty(*, dtype: DType | None = None) -> list[Tensor]:
    return []


@implements("SequenceConstruct")
def sequence_construct(*items: Tensor) -> list[Tensor]:
    return list(items)


@implements("SequenceInsert")
def sequence_insert(sequence: Value, item: Tensor, position: int | None = None) -> list[Tensor]:
    items = _items(sequence)
    at = len(items) if position is None else position
    return [*items[:at], item, *items[at:]]


@implements("SequenceAt")
def sequence_at(sequence: Value, position: int) -> Tensor:
    return _items(sequence)[position]


@implements("SequenceLength")
def sequence_length(sequence: Value) -> Known:
    return Known.of(np.array(len(_items(sequence)), np.int64))


@implements("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: int = 0) -> Tensor:
    return xp.stack(_items(sequence), axis) if new_axis else xp.concat(_items(sequence), axis)


@implements("SplitToSequence")
def split_to_sequence(
    x: Tensor, sizes: Value | None = None, *, axis: int = 0, keepdims: int = 1
) -> list[Tensor]:
    if sizes is None and not keepdims:
        return list(x.unstack(axis))
    given = 1 if sizes is None else as_array(sizes).tolist()
    if isinstance(given, list):
        return list(split(x, given, axis=axis, outputs=len(given)))
    return list(xp.split(x, list(range(given, x.shape[axis], given)), axis))
