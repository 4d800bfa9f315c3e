"""Mathematics as a person would put it on a board, with no more brackets than it needs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from workbench._tensor.digits import number_text

MAX_OPERANDS = 6  # That a call lists.

MISFITS = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError)
"""What writing a node may raise, if it does not have the operands and attributes of its op."""

_TRANSPOSE = "ᵀ"
_SUPERSCRIPTS = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SMALL_INTEGER = re.compile(r"−?\d{1,3}", re.ASCII)
_DECIMAL = re.compile(r"[\d.]+")
_LETTER = re.compile(r"[a-df-ik-zA-Z][₀-₉\N{PRIME}]*")  # After a number, e and j would be its own.


class Binding(IntEnum):
    """How tightly an expression holds together."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


_BINDINGS = {
    **dict.fromkeys(["=", "≠", "<", "≤", ">", "≥", "and", "or"], Binding.COMPARISON),
    **dict.fromkeys("+−", Binding.SUM),
    **dict.fromkeys("·/@", Binding.PRODUCT),
    "^": Binding.POWER,
}


@dataclass(frozen=True)
class Text:
    """An expression. Python's operators make larger ones, and leave out what changes nothing."""

    text: str
    binding: Binding = Binding.ATOM
    shape: tuple[int, ...] | None = None
    """Of the recorded value that it stands for, if it stands for one."""
    is_constant: bool = False
    is_substituted: bool = False
    """Whether it is a symbol's number, which a worked formula shows even if it is 1."""
    note: str | None = None
    """What its own symbols mean, or what it does in words."""
    results: tuple["Text", ...] = ()
    """Of an op with several, if each has an expression of its own."""
    transposed: "Text | None" = None
    """Its transpose, if that is simpler than it would be with a ᵀ."""
    negated: "Text | None" = None
    """What it is the negative of, if its sign may move to the front of a product."""

    def __str__(self) -> str:
        return self.text

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def noting(self, note: str | None) -> "Text":
        return replace(self, note=note)

    def __add__(self, other: "Operand") -> "Text":
        return self - x if (x := lifted(other).negated) else infix(self, "+", other)

    def __radd__(self, other: float) -> "Text":
        return lifted(other) + self

    def __sub__(self, other: "Operand") -> "Text":
        return infix(self, "−", other)

    def __rsub__(self, other: float) -> "Text":
        return infix(other, "−", self)

    def __neg__(self) -> "Text":
        return self.negated or Text(f"−{self.at(Binding.PRODUCT)}", Binding.SUM, negated=self)

    def __mul__(self, other: "Operand") -> "Text":
        if (factor := lifted(other)).is_one:
            return self
        if self.negated or factor.negated:
            return -(self.negated * factor if self.negated else self * -factor)
        # Only a matrix product is changed by where the brackets go.
        bracketed = Binding.PRODUCT + ("@" in factor.text)
        return Text(f"{self.at(Binding.PRODUCT)} · {factor.at(bracketed)}", Binding.PRODUCT)

    def __truediv__(self, other: "Operand") -> "Text":
        if (divisor := lifted(other)).is_one:
            return self
        if self.negated or divisor.negated:
            return -(self.negated / divisor if self.negated else self / -divisor)
        return infix(self, "/", divisor)

    def __pow__(self, other: "Operand") -> "Text":
        return self if lifted(other).is_one else raised(self, lifted(other))

    def __matmul__(self, other: "Text") -> "Text":
        is_simpler = self.transposed or other.transposed
        reverse = infix(other.T, "@", self.T) if is_simpler else None
        return replace(infix(self, "@", other), transposed=reverse)

    @property
    def is_one(self) -> bool:
        return self.text == "1" and not self.is_substituted

    @property
    def T(self) -> "Text":
        """With its last two axes swapped."""
        marked = Text(self.at(Binding.ATOM) + _TRANSPOSE, Binding.POWER, transposed=self)
        return self.transposed or marked


Operand = Text | float


def atom(text: str) -> Text:
    """A name or a number. A negative one needs brackets wherever a sum does."""
    if len(text) > 1 and text.endswith(_TRANSPOSE):
        return atom(text[:-1]).T
    signed = text.startswith(("-", "−")) or (text.endswith("j") and text[0].isdigit())
    return Text(text.replace("-", "−"), Binding.SUM if signed else Binding.ATOM)


def lifted(x: Operand) -> Text:
    return x if isinstance(x, Text) else atom(number_text(x, "float64"))


def infix(left: Operand, sign: str, right: Operand) -> Text:
    binding = _BINDINGS[sign]
    first = lifted(left).at(binding + (binding in (Binding.POWER, Binding.COMPARISON)))
    return Text(f"{first} {sign} {lifted(right).at(binding + 1)}", binding)


def raised(base: Text, exponent: Text) -> Text:
    if not _SMALL_INTEGER.fullmatch(exponent.text):
        return infix(base, "^", exponent)
    return Text(base.at(Binding.ATOM) + exponent.text.translate(_SUPERSCRIPTS), Binding.POWER)


def multiple(factor: Text, x: Text, exponent: Operand = 1) -> Text:
    """Such as 3a². Only a single letter goes without the sign."""
    power = x**exponent
    if factor.is_one:
        return power
    is_short = _DECIMAL.fullmatch(factor.text) and _LETTER.fullmatch(x.text)
    if is_short and "^" not in power.text:
        return Text(f"{factor}{power}", Binding.PRODUCT)
    return factor * power


def indexed(x: Text, key: Iterable[object]) -> Text:
    """Such as `x[:, 1:3]`."""

    def part(index: object) -> str:
        if not isinstance(index, slice):
            return "..." if index is Ellipsis else str(index)
        bounds = ("" if x is None else str(x) for x in (index.start, index.stop, index.step))
        return ":".join(bounds).removesuffix(":" if index.step is None else "")

    return Text(f"{x.at(Binding.ATOM)}[{', '.join(map(part, key)) or '()'}]".replace("-", "−"))


def setting(name: str, x: Any) -> str:
    if isinstance(x, str):
        return x.removeprefix("torch.")
    is_one_axis = name in ("axis", "dim") and isinstance(x, tuple) and len(x) == 1
    return str(x[0] if is_one_axis else x).replace("-", "−")


def linear(function: str, x: Text, /, **settings: object) -> Text:
    """A call that a minus sign may move out of."""
    return -applied(function, [-x], **settings) if x.negated else applied(function, [x], **settings)


def applied(function: str, operands: Sequence[Operand], /, **settings: object) -> Text:
    """A call, such as `sum(x, axis=0)`."""
    listed = [lifted(x).text for x in operands[:MAX_OPERANDS]]
    listed += ["…"] * (len(operands) > MAX_OPERANDS)
    listed += [f"{name}={x}" for name, x in settings.items()]
    return Text(f"{function}({', '.join(listed)})")


def swaps_last_two(axes: Sequence[int]) -> bool:
    """Whether a permutation is what ᵀ stands for."""
    rank = len(axes)
    return rank > 1 and [axis % rank for axis in axes] == [*range(rank - 2), rank - 1, rank - 2]
