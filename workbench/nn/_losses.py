"""Losses that compare each element of a prediction with its target."""

import math
from typing import Literal, TypeAlias

from workbench._base.typing import TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.namespace import asarray
from workbench._tensor.scopes import composed
from workbench.nn._arguments import floats, narrowed, not_negative, widened

Reduction: TypeAlias = Literal["mean", "sum", "none"]

# PyTorch's floor for the logarithm of a probability.
_LOWEST_LOG = -100


@composed
def mse_loss(input: TensorLike, target: TensorLike, *, reduction: Reduction = "mean") -> Tensor:
    """The squared difference from the target."""
    input, x, y = _compared(input, target)
    return narrowed(reduced((x - y).square(), reduction), input)


@composed
def l1_loss(input: TensorLike, target: TensorLike, *, reduction: Reduction = "mean") -> Tensor:
    """The absolute difference from the target. The slope is 0 where they are equal."""
    input, x, y = _compared(input, target)
    return narrowed(reduced(abs(x - y), reduction), input)


@composed
def huber_loss(
    input: TensorLike, target: TensorLike, reduction: Reduction = "mean", delta: float = 1.0
) -> Tensor:
    """Half the squared difference up to `delta`, and a straight line of that slope beyond."""
    if not delta > 0:
        raise ValueError(f"delta must be positive, not {delta}")
    input, x, y = _compared(input, target)
    return narrowed(reduced(_huber(x - y, delta), reduction), input)


@composed
def smooth_l1_loss(
    input: TensorLike, target: TensorLike, *, reduction: Reduction = "mean", beta: float = 1.0
) -> Tensor:
    """`l1_loss` with its kink rounded off within `beta` of the target."""
    input, x, y = _compared(input, target)
    losses = _huber(x - y, beta) / beta if not_negative("beta", beta) else abs(x - y)
    return narrowed(reduced(losses, reduction), input)


@composed
def binary_cross_entropy(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    *,
    reduction: Reduction = "mean",
) -> Tensor:
    """The loss of probabilities against targets from 0 to 1. Its logarithms stop at -100.

    A probability outside [0, 1] gives NaN. Prefer `binary_cross_entropy_with_logits`, which keeps
    its slope where a `sigmoid` has rounded to 0 or 1.
    """
    input, p, y = _compared(input, target)
    where = ops["where"]
    # The logarithms never see 0, where their slope would make 0 · inf.
    log_yes = where(p == 0, _LOWEST_LOG, where(p == 0, 1, p).log()).clip(_LOWEST_LOG)
    log_no = where(p == 1, _LOWEST_LOG, where(p == 1, 0, -p).log1p())
    losses = (y - 1) * log_no - y * log_yes
    return narrowed(reduced(_weighted(losses, "weight", weight), reduction), input)


@composed
def binary_cross_entropy_with_logits(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    *,
    reduction: Reduction = "mean",
    pos_weight: TensorLike | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, precise for logits of any size.

    `pos_weight` scales the loss of the positive targets alone.
    """
    input, x, y = _compared(input, target)
    times = ops["multiply_no_nan"]  # An infinite logit on the side of its target costs nothing.
    positive = _weighted(times((-x).softplus(), y), "pos_weight", pos_weight)
    losses = positive + times(x.softplus(), 1 - y)
    return narrowed(reduced(_weighted(losses, "weight", weight), reduction), input)


@composed
def kl_div(
    input: TensorLike,
    target: TensorLike,
    *,
    reduction: Reduction | Literal["batchmean"] = "mean",
    log_target: bool = False,
) -> Tensor:
    """The Kullback-Leibler divergence of the target from the log-probabilities in `input`.

    "batchmean" gives the mean divergence of a row; "mean" divides by the classes too, as in
    PyTorch. A target probability of 0 adds nothing.
    """
    input, log_q, y = _compared(input, target)
    where = ops["where"]
    impossible = y == (-math.inf if log_target else 0)
    p, log_p = (y.exp(), y) if log_target else (y, where(impossible, 1, y).log())
    losses = p * where(impossible, 0, log_p - log_q)
    if reduction == "batchmean":
        return narrowed(losses.sum() / (len(losses) if losses.ndim else 1), input)
    return narrowed(reduced(losses, reduction), input)


def reduced(losses: Tensor, reduction: Reduction) -> Tensor:
    match reduction:
        case "mean":
            return losses.mean()
        case "sum":
            return losses.sum()
        case "none":
            return losses
    raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")


def _compared(input: TensorLike, target: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """The input, and the two in the precision to work in."""
    input = floats(input)
    x = widened(input)
    y = asarray(target, x.dtype) if isinstance(target, int | float) else widened(floats(target))
    # Broadcasting (n, 1) against (n,) would quietly compare every pair.
    if y.shape not in (x.shape, ()):
        raise ValueError(f"the input {x.shape} and the target {y.shape} must have the same shape")
    return input, x, y


def _huber(gap: Tensor, delta: float) -> Tensor:
    held = gap.clip(-delta, delta)
    return held * (gap - held / 2)


def _weighted(losses: Tensor, name: str, weight: TensorLike | None) -> Tensor:
    if weight is None:
        return losses
    weighted = losses * weight
    if weighted.shape != losses.shape:
        raise ValueError(f"{name} of shape {asarray(weight).shape} does not fit {losses.shape}")
    return weighted
