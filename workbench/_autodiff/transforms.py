"""Reverse-mode transforms of functions, on a tape that keeps only what its backward pass needs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from workbench import _core
from workbench._autodiff.tape import check_source, jacobians, seeds_for
from workbench._base import trees
from workbench._base.errors import BAD_INPUT, blame
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._tensor.variable import Variable

_Argnums = int | Sequence[int]


def grad(
    f: Callable[..., Any], argnums: _Argnums = 0, *, has_aux: bool = False
) -> Callable[..., Tree]:
    """The function that gives the gradient of `f`, which must return one real number.

    The gradient is with respect to the positional argument `argnums`, and nested as that is. With
    several `argnums` it is a tuple. What `f` does not depend on gets zeros. With `has_aux`, `f`
    returns a pair, and the function gives the gradient and the second of that pair.

    A variable in the argument counts wherever `f` reads it, as inside a module.
    """
    both = _differentiated(_Taped("grad", f, argnums), has_aux)

    def gradient(*args: Any, **kwargs: Any) -> Tree:
        value, found = both(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return functools.wraps(f, updated=())(gradient)


def value_and_grad(
    f: Callable[..., Any], argnums: _Argnums = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Tree]]:
    """Like `grad`, but the function gives what `f` returns and the gradient."""
    both = _differentiated(_Taped("value_and_grad", f, argnums), has_aux)
    return functools.wraps(f, updated=())(both)


def vjp(f: Callable[..., Tree], *primals: Tree) -> tuple[Tree, Callable[[Tree], tuple[Tree, ...]]]:
    """The value of `f(*primals)`, and a function from a gradient of that value to a tuple of the
    primals' gradients."""
    tape, result, sources, nest = _Taped("vjp", f, range(len(primals))).run(primals, {})
    # Handles of our own, which stay as they are if the caller writes to the result.
    targets = _read_on(tape, result)

    def pull_back(output_gradients: Tree) -> Tree:
        seeds = seeds_for("vjp", result, output_gradients)
        return nest(tape.gradient(targets, seeds, sources, True, True))

    return result, pull_back


def jacobian(f: Callable[..., Tree], argnums: _Argnums = 0) -> Callable[..., Tree]:
    """The function that gives every derivative of `f`, with one backward pass per element.

    A block has the shape of a result followed by that of an argument. Blocks are nested as the
    result is, and inside that as `grad` nests them.
    """
    taped = _Taped("jacobian", f, argnums)

    def blocks(*args: Any, **kwargs: Any) -> Tree:
        tape, result, sources, nest = taped.run(args, kwargs)
        rows = (nest(jacobians(tape, y, sources, True)) for y in _read_on(tape, result))
        return trees.rebuild(result, rows)

    return functools.wraps(f, updated=())(blocks)


def hessian(f: Callable[..., Tree], argnums: _Argnums = 0) -> Callable[..., Tree]:
    """The function that gives every second derivative of `f`: the Jacobian of its Jacobian."""
    return jacobian(jacobian(f, argnums), argnums)


def own_copy(leaf: Any) -> Tensor:
    """A fresh identity, so that a tensor passed twice, or also closed over, is told apart."""
    tensor = _core.new_tensor(float(leaf) if type(leaf) is int else leaf, None)
    check_source(tensor)
    return tensor


def stand_in(
    block: _core.Tape | _core.Accumulator, leaves: list[Any], copies: list[Tensor]
) -> bool:
    """Lets a function reach a variable that it was passed by other ways too, as through a module.

    Inside another transform, any tensor may be the copy that stands for a variable.
    """
    is_nested = _core.is_observed()
    pairs = [
        (leaf, copy)
        for leaf, copy in zip(leaves, copies, strict=True)
        if isinstance(leaf, Tensor if is_nested else Variable)
    ]
    for leaf, copy in pairs:
        block.stand_in(leaf, copy)
    return bool(pairs)


def _told_apart(arguments: Tree, sources: list[Any]) -> Tree:
    """A variable that is passed again, in a place that is not differentiated, is a constant."""
    variables = {id(leaf) for leaf in sources if isinstance(leaf, Variable)}
    leaves = trees.leaves(arguments)
    if sum(id(leaf) in variables for leaf in leaves) <= len(variables):
        return arguments
    return trees.rebuild(arguments, [_core.read(x) if id(x) in variables else x for x in leaves])


class _Taped:
    """A function to be run on a tape that watches some of its arguments."""

    def __init__(self, caller: str, f: Callable[..., Any], argnums: _Argnums) -> None:
        if not callable(f):
            raise TypeError(f"{caller}: needs a function, not {type(f).__name__}")
        self.caller, self._f, self._argnums = caller, f, argnums
        self._several = isinstance(argnums, Sequence)
        self._positions = list(argnums) if isinstance(argnums, Sequence) else [argnums]
        if not all(isinstance(position, int) for position in self._positions):
            raise TypeError(f"{caller}: argnums takes integers, not {argnums!r}")

    def run(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[_core.Tape, Any, list[Tensor], Callable[[list[Any]], Tree]]:
        """The tape, the result, the watched leaves, and what nests a list like those leaves."""
        count, positions = len(args), self._positions
        if len({i % count for i in positions if -count <= i < count}) != len(positions):
            raise TypeError(
                f"{self.caller}: argnums={self._argnums} must name different arguments among the "
                f"{count} given"
            )
        chosen = tuple([args[i] for i in positions])
        try:
            leaves = trees.leaves(chosen)
            sources = list(map(own_copy, leaves))
        except BAD_INPUT as error:
            blame(error, self.caller)
            raise
        tape = _core.Tape(False, False, 0)
        tape.watch(sources)
        if stand_in(tape, leaves, sources):
            args, kwargs = _told_apart((args, kwargs), leaves)
        arguments = list(args)
        for position, argument in zip(positions, trees.rebuild(chosen, sources), strict=True):
            arguments[position] = argument
        with tape:
            result = self._f(*arguments, **kwargs)

        def nest(leaves: list[Any]) -> Tree:
            nested = trees.rebuild(chosen, leaves)
            return nested if self._several else nested[0]

        return tape, result, sources, nest


def _differentiated(taped: _Taped, has_aux: bool) -> Callable[..., tuple[Any, Tree]]:
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Tree]:
        tape, result, sources, nest = taped.run(args, kwargs)
        if has_aux and not (isinstance(result, tuple) and len(result) == 2):
            raise TypeError(f"{taped.caller}: with has_aux, the function must return a pair")
        value = result[0] if has_aux else result
        _check_value(taped.caller, value)
        return result, nest(tape.gradient([value], [None], sources, True, False))

    return both


def _read_on(tape: _core.Tape, result: Tree) -> list[Tensor]:
    with tape:
        return list(map(_core.read, trees.leaves(result)))


def _check_value(caller: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{caller}: the function must return a tensor, not {type(value).__name__}")
    if value.size != 1:
        raise ValueError(
            f"{caller}: the function must return one number, not a tensor of shape {value.shape}; "
            "take its sum or mean"
        )
    if value.dtype._kind == "c":
        raise TypeError(f"{caller}: the function must return a real number, not {value.dtype}")
