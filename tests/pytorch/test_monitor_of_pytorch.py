"""`wb.monitor` on PyTorch's models: its figures, and that it changes and leaves nothing."""

import copy
import gc
import math
import pickle
import warnings
import weakref

import numpy as np
import pytest

import workbench as wb
from workbench._analysis.monitor import measuring
from workbench._analysis.monitor.layer_statistics import ABSENT, UNCOUNTED

torch = pytest.importorskip("torch")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore:The (loss|gradient of).* at step:RuntimeWarning")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", "as if on a GPU"])
def waits(request, monkeypatch):
    """The copies to the host, with the meter told that the CPU is a GPU. None on the plain CPU."""
    from workbench._adapters.torch import meter

    if request.param == "cpu":
        return None
    made, to_host = [], meter.to_host
    monkeypatch.setattr(meter, "is_on_host", lambda x: False)
    monkeypatch.setattr(meter, "to_host", lambda x: made.append(x) or to_host(x))
    return made


@pytest.fixture
def seldom_measured(monkeypatch):
    monkeypatch.setattr(measuring, "MEASURING_SHARE", -math.inf)
    monkeypatch.setattr(measuring, "LARGE_MODEL", 0)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def mlp():
    return nn.Sequential(nn.Linear(6, 8), nn.ReLU(inplace=True), nn.Linear(8, 3))


def last_frame(m):
    return m._history.frames[-1]


def activations(m):
    """By path, the latest mean, deviation, share of zeros and share that is not finite."""
    found = last_frame(m).activations
    return {
        m._history.modules[i].path: [*found.moments[i], found.nonfinite[i]]
        for i in m._history.active
    }


def figures(x):
    x = x.detach().double().numpy()
    return pytest.approx([x.mean(), x.std(), (x == 0).mean(), 0], abs=1e-6)


def size(x):
    return x.detach().to_dense().to(torch.complex128).norm().item()


def hooks(model):
    tables = [x for name, x in vars(nn.modules.module).items() if name.startswith("_global_")]
    tables += [x._post_accumulate_grad_hooks for x in model.parameters()]
    return [dict(x) for x in tables if x], torch.amp.GradScaler.scale, list(warnings.filters)


@pytest.mark.parametrize("logs_at", [0, 1, 2, 3])
def test_the_figures_are_right_wherever_the_step_is_logged(logs_at, waits):
    model = mlp()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    weights, gradients = [copy.deepcopy([*model.parameters()])], []
    rest = [
        lambda: nn.utils.clip_grad_norm_(model.parameters(), 1e-3),
        optimizer.step,
        lambda: optimizer.zero_grad(set_to_none=len(gradients) % 2),
    ]
    with wb.monitor(model) as m:
        for _ in range(4):
            for x in torch.randn(2, 16, 6):
                (loss := model(x).square().mean()).backward()
            gradients.append([x.grad.clone() for x in model.parameters()])
            for work in rest[:logs_at]:
                work()
            m.step(loss, twice=2 * loss)
            weights.append(copy.deepcopy([*model.parameters()]))
            for work in rest[logs_at:]:
                work()

    assert m._history.layers == ["0.weight", "0.bias", "2.weight", "2.bias"]
    assert m._history.scalars["twice"].last == (4, 2 * loss.item())
    assert m._history.gradient.last[1] == pytest.approx(math.hypot(*map(size, gradients[-1])))
    for t, frame in enumerate(m._history.frames):
        assert frame.norms == pytest.approx([*map(size, gradients[t])])
        ratios = [size(b - a) / size(a) for a, b in zip(*weights[t : t + 2], strict=True)]
        assert frame.updates == pytest.approx(ratios, rel=1e-5)
        for part, tensors in enumerate([weights[t + 1], gradients[t]]):
            assert frame.ranges[:, part].tolist() == [[x.min(), x.max()] for x in tensors]
            counts = np.histogram(tensors[0].detach().double(), 24)[0]
            assert (frame.bins[0, part] / 255) ** 2 == pytest.approx(counts / max(counts), abs=0.01)
    assert waits is None or len(waits) == 4


