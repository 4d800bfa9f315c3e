"""`wb.monitor` in a plain script, and what its snapshot holds."""

import base64
import contextlib
import gc
import json
import math
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._adapters.native.training import NativeTraining
from workbench._analysis.monitor import history, measuring
from workbench._analysis.monitor.layer_statistics import ABSENT, BINS, NOT_KEPT
from workbench._analysis.monitor.native_meter import NATIVE
from workbench._views.base.protocol import MIME_TYPE
from workbench._views.monitor import picture

pytestmark = pytest.mark.filterwarnings("ignore:The (loss|gradient of).* at step:RuntimeWarning")


def floats(encoded, *shape):
    dtype = "<f8" if encoded.startswith("f8:") else "<f4"
    return np.frombuffer(base64.b64decode(encoded.removeprefix("f8:")), dtype).reshape(-1, *shape)


def curve_of(snapshot, name):
    [curve] = [curve for curve in snapshot["curves"] if curve["name"] == name]
    return floats(curve["figures"], 3)


def small_problem(dropout=0.0):
    wb.random.seed(0)
    nn = wb.nn
    model = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Dropout(dropout), nn.Linear(8, 3))
    x, labels = wb.random.normal((16, 6)), wb.random.integers(0, 3, 16)

    def backward():
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(model(x), labels)
        return loss, tape, tape.gradient(loss, model.parameters())

    return model, wb.optim.Adam(model.parameters(), lr=0.01), backward


def step_on(m, loss_of, variables, **options):
    with wb.GradientTape(**options) as tape:
        loss = loss_of()
    tape.gradient(loss, variables)
    m.step(loss, tape)
    return tape


@pytest.mark.parametrize("logs_first", [True, False])
def test_the_figures_are_numpys_on_either_side_of_the_optimiser(output_of, logs_first):
    model, optimizer, backward = small_problem()
    losses, gradients, weights = [], [], [[w.numpy().copy() for w in model.parameters()]]
    with wb.monitor(model, steps=5) as m:
        for _ in range(5):
            loss, tape, found = backward()
            if not logs_first:
                optimizer.step(found)
            m.step(loss, tape)
            losses.append(loss.item())
            gradients.append([g.numpy() for g in found])
            weights.append([w.numpy().copy() for w in model.parameters()])
            if logs_first:
                optimizer.step(found)

    snapshot, size = output_of(m).snapshot, np.linalg.norm
    assert (snapshot["state"], snapshot["count"], snapshot["planned"]) == ("finished", 5, 5)
    assert snapshot["frames"] == [1, 2, 3, 4, 5]
    assert curve_of(snapshot, "loss")[:, 0].tolist() == losses
    totals = [math.hypot(*map(size, step)) for step in gradients]
    assert curve_of(snapshot, "gradient norm")[:, 0] == pytest.approx(totals, rel=1e-5)
    assert [x["name"] for x in snapshot["layers"]] == ["0.weight", "0.bias", "3.weight", "3.bias"]
    for i, layer in enumerate(snapshot["layers"]):
        ws, gs = [step[i] for step in weights], [step[i] for step in gradients]
        assert floats(layer["norms"]) == pytest.approx(list(map(size, gs)), rel=1e-5)
        ratios = [size(ws[t + 1] - ws[t]) / size(ws[t]) for t in range(5)]
        assert floats(layer["updates"]) == pytest.approx(ratios, rel=1e-5)
        bins = np.frombuffer(base64.b64decode(layer["bins"]), np.uint8).reshape(5, 2, BINS)
        for part, x in enumerate([ws[-1], gs[-1]]):
            assert floats(layer["ranges"], 2, 2)[-1, part].tolist() == [x.min(), x.max()]
            counts = np.histogram(x.astype(float), BINS)[0]
            assert (bins[-1, part] / 255) ** 2 == pytest.approx(counts / counts.max(), abs=0.01)


