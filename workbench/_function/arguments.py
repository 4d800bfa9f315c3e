"""What a traced function gets in place of its arguments, and how its writes reach the caller's."""

import copy
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench import _core
from workbench._base import trees
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._function.floats import Arithmetic, TracedFloat
from workbench._function.guards import Guards, replaced
from workbench._function.retracing import named_leaves
from workbench._tensor.variable import Variable

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(eq=False)
class Call:
    function: Callable[..., Any]
    given: Arguments
    conformed: Arguments  # With tensors in place of whatever a signature converts.
    key: tuple[Hashable, ...]
    inputs: list[Any]  # The tensors and the floats, with a tensor in place of each array.

    @cached_property
    def leaves(self) -> list[tuple[str, Any]]:
        return named_leaves(self.function, *self.conformed)

    @cached_property
    def names(self) -> list[str]:
        """Of the inputs."""
        return [name for name, leaf in self.leaves if _core.is_input(leaf)]

    @cached_property
    def statics(self) -> list[tuple[str, Any]]:
        """The other leaves, which are part of the key."""
        return [(name, leaf) for name, leaf in self.leaves if not _core.is_input(leaf)]

    @cached_property
    def sources(self) -> list[Any]:
        """What the caller gave for each input."""
        pairs = zip(
            trees.leaves(self.conformed), trees.leaves_like(self.conformed, self.given), strict=True
        )
        return [given for leaf, given in pairs if _core.is_input(leaf)]


class Updates:
    """The inputs that a function writes to, as in `x += 1`. It refuses those that would be lost."""

    def __init__(self, call: Call, positions: Sequence[int], guards: Guards) -> None:
        self._inputs, self._positions = call.inputs, positions
        own = set(map(id, trees.leaves(call.given))) if positions else set()
        converted = [i for i in positions if id(call.inputs[i]) not in own]
        self._sources = {i: call.sources[i] for i in converted}
        for position, source in self._sources.items():
            name = call.names[position]
            if not isinstance(source, Tensor | np.ndarray | np.generic | int | float | complex):
                raise TypeError(
                    f"it writes to {name}, a {type(source).__name__}, which would be lost. Pass a "
                    "tensor or a NumPy array, or return the new value"
                )
            others = [*call.sources[:position], *call.sources[position + 1 :]]
            if isinstance(source, np.ndarray) and any(
                isinstance(other, np.ndarray) and np.shares_memory(source, other)
                for other in (*others, *guards.reached.values())
            ):
                raise TypeError(
                    f"it writes to the array {name}, which it also reads under another name. "
                    "Pass a tensor instead, or return the new value"
                )

    def apply(self, outputs: Sequence[Tensor]) -> None:
        """Their new values are the last of `outputs`."""
        values = outputs[len(outputs) - len(self._positions) :]
        for position, value in zip(self._positions, values, strict=True):
            _core.rebind(self._inputs[position], value)
            if isinstance(source := self._sources.get(position), np.ndarray):
                source[...] = value.numpy()
            elif isinstance(source, Variable):
                source.assign(value)


class StandIns:
    """Symbols for the tensors, `TracedFloat`s for the floats, and copies of the containers.

    What the function can also come by in another way, such as a global, is passed as it is, so
    that the two are one. With a doubt, that may be anything.
    """

    def __init__(self, tracer: _core.Tracer, call: Call, guards: Guards) -> None:
        self._call, self._guards = call, guards
        self.arithmetic = Arithmetic(call.inputs)
        self.floats_read: set[int] = set()
        self._originals: dict[int, Any] = {}  # By the address of what stands for each.
        self._copies: dict[int, tuple[Any, Any, list[Any]]] = {}  # By that of the original.
        self.inputs = list(self._for_inputs(tracer))
        self._value_ids = list(map(_core.value_id, self.inputs))
        self._positions = iter(range(len(self.inputs)))
        self.args, self.kwargs = self._for_tree(call.given, call.conformed)

    def updated(self) -> list[int]:
        return [i for i, x in enumerate(self.inputs) if _core.value_id(x) != self._value_ids[i]]

    def is_copy(self, container: object) -> bool:
        return id(container) in self._originals

    def changed_container(self) -> object | None:
        return next((given for given, _ in self._changed()), None)

    def original(self, value: Any) -> Any:
        """What it stands for, if it stands for anything."""
        return value._value if type(value) is TracedFloat else self._originals.get(id(value), value)

    def write_back(self) -> None:
        """Gives the caller's lists and dicts the items that the function left in their copies."""
        for given, own in list(self._changed()):
            seen = set(self._guards.reached)
            if isinstance(own, dict):
                items = {key: replaced(x, self._as_given, seen) for key, x in own.items()}
                given.clear()
                given.update(items)
            else:
                given[:] = [replaced(x, self._as_given, seen) for x in own]

    def _as_given(self, value: Any) -> Any:
        """An array that is only moved about in its container stays an array."""
        position = next((i for i, x in enumerate(self.inputs) if x is value), None)
        return self.original(value) if position is None else self._call.sources[position]

    def _changed(self) -> Iterator[tuple[Any, Any]]:
        for given, own, before in self._copies.values():
            now = _items_of(own)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                yield given, own

    def _for_inputs(self, tracer: _core.Tracer) -> Iterator[Any]:
        """A handle that is passed twice is one handle inside too, and a value one value."""
        guards, is_doubted = self._guards, self._guards.doubt is not None
        by_handle: dict[int, Tensor] = {}
        by_value: dict[int, Tensor] = {}
        for position, (x, name) in enumerate(zip(self._call.inputs, self._call.names, strict=True)):
            value = _core.value_id(x)
            is_reached = value in guards.value_ids
            symbol = tracer.add_input(x, name, (is_reached or is_doubted) and value not in by_value)
            if is_reached:
                tracer.allow_reading(value)
            if isinstance(x, float):
                yield x if is_doubted else TracedFloat(symbol, x, self.arithmetic, position)
                continue
            symbol = by_value.setdefault(value, symbol)
            if id(x) not in by_handle:
                is_itself = is_doubted or id(x) in guards.reached
                by_handle[id(x)] = (
                    x if is_itself and not _core.is_symbolic(x) else _core.same_value(symbol)
                )
                self._originals[id(by_handle[id(x)])] = x
            yield by_handle[id(x)]

    def _for_tree(self, given: Tree, tree: Tree) -> Any:
        own: Tree
        if isinstance(tree, dict):
            own = copy.copy(tree)  # Keeps an OrderedDict or a defaultdict what it is.
            for key, item in tree.items():
                own[key] = self._for_tree(given[key], item)
        elif isinstance(tree, list | tuple):
            own = getattr(tree, "_make", type(tree))(list(map(self._for_tree, given, tree)))
        else:
            return self.inputs[next(self._positions)] if _core.is_input(tree) else tree
        if isinstance(given, tuple) or isinstance(own, tuple) or given is self._call.given[1]:
            return own
        if id(given) in self._guards.reached or self._guards.doubt:
            mine, theirs = trees.leaves(own), trees.leaves_like(own, given)
            if all(x is y or type(x) is TracedFloat for x, y in zip(mine, theirs, strict=True)):
                self.floats_read.update(x._position for x in mine if type(x) is TracedFloat)
                return given
        own = self._copies.setdefault(id(given), (given, own, _items_of(own)))[1]
        self._originals[id(own)] = given
        return own


def _items_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)