def test_nothing_but_the_one_copy_reads_a_gpu(monkeypatch):
    """Reading a meta tensor's elements raises, so every other wait would show."""
    from workbench._adapters.torch import meter, module_calls, training

    copies = []
    monkeypatch.setattr(meter, "to_host", lambda x: copies.append(x) or np.ones(x.shape))
    monkeypatch.setattr(meter, "as_dense", lambda x: x)
    monkeypatch.setattr(meter, "_joined", lambda xs: torch.cat([x.flatten().double() for x in xs]))
    monkeypatch.setattr(module_calls, "is_readable", lambda x: True)
    monkeypatch.setattr(training, "_check", lambda name, x: None)
    model = nn.Sequential(nn.Linear(6, 5000), nn.LayerNorm(5000)).to("meta")
    with wb.monitor(model) as m:
        for _ in range(12):
            (loss := model(torch.ones(2, 6, device="meta")).sum()).backward()
            m.step(loss, again=loss)
    assert (len(copies), m.nonfinite_step, len(m._history.active)) == (12, None, 3)


def test_activations_are_read_before_a_write_in_place_and_leave_out_validation(waits):
    model, x = mlp(), torch.randn(2, 700, 6)
    with wb.monitor({"net": model}) as m:
        with torch.no_grad():
            model(x * math.nan)
        for part in x:
            model(part).sum().backward()
        with torch.inference_mode():
            model(x * 100)
        m.step(1.0)
    assert list(activations(m)) == ["net.0", "net.1", "net.2", "net"]
    for depth in range(3):
        assert activations(m)[f"net.{depth}"] == figures(model[: depth + 1](x))


def test_a_model_that_only_infers_has_activations():
    model, x = mlp(), torch.randn(5, 6)
    with torch.inference_mode(), wb.monitor(model) as m:
        m.step(model(x).sum())
    assert activations(m)["0"] == figures(model[0](x))
    assert activations(m)["1"] == figures(model[:2](x))
    assert "Call step after backward()" in m._notes()[0]


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        (1e30, torch.float32),
        (1e-30, torch.float32),
        (1e300, torch.float64),
        (6e4, torch.float16),
        (2.0, torch.bfloat16),
        (3 + 4j, torch.complex64),
        (0.0, torch.float32),
    ],
)
def test_a_finite_gradient_has_a_finite_norm(element, dtype, waits):
    w = torch.zeros(4, dtype=dtype, requires_grad=True)
    with wb.monitor([w]) as m:
        w.backward(torch.full((4,), element, dtype=dtype))
        m.step(1.0)
    assert (m.nonfinite_step, m._history.layers) == (None, ["w"])
    assert last_frame(m).norms[0] == pytest.approx(2 * abs(element), rel=1e-6, abs=0)


def test_frozen_integer_tied_and_sparse_parameters(waits):
    model = nn.Sequential(nn.Embedding(9, 4, sparse=True), *(nn.Linear(4, 4) for _ in range(2)))
    model[2].weight = model[1].weight
    model[1].bias.requires_grad_(False)
    model.counts = nn.Parameter(torch.arange(3), requires_grad=False)
    with wb.monitor(model) as m:
        model(torch.tensor([1, 1, 5])).square().sum().backward()
        m.step(1.0)
        expected = [ABSENT if x.grad is None else size(x.grad) for x in model.parameters()]
        assert m._history.layers == ["counts", "0.weight", "1.weight", "1.bias", "2.bias"]
        assert last_frame(m).norms == pytest.approx(expected)
        assert last_frame(m).ranges[0, 0].tolist() == [0, 2]
        assert m._notes() == ["No gradient or update is shown for 2 frozen layers."]
        model[1].bias.requires_grad_()
        model(torch.tensor([1])).sum().backward()
        m.step(1.0)
    assert last_frame(m).norms[3] == pytest.approx(size(model[1].bias.grad))


def test_an_assigned_gradient_counts_once():
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    with wb.monitor(w) as m:
        (w.grad,) = torch.autograd.grad(w.square().sum(), w)
        m.step(1.0)
        m.step(1.0)
    assert [frame.norms[0] for frame in m._history.frames] == [10, ABSENT]


