"""What a report on a PyTorch program says, beyond the cause."""

import math

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn = torch.nn

from torch_programs import BROKEN  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about the mistakes.

PROGRAMS = {case.program.__name__: case.program for case in BROKEN}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def text_of(report):
    return " ".join(str(report).split())


def explained(compute_loss):
    with wb.record() as recording:
        compute_loss().backward()
    return wb.explain(recording)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("encoder_run_under_no_grad", "It ran under `torch.no_grad()`"),
        ("weights_used_through_data", "`.data` gives the same numbers"),
        ("loss_copied_to_make_it_require_grad", "`torch.tensor(t)` copies the numbers"),
        ("whole_model_left_frozen", "because of `requires_grad=False`"),
        ("scaled_weights_are_no_leaf", "`.retain_grad()`"),
        ("losses_summed_as_python_numbers", "leaves autograd through item()"),
        ("loss_on_the_indices_of_max", "It gives a position"),
        ("brightness_cast_to_whole_pixel_values", "`x + (x.round() - x).detach()`"),
        ("batch_whose_labels_are_all_ignored", "Every label is ignored"),
        ("sample_deviation_of_a_last_batch_of_one", "too few elements"),
        ("logit_of_a_certainty", "is 1, where logit is not finite. Keep"),
        ("spring_of_no_length_in_every_time_step", "the first of 25 times"),
        ("running_variance_spoilt_by_an_earlier_batch", "An earlier batch put it there"),
        ("adam_on_half_precision_weights", "The update made `embed.weight` NaN"),
    ],
)
def test_the_words_tell_the_causes_apart_and_are_the_same_from_a_file(name, words, tmp_path):
    recording = PROGRAMS[name]()
    assert words in (text := text_of(wb.explain(recording)))
    wb.save(tmp_path / "a.wb", recording)
    assert text_of(wb.explain(wb.load(tmp_path / "a.wb"))) == text


def test_a_finding_names_the_innermost_module():
    model = nn.Sequential(nn.Linear(2, 2), nn.Sequential(nn.Tanh(), nn.Linear(2, 1)))
    model[1][1].weight.data[0, 1] = math.nan
    (finding,) = report = explained(lambda: model(torch.ones(3, 2)).sum())
    assert report._recording.nodes[finding.node].op == "aten.addmm"
    assert finding.module == "1.1"
    assert "It came in at linear in `1.1`" in finding.message
    (finding,) = explained(lambda: torch.zeros(1, requires_grad=True).log())
    assert finding.module is None


@pytest.mark.parametrize("hooked", ["weight", "hidden", "loss"])
@pytest.mark.parametrize(
    ("op", "hook"),
    [
        ("div", lambda g: g / 0),
        ("div_", lambda g: g.clone().div_(0)),
        ("log", lambda g: 2 * (g - g).log()),
        ("mul", lambda g: g * torch.tensor(math.nan)),
    ],
)
def test_a_gradient_hook_is_blamed_for_what_it_makes(hooked, op, hook):
    def loss():
        weight = torch.ones(3, requires_grad=True)
        hidden = weight.sin() + weight
        total = (hidden.exp() * hidden).sum()
        {"weight": weight, "hidden": hidden, "loss": total}[hooked].register_hook(hook)
        return total

    (finding,) = explained(loss)
    assert (finding.op, finding.line) == (op.rstrip("_"), hook.__code__.co_firstlineno)
    assert f"a gradient hook's {finding.op}" in finding.message


def test_a_hook_that_only_hands_on_a_nan_is_not_blamed():
    x = torch.zeros(3, requires_grad=True)
    x.register_hook(lambda g: g / g.norm())
    assert [finding.op for finding in explained(lambda: x.sqrt().sum())] == ["sqrt"]


@pytest.mark.parametrize("seeds_by_hand", [False, True])
def test_the_seed_of_an_inner_derivative_is_no_cut(seeds_by_hand):
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))

    def penalty():
        y = model(x := torch.randn(8, 2, requires_grad=True))
        y, seeds = (y, torch.ones_like(y)) if seeds_by_hand else (y.sum(), None)
        return torch.autograd.grad(y, x, seeds, create_graph=True)[0].square().sum()

    (finding,) = report = explained(penalty)
    assert (finding.cause, finding.op) == ("unused", None)
    assert "`2.bias` is None. The target is made from a derivative" in text_of(report)


