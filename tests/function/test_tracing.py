"""A traced function does what its Python does eagerly."""

import collections
import copy
import gc
import math
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench import nn

Pair = collections.namedtuple("Pair", "first second")


def ramp(*shape):
    return wb.asarray(np.linspace(-1, 2, math.prod(shape), dtype="float32").reshape(shape))


def test_nested_arguments_and_results():
    @wb.function
    def f(tree, *, scale, name):
        total = tree["a"][0] + tree["a"][1] * tree["p"].first
        return {"total": total * scale, "rest": Pair([name, None], scale * 2)}

    x = ramp(3)
    for scale in (2.0, 3.0):
        found = f({"a": [x, np.ones(3, "float32")], "p": Pair(x, 7)}, scale=scale, name="n")
        assert_array_equal(found["total"], x * 2 * scale)
        assert found["rest"] == Pair(["n", None], scale * 2)
        assert type(found["rest"].second) is float
    assert f.trace_count == 1


def test_each_kind_of_call_has_its_trace():
    f = wb.function(lambda x, axis=0: x.sum(axis))
    calls = [(ramp(2, 3),), (ramp(3, 3),), (ramp(2, 3).astype("float64"),), (ramp(2, 3), 1)]
    for args in calls * 2:
        assert_array_equal(f(*args), args[0].sum(*args[1:] or (0,)))
    assert f.trace_count == 4


def test_equal_arguments_of_different_types_are_told_apart():
    f = wb.function(lambda x: wb.asarray(x))
    assert [f(x).dtype for x in (1, True, 1.0, np.float64(1))] == [
        wb.int64,
        wb.bool,
        wb.float32,
        wb.float64,
    ]


def test_the_cache_is_bounded_and_forgets_the_least_used():
    f = wb.function(lambda x: x + 1, cache_size=2)
    for size in (1, 2, 1, 3, 1):
        f(ramp(size))
    assert f.trace_count == 3
    f(ramp(2))
    assert f.trace_count == 4


def test_results_have_identities_of_their_own():
    x = ramp(3)
    a, b = wb.function(lambda x: (x * 1, x * 1))(x)
    with wb.GradientTape() as tape:
        tape.watch(a)
        y = (a + b + x).sum()
    assert_array_equal(tape.gradient(y, a), [1, 1, 1])


def test_a_tensor_passed_twice_is_one_tensor():
    @wb.function
    def f(a, b):
        with wb.GradientTape() as tape:
            tape.watch(a)
            y = (a * b).sum()
        return tape.gradient(y, a)

    x = ramp(3)
    assert_array_equal(f(x, x), 2 * x)
    assert_array_equal(f(x, x + 0), x)


def test_a_write_to_an_argument_reaches_the_caller():
    @wb.function
    def bump(x):
        x += 1
        x[0] = 0

    x = wb.zeros(3)
    bump(x), bump(x)
    assert x.tolist() == [0, 2, 2]


def test_variables_are_read_by_reference_and_assigned_in_order():
    v, w = wb.Variable(1.0), wb.Variable(10.0)

    @wb.function
    def f(x):
        before = v + 0
        v.assign(w)
        w.assign(before)
        v.assign(v + x)
        return before, v * 1, v

    assert [float(y) for y in f(1.0)] == [1, 11, 11]
    w.assign(5.0)
    assert [float(y) for y in f(2.0)] == [11, 7, 7]
    assert f(0.0)[2] is v
    assert f.trace_count == 1


def test_tracing_alone_changes_no_variable():
    v = wb.Variable(1.0)
    wb.function(lambda: v.assign(v + 1)).graph()
    assert float(v) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda p: wb.optim.SGD(p, 0.1, momentum=0.9, weight_decay=0.01),
        lambda p: wb.optim.Adam(p, 0.01),
        lambda p: wb.optim.AdamW(p, 0.01),
    ],
)
def test_a_training_step_gives_the_same_bits(make):
    def train(wrap):
        wb.random.seed(0)
        model = nn.Sequential(
            nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2), nn.Linear(8, 3)
        )
        optimizer = make(model.parameters())

        @wrap
        def step(x, y):
            with wb.GradientTape() as tape:
                loss = nn.cross_entropy(model(x), y)
            gradients = tape.gradient(loss, model.parameters())
            optimizer.step(wb.optim.clip_grad_value(gradients, 0.5))
            return loss

        losses = []
        for i in range(8):
            optimizer.lr *= 0.9
            model.train(i % 3 != 2)
            losses.append(step(wb.random.normal((16, 4)), wb.random.integers(0, 3, 16)))
        return step, [*losses, *model.state_dict().values(), *optimizer.state_dict().values()]

    step, traced = train(wb.function)
    for found, expected in zip(traced, train(lambda f: f)[1], strict=True):
        assert_array_equal(found, expected)
    assert step.trace_count == 2


