"""The tape view's steps, as the browser receives them."""

import base64
import gc
import json
import weakref
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._views.base import registry
from workbench._views.base.protocol import MIME_TYPE
from workbench._views.tape import picture

SAMPLE = Path(__file__).parent / "samples" / "tape.v1.json"


class Steps:
    """One pass of a tape view's output."""

    def __init__(self, subject, which=0):
        self.data, _ = wb.show(subject, view="tape")._repr_mimebundle_()
        text = json.dumps(self.data, allow_nan=False)
        assert len(text) <= 100_000
        self.subject, self.snapshot = subject, json.loads(text)[MIME_TYPE]
        self.saved = self.snapshot["passes"][which]

    def ask(self, method, /, **args):
        args |= {name: self.saved[name] for name in ("mode", "stamp", "index")}
        request = {"view": self.snapshot["id"], "method": method, "args": args}
        response, self.buffers = registry.respond(request)
        response = json.loads(json.dumps(response, allow_nan=False))
        return response.get("result") or response["error"]

    def __getitem__(self, number):
        answer = self.ask("step", number=range(self.saved["length"])[number], checked=True)
        self.contents = answer["contents"]
        return answer["step"]

    def turn_to(self, index):
        self.saved = self.ask("pass", wanted=index)["pass"]
        return self

    def of(self, op):
        return next(step for step in self if step["op"] == op)

    def held(self, key):
        """A number as it is written, the elements of a tensor, or None."""
        content = self.contents[key]
        if not isinstance(content, dict):
            return content
        cells = np.frombuffer(base64.b64decode(content["tile"]["data"]), content["dtype"])
        return cells.reshape(content["shape"]).tolist()

    def told(self, step):
        return [
            (x["quantity"]["symbol"], x["formula"], x["worked"], self.held(x["quantity"]["key"]))
            for x in step["outgoing"]
        ]


def taped(f, *values, **options):
    variables = [wb.Variable(x, name=name) for x, name in zip(values, "abc", strict=False)]
    with wb.GradientTape(**options) as tape:
        target = f(*variables)
    tape.gradient(target, variables)
    return tape


def lecture(a, b):
    product = a * b
    total = product + a
    loss = wb.square(total)
    return loss  # noqa: RET504


def verdicts(steps):
    return {x["check"]["verdict"] for step in steps for x in step["outgoing"]}


def test_a_scalar_tape_is_worked_out_in_the_users_names():
    steps = Steps(taped(lecture, 2.0, -3.0))
    calls = ["loss = total²", "total = product + a", "product = a · b"]
    assert [step["call"] for step in steps] == calls
    last = steps[2]
    assert last["place"]["source"] == "product = a * b"
    assert [(x["symbol"], steps.held(x["key"])) for x in last["incoming"] + last["saved"]] == [
        ("g", "-8"),
        ("a", "2"),
        ("b", "-3"),
    ]
    assert steps.told(last) == [
        ("∂L/∂a", "g · b", "(−8) · (−3)", "24"),
        ("∂L/∂b", "g · a", "(−8) · 2", "-16"),
    ]
    assert steps[1]["saved"] == []
    assert steps.saved["steps"] == list(steps)
    assert steps.saved["chart"]["sizes"] == [[0, 1], [1, 8], [2, 8]]


def test_numbers_are_the_shortest_text_that_reads_back():
    steps = Steps(taped(lambda a, b: a * b + a, 123456792.0, 1 / 3))
    last = steps[-1]
    assert [steps.held(x["key"]) for x in last["saved"]] == ["123456792", "0.33333334"]
    assert steps.told(last)[0][2:] == ("1 · 0.33333334", "0.33333334")
    assert steps.held(last["outgoing"][0]["sum"]["total"]) == "1.3333334"
    (outgoing,) = Steps(taped(wb.log2, 1.0))[0]["outgoing"]
    assert outgoing["formula"] == "g / (a · log(2))"


def test_terms_add_up_at_a_shared_input():
    steps = Steps(taped(lecture, 2.0, -3.0))
    for number, operand, position, so_far in [(1, 1, 0, "-8"), (2, 0, 1, "16")]:
        added = steps[number]["outgoing"][operand]["sum"]
        assert [(x["step"], x["size"]) for x in added["terms"]] == [(1, "-8"), (2, "24")]
        assert (added["position"], added["count"], added["seeded"]) == (position, 2, False)
        assert (steps.held(added["so_far"]), steps.held(added["total"])) == (so_far, "16")
    assert steps[2]["outgoing"][1]["sum"] is None


