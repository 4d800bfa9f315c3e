"""Small pieces of English that findings fraction."""

import re
from collections.abc import Iterable, Sequence

from workbench._analysis.tensor.tiles import brief

MAX_LISTED = 4
MAX_NAME_LENGTH = 80


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    """As "a, b and c", or with the count of those that do not fit."""
    names = list(dict.fromkeys(items))
    if len(names) > MAX_LISTED:
        names[MAX_LISTED - 1 :] = [f"{len(names) - MAX_LISTED + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def quoted(name: str) -> str:
    return f"`{name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + '…'}`"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(x: complex) -> str:
    """A statistic, as the tensor view writes one."""
    return brief(complex(x) if x.imag else float(x.real))


def power(exponent: float) -> str:
    """Of ten."""
    if abs(exponent) < 0.1:  # Near 1, the last digits are what compounds.
        return f"{10**exponent:.{4 if abs(exponent) < 0.02 else 3}g}"
    if abs(exponent) >= 300:
        return f"1e{exponent:.0f}"
    rounded = f"{10**exponent:.2g}"
    if exponent <= -3:
        return brief(float(rounded))
    return f"{float(rounded):,.0f}" if 1 < exponent < 5 else plain_exponents(rounded)


def plain_exponents(text: str) -> str:
    """As the charts write them: 1.3e5 and 8e-6."""
    return re.sub(r"e([+-]\d+)", lambda found: f"e{int(found[1])}", text)


def percent(fraction: float) -> str:
    """It says 100% only of all, and 0% only of none."""
    if 0 < fraction < 0.01:
        return "<1%"
    return f"{min(round(100 * fraction), 100 if fraction == 1 else 99)}%"


def element(index: Sequence[int] | None, of: str) -> str:
    return f"Element {list(index)} of {of}" if index else capitalized(of)


def gradients_of(names: Sequence[str], state: str) -> str:
    if len(names) == 1:
        return f"The gradient of {names[0]} is {state}."
    return f"The gradients of {listed(names)} are {state}."