def test_random_ops_draw_afresh_and_follow_the_seed():
    def draw():
        return wb.random.normal(3) + wb.random.normal(3)

    traced = wb.function(draw)
    wb.random.seed(1)
    expected = [draw(), draw()]
    wb.random.seed(1)
    assert_array_equal([traced(), traced()], expected)
    assert not wb.any(expected[0] == expected[1])


def test_functions_nest_and_serve_as_methods():
    class Scaled(nn.Module):
        def __init__(self, factor):
            self.factor = factor

        @wb.function
        def forward(self, x):
            return x * self.factor

    two, three = Scaled(2), Scaled(3)
    outer = wb.function(lambda x: two(x) + three(x))
    assert float(outer(1.0)) == 5
    three.factor = 4
    assert (float(outer(1.0)), float(two(ramp(1))), float(three(ramp(1)))) == (6, -2, -4)
    assert [node.op for node in two.forward.graph(ramp(1)).nodes] == ["multiply"]


def test_derivatives_of_every_order_and_mode():
    w, x = wb.Variable(ramp(3)), ramp(3) * 0.5
    closed = ramp(3) + 1

    def f(x):
        return wb.sum(wb.tanh(x * w) ** 3 * closed)

    def derivatives(f):
        with wb.GradientTape() as tape:
            tape.watch(closed)
            y = f(x)
        return [*tape.gradient(y, [w, closed]), wb.hessian(f)(x), wb.jvp(f, (x,), (x,))[1]]

    for found, expected in zip(derivatives(wb.function(f)), derivatives(f), strict=True):
        assert_array_equal(found, expected)
    assert_array_equal(wb.function(wb.hessian(f))(x), wb.hessian(f)(x))


@wb.custom_gradient
def odd_square(x):
    slope = x * 3
    return x * x, lambda g: g * slope


@pytest.mark.parametrize("outer", [lambda f: f, wb.function])
def test_a_custom_gradient_sees_the_values_of_each_call(outer):
    inner = wb.function(lambda x: odd_square(x + 1).sum())
    gradient, second = outer(wb.grad(inner)), outer(wb.hessian(inner))
    for x in (ramp(3), ramp(3) * 2):
        assert_allclose(gradient(x), 3 * (x + 1))
        assert_allclose(second(x), 3 * np.eye(3))
        assert_allclose(wb.jvp(inner, (x,), (x,))[1], (3 * (x + 1) * x).sum(), rtol=1e-6)


def test_a_hundred_floats_make_one_trace():
    def f(x, lr):
        assert isinstance(lr, float)
        return x - (1 - lr) / 3 * x + wb.asarray([lr, -lr, 0.1], dtype=x.dtype)

    for dtype in ("float16", "float32", "float64"):
        traced, x = wb.function(f), ramp(3).astype(dtype)
        for lr in np.linspace(0.001, 0.9, 100).tolist():
            assert traced(x, lr).dtype == dtype
            assert_array_equal(traced(x, lr), f(x, lr))
        assert traced.trace_count == 1


@pytest.mark.parametrize(
    "read",
    [
        math.sqrt,
        np.exp,
        round,
        lambda t: 2 if t > 1 else 3,
        lambda t: len(f"{t}"),
        lambda t: math.exp(t * 2),
        lambda t: t**0.5,
        lambda t: np.float32(2) * t,
    ],
)
def test_a_float_that_python_reads_specialises_the_trace(read):
    def f(x, t, other):
        return x * read(t) + other

    traced, x = wb.function(f), ramp(3)
    for t, other in [(0.25, 1.0), (4.0, 2.0), (0.25, 3.0)]:
        assert_array_equal(traced(x, t, other), f(x, t, other))
    assert traced.trace_count == 2


def test_numpy_doubles_are_as_weak_as_in_eager_mode():
    def f(x, t):
        return x * t, x * (1 - t), wb.asarray(t / 3), wb.asarray(0.5 * t), t * 2

    traced, x = wb.function(f), ramp(3).astype("float16")
    for t in (*np.linspace(0.1, 0.2, 3), np.complex128(1j)):
        for found, expected in zip(traced(x, t), f(x, t), strict=True):
            assert_array_equal(found, expected, strict=True)
            assert type(found) is type(expected)
    assert traced.trace_count == 2


