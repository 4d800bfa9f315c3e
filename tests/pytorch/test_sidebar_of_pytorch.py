"""PyTorch's tensors in the sidebar."""

import json
import weakref

import pytest

from workbench._analysis import notebook
from workbench._views.base import channel, registry
from workbench._views.sidebar import inventory as sidebar

torch = pytest.importorskip("torch")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore:.*(Sparse|nested|quantiz).*:UserWarning")


@pytest.fixture
def namespace(monkeypatch):
    variables = {}
    monkeypatch.setattr(sidebar, "_variables", lambda: variables)
    return variables


def listing(**variables):
    return json.loads(json.dumps(sidebar.inventory(notebook.roots(variables, {}))))


def rows(inventory):
    folded = [row for group in inventory["groups"] for row in group["shown"]]
    return {row["name"]: row for row in [*inventory["tensors"], *folded]}


def open_row(row):
    channel.listen()
    return registry.respond({"view": "sidebar", "method": "open", "args": {"key": row["key"]}}).data


def unusual_tensors():
    return {
        "coo": torch.eye(100).to_sparse(),
        "csr": torch.eye(100).to_sparse_csr(),
        "meta": torch.empty(10**6, 10**6, device="meta"),
        "quantised": torch.quantize_per_tensor(torch.eye(100), 0.5, 0, torch.qint8),
        "small": torch.eye(100).to(torch.float8_e4m3fn),
        "nested": torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]),
        "lazy": nn.UninitializedParameter(),
    }


def test_every_name_is_an_expression_that_gives_its_tensor():
    model = nn.Module()
    model.body = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    model.heads = nn.ModuleDict({"a b": nn.Linear(3, 1, bias=False)})
    opt = torch.optim.Adam(model.parameters())
    model.heads["a b"](model.body(torch.randn(4, 2))).sum().backward()
    opt.step()
    found = rows(listing(opt=opt, model=model))
    assert {
        "model.body[0].weight",
        "model.body[0].weight.grad",
        "model.body[1].running_mean",
        "model.heads['a b'].weight",
        "opt.state[model.body[0].weight]['exp_avg']",
    } <= set(found)
    assert len(found) == 5 * (2 + 3) + 3  # With a gradient and three of state, and the buffers.
    for name, row in found.items():
        assert list(eval(name).shape) == row["shape"]
    assert found["model.body[0].weight"]["holders"] == ["opt", "model"]


def test_layers_are_found_at_any_depth_and_named_by_the_model():
    model = nn.Linear(1, 1, bias=False)
    for _ in range(12):
        model = nn.Sequential(model)
    trainer = {"opt": torch.optim.SGD(model.parameters()), "model": model}
    assert list(rows(listing(trainer=trainer))) == [f"trainer['model']{'[0]' * 12}.weight"]


def test_shared_storage_counts_once():
    x = torch.ones(100, 10)
    inventory = listing(x=x, row=x[5], same=x.detach(), other=torch.ones(5), none=torch.ones(0))
    assert {"name": "PyTorch cpu", "tensors": 5, "nbytes": 4020} in inventory["devices"]
    found = {name: (x["nbytes"], x["storage"], x["shared"]) for name, x in rows(inventory).items()}
    assert (found["row"], found["other"]) == ((40, 4000, True), (20, 20, False))


def test_unusual_tensors_are_labelled_and_have_their_true_sizes():
    found = rows(listing(**unusual_tensors()))
    assert {name: (x["kind"], x["dtype"], x["nbytes"]) for name, x in found.items()} == {
        "coo": ("sparse COO", "float32", 100 * (4 + 2 * 8)),
        "csr": ("sparse CSR", "float32", 100 * (4 + 8) + 101 * 8),
        "meta": ("meta", "float32", 0),
        "quantised": ("quantised", "qint8", 10_000),
        "small": (None, "float8_e4m3fn", 10_000),
        "nested": ("nested", "float32", 20),
        "lazy": ("uninitialised", "float32", 0),
    }


def test_a_row_opens_its_tensor_or_says_why_not(namespace):
    namespace |= unusual_tensors() | {"huge": torch.empty(10**6, 10**6, layout=torch.sparse_coo)}
    opened = {name: open_row(row) for name, row in rows(listing(**namespace)).items()}
    origins = {"coo": "sparse COO", "quantised": "quantised qint8", "small": "float8_e4m3fn"}
    for name, origin in origins.items():
        snapshot = opened[name]["result"]
        assert snapshot["library"] == f"PyTorch ({origin})"
        assert snapshot["summary"]["mean"] == pytest.approx(0.01)
    assert "meta tensor has no elements" in opened["meta"]["error"]
    assert "uninitialised tensor has no elements" in opened["lazy"]["error"]
    assert "unbind()" in opened["nested"]["error"]
    assert "too large to make dense" in opened["huge"]["error"]


def test_a_row_has_no_hold_on_its_tensor(namespace):
    namespace["x"] = torch.ones(3)
    (row,) = listing(**namespace)["tensors"]
    assert weakref.getweakrefcount(namespace["x"]) == 0  # which would stop `swap_tensors`
    assert open_row(row)["result"]["summary"]["max"] == 1
    namespace.clear()
    assert "no longer holds" in open_row(row)["error"]


def test_listing_runs_no_code_of_the_users_and_no_op(recwarn):
    def refuse(*args, **named):
        raise AssertionError(args)

    class Touchy(torch.Tensor):
        __torch_function__ = classmethod(refuse)
        shape = grad = property(refuse)

    class Wrapper(torch.Tensor):
        __torch_dispatch__ = classmethod(refuse)

    class Layer(nn.Linear):
        pass

    class Watching(torch.utils._python_dispatch.TorchDispatchMode):
        __torch_dispatch__ = refuse

    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (3,))
    wrapper.inner = torch.ones(3)
    variables = {
        "touchy": torch.ones(2).as_subclass(Touchy),
        "wrapper": wrapper,
        "layer": Layer(2, 2, bias=False),
        "computed": torch.ones(2, requires_grad=True) * 2,
        "sparse": torch.eye(2).to_sparse(),
    }
    Layer.__getattribute__ = refuse
    with Watching():
        found = rows(listing(**variables))
    assert set(found) == {"touchy", "wrapper.inner", "layer.weight", "computed", "sparse"}
    assert not [warning for warning in recwarn if ".grad" in str(warning.message)]


def test_listing_does_not_import_pytorch(run_python):
    script = """
        import sys
        from workbench._views.sidebar.inventory import inventory
        print(len(inventory({"x": wb.ones(3)})["tensors"]), "torch" in sys.modules)
    """
    assert run_python(script) == "1 False"
