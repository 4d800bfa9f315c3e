"""A recorded program gives the same bits, and PyTorch is left as it was found."""

import subprocess
import sys
import warnings

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


def hooks():
    modules, optimizers = nn.modules.module, sys.modules["torch.optim.optimizer"]
    return (
        torch._C._len_torch_dispatch_stack(),
        torch._C._len_torch_function_stack(),
        len(modules._global_forward_pre_hooks),
        len(modules._global_forward_hooks),
        len(optimizers._global_optimizer_pre_hooks),
        len(warnings.filters),
        torch._C._is_torch_function_enabled(),
    )


def trained(model, *shape):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        out = model(torch.randn(shape))
        (out[0] if isinstance(out, tuple) else out).square().mean().backward()
        optimizer.step()
    return [*model.state_dict().values(), *(x.grad for x in model.parameters())]


def differentiated(f, *shapes):
    xs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    y = f(*xs)
    return [y, *torch.autograd.grad(y, xs, torch.randn_like(y))]


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), 2)


@torch.no_grad()
def fused_inference():
    model, x = encoder().eval(), torch.randn(3, 9, 32)
    padding = torch.arange(9) >= torch.tensor([9, 4, 6])[:, None]
    return [model(x), model(x, src_key_padding_mask=padding), model.layers[0].self_attn(x, x, x)[0]]


def spectra():
    x, linalg = torch.randn(60, 60), torch.linalg
    found = [linalg.svdvals(x), linalg.eigvalsh(x), linalg.eigvals(x), linalg.cond(x)]
    return [*found, linalg.matrix_norm(x, 2), linalg.norm(x, "nuc"), x.norm("nuc")]


PROGRAMS = {
    "convolutions": lambda: trained(
        nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.Dropout()),
        4,
        2,
        8,
        8,
    ),
    "transformer": lambda: trained(encoder(), 3, 9, 32),
    "lstm": lambda: trained(nn.LSTM(5, 8, 2, dropout=0.5), 7, 4, 5),
    "gru": lambda: trained(nn.GRU(5, 8), 7, 4, 5),
    "fused inference": fused_inference,
    "spectra": spectra,
    "product": lambda: differentiated(lambda x: x.prod(1), (50, 30)),
    "learnt fill": lambda: differentiated(lambda x, v: x.masked_fill(x > 0, v), (50, 70), ()),
}


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_results_and_draws_have_the_same_bits(program):
    def bits():
        torch.manual_seed(0)
        return [x.detach().numpy().tobytes() for x in (*program(), torch.get_rng_state())]

    plain, before = bits(), hooks()
    with wb.record() as rec:
        recorded = bits()
    assert recorded == plain
    assert hooks() == before
    assert not [x for x in wb.explain(rec) if x.kind in ("nonfinite", "disconnected")]


def test_a_rule_that_runs_unseen_still_gives_its_term():
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    with wb.record() as rec:
        x.prod().backward()
    ((node, pullback),) = rec.pullbacks().items()
    assert rec.value(pullback.terms[0]).tolist() == [3, 2]
    assert rec.nodes[rec.values[pullback.terms[0]].producer].forward == node


def test_a_graph_that_outlives_the_block_adds_nothing_to_it():
    x = torch.ones(2, requires_grad=True)
    with wb.record() as rec:
        loss = x.exp().sum()
        loss.backward(retain_graph=True)
    count = len(rec.nodes)
    loss.backward()
    assert len(rec.nodes) == count


def test_blocks_may_end_in_any_order():
    before = hooks()
    first, device, second = wb.record(), torch.device("cpu"), wb.record()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    with device:
        torch.ones(2)
    second.__exit__(None, None, None)
    assert (len(first.nodes), len(second.nodes), hooks()) == (0, 1, before)


