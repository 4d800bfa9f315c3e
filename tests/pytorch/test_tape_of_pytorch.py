"""Stepping through PyTorch's backward passes: what comes in, what goes out, and how it adds up."""

import subprocess
import sys

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn

from tape_steps import Steps, told  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from workbench._views.tape import picture  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def leaf(*elements):
    return torch.tensor(elements).squeeze().requires_grad_()


def mlp():
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Sequential(nn.Linear(4, 1)))


def sums_at(steps, symbol):
    return [
        x for step in steps for x in step["outgoing"] if x["quantity"]["symbol"] == f"∂L/∂{symbol}"
    ]


def assert_all_adds_up(steps):
    """Every gradient that comes in is the sum of those that went out to its value before."""
    gone_out = {}
    for step in steps:
        for incoming in step["incoming"]:
            if incoming["value"] in gone_out:
                assert_close(steps.tensor(incoming["key"]), gone_out[incoming["value"]])
            else:
                assert step["number"] == 0, told(step)
        for outgoing in step["outgoing"]:
            value, added = outgoing["quantity"]["value"], outgoing["sum"]
            gone_out[value] = gone_out.get(value, 0) + steps.term(outgoing)
            assert not (added and added["seeded"])
            if added and added["so_far"]:
                assert_close(steps.tensor(added["so_far"]), gone_out[value])
            if added and added["position"] + 1 == added["count"]:
                assert_close(steps.tensor(added["total"]), gone_out[value])


def lecture():
    a, b = leaf(2.0), leaf(-3.0)
    with wb.record() as recording:
        product = a * b
        total = product + a
        loss = total**2
        loss.backward()
    return recording


LECTURE = [
    ["loss = total²", "∂L/∂total = g · 2 · total"],
    ["total = product + a", "∂L/∂product = g", "∂L/∂a += g"],
    ["product = a · b", "∂L/∂a += g · b", "∂L/∂b = g · a"],
]


def test_scalars_are_worked_out_in_the_users_names():
    steps = Steps(lecture())
    assert list(map(told, steps)) == LECTURE
    to_a = steps[2]["outgoing"][0]
    assert to_a["worked"] == "(−8) · (−3)"
    assert [term["size"] for term in to_a["sum"]["terms"]] == ["-8", "24"]
    assert steps.tensor(to_a["sum"]["total"]) == 16
    assert steps[2]["place"]["source"] == "product = a * b"


def test_the_check_says_that_it_is_not_offered():
    step = Steps(lecture())[0]
    assert (step["problem"], step["outgoing"][0]["check"]) == (None, None)
    assert "torch.autograd.gradcheck" in step["unchecked"]


def test_the_picture_lists_the_steps():
    steps = Steps(lecture())
    assert "image/png" in steps.data
    assert picture._rows(steps.outline)[-1] == ("", "dL/db = g * a = -16")


def test_a_step_names_its_module_and_that_modules_parameters():
    model, x = mlp(), torch.randn(5, 3)
    with wb.record() as recording:
        model(x).sum().backward()
    step = Steps(recording).of("aten.addmm")
    assert step["scopes"] == ["2.0: Linear", "linear"]
    assert step["call"].endswith("@ weightᵀ + bias")
    assert step["outgoing"][1]["formula"] == "g @ weight"


def test_both_operands_of_a_square_give_a_term():
    x = leaf(1.0, 2.0)
    with wb.record() as recording:
        (x * x).sum().backward()
    steps = Steps(recording)
    first, second = sums_at(steps, "x")
    assert [x["sum"]["position"] for x in (first, second)] == [0, 1]
    assert steps.term(first).tolist() == steps.term(second).tolist() == [1, 2]
    assert_close(steps.tensor(second["sum"]["total"]), x.grad)


def test_a_shared_weight_adds_a_term_for_each_use():
    layer, h = nn.Linear(3, 3), torch.randn(2, 3)
    with wb.record() as recording:
        layer(layer(layer(h).tanh()).tanh()).sum().backward()
    steps = Steps(recording)
    for name, parameter in layer.named_parameters():
        terms = sums_at(steps, name)
        assert [x["sum"]["count"] for x in terms] == [3] * 3
        assert_close(sum(map(steps.term, terms)), parameter.grad)
    assert_all_adds_up(steps)


def in_place(x):
    h = x * 2
    h.relu_()
    return h.clone().mul_(x).add_(h)


def assigned(x):
    h = x * 2
    h[0] = x[1] * 3
    return h * h


def through_a_view(x):
    h = x * 2
    row = h[1]
    row.mul_(x[0])
    return h * h


def under_a_view(x):
    h = x * 2
    column = h.T[0]
    h.tanh_()
    return column * h[:, 1]


