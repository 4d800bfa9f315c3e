"""The monitor on a framework that it knows only through its protocol."""

import numpy as np
import pytest

import workbench as wb
from workbench._adapters import training


class Weight:
    """A parameter that is updated in place, and carries its own gradient."""

    name = None

    def __init__(self, *elements):
        self.data, self.grad = np.array(elements), None


class Layer:
    def __init__(self):
        self.weight, self.unused = Weight(3.0, 4.0), Weight(1.0)


class InPlaceTraining:
    module_type, parameter_type = Layer, Weight
    no_tape_advice = "Record the step too."
    meter, needs_tape = None, False

    def __init__(self, named, modules):
        self.parameters = [parameter for _, parameter in named]

    @staticmethod
    def contents(module):
        return vars(module).items()

    def open(self, log):
        pass

    def close(self):
        self.parameters = []

    def weights(self):
        return [wb.asarray(x.data) for x in self.parameters]

    def end_step(self, tape):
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