def test_stop_at_any_point_leaves_no_hook_and_a_recording_that_shows():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(inplace=True))
    optimizer, x = torch.optim.SGD(model.parameters()), torch.randn(2, 2, 3)

    def run_until(stop):
        """Python delivers an interrupt as a function starts or a call into C returns."""
        rec, events = wb.record(), 0

        def count(frame, event, argument):
            nonlocal events
            events += event in ("call", "c_return")
            if events == stop:
                raise KeyboardInterrupt

        try:
            sys.setprofile(count)
            with rec:
                F.mse_loss(model(x), x).backward()
                optimizer.step()
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
            torch.set_grad_enabled(True)
        return rec, events

    run_until(-1)
    before, (_, total) = hooks(), run_until(-1)
    for stop in sorted({*range(2, 250), *range(1, total, total // 150), *range(total - 40, total)}):
        rec, _ = run_until(stop)
        assert hooks() == before, stop
        assert rec.state != "open", stop
        assert not [x.error for x in rec.nodes if x.error], stop
        if stop % 10 == 0:
            wb.explain(rec)


def test_we_never_import_pytorch_first_nor_its_compiler(run_python):
    program = """
import subprocess
import sys
with wb.record() as rec:
    wb.grad(wb.exp)(1.0)
wb.explain(rec), wb.show(rec)._repr_mimebundle_()
assert "torch" not in sys.modules
import torch
with wb.record() as rec:
    torch.ones(2, requires_grad=True).sum().backward()
print(rec.nodes[0].op, "torch._dynamo" in sys.modules)
"""
    assert run_python(program) == "aten.ones False"


@pytest.mark.parametrize(
    ("change", "verdict", "recorded"),
    [
        ("torch.__version__ = '2.99.0'", "has not been tested", ["aten.ones", "exp"]),
        ("del torch._C._is_fwd_grad_enabled", "it has no _is_fwd_grad_enabled", ["exp"]),
    ],
)
def test_another_version_is_named_and_costs_none_of_our_ops(change, verdict, recorded, run_python):
    printed = run_python(f"""
        import torch, warnings
        {change}
        x = wb.ones(2)
        with warnings.catch_warnings(record=True) as said, wb.record() as rec:
            torch.ones(2), wb.exp(x)
        print(said[0].filename, said[0].message, [node.op for node in rec.nodes])
    """)
    assert printed.startswith("<string> wb.record supports PyTorch 2.13. This is 2.")
    assert printed.endswith(f"{verdict} {recorded}")


def test_without_the_private_link_to_autograd_gradients_are_still_recorded(monkeypatch):
    from workbench._adapters.torch.capture import borrowers, origins

    monkeypatch.setattr(origins, "current_node", lambda: None)
    monkeypatch.setattr(borrowers, "_use_count", None)
    x = torch.ones(2, requires_grad=True)
    with wb.record() as rec:
        x.exp().sum().backward()
    assert rec.gradient("x").tolist() == x.grad.tolist()
    assert {node.forward for node in rec.nodes} == {None}
    assert "image/png" in wb.show(rec)._repr_mimebundle_()[0]


class Hooks(torch.utils.data.Dataset):
    def __getitem__(self, index):
        return hooks()


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_data_loaders_worker_does_not_go_on_recording():
    loader = torch.utils.data.DataLoader(
        Hooks(), None, sampler=[0], num_workers=1, multiprocessing_context="fork"
    )
    before = hooks()
    with wb.record():
        (in_worker,) = loader
    assert tuple(in_worker[:5]) == before[:5]


@pytest.mark.slow
def test_the_compiler_can_be_first_imported_inside_the_block():
    program = """if True:
        import sys, torch, workbench as wb
        finders, x = list(sys.meta_path), torch.ones(2)
        with wb.record():
            assert "torch._dynamo" not in sys.modules
        assert sys.meta_path == finders
        with wb.record() as rec:
            torch.compile(torch.nn.Tanh(), fullgraph=True)(x)
        assert "aten.tanh" in [node.op for node in rec.nodes]
        assert torch._dynamo.eval_frame._stance.stance == "default"
    """
    subprocess.run([sys.executable, "-c", program], check=True)
