"""`register_op` and `custom_gradient`."""

import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

BOTH = ("reverse", "forward")


def scaled_power(x, scale, n=2):
    """A power, scaled."""
    return scale * x**n


def scaled_power_gradient(g, y, x, scale, n):
    return g * scale * n * x ** (n - 1), g * x**n


@pytest.fixture
def op():
    return wb.register_op("scaled_power", scaled_power, gradient=scaled_power_gradient)


def test_it_is_called_like_a_built_in(op):
    assert op([1.0, 2.0], 3).tolist() == [3, 12]
    assert op(wb.ones(1, wb.float64), 0.1, n=3).item() == 0.1
    assert op(wb.ones((2, 1), wb.float16), wb.ones(3, wb.float16), 3).dtype == wb.float16
    assert (op.__doc__, str(inspect.signature(op))) == ("A power, scaled.", "(x, scale, n=2)")
    assert pickle.loads(pickle.dumps(op)) is op
    assert wb.register_op("my_hypot", np.hypot)(3.0, 4.0).item() == 5


def test_one_rule_serves_every_order_and_mode(op):
    assert wb.check_grad(lambda x, s: op(x, s, n=4), np.array([1.0, 2]), 0.5, order=3, modes=BOTH)


def test_a_tape_shows_it_as_one_op_with_nothing_leaving_the_runtime(op):
    w = wb.Variable(2.0)
    with wb.GradientTape() as tape:
        op(w, 3.0, n=5)
    node = tape.recording.nodes[-1]
    assert (node.op, node.attrs, node.source) == ("scaled_power", {"n": 5}, "op(w, 3.0, n=5)")
    assert not tape.recording.escapes


def test_a_new_definition_replaces_the_old_one_but_not_on_tapes(op):
    w = wb.Variable(2.0)
    with wb.GradientTape() as tape:
        y = op(w, 1.0)
    newer = wb.register_op("scaled_power", lambda x: -x)
    assert pickle.loads(pickle.dumps(op)) is newer
    assert tape.gradient(y, w).item() == 4


def test_several_results_and_an_integer_operand():
    def gradient(g, y, x, places):
        return None if g[0] is None else wb.scatter_add(wb.zeros_like(x), places, g[0]), None

    pick = wb.register_op(
        "pick",
        lambda x, places: (x[places], places + 1),
        shape=lambda x, places: [wb.TensorSpec(places.shape, x.dtype), places],
        gradient=gradient,
    )
    picked, following = pick([1.0, 2.0], [1, 1, 0])
    assert (picked.tolist(), following.tolist(), following.dtype) == (
        [2, 2, 1],
        [2, 2, 1],
        wb.int64,
    )
    assert wb.check_grad(lambda x: pick(x, [1, 1, 0])[0] ** 2, np.ones(2), order=2, modes=BOTH)


def test_a_rule_in_numpy_serves_reverse_mode_and_asks_for_a_tangent():
    def rule(g, y, x):
        return g.numpy() * np.cos(x.numpy())

    sine = wb.register_op("sine", np.sin, gradient=rule)
    assert wb.check_grad(sine, np.array([1.0, 2.0]))
    with pytest.raises(RuntimeError, match=r"sine: its gradient rule leaves the runtime"):
        wb.jvp(sine, (1.0,), (1.0,))
    sine = wb.register_op("sine", np.sin, gradient=rule, tangent=rule)
    assert wb.check_grad(sine, np.array([1.0, 2.0]), modes=BOTH)