def test_it_reads_a_gradient_before_an_optimiser_that_runs_in_the_backward_pass():
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    w.register_post_accumulate_grad_hook(lambda x: setattr(x, "grad", None))
    with wb.monitor(w) as m:
        w.square().sum().backward()
        m.step(1.0)
    assert (last_frame(m).norms[0], w.grad, len(w._post_accumulate_grad_hooks)) == (10, None, 1)


def test_a_scalers_skipped_steps_are_counted_and_its_scale_is_taken_out(waits):
    model, x = mlp(), torch.randn(16, 6)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    scaler, skipped = torch.amp.GradScaler("cpu", init_scale=2.0**22), 0
    with wb.monitor(model, steps=8, stop_on_nonfinite=True) as m:
        for _ in range(8):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.float16):
                loss = model(x).float().square().mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            skipped += not all(x.grad.isfinite().all() for x in model.parameters())
            m.step(loss)
    assert (m.count, m.nonfinite_step, 0 < skipped < 8) == (8, None, True)
    assert f"overflowed in {skipped} steps, last at step {skipped}" in m._notes()[0]
    assert last_frame(m).norms == pytest.approx([size(x.grad) for x in model.parameters()])
    assert last_frame(m).ranges[0, 1, 1] == model[0].weight.grad.max()


def test_a_gradient_that_no_scale_mends_is_reported():
    w = torch.zeros(1, requires_grad=True)
    optimizer, scaler = torch.optim.SGD([w]), torch.amp.GradScaler("cpu", init_scale=4.0)
    with wb.monitor(w) as m:
        for _ in range(4):
            scaler.scale(loss := w.sqrt().sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            m.step(loss)
    assert m.nonfinite_step == 3


def test_results_and_random_numbers_are_the_same_bits():
    def train(monitored):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        model, x = nn.TransformerEncoder(layer, 2), torch.randn(2, 5, 8)
        padding = torch.arange(5) >= torch.tensor([[3], [5]])
        optimizer = torch.optim.Adam(model.parameters())
        with wb.monitor(model if monitored else []) as m:
            with torch.no_grad():
                fast = model.eval()(x, src_key_padding_mask=padding)
            for reentrant in (False, True, False):
                with torch.autocast("cpu", torch.bfloat16):
                    y = torch.utils.checkpoint.checkpoint(
                        model.train(), x.requires_grad_(), use_reentrant=reentrant
                    )
                (loss := y[..., 0].sum()).backward()
                optimizer.step()
                m.step(loss)
        assert not fast[0, 3:].any()  # Only the fast path clears the padding.
        return [x.detach().numpy().tobytes() for x in [fast, *model.parameters(), torch.rand(3)]]

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        assert train(monitored=True) == train(monitored=False)


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, "stop"])
def test_no_hook_is_left_and_the_model_can_be_copied_meanwhile(ending):
    model = mlp()
    with warnings.catch_warnings(action="error", category=UserWarning):
        before, plain = hooks(model), pickle.dumps(model[1])
        try:
            with wb.monitor(model, stop_on_nonfinite=True) as m:
                with wb.monitor(model[0]):
                    pass
                y = model(torch.randn(2, 6))
                twins = copy.deepcopy(model), pickle.loads(pickle.dumps([model, y]))[0]
                for twin in twins:
                    twin(torch.randn(2, 6)).sum().backward()
                assert pickle.dumps(model[1]) == plain
                if ending is KeyboardInterrupt:
                    raise ending
                m.step(math.nan if ending else 1.0)
                assert (last_frame(m).norms == ABSENT).all()
                assert activations(m)[""] == figures(y)
        except KeyboardInterrupt:
            pass
        assert hooks(model) == before
    alive = weakref.ref(model), weakref.ref(model[0].weight)
    del model, y
    gc.collect()
    assert [x() for x in alive] == [None, None]


