"""What the values around one op are called in its formulas."""

import contextlib
from typing import Any

from workbench._analysis.graph import formulas
from workbench._analysis.graph.formulas import MAX_OPERANDS, Leaf
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor import op_table

LONGEST_SYMBOL = 24
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Symbols:
    """The user's names for an op's operands and results, or numbers where those fail."""

    def __init__(self, recording: Recording, node: Node, reverse: bool, several: bool) -> None:
        self._node, self._reverse, self._several = node, reverse, several
        self._descriptor: dict[str, Any] = {}
        with contextlib.suppress(ValueError):
            self._descriptor = op_table.find(node.op)._descriptor
        values = dict.fromkeys([*arguments(node)[:MAX_OPERANDS], *node.outputs[:MAX_OPERANDS]])
        self._names = {id: _numbered(id) for id in (*node.inputs, *node.outputs)}
        # In `h = tanh(h)` two values have one name, so primes tell them apart.
        taken = {"g"} if reverse else set()
        for value in values:
            name = _name(recording, value) or self._names[value]
            while name in taken:
                name += "\N{PRIME}"
            taken.add(name)
            self._names[value] = name

    def of(self, leaf: Leaf) -> str:
        if leaf.role == "seed" and self._reverse:
            return f"g{leaf.position}" if self._several else "g"
        among = self._node.outputs if leaf.role == "output" else self._node.inputs
        return "d" * (leaf.role == "seed") + self._names[among[leaf.position]]

    def outgoing(self, position: int) -> str:
        if self._reverse:
            return f"∂L/∂{self.of(Leaf('input', position))}"
        return f"d{self.of(Leaf('output', position))}"

    def call(self) -> str:
        node = self._node
        results = [self._names[value] for value in node.outputs[:MAX_OPERANDS]]
        results += ["…"] * (len(node.outputs) > MAX_OPERANDS)
        operands = [formulas.atom(self._names[value]) for value in arguments(node)]
        if node.op == "custom_gradient":  # Its scope is named after the user's function.
            name = node.scope[-1].name[:LONGEST_SYMBOL] if node.scope else ""
            made = formulas.applied(name if name.isidentifier() else node.op, operands)
        else:
            made = formulas.call(node, operands)
        return f"{', '.join(results)} = {made.text}"

    def definition(self) -> str | None:
        """The op's own formula, unless the call says as much."""
        operands = ", ".join(name for name, _ in self._descriptor.get("operands", []))
        formula = self._descriptor.get("formula")
        telling = formula and formula != operands and f"{self._node.op}(" in self.call()
        return f"{self._node.op}({operands}) = {formula}" if telling else None


def arguments(node: Node) -> tuple[int, ...]:
    """Its inputs, without the function's results that a custom gradient also takes."""
    return node.inputs[: -len(node.outputs)] if node.op == "custom_gradient" else node.inputs


def _numbered(id: int) -> str:
    """The same at every step, and never a name that a variable could have."""
    return "v" + str(id).translate(_SUBSCRIPTS)


def _name(recording: Recording, id: int) -> str | None:
    value = recording.values[id]
    name = value.name
    if value.producer is not None:
        node = recording.nodes[value.producer]
        if node.op == "read":
            name = recording.values[node.inputs[0]].name or name
        elif name is None and node.phase == "forward" and _ends_its_call(recording, node):
            names = (node.site.assigns or "").split(", ")
            name = names[node.outputs.index(id)] if len(names) == len(node.outputs) else None
    return name and (name if len(name) <= LONGEST_SYMBOL else f"…{name[1 - LONGEST_SYMBOL :]}")


def _ends_its_call(recording: Recording, node: Node) -> bool:
    """All the parts of a composed op share a place in the code, but only the last is assigned."""
    call = next((scope for scope in node.scope if scope.site == node.site), None)
    following = recording.nodes[node.index + 1 : node.index + 2]
    return not any(call in later.scope and not later.for_tangent for later in following)
