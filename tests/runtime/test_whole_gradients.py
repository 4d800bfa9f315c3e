"""A gradient is whole or it is an error: only the user cuts one."""

import cmath
import math
import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special

import workbench as wb

BOTH = ("reverse", "forward")
LOST = r"(?s)being differentiated.*test_whole_gradients.py line \d+"


def by_tape(f, x):
    w = wb.Variable(x)
    with wb.GradientTape() as tape:
        y = f(w)
    return tape.gradient(y, w)


def by_grad(f, x):
    return wb.grad(f)(wb.asarray(x))


def by_jvp(f, x):
    return wb.jvp(f, (wb.asarray(x),), (wb.ones_like(wb.asarray(x)),))[1]


def by_trace(f, x):
    return wb.function(wb.grad(f))(wb.asarray(x))


@pytest.fixture(params=[by_tape, by_grad, by_jvp])
def slope(request):
    return request.param


# NumPy's functions


@pytest.mark.parametrize("slope", [by_tape, by_grad, by_jvp, by_trace])
def test_a_ufunc_uses_our_op(slope):
    assert_allclose(slope(lambda x: x + np.exp(x), 1.0).item(), 1 + math.e, rtol=1e-6)


def numpy_calls():
    from workbench._tensor.numpy_protocols import _FUNCTIONS, _UFUNCS

    other = np.array([[0.9, 0.2], [0.35, 0.6]])
    special_cases = {
        "acosh": lambda f, x: f(x + 1),
        "astype": lambda f, x: f(x, np.float64),
        "broadcast_to": lambda f, x: f(x, (3, 2, 2)),
        "clip": lambda f, x: f(x, a_min=0.25, a_max=0.75),
        "einsum": lambda f, x: f("ij,kj->ik", x, other),
        "expand_dims": lambda f, x: f(x, 1),
        "linspace": lambda f, x: f(x[0, 0], x[1, 1], 4),
        "meshgrid": lambda f, x: f(x[0], other[0]),
        "pad": lambda f, x: f(x, 1, "constant"),
        "reshape": lambda f, x: f(x, (4, 1)),
        "round": lambda f, x: f(x, 0),
        "take": lambda f, x: f(x, [3, 0]),
        "take_along_axis": lambda f, x: f(x, np.array([[1], [0]]), 1),
        "tile": lambda f, x: f(x, reps=(1, 2)),
        "where": lambda f, x: f(other > 0.5, x, other),
        "linalg.cross": lambda f, x: f(x.reshape(-1)[:3], np.arange(3.0)),
        "linalg.outer": lambda f, x: f(x[0], other[0]),
    }
    for names, call in {
        "atan2 copysign hypot logaddexp maximum minimum vecdot": lambda f, x: f(x, other),
        "broadcast_arrays dot outer tensordot": lambda f, x: f(x, other),
        "linalg.matmul linalg.solve linalg.tensordot linalg.vecdot": lambda f, x: f(x, other),
        "concatenate hstack stack vstack": lambda f, x: f([x, other]),
        "cumulative_prod cumulative_sum": lambda f, x: f(x, axis=1),
        "moveaxis swapaxes": lambda f, x: f(x, 0, 1),
        "repeat roll split linalg.matrix_power": lambda f, x: f(x, 2),
        "linalg.cholesky linalg.eigh linalg.eigvalsh": lambda f, x: f(x @ x.T),
    }.items():
        special_cases |= dict.fromkeys(names.split(), call)
    for name in " ".join([_UFUNCS, *_FUNCTIONS.values()]).split():
        yield name, special_cases.get(name, lambda f, x: f(x))


def test_every_numpy_function_that_we_take_over_gives_numpys_result():
    data = np.array([[0.8, 0.3], [0.1, 0.7]])
    for name, call in numpy_calls():
        function = np
        for part in name.split("."):
            function = getattr(function, part)
        w = wb.Variable(data)
        with wb.GradientTape():
            ours = call(function, w)
        theirs = call(function, data)
        pairs = (
            zip(ours, theirs, strict=True) if isinstance(theirs, tuple | list) else [(ours, theirs)]
        )
        for found, expected in pairs:
            assert isinstance(found, wb.Tensor), name
            assert found.shape == np.shape(expected), name
            assert_allclose(found.numpy(), expected, atol=1e-12, err_msg=name)


