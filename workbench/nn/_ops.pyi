# Written from the op table by `make generate`.

from workbench._core import Tensor
from workbench._typing import TensorLike

__all__ = ["cross_entropy", "log_softmax", "relu", "sigmoid", "softmax"]

def cross_entropy(logits: TensorLike, labels: TensorLike) -> Tensor:
    """The mean classification loss of logits of shape (batch, classes) against integer
    labels of shape (batch,), or of one row of logits against one label."""

def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, finite even where that rounds to zero."""

def relu(x: TensorLike) -> Tensor:
    """Negative elements replaced by zero. The slope at 0 is 0."""

def sigmoid(x: TensorLike) -> Tensor:
    """Each element squashed into (0, 1)."""

def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """Scores turned into probabilities along an axis, without overflow."""
