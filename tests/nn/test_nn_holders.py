"""Parts that a module keeps in something other than a list, a tuple or a dict."""

import argparse
import functools
import logging
import weakref
from collections import UserDict, deque
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from workbench import nn

X = np.arange(6, dtype="float32").reshape(3, 2)


@dataclass
class Record:
    layer: nn.Module


@dataclass(frozen=True, slots=True)
class Slotted:
    layer: nn.Module


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    @property
    def costly(self):
        raise AssertionError("a property was run")


class Net(nn.Module):
    def __init__(self, hold=Record):
        inner = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2, affine=False))
        self.held, self.inner = hold(inner), weakref.ref(inner)
        self.head = nn.Linear(2, 1)

    def forward(self, x):
        return self.head(self.inner()(x))


def paths(module):
    return [path for path, _ in module.named_parameters()]


@pytest.mark.parametrize(
    ("hold", "path"),
    [
        (Record, "held.layer"),
        (Slotted, "held.layer"),
        (lambda x: deque([1, x]), "held.1"),
        (lambda x: SimpleNamespace(a=x), "held.a"),
        (lambda x: argparse.Namespace(a=x), "held.a"),
        (lambda x: Plain(a=x), "held.a"),
        (lambda x: UserDict(a=x), "held.a"),
        (lambda x: MappingProxyType({"a": x}), "held.a"),
        (lambda x: np.array([Record(x)]), "held.0.layer"),
        (functools.partial, "held.func"),
        (lambda x: [Plain(a={"b": deque([Record(x)])})], "held.0.a.b.0.layer"),
    ],
)
def test_a_held_layer_is_trained_switched_named_and_saved(hold, path):
    model, other = Net(hold), Net(hold)
    assert paths(model) == ["head.weight", "head.bias", f"{path}.0.weight", f"{path}.0.bias"]
    weight = model.inner()[0].weight
    before = weight.tolist()
    with wb.GradientTape() as tape:
        loss = (model(X) ** 3).sum() + weight.sum()
    wb.optim.SGD(model.parameters(), lr=0.1).step(tape.gradient(loss, model.parameters()))
    assert weight.tolist() != before
    assert weight.name == f"{path}.0.weight"
    assert f"({path}): Sequential(" in repr(model)

    other.load_state_dict(model.state_dict())
    assert wb.array_equal(other.eval()(X), model.eval()(X))
    assert not other.inner()[1].training


def test_a_module_with_slots():
    @dataclass(slots=True)
    class Pair(nn.Module):
        first: nn.Module
        gain: wb.Variable

    assert paths(Pair(nn.Linear(1, 1), wb.Variable(1.0))) == ["first.weight", "first.bias", "gain"]


def test_holders_inside_held_modules():
    assert paths(Net(lambda x: Record(Net())))[-1] == "held.layer.held.layer.0.bias"


def test_a_second_way_to_a_part_adds_no_key_and_renames_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    keys = list(model.state_dict())
    model.optimizer = wb.optim.Adam(model.parameters())
    model.notes = SimpleNamespace(first=model[0], decayed={model[1].weight})
    model.notes.again = model.notes
    model.log = logging.Logger("model")
    model.log.layer = nn.Linear(1, 1)
    model(X)
    assert list(model.state_dict()) == [x.name for x in model.parameters()] == keys
    assert model.children() == [model[0], model[1]]


def test_what_leads_back_to_a_module_is_not_its_part():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    keys = list(model.state_dict())
    model.trainer = Plain(model=model, teacher=nn.Linear(2, 2))
    model[0].context = SimpleNamespace(outer=model)
    assert list(model.eval().state_dict()) == keys
    assert paths(model[0]) == ["weight", "bias"]
    assert model.trainer.teacher.training

    model[0].context.extra = nn.Linear(1, 1, bias=False)
    assert paths(model) == [*keys, "0.context.extra.weight"]


def test_a_layer_that_is_only_in_a_set_is_refused():
    with pytest.raises(TypeError, match=r"Net: a Sequential is kept only in a set.*list or a dict"):
        Net(lambda x: {x}).parameters()


def test_a_file_from_before_holders_were_searched_loads_and_says_what_it_lacks():
    model, released = Net(), {"head.weight": [[1, 2]], "head.bias": [3]}
    with pytest.warns(UserWarning, match=r"'held\.layer\.0\.weight'.*keep their values") as caught:
        assert "held.layer.0.bias" in model.load_state_dict(released).missing_keys
    assert caught[0].filename == __file__
    assert model.head.weight.tolist() == [[1, 2]]
    with pytest.raises(ValueError, match=r"missing keys: 'held\.layer\.0\.weight'"):
        model.load_state_dict(released | {"held.layer.0.bias": [0, 0]})


def test_an_optimisers_state_from_before_holders_were_searched_loads():
    model = Net()
    released = wb.optim.Adam(model.head.parameters())
    released.step([wb.ones_like(p) for p in model.head.parameters()])
    optimizer = wb.optim.Adam(model.parameters())
    optimizer.load_state_dict(released.state_dict())
    steps = [x.item() for key, x in optimizer.state_dict().items() if key.endswith(".step")]
    assert steps == [1, 1] + [0] * (len(model.parameters()) - 2)
    with pytest.raises(ValueError, match="missing keys"):
        wb.optim.Adam([*model.head.parameters(), wb.Variable(1.0)]).load_state_dict(
            released.state_dict()
        )
