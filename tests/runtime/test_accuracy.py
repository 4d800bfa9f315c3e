"""Values that other libraries have got wrong, and the error of our own elementary functions."""

import itertools

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import workbench as wb

pytestmark = pytest.mark.usefixtures("instruction_set")

FUNCTIONS = [
    (wb.exp, np.exp),
    (wb.log, np.log),
    (wb.tanh, np.tanh),
    (wb.sqrt, np.sqrt),
    (wb.sin, np.sin),
    (wb.cos, np.cos),
    (wb.log1p, np.log1p),
    (wb.erf, lambda x: special.erf(x.astype(np.float64))),
    (wb.nn.softplus, lambda x: np.logaddexp(x, 0)),
    (wb.nn.sigmoid, lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))),
]
SPECIAL = [0.0, -0.0, 1, -1, 0.1, 2.5, -7, 1e-40, 3e38, inf, -inf, nan]


def worst_ulps(function, reference, x, wider):
    with np.errstate(all="ignore"):
        exact = reference(x.astype(wider))
        rounded = exact.astype(x.dtype)
        found = function(x).numpy()
        finite = np.isfinite(rounded)
        assert_array_equal(found[~finite], rounded[~finite])
        return (abs(found - exact) / np.spacing(abs(rounded)))[finite].max(initial=0)


@pytest.mark.parametrize(("function", "reference"), FUNCTIONS)
@pytest.mark.parametrize("step", [4099, pytest.param(17, marks=pytest.mark.slow)])
def test_float32_functions_are_within_4_ulp(function, reference, step):
    for start in range(0, 2**32, step << 20):
        bits = np.arange(start, min(start + (step << 20), 2**32), step).astype(np.uint32)
        x = np.append(bits.view(np.float32), np.float32(SPECIAL))
        assert worst_ulps(function, reference, x, np.float64) <= 4


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="no type wider than float64 here")
@pytest.mark.parametrize(("function", "reference"), FUNCTIONS)
def test_float64_functions_are_within_4_ulp(function, reference):
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**64, 100_000, np.uint64).view(np.float64)
    near = [rng.uniform(-size, size, 100_000) for size in (2, 30, 750)]
    x = np.concatenate([any_bits, *near, SPECIAL, [5e-324]])
    assert worst_ulps(function, reference, x, np.longdouble) <= 4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "divide",
        "floor_divide",
        "remainder",
        "pow",
        "maximum",
        "minimum",
        "equal",
        "not_equal",
        "less",
        "less_equal",
        "greater",
        "greater_equal",
        "negative",
        "abs",
        "sign",
        "square",
        "isnan",
        "isinf",
        "isfinite",
    ],
)
def test_special_values_match_numpy(name, dtype):
    reference = getattr(np, name)
    operands = np.array(list(itertools.product(SPECIAL, repeat=reference.nin)), dtype).T
    with np.errstate(all="ignore"):
        expected = reference(*operands)
        if name == "floor_divide":  # At infinities, the Array API standard differs from NumPy.
            expected = np.where(np.isinf(operands).any(0), np.divide(*operands), expected)
    assert_allclose(getattr(wb, name)(*operands).numpy(), expected, rtol=2e-7)


@pytest.mark.parametrize("shape", [(10**6,), (10**6, 1), (10**6, 3), (1000, 1000)])
def test_long_sums_do_not_drift(shape):
    x = wb.full(shape, 0.1)
    assert_allclose(x.sum(axis=0).numpy(), shape[0] / 10, rtol=1e-6)
    assert_allclose(x.T.sum(axis=-1).numpy(), shape[0] / 10, rtol=1e-6)
    assert_allclose(x.sum().item(), x.size / 10, rtol=1e-6)
    assert_allclose(x.mean().item(), 0.1, rtol=1e-6)


