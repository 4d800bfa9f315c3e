"""Arithmetic, comparisons, casts and activations."""

import functools
from collections.abc import Callable
from typing import Literal

from workbench import nn
from workbench._core import DType, Tensor, ops
from workbench._tensor import namespace as xp
from workbench.nn._arguments import narrowed, widened
from workbench.onnx._operators.table import implements
from workbench.onnx._values import Typed

# The operators that have no attributes. Their schemas say how many operands they take.
_PLAIN: dict[str, Callable[..., Tensor]] = {
    "Abs": xp.abs,
    "Acos": xp.acos,
    "Acosh": xp.acosh,
    "Add": xp.add,
    "And": xp.logical_and,
    "Asin": xp.asin,
    "Asinh": xp.asinh,
    "Atan": xp.atan,
    "Atanh": xp.atanh,
    "BitwiseAnd": xp.bitwise_and,
    "BitwiseNot": xp.bitwise_invert,
    "BitwiseOr": xp.bitwise_or,
    "BitwiseXor": xp.bitwise_xor,
    "Ceil": xp.ceil,
    "Clip": xp.clip,
    "Cos": xp.cos,
    "Cosh": xp.cosh,
    "Equal": xp.equal,
    "Erf": lambda x: like(x, xp.erf(x)),
    "Exp": xp.exp,
    "Expm1": xp.expm1,
    "Floor": xp.floor,
    "Greater": xp.greater,
    "GreaterOrEqual": xp.greater_equal,
    "HardSwish": nn.hardswish,
    "Identity": lambda x: x,
    "IsNaN": xp.isnan,
    "Less": xp.less,
    "LessOrEqual": xp.less_equal,
    "Log": xp.log,
    "Log1p": xp.log1p,
    "Max": lambda *xs: functools.reduce(xp.maximum, xs),
    "Mean": lambda *xs: functools.reduce(xp.add, xs) / len(xs),
    "Min": lambda *xs: functools.reduce(xp.minimum, xs),
    "Mish": nn.mish,
    "Mul": xp.multiply,
    "Neg": xp.negative,
    "Not": xp.logical_not,
    "Or": xp.logical_or,
    "PRelu": lambda x, slope: xp.where(x > 0, x, x * slope),
    "Reciprocal": xp.reciprocal,
    "Relu": lambda x: nn.relu(x) if is_float(x) else xp.maximum(x, 0),
    "Round": xp.round,
    "Sigmoid": nn.sigmoid,
    "Sign": xp.sign,
    "Sin": xp.sin,
    "Sinh": xp.sinh,
    "Softplus": nn.softplus,
    "Softsign": lambda x: x / (1 + abs(x)),
    "Sqrt": xp.sqrt,
    "Sub": xp.subtract,
    "Sum": lambda *xs: functools.reduce(xp.add, xs),
    "Tan": xp.tan,
    "Tanh": xp.tanh,
    "Where": xp.where,
    "Xor": xp.logical_xor,
}


def is_float(x: Typed) -> bool:
    return x.dtype._kind == "f"


def like(x: Typed, result: Tensor) -> Tensor:
    """ONNX keeps an operand's dtype where our ops promote."""
    return result.astype(x.dtype, copy=False)


def plain(op: Callable[..., Tensor], *operands: Tensor | None) -> Tensor:
    return op(*operands)


for _name, _op in _PLAIN.items():
    implements(_name, _op)(plain)


@implements("Div")
def divide(a: Tensor, b: Tensor) -> Tensor:
    """Integers round toward zero."""
    return a / b if is_float(a) else (a - mod(a, b, fmod=1)) // b


@implements("Mod")
def mod(a: Tensor, b: Tensor, *, fmod: Literal[0, 1] = 0) -> Tensor:
    if not fmod:
        return a % b
    if is_float(a):
        return xp.copysign(abs(a) % abs(b), a)
    rest = a % b  # Not from `abs`, which overflows at the least integer.
    return xp.where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


@implements("Pow")
def power(x: Tensor, exponent: Tensor) -> Tensor:
    if is_float(x):
        return like(x, x**exponent if is_float(exponent) else widened(x) ** exponent)
    wide = xp.float64 if is_float(exponent) else xp.int64
    return like(x, x.astype(wide) ** exponent.astype(wide))


@implements("BitShift")
def shift(x: Tensor, by: Tensor, *, direction: Literal["LEFT", "RIGHT"]) -> Tensor:
    return x << by if direction == "LEFT" else x >> by


@implements("IsInf")
def is_inf(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return xp.isinf(x) & xp.where(x < 0, bool(detect_negative), bool(detect_positive))


# `saturate` and `round_mode` concern only the 8-bit floats, which are refused.
@implements("Cast")
def cast(x: Tensor, *, to: DType, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return x.astype(to, copy=False)


@implements("CastLike")
def cast_like(x: Tensor, target: Typed, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return like(target, x)


@implements("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return nn.leaky_relu(x, alpha)


@implements("Elu")
def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return nn.elu(x, alpha)


@implements("Selu")
def selu(
    x: Tensor, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323
) -> Tensor:
    return narrowed(nn.elu(widened(x), alpha) * gamma, x)


@implements("Celu")
def celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    wide = widened(x)
    return narrowed(xp.where(wide > 0, wide, xp.expm1(wide.clip(max=0) / alpha) * alpha), x)


@implements("Gelu")
def gelu(x: Tensor, *, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    return nn.gelu(x, approximate)


@implements("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return narrowed(xp.clip(widened(x) * alpha + beta, 0, 1), x)


@implements("ThresholdedRelu")
def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return xp.where(x > alpha, x, 0)


@implements("Shrink")
def shrink(x: Tensor, *, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    return like(x, xp.where(x < -lambd, x + bias, xp.where(x > lambd, x - bias, 0)))


def _along(parameter: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    """A scale or zero point for the whole of `x`, for each slice or for each block."""
    if parameter.size == 1:
        return parameter.reshape(())
    if block_size:
        return xp.take(parameter, xp.arange(x.shape[axis]) // block_size, axis)
    return parameter.reshape((-1, *[1] * (x.ndim - 1 - axis % x.ndim)))


@implements("QuantizeLinear")
def quantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
    precision: DType | None = None,
    saturate: int = 1,
) -> Tensor:
    dtype = zero.dtype if zero is not None else output_dtype or xp.uint8
    divisor = _along(scale, x, axis, block_size).astype(precision or scale.dtype, copy=False)
    steps = widened(ops["round"](like(divisor, x) / divisor))
    if zero is not None:
        steps = steps + _along(zero, x, axis, block_size)
    return steps.clip(xp.iinfo(dtype).min, xp.iinfo(dtype).max).astype(dtype)


@implements("DequantizeLinear")
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
) -> Tensor:
    steps = x.astype(xp.float32)
    if zero is not None:
        steps = steps - _along(zero, x, axis, block_size)
    real = steps * _along(scale, x, axis, block_size)
    return real.astype(output_dtype or scale.dtype, copy=False)
