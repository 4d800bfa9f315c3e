"""`grad`, `check_grad`, and the conventions at kinks, ties and zeros."""

import copy
from collections import namedtuple

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose

import workbench as wb

grad = wb.grad


def summed(f):
    return lambda x: f(wb.asarray(x)).sum()


def polynomial(x):
    return (wb.asarray([4.0, 5, 6]) * x ** wb.asarray([0.0, 1, 2])).sum()


@pytest.mark.parametrize(
    ("f", "at", "expected"),
    [
        (wb.nn.relu, 0, 0),
        (wb.abs, 0, 0),
        (lambda x: wb.clip(x, 0, 1), [-1, 0, 0.5, 1, 2], [0, 1, 1, 1, 0]),
        (lambda x: wb.clip(x, max=1), [-1, 1, 2], [1, 1, 0]),
        (wb.max, [7, 1, 7], [0.5, 0, 0.5]),
        (lambda x: x.min(axis=0), [[1, 2], [1, 3]], [[0.5, 1], [0.5, 0]]),
        (lambda x: wb.maximum(x, x), 3, 1),
        (lambda x: wb.minimum(x, 3), 3, 0.5),
        (polynomial, 0, 5),
        (grad(polynomial), 0, 12),
        (grad(grad(polynomial)), 0, 0),
        (lambda y: 0.0**y, 2, 0),
        (wb.prod, [5, 0, 7], [0, 35, 0]),
        (wb.prod, [0, 0, 7], [0, 0, 0]),
        (lambda x: grad(wb.prod)(x)[0], [0, 0, 7], [0, 7, 0]),
        (lambda x: x[[2, 0, 2]], [1, 2, 3], [1, 0, 2]),
        (lambda x: x * grad(lambda y: x * y)(1.0), 3, 6),
        (lambda x: wb.where(x > 0, wb.sqrt(x), 0), [-1, 4], [nan, 0.25]),
        (lambda x: x * wb.stop_gradient(x), 3, 3),
        (wb.nn.sigmoid, [0, 40, -40], [0.25, np.exp(-40), np.exp(-40)]),
        (wb.tanh, [0, 20], [1, 4 * np.exp(-40)]),
        (wb.cumprod, [5, 0, 7], [1, 40, 0]),
        (lambda x: grad(lambda x: wb.cumprod(x)[2])(x)[0], [0, 0, 7], [0, 7, 0]),
        (wb.std, [3, 3, 3], [0, 0, 0]),
        (lambda x: wb.hypot(x[0], x[1]) + wb.atan2(x[0], x[1]), [0, 0], [0, 0]),
        (wb.nn.logsumexp, [-np.inf, 2], [0, 1]),
        (wb.nn.logsumexp, [1000, 1000], [0.5, 0.5]),
        (lambda x: wb.logaddexp(x[0], x[1]), [-np.inf, 2], [0, 1]),
        (lambda x: wb.logaddexp(x[0], x[1]), [1000, 1000], [0.5, 0.5]),
        (wb.nn.softplus, [0, 200, -200], [0.5, 1, 0]),
        (grad(wb.nn.softplus), 0, 0.25),
        (wb.nn.log_sigmoid, [0, -200], [0.5, 1]),
        (wb.nn.silu, [0, 200, -200], [0.5, 1, 0]),
        (wb.expm1, -40, np.exp(-40)),
        (wb.asinh, 1e30, 1e-30),
        (lambda x: wb.take(x, [2, 0, 2]) + wb.repeat(x, [0, 3, 0]), [1, 2, 3], [1, 3, 2]),
        (lambda y: 1e25 / y, 1e25, -1e-25),
    ],
)
def test_conventions(f, at, expected):
    assert_allclose(grad(summed(f))(np.float32(at)).numpy(), expected, rtol=1e-6)


def test_product_of_matrices():
    a, b = wb.asarray([[1.0, 2], [3, 4]]), wb.asarray([[0.5, -1], [1, 1]])
    da, db = grad(lambda a, b: (a @ b).sum(), argnums=(0, 1))(a, b)
    assert da.tolist() == [[-0.5, 2], [-0.5, 2]]
    assert db.tolist() == [[4, 4], [6, 6]]


def test_each_argument_has_an_identity_of_its_own():
    x = wb.asarray(3.0)
    assert [g.item() for g in grad(lambda a, b: a * b * b, (0, 1))(x, x)] == [9, 18]
    assert grad(lambda a: a * x)(x).item() == 3


def test_nested_arguments_keep_their_containers():
    Layer = namedtuple("Layer", "w b")
    parameters = {"layer": Layer(wb.asarray(2.0), 1.0), "unused": [wb.zeros(2, wb.float64)]}
    value, found = wb.value_and_grad(lambda p, *, x: p["layer"].w * x + p["layer"].b)(
        parameters, x=5
    )
    assert (value.item(), found["layer"].w.item(), found["layer"].b.item()) == (11, 5, 1)
    assert found["unused"][0].dtype == wb.float64
    assert found["unused"][0].tolist() == [0, 0]


def test_a_gradient_has_its_source_dtype():
    found = grad(lambda x: (x * np.float64([1, 2]) * wb.arange(2)).sum())(wb.ones(2))
    assert (found.dtype, found.tolist()) == (wb.float32, [0, 2])


