"""How our own ops are written in formulas."""

import re
from collections.abc import Sequence

from workbench import _core
from workbench._recording.dialect.expressions import (
    Binding,
    Text,
    applied,
    atom,
    infix,
    swaps_last_two,
)
from workbench._recording.rows import Node
from workbench._tensor.digits import number_text

_INFIX = {
    "add": "+",
    "subtract": "−",
    "multiply": "·",
    "divide": "/",
    "matmul": "@",
    "pow": "^",
    "equal": "=",
    "not_equal": "≠",
    "less": "<",
    "less_equal": "≤",
    "greater": ">",
    "greater_equal": "≥",
    "logical_and": "and",
    "logical_or": "or",
}
_SILENT = ("identity", "copy", "positive")


def notation(node: Node, operands: Sequence[Text]) -> Text:
    op = node.op
    if not _is_as_declared(node, len(operands)):
        return _applied(node, operands)
    if op in _INFIX:
        return infix(operands[0], _INFIX[op], operands[1])
    if op in _SILENT:
        return operands[0]
    if op == "negative":
        return -operands[0]
    if op == "square":
        return operands[0] ** 2
    if op == "permute_dims" and swaps_last_two(node.attrs["axes"]):
        return operands[0].T
    if op == "full":
        return atom(number_text(node.attrs["value"], str(node.attrs["dtype"])))
    if op.endswith("_slope") and op in _core.ops:  # Its name would only beg the question.
        formula = _core.ops[op]._descriptor["formula"]
        text = re.sub(r"\bx\b", lambda _: operands[0].at(Binding.ATOM), formula)
        return Text(re.sub(r"\(\(([^()]*)\)\)", r"(\1)", text), Binding.SUM)
    return _applied(node, operands)


def _is_as_declared(node: Node, count: int) -> bool:
    """A node from a file may lack what its op's notation needs."""
    if node.op == "full":
        return {"value", "dtype"} <= node.attrs.keys()
    axes = node.attrs.get("axes")
    has_axes = isinstance(axes, Sequence) and all(isinstance(axis, int) for axis in axes)
    return count > (node.op in _INFIX) and (has_axes or node.op != "permute_dims")


def _applied(node: Node, operands: Sequence[Text]) -> Text:
    # Only the attributes that say where an op works. The rest would crowd a formula.
    settings = {
        name: x[0] if name == "axis" and isinstance(x, tuple) and len(x) == 1 else x
        for name, x in node.attrs.items()
        if name in ("axis", "axes", "shape") and isinstance(x, int | tuple)
    }
    return applied(node.op, operands, **settings)
