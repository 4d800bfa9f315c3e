"""What a recording holds of a PyTorch program: its ops, lines, scopes, values and gradients."""

import gc
import inspect
import threading
import weakref

import numpy as np
import pytest

import workbench as wb

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


def same(ours, theirs):
    return ours is not None and np.array_equal(ours.numpy(), theirs.detach().numpy())


def ops(rec, phase="forward"):
    return [x.op for x in rec.nodes if x.phase == phase and x.op != "torch.read"]


def node_of(rec, op):
    return next(x for x in rec.nodes if x.op == op)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))


def test_a_training_step_has_three_phases(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    with wb.record() as rec:
        loss = model(torch.ones(5, 3)).sum()
        loss.backward()
        optimizer.step()
    layer = ["aten.t", "aten.addmm"]
    assert ops(rec) == ["aten.ones", *layer, "aten.tanh", *layer, "aten.sum"]
    assert ops(rec, "update") == ["aten.add_"] * 4
    assert rec.nodes[node_of(rec, "aten.tanh_backward").forward].op == "aten.tanh"
    assert [scope.name for scope in node_of(rec, "aten.add_").scope] == ["SGD"]
    assert all(same(rec.gradient(name), x.grad) for name, x in model.named_parameters())


def test_a_node_has_the_users_line_and_the_calls_around_it(model):
    with wb.record() as rec, wb.scope("outer"):
        logits = model(torch.ones(5, 3))
    node = node_of(rec, "aten.addmm")
    assert (node.file, node.source) == (__file__, "logits = model(torch.ones(5, 3))")
    assert [(x.name, x.path) for x in node.scope] == [
        ("outer", None),
        ("Sequential", ""),
        ("0: Linear", "0"),
        ("linear", None),
    ]
    assert same(rec.value("logits"), logits)


def test_a_librarys_line_is_kept_beside_the_users(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "some_models.py").write_text("def squash(x):\n    bent = x.tanh()\n    return bent\n")
    monkeypatch.syspath_prepend(folder)
    import some_models

    with wb.record() as rec:
        some_models.squash(torch.ones(2))
    site = node_of(rec, "aten.tanh").site
    assert (site.file, site.source) == (__file__, "some_models.squash(torch.ones(2))")
    assert (site.library.line, site.library.source, site.assigns) == (2, "bent = x.tanh()", "bent")


def test_our_scopes_and_ops_nest_with_pytorchs():
    class Net(nn.Module):
        def forward(self, x):
            with wb.scope("inner"):
                return x.exp()

    with wb.record() as rec, wb.scope("both"):
        Net()(torch.ones(2))
        wb.exp(wb.ones(2))
    theirs, ours = node_of(rec, "aten.exp").scope, node_of(rec, "exp").scope
    assert [x.name for x in theirs] == ["both", "Net", "inner"]
    assert theirs[0].id == ours[0].id


def test_a_second_model_goes_by_its_variable(model):
    critic = nn.Sequential(nn.Linear(2, 1))
    with wb.record() as rec:
        score = critic(model(torch.ones(5, 3)))
    assert {"0", "0.weight", "critic.0", "critic.0.weight"} <= set(rec.names)
    assert same(rec.value("critic"), score)


def test_a_part_that_is_called_alone_has_its_path_in_the_whole(model):
    with wb.record() as rec:
        hidden = model[2](torch.ones(4))
    assert same(rec.value("2"), hidden)
    assert same(rec.value("2.bias"), model[2].bias)


def test_a_module_that_is_called_twice_shares_its_weights():
    layer, x = nn.Linear(3, 3), torch.randn(2, 3)
    with wb.record() as rec:
        first = layer(x)
        second = layer(first)
        first.retain_grad()
        second.square().sum().backward()
    assert same(rec.value("layer", call=0), first)
    assert same(rec.value("layer", call=1), second)
    assert same(rec.gradient("layer", call=0), first.grad)
    assert same(rec.gradient("layer.weight"), layer.weight.grad)
    assert sum(x.role == "variable" for x in rec.values) == 2


def test_each_batch_of_an_accumulation_keeps_its_own_gradient():
    w = torch.ones(2, requires_grad=True)
    with wb.record() as rec:
        for scale in (1.0, 10.0):
            (w * scale).sum().backward()
    assert w.grad.tolist() == [11, 11]
    assert [rec.gradient("w", call=i).tolist() for i in (0, 1)] == [[1, 1], [10, 10]]


def test_grad_gives_gradients_to_leaves_and_to_values_on_the_way():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with wb.record() as rec:
        y = x * x
        of_x, of_y = torch.autograd.grad(y.exp().sum(), [x, y])
    assert same(rec.gradient("x"), of_x)
    assert same(rec.gradient("y"), of_y)
    assert x.grad is None


def test_a_second_derivative_goes_through_the_ops_of_the_first():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with wb.record() as rec:
        (slope,) = torch.autograd.grad(x.sin().sum(), x, create_graph=True)
        slope.sum().backward()
    assert same(rec.gradient("x"), -x.sin())
    differentiated = {rec.nodes[x.forward].op for x in rec.nodes if x.forward is not None}
    assert {"aten.sin", "aten.cos"} <= differentiated


def test_a_custom_function_is_one_node_with_its_own_terms():
    class Split(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, factor):
            return torch.from_numpy(x.detach().numpy() * factor), x.round()

        @staticmethod
        def backward(ctx, first, second):
            return first.mul_(7) + second, None

    x = torch.tensor([0.4, 1.6], requires_grad=True)
    with wb.record() as rec:
        a, b = Split.apply(x, 2.0)
        (a * 2 + b).sum().backward()
    node = node_of(rec, "torch.Function")
    assert (node.scope[-1].name, node.source) == ("Split", "a, b = Split.apply(x, 2.0)")
    assert [rec.value(i).tolist() for i in node.outputs] == [a.tolist(), b.tolist()]
    assert [rec.gradient(i).tolist() for i in node.outputs] == [[2, 2], [1, 1]]
    assert rec.value(rec.pullbacks()[node.index].terms[0]).tolist() == [15, 15]


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoints_parameters_get_their_gradients(model, reentrant):
    from torch.utils.checkpoint import checkpoint

    x = torch.randn(5, 3, requires_grad=True)
    with wb.record() as rec:
        out = checkpoint(model, x, use_reentrant=reentrant)
        out.square().sum().backward()
    assert ops(rec).count("aten.tanh") == ops(rec, "backward").count("aten.tanh") == 1
    assert all(same(rec.gradient(name), x.grad) for name, x in model.named_parameters())
    assert same(rec.gradient("x"), x.grad)
    assert not wb.explain(rec)


def test_autocast_shows_its_casts(model):
    with wb.record() as rec:
        with torch.autocast("cpu", torch.bfloat16):
            out = model(torch.randn(5, 3))
        out.float().sum().backward()
    assert rec.value("out").dtype == wb.bfloat16
    assert rec.value("out").tolist() == out.tolist()
    assert ops(rec).count("aten._to_copy") == 6
    assert same(rec.gradient("0.weight"), model[0].weight.grad)


def test_fused_attention_has_a_gradient_for_each_input():
    q, k, v = (torch.randn(1, 2, 5, 4, requires_grad=True) for _ in range(3))
    with wb.record() as rec:
        F.scaled_dot_product_attention(q, k, v, is_causal=True).square().sum().backward()
    assert "attention" in ops(rec)[0]
    assert all(same(rec.gradient(name), x.grad) for name, x in {"q": q, "k": k, "v": v}.items())


def test_what_a_closure_runs_is_no_update():
    w = torch.tensor([3.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([w], max_iter=2)

    def closure():
        optimizer.zero_grad()
        loss = w.cosh().sum()
        loss.backward()
        return loss

    with wb.record() as rec:
        optimizer.step(closure)
    assert {x.phase for x in rec.nodes if x.op == "aten.cosh"} == {"forward"}
    assert "aten.add_" in ops(rec, "update")


def test_the_transforms_of_torch_func_are_recorded_as_the_ops_that_they_run():
    x = torch.randn(3, 2)
    with wb.record() as rec:
        slopes = torch.func.vmap(torch.func.grad(lambda row: row.sin().sum()))(x)
    assert torch.equal(slopes, x.cos())
    assert "aten.cos" in ops(rec, "backward")
    assert not wb.explain(rec)


def test_a_higher_order_op_runs():
    with wb.record() as rec:
        out = torch.ops.higher_order.cond(
            torch.tensor(True), lambda x: x + 1, torch.neg, (torch.ones(2),)
        )
    assert out.tolist() == [2, 2]
    assert same(rec.value("out"), out)


def test_a_compiled_model_is_recorded_eagerly_and_compiles_afterwards(model, recwarn):
    graphs = []
    compiled = torch.compile(
        model, backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True
    )
    x = torch.randn(5, 3)
    with wb.record() as rec:
        out = compiled(x)
    assert not graphs
    assert not [x for x in recwarn if "hook" in str(x.message)]
    assert same(rec.value("2"), out)
    assert torch.equal(compiled(x), out)
    assert len(graphs) == 1


def test_a_failed_op_keeps_the_graph_so_far_and_the_block_can_go_on(model):
    with wb.record() as rec:
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            model(torch.ones(5, 7))
        with pytest.raises(IndexError):
            torch.ones(2)[0, 0]
        torch.ones(2).exp()
    product, subscript = (x for x in rec.nodes if x.error)
    assert (product.op, product.scope[1].path) == ("aten.addmm", "0")
    assert "(5x7 and 3x4)" in product.error
    assert (subscript.op, subscript.source) == ("torch.getitem", "torch.ones(2)[0, 0]")
    assert node_of(rec, "aten.exp").scope == ()


def test_a_step_that_raises_does_not_stay_open():
    class Broken(torch.optim.SGD):
        def step(self):
            raise ValueError

    with wb.record() as rec:
        with pytest.raises(ValueError):  # noqa: PT011
            Broken([torch.ones(1, requires_grad=True)]).step()
        torch.ones(2).exp()
    assert node_of(rec, "aten.exp").phase == "forward"


def test_it_can_be_read_inside_its_block_and_our_own_looking_is_not_in_it(model):
    with wb.record() as rec:
        hidden = model[0](torch.ones(3))
        before, expected = len(rec.nodes), hidden.tolist()
        assert rec.value("0").tolist() == expected
        repr(wb.show(hidden))
        assert len(rec.nodes) == before
        hidden.zero_()
    assert rec.value("0").tolist() == expected


def test_recordings_nest(model):
    with wb.record() as outer:
        torch.ones(1)
        with wb.record() as inner:
            model(torch.ones(3)).prod().backward()
    rows = [[(x.op, x.phase, x.line, len(x.scope)) for x in rec.nodes] for rec in (outer, inner)]
    assert rows[0][1:] == rows[1]
    assert same(outer.gradient("0.bias"), model[0].bias.grad)
    assert same(inner.gradient("0.bias"), model[0].bias.grad)


def test_another_thread_is_not_recorded(model):
    with wb.record() as rec:
        thread = threading.Thread(target=model, args=[torch.ones(3)])
        thread.start()
        thread.join()
    assert ops(rec) == ["aten.ones"]
    assert rec.module_results() == []


def test_a_whole_program_in_one_block_still_shows_what_got_no_gradient():
    class Forgetful(nn.Module):
        def __init__(self):
            super().__init__()
            self.used, self.forgotten = nn.Linear(2, 2), nn.Linear(2, 2, bias=False)

        def forward(self, x):
            return self.used(x)

    def train():
        net, scale = Forgetful(), torch.tensor(2.0, requires_grad=True)
        (net(torch.ones(2)) / scale.detach()).sum().backward()

    with wb.record() as rec:
        train()
    (request,) = rec.requests()
    left_out = {x.name: x.standing for x in request.sources if x.standing != "connected"}
    assert left_out == {"forgotten.weight": "unconnected", "scale": "unconnected"}


def test_escapes_have_their_lines():
    x = torch.ones(2, requires_grad=True)
    with wb.record() as rec:
        y = x.sum()
        line = inspect.currentframe().f_lineno
        y.item(), y.tolist(), y.detach().numpy(), bool(y), f"{y:.1f}"
    assert [(x.how, x.line) for x in rec.escapes] == [
        (how, line + 1) for how in ("item()", "tolist()", "numpy()", "bool()")
    ]


def test_it_keeps_neither_the_model_nor_its_tensors_alive_and_is_freed_at_once():
    gc.collect()
    gc.disable()
    try:
        model = nn.Sequential(nn.Linear(3, 3))
        optimizer = torch.optim.SGD([{"params": model.parameters()}])
        with wb.record() as rec:
            out = model(torch.ones(3))
            out.sum().backward()
            optimizer.step()
        refs = [weakref.ref(x) for x in (model, model[0].weight, out)]
        del model, out, optimizer
        assert [ref() for ref in refs] == [None] * 3
        held, ref = wb._core.inspection_bytes() - rec.nbytes, weakref.ref(rec)
        del rec
        assert ref() is None
        assert wb._core.inspection_bytes() == held
    finally:
        gc.enable()


@pytest.mark.parametrize("budget", [0, 40_000])
def test_past_a_budget_every_value_and_gradient_still_has_its_summary(budget, no_disk):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(50, 50), nn.ReLU(inplace=True), nn.Linear(50, 50))
    with wb.record() as whole, wb.record(budget=budget) as rec:
        model(torch.randn(20, 50)).sum().backward()
    assert rec.nbytes <= rec.budget == budget
    assert rec.value("2") is None
    for value in rec.values:
        for part in ("value", "gradient"):
            assert rec.summary(value.id, part) == whole.summary(value.id, part)


def test_the_default_budget_follows_the_memory():
    with wb.record() as rec:
        large = torch.zeros(2**24)
    assert 2**26 < rec.nbytes < rec.budget
    assert rec.value("large").shape == large.shape


def test_a_weight_in_two_checkpoints_gets_both_terms():
    layer, x = nn.Linear(3, 3), torch.randn(2, 3, requires_grad=True)
    with wb.record() as rec:
        for _ in range(2):
            x = torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=True)
        x.square().sum().backward()
    assert same(rec.gradient("layer.weight"), layer.weight.grad)


def test_a_batch_of_gradients_is_given_to_no_value():
    x = torch.randn(3, requires_grad=True)
    with wb.record() as rec:
        jacobian = torch.autograd.functional.jacobian(torch.sin, x, vectorize=True)
    assert torch.equal(jacobian, x.cos().diag())
    assert "aten.sin" in ops(rec)
    assert not wb.explain(rec)


def test_an_edge_among_the_sources_does_not_shift_their_gradients():
    w = torch.ones(3, requires_grad=True)
    with wb.record() as rec:
        y = 2 * w
        torch.autograd.grad((3 * y).sum(), [torch.autograd.graph.get_gradient_edge(y), w])
    assert rec.gradient("w").tolist() == [6, 6, 6]


def test_a_conditional_is_differentiated_through_the_branch_that_it_takes():
    x = torch.ones(3, requires_grad=True)
    with wb.record() as rec:
        torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)).sum().backward()
    assert same(rec.gradient("x"), x.detach().cos())