def test_grad_of_a_variable_or_an_int():
    assert grad(wb.square)(wb.Variable(3.0)).item() == 6
    assert grad(wb.square)(3).item() == 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: grad(wb.exp)(wb.ones(3)), ValueError, r"grad: .* not a tensor of shape \(3,\)"),
        (lambda: grad(lambda x: x.item())(1.0), TypeError, "must return a tensor, not float"),
        (lambda: grad(wb.sum)(wb.arange(3)), TypeError, "grad: only floating-point .* not int64"),
        (lambda: grad(wb.exp, 1)(1.0), TypeError, "argnums=1 .* among the 1 given"),
        (lambda: grad(wb.add, (0, -2))(1.0, 2.0), TypeError, "different arguments"),
        (lambda: grad(3), TypeError, "needs a function, not int"),
    ],
)
def test_grad_refuses(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_error_inside_grad_closes_its_tape():
    with pytest.raises(ZeroDivisionError):
        grad(lambda x: 1 / 0)(1.0)
    x = wb.zeros(100)
    before = x.numpy().ctypes.data
    x += 1  # Storage is reused only when no tape is open.
    assert x.numpy().ctypes.data == before


@pytest.mark.parametrize("at", [-1.0, 0.0, 0, 1e6])
def test_check_grad_takes_a_real_step(at):
    assert wb.check_grad(lambda x: x**3 + x, at, order=3)
    with pytest.raises(AssertionError, match="finite differences give"):
        wb.check_grad(lambda x: wb.stop_gradient(x) + x, at)


@pytest.mark.parametrize(
    ("f", "at"),
    [
        (wb.log, [1e-4]),
        (wb.log, [1e-12, 1.0]),
        (wb.sqrt, [1e-8]),
        (wb.reciprocal, [1e-100]),
        (wb.asin, [1 - 1e-7]),
        (wb.sin, [1e6]),
        (wb.nn.relu, [1e-8]),
        (lambda x: wb.sin(1e5 * x), [0.0]),
        (wb.linalg.cholesky, [[1e-8]]),
    ],
)
def test_check_grad_finds_a_step_that_suits_the_function(f, at):
    at = np.array(at)
    assert wb.check_grad(f, at, modes=("reverse", "forward"))

    def wrong(x):  # The same values, with a slope that is 0.1% too steep.
        return f(x) + 1e-3 * (f(x) - wb.stop_gradient(f(x)))

    with pytest.raises(AssertionError, match="finite differences give"):
        wb.check_grad(wrong, at)


def test_check_grad_weighs_outputs_at_random():
    assert wb.check_grad(wb.nn.softmax, wb.asarray([1.0, 2, 3]))
    with pytest.raises(AssertionError, match=r"argument 0 at element \[0\] = 1, .* gives 0 "):
        wb.check_grad(lambda x: wb.stop_gradient(wb.nn.softmax(x)), wb.asarray([1.0, 2, 3]))


def test_check_grad_finds_a_fault_of_second_order_only():
    def f(x):
        frozen = wb.stop_gradient(x)
        return frozen * frozen + 2 * frozen * (x - frozen)

    assert wb.check_grad(f, 1.5)
    with pytest.raises(AssertionError, match="at order 2"):
        wb.check_grad(f, 1.5, order=2)


def test_check_grad_covers_every_element_of_a_large_argument():
    x = np.linspace(1, 2, 5000)
    assert wb.check_grad(wb.tanh, x)
    with pytest.raises(AssertionError, match="along a random direction"):
        wb.check_grad(lambda x: wb.where(wb.arange(5000) == 77, wb.stop_gradient(x), x), x)


def test_check_grad_fails_on_nan():
    with pytest.raises(AssertionError, match=r"element \[1\] = -1, the gradient gives nan"):
        wb.check_grad(lambda x: wb.where(x > 0, wb.sqrt(x), 0), wb.asarray([4.0, -1]))


def test_rules_of_several_steps_do_not_overflow_float16():
    ties = wb.zeros(2**16, wb.float16)
    assert grad(wb.max)(ties)[0].item() == 2**-16
    assert wb.jvp(wb.min, (ties,), (ties + 1,))[1].item() == 1
    x = wb.asarray([2**-9, 2**9, 2**9, 2**-9, 1], wb.float16)
    assert grad(lambda x: wb.cumprod(x)[-1])(x)[:3].tolist() == [2**9, 2**-9, 2**-9]
    x = wb.asarray([2**9, 2**-9, 2**9, 2**-9], wb.float16)
    assert grad(wb.prod)(x).tolist() == (1 / x).tolist()


@pytest.mark.parametrize("x", [wb.asarray(300, wb.float16), wb.asarray(-1e30)])
def test_gelu_is_straight_far_out(x):
    assert grad(grad(wb.nn.gelu))(x).item() == 0


def test_the_rounding_of_a_mean_adds_no_spread():
    assert_allclose(wb.var([1e8, 1e8 + 8, 1e8 + 8]).item(), 128 / 9, rtol=1e-6)
    for dtype in (wb.float32, wb.float64):
        assert not any(wb.std(wb.full(n, 0.7, dtype)) for n in range(1, 60))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_stays_on_the_tape(duplicate):
    assert grad(lambda p: duplicate(p)["w"] * duplicate(p["w"]))({"w": 3.0})["w"].item() == 6