def test_an_op_that_takes_one_value_twice_gives_two_terms():
    steps = Steps(taped(lambda a: a * a, 3.0))
    step = steps[0]
    assert steps.told(step) == [("∂L/∂a", "g · a", "1 · 3", "3")] * 2
    assert [steps.held(x["sum"]["so_far"]) for x in step["outgoing"]] == ["3", "6"]


def test_a_value_that_is_also_a_target_says_so():
    steps = Steps(taped(lambda a: [square := a * a, 500 * square], 3.0))
    added = steps[0]["outgoing"][0]["sum"]
    assert (steps.held(added["so_far"]), steps.held(added["total"])) == ("500", "501")
    assert added["seeded"]


def test_matrices_and_broadcasting():
    steps = Steps(
        taped(lambda a, b, c: (a @ b + c).sum(), [[1.0, 2], [3, 4]], [[0.5, -1], [1, 1]], [0.0, 0])
    )
    assert steps.told(steps.of("matmul")) == [
        ("∂L/∂a", "g @ bᵀ", None, [[-0.5, 2], [-0.5, 2]]),
        ("∂L/∂b", "aᵀ @ g", None, [[4, 4], [6, 6]]),
    ]
    assert steps.told(steps.of("add"))[1] == ("∂L/∂c", "sum(g, axis=0)", None, [2, 2])


@pytest.mark.parametrize(
    ("f", "formula", "saved"),
    [
        (wb.exp, "g · v₂", ["v₂"]),
        (wb.log, "g / a", ["a"]),
        (wb.tanh, "g · (1 − v₂²)", ["v₂"]),
        (wb.nn.sigmoid, "g · v₂ · (1 − v₂)", ["v₂"]),
        (lambda a: 1 - a, "−g", []),
    ],
)
def test_a_step_lists_the_values_that_its_formula_reads(f, formula, saved):
    step = Steps(taped(lambda a: [f(a)], 0.5))[0]
    assert (step["outgoing"][0]["formula"], [x["symbol"] for x in step["saved"]]) == (
        formula,
        saved,
    )


def test_two_values_of_one_name_get_two_symbols():
    def f(g):
        for _ in range(2):
            g = wb.exp(g)
        return g

    assert Steps(taped(f, 0.0))[0]["call"] == "g₃ = exp(g₂)"


def test_a_value_with_no_name_has_one_symbol_at_every_step():
    steps = Steps(taped(lambda a: [wb.exp(wb.sin(a))], 0.0))
    assert [step["call"] for step in steps] == ["v₃ = exp(v₂)", "v₂ = sin(a)"]


def zoo(a, b):
    images = wb.nn.conv2d(a.reshape(1, 1, 4, 4), b.reshape(4, 1, 2, 2))
    pooled = wb.nn.max_pool2d(wb.nn.gelu(images), 2).reshape(2, 2)
    first, second, *_ = wb.unstack(wb.nn.layer_norm(a, b[0], b[1]))
    mixed = wb.concat([first * second, wb.sort(a[[2, 0, 2], 1]), wb.abs(wb.fft.fft(b[0]))])
    solved = wb.linalg.solve(a, b).astype(wb.float16).astype(wb.float32)
    picked = wb.where(a > 0, a**2, wb.cumprod(b, axis=1)).max(axis=0)
    labels = wb.asarray([0, 1])
    return wb.nn.cross_entropy(pooled, labels) + mixed.var() + solved.mean() + picked.prod()


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_every_step_of_many_kinds_of_op_has_a_rule_that_checks(mode):
    a, b, da, db = np.random.default_rng(0).normal(size=(4, 4, 4)).astype(np.float32)
    with wb.record() as recording:
        wb.grad(zoo, (0, 1))(a, b) if mode == "reverse" else wb.jvp(zoo, (a, b), (da, db))
    steps = Steps(recording)
    assert steps.saved["mode"] == mode
    assert steps.saved["length"] > 40
    for step in steps:
        assert (step["problem"], step["unchecked"]) == (None, None), step["op"]
        assert verdicts([step]) == {"agrees"}, step
        assert None not in steps.contents.values()
        assert not any(x["sum"] and x["sum"]["seeded"] for x in step["outgoing"])


