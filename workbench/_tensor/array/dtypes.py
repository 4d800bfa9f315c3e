"""Questions about dtypes, and casts."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, DTypeLike, TensorLike
from workbench._core import DType, Tensor, bfloat16, complex64, float32, int64, ops
from workbench._tensor import device_scope
from workbench._tensor.array.creation import asarray

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
# Mixing two of these gives the higher.
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_NUMBERS = {bool: _core.bool, int: int64, float: float32, complex: complex64}


@dataclass(frozen=True)
class FloatLimits:
    """What `finfo` returns: the size, precision and range of a floating-point dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's and PyTorch's name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerLimits:
    """What `iinfo` returns: the size and range of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def astype(
    x: TensorLike, dtype: DTypeLike, *, copy: bool = True, device: DeviceLike | None = None
) -> Tensor:
    """The elements in another dtype. Floats become integers by dropping the fraction; past the
    integer's range they stop at its limit, and NaN becomes 0."""
    if device is not None:
        moved = asarray(x, device=device)
        with device_scope.device(device):
            return astype(moved, dtype, copy=copy and moved is x)
    if isinstance(x, Tensor) and x.dtype == dtype:
        return asarray(x, copy=True) if copy else x
    return ops["astype"](x, dtype)


def finfo(type: DTypeLike | Tensor) -> FloatLimits:
    """The limits of a floating-point dtype, or of a complex one's parts."""
    dtype = _dtype_of(type)
    if dtype._kind not in "fc":
        raise ValueError(f"finfo: needs a floating-point or complex dtype, not {dtype}")
    if dtype is bfloat16:
        largest = (2 - 2**-7) * 2**127
        return FloatLimits(16, 2**-7, largest, -largest, 2**-126, dtype)
    known = np.finfo(dtype.name)
    limits = (known.eps, known.max, known.min, known.smallest_normal)
    eps, largest, lowest, smallest = map(float, limits)
    return FloatLimits(known.bits, eps, largest, lowest, smallest, _core.as_dtype(known.dtype))


def iinfo(type: DTypeLike | Tensor) -> IntegerLimits:
    """The limits of an integer dtype."""
    dtype = _dtype_of(type)
    if dtype._kind not in "iu":
        raise ValueError(f"iinfo: needs an integer dtype, not {dtype}")
    known = np.iinfo(dtype.name)
    return IntegerLimits(known.bits, known.max, known.min, dtype)


def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether a dtype is a given one or of a kind, such as "integral", or any in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return _core.as_dtype(dtype) == kind
    if kind not in _KINDS:
        raise ValueError(f"isdtype: {kind!r} is not one of the kinds: {', '.join(_KINDS)}")
    return _core.as_dtype(dtype)._kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that tensors, dtypes and Python numbers have when they are combined."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: needs a tensor or a dtype")
    with blaming("result_type"):
        strong = [_dtype_of(x) for x in arrays_and_dtypes if type(x) not in _NUMBERS]
    common = functools.reduce(_core.promote, strong, _core.bool)
    for weak in (_NUMBERS[type(x)] for x in arrays_and_dtypes if type(x) in _NUMBERS):
        if _RANKS[weak._kind] > _RANKS[common._kind]:
            common = _core.promote(common, weak)
    return common


def can_cast(from_: DTypeLike | Tensor, to: DTypeLike) -> bool:
    """Whether promotion takes the first dtype to the second, within integers or within floats."""
    source, target = _dtype_of(from_), _core.as_dtype(to)
    alike = min(_RANKS[source._kind], 2) == min(_RANKS[target._kind], 2)
    return alike and _core.promote(source, target) is target


def is_inexact(x: Tensor) -> bool:
    """Whether it is floating-point or complex, and so can have a gradient."""
    return x.dtype._kind in "fc"


def _dtype_of(given: Any) -> DType:
    has_dtype = isinstance(given, Tensor | np.ndarray | np.generic)
    return _core.as_dtype(given.dtype if has_dtype else given)
