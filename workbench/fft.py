"""Discrete Fourier transforms: the Array API's `fft`, and the two-dimensional forms.

A length `n`, or a size in `s`, cuts the input short or pads it with zeros. `norm` says which
direction divides by the length: "backward", "forward", or "ortho" for its root in both.
"""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from workbench._base import exports
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike
from workbench._core import Op, Tensor, as_dtype, complex64, float32
from workbench._tensor.array.axes import along, integers, some_axes
from workbench._tensor.namespace import arange, asarray, finfo, pad, result_type, roll, where
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import TensorSpec, define

_Norm = Literal["backward", "ortho", "forward"] | None
_Several = ShapeLike | None
# The axes to transform, each with its length, or None for the length that the input implies.
_Plan = list[tuple[int, int | None]]

# The norm with which the opposite transform scales by the same factor.
_OPPOSITE: dict[_Norm, _Norm] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


@composed
def fft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The discrete Fourier transform along an axis."""
    return _complex_to_complex(_fft_op, asarray(x), n, axis, norm)


@composed
def ifft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The inverse of `fft`."""
    return _complex_to_complex(_ifft_op, asarray(x), n, axis, norm)


@composed
def rfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The first `n // 2 + 1` terms of the `fft` of a real signal; the rest are their conjugates."""
    return _real_to_complex(asarray(x), n, axis, norm)


@composed
def irfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The inverse of `rfft`: a real signal of length `n`, which is even unless it is given."""
    return _complex_to_real(asarray(x), n, axis, norm)


@composed
def hfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The `n` real terms of the `fft` of a Hermitian signal, from its first half."""
    return _complex_to_real(_as_complex(asarray(x)).conj(), n, axis, _OPPOSITE[_checked(norm)])


@composed
def ihfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The inverse of `hfft`."""
    return _real_to_complex(asarray(x), n, axis, _OPPOSITE[_checked(norm)]).conj()


@composed
def fftn(
    x: TensorLike, s: _Several = None, axes: _Several = None, norm: _Norm = "backward"
) -> Tensor:
    """`fft` along several axes: by default the last `len(s)`, or all."""
    return _complex_to_complex(_fft_op, asarray(x), s, axes, norm)


