"""The device picker of the tensor view."""

import numpy as np
import pytest

import workbench as wb
from workbench._views.tensor import moving


@pytest.fixture
def namespace(shell):
    wb.set_logical_cpus(2)
    yield shell.user_ns
    wb.set_logical_cpus(1)


@pytest.mark.parametrize("make", [wb.asarray, np.array, wb.Variable])
def test_the_code_moves_the_tensor(output_of, namespace, make):
    namespace["_"] = namespace["data"] = before = make([1.0, 2.0])
    move = output_of(before).snapshot["move"]
    exec(move["before"] + '"cpu:1"' + move["after"], namespace)
    after = namespace["data"]
    assert (after.device, after.tolist()) == ("cpu:1", [1, 2])
    assert isinstance(after, wb.Variable) == isinstance(before, wb.Variable)


def test_a_variable_keeps_its_name_and_stays_frozen(output_of, namespace):
    variable = wb.Variable([1.0], name="it's", trainable=False)
    move = output_of(variable).snapshot["move"]
    assert move["note"].startswith("`x` stands for this tensor.")
    namespace["x"] = variable
    exec(move["before"] + '"cpu:1"' + move["after"], namespace)
    moved = namespace["x"]
    assert (moved.device, moved.name, moved.trainable) == ("cpu:1", "it's", False)


def test_devices_are_listed_only_when_the_picker_asks(output_of, namespace, monkeypatch):
    asked = []
    cpus = [wb.ones(1, device=name).device for name in ("cpu:0", "cpu:1")]
    monkeypatch.setattr(moving, "devices", lambda: asked.append(True) or cpus)
    output = output_of(wb.ones(2))
    assert (asked, output.snapshot["id"]) == ([], None)
    listed = output.ask("devices")[0]["result"]["devices"]
    assert listed[1] == {"name": "cpu:1", "description": "logical, on the cores of cpu:0"}
