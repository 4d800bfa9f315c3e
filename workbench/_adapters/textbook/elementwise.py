"""The rules of elementwise ops. Each serves both modes, since it only multiplies by a slope."""

import operator
from collections.abc import Callable
from decimal import Decimal

from workbench._adapters.textbook import layers
from workbench._adapters.textbook.step import Rule, Step
from workbench._recording.dialect.expressions import (
    Operand,
    Text,
    applied,
    atom,
    infix,
    lifted,
    multiple,
)

# A result this near to its bound has lost the digits that a slope written from it would need.
SATURATED = 1e-3


def _f(function: str, x: Operand) -> Text:
    return applied(function, [x])


def _unary(slope: Callable[[Text, Text, Text], Text]) -> Rule:
    return lambda step, _: slope(step.g, step.operands[0], step.y)


def _squashing(slope: Callable[[Text, Text], Text], low: float) -> Rule:
    """A scalar's formula is worked out in numbers, and would come to 0 where the slope is not."""

    def rule(step: Step, _: int) -> Text | None:
        found = None if step.y.shape else step.of_y.summary()
        is_saturated = found and not low + SATURATED < (found.mean or 0) < 1 - SATURATED
        return None if is_saturated else slope(step.g, step.y)

    return rule


def _multiply(step: Step, i: int) -> Text:
    return step.g * step.operands[1 - i]


def _divide(step: Step, i: int) -> Text:
    a, b = step.operands
    return -(step.g * a / b**2) if i else step.g / b


def _power(step: Step, i: int) -> Text | None:
    (base, exponent), (of_base, of_exponent) = step.operands, step.of_operands
    if i:
        return step.g * step.y * _f("log", base) if of_base.are_nonzero else None
    if exponent.is_constant and not exponent.shape and of_exponent.are_finite:
        return _constant_power(step.g, base, Decimal(exponent.text.replace("−", "-")))
    is_regular = of_base.are_nonzero or of_exponent.are_nonzero
    return step.g * exponent * base ** (exponent - 1) if is_regular else None


def _constant_power(g: Text, x: Text, exponent: Decimal) -> Text:
    """In decimal, so that 1.1 − 1 is 0.1."""
    if exponent in (0, 1):
        return g if exponent else Text("0")
    term = g * multiple(atom(f"{abs(exponent):g}"), x, atom(f"{exponent - 1:g}"))
    return -term if exponent < 0 else term


def _relu(step: Step, _: int) -> Text | None:
    return step.g * infix(step.operands[0], ">", 0) if step.is_finite else None


def _extreme(sign: str) -> Rule:
    def rule(step: Step, i: int) -> Text | None:
        if not step.is_finite or (ties := step.count(operator.eq, *step.of_operands)) is None:
            return None
        mine, other = step.operands[i], step.operands[1 - i]
        wins = infix(mine, sign, other)
        return step.g * (wins + infix(mine, "=", other) / 2 if ties else wins)

    return rule


def _hypot(step: Step, i: int) -> Text | None:
    is_regular = step.is_finite and step.of_y.are_nonzero
    return step.g * step.operands[i] / step.y if is_regular else None


def _atan2(step: Step, i: int) -> Text | None:
    if not (step.is_finite and any(each.are_nonzero for each in step.of_operands)):
        return None
    a, b = step.operands
    term = step.g * step.operands[1 - i] / (a**2 + b**2)
    return -term if i else term


def _logaddexp(step: Step, i: int) -> Text | None:
    return step.g * _f("exp", step.operands[i] - step.y) if step.is_finite else None


_SLOPES: dict[str, Callable[[Text, Text, Text], Text]] = {
    "square": lambda g, x, y: _constant_power(g, x, Decimal(2)),
    "reciprocal": lambda g, x, y: -(g / x**2),
    "sqrt": lambda g, x, y: g / (lifted(2) * _f("sqrt", x)),
    "rsqrt": lambda g, x, y: -(g / (lifted(2) * x * _f("sqrt", x))),
    "exp2": lambda g, x, y: g * y * _f("log", 2),
    "expm1": lambda g, x, y: g * _f("exp", x),
    "log1p": lambda g, x, y: g / (1 + x),
    "log2": lambda g, x, y: g / (x * _f("log", 2)),
    "log10": lambda g, x, y: g / (x * _f("log", 10)),
    "tan": lambda g, x, y: g / _f("cos", x) ** 2,
    "asin": lambda g, x, y: g / _f("sqrt", 1 - x**2),
    "acos": lambda g, x, y: -(g / _f("sqrt", 1 - x**2)),
    "atan": lambda g, x, y: g / (1 + x**2),
    "asinh": lambda g, x, y: g / _f("sqrt", x**2 + 1),
    "acosh": lambda g, x, y: g / _f("sqrt", x**2 - 1),
    "atanh": lambda g, x, y: g / (1 - x**2),
    "erf": lambda g, x, y: g * 2 / _f("sqrt", Text("π")) * _f("exp", -(x**2)),
    "silu": lambda g, x, y: layers.silu(g, x),
    "gelu": lambda g, x, y: layers.gelu(g, x),
}

RULES: dict[str, Rule] = {name: _unary(slope) for name, slope in _SLOPES.items()} | {
    "multiply": _multiply,
    "divide": _divide,
    "pow": _power,
    "tanh": _squashing(layers.tanh, -1),
    "sigmoid": _squashing(layers.sigmoid, 0),
    "relu": _relu,
    "maximum": _extreme(">"),
    "minimum": _extreme("<"),
    "hypot": _hypot,
    "atan2": _atan2,
    "logaddexp": _logaddexp,
}