def test_a_large_histogram_samples_every_column(output_of):
    striped = wb.asarray(np.tile(np.arange(64, dtype="f4") % 2, (4096, 1)))
    with wb.monitor(wb.Variable(striped)) as m:
        m.step(1.0)
    bins = np.frombuffer(base64.b64decode(output_of(m).snapshot["layers"][0]["bins"]), np.uint8)
    bins = bins[:BINS]
    assert min(bins[0], bins[-1]) > 245
    assert not bins[1:-1].any()


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        (1e30, wb.float32),
        (1e-30, wb.float32),
        (1e300, wb.float64),
        (1e-300, wb.float64),
        (6e4, wb.float16),
        (2.0, wb.bfloat16),
        (3 + 4j, wb.complex64),
        (0.0, wb.float32),
    ],
)
def test_a_finite_gradient_has_a_finite_norm(output_of, element, dtype):
    w = wb.Variable(wb.zeros(4, dtype=dtype))
    with wb.monitor(w) as m:
        step_on(m, lambda: (w * wb.full(4, element, dtype=dtype)).real.sum(), w)
    snapshot = output_of(m).snapshot
    assert m.nonfinite_step is None
    last = float(snapshot["curves"][-1]["last"]["value"])
    assert last == pytest.approx(2 * abs(element), rel=1e-6, abs=0)
    drawn = [floats(snapshot["layers"][0]["norms"])[0], curve_of(snapshot, "gradient norm")[0, 0]]
    assert list(map(float, drawn)) == pytest.approx([last, last], rel=1e-6, abs=0)


@pytest.mark.parametrize("dtype", [wb.float16, wb.float32, wb.float64, wb.complex64])
def test_a_norm_is_right_in_any_layout(dtype):
    x = wb.random.normal((27, 101, 103)).astype(dtype) * (1 + 2j if dtype == wb.complex64 else 1)
    stretched = wb.broadcast_to(x[0, 0], (5, 103))
    for view in [x, x.mT, x[::-1, 1::2], stretched, x[0, 0, 0], x[:0]]:
        expected = np.linalg.norm(view.numpy().astype(complex).ravel())
        assert NATIVE.norm(view) == pytest.approx(expected, rel=1e-6)


def test_results_and_random_numbers_are_the_same_bits():
    def train(log):
        model, optimizer, backward = small_problem(dropout=0.3)
        with wb.monitor(model) as m:
            for _ in range(30):
                loss, tape, found = backward()
                optimizer.step(found)
                if log:
                    m.step(loss, tape)
                    m._repr_mimebundle_() if m.count == 10 else None
        return [x.numpy().tobytes() for x in [*model.parameters(), wb.random.normal(4)]]

    assert train(log=True) == train(log=False)


def test_no_tape_or_recording_sees_it():
    w = wb.Variable([1.0, 2.0])
    with wb.record() as rec, wb.GradientTape(persistent=True) as tape, wb.monitor([w]) as m:
        loss = (w * w).sum()
        tape.gradient(loss, w)
        before = len(rec.nodes), len(tape.recording.nodes)
        m.step(loss, tape, again=loss)
    assert (len(rec.nodes), len(tape.recording.nodes)) == before
    assert len(rec.escapes) == len(tape.recording.escapes) == 0


def test_it_holds_weights_for_one_step_and_nothing_afterwards():
    w = wb.Variable(wb.ones(1000))
    with wb.monitor([w]) as m:
        m.step(1.0)
        old = _core.WeakValue(w)
        w.assign(w * 2)
        tape = weakref.ref(step_on(m, w.sum, w))
        assert tape() is None
        live = _core.memory_usage()["live"]
        for _ in range(20):
            w.assign(w * 2)
            m.step(1.0)
        assert _core.memory_usage()["live"] == live
        assert old.get() is None
    variable = weakref.ref(w)
    del w
    gc.collect()
    assert variable() is None
    assert _core.memory_usage()["live"] < live


def test_a_million_steps_are_bounded_and_a_spike_survives():
    run = history.History([])
    for step in range(1, 1_000_001):
        run.add_step({123_457: 50.0, 700_001: -3.0}.get(step, 1.0), None, {})
    assert len(run.loss.columns(np.arange(1_000_001)).step) <= history.MAX_COLUMNS + 1300
    columns = run.loss.columns(run.ends(256))
    assert columns.size.sum() == 1_000_000
    uneven = np.flatnonzero(columns.low != columns.high)
    assert {i: (columns.low[i], columns.high[i]) for i in uneven} == {
        123_456 // 4096: (1, 50),
        700_000 // 4096: (-3, 1),
    }


