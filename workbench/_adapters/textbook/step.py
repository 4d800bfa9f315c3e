"""What a textbook's rule is written from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench._core import Tensor
from workbench._recording.dialect.expressions import Text, linear, setting
from workbench._recording.statistics import Summary


class Words(NamedTuple):
    """What a framework calls the settings of a reduction."""

    axis: str
    keepdims: str


class Elements(NamedTuple):
    """What was recorded of one value. Either is found only when it is asked for."""

    summary: Callable[[], Summary | None]
    tensor: Callable[[], Tensor | None]

    @property
    def are_finite(self) -> bool:
        found = self.summary()
        return found is not None and not found.nans + found.infs

    @property
    def are_nonzero(self) -> bool:
        found = self.summary()
        return found is not None and not found.zeros


@dataclass(frozen=True)
class Step:
    """An op with one result, and the derivative `g` that comes into it.

    A rule gives None where its formula would not hold for these elements, as at a tie or a NaN.
    The framework's own rule is then shown, with all its special cases.
    """

    is_forward: bool
    g: Text
    y: Text
    operands: Sequence[Text]
    attrs: Mapping[str, Any]
    words: Words
    of_g: Elements
    of_y: Elements
    of_operands: Sequence[Elements]

    @property
    def is_finite(self) -> bool:
        return all(each.are_finite for each in (self.of_g, self.of_y, *self.of_operands))

    def count(self, matches: Callable[..., Tensor], *values: Elements) -> int | None:
        """Of the elements at which a condition holds. None unless the values were kept."""
        tensors = [value.tensor() for value in values]
        return None if any(x is None for x in tensors) else int(matches(*tensors).sum())

    def sum(self, x: Text, axes: Sequence[int] | None = None, keepdims: bool = False) -> Text:
        settings: dict[str, object] = {}
        if axes is not None:
            settings[self.words.axis] = setting("axis", tuple(axes))
        return linear("sum", x, **settings, **{self.words.keepdims: True} if keepdims else {})


Rule = Callable[[Step, int], Text | None]
"""Gives the term of the operand at a position."""
