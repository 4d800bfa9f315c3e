"""Guards: the places beside its arguments that a function can read or write, and what they held.

A function that can reach nothing else, and that left them all as they were, would do just the same
again for as long as they hold. Only then is its Python not run.
"""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from workbench import _core
from workbench._core import Tensor
from workbench._function.floats import TracedFloat
from workbench._function.libraries import SCALARS, is_users

# Past this, checking would cost more than running a small function's Python does.
MAX_ITEMS = 256
MISSING = object()
_Change = Callable[[Any], Any]
_Search = Callable[[list[tuple[str, object]]], "Guards"]


@dataclass(slots=True, eq=False)
class Guard:
    """A measure of something, such as a length, which is compared by value."""

    name: str  # As the user would write it, such as "model.training".
    read: Callable[[], Any]
    expected: Any
    is_internal: bool = False  # It is over our own bookkeeping, such as an optimiser's slots.

    def holds(self) -> bool:
        try:
            return self._is_expected(self.read())
        except (LookupError, ValueError):
            return False

    def was_written(self) -> bool:
        """Given that it does not hold, whether that is an effect which each call must have."""
        return not self.is_internal

    def renewed(self) -> "Guard":
        """One that expects what is there now. `LookupError` if there can be none."""
        return replace(self, expected=self.read())

    def restore(self) -> None:
        """Puts back what was there."""

    def replace_within(self, change: _Change, skipped: Iterable[int]) -> None:
        """Applies `replaced` to what is there now."""

    def remove_traced_values(self, skipped: Iterable[int]) -> None:
        """Puts back what was there, if what is there now holds a value that is never computed."""
        if not self.holds() and self.was_written() and _finds_traced(self.replace_within, skipped):
            self.restore()

    def _is_expected(self, found: Any) -> bool:
        return bool(found == self.expected)


@dataclass(slots=True, eq=False, kw_only=True)
class Place(Guard):
    """A global, a cell, an attribute or an item, which must hold the same object."""

    write: Callable[[Any], None]
    is_renewed: bool = False

    def renewed(self) -> Guard:
        return replace(self, expected=self.read(), is_renewed=True)

    def restore(self) -> None:
        if self.expected is not MISSING or self.read() is not MISSING:
            self.write(self.expected)

    def replace_within(self, change: _Change, skipped: Iterable[int]) -> None:
        try:
            found = self.read()
        except LookupError:
            return
        if (new := replaced(found, change, set(skipped))) is not found:
            self.write(new)

    def _is_expected(self, found: Any) -> bool:
        return is_same(found, self.expected)


@dataclass(slots=True, eq=False, kw_only=True)
class Contents(Guard):
    """The length or the keys of a container, or the names of an object's attributes."""

    items: Any
    before: Any  # A copy, or None if it is too long to copy.

    def was_written(self) -> bool:
        if self.is_internal or not isinstance(self.expected, list):
            return not self.is_internal
        # A module makes notes of its own at its first call.
        keys = [[k for k in x if not _is_modules_note(k)] for x in (self.read(), self.expected)]
        return keys[0] != keys[1]

    def renewed(self) -> Guard:
        if self.before is not None and len(self.items) > MAX_ITEMS:
            raise LookupError("it has grown too long to copy")
        if isinstance(self.before, dict) and self.items.keys() - self.before.keys():
            raise LookupError("it has new places")
        before = None if self.before is None else type(self.before)(self.items)
        return replace(self, expected=self.read(), before=before)

    def restore(self) -> None:
        items, before = self.items, self.before
        if before is None:
            while not isinstance(items, set) and len(items) > self.expected:
                items.popitem() if isinstance(items, dict) else items.pop()
        elif isinstance(items, dict):
            for key in items.keys() - before.keys():
                del items[key]
            items.update({key: item for key, item in before.items() if key not in items})
        else:
            items.clear()
            items.update(before) if isinstance(items, set) else items.extend(before)

    def replace_within(self, change: _Change, skipped: Iterable[int]) -> None:
        items, seen = self.items, set(skipped)
        if self.before is not None or not isinstance(items, list | dict):
            replaced(items, change, seen - {id(items)})
            return
        keys = reversed(items if isinstance(items, dict) else range(len(items)))
        for key in list(islice(keys, max(len(items) - self.expected, 0))):
            if (new := replaced(items[key], change, seen)) is not items[key]:
                items[key] = new

    def remove_traced_values(self, skipped: Iterable[int]) -> None:
        # A long sequence may grow at either end, or be a window that keeps its length.
        if self.before is None and isinstance(self.items, list | deque):
            for end in 0, -1:
                while self.items and _finds_traced(partial(replaced, self.items[end]), skipped):
                    del self.items[end]
        Guard.remove_traced_values(self, skipped)


@dataclass(slots=True, eq=False, kw_only=True)
class Elements(Guard):
    """The bytes of a NumPy array."""

    array: np.ndarray

    def restore(self) -> None:
        self.array.flat[:] = np.frombuffer(self.expected, self.array.dtype)


@dataclass(slots=True, eq=False, kw_only=True)
class Version(Guard):
    """Which value a tensor has."""

    tensor: Tensor
    before: Tensor

    def renewed(self) -> Guard:
        return replace(self, expected=self.read(), before=_core.same_value(self.tensor))

    def restore(self) -> None:
        _core.rebind(self.tensor, self.before)

    def replace_within(self, change: _Change, skipped: Iterable[int]) -> None:
        change(self.tensor)


