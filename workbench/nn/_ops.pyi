# Written from the op table by `make generate`.

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor

def log_sigmoid(x: TensorLike) -> Tensor:
    """The logarithm of `sigmoid`, finite even where that rounds to 0."""

def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, finite even where that rounds to zero."""

def logsumexp(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The logarithm of the sum of exponentials along some axes, or all, without overflow."""

def relu(x: TensorLike) -> Tensor:
    """Negative elements replaced by zero. The slope at 0 is 0."""

def sigmoid(x: TensorLike) -> Tensor:
    """Each element squashed into (0, 1)."""

def silu(x: TensorLike) -> Tensor:
    """Each element times its sigmoid; also called swish."""

def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """Scores turned into probabilities along an axis, without overflow."""

def softplus(x: TensorLike) -> Tensor:
    """A smooth `relu`, without overflow."""