def test_the_check_tells_a_wrong_rule_from_a_kink_and_a_pole():
    cube = wb.register_op("miscounted_cube", lambda x: x**3, gradient=lambda g, y, x: g * 2 * x * x)
    check = Steps(taped(cube, 2.0)).ask("check", number=0)["step"]["outgoing"][0]["check"]
    assert check == {"verdict": "differs", "rule": "8", "differences": "12"}
    assert verdicts(Steps(taped(wb.nn.relu, 0.0))) == {"kink"}
    assert verdicts(Steps(taped(wb.sqrt, 0.0))) == {"nonfinite"}
    assert verdicts(Steps(taped(wb.log, 1e-6))) == {"agrees"}


def counted_root(calls):
    """Its gradient at 0 is infinite, which the graph's findings look into."""

    def forward(x):
        calls.append("forward")
        return np.sqrt(x)

    def gradient(g, y, x):
        calls.append("gradient")
        return g / (2 * y)

    return wb.register_op("counted_root", forward, gradient=gradient)


def root_on_a_custom_device(calls):
    class Counting(wb.CustomDevice):
        def execute(self, op, *inputs):
            calls.append(op.name)
            return super().execute(op, *inputs)

    device = Counting()
    return lambda x: wb.sqrt(x.to_device(device)).to_device("cpu")


@pytest.mark.parametrize("make_root", [counted_root, root_on_a_custom_device])
def test_no_user_code_runs_until_a_check_is_asked_for(make_root, tmp_path):
    calls = []
    root = make_root(calls)
    tape = taped(lambda a: (root(a) + a * 3).sum(), [0.0, 4.0])
    calls.clear()
    steps = Steps(tape)
    withheld = [step for step in steps if step["problem"]]
    assert steps.snapshot["graph"]["findings"][0]["kind"] == "nonfinite"
    for view in ("graph", "tape"):
        wb.show(tape, view).save(tmp_path / "page.html")
    assert calls == []
    assert withheld
    assert all(step["needs_user_code"] for step in withheld)
    assert steps.of("multiply")["outgoing"][0]["formula"] is not None

    checked = steps.ask("check", number=withheld[-1]["number"])["step"]
    assert (checked["problem"], checked["needs_user_code"]) == (None, False)
    assert checked["outgoing"][0]["check"] is not None
    assert calls


def test_ops_that_we_wrote_in_python_show_their_rules_at_once():
    steps = Steps(taped(lambda a: wb.linalg.inv(a).sum(), [[2.0, 0.0], [1.0, 3.0]]))
    assert [step["problem"] for step in steps] == [None] * steps.saved["length"]


def test_forward_mode_shows_the_same_way():
    a, b = wb.asarray(2.0), wb.asarray(-3.0)
    with wb.record() as recording, wb.ForwardAccumulator([a, b], [1.0, 0.5]):
        lecture(a, b)
    steps = Steps(recording)
    assert [step["op"] for step in steps] == ["multiply", "add", "square"]
    first = steps[0]
    assert [(x["symbol"], steps.held(x["key"])) for x in first["incoming"]] == [
        ("da", "1"),
        ("db", "0.5"),
    ]
    assert steps.told(first) == [("dproduct", "da · b + db · a", "1 · (−3) + 0.5 · 2", "-2")]


def test_a_loaded_recording_has_the_same_steps(tmp_path):
    tape = taped(lecture, 2.0, -3.0)
    wb.save(tmp_path / "tape.wb", tape.recording)
    assert list(Steps(wb.load(tmp_path / "tape.wb"))) == list(Steps(tape))


def test_past_the_budget_the_rule_still_shows_but_no_made_up_value():
    steps = Steps(taped(lambda a, b: (a * b).sum(), wb.ones(100), wb.ones(100), budget=0))
    step = steps.of("multiply")
    assert steps.told(step) == [("∂L/∂a", "g · b", None, None), ("∂L/∂b", "g · a", None, None)]
    assert "cannot be checked" in step["unchecked"]
    assert steps.saved["chart"]["unknown"] == 2


def test_a_custom_gradient_shows_its_numbers_and_says_why_it_has_no_formula():
    halved = wb.custom_gradient(lambda x: (x * 1, lambda g: g / 2))
    steps = Steps(taped(halved, 3.0))
    assert steps.told(steps[0]) == [("∂L/∂a", None, None, "0.5")]
    assert "your own gradient function" in steps[0]["problem"]


