"""Mathematics as a person would put it on a board, with no more brackets than it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from workbench._tensor.digits import number_text

MAX_OPERANDS = 6  # That a call lists.

_TRANSPOSE = "ᵀ"
_SUPERSCRIPTS = {"2": "²", "3": "³"}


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
    note: str | None = None
    """What its own symbols mean, or what it does in words."""
    results: tuple["Text", ...] = ()
    """Of an op with several, if each has an expression of its own."""
    transposed: "Text | None" = None
    """Its transpose, if that is simpler than it would be with a ᵀ."""

    def __str__(self) -> str:
        return self.text

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def noting(self, note: str | None) -> "Text":
        return replace(self, note=note)

    def __add__(self, other: "Operand") -> "Text":
        return infix(self, "+", other)

    def __sub__(self, other: "Operand") -> "Text":
        return infix(self, "−", other)

    def __rsub__(self, other: float) -> "Text":
        return infix(other, "−", self)

    def __neg__(self) -> "Text":
        return Text(f"−{self.at(Binding.PRODUCT)}", Binding.SUM)

    def __mul__(self, other: "Operand") -> "Text":
        if (factor := lifted(other)).text == "1":
            return self
        # Only a matrix product is changed by where the brackets go.
        bracketed = Binding.PRODUCT + ("@" in factor.text)
        return Text(f"{self.at(Binding.PRODUCT)} · {factor.at(bracketed)}", Binding.PRODUCT)

    def __truediv__(self, other: "Operand") -> "Text":
        return self if lifted(other).text == "1" else infix(self, "/", other)

    def __pow__(self, other: "Operand") -> "Text":
        if (exponent := lifted(other).text) in _SUPERSCRIPTS:
            return Text(self.at(Binding.ATOM) + _SUPERSCRIPTS[exponent], Binding.POWER)
        return self if exponent == "1" else infix(self, "^", other)

    def __matmul__(self, other: "Text") -> "Text":
        is_simpler = self.transposed or other.transposed
        reverse = infix(other.T, "@", self.T) if is_simpler else None
        return replace(infix(self, "@", other), transposed=reverse)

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