def assert_columns_count_steps(snapshot, broken):
    """The loss of each step was its number, but for the one that is `broken`."""
    ends = snapshot["ends"]
    for figures, before, last in zip(curve_of(snapshot, "loss"), [0, *ends], ends, strict=False):
        steps = [step for step in range(before + 1, last + 1) if step != broken] or [math.nan]
        np.testing.assert_allclose(figures, [np.mean(steps), steps[0], steps[-1]], rtol=1e-6)
    assert [ends[column] for column in snapshot["curves"][0]["nonfinite"]] == [broken]


@pytest.mark.parametrize(("broken", "count"), [(7, 2000), (1024, 3000), (9001, 20_000)])
def test_the_steps_that_lead_up_to_the_first_nonfinite_one_stay_single(output_of, broken, count):
    with wb.monitor([]) as m:
        for step in range(1, count + 1):
            m.step(math.inf if step == broken else step)
    output = output_of(m)
    assert {*range(max(broken - 256, 1), broken + 1), count} <= set(output.snapshot["ends"])
    assert_columns_count_steps(output.snapshot, broken)

    finer = output.ask("poll", page=0, seen=None, window=[1501, 1600])[0]["result"]["snapshot"]
    assert set(range(1504, 1601, 1 if count <= 4096 else 8)) <= set(finer["ends"])
    assert_columns_count_steps(finer, broken)
    assert "no steps 5 to 2" in output.ask("poll", page=0, seen=None, window=[5, 2])[0]["error"]


def test_frames_thin_evenly_and_keep_the_nonfinite_step(output_of, monkeypatch):
    monkeypatch.setattr(measuring, "MEASURING_SHARE", math.inf)
    with wb.monitor([wb.Variable([1.0])]) as m:
        for step in range(1, 1001):
            m.step(math.nan if step == 333 else 1.0)
    frames = output_of(m).snapshot["frames"]
    assert len(frames) == history.MAX_FRAMES
    assert {1, *range(326, 334), 1000} <= set(frames)
    assert np.diff(frames).max() <= 2.5 * 1000 / len(frames)


def test_a_nonfinite_gradient_is_caught_on_a_step_that_is_not_measured(output_of, monkeypatch):
    monkeypatch.setattr(measuring, "MEASURING_SHARE", -math.inf)
    w, tapes = wb.Variable([4.0, 1.0], name="w"), {}
    with wb.monitor([w], steps=30) as m:
        for step in range(1, 31):
            w.assign([4.0, 0.0 if step in (20, 25) else 1.0])
            tapes[step] = step_on(m, lambda: wb.sqrt(w).sum(), w)
    assert (m.count, m.nonfinite_step, m.stopped) == (30, 20, None)
    assert m.tape is tapes[20]
    assert (m.report[0].kind, m.report[0].op, m.report[0].index) == ("nonfinite", "sqrt", (1,))
    snapshot = output_of(m).snapshot
    assert snapshot["frames"] == [*range(1, 9), 10, 13, 17, 18, 19, 20, 25, 30]
    norms = floats(snapshot["layers"][0]["norms"])[-5:-2]
    assert norms == pytest.approx([math.hypot(0.25, 0.5)] * 2 + [math.inf])
    assert snapshot["nonfinite"]["symptom"] == "The gradient of w is infinite at step 20."
    assert [curve["nonfinite"] for curve in snapshot["curves"]] == [[], [19, 24]]


class Root(wb.nn.Module):
    def forward(self, x):
        x += 0  # Which must not change what was held of the module before.
        return wb.sqrt(x)


