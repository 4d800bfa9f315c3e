"""PyTorch's functions and modules in the explorer."""

import copy
import functools

import numpy as np
import pytest

import workbench as wb
from workbench._analysis.explorer import code
from workbench._views.explorer import view

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

from workbench._adapters.torch import examples, library  # noqa: E402


def figure(*args, **attributes):
    snapshot = wb.explore(*args, **attributes)._snapshot()
    assert snapshot["error"] is None
    return snapshot


def numbers(cells):
    return [float(cell) for cell in cells]


def control(explorer, label):
    rows = explorer._controls.box.children
    return next(each for row in rows for each in row.children if each.description == label)


def assert_its_code_gives_its_results(explorer, **names):
    assert explorer._snapshot()["error"] is None
    namespace = {"torch": torch, **names}
    exec(code.script(explorer._session.call), namespace)
    for expression, array in explorer._session.figure._results.items():
        np.testing.assert_array_equal(library.to_numpy(eval(expression, namespace)), array)


@pytest.mark.parametrize(
    "name",
    [*examples.ARGUMENTS, "add", "div", "exp", "gelu", "relu", "sgn", "sort", "tanh", "tril"],
)
def test_an_op_has_ready_inputs_and_code_that_gives_its_result(name):
    explorer = wb.explore(next(op for op in library.ops().values() if op.__name__ == name))
    assert_its_code_gives_its_results(explorer)
    assert "nan" not in str([grid["cells"] for grid in explorer._snapshot()["results"]])


def test_matmul_shows_its_result_gradient_and_jacobian():
    snapshot = figure(torch.matmul, [[1.0, 2], [3, 4]], wb.asarray([[0.5, -1], [1, 1]]))
    assert snapshot["call"] == "y = torch.matmul(input, other)"
    assert snapshot["results"][0]["cells"] == ["2.5", "1", "5.5", "1"]
    assert snapshot["inputs"][0]["gradient"] == ["-0.5", "2", "-0.5", "2"]
    assert snapshot["jacobian"][0][2] == [[(2, "0.5"), (3, "1")], [(0, "3"), (2, "4")]]


def test_an_elementwise_function_has_its_curve():
    (curve,), (ours,) = figure("torch.tanh")["curves"], figure("tanh")["curves"]
    assert curve["slopes"] == pytest.approx(ours["slopes"], abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        ((torch.max, torch.ones(2)), "torch.max(input)"),
        ((torch.max, torch.ones(2), 0), "torch.max(input, 0)"),
        ((torch.max, torch.ones(2), torch.ones(2)), "torch.max(input, other)"),
        ((torch.add, torch.ones(2), 3), "torch.add(input, 3)"),
        ((torch.sum, torch.ones(2)), "torch.sum(input)"),
        ((torch.Tensor.sum, torch.ones(2), 0), "torch.Tensor.sum(input, dim=0)"),
        ((torch.einsum, "i,i", torch.ones(2), torch.ones(2)), "torch.einsum('i,i', x2, x3)"),
        ((torch.Tensor.view, torch.ones(2), 1, 2), "torch.Tensor.view(x1, 1, 2)"),
        ((torch.relu_, torch.ones(2, dtype=torch.bfloat16)), "torch.nn.functional.relu_(input)"),
    ],
)
def test_the_arguments_choose_the_overload(arguments, call):
    explorer = wb.explore(*arguments)
    assert explorer._snapshot()["call"] == f"y = {call}"
    assert_its_code_gives_its_results(explorer)


def test_settings_are_edited_in_pytorchs_words():
    explorer = wb.explore(F.softmax)
    assert [each.name for each in explorer._session.call.attributes] == ["dim", "dtype"]
    control(explorer, "dim").value = "0"
    control(explorer, "dtype").value = "float64"
    assert explorer._snapshot()["call"].endswith("softmax(input, dim=0, dtype=torch.float64)")
    assert_its_code_gives_its_results(explorer)


class Scaled:
    def __init__(self):
        self.by = torch.tensor(2.0)

    def __call__(self, x):
        return self.by * x


def helper(x):
    return F.relu(x)


