# Written from the op table by `make generate`.

from typing import Self

import workbench._tensor.array.arithmetic
import workbench._tensor.array.dtypes
import workbench._tensor.array.exchange
import workbench._tensor.array.manipulation
import workbench._tensor.array.products
import workbench._tensor.array.searching
import workbench._tensor.methods
import workbench._tensor.numpy_protocols
from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor

class FunctionMethods:
    __array__ = workbench._tensor.numpy_protocols.to_array
    __array_namespace__ = workbench._tensor.methods.array_namespace
    __complex__ = workbench._tensor.numpy_protocols.to_complex
    __divmod__ = workbench._tensor.methods.divided
    __dlpack__ = workbench._tensor.array.exchange.export
    __dlpack_device__ = workbench._tensor.array.exchange.device_of
    __round__ = workbench._tensor.methods.rounded
    argsort = workbench._tensor.array.searching.argsort
    astype = workbench._tensor.array.dtypes.astype
    chunk = workbench._tensor.methods.chunk
    clamp = workbench._tensor.array.arithmetic.clip
    clip = workbench._tensor.array.arithmetic.clip
    cpu = workbench._tensor.methods.cpu
    cumprod = workbench._tensor.array.arithmetic.cumprod
    cumsum = workbench._tensor.array.arithmetic.cumsum
    diagonal = workbench._tensor.array.manipulation.diagonal
    dim = workbench._tensor.methods.dim
    dot = workbench._tensor.array.products.dot
    expand = workbench._tensor.methods.expand
    flatten = workbench._tensor.array.manipulation.flatten
    flip = workbench._tensor.array.manipulation.flip
    gather = workbench._tensor.methods.gather
    item = workbench._tensor.methods.item
    masked_fill = workbench._tensor.methods.masked_fill
    norm = workbench._tensor.methods.norm
    numel = workbench._tensor.methods.numel
    numpy = workbench._tensor.methods.numpy
    ravel = workbench._tensor.array.manipulation.flatten
    repeat = workbench._tensor.array.manipulation.repeat
    round = workbench._tensor.array.arithmetic.round
    split = workbench._tensor.methods.split
    swapaxes = workbench._tensor.array.manipulation.swapaxes
    t = workbench._tensor.methods.t
    tile = workbench._tensor.array.manipulation.tile
    to = workbench._tensor.methods.to
    to_device = workbench._tensor.methods.to_device
    tolist = workbench._tensor.methods.tolist
    top_k = workbench._tensor.array.searching.top_k
    topk = workbench._tensor.array.searching.top_k
    trace = workbench._tensor.array.products.trace
    transpose = workbench._tensor.array.manipulation.transpose
    tril = workbench._tensor.array.manipulation.tril
    triu = workbench._tensor.array.manipulation.triu
    def bool(self) -> Tensor: ...
    def int(self) -> Tensor: ...
    def long(self) -> Tensor: ...
    def half(self) -> Tensor: ...
    def bfloat16(self) -> Tensor: ...
    def float(self) -> Tensor: ...
    def double(self) -> Tensor: ...