@pytest.mark.parametrize("function", [in_place, assigned, through_a_view, under_a_view])
def test_writes_in_place_leave_no_gap(function):
    x = torch.randn(2, 3, requires_grad=True)
    with wb.record() as recording:
        function(x).sum().backward()
    steps = Steps(recording)
    assert_all_adds_up(steps)
    assert_close(sum(map(steps.term, sums_at(steps, "x"))), x.grad)


def test_a_view_that_is_used_after_a_write_to_it_says_that_more_came_in():
    x = leaf(1.0, 2.0)
    with wb.record() as recording:
        h = x * 2
        head = h[:1]
        head.mul_(3)
        (h * head).sum().backward()
    steps = Steps(recording)
    assert [x["sum"]["seeded"] for x in steps.of("aten.mul")["outgoing"]] == [True, True]
    assert_close(steps.term(steps[-1]["outgoing"][0]), x.grad)


def test_each_batch_of_an_accumulation_is_a_pass_with_its_own_terms():
    w, batches = leaf(1.0, 2.0), torch.randn(3, 2)
    with wb.record() as recording:
        for batch in batches:
            (w * batch + w).sum().backward()
    for index, batch in enumerate(batches):
        steps = Steps(recording, index)
        assert (steps.outline["count"], len(steps)) == (3, 3)
        assert_close(steps.tensor(sums_at(steps, "w")[-1]["sum"]["total"]), batch + 1)


def test_a_training_loop_shows_the_weights_that_each_pass_saw():
    w = leaf(3.0)
    optimizer = torch.optim.SGD([w], lr=0.25)
    with wb.record() as recording:
        for _ in range(3):
            optimizer.zero_grad()
            (w**2).backward()
            optimizer.step()
    worked = [Steps(recording, index)[0]["outgoing"][0]["worked"] for index in range(3)]
    assert worked == ["1 · 2 · 3", "1 · 2 · 1.5", "1 · 2 · 0.75"]


def test_a_gan_has_a_pass_for_each_player():
    generator, critic = nn.Linear(2, 3), mlp()
    with wb.record() as recording:
        fake = generator(torch.randn(4, 2))
        (critic(fake.detach()) - critic(torch.randn(4, 3))).mean().backward()
        (-critic(fake)).mean().backward()
    passes = [Steps(recording, index) for index in range(2)]
    assert [sum(step["op"] == "aten.addmm" for step in steps) for steps in passes] == [4, 3]
    for steps in passes:
        assert_all_adds_up(steps)


def test_a_weight_that_is_read_on_both_sides_of_a_pass_has_one_sum():
    w, other = leaf(2.0), leaf(1.0)
    with wb.record() as recording:
        before = w * 3
        other.exp().backward()
        (before + w * 5).backward()
    sums = [x["sum"] for x in sums_at(Steps(recording), "w")]
    assert [(x["count"], x["position"], x["seeded"]) for x in sums] == [
        (2, 0, False),
        (2, 1, False),
    ]


def test_two_losses_on_one_trunk_are_not_mixed():
    x = leaf(2.0)
    with wb.record() as recording:
        trunk = x * x
        first, second = trunk * 3, trunk * 5
        first.backward(retain_graph=True)
        second.backward()
    for index, factor in enumerate([3, 5]):
        steps = Steps(recording, index)
        assert (len(steps), steps.outline["mixed"]) == (2, False)
        assert steps[1]["outgoing"][0]["worked"] == f"{factor} · 2"
        assert_all_adds_up(steps)


def test_grad_steps_only_through_what_it_was_asked_for():
    a, b = leaf(2.0), leaf(3.0)
    with wb.record() as recording:
        y = a * b.exp()
        torch.autograd.grad(y, a)
    (step,) = Steps(recording)
    assert [x["quantity"]["symbol"] for x in step["outgoing"]] == ["∂L/∂a"]


def test_a_second_derivative_steps_through_the_first():
    x = leaf(0.5)
    with wb.record() as recording:
        y = x.tanh()
        (slope,) = torch.autograd.grad(y, x, create_graph=True)
        slope.backward()
    first, second = Steps(recording, 0), Steps(recording, 1)
    assert list(map(told, first)) == [["y = tanh(x)", "∂L/∂x = g · (1 − y²)"]]
    assert first.term(first[0]["outgoing"][0]) == slope
    assert [step["op"] for step in second] == ["aten.tanh_backward", "aten.tanh"]
    assert second.term(second[1]["outgoing"][0]) == x.grad
    assert_all_adds_up(second)


def test_a_hook_that_changes_a_gradient_is_noticed():
    x = leaf(2.0)
    with wb.record() as recording:
        h = x * 3
        h.register_hook(lambda g: g * 10)
        (h * 5).backward()
    steps = Steps(recording)
    (outgoing,) = steps[0]["outgoing"]
    assert (steps.term(outgoing), outgoing["sum"]["seeded"]) == (5, True)
    assert (
        steps.tensor(outgoing["sum"]["total"]) == steps.tensor(steps[1]["incoming"][0]["key"]) == 50
    )


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, g):
        return 3 * g * ctx.saved_tensors[0] ** 2


