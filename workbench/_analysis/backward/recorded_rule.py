"""A local rule that is read from the recording, which has its terms and the ops that made them."""

from collections.abc import Sequence

from workbench._adapters.dialects import dialect_of
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.local_rules import Kept, LocalRule, Slot
from workbench._analysis.backward.sweeps import Sweep, arguments
from workbench._core import Tensor
from workbench._recording.dialect.expressions import Text, atom
from workbench._recording.dialect.formulas import Formula, Leaf, constant_text
from workbench._recording.dialect.rules import UnrepeatableError
from workbench._recording.recording import Recording
from workbench._recording.rows import Node

_UNCHECKED = (
    "These gradients are the ones that were recorded. The view cannot run this framework's ops "
    "again, so it has no check by finite differences. {check_grad} makes that check."
)


class RecordedRule(LocalRule):
    effort = 1 / 64

    def __init__(self, kept: Kept, sweep: Sweep, node: Node) -> None:
        super().__init__(kept, sweep, node)
        self._recording = kept.recording
        seeds, self._terms = sweep.pullbacks[node.index]
        self.seeds = {i: ("value", seed) for i, seed in enumerate(seeds) if seed is not None}
        self.flowing = [i for i, term in enumerate(self._terms) if term is not None]

    def term(self, position: int) -> Tensor | None:
        return None if (slot := self.term_slot(position)) is None else self._kept[slot]

    def term_slot(self, position: int) -> Slot | None:
        return None if (term := self._terms[position]) is None else ("value", term)

    def formulas(self, wanted: Sequence[int]) -> list[Formula | None]:
        node = self.node
        own = {id: Leaf("output", i) for i, id in enumerate(node.outputs)}
        own |= {id: Leaf("input", i) for i, id in enumerate(arguments(node))}
        seeds = {id: Leaf("seed", i) for i, (_, id) in self.seeds.items()}

        def leaf_at(value: int) -> Leaf | None:
            return seeds.get(value) or own.get(value) or self._leaf_at(value, own)

        def formula(term: int | None) -> Formula | None:
            if term is not None and leaf_at(term) == Leaf("other", term):
                return None  # Nothing that was recorded made it.
            return Formula(self._recording, term, leaf_at, _notation)

        return [formula(self._terms[i]) for i in wanted]

    def checks(self, wanted: Sequence[int]) -> list[finite_differences.Check]:
        check_grad = dialect_of(self.node.op).api.check_grad
        raise UnrepeatableError(_UNCHECKED.format(check_grad=check_grad))

    def _leaf_at(self, value: int, own: dict[int, Leaf]) -> Leaf | None:
        """None if the formula goes on through its producer, or has a number for it."""
        recording, other = self._recording, Leaf("other", value)
        if (index := recording.values[value].producer) is None:
            return None if constant_text(recording, value) else other
        if twin := next((own[x] for x in own if _is_recomputed(recording, value, x)), None):
            return twin
        producer = recording.nodes[index]
        return None if producer.forward == self.node.index or _is_copy(producer) else other


def _notation(node: Node, operands: Sequence[Text]) -> Text:
    return dialect_of(node.op).notation(node, operands)


def _is_copy(node: Node) -> bool:
    return len(node.inputs) == 1 and _notation(node, [atom("x")]) == atom("x")


def _is_recomputed(recording: Recording, value: int, original: int) -> bool:
    """Whether it is the original over again, as checkpointing makes what it did not save."""
    first, second = (recording.values[x].producer for x in (original, value))
    if first is None or second is None:
        return False
    one, other = recording.nodes[first], recording.nodes[second]
    if (one.op, one.attrs, len(one.inputs)) != (other.op, other.attrs, len(other.inputs)):
        return False
    pairs = zip((*one.inputs, original), (*other.inputs, value), strict=True)
    return all(_are_alike(recording, *pair) for pair in pairs)


def _are_alike(recording: Recording, one: int, other: int) -> bool:
    if recording.values[one].shape != recording.values[other].shape:
        return False
    summary = recording.summary(one)
    return one == other or (summary is not None and summary == recording.summary(other))
