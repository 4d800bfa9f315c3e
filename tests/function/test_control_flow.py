import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, wb.function], ids=["eager", "traced"])


def number(x):
    return wb.asarray(x, wb.float64)


def safe_root(x):
    return wb.cond(x > 0, lambda: wb.sqrt(x) * x, lambda: x**3)


def power(x, n):
    return wb.while_loop(lambda s: s[0] < n, lambda s: (s[0] + 1, s[1] * x), (0, number(1)))[1]


@both_ways
def test_only_the_branch_taken_has_a_gradient(wrap):
    derivatives = [
        wrap(safe_root),
        wb.grad(wrap(safe_root)),
        wrap(wb.grad(safe_root)),
        wrap(wb.grad(wb.grad(safe_root))),
        wrap(lambda x: wb.jvp(safe_root, (x,), (number(2),))[1]),
    ]
    assert [float(f(number(4))) for f in derivatives] == [8, 3, 3, 0.375, 6]
    assert [float(f(number(-2))) for f in derivatives] == [-8, 12, 12, -12, 24]


@both_ways
def test_a_loop_of_any_length_and_its_derivatives(wrap):
    derivatives = [
        wrap(power),
        wb.grad(wrap(power)),
        wrap(wb.grad(power)),
        wrap(wb.hessian(power)),
        wrap(lambda x, n: wb.jvp(lambda x: power(x, n), (x,), (number(1),))[1]),
    ]
    for n in (0, 1, 5):
        slope = n * 2 ** (n - 1)
        found = [float(f(number(2), wb.asarray(n))) for f in derivatives]
        assert found == [2**n, slope, slope, n * (n - 1) * 2 ** (n - 2), slope]
    assert getattr(derivatives[0], "trace_count", 1) == 1


@both_ways
def test_a_branch_inside_a_loop(wrap):
    def step(state):
        n = wb.cond(state["n"] % 2 == 0, lambda n: n // 2, lambda n: 3 * n + 1, state["n"])
        return {"steps": state["steps"] + 1, "n": n}

    collatz = wrap(lambda n: wb.while_loop(lambda s: s["n"] != 1, step, {"n": n, "steps": 0}))
    assert [int(collatz(wb.asarray(n))["steps"]) for n in (1, 6, 27)] == [0, 8, 111]


def test_bodies_use_variables_floats_and_random_numbers():
    def run(wrap):
        wb.random.seed(3)
        w, count = wb.Variable([1.0, 2.0]), wb.Variable(0, trainable=False)
        optimizer = wb.optim.Adam([w], 0.1)

        def body(i):
            with wb.GradientTape() as tape:
                noisy = w + wb.random.normal(2)
                loss = wb.cond(i % 2 == 0, lambda: (noisy * w).sum(), lambda: w.sum())
            optimizer.step(tape.gradient(loss, [w]))
            wb.cond(loss > 2.5, lambda: count.assign(count + 1) * 0, lambda: 0)
            return i + 1

        train = wrap(lambda n: wb.while_loop(lambda i: i < n, body, 0))
        return [train(3.0), train(4.0), w, count, wb.random.uniform(2)]

    for found, expected in zip(run(wb.function), run(lambda f: f), strict=True):
        assert_array_equal(found, expected)


def test_a_gradient_reaches_what_a_body_closes_over():
    w, closed = wb.Variable(2.0), wb.asarray(3.0)
    f = wb.function(lambda x: wb.cond(x > 0, lambda: x * w * closed, lambda: x))
    with wb.GradientTape() as tape:
        tape.watch(closed)
        y = f(wb.asarray(5.0))
    assert [float(g) for g in tape.gradient(y, [w, closed])] == [15, 10]


@pytest.mark.parametrize("tape_inside", [False, True])
def test_a_variable_gets_the_gradient_of_every_read_in_a_body_that_assigns_it(tape_inside):
    def run(wrap):
        w = wb.Variable(2.0)

        def body(y):
            w.assign(w + y / 100)
            return y * w

        def forward(x):
            return wb.cond(x > 0, lambda: body(wb.while_loop(lambda y: y < 9, body, x)), lambda: x)

        inner = forward if tape_inside else wrap(forward)

        def slopes(x):
            with wb.ForwardAccumulator(w, 1.0) as moving, wb.GradientTape() as tape:
                tape.watch(x)
                y = inner(x)
            return [*tape.gradient(y, [w, x]), moving.jvp(y)]

        return (wrap(slopes) if tape_inside else slopes)(wb.asarray(1.0))

    assert_allclose(run(wb.function), run(lambda f: f), rtol=1e-6)


def test_a_custom_gradient_inside_a_loop():
    @wb.custom_gradient
    def double(x):
        return x * 2, lambda g: g * x

    def f(x):
        return wb.while_loop(lambda s: s < 10, double, x)

    assert_allclose(wb.function(wb.grad(f))(number(1.5)), 1.5 * 3 * 6)


def test_a_recording_shows_the_ops_that_ran():
    with wb.record() as recording:
        wb.function(safe_root)(number(4))
    assert [node.op for node in recording.nodes if "cond" in [s.name for s in node.scope]] == [
        "sqrt",
        "multiply",
    ]


def test_a_graph_opens_to_its_bodies():
    graph = wb.function(safe_root).graph(number(1))
    bodies = graph.bodies(graph.nodes[-1], optimized=False)
    assert [node.op for node in bodies["if_false"].nodes] == ["pow"]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: wb.cond(x > 0, lambda: x, lambda: x), r"one element, not of shape \(2,\)"),
        (lambda x: wb.cond(x[0] > 0, x, x), "if_true must be a function"),
        (lambda x: wb.cond(x[0] > 0, lambda: x, lambda: x[0]), r"\(2,\), but if_false .* \(\)"),
        (lambda x: wb.cond(x[0] > 0, lambda: (x, x), lambda: x), "but if_false gives"),
        (lambda x: wb.while_loop(lambda s: s < 1, lambda s: s + 0.5, 0), r"int64 \(\), but"),
        (lambda x: wb.while_loop(lambda s: wb.random.bernoulli(), abs, x), "draws random"),
        (lambda x: wb.cond(x[0] > 0, lambda: x.__iadd__(1), lambda: x), "from outside"),
    ],
)
def test_errors(f, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wb.function(f)(np.ones(2, "float32"))


def test_an_endless_loop_can_be_interrupted():
    endless = wb.function(lambda x: wb.while_loop(lambda s: s > 0, lambda s: s * 1, x))
    endless(number(0))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            endless(number(1))
    finally:
        signal.signal(signal.SIGALRM, before)
    assert float(endless(number(-1))) == -1
