"""What one step gives to each value, and by what formula, wherever that is to be found."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from workbench import _core
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.sweeps import Sweep
from workbench._analysis.tensor.in_place import fetched_if_small
from workbench._core import Tensor
from workbench._recording.dialect.formulas import Formula
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Part

Slot = tuple[Part, int]
"""Where a recording holds a tensor: which part of which value it is."""


class Kept:
    """A recording's tensors, each fetched from its worker at most once."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._found: dict[Slot, Tensor | None] = {}

    def __getitem__(self, slot: Slot) -> Tensor | None:
        if slot not in self._found:
            kept = self.recording.kept(*slot)
            self._found[slot] = None if kept is None else fetched_if_small(kept)
        # A new identity each time, or the two operands of `a * a` would share a term.
        return None if (found := self._found[slot]) is None else _core.peek(found)


class LocalRule(ABC):
    """Derivatives come in at an op's outputs and go out at its inputs, or in forward mode the
    other way. Where it cannot do what is asked, it raises an `UnrepeatableError` that says why."""

    seeds: dict[int, Slot]
    """By position, the derivatives that come in."""
    flowing: list[int]
    """The positions where one goes out."""
    effort = 1.0
    """What showing it costs for each element, where running the op again and checking it is 1."""

    def __init__(self, kept: Kept, sweep: Sweep, node: Node) -> None:
        self._kept, self._sweep, self.node = kept, sweep, node

    @abstractmethod
    def term(self, position: int) -> Tensor | None:
        """What it adds to one input's gradient, or None if that cannot be found."""

    def term_slot(self, position: int) -> Slot | None:
        """None unless the term itself was recorded."""
        return None

    @abstractmethod
    def formulas(self, wanted: Sequence[int]) -> Sequence[Formula | None]: ...

    @abstractmethod
    def checks(self, wanted: Sequence[int]) -> list[finite_differences.Check]: ...
