"""Guards: the places beside its arguments that a trace took something from, and what they held."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from workbench import _core, _tree
from workbench._core import Tensor
from workbench._function.floats import TracedFloat

SCALARS = (bool, int, float, complex, str, bytes, type(None))
MISSING = object()


@dataclass(frozen=True, slots=True)
class Guard:
    name: str  # As the user would write it, such as "model.training".
    read: Callable[[], Any]
    expected: Any
    is_measure: bool = False  # Such as a length, which is compared by value and not by identity.
    # Puts back what was there, if the trace left one of its own values in its place.
    undo: Callable[[], bool] | None = None
    # It expects what the trace leaves, since a first call may well add attributes.
    settles: bool = False

    def holds(self) -> bool:
        try:
            found = self.read()
        except (LookupError, ValueError):
            return False
        if self.is_measure or found is self.expected:
            return found is self.expected or bool(found == self.expected)
        return type(found) is type(self.expected) in SCALARS and repr(found) == repr(self.expected)

    def undid_leak(self) -> bool:
        return self.undo is not None and self.undo()


class Guards:
    def __init__(self, guards: list[Guard]) -> None:
        self.all = guards
        self._places = [guard.read for guard in guards if not guard.is_measure]
        self._objects = [guard.expected for guard in guards if not guard.is_measure]
        self._measures = [guard.read for guard in guards if guard.is_measure]
        self._figures = [guard.expected for guard in guards if guard.is_measure]

    def broken(self) -> Guard | None:
        # Nearly always every place holds the very same object, and this runs no Python per guard.
        try:
            if list(map(operator.call, self._measures)) == self._figures and all(
                map(operator.is_, map(operator.call, self._places), self._objects)
            ):
                return None
        except (LookupError, ValueError):
            pass
        return next((guard for guard in self.all if not guard.holds()), None)


def surviving(guards: list[Guard]) -> Guards:
    """Those that still hold once the function has run. The others are its Python side effects."""
    intact = []
    leaks = []
    for guard in guards:
        if guard.undid_leak():
            leaks.append(guard.name)
        elif guard.settles:
            intact.append(replace(guard, expected=guard.read(), undo=None))
        elif guard.holds():
            intact.append(guard)
    if leaks:
        raise TypeError(
            f"it stores a traced value in {leaks[0]}, which would happen only once. Return the "
            "value, or assign it to a Variable"
        )
    return Guards(intact)


def holds_traced_value(tree: object) -> bool:
    return any(_core.is_symbolic(leaf) or type(leaf) is TracedFloat for leaf in _tree.leaves(tree))


def describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype} {value.shape} on {value.device}"
    if isinstance(value, SCALARS):
        text = repr(value)
        return text if len(text) <= 40 else f"{text[:39]}…"
    if hasattr(value, "__array__") and hasattr(value, "shape"):
        return repr(value) if value.shape == () else f"array of shape {tuple(value.shape)}"
    return f"{type(value).__name__} at {id(value):#x}"
