"""The ops of the native table."""

from dataclasses import replace

import numpy as np
import philox
from scipy import special

from cases import windows
from cases.spec import (
    ALL,
    BINARY_SHAPES,
    BITS,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    ORDERED,
    REALS,
    SIGNED,
    UNARY_SHAPES,
    Call,
    Case,
    Data,
    binary,
    indices,
    real_of,
    reduction,
    total_of,
    unary,
)


def spread(reference):
    case = reduction(reference, FLOATS, empty=False)
    calls = [
        call for call in case.calls if call.operands[0].shape and call.attributes["axis"] != ()
    ]
    return Case(reference, [*calls, Call((3, 4), axis=1, correction=1)], INEXACT, real_of)


def mean_square(x, count, **options):
    return np.sum(x * x, **options) / count


def of_squares(reference, **attributes):
    calls = [
        Call(*call.operands, **call.attributes, count=64, **attributes)
        for call in reduction(reference).calls
    ]
    return Case(reference, calls, FLOATS)


def along_axis(reference, dtypes=FLOATS, gives=None, within=(-3, 3), longest=3001, **attributes):
    cases = [
        ((5,), -1),
        ((3, 4), 0),
        ((2, 3, 4), 1),
        ((0, 3), 1),
        ((700, 10), 1),
        ((5, longest), 1),
    ]
    calls = [Call(Data(shape, *within), axis=axis, **attributes) for shape, axis in cases]
    return Case(reference, calls, dtypes, gives)


def standardize(x, eps):
    scale = (x.var(-1, keepdims=True) + eps) ** -0.5
    return (x - x.mean(-1, keepdims=True)) * scale, scale


def nextafter(x, y):
    """Within the tolerance of `x`; test_accuracy.py checks the step itself."""
    return x + 0 * y


