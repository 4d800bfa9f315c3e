"""Class labels, and the losses of scores against them."""

from workbench._base.errors import blaming
from workbench._base.typing import TensorLike
from workbench._core import Tensor, int64, ops
from workbench._tensor.device_scope import beside
from workbench._tensor.namespace import arange, asarray
from workbench._tensor.scopes import composed, scope
from workbench.nn._arguments import count, floats, fraction, narrowed, positions, shaped, widened
from workbench.nn._losses import Reduction, reduced


@composed
def one_hot(labels: TensorLike, num_classes: int = -1) -> Tensor:
    """A new last axis of int64 zeros, with a one at each label.

    Without `num_classes` it is just long enough for the largest label.
    """
    labels = positions("labels", labels)
    if num_classes == -1:
        if labels.size == 0:
            raise ValueError("needs num_classes when there are no labels")
        num_classes = max(int(labels.max()) + 1, 1)
    classes = arange(count("num_classes", num_classes))
    checked = ops["gather"](classes, [labels], False)
    return (checked[..., None] == classes).astype(int64)


def cross_entropy(
    logits: TensorLike,
    labels: TensorLike,
    weight: TensorLike | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The classification loss of logits against integer labels, or against probabilities.

    Logits have the shape (classes,) or (batch, classes, ...). Labels have that shape without the
    classes, and probabilities have all of it. `weight` has a factor per class. A label that is out
    of range is an `IndexError`, unless it equals `ignore_index`.
    """
    with blaming("cross_entropy"), beside(logits):
        logits, labels = asarray(logits), asarray(labels)
        soft = labels.dtype._kind == "f" and labels.shape == logits.shape
        plain = weight is None and ignore_index is None and reduction == "mean"
        if plain and logits.ndim <= 2 and not soft and label_smoothing == 0:
            return ops["cross_entropy"](logits, labels)
        with scope("cross_entropy"):
            logits, smoothing = floats(logits), fraction("label_smoothing", label_smoothing)
            log_p = widened(logits).log_softmax(_class_axis(logits))
            if not soft:
                loss = _against_labels(log_p, labels, weight, ignore_index, reduction, smoothing)
            elif ignore_index is None:
                loss = reduced(_against_chances(log_p, labels, weight, smoothing), reduction)
            else:
                raise ValueError("ignore_index needs integer labels, not probabilities")
            return narrowed(loss, logits)


@composed
def nll_loss(
    input: TensorLike,
    target: TensorLike,
    weight: TensorLike | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """`cross_entropy` for log-probabilities and integer labels."""
    input = floats(input)
    return narrowed(_against_labels(widened(input), target, weight, ignore_index, reduction), input)


def _against_labels(
    log_p: Tensor,
    labels: TensorLike,
    weight: TensorLike | None,
    ignore_index: int | None,
    reduction: Reduction,
    smoothing: float = 0.0,
) -> Tensor:
    axis, where = _class_axis(log_p), ops["where"]
    labels = positions("labels", labels)
    if labels.shape != (expected := log_p.shape[:axis] + log_p.shape[axis + 1 :]):
        raise ValueError(
            f"scores of shape {log_p.shape} have their classes along axis {axis} and need labels "
            f"of shape {expected}, not {labels.shape}"
        )
    counted = None if ignore_index is None else labels != ignore_index
    if counted is not None:
        labels = where(counted, labels, 0)

    picks = [arange(n)[(..., *[None] * (labels.ndim - 1 - i))] for i, n in enumerate(expected)]
    picks.insert(axis, labels)
    losses = 0 - ops["gather"](log_p, picks, False)
    shares = asarray(1, log_p.dtype).broadcast_to(expected)
    if weight is not None:
        shares = shares * ops["gather"](_class_weights(weight, log_p), [labels], False)
        losses = losses * shares
    if smoothing:
        losses = losses * (1 - smoothing) - _class_weighted(log_p, weight).mean(axis) * smoothing
    if counted is not None:
        losses, shares = where(counted, losses, 0), where(counted, shares, 0)
    return losses.mean() / shares.mean() if reduction == "mean" else reduced(losses, reduction)


def _against_chances(
    log_p: Tensor, chances: Tensor, weight: TensorLike | None, smoothing: float
) -> Tensor:
    axis, chances = _class_axis(log_p), widened(chances)
    if smoothing:
        chances = chances * (1 - smoothing) + smoothing / max(log_p.shape[axis], 1)
    # A class that both sides rule out adds 0, not 0 · inf.
    log_p = ops["where"](log_p.isinf() & (chances == 0), 0, log_p)
    return 0 - (_class_weighted(log_p, weight) * chances).sum(axis)


def _class_axis(scores: Tensor) -> int:
    if scores.ndim == 0:
        raise ValueError("needs scores of shape (classes,) or (batch, classes, ...), not ()")
    return min(scores.ndim - 1, 1)


def _class_weights(weight: TensorLike, scores: Tensor) -> Tensor:
    return shaped("weight", weight, (scores.shape[_class_axis(scores)],))


def _class_weighted(scores: Tensor, weight: TensorLike | None) -> Tensor:
    if weight is None:
        return scores
    return scores * _class_weights(weight, scores)[(..., *[None] * (scores.ndim - 2))]
