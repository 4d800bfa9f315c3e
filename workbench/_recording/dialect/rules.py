"""Running one node and its derivative rule again, which a dialect may offer.

Where a recording holds only totals, what one op contributed, and by what formula, is found by
giving its kept operands to the real rule, so that it cannot differ from what the framework does.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from workbench._core import Tensor
from workbench._recording.dialect.formulas import Formula
from workbench._recording.recording import Recording
from workbench._recording.rows import Node

Mode = Literal["reverse", "forward"]


class UnrepeatableError(Exception):
    """Says why an op is not run again."""


@dataclass(frozen=True)
class Rule(ABC):
    """No two of its tensors may be the same one, or their terms could not be told apart."""

    recording: Recording
    node: Node
    mode: Mode
    inputs: Sequence[Tensor]
    seeds: Sequence[Tensor | None]
    """The derivatives that come in: by output in reverse mode, and by input in forward mode."""

    @abstractmethod
    def run(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The op itself, on any inputs. It leaves the framework's random state as it was."""

    @abstractmethod
    def derivatives(self, wanted: Sequence[int]) -> list[Tensor | None]:
        """What goes out: to some inputs in reverse mode, or to some outputs. None is zero."""

    @abstractmethod
    def formulas(self, wanted: Sequence[int]) -> Sequence[Formula]:
        """How `derivatives` are computed."""
