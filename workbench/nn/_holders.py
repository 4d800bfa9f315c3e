"""Finding a module's parts inside holders: dataclasses, deques, namespaces and the user's objects.

An object of another library is no holder, since a logger or a widget leads to the whole process.
"""

import dataclasses
import functools
import sys
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable, Container, Iterable, Iterator
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from workbench._base.sites import is_library_file

PLAIN = (list, tuple, dict)
"""What these contain is the module's directly."""

_Items: TypeAlias = Iterable[tuple[object, object]]

_NAMESPACES = {("types", "SimpleNamespace"), ("argparse", "Namespace")}


class _Place(NamedTuple):
    item: object
    path: str | None  # None inside a set, whose order changes from run to run.
    is_held: bool
    outermost_object: object = None  # On the path, of those that are more than data.


class _Holder(NamedTuple):
    items: Callable[[Any], _Items]
    is_data: bool = True


def may_hold(module: object) -> bool:
    """A quick way to rule out `held_by`, since a loop may ask for the parameters at every step."""
    kind: type = type(module)
    return _may_hold(kind, *map(type, vars(module).values()))


@functools.lru_cache(maxsize=1024)
def _may_hold(kind: type, *attributes: type) -> bool:
    return hasattr(kind, "__slots__") or any(_holder_for(x, _package(kind)) for x in attributes)


def held_by(
    module: object, kinds: tuple[type, ...], known: Container[int] = ()
) -> Iterator[tuple[str | None, Any]]:
    """The parts that a path through a holder leads to, but not those inside them, or `known` by id.

    What leads back to the module owns it, as an outer module or a trainer does, and is left out.
    """
    home, direct, visited = _package(type(module)), vars(module), {id(module)}
    stack = [
        _Place(item, name, name not in direct)
        for name, item in reversed(_attributes(module))
        if _as_holder(item, home) or name not in direct
    ]
    while stack:
        item, path, is_held, outermost = stack.pop()
        if issubclass(type(item), kinds):
            is_new = is_held and id(item) not in known
            if is_new and not _leads_to(item if outermost is None else outermost, module, kinds):
                yield path, item
        elif id(item) not in visited and (holder := _as_holder(item, home)):
            visited.add(id(item))
            is_held = is_held or not isinstance(item, PLAIN)
            outermost = item if outermost is None and not holder.is_data else outermost
            stack += [
                _Place(inner, path and _joined(path, key), is_held, outermost)
                for key, inner in reversed(list(holder.items(item)))
                if issubclass(type(inner), kinds) or _as_holder(inner, home)
            ]


def _joined(path: str, key: object) -> str | None:
    return None if key is _UNORDERED else f"{path}.{key}"


def _leads_to(start: object, module: object, kinds: tuple[type, ...]) -> bool:
    home, stack, visited = _package(type(module)), [start], set()
    while stack:
        if (item := stack.pop()) is module:
            return True
        if id(item) not in visited:
            visited.add(id(item))
            holder = _OBJECT if issubclass(type(item), kinds) else _as_holder(item, home)
            stack += [inner for _, inner in list(holder.items(item))] if holder else []
    return False


def _as_holder(item: object, home: str) -> _Holder | None:
    """The classes of the package `home` count as the user's, even if it is installed."""
    kind: type = type(item)
    return _holder_for(kind, home)


@functools.lru_cache(maxsize=1024)
def _holder_for(kind: type, home: str) -> _Holder | None:
    if issubclass(kind, dict | MappingProxyType | UserDict | ChainMap):
        return _Holder(lambda mapping: mapping.items())
    if issubclass(kind, list | tuple | deque | UserList):
        return _Holder(enumerate)
    if issubclass(kind, np.ndarray):
        return _Holder(lambda array: enumerate(array.flat) if array.dtype == object else ())
    if issubclass(kind, set | frozenset):
        return _Holder(lambda members: ((_UNORDERED, member) for member in members))
    if issubclass(kind, functools.partial):
        return _Holder(
            lambda call: [("func", call.func), *enumerate(call.args), *call.keywords.items()]
        )
    if _package(kind) == "workbench" or issubclass(kind, type):
        return None
    ancestors = {(base.__module__, base.__name__) for base in kind.__mro__}
    if dataclasses.is_dataclass(kind) or ancestors & _NAMESPACES:
        return _Holder(_attributes)
    return _OBJECT if _package(kind) == home or not _is_of_a_library(kind) else None


def _attributes(obj: object) -> list[tuple[str, object]]:
    """Those in slots too. No property is run."""
    state: Any = object.__getstate__(obj)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    return [*(in_dict or {}).items(), *in_slots.items()]


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _is_of_a_library(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return _package(kind) in sys.stdlib_module_names or is_library_file(file)


_UNORDERED = object()
_OBJECT = _Holder(_attributes, is_data=False)
