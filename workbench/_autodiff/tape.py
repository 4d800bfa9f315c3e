"""`GradientTape`: the native tape, for nested targets and sources."""

from typing import Literal, Self

from workbench import _core, _display, _tree
from workbench._recording import Recording
from workbench._typing import Tree


class GradientTape:
    """Records the ops inside its `with` block, to give gradients afterwards and to be looked at.

    Trainable variables are watched without asking; other tensors need `watch`. Tapes nest, and an
    outer one records the backward pass of an inner one, which gives higher orders.

    A tape gives its gradients once unless it is `persistent`. It keeps up to `budget` bytes of
    values and gradients for its view, beside what the backward pass needs.
    """

    __module__ = "workbench"

    def __init__(self, persistent: bool = False, *, budget: int = _core.DEFAULT_BUDGET) -> None:
        if not isinstance(budget, int) or not 0 <= budget < 2**63:
            raise ValueError(f"GradientTape: the budget is a number of bytes, not {budget!r}")
        self._native = _core.Tape(bool(persistent), True, budget)
        self._recording = Recording(self._native.recording())

    def __enter__(self) -> Self:
        self._native.enter()
        return self

    def __exit__(self, *exception: object) -> None:
        self._native.exit()

    def watch(self, tensors: Tree) -> None:
        """Record what is computed from these tensors from now on."""
        self._native.watch(_tree.leaves(tensors))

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
        if unconnected not in ("none", "zero"):
            raise ValueError(f"gradient: unconnected is 'none' or 'zero', not {unconnected!r}")
        targets = _tree.leaves(target)
        seeds = [None] * len(targets)
        if output_gradients is not None:
            try:
                seeds = _tree.leaves_like(target, output_gradients)
            except ValueError as error:
                message = f"gradient: output_gradients must be nested as the target is: {error}"
                raise ValueError(message) from None
        found = self._native.gradient(targets, seeds, _tree.leaves(sources), unconnected == "zero")
        return _tree.rebuild(sources, found)

    @property
    def recording(self) -> Recording:
        """The tape's nodes, values and gradients, which outlast the backward pass."""
        return self._recording

    def __repr__(self) -> str:
        return f"<GradientTape of {len(self._recording.nodes)} ops>"

    _repr_mimebundle_ = _display.mimebundle
