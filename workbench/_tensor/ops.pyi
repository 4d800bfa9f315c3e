# Written from the op table by `make generate`.

from collections.abc import Sequence

from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor

def abs(x: TensorLike) -> Tensor:
    """The magnitude of each element. The slope at 0 is 0."""

def acos(x: TensorLike) -> Tensor:
    """The inverse cosine, from 0 to π."""

def acosh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic cosine."""

def add(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The sum of each pair of elements."""

def all(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether every element along the axes is non-zero."""

def any(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether some element along the axes is non-zero."""

def argmax(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first largest element, or of the first NaN. With no axis, or
    several, positions count through them in row-major order."""

def argmin(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first smallest element, or of the first NaN, as in `argmax`."""

def asin(x: TensorLike) -> Tensor:
    """The inverse sine, from -π/2 to π/2."""

def asinh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic sine."""

def atan(x: TensorLike) -> Tensor:
    """The inverse tangent, from -π/2 to π/2."""

def atan2(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The angle of the point (x2, x1), from -π to π. The slope at the origin is 0."""

def atanh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic tangent."""

def bitwise_and(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The bits set in both."""

def bitwise_invert(x: TensorLike) -> Tensor:
    """Every bit flipped."""

def bitwise_left_shift(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The bits moved up. A count that is negative or past the width gives 0."""

def bitwise_or(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The bits set in either."""

def bitwise_right_shift(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The bits moved down, keeping the sign."""

def bitwise_xor(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The bits set in just one."""

def broadcast_to(x: TensorLike, shape: ShapeLike, *more: int) -> Tensor:
    """`x` repeated along new leading axes and axes of size 1, without copying."""

def ceil(x: TensorLike) -> Tensor:
    """Each element rounded up."""

def conj(x: TensorLike) -> Tensor:
    """Each element with the sign of its imaginary part flipped."""

def copy(x: TensorLike) -> Tensor:
    """The same elements in contiguous storage of their own."""

def copysign(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The magnitude of `x1` with the sign of `x2`."""

def cos(x: TensorLike) -> Tensor:
    """The cosine of angles in radians."""

def cosh(x: TensorLike) -> Tensor:
    """The hyperbolic cosine of each element."""

def divide(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The quotient of each pair of elements. Integers give float32."""

def equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the two are equal. NaN never is."""

def erf(x: TensorLike) -> Tensor:
    """The error function."""

def exp(x: TensorLike) -> Tensor:
    """e raised to each element."""

def expand_dims(x: TensorLike, axis: ShapeLike = 0, *more: int) -> Tensor:
    """`x` with new axes of size 1, at these positions of the result."""

def expm1(x: TensorLike) -> Tensor:
    """`exp(x) - 1`, precise near zero."""

def floor(x: TensorLike) -> Tensor:
    """Each element rounded down."""

def floor_divide(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The quotient rounded down. An integer divided by zero gives 0."""

def greater(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the first is larger."""

def greater_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the first is no smaller."""

def hypot(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The distance from the origin, without overflow. The slope there is 0."""

def imag(x: TensorLike) -> Tensor:
    """The imaginary part of each element."""

def isfinite(x: TensorLike) -> Tensor:
    """Where elements are neither infinite nor NaN."""

def isinf(x: TensorLike) -> Tensor:
    """Where elements are infinite."""

def isnan(x: TensorLike) -> Tensor:
    """Where elements are NaN."""

def less(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the first is smaller."""

def less_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the first is no larger."""

def log(x: TensorLike) -> Tensor:
    """The natural logarithm of each element."""

def log10(x: TensorLike) -> Tensor:
    """The logarithm to base 10."""

def log1p(x: TensorLike) -> Tensor:
    """`log(1 + x)`, precise near zero."""

def log2(x: TensorLike) -> Tensor:
    """The logarithm to base 2."""

def logaddexp(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The logarithm of a sum of exponentials, without overflow."""

def logical_and(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where both are non-zero."""

def logical_not(x: TensorLike) -> Tensor:
    """Where elements are zero."""

def logical_or(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where either is non-zero."""

def logical_xor(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where just one is non-zero."""

def matmul(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The matrix product over the last two axes; leading axes broadcast. A vector acts as
    a row on the left and as a column on the right."""

def matrix_transpose(x: TensorLike) -> Tensor:
    """The last two axes swapped."""

def max(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The largest element along some axes, or NaN if there is one. Ties share the
    gradient. With `dim` it gives `values` and `indices`, as in PyTorch."""

def maximum(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The larger of each pair, or NaN if either is. Ties share the gradient evenly."""

def mean(
    x: TensorLike,
    axis: ShapeLike | None = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The average along some axes, or all, without overflow. Bool and integers give
    float32."""

def min(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The smallest element along some axes, or NaN if there is one. Ties share the
    gradient. With `dim` it gives `values` and `indices`, as in PyTorch."""

def minimum(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The smaller of each pair, or NaN if either is. Ties share the gradient evenly."""

def multiply(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The product of each pair of elements."""

def negative(x: TensorLike) -> Tensor:
    """Each element with its sign flipped."""

def nextafter(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The float next to `x1` on the side of `x2`."""

def nonzero(x: TensorLike) -> tuple[Tensor, ...]:
    """The positions of the non-zero elements, as a tuple of one index tensor per axis."""

def not_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Where the two differ."""

def permute_dims(x: TensorLike, axes: ShapeLike, *more: int) -> Tensor:
    """The axes in another order: axis i of the result is axis `axes[i]` of `x`."""

def positive(x: TensorLike) -> Tensor:
    """Each element unchanged."""

def pow(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Each element raised to a power. A negative power of an integer rounds toward zero."""

def prod(
    x: TensorLike,
    axis: ShapeLike | None = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The product along some axes, or all. Bool and integers give 64 bits."""

def real(x: TensorLike) -> Tensor:
    """The real part of each element."""

def reciprocal(x: TensorLike) -> Tensor:
    """One over each element."""

def remainder(x1: TensorLike, x2: TensorLike) -> Tensor:
    """What `floor_divide` leaves, with the sign of `x2`. An integer modulo zero gives 0."""

def sign(x: TensorLike) -> Tensor:
    """-1, 0 or 1 by the sign of each element, or a complex one over its magnitude."""

def signbit(x: TensorLike) -> Tensor:
    """Where the sign bit is set."""

def sin(x: TensorLike) -> Tensor:
    """The sine of angles in radians."""

def sinh(x: TensorLike) -> Tensor:
    """The hyperbolic sine of each element."""

def sqrt(x: TensorLike) -> Tensor:
    """The square root of each element. The slope at 0 is infinite."""

def square(x: TensorLike) -> Tensor:
    """Each element times itself."""

def squeeze(x: TensorLike, axis: ShapeLike | None = None, *more: int) -> Tensor:
    """`x` without the given axes of size 1, or without all of them."""

def stack(arrays: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Tensors of one shape joined along a new axis."""

def std(
    x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
) -> Tensor:
    """The square root of `var`, without overflow or underflow. The slope is 0 where it is
    0."""

def stop_gradient(x: TensorLike) -> Tensor:
    """The same elements, through which no gradient flows."""

def subtract(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The difference of each pair of elements."""

def sum(
    x: TensorLike,
    axis: ShapeLike | None = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The total along some axes, or all. Bool and integers give 64 bits."""

def take(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    """The slices at the given positions along an axis. With no axis, `x` is flattened."""

def take_along_axis(x: TensorLike, indices: TensorLike, axis: int = -1) -> Tensor:
    """From each line along an axis, the elements at that line's own indices."""

def tan(x: TensorLike) -> Tensor:
    """The tangent of angles in radians."""

def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent of each element."""

def trunc(x: TensorLike) -> Tensor:
    """Each element rounded toward zero."""

def unstack(x: TensorLike, axis: int = 0) -> tuple[Tensor, ...]:
    """A tuple of the slices of `x` along an axis."""

def var(
    x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
) -> Tensor:
    """The variance along some axes, or all. `correction=1` gives the sample variance, and
    is the default with `dim`, as in PyTorch."""

def where(condition: TensorLike, x1: TensorLike, x2: TensorLike) -> Tensor:
    """Elements of `x1` where the condition holds, and of `x2` elsewhere."""
