"""An element as the shortest text that reads back in its dtype.

The browser does the same in tensor/data/digits.ts. Both are tested by number_formats.json.
"""

import math
from typing import Any

import numpy as np

from workbench import _core
from workbench._base.formats import BRIEF_RANGE, ELEMENT_RANGE


def element_text(element: Any) -> str:
    """Of a NumPy scalar, or one of `ml_dtypes`."""
    if element.dtype.kind in "biu":
        return str(element)
    if element.dtype.kind == "c":
        imaginary = element_text(element.imag)
        return f"{element_text(element.real)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"
    number = float(element)
    if not math.isfinite(number):
        return str(number).replace("nan", "NaN")
    if math.copysign(1, number) < 0:
        return f"-{element_text(-element)}"
    decimal = _shortest_decimal(element)
    scientific = np.format_float_scientific(decimal, trim="-", exp_digits=1).replace("+", "")
    if decimal and not ELEMENT_RANGE[0] <= decimal < ELEMENT_RANGE[1]:
        return scientific
    # A whole number is not padded with zeros: among bfloat16s, "1020" would do for 1024.
    positional = str(int(number) if number.is_integer() else decimal)
    is_short = decimal < BRIEF_RANGE[1] or len(positional) <= len(scientific)
    return positional if is_short else scientific


def scalar_text(scalar: _core.Tensor) -> str:
    return element_text(scalar.numpy()[()])


def number_text(number: complex, dtype: str) -> str:
    """Of an element of that dtype which has been widened, as a summary's `min` has."""
    if "int" in dtype and math.isfinite(number.real):
        return str(int(number.real))
    with np.errstate(over="ignore"):
        return element_text(np.array(number, _core.numpy_dtype(_core.as_dtype(dtype)))[()])


def _shortest_decimal(element: Any) -> float:
    if isinstance(element, np.floating):
        return float(np.format_float_scientific(element))
    from decimal import ROUND_HALF_EVEN, ROUND_UP, Context  # It is slow to import.

    # NumPy does not know bfloat16. More numbers round down to a power of two than up to it, so the
    # farther of two decimals may serve where the nearer does not.
    decimals = (
        float(Context(digits, rounding).create_decimal(float(element)))
        for digits in range(1, 10)
        for rounding in (ROUND_HALF_EVEN, ROUND_UP)
    )
    with np.errstate(over="ignore"):
        return next(decimal for decimal in decimals if type(element)(decimal) == element)