def test_constants_can_be_read_while_tracing():
    mask = wb.asarray([True, False, True])
    f = wb.function(lambda x: x[mask] * int(wb.arange(4).sum()))
    assert_array_equal(f(ramp(3)), [-6, 12])


def test_a_python_if_on_a_traced_value_names_the_line_and_the_cure():
    @wb.function
    def f(x):
        if x.sum() > 0:
            return x
        return -x

    with pytest.raises(
        TypeError, match=r"`if`.*line \d+: if x.sum\(\) > 0.*wb.cond.*wb.while_loop"
    ):
        f(ramp(3))


OUTSIDE = wb.zeros(3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: x.numpy(), r"numpy\(\) needs the elements"),
        (lambda x: np.from_dlpack(x), "needs the elements"),
        (lambda x: x[x > 0], "the size of its result"),
        (lambda x: wb.Variable(x), "a Variable cannot be made"),
        (lambda x: wb.cond(x[0], lambda: OUTSIDE.__iadd__(x), lambda: x), "happen only once"),
        (lambda x: wb.record().__enter__(), "a recording cannot be opened"),
    ],
)
def test_what_cannot_be_traced_says_why(body, message):
    with pytest.raises((TypeError, RuntimeError), match=message):
        wb.function(body)(ramp(3))
    assert float(wb.sum(OUTSIDE + 1)) == 3


def test_a_tape_from_outside_is_refused():
    w = wb.Variable(1.0)
    with wb.GradientTape() as tape, pytest.raises(RuntimeError, match="opened outside"):
        wb.function(lambda: tape.gradient(w * w, w))()


def test_a_leaked_value_has_no_elements():
    class Box:
        pass

    box = Box()
    hidden = weakref.ref(box)  # No guard looks behind it.
    wb.function(lambda x: setattr(hidden(), "x", x * 2)).graph(ramp(3))
    assert repr(box.x) == "Tensor(<traced>, shape=(3,), dtype=float32)"
    uses = [
        np.asarray,
        wb.exp,
        wb.Variable,
        wb.summary,
        np.from_dlpack,
        copy.deepcopy,
        wb.function(wb.exp),
        wb.function(lambda: box.x + 1),
        ramp(3).__iadd__,
        wb.Variable(ramp(3)).assign,
    ]
    for use in uses:
        with pytest.raises(RuntimeError, match="has no elements"):
            use(*(() if use is uses[7] else (box.x,)))


def test_a_failure_at_run_time_names_the_traced_line():
    f = wb.function(lambda x, i: x[i])
    assert float(f(ramp(3), wb.asarray(2))) == 2
    with pytest.raises(IndexError, match=r"traced at .* line \d+: f = wb.function"):
        f(ramp(3), wb.asarray(5))


def test_a_recording_sees_inside_as_if_it_were_eager():
    w = wb.Variable([0.0, 1.0], name="w")

    def step(x):
        with wb.GradientTape() as tape:
            loss = wb.sqrt(w * x).sum()
        return tape.gradient(loss, w)

    def seen(f):
        with wb.record() as recording:
            f(wb.ones(2))
        nodes = [(node.op, node.line, node.phase, node.forward) for node in recording.nodes]
        return nodes, [(one.kind, one.op, one.line) for one in wb.explain(recording)]

    assert seen(wb.function(step)) == seen(step)
    assert seen(step)[1][0][:2] == ("nonfinite", "sqrt")


def test_shared_memory_is_read_at_each_call():
    array = np.ones(3, "float32")
    shared = wb.from_dlpack(array)
    f = wb.function(lambda: (shared * 2, shared * 1))
    first = f()
    array[:] = 5
    assert [y.tolist() for y in (*first, *f())] == [[2] * 3, [1] * 3, [10] * 3, [5] * 3]


def test_a_function_holds_no_argument_and_lets_its_model_go():
    model, x = nn.Linear(3, 1), ramp(3)
    f = wb.function(model)
    f(x)
    gone = [weakref.ref(x), weakref.ref(model)]
    del x
    assert gone[0]() is None
    del f, model
    gc.collect()
    assert gone[1]() is None


def test_threads_share_a_function():
    f, wrong = wb.function(lambda x: wb.exp(x * 0) + x), []

    def work(size):
        x = wb.full(size * 40_000, float(size))
        wrong.extend(size for _ in range(20) if not wb.all(f(x) == size + 1))

    threads = [threading.Thread(target=work, args=(size,)) for size in (1, 2, 1, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


def test_a_long_trace():
    def f(x):
        for _ in range(50_000):
            x = x * 0.5 + 1
        return x

    assert float(wb.function(f)(wb.asarray(0.0))) == 2
