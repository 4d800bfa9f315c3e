"""The case table: one row per op, which test_ops.py runs on every dtype, layout and instruction
set, and differentiates twice. An op without a row fails the suite."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import philox
from scipy import special

FLOATS = ("float32", "float64")
INTEGERS = ("int32", "int64")
NUMBERS = FLOATS + INTEGERS
BITS = ("bool", *INTEGERS)
ALL = ("bool", *NUMBERS)


@dataclass(frozen=True)
class Data:
    """Random elements in [low, high), of the dtype under test unless one is given."""

    shape: tuple[int, ...]
    low: float = -3
    high: float = 3
    dtype: str | None = None


class Call:
    """Operands (a shape, `Data`, a fixed array, or a list of those) and attributes."""

    def __init__(self, *operands, **attributes):
        self.operands, self.attributes = operands, attributes


@dataclass(frozen=True)
class Case:
    reference: Callable  # Given floats as float64.
    calls: list[Call]
    dtypes: tuple[str, ...] = ALL
    gives: str | None = None  # The result's dtype, if not the one under test.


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


def unary(reference, dtypes=FLOATS, gives=None, low=-3, high=3):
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


def spread(reference):
    case = reduction(reference, FLOATS, empty=False)
    calls = [
        call for call in case.calls if call.operands[0].shape and call.attributes["axis"] != ()
    ]
    return Case(reference, [*calls, Call((3, 4), axis=1, correction=1)], FLOATS)


def along_axis(reference):
    cases = [((5,), -1), ((3, 4), 0), ((2, 3, 4), 1), ((0, 3), 1), ((700, 10), 1), ((5, 3001), 1)]
    return Case(reference, [Call(shape, axis=axis) for shape, axis in cases], FLOATS)


def same(x, **_):
    return x


def assigned(x, values, key):
    x = x.copy()
    x[key] = values
    return x


def added(x, values, key):
    x = x.copy()
    np.add.at(x, key, values)
    return x


def cross_entropy(logits, labels):
    chosen = np.take_along_axis(special.log_softmax(logits, -1), labels[..., None], -1)
    return -chosen.mean()


def summary(x):
    return [x.min(), x.max()], [x.mean(), x.std()], [0, 0, np.sum(x == 0), -1]


KEY = np.array([7, 3])
KEYS = [np.s_[1], np.s_[::-1, 1:3], np.s_[..., None, -1], np.s_[2:2], np.s_[-9:9:2, ::-3]]
PRODUCTS = [
    *(((3, 4), (4, 2)), ((4,), (4,)), ((4,), (4, 2)), ((3, 4), (4,)), ((1, 4), (4, 1))),
    *(((3, 1), (1, 2)), ((2, 3, 4), (4, 2)), ((2, 3, 4), (4,)), ((3, 4), (2, 4, 2))),
    *(((4,), (2, 4, 3)), ((2, 1, 2, 3), (2, 3, 2)), ((3, 0), (0, 2)), ((0, 3), (3, 2))),
    *(((131, 150), (150, 77)), ((5, 300), (300, 901)), ((40, 33, 31), (40, 31, 35))),
]
SCATTERS = [
    Call((4, 3), (6, 3), [indices((6,), 4)], wrap=True),
    Call((3, 2), (), [indices((2, 1), 3), indices((3,), 2)], wrap=True),
    Call((3,), (0,), [indices((0,), 3)], wrap=True),
]

CASES = {
    # Arithmetic and elementary functions
    "add": binary(np.add, ALL),
    "subtract": binary(np.subtract),
    "multiply": binary(np.multiply, ALL),
    "divide": binary(np.divide, FLOATS, y=(1, 4)),
    "floor_divide": binary(np.floor_divide, x=(-9, 9)),
    "remainder": binary(np.remainder, x=(-9, 9)),
    "pow": binary(np.power, x=(1, 4), y=(0, 4)),
    "maximum": binary(np.maximum, ALL),
    "minimum": binary(np.minimum, ALL),
    "negative": unary(np.negative, NUMBERS),
    "positive": unary(np.positive, NUMBERS),
    "abs": unary(np.abs, NUMBERS),
    "sign": unary(np.sign, NUMBERS),
    "square": unary(np.square, NUMBERS),
    "sqrt": unary(np.sqrt, low=0.1),
    "exp": unary(np.exp),
    "log": unary(np.log, low=0.1),
    "tanh": unary(np.tanh),
    "tanh_slope": unary(lambda x: np.cosh(x) ** -2),
    "where": Case(
        np.where, [Call(Data(a, dtype="bool"), b, a) for a, b in BINARY_SHAPES if a or b]
    ),
    "astype": Case(
        lambda x, dtype: x.astype(dtype),
        [Call(shape, dtype="float64") for shape in UNARY_SHAPES],
        gives="float64",
    ),
    "clip": Case(np.clip, [Call(a, Data(b, -2, 1), Data(a, 0, 2)) for a, b in BINARY_SHAPES]),
    # Comparisons and logic
    "equal": binary(np.equal, ALL, "bool"),
    "not_equal": binary(np.not_equal, ALL, "bool"),
    "less": binary(np.less, ALL, "bool"),
    "less_equal": binary(np.less_equal, ALL, "bool"),
    "greater": binary(np.greater, ALL, "bool"),
    "greater_equal": binary(np.greater_equal, ALL, "bool"),
    "isnan": unary(np.isnan, ALL, "bool"),
    "isinf": unary(np.isinf, ALL, "bool"),
    "isfinite": unary(np.isfinite, ALL, "bool"),
    "logical_and": binary(np.logical_and, ALL, "bool"),
    "logical_or": binary(np.logical_or, ALL, "bool"),
    "logical_xor": binary(np.logical_xor, ALL, "bool"),
    "logical_not": unary(np.logical_not, ALL, "bool"),
    "bitwise_and": binary(np.bitwise_and, BITS),
    "bitwise_or": binary(np.bitwise_or, BITS),
    "bitwise_xor": binary(np.bitwise_xor, BITS),
    "bitwise_invert": unary(np.invert, BITS),
    # Reductions
    "sum": reduction(np.sum, (*FLOATS, "int64"), low=0),
    # A product's rounding error grows with its length, so long ones are tested on exact factors.
    "prod": reduction(np.prod, (*FLOATS, "int64"), long=False),
    "max": reduction(np.max, empty=False),
    "min": reduction(np.min, empty=False),
    "argmax": reduction(np.argmax, gives="int64", empty=False, several=False),
    "argmin": reduction(np.argmin, gives="int64", empty=False, several=False),
    "any": reduction(np.any, gives="bool"),
    "all": reduction(np.all, gives="bool"),
    "mean": reduction(np.mean, FLOATS, empty=False),
    "var": spread(np.var),
    "std": spread(np.std),
    "summary": Case(summary, [Call(s) for s in UNARY_SHAPES if 0 not in s], gives="several"),
    # Creation
    "full": Case(
        lambda shape, value, dtype: np.full(shape, value),
        [Call(shape=shape, value=1, dtype=...) for shape in UNARY_SHAPES],
    ),
    "arange": Case(
        lambda shape, start, step, dtype: start + step * np.arange(shape),
        [Call(shape=size, start=5, step=-2, dtype=...) for size in (0, 7, 70001)],
        NUMBERS,
    ),
    "uniform": Case(philox.uniform, [Call(KEY, shape=s, dtype=...) for s in UNARY_SHAPES], FLOATS),
    "normal": Case(philox.normal, [Call(KEY, shape=s, dtype=...) for s in UNARY_SHAPES], FLOATS),
    "integers": Case(
        philox.integers,
        [Call(KEY, shape=s, low=-5, high=1000, dtype=...) for s in UNARY_SHAPES],
        INTEGERS,
    ),
    "permutation": Case(philox.permutation, [Call(KEY, n=n) for n in (0, 1, 9001)], ("int64",)),
    # Rearranging
    "identity": unary(same, ALL),
    "copy": unary(same, ALL),
    "stop_gradient": unary(same, ALL),
    "reshape": Case(
        lambda x, shape: x.reshape(shape),
        [
            *(Call((2, 3, 4), shape=shape) for shape in [-1, (6, 4), (2, 2, -1), (1, 2, 3, 2, 2)]),
            Call((), shape=(1, 1)),
            Call((0, 3), shape=(3, 0)),
        ],
    ),
    "permute_dims": Case(
        np.permute_dims, [Call((2, 3, 4), axes=(1, -1, 0)), Call((0, 2), axes=(1, 0))]
    ),
    "matrix_transpose": Case(np.matrix_transpose, [Call((2, 3)), Call((2, 0, 4))]),
    "broadcast_to": Case(np.broadcast_to, [Call((3, 1), shape=s) for s in [(2, 3, 4), (3, 0)]]),
    "expand_dims": Case(np.expand_dims, [Call((2, 3), axis=axis) for axis in (0, 1, -1)]),
    "squeeze": Case(np.squeeze, [Call((1, 3, 1), axis=axis) for axis in (None, 0, (0, -1))]),
    "concat": Case(
        np.concat,
        [Call([(2, 3), (0, 3), (1, 3)], axis=0), Call([(259, 263), (259, 2)], axis=-1)],
    ),
    "stack": Case(np.stack, [Call([(2, 3)] * 3, axis=axis) for axis in (0, 1, -1)]),
    "unstack": Case(
        lambda x, axis: tuple(np.moveaxis(x, axis, 0)),
        [Call((2, 3), axis=0), Call((2, 3), axis=1), Call((2, 0), axis=0)],
    ),
    # Indexing; test_indexing.py tries many more keys.
    "slice": Case(lambda x, key: x[key], [Call((3, 4), key=key) for key in KEYS]),
    "slice_update": Case(
        assigned, [*(Call((3, 4), (), key=key) for key in KEYS), Call((3, 4), (4,), key=KEYS[0])]
    ),
    "gather": Case(
        lambda x, index, wrap: x[tuple(index)],
        [
            *(Call(c.operands[0], c.operands[2], wrap=True) for c in SCATTERS),
            Call((50, 9), [indices((9000,), 50)], wrap=True),
        ],
    ),
    "scatter": Case(lambda x, v, index, wrap: assigned(x, v, tuple(index)), SCATTERS),
    "index_add": Case(lambda x, v, index, wrap: added(x, v, tuple(index)), SCATTERS, NUMBERS),
    "nonzero": Case(np.nonzero, [Call(shape) for shape in UNARY_SHAPES[1:]], gives="int64"),
    "getitem": Case(
        lambda x, index, key: x[1:, index[0]],
        [Call((3, 4, 2), [indices((5,), 4)], key=np.s_[1:, [0]])],
    ),
    "setitem": Case(
        lambda x, values, index, key: assigned(x, values, np.s_[1:, index[0]]),
        [Call((3, 4, 2), (5, 1), [indices((5,), 4)], key=np.s_[1:, [0]])],
    ),
    "take": Case(np.take, [Call((3, 4), indices((2, 3), 3), axis=a) for a in (None, 0, -1)]),
    "take_along_axis": Case(
        np.take_along_axis,
        [Call((3, 4), indices((3, 2), 4), axis=1), Call((3, 4), indices((5, 1), 3), axis=0)],
    ),
    # Products and networks
    "matmul": Case(np.matmul, [Call(Data(a, 0), Data(b, 0)) for a, b in PRODUCTS], NUMBERS),
    "relu": unary(lambda x: np.maximum(x, 0), NUMBERS),
    "sigmoid": unary(special.expit),
    "sigmoid_slope": unary(lambda x: special.expit(x) * special.expit(-x)),
    "softmax": along_axis(special.softmax),
    "log_softmax": along_axis(special.log_softmax),
    "cross_entropy": Case(
        cross_entropy,
        [Call((*batch, 5), indices(batch, 5, low=0)) for batch in [(), (4,), (9001,)]],
        FLOATS,
    ),
}
