"""Another framework's ops get findings in that framework's words, and open in the views."""

from types import SimpleNamespace

import numpy as np
import pytest
from toy import Array, Toy

import workbench as wb
from workbench._adapters import training
from workbench._recording.builder import Builder
from workbench._views.base.protocol import MIME_TYPE


@pytest.fixture
def toy():
    return Toy()


def finding_of(toy, loss):
    toy.backward(loss)
    (finding,) = wb.explain(toy.finish())
    assert "wb." not in finding.message
    return finding


def snapshot(recording, view):
    data, _ = wb.show(recording, view)._repr_mimebundle_()
    assert "image/png" in data
    return data[MIME_TYPE]


def test_a_logarithm_is_blamed_at_the_users_line_and_its_namesake_is_not(toy):
    logged = toy.log(toy.weight([1, -2], "w"))
    finding = finding_of(toy, toy.total(toy.ln(logged)))
    assert (finding.kind, finding.op, finding.index) == ("nonfinite", "toy.ln", (1,))
    assert finding.file == __file__
    assert "finding = finding_of(toy, toy.total(toy.ln(logged)))" in finding.message
    assert (
        "is -2, which has no real logarithm. Keep it positive, with `toy.clip(" in finding.message
    )


def test_the_divisor_is_found_by_its_role(toy):
    divisor = toy.array([4, 0])
    finding = finding_of(toy, toy.total(toy.into(divisor, toy.weight([0, 3], "w"))))
    assert "At element [1], its inputs are 0 and 3: a division by zero." in finding.message
    assert "to the divisor, or hold it off zero with `toy.clip`" in finding.message
    assert finding._exhibit.value == divisor.id


def test_only_the_selected_branch_is_blamed(toy):
    w, take_root = toy.weight([-1, 4], "w"), toy.array([True, False])
    toy.total(toy.pick(toy.ln(w), toy.root(w), take_root))
    assert [finding.op for finding in wb.explain(toy.finish())] == ["toy.root"]


@pytest.mark.parametrize("others", [[], ["grow", "ramp"]])
def test_a_rule_is_blamed_without_being_run_again(toy, others):
    y = toy.root(w := toy.weight([4, 0], "w"))
    for op in others:
        y = toy.plus(y, getattr(toy, op)(w))
    finding = finding_of(toy, toy.total(y))
    assert (finding.op, finding.index) == ("toy.root", (1,))
    assert "Element [1] of its input is 0, where the slope is infinite." in finding.message


def test_a_bad_parameter_has_the_frameworks_advice(toy):
    finding = finding_of(toy, toy.total(toy.weight([1, np.nan], "w")))
    assert "Element [1] of `w` was already NaN" in finding.message
    assert "under `toy.monitor`" in finding.message


def test_a_softmax_has_its_axis_under_another_name(toy):
    scores = toy.plus(toy.weight(np.ones((2, 2)), "w"), toy.array([[0, -np.inf]] * 2))
    finding = finding_of(toy, toy.total(toy.normalize(scores, dim=0)))
    assert "Row [:, 1] of the scores is all -inf" in finding.message


def layers(toy, activation, bias, scale, depth):
    rng = np.random.default_rng(0)
    h = toy.array(rng.normal(size=(16, 32)))
    for i in range(depth):
        w = toy.weight(scale * rng.normal(size=(32, 32)) / 4, f"w{i}")
        h = activation(toy.affine(toy.weight(np.full(32, bias), f"b{i}"), w, h))
    return toy.total(toy.affine(toy.array([0]), toy.weight(np.ones((32, 1)), "last"), h))


def test_dead_units_are_found_behind_a_product_with_a_bias(toy):
    finding = finding_of(toy, layers(toy, toy.ramp, bias=-50, scale=1, depth=1))
    assert finding.message.startswith("32 of 32 units are dead in the layer of `w0`.")
    assert "`toy.leaky_relu`" in finding.message


def test_an_exploding_gradient_is_put_down_to_the_weights(toy):
    finding = finding_of(toy, layers(toy, toy.ramp, bias=0, scale=5, depth=8))
    assert (finding.kind, finding.op) == ("exploding", "toy.affine")
    assert "through the weights in toy.affine" in finding.message


def test_a_healthy_network_has_no_findings(toy):
    toy.backward(layers(toy, toy.ramp, bias=0, scale=1, depth=8))
    assert list(wb.explain(toy.finish())) == []


def test_an_op_is_not_taken_for_ours_of_that_name(toy):
    toy.backward(layers(toy, toy.relu, bias=0, scale=0, depth=1))
    assert "units are dead" not in repr(wb.explain(toy.finish()))


