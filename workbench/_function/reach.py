"""Finds what a function can read beside its arguments, by following the names in its code."""

import dis
import functools
import operator
import sysconfig
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from workbench import _core, _tree
from workbench._core import Tensor
from workbench._function.guards import MISSING, SCALARS, Guard, holds_traced_value
from workbench._variable import Variable
from workbench.nn import Module
from workbench.optim import Optimizer

# Past these, checking would cost more than a small function does.
MOST_ITEMS = 256
MOST_ARRAY_BYTES = 1 << 16

_LIBRARIES = (sysconfig.get_path("stdlib"), f"{Path(__file__).parent.parent}/", "<frozen ")
# By name, since an environment may also use the system's packages, or another environment's.
_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")
_CONTAINERS = (list, tuple, dict, set, deque)
# What Python or the library calls without the user's code naming it.
_IMPLICIT = {"__call__", "__getitem__", "__iter__", "__wrapped__", "forward", "training", "_update"}
# These tend to name every attribute, and say nothing of what a trace takes from an instance.
_MAKING = {"__new__", "__init__", "__post_init__"}
_DESCRIBING = {"__repr__", "__str__", "__eq__", "__hash__", "__getstate__", "__setstate__"}


def guards_for(roots: Iterable[tuple[str, object]]) -> list[Guard]:
    return _Walk().run(roots)


class _Walk:
    def __init__(self) -> None:
        self._guards: list[Guard] = []
        self._pending: list[tuple[str, Any]] = []
        self._seen: dict[int, object] = {}
        self._attribute_names = set(_IMPLICIT)
        self._classes: set[type] = set()
        self._members: set[tuple[type, str]] = set()
        # Objects with attributes, and the names that have been looked for in each.
        self._owners: list[tuple[str, Any, set[str]]] = []

    def run(self, roots: Iterable[tuple[str, object]]) -> list[Guard]:
        self._pending.extend(roots)
        while self._pending:
            while self._pending:
                self._visit(*self._pending.pop())
            # The code that was met since may name more attributes of the objects met before.
            for name, owner, done in self._owners:
                for attribute in sorted(self._attribute_names - done):
                    done.add(attribute)
                    self._attribute(name, owner, attribute)
        return self._guards

    def _visit(self, name: str, value: Any) -> None:
        if isinstance(value, (*SCALARS, Variable)) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, Tensor):
            self._measure(name, partial(_core.value_id, value))
        elif isinstance(value, np.ndarray):
            if value.nbytes <= MOST_ARRAY_BYTES:
                self._measure(name, partial(np.ndarray.tobytes, value))  # `ma.masked` has none
        elif isinstance(value, _CONTAINERS):
            self._container(name, value)
            if type(value) not in _CONTAINERS:
                self._owner(name, value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType):
            owner = name.rpartition(".")[0] or "self"
            self._pending += [(name, value.__func__), (owner, value.__self__)]
        elif isinstance(value, partial):
            self._pending += [(name, part) for part in (value.func, value.args, value.keywords)]
        elif not isinstance(value, ModuleType) or _is_users(getattr(value, "__file__", "<frozen ")):
            self._owner(name, value)

    def _owner(self, name: str, owner: Any) -> None:
        self._owners.append((name, owner, done := set(_parts(owner))))
        for attribute in sorted(done):
            self._attribute(name, owner, attribute)
        if type(owner).__dictoffset__:
            self._attribute_count(name, vars(owner))
        for kind in _classes_of(owner):
            self._class(kind)
            if isinstance(owner, type):
                self._pending += [(name, vars(kind).get(method)) for method in sorted(_MAKING)]

    def _class(self, kind: type) -> None:
        """Python calls its special methods for operators, `with` and the like."""
        if kind in self._classes:
            return
        self._classes.add(kind)
        if methods := [name for name, member in vars(kind).items() if _is_users_method(member)]:
            self._attribute_count(kind.__name__, vars(kind))
        for name in methods:
            if name.startswith("__") and name not in _MAKING | _DESCRIBING:
                self._member(kind, name)

    def _member(self, kind: type, name: str) -> None:
        if (kind, name) in self._members:
            return
        self._members.add((kind, name))
        path, member = f"{kind.__name__}.{name}", vars(kind)[name]
        if _is_users_method(member):
            self._guards.append(Guard(path, partial(vars(kind).get, name), member))
        self._pending.append((path, _code_of(member)))

    def _attribute_count(self, name: str, space: Any) -> None:
        """A new attribute may be a layer, hide a method, or be what `hasattr` looked for."""
        count = partial(len, space)
        self._guards.append(
            Guard(f"an attribute of {name}", count, count(), True, _undo_for(space), settles=True)
        )

    def _function(self, function: FunctionType) -> None:
        self._pending.append((function.__name__, getattr(function, "__wrapped__", None)))
        code = function.__code__
        if not _is_users(code.co_filename):
            return
        global_names, attribute_names = _names_read(code)
        self._attribute_names |= attribute_names
        # IPython's autoreload keeps a function, and replaces these.
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            read = partial(getattr, function, part)
            self._guards.append(Guard(f"the definition of {function.__name__}", read, read()))
        if vars(function):
            self._owner(function.__name__, function)
        space = function.__globals__
        for name in global_names:
            self._place(name, partial(space.get, name, MISSING), partial(space.__setitem__, name))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            read = partial(getattr, cell, "cell_contents")
            self._place(name, read, partial(setattr, cell, "cell_contents"))
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).values())
        self._pending.append((f"the defaults of {function.__name__}", defaults))

    def _container(self, name: str, items: Any) -> None:
        if not isinstance(items, tuple):
            self._measure(name, partial(len, items), _undo_for(items))
        if len(items) > MOST_ITEMS:
            return
        if isinstance(items, set):
            self._measure(name, partial(frozenset, items))
        elif isinstance(items, tuple):
            self._pending += [(f"{name}[{i}]", item) for i, item in enumerate(items)]
        else:
            for key in list(items) if isinstance(items, dict) else range(len(items)):
                # `get`, since a defaultdict would add the key that is gone.
                if isinstance(items, dict):
                    read = partial(items.get, key, MISSING)
                else:
                    read = partial(items.__getitem__, key)
                self._place(f"{name}[{key!r}]", read, partial(operator.setitem, items, key))

    # It never runs a property: that is code to be followed.
    def _attribute(self, name: str, owner: Any, attribute: str) -> None:
        classes = _classes_of(owner)
        spaces = [getattr(owner, "__dict__", {}), *map(vars, classes)]
        found = next((space[attribute] for space in spaces if attribute in space), MISSING)
        path = f"{name}.{attribute}"
        if found is MISSING:
            return
        is_own = attribute in spaces[0] and not isinstance(owner, type)
        if is_own or isinstance(found, MemberDescriptorType) or not hasattr(found, "__get__"):
            read = partial(getattr, owner, attribute, MISSING)
            self._place(path, read, partial(setattr, owner, attribute))
        else:
            # Each class's, since a method may call the one that it overrides.
            for kind in classes:
                if attribute in vars(kind):
                    self._member(kind, attribute)

    def _place(self, name: str, read: Callable[[], Any], write: Callable[[Any], None]) -> None:
        try:
            value = read()
        except ValueError:  # A cell that is yet to be filled.
            return

        def undo() -> bool:
            try:
                found = read()
            except (LookupError, ValueError):
                return False
            leaks = found is not value and holds_traced_value(found)
            if leaks:
                write(value)
            return leaks

        self._guards.append(Guard(name, read, value, undo=undo))
        self._pending.append((name, value))

    def _measure(
        self, name: str, read: Callable[[], Any], undo: Callable[[], bool] | None = None
    ) -> None:
        self._guards.append(Guard(name, read, read(), True, undo))