@pytest.mark.parametrize("function", [lambda x, y: x.sin() @ y, lambda x, y: (x.sin(), y.exp())])
def test_a_gradcheck_that_passes_is_no_finding(function):
    inputs = [torch.randn(3, dtype=torch.double, requires_grad=True) for _ in range(2)]
    with wb.record() as recording:
        assert torch.autograd.gradcheck(function, inputs, check_batched_grad=True)
    report = wb.explain(recording)
    assert not report, report


@pytest.mark.parametrize(
    "compute",
    [
        lambda w: (w.sqrt() * w).sum(),
        lambda w: (w.sin().sqrt() * w).sum(),
        lambda w: (w * w).sum().sqrt(),  # An infinity goes on, until a later rule makes it NaN.
        lambda w: torch.where(w > 0, (2 * w).log(), 0).sum(),
        lambda w: ((w - 1).sqrt() * w).sum(),
    ],
)
@pytest.mark.parametrize("call", [lambda loss, w: loss.backward(), torch.autograd.grad])
def test_anomaly_mode_stops_the_pass_but_hides_no_cause(compute, call):
    w = torch.zeros(3, requires_grad=True)
    (expected,) = explained(lambda: compute(w))
    stopped = pytest.raises(RuntimeError, match="returned nan")
    with wb.record() as recording, torch.autograd.detect_anomaly(), stopped:
        call(compute(w), w)
    (finding,) = report = wb.explain(recording)
    assert (finding.op, finding.line, finding.index) == (expected.op, expected.line, expected.index)
    assert finding._text.detail == expected._text.detail
    assert report.unchecked.startswith("An op raised")


def test_the_element_of_a_broadcast_operand_is_found_in_the_result():
    exponent = torch.tensor(2.0, requires_grad=True)
    (finding,) = explained(lambda: (torch.tensor([[1.0, 2.0], [3.0, -4.0]]) ** exponent).sum())
    assert (finding.op, finding.index) == ("pow", (1, 1))


def test_ops_whose_meaning_is_unknown_are_listed_and_still_blamed():
    x = torch.tensor([0.0, 1.0], requires_grad=True)
    report = explained(lambda: torch.polygamma(1, x).sum())
    assert [(finding.op, finding.index) for finding in report] == [("aten.polygamma", (0,))]
    assert "The meaning of `aten.polygamma` is not known" in report.unchecked


def test_tensors_without_elements_are_said_to_be_unchecked():
    layer = nn.Linear(3, 3, device="meta")
    report = explained(lambda: layer(torch.ones(3, device="meta")).relu().sum())
    assert report.unchecked.endswith("starting with a meta tensor, which has no elements.")


def test_a_clean_report_mentions_what_is_frozen():
    model = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 1))
    report = explained(lambda: model(torch.ones(2)).sum())
    assert not report
    assert "what is frozen: `0.weight` and `0.bias`." in text_of(report)


@pytest.mark.parametrize(("samples", "count"), [(16, 0), (64, 1)])
def test_a_sparse_layer_in_a_residual_block_needs_as_many_samples_as_units(samples, count):
    block, x = nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 8)), torch.randn(samples, 8)
    block[0].bias.data[:60] = -9
    assert len(explained(lambda: (x + block(x)).square().mean())) == count


def test_an_expert_that_got_no_sample_is_no_finding():
    class Mixture(nn.Module):
        def __init__(self):
            super().__init__()
            self.router = nn.Linear(6, 4)
            self.router.bias.data[2] = -50
            self.experts = nn.ModuleList(nn.Linear(6, 6) for _ in range(4))

        def forward(self, x):
            out, (gates, choice) = torch.zeros_like(x), self.router(x).softmax(1).max(1)
            for i, expert in enumerate(self.experts):
                if (mask := choice == i).any():
                    out[mask] = expert(x[mask]) * gates[mask, None]
            return out

    model = Mixture()
    report = explained(lambda: (model(torch.randn(32, 6)) - 1).square().mean())
    assert not report, report
    assert "No sample was routed to `experts.2.weight`" in text_of(report)
