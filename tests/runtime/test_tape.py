"""`GradientTape` and `Variable`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench as wb


def test_identity_is_not_contents():
    a, b = wb.asarray(4.0), wb.asarray(4.0)
    with wb.GradientTape() as tape:
        tape.watch(a)
        y = a * b
    da, db = tape.gradient(y, [a, b])
    assert (da.item(), db) == (4, None)


def test_watch_remembers_the_value_that_the_handle_had():
    x = wb.asarray([3.0, 1])
    with wb.GradientTape() as tape:
        tape.watch(x)
        x *= x
        x[1] = 9
        y = x * 2
    assert tape.gradient(y, x).tolist() == [12, 0]


def test_uses_before_watch_are_constants():
    w, x = wb.Variable(2.0), wb.asarray(3.0)
    with wb.GradientTape() as tape:
        early = w * x
        tape.watch(x)
        y = early + x
    assert [g.item() for g in tape.gradient(y, [w, x])] == [3, 1]


def test_backward_reads_the_value_that_forward_did():
    v = wb.Variable(2.0)
    with wb.GradientTape() as tape:
        y = v * v
    v.assign(7)
    assert tape.gradient(y, v).item() == 4


def test_a_variable_sums_over_its_reads_and_assignment_passes_nothing():
    v = wb.Variable(2.0)
    with wb.GradientTape() as tape:
        first = v * v
        v *= 5
        y = first + v * v
    assert tape.gradient(y, v).item() == 4 + 20


def test_only_trainable_variables_are_watched_unasked():
    frozen, asked = wb.Variable(2.0, trainable=False), wb.Variable(3.0, trainable=False)
    with wb.GradientTape() as tape:
        tape.watch(asked)
        y = frozen * asked
    none, gradient = tape.gradient(y, [frozen, asked])
    assert (none, gradient.item()) == (None, 2)


def test_a_copy_made_outside_is_not_the_variable():
    v = wb.Variable(2.0)
    copy = wb.asarray(v, copy=True)
    with wb.GradientTape() as tape:
        y = v * copy
    assert tape.gradient(y, v).item() == 2


def test_a_tape_is_asked_once_unless_persistent():
    v = wb.Variable(3.0)
    with wb.GradientTape() as once, wb.GradientTape(persistent=True) as often:
        y = v**3
        z = wb.exp(v - 3)
    assert once.gradient(y, v).item() == 27
    with pytest.raises(RuntimeError, match="persistent=True"):
        once.gradient(z, v)
    assert [often.gradient(t, v).item() for t in (y, z, y)] == [27, 1, 27]


def test_several_targets_with_output_gradients():
    v = wb.Variable([1.0, 2])
    with wb.GradientTape(persistent=True) as tape:
        targets = {"a": v * v, "b": v.sum()}
    assert tape.gradient(targets, v).tolist() == [3, 5]
    assert tape.gradient(targets, v, {"b": 10, "a": [1, 0]}).tolist() == [12, 10]
    assert tape.gradient(targets, v, {"a": wb.zeros(2, wb.float64), "b": None}).tolist() == [1, 1]
    assert tape.gradient([targets["b"]] * 2, v).tolist() == [2, 2]


def test_intermediates_as_sources():
    v = wb.Variable(3.0)
    with wb.GradientTape() as tape:
        h = v * 2
        y = h * h
    found = tape.gradient(y, {"h": h, "v": v, "y": y})
    assert {name: g.item() for name, g in found.items()} == {"h": 12, "v": 24, "y": 1}


def test_unconnected_sources():
    v, unused = wb.Variable(1.0), wb.Variable(wb.ones((2, 3), wb.float64))
    with wb.GradientTape(persistent=True) as tape:
        y = v * 2
        cuts = [wb.stop_gradient(v) * 2, v.astype(wb.int32) * 2.0, (v > 0) * 2.0, v.argmax()]
    assert tape.gradient(y, unused) is None
    assert tape.gradient(cuts, v) is None
    zeros = tape.gradient(y, unused, unconnected="zero")
    assert (zeros.dtype, zeros.tolist()) == (wb.float64, [[0] * 3] * 2)


def test_gradients_are_separate_handles():
    a, b = wb.Variable([1.0] * 50), wb.Variable([2.0] * 50)
    with wb.GradientTape() as tape:
        y = wb.exp(a + b - 3)
    da, db = tape.gradient(y, [a, b])
    da += 1
    assert (da[0].item(), db[0].item()) == (2, 1)


def test_nested_tapes_give_higher_orders():
    v = wb.Variable(2.0)
    with wb.GradientTape() as third:
        with wb.GradientTape() as second:
            with wb.GradientTape() as first:
                y = v**4
            slope = first.gradient(y, v)
        curvature = second.gradient(slope, v)
    assert (slope.item(), curvature.item(), third.gradient(curvature, v).item()) == (32, 48, 48)


def test_an_open_persistent_tape_records_its_own_backward_pass():
    v = wb.Variable(2.0)
    with wb.GradientTape(persistent=True) as tape:
        y = v
        for _ in range(100):
            y = y * v / 2
        slope = tape.gradient(y, v)
    assert (slope.item(), tape.gradient(slope, v).item()) == (101, 101 * 50)


def test_tapes_may_close_in_any_order_and_open_again():
    v = wb.Variable(2.0)
    outer, inner = wb.GradientTape().__enter__(), wb.GradientTape().__enter__()
    y = v * v
    outer.__exit__()
    z = y * v
    inner.__exit__()
    with outer:
        w = y * 10
    assert (outer.gradient([z, w], v).item(), inner.gradient([z, w], v).item()) == (40, 12)


def test_each_thread_has_its_own_tapes():
    shared = wb.Variable(wb.ones((300, 300)))

    def slope(k):
        with wb.GradientTape() as tape:
            y = sum((shared * k).sum() for _ in range(10))
        return wb.summary(tape.gradient(y, shared))

    with wb.GradientTape() as outside, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(slope, range(32)))
    assert [(s.min, s.max) for s in found] == [(10 * k, 10 * k) for k in range(32)]
    assert len(outside.recording.nodes) == 0


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda t, y, v: t.watch(wb.arange(2)), TypeError, "watch: only floating-point .* int64"),
        (lambda t, y, v: t.watch(1.0), TypeError, "must be a tensor, not float"),
        (lambda t, y, v: t.gradient(y.tolist(), v), TypeError, "a target must be a tensor"),
        (lambda t, y, v: t.gradient(y, v.numpy()), TypeError, "not numpy.ndarray"),
        (lambda t, y, v: t.gradient(y, wb.Variable(1)), TypeError, "floating-point"),
        (lambda t, y, v: t.gradient(y, v, wb.ones(3)), ValueError, r"\(3,\) .* shape \(2,\)"),
        (lambda t, y, v: t.gradient([y, y], v, [1]), ValueError, "nested as the target"),
        (lambda t, y, v: t.gradient(y, v, unconnected="zeros"), ValueError, "'zeros'"),
        (lambda t, y, v: t.__exit__(), RuntimeError, "no `with` block open"),
    ],
)
def test_misuse_is_named_and_costs_nothing(misuse, error, message):
    v = wb.Variable([1.0, 2])
    with wb.GradientTape() as tape:
        y = v * v
    with pytest.raises(error, match=message):
        misuse(tape, y, v)
    assert tape.gradient(y, v).tolist() == [2, 4]


def test_a_tape_cannot_be_opened_twice():
    with wb.GradientTape() as tape, pytest.raises(RuntimeError, match="already open"):
        tape.__enter__()


def test_assign_keeps_shape_and_dtype():
    v = wb.Variable(wb.zeros(2, wb.float64), name="v")
    assert v.assign([0.1, 2]).tolist() == [0.1, 2]
    assert repr(v) == "Variable([0.1, 2. ], dtype=float64, name='v')"
    with pytest.raises(ValueError, match=r"assign: .* \(3,\) cannot replace one of shape \(2,\)"):
        v.assign(wb.zeros(3))
    with pytest.raises(TypeError, match="float32 value cannot replace one of dtype int64"):
        wb.Variable(1).assign(0.5)