def density(x):
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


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
    x = abs(x) if x.dtype.kind == "c" else x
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
    "divide": binary(np.divide, INEXACT, y=(1, 4)),
    "floor_divide": binary(np.floor_divide, REALS, x=(-9, 9)),
    "remainder": binary(np.remainder, REALS, x=(-9, 9)),
    "pow": binary(np.power, x=(1, 4), y=(0, 3)),
    "copysign": binary(np.copysign, FLOATS),
    "nextafter": replace(binary(nextafter, FLOATS), slack=2),
    "reciprocal": unary(np.reciprocal, low=0.5),
    "floor": unary(np.floor, ORDERED),
    "ceil": unary(np.ceil, ORDERED),
    "trunc": unary(np.trunc, ORDERED),
    "round": unary(np.round, NUMBERS),
    "maximum": binary(np.maximum, ORDERED),
    "minimum": binary(np.minimum, ORDERED),
    "negative": unary(np.negative, NUMBERS),
    "positive": unary(np.positive, NUMBERS),
    "abs": unary(np.abs, NUMBERS, real_of),
    "sign": unary(np.sign, NUMBERS),
    "square": unary(np.square, NUMBERS),
    "sqrt": unary(np.sqrt, low=0.1),
    "exp": unary(np.exp),
    "log": unary(np.log, low=0.1),
    "expm1": unary(np.expm1),
    "log1p": unary(np.log1p, low=-0.9),
    "log2": unary(np.log2, low=0.1),
    "log10": unary(np.log10, low=0.1),
    "sin": unary(np.sin),
    "cos": unary(np.cos),
    "tan": unary(np.tan, low=-1.4, high=1.4),
    "asin": unary(np.asin, low=-0.9, high=0.9),
    "acos": unary(np.acos, low=-0.9, high=0.9),
    "atan": unary(np.atan),
    "sinh": unary(np.sinh),
    "cosh": unary(np.cosh),
    "tanh": unary(np.tanh),
    "tanh_slope": unary(lambda x: np.cosh(x) ** -2),
    "asinh": unary(np.asinh),
    "acosh": unary(np.acosh, low=1.1),
    "atanh": unary(np.atanh, low=-0.9, high=0.9),
    "erf": unary(special.erf, FLOATS),
    "atan2": binary(np.atan2, FLOATS),
    "multiply_no_nan": binary(np.multiply, FLOATS),
    "hypot": binary(np.hypot, FLOATS),
    "logaddexp": binary(np.logaddexp, FLOATS),
    "real": unary(np.real, ALL, real_of),
    "imag": unary(np.imag, ALL, real_of),
    "conj": unary(np.conj, NUMBERS),
    "complex": binary(
        lambda x, y: x + 1j * y, FLOATS, lambda t: "complex128" if t == "float64" else "complex64"
    ),
    "where": Case(
        np.where, [Call(Data(a, dtype="bool"), b, a) for a, b in BINARY_SHAPES if a or b]
    ),
    "astype": Case(
        lambda x, dtype: x.astype(dtype),
        [Call(shape, dtype="complex128") for shape in UNARY_SHAPES],
        gives="complex128",
    ),
    "clip": Case(
        np.clip, [Call(a, Data(b, -2, 1), Data(a, 0, 2)) for a, b in BINARY_SHAPES], ORDERED
    ),
    # Comparisons and logic
    "equal": binary(np.equal, ALL, "bool"),
    "not_equal": binary(np.not_equal, ALL, "bool"),
    "less": binary(np.less, ORDERED, "bool"),
    "less_equal": binary(np.less_equal, ORDERED, "bool"),
    "greater": binary(np.greater, ORDERED, "bool"),
    "greater_equal": binary(np.greater_equal, ORDERED, "bool"),
    "isnan": unary(np.isnan, ALL, "bool"),
    "isinf": unary(np.isinf, ALL, "bool"),
    "isfinite": unary(np.isfinite, ALL, "bool"),
    "signbit": unary(np.signbit, FLOATS, "bool"),
    "logical_and": binary(np.logical_and, ALL, "bool"),
    "logical_or": binary(np.logical_or, ALL, "bool"),
    "logical_xor": binary(np.logical_xor, ALL, "bool"),
    "logical_not": unary(np.logical_not, ALL, "bool"),
    "bitwise_and": binary(np.bitwise_and, BITS),
    "bitwise_or": binary(np.bitwise_or, BITS),
    "bitwise_xor": binary(np.bitwise_xor, BITS),
    "bitwise_invert": unary(np.invert, BITS),
    "bitwise_left_shift": binary(np.left_shift, INTEGERS, x=(-99, 99), y=(-2, 70)),
    "bitwise_right_shift": binary(np.right_shift, INTEGERS, x=(-99, 99), y=(-2, 70)),
    # Reductions
    "sum": reduction(np.sum, ALL, total_of, low=0),
    # A product's rounding error grows with its length, so long ones are tested on exact factors.
    "prod": reduction(np.prod, ALL, total_of, long=False),
    "max": reduction(np.max, ORDERED, empty=False),
    "min": reduction(np.min, ORDERED, empty=False),
    "argmax": reduction(np.argmax, ORDERED, gives="int64", empty=False, several=False),
    "argmin": reduction(np.argmin, ORDERED, gives="int64", empty=False, several=False),
    "any": reduction(np.any, gives="bool"),
    "all": reduction(np.all, gives="bool"),
    "mean": reduction(np.mean, INEXACT, empty=False),
    "mean_square": of_squares(mean_square),
    "root_mean_square": of_squares(
        lambda x, eps, **options: np.sqrt(mean_square(x, **options) + eps), eps=0.25
    ),
    "var": spread(np.var),
    "std": spread(np.std),
    "logsumexp": reduction(special.logsumexp, FLOATS, empty=False),
    "running_sum": along_axis(np.cumsum, ALL, total_of, within=(0, 3)),
    "running_product": along_axis(np.cumprod, ALL, total_of, within=(0.5, 1.5), longest=11),
    "sorting_order": along_axis(
        lambda x, axis, descending: np.argsort(x, axis, kind="stable"),
        ORDERED,
        "int64",
        descending=False,
    ),
    "insertion_points": Case(
        lambda ordered, values, right: np.searchsorted(
            ordered, values, "right" if right else "left"
        ),
        [
            Call(np.array([0, 1, 1, 2], "int8"), s, right=r)
            for s in UNARY_SHAPES
            for r in (False, True)
        ],
        REALS,
        "int64",
    ),
    "summary": Case(summary, [Call(s) for s in UNARY_SHAPES if 0 not in s], gives="several"),
    # Creation
    "full": Case(
        lambda shape, value, dtype: np.full(shape, value),
        [Call(shape=shape, value=1, dtype=...) for shape in UNARY_SHAPES],
    ),
    "arange": Case(
        lambda shape, start, step, dtype: start + step * np.arange(shape),
        [Call(shape=size, start=5, step=-2, dtype=...) for size in (0, 7, 70001)],
        (*SIGNED[2:], "float32", "float64"),
    ),
    "uniform": Case(
        philox.uniform, [Call(KEY, shape=s, dtype=...) for s in UNARY_SHAPES], FLOATS[:2]
    ),
    "normal": Case(philox.normal, [Call(KEY, shape=s, dtype=...) for s in UNARY_SHAPES], FLOATS),
    "integers": Case(
        philox.integers,
        [Call(KEY, shape=s, low=-5, high=100, dtype=...) for s in UNARY_SHAPES],
        SIGNED,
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
    "expand_dims": Case(np.expand_dims, [Call((2, 3), axis=axis) for axis in (0, 1, -1, (0, -2))]),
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
    "relu": unary(lambda x: np.maximum(x, 0), REALS),
    "sigmoid": unary(special.expit, FLOATS),
    "log_sigmoid": unary(special.log_expit, FLOATS),
    "softplus": unary(lambda x: np.logaddexp(x, 0), FLOATS),
    "silu": unary(lambda x: x * special.expit(x), FLOATS),
    "silu_slope": unary(lambda x: special.expit(x) * (1 + x * special.expit(-x)), FLOATS),
    "gelu": unary(lambda x: x * special.ndtr(x), FLOATS),
    "gelu_slope": unary(lambda x: special.ndtr(x) + x * density(x), FLOATS),
    "standardize_rescaled": Case(
        lambda x, weight, bias, eps: standardize(x, eps)[0] * weight + bias,
        [Call(s, s[-1:], s[-1:], eps=0.1) for s in [(5,), (2, 3, 4), (0, 3), (700, 67)]],
        FLOATS,
    ),
    "standardize": Case(
        standardize, [Call(s, eps=0.1) for s in [(5,), (2, 3, 4), (0, 3), (700, 67)]], FLOATS
    ),
    **windows.CASES,
    "sigmoid_slope": unary(lambda x: special.expit(x) * special.expit(-x), FLOATS),
    "softmax": along_axis(special.softmax),
    "log_softmax": along_axis(special.log_softmax),
    "cross_entropy": Case(
        cross_entropy,
        [Call((*batch, 5), indices(batch, 5, low=0)) for batch in [(), (4,), (9001,)]],
        FLOATS,
    ),
}
