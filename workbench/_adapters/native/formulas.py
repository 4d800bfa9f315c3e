"""Writes recorded ops as the formula that a person would put on a board."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from workbench import _core
from workbench._recording.dialect.rules import Leaf, call_text
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor.digits import number_text

MAX_CHARACTERS = 240


class Binding(IntEnum):
    """How tightly an expression holds together."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


class Text(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


_INFIX = {
    "add": ("+", Binding.SUM),
    "subtract": ("−", Binding.SUM),
    "multiply": ("·", Binding.PRODUCT),
    "divide": ("/", Binding.PRODUCT),
    "matmul": ("@", Binding.PRODUCT),
    "pow": ("^", Binding.POWER),
    "equal": ("=", Binding.COMPARISON),
    "not_equal": ("≠", Binding.COMPARISON),
    "less": ("<", Binding.COMPARISON),
    "less_equal": ("≤", Binding.COMPARISON),
    "greater": (">", Binding.COMPARISON),
    "greater_equal": ("≥", Binding.COMPARISON),
    "logical_and": ("and", Binding.COMPARISON),
    "logical_or": ("or", Binding.COMPARISON),
}
_SILENT = ("identity", "copy", "positive")


class TracedFormula:
    """The ops of `trace` that lead from some leaves to a result. No result stands for zero."""

    def __init__(self, trace: Recording, result: int | None, leaves: Mapping[int, Leaf]) -> None:
        self._result = result
        self._leaves: dict[int, Leaf] = {}
        self._constants: dict[int, Text] = {}
        nodes: dict[int, Node] = {}
        waiting = [] if result is None else [result]
        while waiting:
            if (value := waiting.pop()) in leaves:
                self._leaves[value] = leaves[value]
            elif (producer := trace.values[value].producer) is None:
                self._constants[value] = _constant(trace, value)
            elif producer not in nodes:
                nodes[producer] = trace.nodes[producer]
                waiting += nodes[producer].inputs
        self._nodes = [nodes[index] for index in sorted(nodes)]
        self.reads = set(self._leaves.values())

    def written(self, spell: Callable[[Leaf], str]) -> str:
        texts = self._constants | {id: atom(spell(leaf)) for id, leaf in self._leaves.items()}
        for node in self._nodes:
            text = call(node, [texts[value] for value in node.inputs])
            for i, value in enumerate(node.outputs):
                several = len(node.outputs) > 1
                texts.setdefault(value, Text(f"{text.text}[{i}]") if several else text)
        return "0" if self._result is None else texts[self._result].text


def atom(text: str) -> Text:
    """A name or a number. A negative one needs brackets wherever a sum does."""
    signed = text.startswith(("-", "−")) or (text.endswith("j") and text[0].isdigit())
    return Text(text.replace("-", "−"), Binding.SUM if signed else Binding.ATOM)


def call(node: Node, operands: Sequence[Text]) -> Text:
    """One op on the given operands."""
    made = _call(node, operands)
    # A rule that uses a value twice at every turn would double in length each time.
    return made if len(made.text) <= MAX_CHARACTERS else Text(f"{node.op}(…)")


def _call(node: Node, operands: Sequence[Text]) -> Text:
    op = node.op
    if not _is_as_declared(node, len(operands)):
        return _applied(node, operands)
    if op in _INFIX:
        sign, binding = _INFIX[op]
        left = operands[0].at(binding + (binding in (Binding.POWER, Binding.COMPARISON)))
        return Text(f"{left} {sign} {operands[1].at(binding + 1)}", binding)
    if op in _SILENT:
        return operands[0]
    if op == "negative":
        return Text(f"−{operands[0].at(Binding.PRODUCT)}", Binding.SUM)
    if op == "square":
        return Text(f"{operands[0].at(Binding.ATOM)}²", Binding.POWER)
    if op == "permute_dims" and _swaps_last_two(node.attrs["axes"]):
        return Text(f"{operands[0].at(Binding.ATOM)}ᵀ", Binding.POWER)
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
    settings = [
        f"{name}={x[0] if name == 'axis' and isinstance(x, tuple) and len(x) == 1 else x}"
        for name, x in node.attrs.items()
        if name in ("axis", "axes", "shape") and isinstance(x, int | tuple)
    ]
    return Text(call_text(node.op, [operand.text for operand in operands], settings))


def _swaps_last_two(axes: Sequence[int]) -> bool:
    rank = len(axes)
    return rank > 1 and [axis % rank for axis in axes] == [*range(rank - 2), rank - 1, rank - 2]


def _constant(trace: Recording, value: int) -> Text:
    summary, dtype = trace.summary(value), trace.values[value].dtype
    if summary is None or summary.min is None or dtype.startswith("complex"):
        return Text("constant")
    uniform = summary.min == summary.max and not summary.nans + summary.infs
    return atom(number_text(summary.min, dtype)) if uniform else Text("constant")
