"""What a traced function gets in place of a Python float."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench import _core, _placement
from workbench._core import Tensor

_Method = Callable[..., Any]


def _arithmetic(combine: _Method, *, reflected: bool = False) -> _Method:
    def method(self: "TracedFloat", other: object) -> Any:
        if type(other) not in (TracedFloat, float, np.float64, int, bool):
            return _reading(combine, reflected=reflected)(self, other)
        with _placement.FOLLOWING:
            pair = (other, self._symbol) if reflected else (self._symbol, other)
            is_numpy = self._is_numpy or isinstance(other, np.float64)
            return TracedFloat(combine(*pair), is_numpy=is_numpy)

    return method


def _reading(function: _Method, *, reflected: bool = False) -> _Method:
    def method(self: "TracedFloat", *others: object) -> Any:
        if any(isinstance(other, Tensor) for other in others):
            return NotImplemented
        value = self._kind(float(self))
        return function(*others, value) if reflected else function(value, *others)

    return method


class TracedFloat:
    """Ops take it as a weakly typed double whose value comes with each call.

    Anything else that is done with it reads that value, and the trace then serves no other. It is
    not a subclass of float, since C code would read one of those without asking.
    """

    __slots__ = ("_is_numpy", "_symbol")

    def __init__(self, symbol: Tensor, *, is_numpy: bool) -> None:
        # NumPy's float64 is as weak beside a tensor, but makes a tensor of its own dtype.
        self._symbol, self._is_numpy = symbol, is_numpy

    @property
    def _kind(self) -> type[float]:
        return np.float64 if self._is_numpy else float

    @property  # type: ignore[misc]
    def __class__(self) -> type[float]:  # type: ignore[override]
        return self._kind  # For `isinstance`.

    def __float__(self) -> float:
        return float(self._symbol)

    def __getattr__(self, name: str) -> Any:
        getattr(self._kind(), name)  # What no float has is refused without reading this one.
        return getattr(self._kind(float(self)), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        read = [x._kind(float(x)) if type(x) is TracedFloat else x for x in inputs]
        return getattr(ufunc, method)(*read, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(float(self), dtype)

    def __neg__(self) -> "TracedFloat":
        return self * -1.0  # type: ignore[no-any-return]

    def __pos__(self) -> "TracedFloat":
        return self

    def __abs__(self) -> "TracedFloat":
        with _placement.FOLLOWING:
            return TracedFloat(abs(self._symbol), is_numpy=self._is_numpy)

    def __pow__(self, exponent: object) -> Any:
        # Only a whole power is sure to be real.
        return (_arithmetic if type(exponent) is int else _reading)(pow)(self, exponent)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, reflected=True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, reflected=True)
    __truediv__ = _arithmetic(operator.truediv)
    __rtruediv__ = _arithmetic(operator.truediv, reflected=True)

    __floordiv__, __mod__ = _reading(operator.floordiv), _reading(operator.mod)
    __rfloordiv__ = _reading(operator.floordiv, reflected=True)
    __rmod__, __rpow__ = _reading(operator.mod, reflected=True), _reading(pow, reflected=True)
    __divmod__, __rdivmod__ = _reading(divmod), _reading(divmod, reflected=True)
    __eq__, __ne__ = _reading(operator.eq), _reading(operator.ne)
    __lt__, __le__ = _reading(operator.lt), _reading(operator.le)
    __gt__, __ge__ = _reading(operator.gt), _reading(operator.ge)
    __bool__, __int__, __hash__ = _reading(bool), _reading(int), _reading(hash)
    __round__, __trunc__ = _reading(round), _reading(math.trunc)
    __floor__, __ceil__ = _reading(math.floor), _reading(math.ceil)
    __repr__, __format__ = _reading(repr), _reading(format)


_core.set_traced_float_type(TracedFloat)
