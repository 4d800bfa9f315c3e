"""The tensors and recordings that a notebook's variables lead to, and which variables those are."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from logging import Logger
from types import FunctionType, ModuleType
from typing import Any

from comm.base_comm import BaseComm
from traitlets.config import SingletonConfigurable

from workbench import _core
from workbench._core import Tensor
from workbench._recording.recording import Recording

MAX_DEPTH = 8
MAX_ITEMS = 2_000  # of one container
MAX_VISITS = 10_000  # from one variable
MAX_VISITS_IN_ALL = 100_000

# Any widget leads to these, and they lead to everything, but they outlive whatever refers to them.
_KERNELS_OWN = (BaseComm, Logger, SingletonConfigurable)  # the last are the shell and the kernel
_OPAQUE = (str, bytes, int, float, type, ModuleType, FunctionType, *_KERNELS_OWN)


@dataclass
class Held:
    subject: Tensor | Recording
    path: str  # The shortest way to it, as far as that goes through public attributes.
    is_exact: bool  # Whether `path` goes all the way.
    depth: int
    holders: list[str] = field(default_factory=list)


def search(variables: Mapping[str, Any]) -> list[Held]:
    """It runs none of the user's code, so it is safe on any thread and changes nothing."""
    found: dict[int, Held] = {}
    allowance = MAX_VISITS_IN_ALL
    for name, value in variables.items():
        # With the allowance spent, a variable that is itself a tensor is still found.
        visits = max(1, min(MAX_VISITS, allowance))
        for item, path, is_exact, depth in islice(_walk(name, value), visits):
            allowance -= 1
            if not issubclass(type(item), Tensor | Recording):
                continue
            held = found.setdefault(id(item), Held(item, path, is_exact, depth))
            if (not is_exact, depth) < (not held.is_exact, held.depth) and name.isidentifier():
                held.path, held.is_exact, held.depth = path, is_exact, depth
            held.holders.append(name)
    return _merged(list(found.values()))


def _merged(found: list[Held]) -> list[Held]:
    """A view has a private handle to the value that it shows, which is no tensor of its own."""
    rows: list[Held] = []
    by_value: dict[object, Held] = {}
    for held in sorted(found, key=lambda held: not held.is_exact):
        first, subject = held, held.subject
        if isinstance(subject, Tensor):
            first = by_value.setdefault((_core.storage_of(subject)["address"], subject.shape), held)
        if first is held or held.is_exact or type(subject) is not Tensor:
            rows.append(held)
        else:
            first.holders += [name for name in held.holders if name not in first.holders]
    return rows


def _walk(name: str, root: object) -> Iterator[tuple[Any, str, bool, int]]:
    """Breadth first, so that each object comes by its shortest path."""
    queue = deque([(root, name, True, 0)])
    seen = {id(root)}
    while queue:
        item, path, is_exact, depth = entry = queue.popleft()
        yield entry
        if depth == MAX_DEPTH or len(seen) > MAX_VISITS:
            continue
        for step, part in _parts(item):
            if id(part) not in seen and not issubclass(type(part), _OPAQUE):
                seen.add(id(part))
                goes_on = is_exact and step is not None
                queue.append((part, f"{path}{step}" if goes_on else path, goes_on, depth + 1))


def _parts(item: Any) -> list[tuple[str | None, Any]]:
    """What an object holds, each after the text that picks it out, if a user could write that."""
    kind = type(item)
    if issubclass(kind, (*_OPAQUE, Tensor, Recording)):
        return []
    # Each container is copied by one call of its built-in type, which a running cell cannot split.
    if issubclass(kind, dict):
        if dict.__contains__(item, "__builtins__"):  # `globals()`, which outlives it too
            return []
        pairs = list(islice(dict.items(item), MAX_ITEMS))
        return [(f"[{key!r}]" if type(key) in (str, int) else None, part) for key, part in pairs]
    for container in (list, tuple, deque, set, frozenset):
        if issubclass(kind, container):
            parts = list(islice(container.__iter__(item), MAX_ITEMS))
            is_ordered = container not in (set, frozenset)
            return [(f"[{i}]" if is_ordered else None, part) for i, part in enumerate(parts)]
    with suppress(AttributeError, TypeError):
        pairs = list(islice(dict.items(object.__getattribute__(item, "__dict__")), MAX_ITEMS))
        return [(_attribute(key), part) for key, part in pairs]
    return []


def _attribute(name: object) -> str | None:
    if type(name) is not str or name.startswith("_"):
        return None
    return f"[{name}]" if name.isdigit() else f".{name}"  # A Sequential's layers go by number.
