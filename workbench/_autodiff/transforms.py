"""`grad` and `value_and_grad`, on a tape that keeps only what its backward pass needs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from workbench import _core, _tree
from workbench._core import Tensor
from workbench._typing import Tree


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Tree]:
    """The function that gives the gradient of `f`, which must return one number.

    The gradient is with respect to the positional argument `argnums`, and nested as that is. With
    several `argnums` it is a tuple. What `f` does not depend on gets zeros.
    """
    both = _differentiated("grad", f, argnums)
    return functools.wraps(f, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Tree]]:
    """Like `grad`, but the function gives the value of `f` and its gradient."""
    return functools.wraps(f, updated=())(_differentiated("value_and_grad", f, argnums))


def _differentiated(
    caller: str, f: Callable[..., Any], argnums: int | Sequence[int]
) -> Callable[..., tuple[Tensor, Tree]]:
    if not callable(f):
        raise TypeError(f"{caller}: needs a function, not {type(f).__name__}")
    several = isinstance(argnums, Sequence)
    positions = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not all(isinstance(position, int) for position in positions):
        raise TypeError(f"{caller}: argnums takes integers, not {argnums!r}")

    def both(*args: Any, **kwargs: Any) -> tuple[Tensor, Tree]:
        count = len(args)
        if len({i % count for i in positions if -count <= i < count}) != len(positions):
            raise TypeError(
                f"{caller}: argnums={argnums} must name different arguments among the {count} given"
            )
        chosen = tuple([args[i] for i in positions])
        sources = [_own_copy(caller, leaf) for leaf in _tree.leaves(chosen)]
        arguments = list(args)
        for position, argument in zip(positions, _tree.rebuild(chosen, sources), strict=True):
            arguments[position] = argument

        tape = _core.Tape(False, False, 0)
        tape.watch(sources)
        tape.enter()
        try:
            value = f(*arguments, **kwargs)
        finally:
            tape.exit()
        _check_result(caller, value)
        gradients = _tree.rebuild(chosen, tape.gradient([value], [None], sources, True))
        return value, gradients if several else gradients[0]

    return both


def _own_copy(caller: str, leaf: Any) -> Tensor:
    """A fresh identity, so that a tensor passed twice, or also closed over, is told apart."""
    tensor = _core.new_tensor(float(leaf) if type(leaf) is int else leaf, None)
    if not _core.is_floating(tensor):
        raise TypeError(f"{caller}: only floating-point tensors have gradients, not {tensor.dtype}")
    return tensor


def _check_result(caller: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{caller}: the function must return a tensor, not {type(value).__name__}")
    if value.size != 1:
        raise ValueError(
            f"{caller}: the function must return one number, not a tensor of shape {value.shape}; "
            "take its sum or mean"
        )
