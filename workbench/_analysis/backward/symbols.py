"""What the values around one op are called in its formulas."""

import re

from workbench._adapters.dialects import describe, dialect_of
from workbench._adapters.labels import label_of
from workbench._analysis.backward.sweeps import arguments
from workbench._recording.dialect.expressions import MAX_OPERANDS, Text, applied, atom
from workbench._recording.dialect.formulas import Leaf, constant_text, elements_text, shortened
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Scope, Value

MAX_SYMBOL_LENGTH = 24
MAX_CONSTANT_DEPTH = 3
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Symbols:
    """The user's names for an op's operands and results, or numbers where those fail."""

    def __init__(self, recording: Recording, node: Node, reverse: bool, several: bool) -> None:
        self._recording, self._node = recording, node
        self._reverse, self._several = reverse, several
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()
        for value in [*arguments(node)[:MAX_OPERANDS], *node.outputs[:MAX_OPERANDS]]:
            self._symbol(value)

    def of(self, leaf: Leaf) -> str:
        if leaf.role == "seed" and self._reverse:
            return f"g{leaf.position}" if self._several else "g"
        return "d" * (leaf.role == "seed") + self._symbol(value_at(self._node, leaf))

    def outgoing(self, position: int) -> str:
        if self._reverse:
            return f"∂L/∂{self.of(Leaf('input', position))}"
        return f"d{self.of(Leaf('output', position))}"

    def call(self) -> str:
        node = self._node
        results = [self._symbol(value) for value in node.outputs[:MAX_OPERANDS]]
        results += ["…"] * (len(node.outputs) > MAX_OPERANDS)
        return " = ".join(dict.fromkeys([", ".join(results), as_labelled(self._expression().text)]))

    def definition(self) -> str | None:
        """The op's own formula, unless the call says as much."""
        op = self._node.op
        is_call = f"{describe(op).name}(" in self._expression().text
        definition = dialect_of(op).definition(op) if is_call else None
        return definition and as_labelled(definition)

    def _expression(self) -> Text:
        node = self._node
        operands = [atom(self._names.get(id) or _numbered(id)) for id in arguments(node)]
        if describe(node.op).meaning is Meaning.CUSTOM_GRADIENT:
            name = node.scope[-1].name[:MAX_SYMBOL_LENGTH] if node.scope else ""
            return applied(name if name.isidentifier() else describe(node.op).name, operands)
        return shortened(node, dialect_of(node.op).notation(node, operands))

    def _symbol(self, id: int) -> str:
        if id in self._names:
            return self._names[id]
        if (name := literal(self._recording, id)) is None:
            name = name_of(self._recording, id, module_around(self._node))
            name = name if len(name) <= MAX_SYMBOL_LENGTH else f"…{name[1 - MAX_SYMBOL_LENGTH :]}"
            while name in self._taken:  # Two operands can have had one name, at different times.
                name += "\N{PRIME}"
            self._taken.add(name)
        return self._names.setdefault(id, name)


def as_labelled(formula: str) -> str:
    """With each of our internal ops called what the graph calls it."""
    return re.sub(r"\b[a-z_]+(?=\()", lambda call: label_of(call[0]), formula)


def value_at(node: Node, leaf: Leaf) -> int:
    """For a seed, that of forward mode: the input that it is the tangent of."""
    if leaf.role == "other":
        return leaf.position
    return (node.outputs if leaf.role == "output" else node.inputs)[leaf.position]


def literal(recording: Recording, id: int) -> str | None:
    """Its elements, if it is a small constant with no name, as the 2 in `x * 2` is."""
    value = recording.values[id]
    if len(value.shape) > 1 or not _is_constant(recording, id, MAX_CONSTANT_DEPTH):
        return None
    return elements_text(recording, id) if value.shape else constant_text(recording, id)


def _is_constant(recording: Recording, id: int, depth: int) -> bool:
    """Whether it is made of nothing but unnamed constants, by at most so many ops in a row."""
    value = recording.values[id]
    if value.has_gradient or value.has_tangent or _name(recording, id, None) is not None:
        return False
    if value.producer is None:
        return value.role == "constant"
    inputs = recording.nodes[value.producer].inputs
    is_simple = depth > 0 and len(inputs) <= 2
    return is_simple and all(_is_constant(recording, x, depth - 1) for x in inputs)


def name_of(recording: Recording, id: int, module: Scope | None) -> str:
    """The user's, as it is written inside a module, or else a number. Reads share a variable's."""
    name, producer = _name(recording, id, module), recording.values[id].producer
    operands = () if producer is None else recording.nodes[producer].inputs[:MAX_OPERANDS]
    if _is_read(recording, recording.values[id]):
        id, operands = operands[0], ()
    # `g` is the incoming gradient, and in `h = tanh(h)` two values have one name.
    if name is None or name == "g" or any(_name(recording, x, module) == name for x in operands):
        return _numbered(id, name or "v")
    return name


def module_around(node: Node) -> Scope | None:
    """The innermost."""
    return next((scope for scope in reversed(node.scope) if scope.path is not None), None)


def _numbered(id: int, name: str = "v") -> str:
    """The same at every step, and never a name that a variable could have."""
    return name + str(id).translate(_SUBSCRIPTS)


def _name(recording: Recording, id: int, module: Scope | None) -> str | None:
    value = recording.values[id]
    if value.producer is None:
        return value.name
    node = recording.nodes[value.producer]
    if _is_read(recording, value):
        name = recording.values[node.inputs[0]].name or value.name
        return name.removeprefix(f"{module.path}.") if name and module else name
    return value.name or _assigned(recording, node, id) or _transposed(recording, node, module)


def _is_read(recording: Recording, value: Value) -> bool:
    index = value.producer
    return index is not None and describe(recording.nodes[index].op).meaning is Meaning.READ


def _assigned(recording: Recording, node: Node, id: int) -> str | None:
    """The variable that its line assigns it to, or else what its op calls it."""
    position, extras = node.outputs.index(id), dialect_of(node.op).extra_results(node.op)
    if node.site.assigns and _is_written_there(recording, node) and _ends_its_call(recording, node):
        names = node.site.assigns.split(", ")
        if len(names) == len(node.outputs) or (extras and len(names) == 1 and position == 0):
            return names[position]
    return extras[position - 1] if 0 < position <= len(extras) else None


def _is_written_there(recording: Recording, node: Node) -> bool:
    """A backward op only borrows its line, unless it is in a rule that was written in Python."""
    if node.forward is None:
        return node.phase == "forward"
    return describe(recording.nodes[node.forward].op).meaning is Meaning.CUSTOM_GRADIENT


def _transposed(recording: Recording, node: Node, module: Scope | None) -> str | None:
    """A linear layer multiplies by `weightᵀ`, which says more than a number would."""
    if len(node.inputs) != 1 or not _is_read(recording, recording.values[node.inputs[0]]):
        return None
    if (name := _name(recording, node.inputs[0], module)) is None:
        return None
    written = dialect_of(node.op).notation(node, [atom(name)])
    return written.text if written == atom(name).T else None


def _ends_its_call(recording: Recording, node: Node) -> bool:
    """All the parts of a composed op share a place in the code, but only the last is assigned."""
    call = next((scope for scope in node.scope if scope.site == node.site), None)
    following = (recording.nodes[index] for index in range(node.index + 1, len(recording.nodes)))
    # A call's later parts may come after reads of their operands, which need not be in its scope.
    later = next((x for x in following if describe(x.op).meaning is not Meaning.READ), None)
    return later is None or call not in later.scope or later.for_tangent