LAYERS = [nn.Linear(3, 2)]


@pytest.mark.parametrize(
    ("arguments", "package"),
    [
        ([lambda x: x * torch.tanh(x)], "torch"),
        ([lambda x: helper(x)], "torch"),
        ([lambda x: LAYERS[0](x)], "torch"),
        ([functools.partial(F.softmax, dim=0)], "torch"),
        ([Scaled()], "torch"),
        ([lambda x: x.sum(0), torch.ones(2)], "torch"),
        ([lambda x: x.sum(0)], "workbench"),
        ([lambda x: wb.tanh(x), torch.ones(2)], "workbench"),
    ],
)
def test_a_function_gets_the_tensors_of_the_library_that_it_uses(arguments, package):
    explorer = wb.explore(*arguments)
    assert (explorer._session.call.library.PACKAGE, explorer._snapshot()["error"]) == (
        package,
        None,
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(5, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True)),
        lambda: nn.Conv2d(2, 1, 3).double(),
        lambda: nn.Linear(4, 2).bfloat16(),
        lambda: nn.Embedding(5, 2),
        lambda: nn.LSTM(4, 2),
    ],
)
def test_a_module_gets_an_input_that_suits_it(make):
    module = make()
    explorer = view.Explorer(view.Call(module, (), {}), browsing=False)
    assert_its_code_gives_its_results(explorer, **{type(module).__name__: module})


def test_so_does_a_linear_layer_of_gpt2():
    layer = pytest.importorskip("transformers.pytorch_utils").Conv1D(nf=2, nx=5)
    assert wb.explore(layer)._snapshot()["error"] is None


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.table = nn.BatchNorm1d(3), nn.Embedding(2, 3, max_norm=0.1)
        self.register_buffer("total", torch.zeros(()))
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        self.total += x.detach().sum()
        return F.dropout(self.norm(x)) + self.table(torch.tensor([1]))


@pytest.mark.parametrize(
    "route", [lambda m: m, lambda m: m.forward, lambda m: lambda x: m(x), lambda m: _indirect([m])]
)
def test_exploring_leaves_a_model_and_the_random_stream_as_they_were(route):
    model = Stateful()
    before, stream = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    explorer = wb.explore(function := route(model), np.float32([[1, 2, 3], [5, 0, 4]]))
    control(explorer, "value").value = "7"
    assert explorer._snapshot()["error"] is None
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), stream)
    assert all(x.grad is None for x in model.parameters())
    assert model.calls == 0 or getattr(function, "__name__", "") == "through_a_list"


def _indirect(models):
    def through_a_list(x):
        return models[0](x)

    return through_a_list


def test_a_write_is_undone_but_the_gradient_sees_it():
    w, cache = torch.ones(3), []

    def doubling(x):
        cache.append(torch.empty(1).fill_(5))
        return x * w.mul_(2)

    assert figure(doubling, torch.ones(3))["inputs"][0]["gradient"] == ["2", "2", "2"]
    assert (w.tolist(), cache[0].item()) == ([1, 1, 1], 5)


def test_a_graph_that_waits_for_its_backward_pass_survives():
    table = nn.Embedding(3, 2, max_norm=0.1)
    loss = (table.weight * table.weight).sum()
    figure(table)
    loss.backward()
    torch.testing.assert_close(table.weight.grad, 2 * table.weight)


def test_a_lazy_module_stays_lazy():
    layer = nn.LazyLinear(2)
    assert figure(layer)["results"][0]["shape"] == (2, 2)
    assert layer(torch.ones(1, 7)).shape == (1, 2)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_there_are_gradients_whatever_the_grad_mode(mode):
    with mode():
        snapshot = figure(lambda x, unused: (torch.square(x), x.detach()), [1.0, 3.0], [1.0])
    assert [numbers(grid["gradient"]) for grid in snapshot["inputs"]] == [[2, 6], [0]]


def test_browsing_and_bare_names_are_ours_alone():
    with pytest.raises(ValueError, match="no op named 'bmm'"):
        wb.explore("bmm")
    assert all(name.startswith("wb.") for name in control(wb.explore(), "op").options)