def test_its_kernel_can_neither_change_nor_keep_a_value():
    def vandal(x):
        x += 1

    with pytest.raises(ValueError, match="read-only") as caught:
        wb.register_op("vandal", vandal)(1.0)
    assert caught.value.__notes__ == ["It was raised inside the op vandal."]

    kept = np.zeros(2)
    y = wb.register_op("keeper", lambda x: kept)(np.ones(2))
    kept += 1
    assert y.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("rules", "error", "message"),
    [
        ({"forward": lambda a, b: a[:1]}, ValueError, r"float32 \(1,\), but .* float32 \(2,\)"),
        ({"forward": lambda a, b: a * 1j}, ValueError, "it gave complex64"),
        ({"forward": lambda a, b: None}, ValueError, "it gave object"),
        ({"forward": lambda a, b: (a, b)}, ValueError, "2 results, but its shape rule says 1"),
        ({"shape": lambda a, b: 2}, TypeError, "must give a tuple of sizes"),
        ({"shape": lambda a, b: (-2,)}, ValueError, "has a negative size"),
        ({"gradient": lambda g, y, a, b: g}, ValueError, "for each of a, b, but gave 1"),
        ({"gradient": lambda g, y, a, b: (g, g[:1])}, ValueError, r"\(1,\) for b, whose .*\(2,\)"),
        ({"gradient": lambda g, y, a, b: (g, "g")}, TypeError, "gave str for b"),
    ],
)
def test_a_wrong_rule_names_the_op(rules, error, message):
    faulty = wb.register_op("faulty", **{"forward": lambda a, b: a + b} | rules)
    with pytest.raises(error, match=f"^faulty: .*{message}"):
        wb.grad(lambda x: faulty(x, x).sum())(wb.ones(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("exp", np.exp), "'exp' is a built-in op"),
        (("read", np.exp), "'read' is a built-in op"),
        (("<b>", np.exp), "must be an identifier"),
        (("f", 3), "forward must be a function"),
        (("f", lambda *xs: 0), "must name its parameters"),
    ],
)
def test_a_wrong_definition_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wb.register_op(*arguments)


def test_an_attribute_cannot_hide_a_tensor(op):
    with pytest.raises(TypeError, match="scaled_power: n is an attribute"):
        op(1.0, 1.0, n=wb.Variable(2.0))


@wb.custom_gradient
def log1pexp(x):
    e = wb.exp(x)
    return wb.log(1 + e), lambda g: g * (1 - 1 / (1 + e))


def test_a_custom_gradient_replaces_the_real_one_in_both_modes():
    assert wb.grad(log1pexp)(100.0).item() == wb.jvp(log1pexp, (100.0,), (1.0,))[1].item() == 1
    straight_through = wb.custom_gradient(lambda x: (wb.round(x), lambda g: g))
    assert wb.grad(lambda x: straight_through(x) ** 2)(2.2).item() == 4


def test_higher_orders_go_through_what_the_rule_closed_over():
    assert wb.check_grad(log1pexp, np.array([0.3, -1.0]), order=3, modes=BOTH)


def test_nested_arguments_several_results_and_keywords():
    @wb.custom_gradient
    def f(pair, unused, *, scale):
        a, b = pair["a"], pair["b"]
        a *= scale
        return (a, a * b), lambda g, h: ({"a": (g + h * b) * scale, "b": h * a}, None)

    assert wb.check_grad(lambda p: f(p, 1, scale=3)[1], {"a": 2.0, "b": 5.0}, order=2, modes=BOTH)


def test_variables_pass_by_position_only():
    w = wb.Variable(0.0)
    with wb.GradientTape() as tape:
        y = log1pexp(w)
    assert_allclose(tape.gradient(y, w).item(), 0.5)
    assert {node.scope[0].name for node in tape.recording.nodes} == {"log1pexp"}
    with pytest.raises(TypeError, match="trainable variable whose gradient would be lost"):
        wb.custom_gradient(lambda x: (x * w, lambda g: g))(1.0)


def test_a_spent_tape_lets_go_of_the_rule():
    rules = []

    @wb.custom_gradient
    def f(x):
        rules.append(weakref.ref(rule := lambda g: g))
        return x, rule

    w = wb.Variable(1.0)
    with wb.GradientTape() as tape:
        y = f(w)
    assert rules[0]() is not None
    tape.gradient(y, w)
    gc.collect()
    assert rules[0]() is None


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (lambda a: a, "must return its result and a gradient function"),
        (lambda a: (a, lambda g: g), "each of 2 arguments, but gave 1"),
        (
            lambda a: (a, lambda g: (g, g.sum())),
            r"shape \(\) for argument 1, whose shape is \(2,\)",
        ),
    ],
)
def test_a_wrong_custom_gradient_names_its_function(returned, message):
    @wb.custom_gradient
    def faulty(a, b):
        return returned(a)

    with pytest.raises((TypeError, ValueError), match=f"^faulty: .*{message}"):
        wb.grad(lambda x: faulty(x, x).sum())(wb.ones(2))


def test_a_custom_gradient_passes_plain_arguments_as_they_are():
    class Scaler:
        @wb.custom_gradient
        def apply(self, x, factor, rows, note):
            assert (type(factor), type(rows), note) == (float, int, None)
            return x * factor, lambda g: (None, g * factor * rows, None, None, None)

    value, slope = wb.value_and_grad(lambda x: Scaler().apply(x, 0.1, 2, None))(np.float64(1))
    assert (value.item(), slope.item()) == (0.1, 0.2)
