"""The tensors and recordings that a notebook's variables lead to, and which variables those are."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from logging import Logger
from types import FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

from comm.base_comm import BaseComm
from traitlets.config import SingletonConfigurable

from workbench import _core
from workbench._adapters import memory
from workbench._adapters.footprint import Footprint
from workbench._adapters.memory import Memory
from workbench._core import Tensor
from workbench._recording.recording import Recording

MAX_DEPTH = 8
MAX_ITEMS = 2_000  # of one container
MAX_VISITS = 10_000  # from one variable
MAX_VISITS_IN_ALL = 100_000

# Any widget leads to these, and they lead to everything, but they outlive whatever refers to them.
_KERNELS_OWN = (BaseComm, Logger, SingletonConfigurable)  # the last are the shell and the kernel
_OPAQUE = (NoneType, str, bytes, int, float, type, ModuleType, FunctionType, *_KERNELS_OWN)


class Key(NamedTuple):
    """A step into a dict by a tensor, as in an optimiser's state. It is written by its own name."""

    id: int


Step = str | Key


class Route(NamedTuple):
    """A way from a variable to an object, as far as that goes through public attributes."""

    steps: tuple[Step, ...]
    is_exact: bool = True  # Whether it goes all the way.
    depth: int = 0  # A framework's module is one level, however many layers it nests.

    def then(self, step: Step | None, levels: int) -> "Route":
        if step is None or not self.is_exact:
            return Route(self.steps, False, self.depth + levels)
        return Route((*self.steps, step), True, self.depth + levels)

    @property
    def cost(self) -> tuple[bool, int, int]:
        return not self.is_exact, self.depth, len(self.steps)


@dataclass
class Held:
    subject: Any
    footprint: Footprint | None  # None for a recording.
    route: Route  # The shortest.
    holders: list[str] = field(default_factory=list)
    path: str = ""

    @property
    def variable(self) -> str:
        return str(self.route.steps[0])


def search(variables: Mapping[str, Any]) -> list[Held]:
    """It runs none of the user's code, so it is safe on any thread and changes nothing."""
    frameworks = memory.frameworks()
    found: dict[int, Held] = {}
    allowance = MAX_VISITS_IN_ALL
    for name, value in variables.items():
        # With the allowance spent, a variable that is itself a tensor is still found.
        visits = max(1, min(MAX_VISITS, allowance))
        for item, route in islice(_walk(name, value, frameworks), visits):
            allowance -= 1
            if (held := found.get(id(item))) is None:
                owner = next((each for each in frameworks if each.is_tensor(item)), None)
                if owner is None and not issubclass(type(item), Recording):
                    continue
                held = found[id(item)] = Held(item, owner.footprint(item) if owner else None, route)
            if route.cost < held.route.cost and name.isidentifier():
                held.route = route
            held.holders.append(name)
    _write_paths(found)
    return _merged(list(found.values()))


def _write_paths(found: Mapping[int, Held]) -> None:
    # Those that have keys in them come last, when the keys have their paths.
    for held in sorted(found.values(), key=lambda x: Key in map(type, x.route.steps)):
        for step in held.route.steps:
            if isinstance(step, str):
                held.path += step
            elif (
                (key := found.get(step.id)) and key is not held and key.route.is_exact and key.path
            ):
                held.path += f"[{key.path}]"
            else:
                held.route = held.route._replace(is_exact=False)
                break


def _merged(found: list[Held]) -> list[Held]:
    """A view has a private handle to the value that it shows, which is no tensor of its own."""
    rows: list[Held] = []
    by_value: dict[object, Held] = {}
    for held in sorted(found, key=lambda held: not held.route.is_exact):
        first, subject = held, held.subject
        if issubclass(type(subject), Tensor):
            first = by_value.setdefault((_core.storage_of(subject)["address"], subject.shape), held)
        if first is held or held.route.is_exact or type(subject) is not Tensor:
            rows.append(held)
        else:
            first.holders += [name for name in held.holders if name not in first.holders]
    return rows


def _walk(name: str, root: object, frameworks: Sequence[Memory]) -> Iterator[tuple[Any, Route]]:
    """Level by level, so that each object comes by its shortest path."""
    queue = deque([(root, Route((name,)))])
    seen = {id(root)}
    while queue:
        item, route = entry = queue.popleft()
        yield entry
        if len(seen) > MAX_VISITS:
            continue
        members = next((x for each in frameworks if (x := each.members(item)) is not None), None)
        levels = int(members is None)
        if route.depth + levels > MAX_DEPTH:
            continue
        reached = []
        for step, part in _parts(item, frameworks) if members is None else members:
            if id(part) not in seen and not _is_dead_end(part):
                seen.add(id(part))
                reached.append((part, route.then(step, levels)))
        if levels:
            queue.extend(reached)
        else:
            queue.extendleft(reversed(reached))


def _is_dead_end(item: Any) -> bool:
    """A PyTorch module has a dozen empty tables of hooks, which would use up the visits."""
    return issubclass(type(item), _OPAQUE) or (type(item) in (dict, OrderedDict, set) and not item)


def _parts(item: Any, frameworks: Sequence[Memory]) -> Sequence[tuple[Step | None, Any]]:
    """What an object holds, each after the step that picks it out, if a user could write that."""
    kind = type(item)
    if issubclass(kind, (*_OPAQUE, Recording)):
        return []
    # Each container is copied by one call of its built-in type, which a running cell cannot split.
    if issubclass(kind, dict):
        if dict.__contains__(item, "__builtins__"):  # `globals()`, which outlives it too
            return []
        pairs = list(islice(dict.items(item), MAX_ITEMS))
        return [(_subscript(key, frameworks), part) for key, part in pairs]
    for container in (list, tuple, deque, set, frozenset):
        if issubclass(kind, container):
            parts = list(islice(container.__iter__(item), MAX_ITEMS))
            is_ordered = container not in (set, frozenset)
            return [(f"[{i}]" if is_ordered else None, part) for i, part in enumerate(parts)]
    with suppress(AttributeError, TypeError):
        pairs = list(islice(dict.items(object.__getattribute__(item, "__dict__")), MAX_ITEMS))
        return [(_attribute(key), part) for key, part in pairs]
    return []


def _subscript(key: object, frameworks: Sequence[Memory]) -> Step | None:
    if type(key) in (str, int):
        return f"[{key!r}]"
    return Key(id(key)) if any(each.is_tensor(key) for each in frameworks) else None


def _attribute(name: object) -> str | None:
    if type(name) is not str or name.startswith("_"):
        return None
    return f"[{name}]" if name.isdigit() else f".{name}"  # A Sequential's layers go by number.
