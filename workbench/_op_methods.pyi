# Written from the op table by `make generate`.

from typing import Self

from workbench._core import Tensor
from workbench._typing import DTypeLike, ShapeLike, TensorLike

class OpMethods:
    def abs(self) -> Tensor:
        """The magnitude of each element. The slope at 0 is 0."""
    def all(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether every element along the axes is non-zero."""
    def any(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether some element along the axes is non-zero."""
    def argmax(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first largest element, or of the first NaN. With no axis, or
        several, positions count through them in row-major order."""
    def argmin(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first smallest element, or of the first NaN, as in `argmax`."""
    def astype(self, dtype: DTypeLike) -> Tensor:
        """The elements in another dtype. Floats become integers by dropping the fraction; past
        the integer's range they stop at its limit, and NaN becomes 0."""
    def bitwise_invert(self) -> Tensor:
        """Every bit flipped."""
    def broadcast_to(self, shape: ShapeLike, *more: int) -> Tensor:
        """`x` repeated along new leading axes and axes of size 1, without copying."""
    def copy(self) -> Tensor:
        """The same elements in contiguous storage of their own."""
    def exp(self) -> Tensor:
        """e raised to each element."""
    def expand_dims(self, axis: int = 0) -> Tensor:
        """`x` with a new axis of size 1."""
    def isfinite(self) -> Tensor:
        """Where elements are neither infinite nor NaN."""
    def isinf(self) -> Tensor:
        """Where elements are infinite."""
    def isnan(self) -> Tensor:
        """Where elements are NaN."""
    def log(self) -> Tensor:
        """The natural logarithm of each element."""
    def logical_not(self) -> Tensor:
        """Where elements are zero."""
    def matrix_transpose(self) -> Tensor:
        """The last two axes swapped."""
    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The largest element along some axes, or NaN if there is one. Ties share the
        gradient."""
    def mean(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The average along some axes, or all. Bool and integers give float32."""
    def min(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The smallest element along some axes, or NaN if there is one. Ties share the
        gradient."""
    def negative(self) -> Tensor:
        """Each element with its sign flipped."""
    def nonzero(self) -> tuple[Tensor, ...]:
        """The positions of the non-zero elements, as a tuple of one index tensor per axis."""
    def permute_dims(self, axes: ShapeLike, *more: int) -> Tensor:
        """The axes in another order: axis i of the result is axis `axes[i]` of `x`."""
    def positive(self) -> Tensor:
        """Each element unchanged."""
    def prod(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The product along some axes, or all. Bool and integers give int64."""
    def reshape(self, shape: ShapeLike, *more: int) -> Tensor:
        """The elements, in row-major order, in another shape. One size may be -1."""
    def sign(self) -> Tensor:
        """-1, 0 or 1 by the sign of each element. NaN stays NaN."""
    def sqrt(self) -> Tensor:
        """The square root of each element. The slope at 0 is infinite."""
    def square(self) -> Tensor:
        """Each element times itself."""
    def squeeze(self, axis: ShapeLike | None = None, *more: int) -> Tensor:
        """`x` without the given axes of size 1, or without all of them."""
    def std(
        self, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
    ) -> Tensor:
        """The standard deviation along some axes, or all."""
    def stop_gradient(self) -> Tensor:
        """The same elements, through which no gradient flows."""
    def sum(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The total along some axes, or all. Bool and integers give int64."""
    def tanh(self) -> Tensor:
        """The hyperbolic tangent of each element."""
    def unstack(self, axis: int = 0) -> tuple[Tensor, ...]:
        """A tuple of the slices of `x` along an axis."""
    def var(
        self, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
    ) -> Tensor:
        """The variance along some axes, or all. `correction=1` gives the sample variance."""
    def log_softmax(self, axis: int = -1) -> Tensor:
        """The logarithm of `softmax`, finite even where that rounds to zero."""
    def relu(self) -> Tensor:
        """Negative elements replaced by zero. The slope at 0 is 0."""
    def sigmoid(self) -> Tensor:
        """Each element squashed into (0, 1)."""
    def softmax(self, axis: int = -1) -> Tensor:
        """Scores turned into probabilities along an axis, without overflow."""
    def __neg__(self) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def __lt__(self, other: TensorLike, /) -> Tensor: ...
    def __le__(self, other: TensorLike, /) -> Tensor: ...
    def __gt__(self, other: TensorLike, /) -> Tensor: ...
    def __ge__(self, other: TensorLike, /) -> Tensor: ...
    def __add__(self, other: TensorLike, /) -> Tensor: ...
    def __radd__(self, other: TensorLike, /) -> Tensor: ...
    def __iadd__(self, other: TensorLike, /) -> Self: ...
    def __sub__(self, other: TensorLike, /) -> Tensor: ...
    def __rsub__(self, other: TensorLike, /) -> Tensor: ...
    def __isub__(self, other: TensorLike, /) -> Self: ...
    def __mul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmul__(self, other: TensorLike, /) -> Tensor: ...
    def __imul__(self, other: TensorLike, /) -> Self: ...
    def __truediv__(self, other: TensorLike, /) -> Tensor: ...
    def __rtruediv__(self, other: TensorLike, /) -> Tensor: ...
    def __itruediv__(self, other: TensorLike, /) -> Self: ...
    def __floordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __rfloordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __ifloordiv__(self, other: TensorLike, /) -> Self: ...
    def __mod__(self, other: TensorLike, /) -> Tensor: ...
    def __rmod__(self, other: TensorLike, /) -> Tensor: ...
    def __imod__(self, other: TensorLike, /) -> Self: ...
    def __pow__(self, other: TensorLike, /) -> Tensor: ...
    def __rpow__(self, other: TensorLike, /) -> Tensor: ...
    def __ipow__(self, other: TensorLike, /) -> Self: ...
    def __matmul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmatmul__(self, other: TensorLike, /) -> Tensor: ...
    def __imatmul__(self, other: TensorLike, /) -> Self: ...
    def __and__(self, other: TensorLike, /) -> Tensor: ...
    def __rand__(self, other: TensorLike, /) -> Tensor: ...
    def __iand__(self, other: TensorLike, /) -> Self: ...
    def __or__(self, other: TensorLike, /) -> Tensor: ...
    def __ror__(self, other: TensorLike, /) -> Tensor: ...
    def __ior__(self, other: TensorLike, /) -> Self: ...
    def __xor__(self, other: TensorLike, /) -> Tensor: ...
    def __rxor__(self, other: TensorLike, /) -> Tensor: ...
    def __ixor__(self, other: TensorLike, /) -> Self: ...