def test_numpys_functions_are_differentiated():
    def f(x):
        joined = np.concatenate([np.sin(x), np.maximum(x, 0.5)])
        return np.linalg.norm(joined) + np.var(x, ddof=1) + np.dot(np.arange(3.0), x)

    assert wb.check_grad(f, np.array([0.2, 0.9, 1.4]), order=2, modes=BOTH)


def accumulate(x):
    total = np.zeros(())
    total += x
    return total


def store(x):
    slots = np.zeros(1)
    slots[0] = x
    return slots[0]


@pytest.mark.parametrize(
    "lossy",
    [
        lambda x: math.sqrt(x),
        lambda x: math.exp(float(2) * x),
        lambda x: float(math.sqrt(x if x > 0 else -x)),
        lambda x: cmath.sqrt(x).real,
        lambda x: np.cbrt(x),
        lambda x: np.asarray(x),
        lambda x: np.mean([x, x]),
        lambda x: np.float64(x),
        lambda x: np.add.reduce(x[None]),
        lambda x: np.exp(x, dtype=np.float64),
        lambda x: np.interp(x, [0, 9], [0, 1]),
        lambda x: special.gamma(x),
        lambda x: linalg.expm(x[None, None])[0, 0],
        lambda x: wb.nn.dropout(wb.ones(()), x / 8),
        lambda x: wb.arange(x, 6).sum(),
        accumulate,
    ],
)
def test_a_conversion_that_nobody_asked_for_is_refused(slope, lossy):
    with pytest.raises(TypeError, match=LOST):
        slope(lambda x: x + lossy(x), 4.0)


def test_a_trace_cannot_hide_a_conversion_from_a_tape_around_it(slope):
    def f(w):
        hidden = queue.SimpleQueue()  # No guard can look inside it.
        hidden.put(w)
        return w + wb.function(lambda x: x * math.sqrt(hidden.get()))(wb.ones(()))

    with pytest.raises(TypeError, match=LOST):
        slope(lambda w: f(w * 1), 4.0)


def test_a_write_into_an_array_is_refused(slope):
    with pytest.raises((TypeError, ValueError)):  # NumPy rewords the error.
        slope(lambda x: x + store(x), 4.0)


def test_logging_and_asking_keep_working(slope):
    log = []
    gauge = wb.metrics.Gauge("last_loss_of_a_test")

    def f(x):
        loss = x * x
        log.extend([float(loss), loss.item(), complex(loss).real, *map(float, [loss])])
        log.extend(float(text) for text in (f"{loss:.1f}", "%.1f" % loss))  # noqa: UP031
        log.append(float(loss if log and [float(y) for y in [loss]] else x))
        assert float(loss) == 9
        gauge.set(loss)
        assert math.isfinite(loss)
        assert not np.isnan(loss)
        assert np.allclose(loss, 9)
        assert (np.argmax(loss), np.shape(loss), np.zeros_like(loss)) == (0, (), 0)
        assert_allclose(loss, 9)
        return 2 * loss

    assert slope(f, 3.0).item() == 12
    assert log == [9] * 7
    wb.metrics.remove("last_loss_of_a_test")


def test_a_plot_can_be_drawn_inside_a_tape():
    from matplotlib.figure import Figure

    w = wb.Variable([1.0, 2.0])
    with wb.GradientTape():
        (line,) = Figure().subplots().plot(w * w)
    assert line.get_ydata(orig=False).tolist() == [1, 4]


@pytest.mark.parametrize("cut", [float, wb.Tensor.item, wb.Tensor.numpy, wb.stop_gradient])
def test_the_user_can_cut(slope, cut):
    def f(x):
        return x + math.sqrt(float(x) if cut is float else cut(x))

    assert slope(f, 4.0).item() == 1