def test_activations_are_numpys_and_leave_out_validation(output_of):
    model, _, _ = small_problem()
    model = wb.nn.Sequential(model, wb.nn.ReLU())
    x = wb.random.normal((2, 900, 6))
    with wb.monitor(model) as m:
        model(x * 9)
        with wb.GradientTape():
            model(x[0]), model(x[1])
        model(x * 9)
        m.step(1.0)
    rows = output_of(m).snapshot["activations"]
    assert [row["name"] for row in rows] == ["0.0", "0.1", "0.2", "0.3", "0", "1", ""]
    assert [row["kind"] for row in rows[-2:]] == ["ReLU", "Sequential"]
    for row, y in [(rows[0], model[0][0](x).numpy()), (rows[-2], model(x).numpy())]:
        found = [floats(row[key])[0] for key in ("means", "deviations", "zeros")]
        assert found == pytest.approx([y.mean(), y.std(), (y == 0).mean()], abs=1e-6)
        assert floats(row["ranges"]) == pytest.approx([y.min(), y.max()])
        counts = np.histogram(y, BINS)[0]
        bins = np.frombuffer(base64.b64decode(row["bins"]), np.uint8)
        assert (bins / 255) ** 2 == pytest.approx(counts / counts.max(), abs=0.1)
    assert wb.nn._watchers.active == []


@pytest.mark.parametrize(
    ("bias", "x", "module", "words"),
    [
        ([-1, 1], 0, "1", "It began in `1` (Root), which gave NaN from finite inputs."),
        ([math.nan, 1], 0, "0", "It began in `0` (Linear): `0.bias` held NaN."),
        ([1, 1], math.nan, "", "The input of `Sequential` already held NaN."),
    ],
)
@pytest.mark.parametrize("around", [contextlib.nullcontext, wb.GradientTape])
def test_it_names_the_module_without_a_tape(output_of, monkeypatch, around, bias, x, module, words):
    monkeypatch.setattr(measuring, "MEASURING_SHARE", -math.inf)
    model = wb.nn.Sequential(wb.nn.Linear(2, 2), Root(), wb.nn.Linear(2, 2))
    with wb.monitor(model) as m:
        for step in range(1, 12):
            model[0].bias.assign(bias if step == 11 else [1, 1])
            with around():
                loss = model(wb.full(2, x if step == 11 else 0.0)).sum()
            model[0].weight.assign(model[0].weight * loss / loss)
            m.step(loss)
    output = output_of(m)
    assert (m.nonfinite_step, m.nonfinite_module) == (11, module)
    assert output.snapshot["nonfinite"]["finding"] == words
    assert floats(output.snapshot["activations"][2]["nonfinite"])[-1] == 1
    assert picture._module_rows(output.snapshot)[3][-1] == "100% NaN or inf"


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_recording_serves_as_a_tape_does(is_inside):
    model = wb.nn.Sequential(wb.nn.Linear(2, 2), wb.nn.ReLU(), Root())
    model[0].bias.assign([0, 1])
    with wb.monitor({"net": model}) as m:
        with wb.record() as rec:
            with wb.GradientTape() as tape:
                loss = model[2](model[0](wb.zeros(2))).sum()
            tape.gradient(loss, model.parameters())
            if is_inside:
                m.step(loss, rec)
        if not is_inside:
            m.step(loss, rec)
    assert (m.tape, m.report[0].op, m.nonfinite_module) == (rec, "sqrt", "net.2")


def test_a_traced_step_trains_and_says_what_it_hides(output_of):
    model, optimizer, backward = small_problem()
    runs = []

    @wb.function
    def step():
        loss, _, found = backward()
        optimizer.step(found)
        return loss

    with wb.monitor(model) as m:
        for _ in range(5):
            m.step(loss := step())
            runs.append(loss.item())
    snapshot = output_of(m).snapshot
    assert runs == sorted(set(runs), reverse=True)
    assert (snapshot["activations"], floats(snapshot["layers"][0]["updates"])[-1] > 0) == ([], True)
    assert "inside a wb.function" in snapshot["notes"][0]


