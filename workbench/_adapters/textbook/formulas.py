"""Which ops have a textbook's rule, and that rule as a formula.

The rule that ran guards against overflow and against 0 · inf, and so hides the mathematics.
"""

import contextlib
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from workbench._adapters.textbook import elementwise, reductions
from workbench._adapters.textbook.step import Elements, Rule, Step, Words
from workbench._recording.dialect.expressions import MISFITS, Text, atom
from workbench._recording.dialect.formulas import Expression, Leaf, Spell
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Part
from workbench._tensor import op_table

_OUR_WORDS, _PYTORCHS_WORDS = Words("axis", "keepdims"), Words("dim", "keepdim")

# None for an op whose own backward kernel is written as in a textbook already.
_ATEN: dict[str, str | None] = {
    **{"mul": "multiply", "div": "divide", "amax": "max", "amin": "min"},
    **{"linalg_vector_norm": "norm", "mv": "matmul", "dot": "matmul"},
    **dict.fromkeys(["relu", "gelu", "silu", "tanh", "sigmoid", "norm"]),
}


class TextbookFormula(Expression):
    def __init__(self, write: Callable[[Spell], Text], reads: set[Leaf]) -> None:
        self._write, self.reads = write, reads

    def written(self, spell: Spell) -> Text:
        return self._write(spell)


def formula_of(
    recording: Recording,
    node: Node,
    seeds: Mapping[int, tuple[Part, int]],
    position: int | None,
    literal: Callable[[int], str | None],
) -> TextbookFormula | None:
    """For the gradient of the input at a `position`, or with none for the result's tangent.

    `seeds` says where the recording holds the derivatives that come in, and `literal` gives the
    text of a value that is written out.
    """
    name, words = _named(node.op)
    is_elementwise = name in elementwise.RULES and not node.attrs
    rule = (elementwise.RULES if is_elementwise else reductions.RULES).get(name)
    if rule is None or len(node.outputs) != 1 or not seeds:
        return None
    ids = {Leaf("input", i): id for i, id in enumerate(node.inputs)}
    ids[Leaf("output", 0)] = node.outputs[0]
    if any(recording.values[id].dtype.startswith("complex") for id in ids.values()):
        return None  # Its rule has conjugates.

    def elements(part: Part, id: int) -> Elements:
        return Elements(partial(recording.summary, id, part), partial(recording.kept, part, id))

    def write(spell: Spell) -> Text:
        def text(leaf: Leaf, id: int) -> Text:
            written = replace(atom(x), is_constant=True) if (x := literal(id)) else spell(leaf)
            return replace(written, shape=recording.values[id].shape)

        *operands, y = (text(*pair) for pair in ids.items())
        *of_operands, of_y = (elements("value", id) for id in ids.values())
        terms = []
        for i, slot in seeds.items():
            g, of_g = spell(Leaf("seed", i)), elements(*slot)
            step = Step(
                position is None, g, y, operands, node.attrs, words, of_g, of_y, of_operands
            )
            terms.append(_term(rule, step, i, position, is_elementwise))
        return reduce(operator.add, terms).noting(next((x.note for x in terms if x.note), None))

    # A file may hold any operands and attributes.
    with contextlib.suppress(*MISFITS):
        write(lambda leaf: Text("x"))
        return TextbookFormula(write, {*ids, *(Leaf("seed", i) for i in seeds)})
    return None


def _named(op: str) -> tuple[str, Words]:
    """Its name in the tables of rules."""
    if op.startswith("aten."):
        name = op.removeprefix("aten.").removesuffix("_")
        return _ATEN.get(name, name) or "", _PYTORCHS_WORDS
    return "" if op_table.is_users(op) else op, _OUR_WORDS


def _term(rule: Rule, step: Step, seed: int, position: int | None, is_elementwise: bool) -> Text:
    if (term := rule(step, seed if position is None else position)) is None:
        raise ValueError("the textbook's rule does not hold here")
    if position is None or not is_elementwise or term.text == "0":
        return term
    return _unbroadcast(step, term, step.operands[position].shape or ()).noting(term.note)


def _unbroadcast(step: Step, term: Text, shape: Sequence[int]) -> Text:
    """An operand that was repeated gets the sum over its repeats."""
    whole = step.y.shape or ()
    if added := len(whole) - len(shape):
        term = step.sum(term, range(added) if shape else None)
    stretched = [axis for axis, size in enumerate(shape) if size != whole[added + axis]]
    return step.sum(term, stretched, keepdims=True) if stretched else term