@pytest.mark.parametrize("given", ["the wrapper", "the original", "compiled in place"])
def test_a_compiled_model_stays_one_graph(given):
    torch.compiler.reset()
    model, x, graphs = mlp(), torch.randn(4, 6), []
    options = {"backend": lambda graph, _: graphs.append(graph) or graph, "fullgraph": True}
    if given == "compiled in place":
        compiled = model = Apply(model)
        model.compile(**options)
    else:
        compiled = torch.compile(model, **options)
    with warnings.catch_warnings(action="error", category=UserWarning):
        for _ in range(3):
            with wb.monitor(compiled if given == "the wrapper" else model) as m:
                model.zero_grad()
                (y := compiled(x)).sum().backward()
                m.step(1.0)
    assert len(graphs) == 1
    assert m._history.layers == [name for name, _ in model.named_parameters()]
    assert last_frame(m).norms == pytest.approx([size(x.grad) for x in model.parameters()])
    assert activations(m) == ({} if given == "compiled in place" else {"": figures(y)})
    assert "inside torch.compile or TorchScript are not watched" in m._notes()[0]


def test_a_whole_step_may_be_compiled():
    model = mlp()

    @torch.compile(backend="eager")
    def step(x):
        (loss := model(x).sum()).backward()
        return loss

    with warnings.catch_warnings(action="ignore"), wb.monitor(model) as m:
        m.step(step(torch.randn(4, 6)))
    assert last_frame(m).norms == pytest.approx([size(x.grad) for x in model.parameters()])
    assert "inside torch.compile" in m._notes()[0]


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: torch.complex(x, x).conj().imag,
        lambda x: torch._efficientzerotensor(3),
        lambda x: x.to(torch.float8_e4m3fn),
        lambda x: x.to(torch.bfloat16).T,
        torch.Tensor.to_sparse,
        torch.sum,
    ],
)
def test_a_result_need_not_be_plain(convert, waits):
    with wb.monitor(model := Apply(convert)) as m:
        y = model(torch.randn(3, 4).relu())
        m.step(1.0)
    assert activations(m)[""] == figures(y.to_dense().clone())


def test_function_transforms_and_a_call_that_raises_do_no_harm():
    model, x = mlp(), torch.randn(4, 6)
    with wb.monitor(model) as m:
        assert torch.func.vmap(torch.func.jacrev(model))(x).shape == (4, 3, 6)
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            model(x.T)
        model(x * math.nan).sum().backward()
        m.step(1.0)
    assert "The input of `Sequential` already held NaN." in repr(m)


def test_bad_input_is_named():
    for model, error, message in [
        (nn.LazyLinear(2), ValueError, "weight is lazy"),
        (nn.Linear(2, 2, device="meta"), ValueError, "weight is on the meta device"),
        ({"w": torch.ones(1, requires_grad=True) * 2}, ValueError, "w is computed from other"),
        ([mlp(), wb.nn.Linear(1, 1)], TypeError, "not both kinds at once"),
    ]:
        with pytest.raises(error, match=message):
            wb.monitor(model)
    with wb.monitor(mlp()) as m:
        with pytest.raises(TypeError, match=r"takes a wb.record\(\), not SGD"):
            m.step(1.0, torch.optim.SGD(mlp().parameters()))
        with pytest.raises(ValueError, match=r"the loss has the shape \(2,\)"):
            m.step(torch.ones(2))
    assert m.count == 0


class Block(nn.Module):
    """Attention under a mask of -inf, which one module makes and another applies."""

    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(()))
        self.mask = Apply(lambda x: torch.full((4, 4), -math.inf).triu(1))
        self.masked = Apply(lambda scores, mask: scores + mask)
        self.softmax, self.extra, self.out = nn.Softmax(-1), Apply(lambda x: x + 0), nn.Linear(4, 4)
        self.between = lambda x: x

    def forward(self, x):
        weights = self.softmax(self.masked(x @ x.T, self.mask(x)))
        return self.out(self.between(self.extra(weights @ x) * self.gain))


def root_of_zero(x):
    return x + (x * 0).sqrt()


def with_nan(parameter):
    parameter.detach().view(-1)[0] = math.nan


BREAKS = {
    "weight": (lambda x: with_nan(x.out.weight), "1.out", "`1.out.weight` held NaN"),
    "own weight": (lambda x: with_nan(x.gain), "1", "`1.gain` held NaN"),
    "module": (
        lambda x: setattr(x.extra, "function", lambda h: (h - 99).sqrt()),
        "1.extra",
        "It began in `1.extra` (Apply), which gave NaN from finite inputs.",
    ),
    "code": (
        lambda x: setattr(x, "between", lambda h: h.abs() / 0),
        "1",
        "in the code of `1` (Block), which passed inf to `1.out` (Linear).",
    ),
    "backward module": (
        lambda x: setattr(x.extra, "function", root_of_zero),
        "1.extra",
        "in the backward pass of `1.extra` (Apply)",
    ),
    "backward code": (
        lambda x: setattr(x, "between", root_of_zero),
        "1",
        "in the backward pass",
    ),
}