def test_modules_are_paged_and_the_output_stays_bounded(output_of, monkeypatch):
    monkeypatch.setattr(measuring, "FIRST_STEPS", 20)
    blocks = {f"{i}{'😀' * 99}": wb.nn.Sequential(wb.nn.Linear(9, 9), Root()) for i in range(24)}
    with wb.monitor(blocks) as m:
        for _ in range(20):
            for block in blocks.values():
                block(wb.random.normal(9))
            m.step(1.0)
    output = output_of(m)
    assert output.size <= 100_000
    last = output.ask("poll", page=2, seen=None)[0]["result"]["snapshot"]
    assert (last["page"]["modules"], len(last["activations"]), last["layers"]) == (72, 8, [])


def test_a_script_is_warned_with_the_report():
    w = wb.Variable([0.0])
    with pytest.warns(RuntimeWarning) as caught, wb.monitor([w], stop_on_nonfinite=True) as m:
        step_on(m, lambda: wb.log(w).sum(), w)
    assert [str(x.message) for x in caught] == [f"The loss is infinite at step 1.\n{m.report}"]
    assert m.report[0].op == "log"


def test_it_can_stop_the_loop_through_a_handler_and_an_inner_monitor():
    def train(m):
        for loss in [1.0, math.inf, 3.0]:
            try:
                m.step(loss)
            except Exception:
                continue

    with (
        pytest.warns(RuntimeWarning, match="(?s)infinite at step 2.*pass the tape") as caught,
        wb.monitor([], stop_on_nonfinite=True) as m,
        wb.monitor([]) as inner,
    ):
        train(m)
    assert caught[0].filename == __file__
    assert (m.count, m.stopped, m.tape) == (2, "The loss is infinite at step 2.", None)
    assert inner.stopped is None


@pytest.mark.parametrize(
    ("error", "state"), [(KeyboardInterrupt, "interrupted"), (ZeroDivisionError, "failed")]
)
def test_an_exception_goes_on_and_ends_it(output_of, error, state):
    with pytest.raises(error), wb.monitor([]) as m:
        raise error
    assert output_of(m).snapshot["state"] == state


def test_scalars_may_skip_steps_or_be_nan(output_of):
    with wb.monitor([]) as m:
        m.step(wb.asarray([3.0]), accuracy=None)
        m.step(np.float32(2), accuracy=wb.asarray(0.5), other=math.nan)
        m.step(1)
    snapshot = output_of(m).snapshot
    np.testing.assert_equal(curve_of(snapshot, "accuracy")[:, 0], [np.nan, 0.5, np.nan])
    assert snapshot["curves"][2]["last"] == {"step": 2, "value": "NaN"}
    assert m.nonfinite_step is None
    assert repr(m).endswith("steps/s, loss 1, accuracy 0.5, other NaN>")


def test_variables_are_named_by_key_then_own_name_then_the_callers_then_position(output_of):
    named, plain, layer = wb.Variable([1.0], name="w"), wb.Variable([]), wb.nn.Linear(1, 1)
    for model, names in [
        ([named, plain, named, wb.Variable([])], ["w", "plain", "3"]),
        (iter([named]), ["w"]),
        (wb.Variable([]), ["model"]),
        ({"a": named, "b": [plain], "c": layer}, ["a", "b.0", "c.weight", "c.bias"]),
        ((layer,), ["0.weight", "0.bias"]),
    ]:
        with wb.monitor(model) as m:
            m.step(0.0)
        assert [layer["name"] for layer in output_of(m).snapshot["layers"]] == names


@pytest.mark.parametrize(("layers", "size", "budget"), [(2, 4096**2, 2**26), (300, 64, 2**14)])
def test_the_norm_and_the_check_cover_gradients_past_the_budget(output_of, layers, size, budget):
    ws = [wb.Variable(wb.ones(1 if i == 0 else size), name=f"w{i}") for i in range(layers)]
    with wb.monitor(ws) as m:
        step_on(m, lambda: sum((w * 2).sum() for w in ws), ws, budget=budget)
        ws[-1][-1] = 0
        step_on(m, lambda: sum(wb.sqrt(w).sum() for w in ws), ws, budget=budget)
    snapshot = output_of(m).snapshot
    total = 2 * math.sqrt(sum(w.size for w in ws))
    assert curve_of(snapshot, "gradient norm")[0, 0] == pytest.approx(total)
    assert floats(snapshot["layers"][1]["ranges"], 2, 2)[0, 1].tolist() == [2, 2]
    assert f"The gradient of w{layers - 1} is infinite at step 2." in repr(m)
    assert snapshot["notes"] == []
    assert m.report[0].message.startswith(f"The gradient of `w{layers - 1}` is infinite.")


