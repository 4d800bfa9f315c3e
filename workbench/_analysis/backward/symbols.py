"""What the values around one op are called in its formulas."""

from workbench._adapters.dialects import describe, dialect_of
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.rules import MAX_OPERANDS, Leaf, call_text
from workbench._recording.recording import Recording
from workbench._recording.rows import Node

MAX_SYMBOL_LENGTH = 24
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Symbols:
    """The user's names for an op's operands and results, or numbers where those fail."""

    def __init__(self, recording: Recording, node: Node, reverse: bool, several: bool) -> None:
        self._node, self._reverse, self._several = node, reverse, several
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
        operands = [self._names[value] for value in arguments(node)]
        if describe(node.op).meaning is Meaning.CUSTOM_GRADIENT:
            name = node.scope[-1].name[:MAX_SYMBOL_LENGTH] if node.scope else ""
            made = call_text(name if name.isidentifier() else node.op, operands)
        else:
            made = dialect_of(node.op).notation(node, operands)
        return f"{', '.join(results)} = {made}"

    def definition(self) -> str | None:
        """The op's own formula, unless the call says as much."""
        op = self._node.op
        return dialect_of(op).definition(op) if f"{op}(" in self.call() else None


def arguments(node: Node) -> tuple[int, ...]:
    """Its inputs, without the function's results that a custom gradient also takes."""
    is_custom = describe(node.op).meaning is Meaning.CUSTOM_GRADIENT
    return node.inputs[: -len(node.outputs)] if is_custom else node.inputs


def _numbered(id: int) -> str:
    """The same at every step, and never a name that a variable could have."""
    return "v" + str(id).translate(_SUBSCRIPTS)


def _name(recording: Recording, id: int) -> str | None:
    value = recording.values[id]
    name = value.name
    if value.producer is not None:
        node = recording.nodes[value.producer]
        if describe(node.op).meaning is Meaning.READ:
            name = recording.values[node.inputs[0]].name or name
        elif name is None and node.phase == "forward" and _ends_its_call(recording, node):
            names = (node.site.assigns or "").split(", ")
            name = names[node.outputs.index(id)] if len(names) == len(node.outputs) else None
    return name and (
        name if len(name) <= MAX_SYMBOL_LENGTH else f"…{name[1 - MAX_SYMBOL_LENGTH :]}"
    )


def _ends_its_call(recording: Recording, node: Node) -> bool:
    """All the parts of a composed op share a place in the code, but only the last is assigned."""
    call = next((scope for scope in node.scope if scope.site == node.site), None)
    following = recording.nodes[node.index + 1 : node.index + 2]
    return not any(call in later.scope and not later.for_tangent for later in following)