def test_what_is_not_differentiated_stays_numpys():
    x, w = wb.ones(2), wb.Variable([1.0, 2.0])
    with wb.GradientTape():
        inside = np.exp(x), np.cbrt(x), np.concatenate([x, x])
    assert {type(y) for y in (*inside, np.exp(w), np.stack([w, w]))} == {np.ndarray}


# Custom gradients


@pytest.mark.parametrize("way", ["closure", "keyword", "numpy", "both", "traced"])
def test_a_custom_gradient_cannot_lose_an_outside_tensor(slope, way):
    def f(w):
        @wb.custom_gradient
        def scale(x, *, by=None):
            factor = by if way == "keyword" else w.numpy() if way == "numpy" else w
            return x * factor, lambda g: g * factor

        call = wb.function(scale) if way == "traced" else scale
        return w + call(w if way == "both" else wb.asarray(2.0), by=w)

    with pytest.raises(TypeError, match=r"(?s)scale: .* line \d+.*by position"):
        slope(lambda w: f(w * 1), 3.0)


def test_an_outside_tensor_is_harmless_until_its_gradient_is_asked_for():
    x, w = wb.asarray(2.0), wb.asarray(3.0)
    scale = wb.custom_gradient(lambda x: (x * w, lambda g: g * w))
    with wb.GradientTape() as tape:
        tape.watch([x, w])
        y = scale(x)
    assert (y.item(), tape.gradient(y, x).item()) == (6, 3)


def rule_in_numpy(x):
    return wb.sin(x), lambda g: g * np.cos(x)


def rule_on_a_result_from_numpy(x):
    y = wb.asarray(np.exp(x.numpy()))
    return y, lambda g: g * y


def rule_on_an_array(x):
    cosine = np.cos(x.numpy())
    return wb.sin(x), lambda g: g * cosine


@pytest.mark.parametrize(
    ("f", "first"),
    [
        (wb.custom_gradient(rule_in_numpy), math.cos(1)),
        (wb.custom_gradient(rule_on_a_result_from_numpy), math.e),
        (wb.custom_gradient(rule_on_an_array), math.cos(1)),
        (wb.register_op("sine", np.sin, gradient=lambda g, y, x: g * np.cos(x)), math.cos(1)),
    ],
)
def test_a_second_derivative_cannot_pass_numpy(slope, f, first):
    assert_allclose(slope(f, 1.0).item(), first, rtol=1e-6)
    with pytest.raises(TypeError, match=r"cannot be differentiated.*line \d+"):
        slope(lambda x: x + wb.grad(f)(x), 1.0)


def test_a_function_in_numpy_has_every_order_if_its_rule_does():
    @wb.custom_gradient
    def exp(x):
        return wb.asarray(np.exp(x)), lambda g: g * exp(x)

    @wb.custom_gradient
    def cube(x):
        return wb.asarray(x.numpy() ** 3), lambda g: g * 3 * x**2

    assert wb.check_grad(lambda x: exp(x) + cube(x), np.array([0.5, 1]), order=3, modes=BOTH)


# Registered ops


def test_an_op_with_no_rule_is_an_error_only_on_the_path(slope):
    root = wb.register_op("root", np.sqrt)
    with pytest.raises(TypeError, match="root, which was registered without a rule"):
        slope(lambda x: x + root(x), 4.0)
    assert slope(lambda x: (root(x), x + wb.stop_gradient(root(x)))[1], 4.0).item() == 1
    wrapped = wb.custom_gradient(lambda x: (root(x), lambda g: g / 4))
    assert slope(lambda x: x + wrapped(x), 4.0).item() == 1.25


def test_a_tape_names_the_line_of_an_op_with_no_rule():
    root = wb.register_op("root", np.sqrt)
    with pytest.raises(TypeError, match=r"called at test_whole_gradients.py line \d+"):
        by_tape(lambda x: x + root(x), 4.0)


