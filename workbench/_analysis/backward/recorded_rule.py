"""A local rule that is read from the recording, which has its terms and the ops that made them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from workbench._adapters.dialects import dialect_of
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.local_rules import Kept, LocalRule, Slot
from workbench._analysis.backward.sweeps import Sweep, arguments
from workbench._analysis.backward.symbols import literal
from workbench._core import Tensor
from workbench._recording.dialect.expressions import MAX_OPERANDS, Text, atom
from workbench._recording.dialect.formulas import Formula, Leaf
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
        self.flowing = [i for i in range(len(arguments(node))) if self._terms[i] is not None]

    def term(self, position: int) -> Tensor | None:
        return None if (slot := self.term_slot(position)) is None else self._kept[slot]

    def term_slot(self, position: int) -> Slot | None:
        return None if (term := self._terms[position]) is None else ("value", term)

    def formulas(self, wanted: Sequence[int]) -> list[Formula | None]:
        return [self._formula(self._terms[i]) for i in wanted]

    def checks(self, wanted: Sequence[int]) -> list[finite_differences.Check]:
        check_grad = dialect_of(self.node.op).api.check_grad
        raise UnrepeatableError(_UNCHECKED.format(check_grad=check_grad))

    def _formula(self, term: int | None) -> Formula | None:
        traced = Formula(self._recording, term, self._leaf_at, _notation)
        roles = {leaf.role for leaf in traced.reads}
        # As when a custom rule goes through NumPy, or runs a backward pass of its own.
        return None if "other" in roles and "seed" not in roles else traced

    def _leaf_at(self, value: int) -> Leaf | None:
        """None if the formula goes on through its producer, or has a number for it."""
        recording, other = self._recording, Leaf("other", value)
        if value in self._leaves:
            return self._leaves[value]
        if (index := recording.values[value].producer) is None:
            is_number = recording.values[value].shape == () and literal(recording, value)
            return None if is_number else other
        producer = recording.nodes[index]
        position = producer.outputs.index(value)
        for original, leaf in self._originals.get((producer.op, position), ()):
            if _is_recomputed(recording, original, producer, position):
                return leaf
        return None if producer.forward == self.node.index or _is_copy(producer) else other

    @cached_property
    def _leaves(self) -> dict[int, Leaf]:
        outputs = {id: Leaf("output", i) for i, id in enumerate(self.node.outputs)}
        inputs = {id: Leaf("input", i) for i, id in enumerate(arguments(self.node))}
        return outputs | inputs | {id: Leaf("seed", i) for i, (_, id) in self.seeds.items()}

    @cached_property
    def _originals(self) -> dict[tuple[str, int], list[tuple[Node, Leaf]]]:
        """The makers of the values that a step names, by their op and by which result each is."""
        found = defaultdict(list)
        for id in (*self.node.outputs[:MAX_OPERANDS], *arguments(self.node)[:MAX_OPERANDS]):
            if (index := self._recording.values[id].producer) is not None:
                maker = self._recording.nodes[index]
                found[maker.op, maker.outputs.index(id)].append((maker, self._leaves[id]))
        return found


def _notation(node: Node, operands: Sequence[Text]) -> Text:
    return dialect_of(node.op).notation(node, operands)


def _is_copy(node: Node) -> bool:
    return len(node.inputs) == 1 and _notation(node, [atom("x")]) == atom("x")


def _is_recomputed(recording: Recording, one: Node, other: Node, position: int) -> bool:
    """Whether two ops of one name gave the same result, as when a checkpoint is run again."""
    counts = {(len(node.inputs), len(node.outputs)) for node in (one, other)}
    if one.attrs != other.attrs or len(counts) > 1:
        return False
    values = ((*node.inputs, node.outputs[position]) for node in (one, other))
    return all(_are_alike(recording, *pair) for pair in zip(*values, strict=True))


def _are_alike(recording: Recording, one: int, other: int) -> bool:
    if recording.values[one].shape != recording.values[other].shape:
        return False
    summary = recording.summary(one)
    return one == other or (summary is not None and summary == recording.summary(other))
