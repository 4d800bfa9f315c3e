"""Forward mode, and the transforms that give whole Jacobians."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench import _core


def slope(f):
    return lambda x: wb.jvp(f, (x,), (1.0,))[1]


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


POINT = np.array([0.5, -1.0, 2.0])
HESSIAN = np.array([[702.0, -200, 0], [-200, 602, 400], [0, 400, 200]])


def test_tangents_are_there_as_soon_as_their_values():
    x, other = wb.asarray([1.0, 2.0]), wb.asarray(3.0)
    with wb.ForwardAccumulator(x, [1.0, 10.0]) as forward:
        y = x * x
        assert forward.jvp(y).tolist() == [2, 40]
        z = {"sum": y.sum() + other, "apart": other * 2, "cut": wb.stop_gradient(y)}
    found = forward.jvp(z)
    assert (found["sum"].item(), found["apart"], found["cut"]) == (42, None, None)
    assert forward.jvp(z, unconnected="zero")["cut"].tolist() == [0, 0]
    assert forward.jvp(x * 2) is None


def test_an_outer_accumulator_sees_an_inner_one_and_never_the_reverse():
    x = wb.asarray(2.0)
    with wb.ForwardAccumulator(x, 1.0) as outer, wb.ForwardAccumulator(x, 1.0) as inner:
        y = x**3
    assert outer.jvp(y).item() == inner.jvp(y).item() == 12
    assert outer.jvp(inner.jvp(y)).item() == 12
    assert inner.jvp(outer.jvp(y)) is None


def test_around_a_tape_it_gives_hessian_vector_products():
    x, v = wb.Variable(POINT), np.array([1.0, 2, 3])
    with wb.ForwardAccumulator(x, v) as forward:
        with wb.GradientTape() as tape:
            y = rosenbrock(x)
        gradient = tape.gradient(y, x)
    assert_allclose(forward.jvp(gradient).numpy(), HESSIAN @ v)


@pytest.mark.parametrize("first", [wb.grad, slope])
@pytest.mark.parametrize("second", [wb.grad, slope])
def test_levels_are_not_confused(first, second):
    assert first(lambda x: x * second(lambda y: x * y)(1.0))(3.0).item() == 6
    assert first(lambda x: x * second(lambda y: x + y)(1.0))(1.0).item() == 1
    assert first(second(first(second(wb.sin))))(0.5).item() == pytest.approx(np.sin(0.5))


@pytest.mark.parametrize(
    ("f", "at", "along", "expected"),
    [
        (wb.nn.relu, 0, 1, 0),
        (wb.abs, 0, 1, 0),
        (lambda x: wb.clip(x, 0, 1), 1, 1, 1),
        (wb.max, [7, 1, 7], [1, 5, 3], 2),
        (wb.prod, [5, 0, 7], [1, 1, 1], 35),
        (wb.nn.logsumexp, [-np.inf, 2], [1, 3], 3),
        (wb.nn.softplus, 200, 1, 1),
        (lambda x: wb.where(x > 0, wb.sqrt(x), 0), [-1, 4], [1, 1], [0, 0.25]),
        (lambda x: x + wb.zeros(2), 1, 3, [3, 3]),
        (lambda x: x.astype(wb.int32) * 2.0, 1, 1, 0),
    ],
)
def test_conventions(f, at, along, expected):
    value, tangent = wb.jvp(f, (np.float32(at),), (np.float32(along),))
    assert (tangent.shape, tangent.dtype) == (value.shape, value.dtype)
    assert_allclose(tangent.numpy(), expected, rtol=1e-6)


def test_a_long_loop_keeps_only_live_tangents():
    y = wb.ones(100_000)
    before = _core.memory_usage()["live"]
    with wb.ForwardAccumulator(y, y) as forward:
        for _ in range(500):
            y = y * 1.0
        assert _core.memory_usage()["live"] - before < 20 * y.nbytes
    assert forward.jvp(y)[0].item() == 1


def test_vjp_can_be_asked_again():
    value, pull_back = wb.vjp(lambda a, b: {"y": a * b["k"]}, wb.asarray([1.0, 2]), {"k": 3.0})
    value["y"] += 1
    for scale in (1, 2):
        da, db = pull_back({"y": wb.asarray([1.0, 10]) * scale})
        assert (da.tolist(), db["k"].item()) == ([3 * scale, 30 * scale], 21 * scale)


def test_jacobian_blocks_are_nested_by_result_and_then_by_argument():
    a, x = np.arange(6.0).reshape(2, 3), np.array([1.0, 2, 3])
    found = wb.jacobian(lambda a, x: [a @ x, x[:0]], argnums=(0, 1))(a, x)
    assert_allclose(found[0][0].numpy(), np.einsum("ij,k->ijk", np.eye(2), x))
    assert_allclose(found[0][1].numpy(), a)
    assert [block.shape for block in found[1]] == [(0, 2, 3), (0, 3)]


def test_hessian():
    assert_allclose(wb.hessian(rosenbrock)(POINT).numpy(), HESSIAN)
    assert wb.check_grad(wb.hessian(rosenbrock), POINT, modes=("reverse", "forward"))


def test_a_tape_gives_its_jacobian_once():
    w, unused = wb.Variable([1.0, 2.0]), wb.Variable(1.0)
    with wb.GradientTape() as tape:
        y = wb.stack([w * w, w])
    block, none = tape.jacobian(y, [w, unused])
    assert (block.tolist(), none) == ([[[2, 0], [0, 4]], [[1, 0], [0, 1]]], None)
    with pytest.raises(RuntimeError, match="persistent=True"):
        tape.jacobian(y, w)


def test_grad_hands_back_what_else_a_function_returns():
    gradient, extra = wb.grad(lambda x: (x * x, "extra"), has_aux=True)(3.0)
    assert (gradient.item(), extra) == (6, "extra")


x = wb.ones(2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: wb.jvp(wb.exp, (x,), (1.0,)), ValueError, r"jvp: a tangent of shape \(\) does"),
        (lambda: wb.jvp(wb.exp, x, x), TypeError, "jvp: primals is a tuple"),
        (lambda: wb.jvp(wb.add, (x, x), (x,)), ValueError, "nested as the primals are"),
        (lambda: wb.ForwardAccumulator([x, x], [x, x]), ValueError, "among the primals twice"),
        (lambda: wb.ForwardAccumulator(wb.arange(2), x), TypeError, "gradients, not int64"),
        (lambda: wb.jacobian(lambda x: x * 1j)(x), TypeError, "real tensor, not complex64"),
        (lambda: wb.grad(lambda x: x * 1j)(1.0), TypeError, "real number, not complex64"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