def test_each_variable_has_its_latest_gradient_from_the_tape_as_it_was_given(output_of):
    a, b = wb.Variable([3.0]), wb.Variable([4.0])
    with wb.monitor([a, b]) as m, wb.monitor([b]) as inner:
        with wb.GradientTape(persistent=True, budget=0) as tape, wb.GradientTape() as other:
            loss = (a * a + b * b).sum() / 2
        clipped = tape.gradient(loss, a)
        clipped *= 0
        tape.gradient(loss, b)
        other.gradient(loss, [a, b], 100.0)
        m.step(loss, tape)
        inner.step(loss, tape)
    assert [curve_of(output_of(x).snapshot, "gradient norm")[0, 0] for x in (m, inner)] == [5, 4]


def test_it_says_which_gradients_it_lacks_and_draws_no_partial_total(output_of):
    large, small, unused = (wb.Variable(wb.ones(size)) for size in (10_000, 1, 1))
    with wb.GradientTape(budget=0) as early:
        loss = (large * large).sum() + small.sum()
    early.gradient(loss, [large, small, unused])
    with wb.monitor([large, small, unused]) as m:
        m.step(loss, wb.GradientTape())
        assert "after tape.gradient" in output_of(m).snapshot["notes"][0]
        m.step(loss, early)
    snapshot = output_of(m).snapshot
    assert "first at step 2, were taken before the step began" in snapshot["notes"][0]
    assert [floats(layer["norms"])[-1] for layer in snapshot["layers"]] == [
        NOT_KEPT,
        NOT_KEPT,
        ABSENT,
    ]
    assert [curve["name"] for curve in snapshot["curves"]] == ["loss"]


def test_weights_that_are_not_finite_are_marked_on_any_page(output_of):
    ws = [wb.Variable(wb.ones(100), name=f"w{i}") for i in range(40)]
    with wb.monitor(ws) as m:
        m.step(1.0)
        ws[33][:94], ws[35][:], ws[39][0] = math.nan, math.nan, -math.inf
        m.step(1.0)
    output = output_of(m)
    [note] = output.snapshot["notes"]
    assert note == "At step 2, 94% of w33 is NaN or infinite, as is some of 2 other layers."
    assert note in repr(m)
    last = output.ask("poll", page=1, seen=None)[0]["result"]["snapshot"]
    marked = {x["name"]: floats(x["nonfinite"], 2)[-1, 0] for x in last["layers"] if x["nonfinite"]}
    assert marked == pytest.approx({"w33": 0.94, "w35": 1, "w39": 0.01})
    assert (np.asarray(picture.draw(last | {"notes": []})) == picture.NAN).all(-1).any()


@pytest.mark.parametrize("scale", [1, 1e300])
def test_a_noisy_run_that_breaks_late_is_bounded(output_of, monkeypatch, scale):
    monkeypatch.setattr(measuring, "FIRST_STEPS", 64)
    rng = np.random.default_rng(0)
    model = [wb.Variable(np.append(rng.normal(size=50) * scale, np.nan)) for _ in range(32)]
    with wb.monitor(model) as m:
        for step in range(2048):
            a, b, c = rng.normal(size=3) * scale
            m.step(math.nan if step > 1000 and step % 9 == 0 else a, b=b, c=c)
    assert output_of(m).size <= 100_000