class Guards:
    def __init__(self, guards: list[Guard], reached: dict[int, Any], doubt: str | None) -> None:
        self.all = guards
        self.reached = reached  # Every object that the function can come by, by address.
        self.doubt = doubt  # What it can do that no guard would notice.
        self.is_renewed = False
        self._over_new_values: set[Guard] = set()  # Of what renewed places hold.
        self.may_convert = doubt is not None  # Whether it may hand a tensor to `math` or NumPy.
        self.value_ids = {_core.value_id(x) for x in reached.values() if type(x) is Tensor}
        self._reads, self._expected = [x.read for x in guards], [x.expected for x in guards]
        self._by_value = [type(guard) is not Place for guard in guards]

    def broken(self) -> list[Guard]:
        # Nearly always every place holds the very same object, and this runs no Python per guard.
        if not (suspects := _core.failing_guards(self._reads, self._expected, self._by_value)):
            return []
        return [self.all[i] for i in suspects if not self.all[i].holds()]

    def written(self) -> list[Guard]:
        """Once the function has run, those that show its Python's effects."""
        return [guard for guard in self.broken() if guard.was_written()]

    def renewed(self, doubt: str, search: _Search) -> "Guards | None":
        """For the next call of a function that has written, at far less than a new search costs.

        Only the new values are searched, apart from the code that uses them, so they come with a
        doubt. That is enough to undo a write to one of those, as to a running total.
        """
        outdated = self._over_new_values
        try:
            new = {guard: guard.renewed() for guard in self.broken() if guard not in outdated}
        except (LookupError, ValueError):
            return None
        kept = [new.get(guard, guard) for guard in self.all if guard not in outdated]
        added = search([(x.name, x.expected) for x in kept if type(x) is Place and x.is_renewed])
        renewed = Guards([*kept, *added.all], self.reached, doubt)
        renewed.is_renewed, renewed._over_new_values = True, set(added.all)
        return renewed

    def aliases(self, inputs: Sequence[Any]) -> list[tuple[int, int, bool]]:
        """The inputs that the function can also come by, and whether it is by the same handle."""
        return [
            (position, value, id(x) in self.reached)
            for position, x in enumerate(inputs)
            if (value := _core.value_id(x)) in self.value_ids
        ]

    def tensors_by_name(self) -> dict[str, Tensor]:
        return {guard.name: guard.expected for guard in self.all if type(guard.expected) is Tensor}

    def may_lose_a_gradient(self) -> bool:
        """Whether it may convert a tensor that a tape around the call follows, unseen by that."""
        tensors = (x for x in self.reached.values() if type(x) is Tensor)
        return (
            self.may_convert and _core.is_observed() and any(map(_core.is_differentiated, tensors))
        )

    def restore(self) -> None:
        """Undoes the effects of a run of the function."""
        for guard in self.written():
            guard.restore()

    def remove_traced_values(self) -> None:
        """Undoes those effects that stored a value which will never be computed."""
        for guard in self.all:
            guard.remove_traced_values(self.reached)


def is_same(first: object, second: object) -> bool:
    return first is second or (
        type(first) is type(second) in SCALARS and repr(first) == repr(second)
    )


def are_alike(first: object, second: object) -> bool:
    """Whether two instances of one class have the same attributes."""
    if first is second:
        return True
    mine, theirs = attributes_of(first), attributes_of(second)
    return mine.keys() == theirs.keys() and all(is_same(x, theirs[k]) for k, x in mine.items())


def replaced(value: Any, change: _Change, seen: set[int]) -> Any:
    """`change(value)`, or else `value` with that done to all that it holds, in place if it can be.

    It does not look into the objects whose addresses are in `seen`.
    """
    if (new := change(value)) is not value or isinstance(value, SCALARS) or id(value) in seen:
        return new
    if isinstance(value, tuple):
        items = [replaced(item, change, seen) for item in value]
        is_same = all(map(operator.is_, items, value))
        return value if is_same else getattr(value, "_make", type(value))(items)
    seen.add(id(value))
    if isinstance(value, dict | list | deque):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (new := replaced(item, change, seen)) is not item:
                value[key] = new
    if is_users(type(value)) or isinstance(value, SimpleNamespace):
        for name, item in attributes_of(value).items():
            if (new := replaced(item, change, seen)) is not item:
                object.__setattr__(value, name, new)
    return value


def attributes_of(instance: object) -> dict[str, Any]:
    slots = {
        name: getattr(instance, name)
        for kind in filter(is_users, type(instance).__mro__)
        for name, member in vars(kind).items()
        if isinstance(member, MemberDescriptorType) and hasattr(instance, name)
    }
    return slots | dict(vars(instance) if type(instance).__dictoffset__ else {})


def describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype} {value.shape} on {value.device}"
    if isinstance(value, SCALARS):
        text = repr(value)
        return text if len(text) <= 40 else f"{text[:39]}…"
    if hasattr(value, "__array__") and hasattr(value, "shape"):
        return repr(value) if value.shape == () else f"array of shape {tuple(value.shape)}"
    return f"{type(value).__name__} at {id(value):#x}"


def _is_modules_note(key: object) -> bool:
    return isinstance(key, str) and key.startswith("_Module__")


def _finds_traced(visit: Callable[[_Change, set[int]], object], skipped: Iterable[int]) -> bool:
    """`visit` takes the last two arguments of `replaced`."""
    found: list[bool] = []

    def note(value: object) -> object:
        found.append(_core.is_symbolic(value) or type(value) is TracedFloat)
        return value

    visit(note, set(skipped))
    return any(found)