def test_reductions_have_the_same_bits_at_any_thread_count(set_threads):
    x = wb.asarray(np.random.default_rng(0).standard_normal((1531, 1201), np.float32))

    def results(threads):
        set_threads(threads)
        found = [x.sum(), x.sum(axis=0), x.sum(axis=1), x.var(), x.softmax()]
        return [y.numpy().tobytes() for y in found], wb.summary(x)

    assert results(1) == results(2) == results(5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_products_miss_no_factor(dtype):
    x = wb.ones((70001, 2), dtype)
    x[::5000] = -2
    assert x.prod(axis=0).tolist() == x.T.copy().prod(axis=1).tolist() == [(-2) ** 15] * 2


def test_variance_survives_a_large_mean():
    assert wb.var([10001.0, 10002.0, 10003.0]).item() == np.float32(2 / 3)
    assert wb.var([10**8 + 1, 10**8 + 2, 10**8 + 3]).item() == np.float32(2 / 3)


def test_other_long_sums_do_not_drift():
    tenths, first = wb.full(10**6, 0.1), wb.zeros(10**6, int)
    totals = [tenths.cumsum()[-1], tenths @ wb.ones(10**6), (tenths * 1j).sum().imag]
    totals.append(wb.grad(lambda x: (x[first] * 0.1).sum())(wb.ones(1))[0])
    totals.append(wb.grad(lambda x: sum(x * 0.1 for _ in range(20_000)))(1.0) * 50)
    assert_allclose([total.item() for total in totals], 100_000, rtol=1e-6)


def test_the_sign_of_either_zero_is_plain_zero():
    assert not wb.signbit(wb.sign([0.0, -0.0] * 20)).any()


def test_logsumexp_takes_extremes():
    found = wb.nn.logsumexp([[-inf, 2], [1000, 1000], [-inf, -inf], [inf, 1000]], axis=1)
    assert_allclose(found.numpy(), [2, 1000.6931, -inf, inf], rtol=1e-7)
    assert wb.nn.logsumexp(wb.zeros(0)).item() == -inf


def test_activations_keep_their_tails():
    x = np.float32([-inf, -200, -12, -5, 200, inf])
    finite = np.nan_to_num(x.astype(float), neginf=-1e30, posinf=inf)
    assert_allclose(wb.nn.silu(x).numpy(), finite * special.expit(finite), rtol=1e-6, atol=1e-45)
    assert_allclose(wb.nn.gelu(x).numpy(), finite * special.ndtr(finite), rtol=1e-6)
    assert_allclose(wb.nn.log_sigmoid(x).numpy(), special.log_expit(x), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_the_largest_unsigned_integer_is_not_minus_one(dtype):
    top = wb.iinfo(dtype).max
    x, y = wb.asarray([7, 7, top], dtype), wb.asarray([0, top, top], dtype)
    assert ((x // y).tolist(), (x % y).tolist()) == ([0, 0, 1], [0, 7, 0])


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_integer_division_never_signals(dtype):
    lowest = int(np.iinfo(dtype).min)
    x, y = wb.asarray([7, lowest, -7, 7], dtype), wb.asarray([0, -1, 2, -2], dtype)
    assert (x // y).tolist() == [0, lowest, -4, -4]
    assert (x % y).tolist() == [0, 0, 1, -1]
    assert (wb.asarray([0, 1, -1, 2], dtype) ** -3).tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    ("size", "place"), [(3, 1), (100, 0), (100, 40), (100, 99), (70001, 50000)]
)
def test_nan_wins_extremes(size, place):
    x = wb.arange(float(size))
    x[place] = nan
    columns = wb.stack([x, x], axis=1)
    for extreme, position in [(wb.max, wb.argmax), (wb.min, wb.argmin)]:
        assert np.isnan(extreme(x).item())
        assert np.isnan(extreme(columns, axis=0).numpy()).all()
        assert position(x).item() == place
    assert wb.argsort(x)[-1].item() == wb.top_k(x, 1).indices.item() == place
    assert np.isnan(wb.median(x).item())
    assert np.isnan(wb.nn.relu(x)[place].item())
    assert np.isnan(wb.clip(x, 0, 1)[place].item())


def test_softmax_and_cross_entropy_take_extreme_logits():
    logits = np.float32([[1000, 1000, -inf], [-1000, 0, 1000]])
    assert_allclose(wb.nn.softmax(logits).numpy(), [[0.5, 0.5, 0], [0, 0, 1]])
    assert_allclose(wb.nn.log_softmax(logits).numpy(), special.log_softmax(logits, 1), rtol=1e-6)
    loss, gradient = wb.value_and_grad(wb.nn.cross_entropy)(logits, [0, 0])
    assert_allclose(loss.item(), (np.log(2) + 2000) / 2, rtol=1e-6)
    assert_allclose(gradient.numpy(), [[-0.25, 0.25, 0], [-0.5, 0, 0.5]], atol=1e-7)


def test_casts_to_integers_are_defined_everywhere():
    x = wb.asarray([-1.9, 1.9, nan, inf, -1e30])
    assert x.astype(wb.int32).tolist() == [-1, 1, 0, 2**31 - 1, -(2**31)]
    assert x.astype(wb.int64).tolist() == [-1, 1, 0, 2**63 - 1, -(2**63)]
    assert wb.asarray([0.0, 0.2, nan]).astype(wb.bool).tolist() == [False, True, True]


@pytest.mark.parametrize("exponent", [1, 2, 3, 4])
def test_small_powers_are_rounded_once_whatever_their_neighbours(exponent):
    bits = np.arange(0, 2**32, 40_009).astype(np.uint32)
    x = np.append(bits.view(np.float32), np.float32(SPECIAL))
    assert worst_ulps(lambda x: wb.pow(x, exponent), lambda x: x**exponent, x, np.float64) < 0.501

    mixed = np.resize(np.float32([exponent, 0.5]), len(x))
    assert_array_equal(wb.pow(x, mixed)[::2], wb.pow(x, exponent)[::2])