class OpMethods(FunctionMethods):
    def abs(self) -> Tensor:
        """The magnitude of each element. The slope at 0 is 0."""
    def acos(self) -> Tensor:
        """The inverse cosine, from 0 to π."""
    def acosh(self) -> Tensor:
        """The inverse hyperbolic cosine."""
    def all(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether every element along the axes is non-zero."""
    def any(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether some element along the axes is non-zero."""
    def argmax(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first largest element, or of the first NaN. With no axis, or
        several, positions count through them in row-major order."""
    def argmin(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first smallest element, or of the first NaN, as in `argmax`."""
    def asin(self) -> Tensor:
        """The inverse sine, from -π/2 to π/2."""
    def asinh(self) -> Tensor:
        """The inverse hyperbolic sine."""
    def atan(self) -> Tensor:
        """The inverse tangent, from -π/2 to π/2."""
    def atanh(self) -> Tensor:
        """The inverse hyperbolic tangent."""
    def bitwise_invert(self) -> Tensor:
        """Every bit flipped."""
    def broadcast_to(self, shape: ShapeLike, *more: int) -> Tensor:
        """`x` repeated along new leading axes and axes of size 1, without copying."""
    def ceil(self) -> Tensor:
        """Each element rounded up."""
    def clone(self) -> Tensor:
        """The same elements in contiguous storage of their own."""
    def conj(self) -> Tensor:
        """Each element with the sign of its imaginary part flipped."""
    def contiguous(self) -> Tensor:
        """The same elements in contiguous storage of their own."""
    def copy(self) -> Tensor:
        """The same elements in contiguous storage of their own."""
    def cos(self) -> Tensor:
        """The cosine of angles in radians."""
    def cosh(self) -> Tensor:
        """The hyperbolic cosine of each element."""
    def detach(self) -> Tensor:
        """The same elements, through which no gradient flows."""
    def erf(self) -> Tensor:
        """The error function."""
    def exp(self) -> Tensor:
        """e raised to each element."""
    def expand_dims(self, axis: ShapeLike = 0, *more: int) -> Tensor:
        """`x` with new axes of size 1, at these positions of the result."""
    def expm1(self) -> Tensor:
        """`exp(x) - 1`, precise near zero."""
    def floor(self) -> Tensor:
        """Each element rounded down."""
    def isfinite(self) -> Tensor:
        """Where elements are neither infinite nor NaN."""
    def isinf(self) -> Tensor:
        """Where elements are infinite."""
    def isnan(self) -> Tensor:
        """Where elements are NaN."""
    def log(self) -> Tensor:
        """The natural logarithm of each element."""
    def log10(self) -> Tensor:
        """The logarithm to base 10."""
    def log1p(self) -> Tensor:
        """`log(1 + x)`, precise near zero."""
    def log2(self) -> Tensor:
        """The logarithm to base 2."""
    def log_sigmoid(self) -> Tensor:
        """The logarithm of `sigmoid`, finite even where that rounds to 0."""
    def log_softmax(self, axis: int = -1) -> Tensor:
        """The logarithm of `softmax`, finite even where that rounds to zero."""
    def logical_not(self) -> Tensor:
        """Where elements are zero."""
    def logsumexp(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The logarithm of the sum of exponentials along some axes, or all, without overflow."""
    def matmul(self, x2: TensorLike) -> Tensor:
        """The matrix product over the last two axes; leading axes broadcast. A vector acts as
        a row on the left and as a column on the right."""
    def matrix_transpose(self) -> Tensor:
        """The last two axes swapped."""
    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The largest element along some axes, or NaN if there is one. Ties share the
        gradient. With `dim` it gives `values` and `indices`, as in PyTorch."""
    def mean(
        self,
        axis: ShapeLike | None = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """The average along some axes, or all, without overflow. Bool and integers give
        float32."""
    def min(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The smallest element along some axes, or NaN if there is one. Ties share the
        gradient. With `dim` it gives `values` and `indices`, as in PyTorch."""
    def negative(self) -> Tensor:
        """Each element with its sign flipped."""
    def nonzero(self) -> tuple[Tensor, ...]:
        """The positions of the non-zero elements, as a tuple of one index tensor per axis."""
    def permute(self, axes: ShapeLike, *more: int) -> Tensor:
        """The axes in another order: axis i of the result is axis `axes[i]` of `x`."""
    def permute_dims(self, axes: ShapeLike, *more: int) -> Tensor:
        """The axes in another order: axis i of the result is axis `axes[i]` of `x`."""
    def positive(self) -> Tensor:
        """Each element unchanged."""
    def pow(self, x2: TensorLike) -> Tensor:
        """Each element raised to a power. A negative power of an integer rounds toward zero."""
    def prod(
        self,
        axis: ShapeLike | None = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """The product along some axes, or all. Bool and integers give 64 bits."""
    def reciprocal(self) -> Tensor:
        """One over each element."""
    def relu(self) -> Tensor:
        """Negative elements replaced by zero. The slope at 0 is 0."""
    def reshape(self, shape: ShapeLike, *more: int) -> Tensor:
        """The elements, in row-major order, in another shape. One size may be -1."""
    def sigmoid(self) -> Tensor:
        """Each element squashed into (0, 1)."""
    def sign(self) -> Tensor:
        """-1, 0 or 1 by the sign of each element, or a complex one over its magnitude."""
    def signbit(self) -> Tensor:
        """Where the sign bit is set."""
    def silu(self) -> Tensor:
        """Each element times its sigmoid; also called swish."""
    def sin(self) -> Tensor:
        """The sine of angles in radians."""
    def sinh(self) -> Tensor:
        """The hyperbolic sine of each element."""
    def softmax(self, axis: int = -1) -> Tensor:
        """Scores turned into probabilities along an axis, without overflow."""
    def softplus(self) -> Tensor:
        """A smooth `relu`, without overflow."""
    def sqrt(self) -> Tensor:
        """The square root of each element. The slope at 0 is infinite."""
    def square(self) -> Tensor:
        """Each element times itself."""
    def squeeze(self, axis: ShapeLike | None = None, *more: int) -> Tensor:
        """`x` without the given axes of size 1, or without all of them."""
    def std(
        self, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
    ) -> Tensor:
        """The square root of `var`, without overflow or underflow. The slope is 0 where it is
        0."""
    def stop_gradient(self) -> Tensor:
        """The same elements, through which no gradient flows."""
    def sum(
        self,
        axis: ShapeLike | None = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """The total along some axes, or all. Bool and integers give 64 bits."""
    def take(self, indices: TensorLike, axis: int | None = None) -> Tensor:
        """The slices at the given positions along an axis. With no axis, `x` is flattened."""
    def tan(self) -> Tensor:
        """The tangent of angles in radians."""
    def tanh(self) -> Tensor:
        """The hyperbolic tangent of each element."""
    def trunc(self) -> Tensor:
        """Each element rounded toward zero."""
    def unsqueeze(self, axis: ShapeLike = 0, *more: int) -> Tensor:
        """`x` with new axes of size 1, at these positions of the result."""
    def unstack(self, axis: int = 0) -> tuple[Tensor, ...]:
        """A tuple of the slices of `x` along an axis."""
    def var(
        self, axis: ShapeLike | None = None, *, keepdims: bool = False, correction: float = 0
    ) -> Tensor:
        """The variance along some axes, or all. `correction=1` gives the sample variance, and
        is the default with `dim`, as in PyTorch."""
    def view(self, shape: ShapeLike, *more: int) -> Tensor:
        """The elements, in row-major order, in another shape. One size may be -1."""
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
    def __lshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rlshift__(self, other: TensorLike, /) -> Tensor: ...
    def __ilshift__(self, other: TensorLike, /) -> Self: ...
    def __rshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rrshift__(self, other: TensorLike, /) -> Tensor: ...
    def __irshift__(self, other: TensorLike, /) -> Self: ...
