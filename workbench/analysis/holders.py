"""The tensors and recordings that a notebook's variables lead to, and which variables those are."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from workbench import Tensor
from workbench._recording import Recording

MOST_DEPTH = 8
MOST_ITEMS = 2_000  # of one container
MOST_VISITS = 10_000  # from one variable
MOST_VISITS_IN_ALL = 100_000

# IPython's other names for what `Out` and `In` hold.
_HISTORY = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[oid]h|In|Out|__\w+__")
_OPAQUE = (str, bytes, int, float, type, ModuleType, FunctionType)


@dataclass
class Held:
    subject: Tensor | Recording
    path: str  # The shortest way to it, as far as that goes through public attributes.
    is_exact: bool  # Whether `path` goes all the way.
    depth: int
    holders: list[str] = field(default_factory=list)


def roots(namespace: Mapping[str, Any], hidden: Mapping[str, Any]) -> dict[str, Any]:
    """The user's variables, then `Out[n]`. `hidden` is what the shell itself put there."""
    variables = {
        name: value
        for name, value in list(namespace.items())
        if not _HISTORY.fullmatch(name) and not (name in hidden and hidden[name] is value)
    }
    return variables | {f"Out[{n}]": shown for n, shown in list(namespace.get("_oh", {}).items())}


def search(variables: Mapping[str, Any]) -> list[Held]:
    """It runs none of the user's code, so it is safe on any thread and changes nothing."""
    found: dict[int, Held] = {}
    allowance = MOST_VISITS_IN_ALL
    for name, value in variables.items():
        # With the allowance spent, a variable that is itself a tensor is still found.
        for item, path, is_exact, depth in islice(
            _walk(name, value), max(1, min(MOST_VISITS, allowance))
        ):
            allowance -= 1
            if not issubclass(type(item), Tensor | Recording):
                continue
            held = found.setdefault(id(item), Held(item, path, is_exact, depth))
            if (not is_exact, depth) < (not held.is_exact, held.depth) and name[:4] != "Out[":
                held.path, held.is_exact, held.depth = path, is_exact, depth
            held.holders.append(name)
    return list(found.values())


def _walk(name: str, root: object) -> Iterator[tuple[Any, str, bool, int]]:
    """Breadth first, so that each object comes by its shortest path."""
    queue = deque([(root, name, True, 0)])
    seen = {id(root)}
    while queue:
        item, path, is_exact, depth = entry = queue.popleft()
        yield entry
        if depth == MOST_DEPTH or len(seen) > MOST_VISITS:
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
        pairs = list(islice(dict.items(item), MOST_ITEMS))
        return [(f"[{key!r}]" if type(key) in (str, int) else None, part) for key, part in pairs]
    for container in (list, tuple, deque, set, frozenset):
        if issubclass(kind, container):
            parts = list(islice(container.__iter__(item), MOST_ITEMS))
            is_ordered = container not in (set, frozenset)
            return [(f"[{i}]" if is_ordered else None, part) for i, part in enumerate(parts)]
    with suppress(AttributeError, TypeError):
        pairs = list(islice(dict.items(object.__getattribute__(item, "__dict__")), MOST_ITEMS))
        return [(_attribute(key), part) for key, part in pairs]
    return []


def _attribute(name: object) -> str | None:
    if type(name) is not str or name.startswith("_"):
        return None
    return f"[{name}]" if name.isdigit() else f".{name}"  # A Sequential's layers go by number.
