"""Forward mode: `ForwardAccumulator` and `jvp`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from workbench import _core
from workbench._autodiff.tape import check_source, wants_zeros
from workbench._autodiff.transforms import own_copy, stand_in
from workbench._base import trees
from workbench._base.block import Block
from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._tensor.namespace import asarray, zeros_like


class ForwardAccumulator(Block):
    """Computes, as each op in its `with` block runs, how the result changes when the `primals`
    move along their `tangents`.

    An outer accumulator sees an inner one's work, and never the reverse. Around a tape and its
    `gradient` call, it gives Hessian-vector products.
    """

    __module__ = "workbench"

    def __init__(self, primals: Tree, tangents: Tree) -> None:
        self._native = _core.Accumulator()
        self._open, self._close = self._native.enter, self._native.exit
        with blaming("ForwardAccumulator"):
            preface = "the tangents must be nested as the primals are: "
            directions = trees.leaves_like(primals, tangents, preface)
            for primal, direction in zip(trees.leaves(primals), directions, strict=True):
                self._watch(primal, direction)

    def jvp(self, target: Tree, unconnected: Literal["none", "zero"] = "none") -> Tree:
        """The tangents of `target`, nested as it is.

        What does not depend on a primal gets None, or zeros with `unconnected="zero"`.
        """
        zeros = wants_zeros("jvp", unconnected)

        def tangent_of(value: Tensor) -> Tensor | None:
            tangent = self._native.tangent(value)
            return zeros_like(value) if tangent is None and zeros else tangent

        return trees.rebuild(target, map(tangent_of, trees.leaves(target)))

    def _watch(self, primal: Tensor, direction: Any) -> None:
        check_source(primal)
        tangent = asarray(direction, primal.dtype, primal.device, copy=True)
        if tangent.shape != primal.shape:
            raise ValueError(
                f"a tangent of shape {tangent.shape} does not fit a primal of shape {primal.shape}"
            )
        if self._native.tangent(primal) is not None:
            raise ValueError("a tensor is among the primals twice")
        self._native.watch(primal, tangent)


def jvp(
    f: Callable[..., Tree], primals: Sequence[Tree], tangents: Sequence[Tree]
) -> tuple[Tree, Tree]:
    """The value of `f(*primals)`, and how it changes when they move along `tangents`."""
    if not isinstance(primals, list | tuple):
        raise TypeError(f"jvp: primals is a tuple of the arguments, not {type(primals).__name__}")
    with blaming("jvp"):
        leaves = trees.leaves(primals)
        copies = list(map(own_copy, leaves))
        arguments = trees.rebuild(primals, copies)
        accumulator = ForwardAccumulator(arguments, tangents)
        stand_in(accumulator._native, leaves, copies)
    with accumulator:
        result = f(*arguments)
        result = trees.rebuild(result, map(_core.read, trees.leaves(result)))
    return result, accumulator.jvp(result, "zero")
