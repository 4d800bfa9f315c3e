"""Names for the leaves of a call's arguments, and the warning about tracing too often."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from workbench._base.typing import Tree
from workbench._function.guards import describe
from workbench._tensor import device_scope
from workbench._tensor.variable import Variable

# So many traces within so many calls are too many.
_TRACES, _CALLS = 6, 12


def named_leaves(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[tuple[str, Any]]:
    """In the order of `trees.leaves`, each with a name such as "params['w'][0]"."""
    names = positional_names(function)
    names += [f"args[{i}]" for i in range(len(args) - len(names))]
    given = [*zip(names, args, strict=False), *kwargs.items()]
    return [leaf for name, argument in given for leaf in _named(name, argument)]


def positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An op, or another built-in.
        return []
    return [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]


def _named(name: str, tree: Tree) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, list | tuple | dict):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _named(f"{name}[{key!r}]", item)
    else:
        yield name, tree


class Retracing:
    def __init__(self, name: str) -> None:
        self._name = name
        self._calls: deque[int] = deque(maxlen=_TRACES)  # Those that were traced.
        self._before: dict[str, str] = {}
        self._has_warned = False

    def note(self, call: int, leaves: list[tuple[str, Any]], objection: str | None) -> None:
        before, self._before = self._before, {name: _described(leaf) for name, leaf in leaves}
        self._calls.append(call)
        if self._has_warned or len(self._calls) < _TRACES or call - self._calls[0] >= _CALLS:
            return
        self._has_warned = True
        device_scope.warn(
            f"{self._name} has been traced {_TRACES} times in its last {call - self._calls[0] + 1} "
            f"calls, this time because {objection or _difference(before, self._before)}. Pass what "
            "changes as a float or as a tensor of one shape, or keep it in a Variable"
        )


def _described(leaf: object) -> str:
    if isinstance(leaf, Variable):
        return f"the variable at {id(leaf):#x}"
    return "a float" if isinstance(leaf, float) else describe(leaf)


def _difference(before: dict[str, str], now: dict[str, str]) -> str:
    for name in now | before:
        if before.get(name) != now.get(name):
            was, became = before.get(name, "absent"), now.get(name, "absent")
            return f"the argument {name} went from {was} to {became}"
    return "its device, or the way its arguments are nested or shared, changed"