@pytest.mark.parametrize(("layers", "scalars", "letter"), [(6, 3, "x"), (100, 100, "😀")])
def test_the_output_is_bounded(output_of, monkeypatch, layers, scalars, letter):
    monkeypatch.setattr(measuring, "FIRST_STEPS", 64)
    rng = np.random.default_rng(0)
    model = {f"{i}{letter * 99}": wb.Variable(rng.normal(size=50)) for i in range(layers)}
    with wb.monitor(model) as m:
        for step in range(512):
            logged = {f"{i}{letter * 99}": rng.normal() for i in range(scalars)}
            m.step(1e4 if step == 300 else math.nan if step % 2 else 1.0, **logged)
    output = output_of(m)
    assert output.size <= 100_000
    assert output.picture().width >= picture.WIDTH
    assert np.nanmax(curve_of(output.snapshot, "loss")) == 1e4
    assert output.snapshot["notes"] == [NativeTraining.no_tape_advice] + [
        "Only the first 24 scalars are kept."
    ] * (scalars > 24)


def test_polls_bring_news_and_other_pages_while_the_monitor_lives(output_of):
    with wb.monitor([wb.Variable([1.0], name=f"w{i}") for i in range(40)]) as m:
        output = output_of(m)
        assert output.ask("poll", page=0, seen=0)[0]["result"]["snapshot"] is None
        m.step(2.0)
        assert output.ask("poll", page=0, seen=0)[0]["result"]["snapshot"]["count"] == 1
    last = output.ask("poll", page=1, seen=1)[0]["result"]["snapshot"]
    assert last["state"] == "finished"
    assert [layer["name"] for layer in last["layers"]] == [f"w{i}" for i in range(32, 40)]
    assert "no page 2 of 40 layers" in output.ask("poll", page=2, seen=None)[0]["error"]
    del m
    assert "no longer holds" in output.ask("poll", page=0, seen=None)[0]["error"]


def test_a_page_that_missed_the_end_can_ask_for_the_last_output(output_of):
    with wb.monitor([]) as m:
        output = output_of(m)
        assert output.snapshot["live"]
        assert output.ask("output", only_final=True)[0]["result"]["output"] is None
        m.step(2.0)
    last = output.ask("output", only_final=True)[0]["result"]["output"]["data"][MIME_TYPE]
    assert (last["id"], last["count"], last["live"]) == (output.snapshot["id"], 1, False)


def test_bad_input_is_named_and_logs_nothing():
    for arguments, error, message in [
        ([wb.ones(2)], TypeError, "needs a Module or Variables, not Tensor"),
        ([{"n": wb.Variable(1)}], TypeError, "n is int64"),
        ([[], 2.5], ValueError, "steps is how many steps to expect, not 2.5"),
        ([[], -1], ValueError, "not -1"),
    ]:
        with pytest.raises(error, match=message):
            wb.monitor(*arguments)
    with wb.monitor([]) as m:
        with pytest.raises(ValueError, match=r"the loss has the shape \(2,\)"):
            m.step(wb.ones(2))
        with pytest.raises(TypeError, match="phase must be a real number, not str"):
            m.step(1.0, phase="3")
        with pytest.raises(TypeError, match="needs the GradientTape or a Recording, not list"):
            m.step(1.0, [wb.ones(2)])
    assert m.count == 0
    with pytest.raises(RuntimeError, match="call it inside"):
        m.step(1.0)
    with pytest.raises(RuntimeError, match="watches one block"):
        m.__enter__()


def test_a_script_loads_nothing_of_jupyter():
    script = """if True:
        import sys, workbench as wb
        with wb.monitor(wb.nn.Linear(2, 2), steps=2) as m:
            m.step(0.25)
        print(m, [name for name in ("IPython", "PIL", "comm") if name in sys.modules])
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("<Monitor finished at step 1 of 2, ")
    assert printed.endswith("steps/s, loss 0.25> []\n")


def test_the_stored_snapshot_is_drawn_and_new_ones_have_its_fields(output_of):
    old = json.loads((Path(__file__).parent / "samples" / "monitor.v1.json").read_text())
    pixels = np.asarray(picture.draw(old))
    for colour in [picture.ACCENT, picture.BAND, picture.NAN]:
        assert (pixels == colour).all(axis=-1).any()
    with wb.monitor([wb.Variable([1.0])]) as m:
        m.step(math.nan)
    new = output_of(m).snapshot
    for part in [lambda x: x, lambda x: x["curves"][0], lambda x: x["layers"][0]]:
        assert part(new).keys() >= part(old).keys()
