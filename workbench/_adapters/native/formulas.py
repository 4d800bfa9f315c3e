"""How our own ops are written in formulas.

An operand has a shape only inside a rule. There, what changes nothing is left out. The title of a
step has only names, and is written as the user wrote it.
"""

import contextlib
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from workbench import _core
from workbench._recording.dialect.expressions import (
    MISFITS,
    Binding,
    Text,
    applied,
    atom,
    indexed,
    infix,
    linear,
    raised,
    setting,
    swaps_last_two,
)
from workbench._recording.rows import Node
from workbench._tensor.digits import number_text

_INFIX = {
    "add": "+",
    "subtract": "−",
    "multiply": "·",
    "multiply_no_nan": "·",
    "divide": "/",
    "matmul": "@",
    "equal": "=",
    "not_equal": "≠",
    "less": "<",
    "less_equal": "≤",
    "greater": ">",
    "greater_equal": "≥",
    "logical_and": "and",
    "logical_or": "or",
}
_SIMPLIFYING: dict[str, Callable[[Text, Text], Text]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
}
_PLACED = "The gradient goes back to where its elements were taken from, with zeros elsewhere."
_NOTES = {
    "convolve_to_input": "Each element gets the gradients of those that it went into, times the "
    "weights that multiplied it.",
    "convolve_to_weight": "Each weight gets the sum, over the batch and all positions, of the "
    "element that it multiplied times the gradient of the element that this went into.",
    "pool_spread": "Each element of the gradient goes to the largest element of its window.",
}


def notation(node: Node, operands: Sequence[Text]) -> Text:
    with contextlib.suppress(*MISFITS):  # A node from a file may lack what its notation needs.
        if written := _special(node.op, operands, dict(node.attrs)):
            return written
    return _applied(node, operands).noting(_NOTES.get(node.op))


def _special(op: str, operands: Sequence[Text], attrs: dict[str, Any]) -> Text | None:
    if op in _SIMPLIFYING and operands[0].shape is not None:
        return _SIMPLIFYING[op](*operands)
    if op in _INFIX:
        return infix(operands[0], _INFIX[op], operands[1])
    if op.endswith("_slope") and op in _core.ops:  # Its name would only beg the question.
        formula = _core.ops[op]._descriptor["formula"].replace("σ", "sigmoid").replace("-", "−")
        text = re.sub(r"\bx\b", lambda _: operands[0].at(Binding.ATOM), formula)
        binding = Binding.SUM if " + " in formula else Binding.PRODUCT
        return Text(re.sub(r"\(\(([^()]*)\)\)", r"(\1)", text), binding)
    return _WRITERS[op](*operands, **attrs) if op in _WRITERS else None


def _applied(node: Node, operands: Sequence[Text]) -> Text:
    # Only the attributes that say where an op works. The rest would crowd a formula.
    settings = {
        name: setting(name, x)
        for name, x in node.attrs.items()
        if name in ("axis", "axes", "shape", "keepdims") and isinstance(x, int | tuple)
        if x is not False
    }
    return applied(node.op, operands, **settings)


def _sum(x: Text, axis: int | tuple[int, ...] | None, keepdims: bool) -> Text:
    is_whole = axis is None or (x.shape and isinstance(axis, tuple) and len(axis) == len(x.shape))
    settings = {} if is_whole and not keepdims else {"axis": setting("axis", axis)}
    return linear("sum", x, **settings, **{"keepdims": True} if keepdims else {})


def _resized(function: str) -> Callable[..., Text]:
    def write(x: Text, shape: tuple[int, ...]) -> Text:
        is_same = x.shape == shape or (x.shape is not None and x.text == "0")
        return x if is_same else applied(function, [x, Text(setting("shape", shape))])

    return write


def _cast(x: Text, dtype: object) -> Text:
    """A rule widens its operands and narrows its result, which changes no formula."""
    is_silent = x.shape is not None and "float" in str(dtype)
    return x if is_silent else applied("astype", [x, Text(str(dtype))])


def _updated(x: Text, key: Sequence[object], method: str, values: Text) -> Text:
    """As JAX writes it, since an assignment is no expression."""
    is_blank = x.text == "0"
    place = indexed(Text(f"{'zeros' if is_blank else x.at(Binding.ATOM)}.at"), key)
    return Text(f"{place}.{method}({values})", note=_PLACED if is_blank else None)


_WRITERS: dict[str, Callable[..., Text | None]] = {
    **dict.fromkeys(["identity", "copy", "positive"], lambda x, **_: x),
    "negative": operator.neg,
    "square": lambda x: x**2,
    "pow": raised,
    "reciprocal": lambda x: infix(1, "/", x),
    "permute_dims": lambda x, axes: x.T if swaps_last_two(axes) else None,
    "full": lambda value, dtype, **_: atom(number_text(value, str(dtype))),
    "sum": _sum,
    "reshape": _resized("reshape"),
    "broadcast_to": _resized("broadcast_to"),
    "astype": _cast,
    "slice": lambda x, key: indexed(x, key),
    "gather": lambda x, *indices, wrap: indexed(x, indices),
    "slice_update": lambda x, values, key: _updated(x, key, "set", values),
    "scatter": lambda x, values, *indices, wrap: _updated(x, indices, "set", values),
    "index_add": lambda x, values, *indices, wrap: _updated(x, indices, "add", values),
}
