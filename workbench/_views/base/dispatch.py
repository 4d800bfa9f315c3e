"""Which view shows which object. Each view registers itself here, with `shows`."""

from collections.abc import Callable
from types import UnionType
from typing import Any, NamedTuple, TypeVar

from workbench._recording.recording import NOT_RUN, Recording, recording_of
from workbench._views.base.view import View

_Made = TypeVar("_Made", bound=Callable[[Any], View])


class _Entry(NamedTuple):
    accepts: Callable[[object], bool]
    name: str | None
    is_default: bool
    make: Callable[[Any], View]


_entries: list[_Entry] = []


def shows(
    subject: type | UnionType | Callable[[object], bool],
    name: str | None = None,
    *,
    is_default: bool = False,
) -> Callable[[_Made], _Made]:
    """Registers a view for a type, or for whatever a predicate accepts.

    One that has a `name` is chosen by `show(obj, view=name)`, and by `show(obj)` if `is_default`.
    """

    def accepts(obj: object) -> bool:
        return isinstance(obj, subject) if isinstance(subject, type | UnionType) else subject(obj)

    def register(make: _Made) -> _Made:
        _entries.append(_Entry(accepts, name, is_default or name is None, make))
        return make

    return register


def is_run(obj: object) -> bool:
    """Whether it is a recording of ops that have run, unlike a traced function's graph."""
    return isinstance(obj, Recording) and obj.origin.has_run


def view_of(obj: object, name: str | None) -> View:
    subject = recording_of(obj) or obj
    offered = [entry for entry in _entries if entry.accepts(subject)]
    for entry in offered:
        if entry.is_default if name is None else entry.name == name:
            return entry.make(subject)
    kind = type(obj).__name__
    if name is None:
        raise TypeError(
            "show: expected a Tensor, a GradientTape, a Recording, a Function, a Module, "
            f"a list or a dict, got {kind}"
        )
    if any(entry.name for entry in offered):
        raise ValueError(f"show: there is no {name!r} view, since {NOT_RUN}")
    raise TypeError(f"show: the {name} view is of a GradientTape or a Recording, not {kind}")