@pytest.mark.parametrize("name", BREAKS)
def test_it_names_the_module_after_the_optimiser_has_spread_the_nan(name, waits, seldom_measured):
    damage, path, words = BREAKS[name]
    model = nn.Sequential(Block(), Block(), Block())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    with warnings.catch_warnings(record=True, action="always") as caught, wb.monitor(model) as m:
        for step in range(1, 7):
            if step == 5:
                damage(model[1])
            (loss := model(torch.randn(4, 4)).square().mean()).backward()
            optimizer.step()
            optimizer.zero_grad()
            m.step(loss)
    assert (m.nonfinite_step, m.nonfinite_module, m.report) == (5, path, None)
    assert words in str(caught[0].message)
    assert "m.step(loss, rec)" in str(caught[0].message)
    if "backward" not in name:
        assert activations(m)["2.out"][3] == (1 if waits is None else UNCOUNTED)


def test_a_minus_infinity_that_is_no_mask_is_blamed():
    model = nn.Sequential(nn.ReLU(), Apply(torch.log), nn.Identity(), nn.Linear(2, 9))
    with wb.monitor(model) as m:
        m.step(model(-torch.ones(2)).sum())
    assert "in `1` (Apply), which gave -inf. It led to NaN in `3` (Linear)." in repr(m)


def test_a_nan_that_was_cleared_is_not_blamed_for_the_loss():
    model = nn.Sequential(nn.Linear(2, 2), Apply(lambda x: x * math.nan), Apply(torch.nan_to_num))
    with wb.monitor(model) as m:
        m.step(model(torch.ones(2)).log().sum())
    assert (m.nonfinite_step, m.nonfinite_module) == (1, None)
    assert "It began outside the model" in repr(m)


def test_a_gradient_that_the_loss_broke_is_not_blamed_on_the_model():
    model = mlp()
    with wb.monitor(model) as m:
        (loss := root_of_zero(model(torch.ones(6))).sum()).backward()
        m.step(loss)
    assert (m.nonfinite_step, m.nonfinite_module) == (1, None)
    assert "backward pass of the code after the model" in repr(m)


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_recording_gives_the_whole_report_and_holds_none_of_the_monitors_ops(is_inside):
    def run(m, is_inside):
        model.zero_grad()
        with wb.record() as rec:
            (loss := model(torch.ones(6)).sum()).backward()
            if is_inside:
                m.step(loss, rec)
        if not is_inside:
            m.step(loss, rec)
        return rec

    model = nn.Sequential(nn.Linear(6, 2), Apply(root_of_zero), nn.Linear(2, 2))
    with wb.monitor([]) as idle:
        plain = run(idle, False)
    with wb.monitor(model) as m:
        rec = run(m, is_inside)
    assert (m.tape, m.nonfinite_module) == (rec, "1")
    assert (m.report[0].kind, m.report[0].op) == ("nonfinite", "sqrt")
    assert [x.op for x in rec.nodes] == [x.op for x in plain.nodes] != []
    assert len(rec.escapes) == len(rec.transfers) == 0


@pytest.mark.slow
def test_a_nan_in_a_pretrained_model_is_traced_to_its_weight():
    transformers = pytest.importorskip("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").train()
    tokens, optimizer = torch.randint(50_000, (1, 8)), torch.optim.SGD(model.parameters(), 1e-4)
    with wb.monitor(model) as m:
        for step in range(2):
            if step:
                with_nan(model.transformer.h[3].mlp.c_fc.weight)
            (loss := model(tokens, labels=tokens).loss).backward()
            optimizer.step()
            optimizer.zero_grad()
            m.step(loss)
    assert (m.nonfinite_step, m.nonfinite_module) == (2, "transformer.h.3.mlp.c_fc")
    assert "`transformer.h.3.mlp.c_fc.weight` held NaN" in repr(m)
