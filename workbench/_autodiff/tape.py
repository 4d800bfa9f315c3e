"""`GradientTape`: the native tape, for nested targets and sources."""

from typing import Any, Literal

from workbench import _core
from workbench._autodiff.gradient_log import log_gradients
from workbench._base import display, trees
from workbench._base.block import Block
from workbench._base.typing import Tree
from workbench._core import Tensor, ops
from workbench._recording.recording import Recording, checked_budget
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.namespace import arange, asarray


class GradientTape(Block):
    """Records the ops inside its `with` block, to give gradients afterwards and to be looked at.

    Trainable variables are watched without asking; other tensors need `watch`. Tapes nest, and an
    outer one records the backward pass of an inner one, which gives higher orders.

    A tape gives its gradients once unless it is `persistent`. Any of its values and gradients can
    be looked at afterwards: those past `budget` bytes, by default 64 MiB, are computed again at the
    first look. With a budget of 0 it keeps nothing to look at.
    """

    __module__ = "workbench"

    def __init__(self, persistent: bool = False, *, budget: int | None = None) -> None:
        self._native = _core.Tape(bool(persistent), True, checked_budget("GradientTape", budget))
        self._recording = Recording(self._native.recording())
        self._open, self._close = self._native.__enter__, self._native.__exit__

    def watch(self, tensors: Tree) -> None:
        """Record what is computed from these tensors from now on."""
        self._native.watch(trees.leaves(tensors))

    def gradient(
        self,
        target: Tree,
        sources: Tree,
        output_gradients: Tree = None,
        unconnected: Literal["none", "zero"] = "none",
    ) -> Tree:
        """The gradient of the sum of all the elements of `target`, nested as `sources` is.

        A source is a variable, a watched tensor or anything computed from one on this tape.
        `output_gradients`, nested as `target` is, weighs the elements in that sum. A source that
        the target does not depend on gets None, or zeros with `unconnected="zero"`.
        """
        zeros = wants_zeros("gradient", unconnected)
        seeds = seeds_for("gradient", target, output_gradients)
        leaves = trees.leaves(sources)
        found = self._native.gradient(trees.leaves(target), seeds, leaves, zeros, False)
        log_gradients(self, leaves, found)
        return trees.rebuild(sources, found)

    def jacobian(
        self, target: Tensor, sources: Tree, unconnected: Literal["none", "zero"] = "none"
    ) -> Tree:
        """The derivative of every element of `target`, with one backward pass for each.

        It is nested as `sources` is. A block has the shape of the target followed by a source's.
        """
        zeros = wants_zeros("jacobian", unconnected)
        found = jacobians(self._native, target, trees.leaves(sources), zeros)
        self._native.gradient([], [], [], False, False)  # Spends a tape that is not persistent.
        return trees.rebuild(sources, found)

    @property
    def recording(self) -> Recording:
        """The tape's nodes, values and gradients, which outlast the backward pass."""
        return self._recording

    def __repr__(self) -> str:
        return f"<GradientTape of {len(self._recording.nodes)} ops>"

    _repr_mimebundle_ = display.mimebundle


def check_source(source: object) -> None:
    if not isinstance(source, Tensor):
        raise TypeError(f"needs tensors, not {type(source).__name__}")
    if not is_inexact(source):
        raise TypeError(f"only floating-point tensors have gradients, not {source.dtype}")


def wants_zeros(caller: str, unconnected: str) -> bool:
    if unconnected not in ("none", "zero"):
        raise ValueError(f"{caller}: unconnected is 'none' or 'zero', not {unconnected!r}")
    return unconnected == "zero"


def seeds_for(caller: str, target: Tree, output_gradients: Tree) -> list[Any]:
    """One for each leaf of the target; None stands for ones."""
    if output_gradients is None:
        return [None] * len(trees.leaves(target))
    preface = f"{caller}: output_gradients must be nested as the target is: "
    seeds = trees.leaves_like(target, output_gradients, preface)
    # A seed can come back as a gradient, which another library's writes must not change.
    return [asarray(seed, copy=True) if isinstance(seed, Tensor) else seed for seed in seeds]


def jacobians(
    tape: _core.Tape, target: Tensor, sources: list[Tensor], zeros: bool
) -> list[Tensor | None]:
    """The block of each source, which leaves the tape as it was."""
    if not isinstance(target, Tensor) or target.dtype._kind == "c":
        given = target.dtype if isinstance(target, Tensor) else type(target).__name__
        raise TypeError(f"jacobian: the target must be a real tensor, not {given}")
    places = arange(target.size, device=target.device).reshape(target.shape)
    # An empty target takes one pass too, to learn which sources it is connected to.
    rows = [
        tape.gradient([target], [places == i], sources, zeros, True)
        for i in range(max(target.size, 1))
    ]
    return [
        None
        if first is None
        else ops["stack"]([first, *rest])[: target.size].reshape(target.shape + first.shape)
        for first, *rest in zip(*rows, strict=True)
    ]