class Halved(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, g):
        return torch.from_numpy(g.numpy() / 2)


def test_a_custom_function_shows_its_term_and_its_own_formula():
    x = leaf(1.0, 2.0)
    with wb.record() as recording:
        y = Cube.apply(x)
        z = Halved.apply(x)
        (y + z).sum().backward()
    steps = Steps(recording)
    assert list(map(told, steps))[2:] == [
        ["z = Halved(x)", "∂L/∂x += None"],
        ["y = Cube(x)", "∂L/∂x += 3 · g · x²"],
    ]
    assert [steps.term(x).tolist() for x in sums_at(steps, "x")] == [[0.5, 0.5], [3, 12]]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_no_formula(reentrant):
    w, x = torch.randn(3, 3, requires_grad=True), torch.randn(2, 3, requires_grad=True)

    def block(x):
        h = x @ w
        y = h.tanh()
        z = y * h
        return z  # noqa: RET504

    with wb.record() as recording:
        checkpoint(block, x, use_reentrant=reentrant).sum().backward()
    steps = Steps(recording)
    lines = [line for step in steps for line in told(step)]
    assert steps.outline["count"] == 1
    assert {"∂L/∂y = g · h", "∂L/∂h += g · y", "∂L/∂h += g · (1 − y²)"} <= set(lines)
    assert_close(steps.term(sums_at(steps, "w")[0]), w.grad)


def test_past_the_budget_formulas_and_sizes_remain():
    x = torch.full((100, 100), 2.0, requires_grad=True)
    with wb.record(budget=0) as recording:
        y = x * x
        (y * 3).sum().backward()
    steps = Steps(recording)
    assert told(steps[1])[1] == "∂L/∂y = g · 3"
    assert told(steps[2]) == ["y = x · x", "∂L/∂x += g · x", "∂L/∂x += g · x"]
    assert (steps[2]["lacking"], steps.term(steps[2]["outgoing"][0])) == (True, None)
    assert [term["size"] for term in steps[2]["outgoing"][0]["sum"]["terms"]] == ["6", "6"]


def test_meta_and_sparse_tensors_are_labelled_and_not_blamed_on_the_budget():
    x, table = torch.ones(2, device="meta", requires_grad=True), nn.Embedding(5, 2, sparse=True)
    with wb.record() as recording:
        x.exp().sum().backward()
        table(torch.tensor([1, 1])).sum().backward()
    meta, sparse = Steps(recording, 0)[1], Steps(recording, 1)[1]
    assert ("meta" in meta["incoming"][0]["note"], meta["lacking"]) == (True, False)
    assert "sparse" in sparse["outgoing"][0]["quantity"]["note"]


def test_an_op_with_thousands_of_results_lists_a_few():
    x = torch.ones(3000, requires_grad=True)
    with wb.record() as recording:
        x.unbind()[0].backward()
    assert told(Steps(recording)[0])[1] == "∂L/∂x = stack(g, 0, 0, 0, 0, 0, …)"


@pytest.mark.slow
def test_every_step_of_a_pretrained_model_has_a_formula_and_adds_up():
    transformers = pytest.importorskip("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokens = torch.randint(50_000, (2, 8))
    with wb.record() as recording:
        model(tokens, labels=tokens).loss.backward()
    steps = Steps(recording)
    formulas = [x["formula"] for step in steps for x in step["outgoing"]]
    assert [x for x in formulas if x is None or "backward" in x] == []
    assert steps[-1]["scopes"] == ["transformer.wte: Embedding"]
    assert steps[-1]["outgoing"][0]["sum"]["count"] == 2  # The head shares the table.
    assert_all_adds_up(steps)


def test_our_passes_and_pytorchs_share_a_recording():
    x = leaf(2.0)
    with wb.record() as recording:
        x.exp().backward()
        wb.grad(wb.sin)(1.0)
        x.log().backward()
    ops = [[step["op"] for step in Steps(recording, index)] for index in range(3)]
    assert ops == [["aten.exp"], ["sin"], ["aten.log"]]


def test_a_saved_recording_is_stepped_through_without_pytorch(tmp_path):
    wb.save(tmp_path / "lecture.wb", lecture())
    assert list(map(told, Steps(wb.load(tmp_path / "lecture.wb")))) == LECTURE
    script = """if True:
        import sys; sys.modules["torch"] = None
        import workbench as wb
        steps = wb.show(wb.load("lecture.wb"), "tape")._snapshot()["passes"][0]["steps"]
        assert steps[2]["outgoing"][0]["worked"] == "(\\u22128) \\u00b7 (\\u22123)"
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
