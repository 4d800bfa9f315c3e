"""NumPy's functions on tensors: its own work on the elements, or ours if a gradient is at stake."""

import sys
from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._base import trees
from workbench._core import Tensor, ops
from workbench._tensor import escapes

# `ndarray + tensor` is always ours.
_OPERATORS = {
    getattr(np, name): name
    for name in (
        *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "matmul"),
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
        *(name for name in ops if name.startswith("bitwise_") and name != "bitwise_invert"),
    )
}

_UFUNCS = """abs acos acosh asin asinh atan atan2 atanh ceil conj copysign cos cosh exp expm1 floor
    hypot log log10 log1p log2 logaddexp maximum minimum negative positive reciprocal sign sin sinh
    sqrt square tan tanh trunc vecdot"""
# By how many arguments ours take by position as NumPy's do. Keywords mean the same in both.
_FUNCTIONS = {
    1: """copy cumulative_prod cumulative_sum hstack imag matrix_transpose nan_to_num ravel real
        unstack vstack linalg.cholesky linalg.det linalg.diagonal linalg.eig linalg.eigh
        linalg.eigvals linalg.eigvalsh linalg.inv linalg.matrix_norm linalg.matrix_transpose
        linalg.slogdet linalg.svdvals linalg.trace linalg.vector_norm""",
    2: """amax amin astype broadcast_to concatenate diag diagonal dot expand_dims flip max mean
        median min outer prod reshape round sort squeeze stack std sum tile trace transpose tril
        triu var fft.fftshift fft.ifftshift linalg.cross linalg.matmul linalg.matrix_power
        linalg.outer linalg.pinv linalg.qr linalg.solve linalg.tensordot linalg.vecdot""",
    3: """clip cumprod cumsum diff linspace moveaxis pad repeat roll split swapaxes take
        take_along_axis tensordot where linalg.svd""",
    4: """linalg.norm fft.fft fft.fft2 fft.fftn fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ihfft
        fft.irfft fft.irfft2 fft.irfftn fft.rfft fft.rfft2 fft.rfftn""",
    sys.maxsize: "broadcast_arrays einsum meshgrid",
}
_OUR_UFUNCS = {getattr(np, name): name for name in _UFUNCS.split()}
_POSITIONS = {name: count for count, names in _FUNCTIONS.items() for name in names.split()}
_KEYWORDS = {"a_min": "min", "a_max": "max", "reps": "repetitions"}
_READ_ONLY_SHAPES = {"shape", "ndim", "size"}
# No element comes back from these.
_HARMLESS = {"empty_like", "ones_like", "zeros_like", "result_type", "save", "savetxt", "savez"}
_HARMLESS |= {"savez_compressed", "array2string", "array_repr", "array_str"}
_WRITERS = {"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
_NO_ARRAY = np.empty(0)


def to_array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """SciPy, pandas and the like take their arguments through this."""
    if _needs_gradient(self):
        raise escapes.lost_gradient("converting it to a NumPy array")
    return np.array(self.numpy(), dtype=dtype, copy=copy)


def to_complex(self: Tensor) -> complex:
    if _core.is_differentiated(self):
        escapes.require_spelled_out("complex")
    return complex(self.item())


def apply_ufunc(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    is_plain = method == "__call__" and not options
    if is_plain and ufunc in _OPERATORS:
        return ops[_OPERATORS[ufunc]](*inputs)
    if any(isinstance(x, Tensor) for x in options.get("out", ())):
        raise TypeError(f"NumPy's {ufunc.__name__} cannot write into a tensor")
    if not _needs_gradient(inputs):
        return _on_elements(getattr(ufunc, method), inputs, options)
    if is_plain and ufunc in _OUR_UFUNCS:
        return _ours(_OUR_UFUNCS[ufunc])(*inputs)
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    return _without_slope(name, getattr(ufunc, method), inputs, options)


def apply_function(
    self: Tensor,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
        return NotImplemented
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if name in _READ_ONLY_SHAPES or not _needs_gradient((args, options)):
        # An array's answer is NumPy's own implementation.
        return _NO_ARRAY.__array_function__(function, (), args, options)
    if name in _HARMLESS:
        return _on_elements(function, args, options)
    # NumPy's two work on the first axes, and ours on the last.
    other_axes = name in ("diagonal", "trace") and np.ndim(self) != 2
    if 0 < len(args) <= _POSITIONS.get(name, 0) and "out" not in options and not other_axes:
        renamed = {_KEYWORDS.get(key, key): value for key, value in options.items()}
        return _ours(name)(*args, **renamed)
    return _without_slope(name, function, args, options)


def _needs_gradient(arguments: Any) -> bool:
    return (
        any(map(_core.is_differentiated, trees.leaves(arguments)))
        and not escapes.is_only_looked_at()
    )


def _ours(name: str) -> Any:
    return attrgetter(name)(sys.modules["workbench"])


def _on_elements(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    def elements(x: Any) -> Any:
        return x.numpy() if isinstance(x, Tensor) else x

    given = (tuple(args), options)
    args, options = trees.rebuild(given, map(elements, trees.leaves(given)))
    return function(*args, **options)


def _without_slope(
    name: str, function: Callable[..., Any], args: Any, options: dict[str, Any]
) -> Any:
    """What NumPy gives, provided that it is only truths and integers, as from `isnan`."""
    writes = options.get("out") is not None or name.endswith(".at") or name in _WRITERS
    if not writes:
        result = _on_elements(function, args, options)
        if all(np.asarray(x).dtype.kind in "biu" for x in trees.leaves(result)):
            return result
    how = "writing it into a NumPy array" if writes else f"this call of {name}"
    raise escapes.lost_gradient(how)
