"""A result that fits its dtype is right, whatever does not fit on the way to it."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench import nn

INF = float("inf")
RELATIONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]


@pytest.fixture(params=["cpu eager", "cpu traced", "gpu eager", "gpu traced"])
def run(request):
    """Calls a function of an array, and of any numbers, on each device and in each mode."""
    place, mode = request.param.split()
    device = request.getfixturevalue("gpu") if place == "gpu" else "cpu"

    def call(f, x, *numbers):
        return (wb.function(f) if mode == "traced" else f)(wb.asarray(x, device=device), *numbers)

    return call


def slope(f):
    return wb.grad(lambda x: f(x).sum())


@pytest.mark.parametrize(
    ("f", "x", "number"),
    [
        (operator.mul, 0.02, 65536),
        (operator.mul, 60000, 1e-9),
        (lambda x, n: wb.multiply(n, x), 0.02, 65536.0),
        (lambda x, n: operator.imul(x.copy(), n), 0.02, 65536.0),
        (wb.dot, 0.02, 65536),
        (wb.outer, 0.02, 65536),
        (lambda x, n: wb.scatter_add(x, [0], n), -60000, 70000),
        (operator.truediv, 60000, 1e6),
        (lambda x, n: n / x, 100, 1e6),
        (operator.add, -60000, 70000),
        (operator.sub, 2048, 2049),
        (operator.pow, 1000, 1.3),
        (operator.mod, 100, 0.3),
    ],
)
def test_a_python_number_is_not_rounded_to_16_bits(run, f, x, number):
    found = run(f, np.float16([x]), number).numpy()
    expected = f(wb.asarray(np.float16([x]), wb.float32), number).astype(wb.float16).numpy()
    assert np.isfinite(expected).all()
    assert_array_equal(found, expected, strict=True)


def test_a_python_number_is_not_rounded_in_a_gradient_or_to_bfloat16(run):
    assert run(slope(lambda x: x * 65536 * 0.25), np.float16([0.02])).tolist() == [16384]
    assert run(lambda x: x.bfloat16() - 257, np.float32([256])).tolist() == [-1]


def test_a_16_bit_float_is_compared_with_numbers_past_its_range(run):
    def compare(x, small, large, tenth):
        return wb.stack([x < small, x > large, x == tenth]) & ~wb.isclose(x, 1e5)

    found = run(compare, np.float16([0, INF, 0.1]), 1e-9, 1e5, 0.1)
    assert_array_equal(found.numpy(), np.eye(3, dtype=bool))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "uint64"])
def test_integers_are_compared_with_any_integer(run, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max], dtype)
    numbers = [limits.min - 1, limits.min, limits.max, limits.max + 1, -(10**400), 10**400]
    found = run(lambda x: [f(x, n) for f in RELATIONS for n in numbers], x)
    expected = [[f(item, n) for item in x.tolist()] for f in RELATIONS for n in numbers]
    assert [y.tolist() for y in found] == expected


@pytest.mark.parametrize("swapped", [False, True])
def test_signed_and_unsigned_integers_are_compared_exactly(run, swapped):
    signed = np.int64([-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1])
    unsigned = np.uint64([0, 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1])
    left, right = (unsigned, signed) if swapped else (signed, unsigned)
    found = run(lambda x: [f(x[:, None], right) for f in RELATIONS], left)
    expected = [[[f(a, b) for b in right.tolist()] for a in left.tolist()] for f in RELATIONS]
    assert [y.tolist() for y in found] == expected


@pytest.mark.parametrize(
    ("f", "x", "number"),
    [
        (operator.mul, 1e-30, 1e40),
        (operator.mul, 1e-30, 10**40),
        (operator.mul, 0, 1e300),
        (operator.mul, 1e30, 1e-44),
        (lambda x, n: operator.imul(x.copy(), n), 1e30, 1e-50),
        (operator.truediv, 1e30, 1e40),
        (lambda x, n: n / x, 1e-30, 1e-50),
        (operator.add, -3e38, 4e38),
        (lambda x, n: x * (n * n), 1e-30, 1e20),
    ],
)
def test_a_python_number_may_be_past_the_range_of_float32(run, f, x, number):
    x = np.float32([x])
    expected = f(x.astype(float), number).astype(np.float32)
    assert_array_equal(run(f, x, number).numpy(), expected, strict=True)


def test_a_trace_for_an_ordinary_float_does_not_round_a_huge_one():
    times, x = wb.function(operator.mul), wb.asarray(1e-30)
    assert_allclose([times(x, n).item() for n in (2.0, 1e40, 3.0)], [2e-30, 1e10, 3e-30], 1e-6)


def test_float32_is_compared_with_numbers_past_its_range(run):
    def compare(x, small, large, largest):
        return wb.stack([x < small, x > large, x == largest])

    found = run(compare, np.float32([0, INF, 3.4028235e38]), 1e-50, 1e40, 3.4028235e38)
    assert_array_equal(found.numpy(), np.eye(3, dtype=bool))


def test_large_integers_are_not_rounded_to_meet_a_float(run):
    assert run(operator.gt, np.int32([2**24, 2**24 + 1]), 2.0**24).tolist() == [False, True]


@pytest.mark.parametrize(("dtype", "large"), [("float32", 1e37), ("float64", 1e307)])
@pytest.mark.parametrize("length", [100, 70_000])
def test_a_mean_does_not_overflow(run, dtype, large, length):
    tiny = np.finfo(dtype).tiny * 2**20
    x = np.array([large, 3, tiny, INF], dtype)
    means = run(lambda x: [(-x).mean(1), x.T.mean(0)], np.repeat(x[:, None], length, 1))
    assert_allclose(means[0].numpy(), -x, rtol=1e-6)
    assert_allclose(means[1].numpy(), x, rtol=1e-6)


@pytest.mark.parametrize("repeats", [(1, 32), (2**15, 1)])
def test_a_sum_survives_partial_totals_that_overflow(run, repeats):
    large = np.tile(np.repeat([2.0**127, -(2.0**127)], repeats[0]), repeats[1])
    x = np.float32([large, np.ones_like(large), abs(large)])
    for totals in run(lambda x: [x.sum(1), -(-x).sum(1), x.T.copy().sum(0)], x):
        assert totals.tolist() == [0, len(large), INF]


def test_what_is_built_on_a_mean_does_not_overflow(run):
    def averages(x):
        logits = wb.stack([x, 0 * x], 1)
        losses = [nn.cross_entropy(logits, [1, 1], ignore_index=i) for i in (None, 0)]
        return [wb.median(x), nn.l1_loss(x, 0), nn.avg_pool1d(x[None, None], 2), *losses]

    assert_allclose([y.item() for y in run(averages, np.float32([3e38, 3e38]))], 3e38, rtol=1e-6)


@pytest.mark.parametrize(
    "size", [*np.float32([1e20, 3e38, 1e-30]), *np.float64([1e200, 1e-200])], ids=repr
)
def test_a_deviation_neither_overflows_nor_underflows(run, size):
    x = np.array([size, -size, -size])
    value, gradient = run(wb.value_and_grad(wb.std), x)
    assert_allclose(value.item(), np.sqrt(8 / 9) * float(size), rtol=1e-6)
    assert_allclose(gradient.numpy(), np.array([2, -1, -1]) / np.sqrt(18), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "large"), [("float32", 1e30), ("float64", 1e200)])
@pytest.mark.parametrize("length", [4, 70_000])
def test_each_row_has_a_deviation_of_its_own_size(run, dtype, large, length):
    sizes = np.array([large, 3, 1 / large, 0], dtype)
    x = sizes[:, None] * np.resize([1, -1], length).astype(dtype)
    for found in run(lambda x: [x.std(1), x.T.copy().std(0)], x):
        assert_allclose(found.numpy(), sizes, rtol=1e-6)


def test_a_variance_may_have_squares_that_overflow(run):
    x = np.float32([1e20, *[0] * 99])
    value, gradient = run(wb.value_and_grad(wb.var), x)
    wide = x.astype(float)
    assert_allclose(value.item(), wide.var(), rtol=1e-6)
    assert_allclose(gradient.numpy(), (wide - wide.mean()) / 50, rtol=1e-4)


NORMS = {
    "layer": lambda x, eps: nn.layer_norm(x, eps=eps),
    "affine": lambda x, eps: nn.layer_norm(x, wb.ones_like(x), wb.zeros_like(x), eps),
    "rms": lambda x, eps: nn.rms_norm(x, eps=eps),
    "batch": lambda x, eps: nn.batch_norm(x[:, None], training=True, eps=eps)[:, 0],
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(
    ("size", "eps"), [(np.float32(3e20), 1e-5), (np.float32(1e-30), 0), (np.float64(1e300), 1e-5)]
)
def test_a_norm_takes_rows_of_any_size(run, name, size, eps):
    def both(x):
        y = NORMS[name](x, eps)
        return y, wb.grad(lambda x: NORMS[name](x, eps)[0])(x)

    unit = np.array([1, -1, 2, -2], size.dtype)
    (y, gradient), (expected, unit_gradient) = run(both, unit * size), both(wb.asarray(unit * 1e3))
    assert_allclose(y.numpy(), expected.numpy(), rtol=1e-5)
    assert_allclose(gradient.numpy() * size, unit_gradient.numpy() * 1e3, atol=1e-5)


def test_layer_norm_of_equal_elements_whose_sum_overflows(run):
    assert run(nn.layer_norm, np.float32([3e38] * 4)).tolist() == [0] * 4


@pytest.mark.parametrize(
    "f", [nn.silu, nn.mish, nn.hardswish, lambda x: nn.gelu(x, approximate="tanh")]
)
def test_a_gated_activation_is_straight_at_infinity(run, f):
    def derivatives(x):
        return [slope(f)(x), wb.jvp(f, (x,), (wb.ones_like(x),))[1], slope(slope(f))(x)]

    found = run(derivatives, np.float32([-INF, INF]))
    assert [y.tolist() for y in found] == [[0, 1], [0, 1], [0, 0]]


def test_a_loss_takes_infinite_logits(run):
    def losses(x):
        return nn.binary_cross_entropy_with_logits(x, [1.0, 0, 0, 1, 0.5], reduction="none")

    x = np.float32([INF, -INF, INF, -INF, INF])
    assert run(losses, x).tolist() == [0, 0, INF, INF, INF]
    assert run(slope(losses), x).tolist() == [0, 0, 1, -1, 0.5]


def test_polar_coordinates_have_slopes_at_infinity(run):
    x, diagonal = np.float32([[-INF, 2, INF], [3, INF, -INF]]), np.sqrt(0.5)
    found = run(slope(lambda x: wb.hypot(x[0], x[1])), x)
    assert_allclose(found.numpy(), [[-1, 0, diagonal], [0, 1, -diagonal]], rtol=1e-6)
    assert not run(slope(lambda x: wb.atan2(x[0], x[1])), x).numpy().any()


@pytest.mark.parametrize(
    "product",
    [wb.prod, lambda x: wb.cumprod(x)[-1], lambda x: wb.stack([x, x], 1).prod(0)[0]],
    ids=["row", "running", "columns"],
)
def test_a_product_survives_factors_that_overflow_float32_together(run, product):
    x = np.float32([1e-30, 1e30, 1e30, 1e-30, *[1] * 28] * 2)
    value, gradient = run(wb.value_and_grad(product), x)
    assert_allclose(value.item(), 1, rtol=1e-5)
    assert_allclose(gradient.numpy(), 1 / x, rtol=1e-5)


@pytest.mark.parametrize(("f", "x"), [(wb.atan, 300), (wb.sinh, 12), (wb.cosh, 12)])
def test_a_16_bit_slope_may_have_a_factor_that_overflows(run, f, x):
    def scaled(x):
        return f(x) * (1000 if f is wb.atan else 0.125)

    expected = slope(scaled)(wb.asarray([x], wb.float64)).numpy()
    assert_allclose(run(slope(scaled), np.float16([x])).numpy(), expected, rtol=1e-3)