def test_a_custom_gradient_is_called_by_its_name_and_is_never_run_to_be_looked_at():
    calls = []

    @wb.custom_gradient
    def clipped(x):
        return x, lambda g: calls.append(g) or g.clip(-1, 1)

    steps = Steps(taped(lambda a: [5 * clipped(a)], 3.0, persistent=True))
    assert (steps[1]["call"], steps[1]["lacking"]) == ("v₃ = clipped(a)", False)
    assert steps.told(steps[1]) == [("∂L/∂a", None, None, "1")]

    steps = Steps(taped(lambda a: 5 * clipped(a) + a, 3.0))
    added = steps.of("custom_gradient")["outgoing"][0]["sum"]
    assert [term["size"] for term in added["terms"]] == ["1", None]
    assert (steps.held(added["total"]), len(calls)) == ("2", 2)


def test_a_step_lacks_values_only_if_neither_memory_nor_disk_had_room(monkeypatch):
    def rnn(h, w):
        for _ in range(20):
            h = wb.tanh(h * w)
        return h.sum()

    inputs = wb.ones(20_000), 0.9
    assert not any(step["lacking"] for step in Steps(taped(rnn, *inputs, budget=2**20)))
    monkeypatch.setenv("WORKBENCH_SPILL_BYTES", "0")
    steps = Steps(taped(rnn, *inputs, budget=2**20))
    assert (steps[1]["lacking"], steps[-1]["lacking"]) == (True, True)
    assert "Temporary files may take 0 bytes" in steps.snapshot["advice"]


def test_the_chart_puts_branches_at_one_depth():
    steps = Steps(taped(lambda a, b: 2 * wb.exp(a) + 8 * wb.sin(b), 1.0, 1.0))
    assert [(step["op"], step["depth"]) for step in steps] == [
        ("add", 0),
        ("multiply", 1),
        ("sin", 2),
        ("multiply", 1),
        ("exp", 2),
    ]
    chart = steps.saved["chart"]
    assert [(chart["depths"][str(step)], size) for step, size in chart["sizes"]] == [
        (0, 1),
        (1, 1),
        (2, 8),
        (2, 2),
    ]


@pytest.mark.parametrize("rate", [0, 1])
def test_each_backward_pass_of_a_loop_has_its_own_steps_and_sums(rate):
    w = wb.Variable(2.0, name="w")
    with wb.record() as recording:
        for x in (3.0, 5.0, 7.0):
            with wb.GradientTape() as tape:
                loss = w * x + w
            gradient = tape.gradient(loss, w)
            if rate:
                w -= rate * gradient
    steps = Steps(recording)
    assert [steps.saved[key] for key in ("index", "count", "mixed")] == [2, 3, False]
    for index, total in enumerate(["4", "6", "8"]):
        assert [step["op"] for step in steps.turn_to(index)] == ["add", "multiply"]
        added = steps[1]["outgoing"][0]["sum"]
        assert (added["count"], steps.held(added["total"]), added["seeded"]) == (2, total, False)
    first = next(node.index for node in recording.nodes if node.op == "multiply")
    found = steps.ask("find", node=first, value=None)
    assert (found["number"], found["pass"]["index"]) == (1, 0)


def test_passes_through_the_same_ops_are_said_to_be_mixed():
    with wb.record() as recording:
        wb.jacobian(lambda x: wb.sin(x * x))(wb.ones(2))
    assert [Steps(recording).saved[key] for key in ("count", "mixed")] == [1, True]


def test_passes_whose_rules_run_no_op_are_told_apart():
    with wb.record() as recording:
        for _ in range(2):
            wb.grad(lambda x: x + 1)(1.0)
    assert [Steps(recording).saved[key] for key in ("count", "length")] == [2, 1]


def test_a_tape_over_other_passes_has_only_its_own():
    tape = taped(lambda a: sum(wb.grad(f)(a * a) * a for f in (wb.sin, wb.cos)), 1.0)
    assert [Steps(tape).saved[key] for key in ("count", "mixed")] == [1, False]


def test_a_long_tape_keeps_its_extremes_and_any_step_can_be_had():
    def chain(a, b):
        for i in range(50_000):
            a = a * {20_000: 1e-6, 20_001: 1e6}.get(i, 1.0) + b
        return a

    steps = Steps(taped(chain, 1.0, 0.0, budget=1 << 27))
    chart = steps.saved["chart"]["sizes"]
    assert (steps.saved["length"], len(chart) <= 240) == (100_000, True)
    spike, size = max(chart, key=lambda point: point[1])
    assert (size, steps.held(steps[spike]["incoming"][0]["key"])) == (1e6, "1e6")
    added = steps[spike]["outgoing"][1]["sum"]
    assert (added["count"], added["position"], added["so_far"]) == (50_000, 29_999, None)
    assert [term["size"] for term in added["terms"]] == ["1", "1", "1", "1e6", "1", "1"]
    assert steps.ask("find", node=steps[77_777]["node"], value=None) == {"number": 77_777}


