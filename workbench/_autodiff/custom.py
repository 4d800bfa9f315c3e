"""`custom_gradient`: a function of tensor ops that says what its own gradient is."""

import functools
from collections.abc import Callable
from typing import Any

from workbench import _core, _tree
from workbench._array.creation import zeros_like
from workbench._autodiff.rules import checked
from workbench._autodiff.tape import recording_on
from workbench._core import Tensor
from workbench._scopes import scope
from workbench._typing import Tree


def custom_gradient(f: Callable[..., tuple[Tree, Callable[..., Any]]]) -> Callable[..., Tree]:
    """Decorates a function that returns its result and a function for its gradient.

    That function takes the gradient of the result, or one for each item of a tuple of results, and
    gives one gradient per positional argument, nested as the argument is. Written with tensor
    ops, it serves every order and both modes. Keyword arguments and outside tensors are constants.
    Beside an array, other arguments such as numbers and `self` are passed as they are.
    """
    if not callable(f):
        raise TypeError(f"custom_gradient: expected a function, got {type(f).__name__}")
    name = getattr(f, "__name__", type(f).__name__)

    @functools.wraps(f)
    def call(*args: Tree, **kwargs: Any) -> Tree:
        with scope(name):
            # Variables among the arguments are read here, so the probe sees only the others.
            leaves = _read(_tree.leaves(args))
            inputs = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
            arguments = _tree.rebuild(args, leaves)
            probe = _core.Tape(False, True, 0)
            with recording_on(probe):
                returned = f(*_tree.rebuild(args, _read(leaves)), **kwargs)
                if not (
                    isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])
                ):
                    raise TypeError(f"{name}: it must return its result and a gradient function")
                result, gradient = returned
                outputs = list(map(_core.read, _tree.leaves(result)))
            if any(map(probe.tracks, outputs)):
                raise TypeError(
                    f"{name}: it uses a trainable variable whose gradient would be lost; pass the "
                    "variable by position, or wrap it in stop_gradient"
                )

            def rule(seeds: list[Tensor | None]) -> list[Tensor | None]:
                filled = [
                    zeros_like(y) if g is None else g for g, y in zip(seeds, outputs, strict=True)
                ]
                nested = _tree.rebuild(result, filled)
                found = gradient(*nested) if isinstance(result, tuple) else gradient(nested)
                return _per_leaf(name, found, arguments)

            finals: Any = _core.custom_gradient([*inputs, *outputs], rule, len(inputs))
            return _tree.rebuild(result, finals)

    return call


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
        leaves = _tree.leaves(argument)
        try:
            given = [None] * len(leaves) if part is None else _tree.leaves_like(argument, part)
        except ValueError as error:
            raise ValueError(f"{name}: for the gradient of argument {number}, {error}") from None
        for leaf, item in zip(leaves, given, strict=True):
            if isinstance(leaf, Tensor):
                gradients += checked(name, "gradient", [item], {f"argument {number}": leaf})
    return gradients
