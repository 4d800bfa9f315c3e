"""The monitor and the explorer on frameworks that they know only through their protocols."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from workbench._adapters import libraries, training
from workbench._analysis.explorer import code


class Weight:
    """A parameter that is updated in place, and carries its own gradient."""

    name = None

    def __init__(self, *elements):
        self.data, self.grad = np.array(elements), None


class Layer:
    def __init__(self):
        self.weight, self.unused = Weight(3.0, 4.0), Weight(1.0)

    def named_parameters(self):
        return vars(self).items()


class InPlaceTraining:
    module_type, parameter_type = Layer, Weight
    no_tape_advice = "Record the step too."

    def __init__(self, named):
        self.parameters = [parameter for _, parameter in named]

    def open(self):
        pass

    def close(self):
        self.parameters = []

    def weights(self):
        return [wb.asarray(x.data) for x in self.parameters]

    def take_gradients(self, tape):
        return {i: wb.asarray(x.grad) for i, x in enumerate(self.parameters) if x.grad is not None}


def test_the_monitor_follows_a_model_that_is_updated_in_place(monkeypatch):
    monkeypatch.setattr(training, "FRAMEWORKS", [*training.FRAMEWORKS, InPlaceTraining])
    layer = Layer()
    with wb.monitor({"first": layer}) as m:
        layer.weight.grad = np.array([6.0, 8.0])
        layer.weight.data -= 0.1 * layer.weight.grad
        m.step(1.0)
        layer.weight.grad[0] = np.nan
        with pytest.warns(RuntimeWarning, match=r"first\.weight is NaN at step 2\.\nRecord the"):
            m.step(1.0)
    assert m._history.layers == ["first.weight", "first.unused"]
    first = m._history.frames[0]
    assert (first.norms.tolist(), first.updates.tolist()) == ([10, -1], [pytest.approx(0.2), 0])


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")

    def vjp(function, *primals):
        results = function(*(x.requires_grad_() for x in primals))
        return results, lambda seeds: torch.autograd.grad(
            list(results.values()), primals, list(seeds.values()), retain_graph=True
        )

    library = SimpleNamespace(
        PACKAGE="torch",
        ALIAS="torch",
        MODULE_TYPE=torch.nn.Module,
        TENSOR_TYPE=torch.Tensor,
        ops=lambda: {"torch.nn.functional.silu": torch.nn.functional.silu},
        example_arguments=lambda op: {},
        operands=lambda function: None,
        formula=lambda op: "x * sigmoid(x)",
        constant_code=lambda value: None,
        to_tensor=lambda x: (x if torch.is_tensor(x) else torch.tensor(x)).clone(),
        to_numpy=lambda x: x.detach().numpy(),
        vjp=vjp,
        with_rollback=lambda work: work(),
        own_random_numbers=contextlib.nullcontext,
    )
    libraries.LIBRARIES.append(library)
    yield torch
    libraries.LIBRARIES.remove(library)


def test_the_explorer_runs_another_librarys_op_and_writes_its_code(torch):
    explorer = wb.explore("functional.silu")
    snapshot, namespace = explorer._snapshot(), {"torch": torch}
    assert snapshot["call"] == "y = torch.nn.functional.silu(input)"
    assert (snapshot["formula"], snapshot["error"]) == ("x * sigmoid(x)", None)
    ours = wb.explore(wb.nn.silu)._snapshot()
    assert snapshot["curves"][0]["slopes"] == pytest.approx(ours["curves"][0]["slopes"], abs=1e-3)
    exec(code.script(explorer._session.call), namespace)
    np.testing.assert_array_equal(namespace["y"], explorer._session.figure._results["y"])


def test_the_explorer_runs_another_librarys_module_on_its_own_buffers(torch):
    norm = torch.nn.BatchNorm1d(3)
    snapshot = wb.explore(norm, torch.rand(4, 3))._snapshot()
    assert snapshot["error"] is None
    assert len(snapshot["inputs"][0]["gradient"]) == 12
    assert norm.running_mean.tolist() == [0, 0, 0]