def test_the_chart_marks_zeros_and_nans():
    chart = Steps(taped(lambda a: wb.sqrt(a * 1 + 0) * 0, 0.0)).saved["chart"]
    assert (chart["sizes"], chart["zeros"], chart["nonfinite"]) == ([[0, 1]], [1], [2, 3])


def test_a_wide_op_lists_a_few_operands():
    step = Steps(taped(lambda a: wb.concat([a * i for i in range(500)]), [1.0]))[0]
    assert (len(step["outgoing"]), step["unlisted"]) == (6, 494)
    steps = Steps(taped(lambda a: [wb.unstack(a)[1] * 3], wb.ones(2000)))
    assert "too many operands or results" in steps[1]["problem"]
    figures = steps.contents[steps[1]["outgoing"][0]["quantity"]["key"]]["summary"]
    assert (figures["max"], figures["zeros"]) == (3, 1999)


def test_a_variable_leads_to_the_step_that_completes_its_gradient():
    tape = taped(lecture, 2.0, -3.0)
    variable = next(value.id for value in tape.recording.values if value.name == "a")
    assert Steps(tape).ask("find", node=None, value=variable) == {"number": 2}


def test_a_backward_op_leads_to_the_step_that_ran_it():
    with wb.record() as recording:
        wb.grad(lambda x: wb.exp(wb.sin(x)))(1.0)
    cos = next(node for node in recording.nodes if node.op == "cos")
    assert Steps(recording).ask("find", node=cos.index, value=cos.outputs[0]) == {"number": 1}


def test_tiles_of_a_term_are_served():
    a = np.random.default_rng(0).normal(size=(300, 300)).astype(np.float32)
    steps = Steps(taped(lambda a: a * a, a))
    key = steps[0]["outgoing"][0]["quantity"]["key"]
    steps.ask("tensor", key=key, method="tile", args={"region": [[7, 8], [0, 4]], "centre": 0})
    assert np.frombuffer(steps.buffers[0], np.float32).tolist() == a[7, :4].tolist()


def test_an_output_never_mixes_two_passes():
    w = wb.Variable(2.0)
    with wb.GradientTape(persistent=True) as tape:
        y = w * w
    tape.gradient(y, w)
    steps = Steps(tape)
    tape.gradient(y, w, output_gradients=5.0)
    assert "display it again" in steps.ask("step", number=0)
    assert Steps(tape).saved["chart"]["sizes"] == [[0, 5]]
    assert "display it again" in steps.ask("step", number=0)


def test_looking_records_nothing_and_holds_nothing():
    steps = Steps(taped(lecture, 2.0, -3.0))
    with wb.record() as recording:
        before = _core.inspection_bytes()
        assert verdicts(Steps(steps.subject)) == {"agrees"}
    assert not recording.nodes
    assert _core.inspection_bytes() <= before
    weak = weakref.ref(steps.subject.recording)
    del steps.subject
    gc.collect()
    assert weak() is None
    assert "no longer holds" in steps.ask("step", number=0)


def test_a_tape_with_no_pass_has_no_steps():
    data, _ = wb.show(wb.GradientTape(), view="tape")._repr_mimebundle_()
    assert data[MIME_TYPE]["passes"] == []


def test_the_view_is_chosen_by_name():
    tape = taped(lecture, 2.0, -3.0)
    assert wb.show(tape, view="graph")._repr_mimebundle_()[0][MIME_TYPE]["kind"] == "graph"
    with pytest.raises(ValueError, match="the view is 'graph', 'tape' or 'placement', not 'steps'"):
        wb.show(tape, view="steps")
    with pytest.raises(TypeError, match="of a GradientTape or a Recording, not Tensor"):
        wb.show(wb.ones(2), view="tape")
    assert "no step 3 in a pass of 3" in Steps(tape).ask("step", number=3)


def test_the_stored_snapshot_is_drawn_and_new_ones_have_all_its_fields():
    old, new = json.loads(SAMPLE.read_text()), Steps(taped(lecture, 2.0, -3.0)).snapshot
    assert (np.asarray(picture.draw(old)) == picture.ACCENT).all(axis=-1).any()
    for key in [None, "passes", 0, "steps", 2, "outgoing", 0, "sum"]:
        old, new = (old, new) if key is None else (old[key], new[key])
        assert isinstance(old, list) or new.keys() >= old.keys()
