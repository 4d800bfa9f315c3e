"""`custom_gradient`: a function of tensor ops that says what its own gradient is."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType, NoneType
from typing import Any

from workbench import _core
from workbench._base import trees
from workbench._base.typing import Tree
from workbench._core import Tensor, ops
from workbench._tensor.escapes import users_line
from workbench._tensor.namespace import zeros_like
from workbench._tensor.scopes import scope
from workbench._tensor.user_rules import Derivatives, barred, checked, leaves_the_runtime, run_rule

_NOT_COMPUTED = (Tensor, int, str, ModuleType, NoneType)


def custom_gradient(f: Callable[..., tuple[Tree, Callable[..., Any]]]) -> Callable[..., Tree]:
    """Decorates a function that returns its result and a function for its gradient.

    That function takes the gradient of the result, or one for each item of a tuple of results, and
    gives one gradient per positional argument, nested as the argument is. Written with tensor
    ops, it serves every order and both modes. A gradient for a keyword argument or a tensor from
    outside is an error. Beside an array, other arguments such as numbers and `self` are passed as
    they are.
    """
    if not callable(f):
        raise TypeError(f"custom_gradient: expected a function, got {type(f).__name__}")
    name = getattr(f, "__name__", type(f).__name__)

    @functools.wraps(f)
    def call(*args: Tree, **kwargs: Any) -> Tree:
        with scope(name):
            return _Call(name, args, kwargs).run(f)

    return call


class _Call:
    def __init__(self, name: str, args: tuple[Tree, ...], kwargs: dict[str, Any]) -> None:
        self._name, self._kwargs = name, kwargs
        self._leaves = _read(trees.leaves(args))
        self._arguments = trees.rebuild(args, self._leaves)
        self._inputs = [leaf for leaf in self._leaves if isinstance(leaf, Tensor)]

    def run(self, f: Callable[..., Any]) -> Tree:
        # Fresh identities tell an argument from the same tensor reached from outside.
        given = [ops["identity"](x) if isinstance(x, Tensor) else x for x in self._leaves]
        own = {_core.value_id(x) for x in given if isinstance(x, Tensor)}
        with _core.Probe() as probe:
            returned = f(*trees.rebuild(self._arguments, given), **self._kwargs)
            if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
                raise TypeError(f"{self._name}: it must return its result and a gradient function")
            self._result, self._gradient = returned
            self._outputs = list(map(_core.read, trees.leaves(self._result)))
        self._probe = probe if probe.escaped else None
        outside = self._from_outside(probe, own)
        finals: Any = _core.custom_gradient(
            [*self._inputs, *self._outputs], self._rule, len(self._inputs)
        )
        if outside:
            message = (
                f"{self._name}: its rule gives no gradient for a tensor that it takes from outside "
                f"or by keyword, in the call at {users_line()}\n"
                "Pass that tensor by position, or wrap it in wb.stop_gradient"
            )
            finals = barred(finals, outside, message)
        return trees.rebuild(self._result, finals)

    def _from_outside(self, probe: _core.Probe, own: set[int]) -> list[Tensor]:
        """What the results depend on beside the arguments, and the rule therefore leaves out."""
        trainable = set(map(_core.value_id, probe.trainable))
        if trainable.intersection(map(_core.value_id, probe.origins(self._outputs))):
            raise TypeError(
                f"{self._name}: it uses a trainable variable whose gradient would be lost; pass "
                "the variable by position, or wrap it in stop_gradient"
            )
        return [
            x
            for x in probe.origins([*self._outputs, *probe.escaped])
            if probe.is_from_outside(x) and _core.value_id(x) not in own
        ]

    def _rule(self, seeds: Derivatives) -> Derivatives:
        def call_theirs() -> Derivatives:
            pairs = zip(seeds, self._outputs, strict=True)
            nested = trees.rebuild(
                self._result, [zeros_like(y) if g is None else g for g, y in pairs]
            )
            several = isinstance(self._result, tuple)
            found = self._gradient(*nested) if several else self._gradient(nested)
            return _per_leaf(self._name, found, self._arguments)

        found, used = run_rule(self._name, call_theirs)
        if (probe := self._probe) is None or not used:
            return found
        if any(map(probe.is_made_after_escape, probe.origins(used))) or self._rule_holds_numbers():
            return barred(found, probe.escaped, leaves_the_runtime(self._name, "function", probe))
        return found

    def _rule_holds_numbers(self) -> bool:
        """Whether it may keep, outside any tensor, something that the function computed."""
        if not inspect.isfunction(self._gradient):
            return True
        passed = {id(x) for x in (*self._leaves, *self._kwargs.values())}
        held = [*inspect.getclosurevars(self._gradient).nonlocals.values()]
        held += self._gradient.__defaults__ or ()
        return not all(
            id(x) in passed or callable(x) or isinstance(x, _NOT_COMPUTED)
            for x in trees.leaves(held)
        )


def _read(leaves: list[Any]) -> list[Any]:
    """A new handle for each array. Without any, it is the numbers that the function works on."""
    chosen = [hasattr(leaf, "__array__") for leaf in leaves]
    if not any(chosen):
        chosen = [isinstance(leaf, int | float | complex) for leaf in leaves]
    return [_core.read(leaf) if read else leaf for leaf, read in zip(leaves, chosen, strict=True)]


def _per_leaf(name: str, found: Any, arguments: tuple[Tree, ...]) -> list[Tensor | None]:
    if len(arguments) == 1 and not (
        isinstance(arguments[0], Tensor) and isinstance(found, list | tuple)
    ):
        found = (found,)
    parts = found if isinstance(found, list | tuple) else (found,)
    if len(parts) != len(arguments):
        raise ValueError(
            f"{name}: its gradient rule must give one gradient for each of {len(arguments)} "
            f"arguments, but gave {len(parts)}"
        )
    gradients = []
    for number, (argument, part) in enumerate(zip(arguments, parts, strict=True)):
        leaves = trees.leaves(argument)
        preface = f"{name}: for the gradient of argument {number}, "
        given = [None] * len(leaves) if part is None else trees.leaves_like(argument, part, preface)
        for leaf, item in zip(leaves, given, strict=True):
            if isinstance(leaf, Tensor):
                gradients += checked(name, "gradient", [item], {f"argument {number}": leaf})
    return gradients
