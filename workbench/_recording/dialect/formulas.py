"""Writes a chain of recorded ops as one formula."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from workbench._recording.dialect.expressions import Text, atom
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor.digits import element_text, number_text, scalar_text

MAX_CHARACTERS = 240
MAX_LISTED, MAX_LIST_CHARACTERS = 4, 32  # Of a constant that is written element by element.

LeafRole = Literal["output", "input", "seed", "other"]
Notation = Callable[[Node, Sequence[Text]], Text]


class Leaf(NamedTuple):
    """What a formula starts from: one of an op's own values or seeds, or any other value."""

    role: LeafRole
    position: int
    """Among those of its role, or for any other in the recording's `values`."""


Spell = Callable[[Leaf], Text]


class Expression(ABC):
    """It can be written with any symbols for the leaves that it `reads`, or with their numbers."""

    reads: set[Leaf]

    @abstractmethod
    def written(self, spell: Spell) -> Text: ...

    @cached_property
    def mentions(self) -> set[Leaf]:
        """Of the leaves that it reads, those in its text. An op may take one just for its shape."""
        marks = {leaf: Text(f"\0{number}\0") for number, leaf in enumerate(self.reads)}
        written = self.written(marks.__getitem__)
        return {leaf for leaf, mark in marks.items() if mark.text in f"{written} {written.note}"}


class Formula(Expression):
    """The ops of `trace` that lead from some leaves to a result. No result stands for zero."""

    def __init__(
        self,
        trace: Recording,
        result: int | None,
        leaf_at: Callable[[int], Leaf | None],
        notation: Notation,
    ) -> None:
        self._trace, self._result, self._notation = trace, result, notation
        self._leaves: dict[int, Leaf] = {}
        self._constants: dict[int, Text] = {}
        nodes: dict[int, Node] = {}
        waiting = [] if result is None else [result]
        while waiting:
            if leaf := leaf_at(value := waiting.pop()):
                self._leaves[value] = leaf
            elif (producer := trace.values[value].producer) is None:
                number = atom(constant_text(trace, value) or "constant")
                self._constants[value] = replace(number, is_constant=True)
            elif producer not in nodes:
                nodes[producer] = trace.nodes[producer]
                waiting += nodes[producer].inputs
        self._nodes = [nodes[index] for index in sorted(nodes)]
        self.reads = set(self._leaves.values())

    def written(self, spell: Spell) -> Text:
        """With the notes of all its parts."""
        if self._result is None:
            return Text("0")
        texts = self._constants | {id: spell(leaf) for id, leaf in self._leaves.items()}
        used = set()

        def operand(value: int) -> Text:
            used.add(value)
            return replace(texts[value], shape=self._trace.values[value].shape)

        for node in self._nodes:
            whole = shortened(node, self._notation(node, list(map(operand, node.inputs))))
            for value, text in zip(node.outputs, _results(node, whole), strict=True):
                texts.setdefault(value, text)
        notes = dict.fromkeys(texts[value].note for value in sorted({*used, self._result}))
        return replace(texts[self._result], note=" ".join(filter(None, notes)) or None)


def shortened(node: Node, text: Text) -> Text:
    """A rule that uses a value twice at every turn would double in length each time."""
    return text if len(text.text) <= MAX_CHARACTERS else Text(f"{node.op}(…)")


def constant_text(recording: Recording, value: int) -> str | None:
    """The number that all of its elements are, or else those elements if they are few."""
    known, summary = recording.values[value], recording.summary(value)
    if summary is None or known.dtype.startswith("complex"):
        return None
    if summary.min is not None and summary.min == summary.max and not summary.nans + summary.infs:
        return number_text(summary.min, known.dtype)
    return elements_text(recording, value)  # A summary does not give the sign of an infinity.


def elements_text(recording: Recording, value: int) -> str | None:
    """Of a scalar or a short vector that was kept."""
    shape = recording.values[value].shape
    is_short = shape == () or (len(shape) == 1 and 0 < (shape[0] or 0) <= MAX_LISTED)
    if not is_short or (kept := recording.value(value)) is None:
        return None
    text = f"[{', '.join(map(element_text, kept.numpy()))}]" if shape else scalar_text(kept)
    return text if len(text) <= MAX_LIST_CHARACTERS else None


def _results(node: Node, whole: Text) -> Sequence[Text]:
    if len(whole.results) == len(node.outputs):
        return [shortened(node, text) for text in whole.results]
    if len(node.outputs) == 1:
        return [whole]
    return [Text(f"{whole}[{i}]", note=whole.note) for i in range(len(node.outputs))]