def test_a_module_is_not_taken_for_our_function_of_that_name(toy):
    finding = finding_of(toy, toy.total(toy.ln(toy.weight([-1], "w"), module="inv")))
    assert [scope.name for scope in toy.finish().nodes[finding.node].scope] == ["inv"]
    assert finding.op == "toy.ln"


@pytest.mark.parametrize(
    ("loss", "cause", "words"),
    [
        (lambda toy, w: toy.freeze(w), "stop_gradient", "The path is cut at toy.freeze"),
        (lambda toy, w: toy.array(toy.unwrap(w)), "left_runtime", "Keep the toy array."),
        (lambda toy, w: toy.array([1]), "unused", "Toy finds it unused. Ask toy."),
    ],
)
def test_a_missing_gradient(toy, loss, cause, words):
    finding = finding_of(toy, toy.total(loss(toy, toy.weight([1], "w"))))
    assert (finding.kind, finding.cause) == ("disconnected", cause)
    assert words in finding.message


def test_an_update_is_not_taken_for_a_loss(toy):
    toy.descend(toy.weight([1], "w"), toy.array([np.nan]))
    assert list(wb.explain(toy.finish())) == []


def train(toy):
    data = toy.array([1, 2], "data")
    for _ in range(2):
        there = toy.send(toy.log(data), to="toy:0")
        toy.backward(toy.total(toy.into(there, toy.weight([3, 4], "w"))))


@pytest.fixture(params=["alone", "mixed", "saved"])
def trained(request, tmp_path):
    if request.param == "alone":
        train(toy := Toy())
        return toy.finish()
    with wb.record() as recording:
        wb.grad(lambda x: wb.log(x).sum())(wb.ones(2))
        train(Toy(Builder.extending(recording)))
    wb.save(tmp_path / "mixed.wb", recording)
    return recording if request.param == "mixed" else wb.load(tmp_path / "mixed.wb")


def test_the_graph_draws_a_read_as_its_parameter(trained):
    boxes = {(box["kind"], box["label"]) for box in snapshot(trained, "graph")["boxes"]}
    assert {("variable", "w"), ("op", "toy.into")} <= boxes
    assert ("op", "toy.fetch") not in boxes


def test_the_tape_steps_through_each_pass_without_rules(trained):
    (latest,) = snapshot(trained, "tape")["passes"]
    assert latest["count"] == 2 + any(node.op == "log" for node in trained.nodes)
    total, into = latest["steps"]
    assert (total["op"], into["op"]) == ("toy.total", "toy.into")
    assert "= toy.into(there, w)" in into["call"]
    assert into["definition"] is None
    assert into["problem"] == "toy.into cannot be run again, so its rule is not shown."
    (outgoing,) = into["outgoing"]
    assert (outgoing["quantity"]["symbol"], outgoing["formula"]) == ("∂L/∂w", None)
    assert latest["contents"][outgoing["quantity"]["key"]]["summary"]["min"] == 0.5


def test_placement_follows_data_through_its_views(trained):
    (repeat,) = snapshot(trained, "placement")["overview"]["repeats"]
    assert repeat["headline"] == "`data` crosses twice from cpu:0 to toy:0, unchanged."
    assert repeat["advice"] == 'Copy it once, with `data.send("toy:0")`, and keep the copy.'


def test_each_finding_in_a_mixed_recording_has_the_words_of_its_own_node():
    with wb.record() as recording:
        wb.log(wb.asarray([-1.0]))
        toy = Toy(Builder.extending(recording))
        toy.ln(toy.log(toy.array([-1])))
    ours, theirs = wb.explain(recording)
    assert (ours.op, theirs.op) == ("log", "toy.ln")
    assert "`wb.clip(x, 1e-12)`" in ours.message
    assert "`toy.clip(x, 1e-12)`" in theirs.message


def test_a_parameter_is_named_after_the_users_variable_for_its_module(toy, monkeypatch):
    class Layer:
        weight = toy.weight([1, 2], "weight")

    def qualified_names(recording, modules):
        read = recording.nodes[recording.values[Layer.weight.id].producer]
        (name,) = modules
        return {read.inputs[0]: f"{name}.weight"}

    framework = SimpleNamespace(
        module_type=Layer, parameter_type=Array, qualified_names=qualified_names
    )
    monkeypatch.setattr(training, "FRAMEWORKS", [*training.FRAMEWORKS, framework])
    layers = [Layer()]
    toy.backward(toy.total(toy.freeze(layers[0].weight)))
    (finding,) = wb.explain(toy.finish())
    assert finding.message.startswith("The gradient of `layers[0].weight` is None.")
