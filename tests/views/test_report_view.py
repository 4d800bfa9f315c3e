"""What a notebook receives for a report, and what the kernel answers for it."""

import base64
import gc
import math
import weakref

import numpy as np
import pytest

import workbench as wb
from workbench._views.base import palette
from workbench._views.base.view import OUTPUT_BYTES
from workbench._views.report import picture as report_picture


def root_of_zero(size=4, **options):
    w = wb.Variable(wb.arange(size, dtype=wb.float32) - 2, name="w")
    with wb.GradientTape(**options) as tape:
        loss = wb.sqrt(w * w).sum()
    tape.gradient(loss, w)
    return tape


def sigmoids(depth):
    w = wb.Variable(np.array([[0.5]]), name="w")
    h = start = wb.Variable(np.array([[1.0]]), name="start")
    with wb.GradientTape(persistent=True) as tape:
        for _ in range(depth):
            h = wb.nn.sigmoid(h @ w)
        loss = h.sum()
    tape.gradient(loss, start)
    return tape, loss, start


def ask_exhibit(output, method="open", **args):
    subject = {
        key: output.snapshot["findings"][0]["exhibit"][key] for key in ("id", "part", "stamp")
    }
    return output.ask("exhibit", method=method, args=args, **subject)


def has_colour(picture, colour):
    return (np.asarray(picture) == colour).all(axis=-1).any()


def test_a_report_displays_as_its_words_with_its_tensor_and_its_steps(output_of):
    tape = root_of_zero()
    report = wb.explain(tape)
    output = output_of(report)
    assert output.data.keys() == report._repr_mimebundle_()[0].keys()
    assert output.data["text/plain"] == repr(report)
    assert has_colour(report_picture.draw(output.snapshot), palette.NAN)

    [finding] = output.snapshot["findings"]
    assert finding["headline"] == "The gradient of `w` is NaN."
    assert finding["place"]["source"] == "loss = wb.sqrt(w * w).sum()"
    exhibit = finding["exhibit"]
    assert (exhibit["role"], exhibit["index"]) == ("input", [2])
    saved = np.frombuffer(base64.b64decode(exhibit["saved"]["tile"]["data"]), np.float32)
    assert saved.tolist() == [4, 1, 0, 1]
    assert finding["node"] in [x["node"] for x in output.snapshot["tape"]["passes"][0]["steps"]]


def test_the_kernel_answers_while_the_tape_lives_though_the_report_is_gone(output_of):
    tape = root_of_zero(100_000)
    output, recording = output_of(wb.explain(tape)), weakref.ref(tape.recording)
    _, [cells] = ask_exhibit(output, "tile", region=[[0, 1], [1, 4]], centre=0)
    assert np.frombuffer(cells, np.float32).tolist() == [1, 0, 1]
    for view in ("tape", "graph"):
        assert output.ask(view, method="open", args={})[0]["result"]["kind"] == view

    del tape
    gc.collect()
    assert recording() is None
    assert "no longer holds" in ask_exhibit(output)[0]["error"]


def test_a_widget_keeps_the_tape_until_it_is_closed():
    tape = root_of_zero()
    widget, recording = wb.show(wb.explain(tape)).widget(), weakref.ref(tape.recording)
    del tape
    gc.collect()
    assert recording().key == widget._snapshot["recording"]
    widget.close()
    assert recording() is None


def test_a_later_gradient_is_never_shown_in_place_of_the_one_explained(output_of):
    tape, loss, start = sigmoids(12)
    report = wb.explain(tape)
    output = output_of(report)
    assert ask_exhibit(output)[0]["result"]["shape"] == [1, 1]
    assert "saved" in output.snapshot["findings"][0]["exhibit"]
    tape.gradient(loss, start, output_gradients=wb.ones_like(loss) * 3)
    again = output_of(report)
    assert "saved" not in again.snapshot["findings"][0]["exhibit"]
    assert "tape" not in again.snapshot
    for shown in (output, again):
        assert "another pass" in ask_exhibit(shown)[0]["error"]
        for view in ("tape", "graph"):
            assert "another pass" in shown.ask(view, method="open", args={})[0]["error"]


@pytest.mark.parametrize("depth", [12, 200])
def test_the_chart_splits_the_gains_between_slopes_and_weights(output_of, depth):
    report = wb.explain(sigmoids(depth)[0])
    output = output_of(report)
    chart, gains = output.snapshot["findings"][0]["chart"], report[0].gains
    assert len(chart["stops"]) <= 101
    assert chart["stops"][-1] == len(gains)
    whole = np.sum(list(chart["shares"].values()), axis=0)
    expected = np.append(0, np.log10(gains).cumsum())[chart["stops"]]
    np.testing.assert_allclose(whole, expected, atol=0.01)
    products = report[0]._factors.count("weights")
    assert chart["shares"]["weights"][-1] == pytest.approx(products * math.log10(0.5), abs=0.01)
    for factor in ("slope", "weights"):
        assert has_colour(report_picture.draw(output.snapshot), report_picture.COLOURS[factor])


def test_an_op_that_cuts_the_path_has_no_step_to_open(output_of):
    w = wb.Variable([1.0, 2.0], name="w")
    with wb.GradientTape() as tape:
        loss = wb.stop_gradient(w * w).sum()
    tape.gradient(loss, w)
    [finding] = output_of(wb.explain(tape)).snapshot["findings"]
    assert (finding["op"], finding["has_step"]) == ("stop_gradient", False)


def test_a_step_inside_a_call_comes_with_the_name_of_the_call(output_of):
    x = wb.Variable([[3e38, 3e38]])
    with wb.GradientTape() as tape:
        loss = wb.nn.linear(x, wb.ones((1, 2))).sum()
    tape.gradient(loss, x)
    [finding] = output_of(wb.explain(tape)).snapshot["findings"]
    assert (finding["called"], finding["op"]) == ("linear", "matmul")


def test_a_calm_report_says_what_it_could_not_check(output_of):
    snapshot = output_of(wb.explain(root_of_zero(budget=0))).snapshot
    assert "The tape has a budget of 0" in snapshot["unchecked"]
    with wb.GradientTape() as tape:
        wb.Variable(1.0) * 2
    snapshot = output_of(wb.explain(tape)).snapshot
    assert snapshot["headline"].startswith("Nothing wrong")
    assert (snapshot["count"], snapshot["findings"]) == (0, [])


def test_any_number_of_findings_with_any_names_fit_an_output(output_of):
    sources = [wb.Variable(wb.ones(5000), name="\N{DRAGON}" * 200 + str(i)) for i in range(300)]
    lines = [f"loss = loss + wb.stop_gradient(sources[{i}]).sum()" for i in range(len(sources))]
    variables = {"wb": wb, "sources": sources, "loss": 0}
    with wb.GradientTape() as tape:
        exec("\n".join(lines), variables)
    tape.gradient(variables["loss"], sources)
    output = output_of(wb.explain(tape))
    assert output.size <= OUTPUT_BYTES
    assert output.snapshot["count"] == 300 > len(output.snapshot["findings"]) > 10
    assert output.picture().width >= 500
