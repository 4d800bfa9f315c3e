"""What a traced function gets in place of a Python float."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workbench import _core
from workbench._core import Tensor
from workbench._tensor import device_scope

_Method = Callable[..., Any]
_FLOAT32_TINY, _FLOAT32_MAX = float(np.finfo("float32").tiny), float(np.finfo("float32").max)


class Arithmetic:
    """What Python did with a call's floats, to be done again for a later call's.

    An op would give an infinity where Python raises, and a result that is past the range of
    float32 needs other ops than one within it.
    """

    def __init__(self, inputs: Sequence[Any]) -> None:
        self.is_over = False  # Whether the function has returned.
        self._input_count = len(inputs)
        # An operand is a position among the inputs and then the results, or a number in a list.
        self._steps: list[tuple[_Method, list[int | list[Any]], float | None]] = []

    def __bool__(self) -> bool:
        return bool(self._steps)

    def add(self, function: _Method, operands: Sequence[Any], result: float) -> int:
        """Gives the position of the result."""
        places = [x._position if type(x) is TracedFloat else [x] for x in operands]
        self._steps.append((function, places, _if_extreme(result)))
        return self._input_count + len(self._steps) - 1

    def goes_otherwise(self, inputs: Sequence[Any]) -> bool:
        values = list(inputs)
        try:
            for function, places, extreme in self._steps:
                result = function(*[values[x] if isinstance(x, int) else x[0] for x in places])
                if _if_extreme(result) != extreme:
                    return True
                values.append(result)
        except ArithmeticError:
            return True
        return False


def _if_extreme(number: float) -> float | None:
    size = abs(number)
    return number if 0 < size < _FLOAT32_TINY or _FLOAT32_MAX < size < math.inf else None


def _combined(function: _Method, *operands: Any) -> Any:
    traced = [x for x in operands if type(x) is TracedFloat]
    values = [x._value if type(x) is TracedFloat else x for x in operands]
    if any(x._arithmetic.is_over for x in traced):
        return function(*(x._read() if type(x) is TracedFloat else x for x in operands))
    try:
        value = function(*values)
    except ArithmeticError:
        for x in traced:  # The function may catch it, and then holds for these values alone.
            x._read()
        raise
    with device_scope.FOLLOWING:
        symbols = [x._symbol if type(x) is TracedFloat else x for x in operands]
        symbol = function(*symbols)
    arithmetic = traced[0]._arithmetic
    return TracedFloat(symbol, value, arithmetic, arithmetic.add(function, operands, value))


def _arithmetic(combine: _Method, *, reflected: bool = False) -> _Method:
    def method(self: "TracedFloat", other: object) -> Any:
        if type(other) not in (TracedFloat, float, np.float64, int, bool):
            return _reading(combine, reflected=reflected)(self, other)
        return _combined(combine, other, self) if reflected else _combined(combine, self, other)

    return method


def _reading(function: _Method, *, reflected: bool = False) -> _Method:
    def method(self: "TracedFloat", *others: object) -> Any:
        if any(isinstance(other, Tensor) for other in others):
            return NotImplemented
        value = self._read()
        return function(*others, value) if reflected else function(value, *others)

    return method


class TracedFloat:
    """Ops take it as a weakly typed double whose value comes with each call.

    Anything else that is done with it reads that value, and the trace then serves no other. It is
    not a subclass of float, since C code would read one of those without asking.
    """

    __slots__ = ("_arithmetic", "_position", "_symbol", "_value")

    def __init__(self, symbol: Tensor, value: float, arithmetic: Arithmetic, position: int) -> None:
        self._symbol, self._value = symbol, value
        self._arithmetic, self._position = arithmetic, position

    @property
    def _is_numpy(self) -> bool:
        """NumPy's float64 is as weak beside a tensor, but makes a tensor of its own dtype."""
        return type(self._value) is not float

    def _read(self) -> float:
        if self._arithmetic.is_over:  # In a custom gradient, an op finds the value of that call.
            return type(self._value)(float(_core.ops["identity"](self._symbol)))
        float(self._symbol)  # So the tracer learns which arguments the trace depends on.
        return self._value

    @property  # type: ignore[misc]
    def __class__(self) -> type[float]:  # type: ignore[override]
        return type(self._value)  # For `isinstance`.

    def __float__(self) -> float:
        return float(self._read())

    def __getattr__(self, name: str) -> Any:
        getattr(self._value, name)  # What no float has is refused without reading this one.
        return getattr(self._read(), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        read = [x._read() if type(x) is TracedFloat else x for x in inputs]
        return getattr(ufunc, method)(*read, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(float(self), dtype)

    def __neg__(self) -> "TracedFloat":
        return self * -1.0  # type: ignore[no-any-return]

    def __pos__(self) -> "TracedFloat":
        return self

    def __abs__(self) -> Any:
        return _combined(abs, self)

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
