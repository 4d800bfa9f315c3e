"""The vocabulary that rows of the case table are written in."""

from collections.abc import Callable
from dataclasses import dataclass

FLOATS = ("float32", "float64", "float16", "bfloat16")
COMPLEX = ("complex64", "complex128")
INEXACT = FLOATS + COMPLEX
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
BITS = ("bool", *INTEGERS)
ORDERED = (*REALS, "bool")
ALL = (*NUMBERS, "bool")


def real_of(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def total_of(dtype):
    return dtype if dtype in INEXACT else "uint64" if dtype.startswith("u") else "int64"


@dataclass(frozen=True)
class Data:
    """Random elements in [low, high), of the dtype under test unless one is given."""

    shape: tuple[int, ...]
    low: float = -3
    high: float = 3
    dtype: str | None = None


class Call:
    """Operands and attributes. An operand is a shape, `Data`, a function of a dtype's name and a
    generator, a fixed value, or a list of those. An attribute of `...` is the dtype under test."""

    def __init__(self, *operands, **attributes):
        self.operands, self.attributes = operands, attributes


@dataclass(frozen=True)
class Case:
    reference: Callable  # Given floats as float64, and complex numbers as complex128.
    calls: list[Call]
    dtypes: tuple[str, ...] = ALL
    # The result's dtype, if not the one under test: a name, a function of that name, or "several".
    gives: str | Callable | None = None
    slack: float = 1  # For a result of many roundings: how many times the usual error it may have.
    differentiable: bool = True


def indices(shape, size, low=None):
    return Data(shape, -size if low is None else low, size, "int64")


# Sizes that leave a tail after the vectors, and one that spans several tiles and threads.
UNARY_SHAPES = [(), (5,), (3, 7), (2, 0, 3), (67,), (259, 263)]
BINARY_SHAPES = [
    *((shape, shape) for shape in UNARY_SHAPES),
    ((3, 1), (4,)),
    ((), (2, 3)),
    ((2, 1, 3), (2, 1)),
    ((0, 3), (1, 3)),
    ((259, 263), (263,)),
    ((31, 1), (31, 2500)),
]


def unary(reference, dtypes=INEXACT, gives=None, low=-3, high=3):
    return Case(reference, [Call(Data(s, low, high)) for s in UNARY_SHAPES], dtypes, gives)


def binary(reference, dtypes=NUMBERS, gives=None, x=(-3, 3), y=(-3, 3)):
    calls = [Call(Data(a, *x), Data(b, *y)) for a, b in BINARY_SHAPES]
    return Case(reference, calls, dtypes, gives)


def reduction(reference, dtypes=ALL, gives=None, *, empty=True, several=True, long=True, low=-3):
    cases = [((), None), ((5,), 0), ((3, 4), None), ((3, 4), 0), ((2, 3, 4), 1), ((2, 3, 4), -1)]
    cases += [((0, 3), 1)]
    if long:
        cases += [((70001,), None), ((3, 20001), 1), ((531, 1030), 0), ((3, 600, 5), 1)]
    if several:
        cases += [((2, 3, 4), (0, 2)), ((2, 3, 4), (1, 0)), ((3, 4), ())]
    if empty:
        cases += [((0, 3), 0), ((2, 0), None)]
    calls = [Call(Data(shape, low), axis=axis) for shape, axis in cases]
    calls.append(Call(Data((2, 3, 4), low), axis=1, keepdims=True))
    return Case(reference, calls, dtypes, gives)