@composed
def ifftn(
    x: TensorLike, s: _Several = None, axes: _Several = None, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of `fftn`."""
    return _complex_to_complex(_ifft_op, asarray(x), s, axes, norm)


@composed
def rfftn(
    x: TensorLike, s: _Several = None, axes: _Several = None, norm: _Norm = "backward"
) -> Tensor:
    """`rfft` along the last of several axes, and `fft` along the others."""
    return _real_to_complex(asarray(x), s, axes, norm)


@composed
def irfftn(
    x: TensorLike, s: _Several = None, axes: _Several = None, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of `rfftn`, with the sizes `s`."""
    return _complex_to_real(asarray(x), s, axes, norm)


@composed
def fft2(
    x: TensorLike, s: _Several = None, axes: _Several = (-2, -1), norm: _Norm = "backward"
) -> Tensor:
    """`fftn` along the last two axes."""
    return _complex_to_complex(_fft_op, asarray(x), s, axes, norm)


@composed
def ifft2(
    x: TensorLike, s: _Several = None, axes: _Several = (-2, -1), norm: _Norm = "backward"
) -> Tensor:
    """The inverse of `fft2`."""
    return _complex_to_complex(_ifft_op, asarray(x), s, axes, norm)


@composed
def rfft2(
    x: TensorLike, s: _Several = None, axes: _Several = (-2, -1), norm: _Norm = "backward"
) -> Tensor:
    """`rfftn` along the last two axes."""
    return _real_to_complex(asarray(x), s, axes, norm)


@composed
def irfft2(
    x: TensorLike, s: _Several = None, axes: _Several = (-2, -1), norm: _Norm = "backward"
) -> Tensor:
    """The inverse of `rfft2`, with the sizes `s`."""
    return _complex_to_real(asarray(x), s, axes, norm)


@composed
def fftshift(x: TensorLike, axes: _Several = None) -> Tensor:
    """A spectrum rolled along some axes, or all, so that frequency zero is in the middle."""
    return _rolled_by_half(asarray(x), axes, 1)


@composed
def ifftshift(x: TensorLike, axes: _Several = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _rolled_by_half(asarray(x), axes, -1)


def fftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """The frequency of each term of the `fft` of `n` samples `d` apart, float32 by default."""
    with blaming("fftfreq"):
        return _frequencies(np.fft.fftfreq, n, d, dtype, device)


def rfftfreq(
    n: int, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """The frequency of each term of the `rfft` of `n` samples `d` apart, float32 by default."""
    with blaming("rfftfreq"):
        return _frequencies(np.fft.rfftfreq, n, d, dtype, device)


def _frequencies(
    table: Callable[[int, float], NDArray[Any]],
    n: int,
    spacing: float,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> Tensor:
    dtype = float32 if dtype is None else as_dtype(dtype)
    if dtype._kind != "f":
        raise TypeError(f"needs a real floating-point dtype, not {dtype}")
    if operator.index(n) < 1 or spacing == 0:
        raise ValueError(
            f"needs a sample or more and a non-zero spacing, not n={n} and d={spacing}"
        )
    return asarray(table(operator.index(n), float(spacing)), dtype, device)


def _rolled_by_half(x: Tensor, axes: _Several, direction: int) -> Tensor:
    chosen = some_axes(axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)


def _complex_to_complex(op: Op, x: Tensor, sizes: _Several, axes: _Several, norm: _Norm) -> Tensor:
    return _along_each(op, _as_complex(x), _plan(x, sizes, axes), _checked(norm))


def _real_to_complex(x: Tensor, sizes: _Several, axes: _Several, norm: _Norm) -> Tensor:
    if x.dtype._kind == "c":
        raise TypeError(f"needs a real signal, not {x.dtype}")
    *others, (axis, n) = _plan(x, sizes, axes)
    signal = _resized(x.astype(result_type(x, float32), copy=False), axis, n)
    return _along_each(_fft_op, _rfft_op(signal, axis=axis, norm=_checked(norm)), others, norm)


def _complex_to_real(x: Tensor, sizes: _Several, axes: _Several, norm: _Norm) -> Tensor:
    *others, (axis, n) = _plan(x, sizes, axes)
    if n is None and x.shape[axis] < 2:
        raise ValueError(f"axis {axis} of {x.shape} is too short to imply a length; give one")
    n = n or 2 * (x.shape[axis] - 1)
    half = _along_each(_ifft_op, _resized(_as_complex(x), axis, n // 2 + 1), others, _checked(norm))
    return _irfft_op(half, n=n, axis=axis, norm=norm)


def _along_each(op: Op, x: Tensor, plan: _Plan, norm: _Norm) -> Tensor:
    for axis, n in reversed(plan):
        x = op(_resized(x, axis, n), axis=axis, norm=norm)
    return x


def _plan(x: Tensor, sizes: _Several, axes: _Several) -> _Plan:
    lengths = None if sizes is None else integers(sizes)
    if axes is None and lengths is not None:
        axes = range(-len(lengths), 0)
    chosen = some_axes(axes, x.ndim)
    if not chosen:
        raise ValueError(f"needs an axis to transform, but has none of the shape {x.shape}")
    if lengths is None:
        return [(axis, None) for axis in chosen]
    if len(lengths) != len(chosen):
        raise ValueError(f"needs one size for each of the axes {chosen}, not {sizes}")
    if any(n < 1 and n != -1 for n in lengths):
        raise ValueError(f"a length must be at least 1, not {sizes}")
    return [(axis, None if n == -1 else n) for axis, n in zip(chosen, lengths, strict=True)]


def _checked(norm: _Norm) -> _Norm:
    if norm not in _OPPOSITE:
        raise ValueError(f"norm is 'backward', 'ortho' or 'forward', not {norm!r}")
    return norm


def _as_complex(x: Tensor) -> Tensor:
    return x.astype(result_type(x, complex64), copy=False)


def _resized(x: Tensor, axis: int, n: int | None) -> Tensor:
    size = x.shape[axis]
    if n is None and size == 0:
        raise ValueError(f"axis {axis} of {x.shape} has no elements to transform")
    if n is None or n == size:
        return x
    if n < size:
        return x[along(axis, slice(n))]
    return pad(x, [(0, n - size if i == axis else 0) for i in range(x.ndim)])


# Each op is linear, so it is its own tangent, and its gradient is the opposite transform.


@np.errstate(all="ignore")
def _fft(x: NDArray[Any], *, axis: int, norm: _Norm) -> NDArray[Any]:
    """The discrete Fourier transform along an axis."""
    return np.fft.fft(x, None, axis, norm)


@np.errstate(all="ignore")
def _ifft(x: NDArray[Any], *, axis: int, norm: _Norm) -> NDArray[Any]:
    """The inverse discrete Fourier transform along an axis."""
    return np.fft.ifft(x, None, axis, norm)


@np.errstate(all="ignore")
def _rfft(x: NDArray[Any], *, axis: int, norm: _Norm) -> NDArray[Any]:
    """The first half of the spectrum of a real signal."""
    return np.fft.rfft(x, None, axis, norm)


@np.errstate(all="ignore")
def _irfft(x: NDArray[Any], *, n: int, axis: int, norm: _Norm) -> NDArray[Any]:
    """The real signal of length `n` whose spectrum has this first half."""
    return np.fft.irfft(x, n, axis, norm)


def _spec(x: TensorSpec, axis: int, size: int, dtype: DTypeLike) -> TensorSpec:
    return TensorSpec((*x.shape[:axis], size, *x.shape[axis + 1 :]), dtype)


def _is_mirrored(signal: Tensor, axis: int) -> Tensor:
    """Which terms of the half spectrum of a real signal also stand for their conjugates."""
    n = signal.shape[axis]
    k = arange(n // 2 + 1).reshape(-1, *[1] * (signal.ndim - axis - 1))
    return (k > 0) & (2 * k < n)


def _rfft_gradient(g: Tensor, y: Tensor, x: Tensor, axis: int, norm: _Norm) -> Tensor:
    shared = where(_is_mirrored(x, axis), g / 2, g)
    return _irfft_op(shared, n=x.shape[axis], axis=axis, norm=_OPPOSITE[norm])


def _irfft_gradient(g: Tensor, y: Tensor, x: Tensor, n: int, axis: int, norm: _Norm) -> Tensor:
    half = _rfft_op(g, axis=axis, norm=_OPPOSITE[norm])
    return where(_is_mirrored(y, axis), 2 * half, half)


_fft_op: Op = define(
    "fft.fft",
    _fft,
    gradient=lambda g, y, x, axis, norm: _ifft_op(g, axis=axis, norm=_OPPOSITE[norm]),
    tangent=lambda t, y, x, **options: _fft_op(t, **options),
    formula="Σⱼ x[j] · exp(-2πi jk / n)",
)
_ifft_op: Op = define(
    "fft.ifft",
    _ifft,
    gradient=lambda g, y, x, axis, norm: _fft_op(g, axis=axis, norm=_OPPOSITE[norm]),
    tangent=lambda t, y, x, **options: _ifft_op(t, **options),
    formula="Σₖ x[k] · exp(2πi jk / n) / n",
)
_rfft_op: Op = define(
    "fft.rfft",
    _rfft,
    shape=lambda x, axis, norm: _spec(
        x, axis, x.shape[axis] // 2 + 1, result_type(x.dtype, complex64)
    ),
    gradient=_rfft_gradient,
    tangent=lambda t, y, x, **options: _rfft_op(t, **options),
    formula="Σⱼ x[j] · exp(-2πi jk / n), k ≤ n / 2",
)
_irfft_op: Op = define(
    "fft.irfft",
    _irfft,
    shape=lambda x, n, axis, norm: _spec(x, axis, n, finfo(x.dtype).dtype),
    gradient=_irfft_gradient,
    tangent=lambda t, y, x, **options: _irfft_op(t, **options),
    formula="Σₖ x[k] · exp(2πi jk / n) / n, x[n - k] = conj x[k]",
)


exports.publish_functions(globals())