def test_an_op_can_say_that_it_has_no_slope(slope):
    step = wb.register_op("step", np.heaviside, gradient=lambda *_, **__: None)
    assert slope(lambda x: x + step(x, 0.5), 4.0).item() == 1


# Other threads


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as pool:
        yield lambda work: pool.submit(work).result()


def in_place(w):
    y = w * w
    y += 1
    return y


@pytest.mark.parametrize(
    "work", [lambda w: w * w, in_place, wb.function(lambda w: w * w), lambda w: (w * 2).sum()]
)
def test_work_on_another_thread_is_an_error(slope, elsewhere, work):
    with pytest.raises(RuntimeError, match=r"another thread.* line \d+"):
        slope(lambda w: w + 2 * elsewhere(lambda: work(w)), 3.0)


@pytest.mark.parametrize("value", [lambda w: w, lambda w: w * 1], ids=["source", "computed"])
def test_another_thread_cannot_convert_a_value_unasked(slope, elsewhere, value):
    def f(convert, y):
        return y + elsewhere(lambda: convert(y))

    with pytest.raises(RuntimeError, match="another thread"):
        slope(lambda w: f(np.exp, value(w)), 3.0)
    with pytest.raises(TypeError, match=LOST):
        slope(lambda w: f(math.exp, value(w)), 3.0)


def test_other_threads_may_work_on_what_is_not_asked_about(elsewhere):
    teacher, student = wb.Variable(2.0), wb.Variable(3.0)
    with wb.GradientTape() as tape:
        loss = student * elsewhere(lambda: teacher * teacher)
    assert tape.gradient(loss, student).item() == 4
    with wb.GradientTape() as tape:
        elsewhere(lambda: (student * 5, float(student), student.numpy(), np.linalg.norm(student)))
        loss = student * elsewhere(lambda: wb.stop_gradient(student * student))
    assert tape.gradient(loss, student).item() == 9


def test_a_variable_that_another_thread_updates_starts_afresh(elsewhere):
    w, average = wb.Variable(3.0), wb.Variable(0.0, trainable=False)
    with wb.GradientTape() as tape:
        elsewhere(lambda: average.__iadd__(w * 2))
        elsewhere(lambda: w.__isub__(w / 3))
        loss = w * w * average
    assert tape.gradient(loss, w).item() == 24


# Variables as arguments


def test_transforms_follow_variables_into_a_module():
    model = wb.nn.Sequential(wb.nn.Linear(2, 3), wb.nn.Tanh(), wb.nn.Linear(3, 1))
    x, parameters = wb.random.normal((4, 2)), model.parameters()
    directions = [wb.ones_like(p) for p in parameters]
    with wb.ForwardAccumulator(parameters, directions) as forward:
        with wb.GradientTape() as tape:
            loss = model(x).sum()
        expected = tape.gradient(loss, parameters)

    def f(parameters):
        return model(x).sum()

    def same(found, wanted):
        for a, b in zip(found, wanted, strict=True):
            assert_allclose(a.numpy(), b.numpy(), atol=1e-5)

    same(wb.grad(f)(parameters), expected)
    same(wb.function(wb.grad(f))(parameters), expected)
    same(wb.grad(wb.function(f))(parameters), expected)
    same(wb.jacobian(f)(parameters), expected)
    same(wb.vjp(f, parameters)[1](None)[0], expected)
    same([wb.jvp(f, (parameters,), (directions,))[1]], [forward.jvp(loss)])
    same(wb.jvp(wb.grad(f), (parameters,), (directions,))[1], forward.jvp(expected, "zero"))


def test_a_variable_counts_wherever_it_is_read_but_not_in_another_argument():
    w = wb.Variable(3.0)
    assert wb.grad(lambda a: a * w)(w).item() == 6
    assert wb.hessian(lambda a: w**3)(w).item() == 18
    assert wb.grad(lambda a, b: a * b)(w, w).item() == 3
    assert [g.item() for g in wb.grad(lambda a, b: a * b**2, (0, 1))(w, w)] == [9, 18]
