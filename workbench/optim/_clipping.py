"""Gradient clipping."""

import math

from workbench._base import trees
from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor, float64, ops
from workbench._tensor.namespace import asarray, zeros
from workbench._tensor.scopes import scope
from workbench._tensor.variable import Variable
from workbench.nn._arguments import not_negative
from workbench.optim._optimizer import working_dtype


def clip_grad_norm(gradients: Tree, max_norm: float, norm_type: float = 2.0) -> tuple[Tree, Tensor]:
    """The gradients, scaled down together to a norm of at most `max_norm`, and the norm they had.

    They may be nested, and None stays None. The norm is float64, so that the squares of exploding
    gradients do not overflow.
    """
    with scope("clip_grad_norm"), blaming("clip_grad_norm"):
        max_norm = not_negative("max_norm", max_norm)
        if not norm_type > 0:
            raise ValueError(f"norm_type must be positive, not {norm_type}")
        leaves = _gradient_leaves(gradients)
        norms = [_norm(g, norm_type) for g in leaves if g is not None and g.size]
        norm = _norm(ops["stack"](norms), norm_type) if norms else zeros((), float64)
        factor = (max_norm / (norm + 1e-6)).clip(max=1)
        scaled = (
            None if g is None else (g * factor.astype(working_dtype(g))).astype(g.dtype, copy=False)
            for g in leaves
        )
        return trees.rebuild(gradients, scaled), norm


def clip_grad_value(gradients: Tree, clip_value: float) -> Tree:
    """The gradients with each element held within `clip_value` of zero. None stays None."""
    with scope("clip_grad_value"), blaming("clip_grad_value"):
        bound = not_negative("clip_value", clip_value)
        leaves = _gradient_leaves(gradients)
        return trees.rebuild(gradients, (g if g is None else g.clip(-bound, bound) for g in leaves))


def _gradient_leaves(gradients: Tree) -> list[Tensor | None]:
    leaves = [None if leaf is None else asarray(leaf) for leaf in trees.leaves(gradients)]
    for leaf in leaves:
        if isinstance(leaf, Variable):
            raise TypeError("needs the gradients, not the variables that they belong to")
        if leaf is not None and leaf.dtype._kind not in "fc":
            raise TypeError(f"gradients must be floating-point, not {leaf.dtype}")
    return leaves


def _norm(x: Tensor, order: float) -> Tensor:
    sizes = abs(x).astype(float64, copy=False)
    if order == math.inf:
        return sizes.max()
    return (sizes.square() if order == 2 else sizes**order).sum() ** (1 / order)
