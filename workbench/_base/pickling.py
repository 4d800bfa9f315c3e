"""For frozen dataclasses that users may have pickled before they had all their fields."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeVar

Row = TypeVar("Row", bound=type)


def opens_shorter_pickles(cls: Row) -> Row:
    """A class with slots pickles its fields by position. The missing ones take their defaults."""

    def set_state(self: Any, state: Sequence[object]) -> None:
        for i, field in enumerate(fields(self)):
            object.__setattr__(self, field.name, state[i] if i < len(state) else field.default)

    cls.__setstate__ = set_state  # type: ignore[attr-defined]
    return cls