def _undo_for(items: Any) -> Callable[[], bool] | None:
    """Takes the traced values that were put in a list or a dict out of it again."""
    if isinstance(items, dict) and len(items) <= MOST_ITEMS:
        return partial(_restore, items, dict(items))
    if not isinstance(items, list):
        return None
    length = len(items)

    def undo() -> bool:
        leaks = holds_traced_value(items[length:])
        if leaks:
            del items[length:]
        return leaks

    return undo


def _restore(items: dict[Any, Any], before: dict[Any, Any]) -> bool:
    changed = [key for key, item in items.items() if item is not before.get(key)]
    leaks = [key for key in changed if holds_traced_value(items[key])]
    for key in leaks:
        if key in before:
            items[key] = before[key]
        else:
            del items[key]
    return bool(leaks)


def _classes_of(owner: object) -> tuple[type, ...]:
    return owner.__mro__ if isinstance(owner, type) else type(owner).__mro__


def _code_of(member: object) -> object:
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _is_users_method(member: object) -> bool:
    function = _code_of(member)
    return isinstance(function, FunctionType) and _is_users(function.__code__.co_filename)


def _parts(owner: object) -> Iterator[str]:
    """The attributes that the library's code, which is not followed, reads."""
    if isinstance(owner, UserDict | UserList | ChainMap):
        yield from vars(owner)
    if not isinstance(owner, Module | Optimizer):
        return
    is_ours = any(
        kind.__module__.startswith("workbench") and kind is not Module
        for kind in type(owner).__mro__
    )
    for name, value in vars(owner).items():
        if not name.startswith("_Module__") and (
            is_ours or any(isinstance(leaf, Module | Variable) for leaf in _tree.leaves(value))
        ):
            yield name


def _is_users(file: str | None) -> bool:
    if file is None or file.startswith(_LIBRARIES):
        return False
    return not any(folder in file for folder in _PACKAGE_FOLDERS)


@functools.lru_cache(maxsize=1024)
def _names_read(code: CodeType) -> tuple[tuple[str, ...], frozenset[str]]:
    """The globals and the attributes that it, or a function defined in it, loads."""
    instructions = list(dis.get_instructions(code))
    found = [i.argval for i in instructions if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    attributes = {
        i.argval
        for i in instructions
        if i.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
    }
    if "getattr" in found:
        attributes.update(constant for constant in code.co_consts if isinstance(constant, str))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            more_globals, more_attributes = _names_read(inner)
            found += more_globals
            attributes |= more_attributes
    return tuple(dict.fromkeys(found)), frozenset(attributes)