def test_a_trace_or_a_batch_of_a_conditional_keeps_both_branches():
    from torch.fx.experimental.proxy_tensor import make_fx

    def f(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))

    x = torch.ones(3)
    with wb.record():
        traced, batched = make_fx(f)(x), torch.vmap(f)(torch.stack([x, -x]))
    assert torch.equal(batched, torch.stack([x.sin(), (-x).cos()]))
    assert torch.equal(traced(-x), (-x).cos())


def test_a_functionalised_model(model):
    x = torch.randn(2, model[0].in_features)
    with wb.record() as rec:
        y = torch.func.functionalize(model)(x)
    assert torch.equal(y, model(x))
    assert "aten.addmm" in ops(rec)


def test_a_detach_in_place_is_named_as_the_cut():
    w, v = (torch.ones(3, requires_grad=True) for _ in range(2))
    with wb.record() as rec:
        y = w * 2
        y.detach_()
        (y * v).sum().backward()
    (finding,) = wb.explain(rec)
    assert rec.nodes[finding.node].op == "aten.detach"


@pytest.mark.slow
def test_a_full_recording_stops_growing():
    model, x, filler = nn.Linear(3, 2), torch.ones(3), wb.ones(1)
    optimizer, sizes = torch.optim.Adam(model.parameters()), []
    with wb.record(budget=2**20) as rec:
        while not rec.dropped:
            for _ in range(10_000):
                filler + filler
        for _ in range(3):
            model(x).sum().backward()
            optimizer.step()
            sizes.append((len(rec.values), len(rec.module_results()), rec.nbytes, rec.dropped))
    assert sizes[0][:3] == sizes[2][:3]
    assert sizes[0][3] < sizes[2][3]
