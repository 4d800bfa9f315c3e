"""How numbers are written, in messages, pictures and views alike.

The browser has the same functions in common/format.ts, and `make generate` gives it the constants.
Both sides are tested against tests/views/number_formats.json.
"""

import math
import re

BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
TIME_UNITS = ("ns", "µs", "ms", "s")
# Sizes that are written with no exponent: those of a statistic, and those of an exact element.
BRIEF_RANGE, ELEMENT_RANGE = (1e-3, 1e6), (1e-4, 1e16)
MAX_EXACT_COUNT = 2**24  # A float32 holds every whole number up to here.


def brief(number: complex) -> str:
    """A statistic or a tick, rounded to three or four digits. A count stays exact."""
    if isinstance(number, complex):
        imaginary = brief(number.imag)
        return f"{brief(number.real)}{'' if imaginary.startswith('-') else '+'}{imaginary}j"
    if isinstance(number, int):
        return str(number)
    if not math.isfinite(number):
        return str(number).replace("nan", "NaN")
    if number and not BRIEF_RANGE[0] <= abs(number) < BRIEF_RANGE[1]:
        digits, exponent = f"{number:.2e}".split("e")
        rounded = f"{float(digits):g}e{int(exponent)}"
        is_count = number == round(number) and abs(number) <= MAX_EXACT_COUNT
        if not is_count or float(rounded) == number:
            return rounded
    return str(round(number)) if abs(number) >= 9999.5 else f"{number + 0:.4g}"


def rough(number: float) -> str:
    """To two digits."""
    return brief(float(f"{number:.2g}"))


def power(exponent: float) -> str:
    """Ten to a power, which may be past the range of a float."""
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


def percent(share: float) -> str:
    """It says 100% only of all, and 0% only of none."""
    if 0 < share < 0.01:
        return "<1%"
    return f"{min(round(100 * share), 100 if share == 1 else 99)}%"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def bytes_text(nbytes: float) -> str:
    return _with_unit(nbytes, 1024, *BYTE_UNITS)


def seconds_text(seconds: float) -> str:
    return _with_unit(seconds * 1e9, 1000, *TIME_UNITS)


def _with_unit(amount: float, base: int, unit: str, *larger: str) -> str:
    if amount >= base and larger:
        return _with_unit(amount / base, base, *larger)
    return f"{amount:.3g} {unit}" if amount < 999 else f"{amount:.0f} {unit}"
