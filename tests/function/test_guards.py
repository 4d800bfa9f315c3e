"""A change in what a traced function reads from outside is noticed."""

import collections
import dataclasses
import functools
import types

import numpy as np
import pytest

import workbench as wb
from workbench import nn

SCALE = 2
ONE = wb.asarray(1.0)


def scaled(x):
    return x * SCALE


class Scaled(nn.Module):
    def forward(self, x):
        return scaled(x)


@pytest.mark.parametrize(
    "f",
    [
        scaled,
        lambda x: scaled(x),
        lambda x: next(x * SCALE for _ in range(1)),
        functools.partial(lambda inner, x: inner(x), scaled),
        wb.grad(scaled),
        wb.function(scaled),
        nn.Sequential(Scaled()),
    ],
)
def test_a_global(f, monkeypatch):
    traced = wb.function(f)
    assert float(traced(ONE)) == 2
    for value in (3, 3.5, wb.asarray(4.0), np.float32(5)):
        monkeypatch.setitem(globals(), "SCALE", value)
        assert float(traced(ONE)) == float(value)


def test_an_equal_value_is_no_change(monkeypatch):
    traced = wb.function(scaled)
    for _ in range(3):
        monkeypatch.setitem(globals(), "SCALE", float("2.5"))
        traced(ONE)
    assert traced.trace_count == 1


def test_a_function_that_is_defined_again(monkeypatch):
    traced = wb.function(lambda x: scaled(x))
    traced(ONE)
    monkeypatch.setitem(globals(), "scaled", lambda x: x * 7)
    assert float(traced(ONE)) == 7


def test_a_cell_that_defines_a_traced_function_runs_again():
    notebook = {"wb": wb}
    for factor in (2, 2, 7):
        exec(f"@wb.function\ndef f(x):\n    return x * {factor}", notebook)
        assert float(notebook["f"](ONE)) == factor


def test_closures_containers_and_attributes():
    @dataclasses.dataclass(slots=True)
    class Slotted:
        value: float = 1

    class Settings:
        shared = 1

        @property
        def twice(self):
            return self.own * 2

    number, tensor, array, items = 1, wb.ones(1), np.ones(1, "float32"), {"a": [1]}
    slotted, space, settings = Slotted(), types.SimpleNamespace(value=1), Settings()
    settings.own = 1

    def f(x):
        x = x * number + tensor + array + sum(items["a"])
        return x + slotted.value + space.value + settings.shared + settings.twice

    def set_number():
        nonlocal number
        number = 2

    traced = wb.function(f)
    changes = [
        set_number,
        lambda: tensor.__iadd__(1),
        lambda: array.fill(3),
        lambda: items["a"].append(4),
        lambda: items["a"].__setitem__(0, 5),
        lambda: setattr(slotted, "value", 6),
        lambda: setattr(space, "value", 7),
        lambda: setattr(Settings, "shared", 8),
        lambda: setattr(settings, "own", 9),
    ]
    traced(ONE)
    with pytest.warns(UserWarning, match=r"because items\['a'\]\[0\] changed"):  # noqa: PT031
        for change in changes:
            change()
            assert float(traced(ONE)) == float(f(ONE))


@pytest.mark.parametrize(
    "change",
    [
        lambda layer, _: setattr(type(layer), "forward", lambda self, x: x * 5),
        lambda layer, _: setattr(layer, "forward", lambda x: x * 5),
        lambda layer, _: setattr(layer.forward.__func__, "__code__", (lambda _, x, k: x).__code__),
        lambda layer, _: setattr(layer.forward.__func__, "__defaults__", (5,)),
        lambda layer, _: setattr(layer, "gain", 5),
        lambda _, model: model.append(nn.Tanh()),
    ],
)
def test_a_model_that_is_edited(change):
    class Layer(nn.Module):
        def forward(self, x, k=2):
            return x * k * getattr(self, "gain", 1)

    model = nn.Sequential(Layer())
    traced = wb.function(model)
    assert ([float(traced(ONE)) for _ in range(3)], traced.trace_count) == ([2, 2, 2], 1)
    change(model[0], model)
    assert float(traced(ONE)) == float(model(ONE)) != 2


def test_code_that_python_calls_without_its_name(monkeypatch):
    class Made:
        def __init__(self):
            self.scale = SCALE

    class Operand:
        def __matmul__(self, x):
            return x * SCALE

    class Pair(collections.namedtuple("Pair", "a b")):
        def times(self, x):
            return x * SCALE

    operand, pair = Operand(), Pair(1, 2)
    uses = [lambda x: x * Made().scale, lambda x: operand @ x, lambda x: pair.times(x)]
    traced = list(map(wb.function, uses))
    assert [float(f(ONE)) for f in traced] == [2, 2, 2]
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert [float(f(ONE)) for f in traced] == [3, 3, 3]


@pytest.mark.parametrize("items", [collections.deque([2]), collections.UserDict({0: 2})])
def test_other_containers(items):
    traced = wb.function(lambda x: x * items[0])
    traced(ONE)
    items[0] = 3
    assert float(traced(ONE)) == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda model, optimizer: setattr(optimizer, "momentum", 0.5),
        lambda model, optimizer: model.to("cpu:1"),
    ],
)
@pytest.mark.parametrize("momentum", [0.0, 0.9])
def test_an_optimiser_prepares_its_state_under_a_traced_schedule(change, momentum, request):
    wb.set_logical_cpus(2)
    request.addfinalizer(lambda: wb.set_logical_cpus(1))

    def train(wrap):
        model = nn.Module()
        model.w = wb.Variable(1.0)
        optimizer = wb.optim.SGD([model.w], momentum=momentum)

        @wrap
        def step(lr):
            optimizer.lr = lr
            optimizer.step([model.w * 2])

        for i in range(6):
            step(0.1 / (i + 1))
            if i == 2:
                change(model, optimizer)
        return float(model.w), step

    found, step = train(wb.function)
    assert (found, step.trace_count) == (train(lambda f: f)[0], 2)


def test_what_the_function_does_not_read_is_no_reason_to_trace():
    space = types.SimpleNamespace(used=1, step=0)
    traced = wb.function(lambda x: x * space.used)
    for space.step in range(3):
        traced(ONE)
    assert traced.trace_count == 1


@pytest.mark.parametrize(
    ("folder", "reason"),
    [("project", None), ("other/site-packages", "it uses f"), ("dist-packages", "it uses f")],
)
def test_a_library_is_run_and_not_followed_wherever_it_is_installed(folder, reason, tmp_path):
    space = {}
    exec(compile("def f(x): return x + calls", tmp_path / folder / "a.py", "exec"), space)
    traced = wb.function(space["f"])
    for space["calls"] in range(3):
        assert float(traced(ONE)) == 1 + space["calls"]
    assert traced.graph(ONE).rerun_reason == reason


def test_module_and_optimiser_settings():
    model = nn.Sequential(nn.Dropout(0.0))
    w = wb.Variable(1.0)
    optimizer = wb.optim.SGD([w], 1.0)
    step = wb.function(lambda x: optimizer.step([model(x)]))
    step(ONE)
    model[0].p = 1.0
    step(ONE)
    assert float(w) == 0
    model.eval()
    optimizer.lr = 2.0
    step(ONE)
    optimizer.weight_decay = 0.25
    step(ONE)
    assert (float(w), step.trace_count) == (-3, 4)


def test_looking_at_a_graph_leaves_no_traced_value_behind():
    total, losses, log, space = ONE, [], {}, types.SimpleNamespace(old=1)

    def store(x):
        nonlocal total
        total = log["loss"] = space.old = space.new = total + x
        losses.append({"loss": x * 2})

    assert wb.function(store).graph(ONE).rerun_reason.startswith("it changes ")
    assert total is ONE
    assert (losses, log, vars(space)) == ([], {}, {"old": 1})


def test_the_graph_lists_what_was_frozen():
    graph = wb.function(lambda x, n, t, free: scaled(x) * n * int(t) * free + ONE).graph(
        ONE, 3, 1.5, 2.5
    )
    assert graph.frozen == {"n": "3", "t": "1.5", "SCALE": "2", "ONE": "float32 () on cpu:0"}


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda f, i: f({"x": ONE}, i), "the argument step went from 4 to 5"),
        (lambda f, i: f({"x": wb.ones(i)}, 0), r"batch\['x'\] went from float32 \(4,\).* \(5,\)"),
        (lambda f, i: f({"x": ONE}, step=i + 0.5), "reads the value of the float step"),
    ],
)
def test_frequent_retracing_warns_once_and_names_the_argument(call, reason):
    f = wb.function(lambda batch, step: batch["x"] * int(step))
    with pytest.warns(UserWarning, match=reason) as caught:  # noqa: PT031
        for i in range(20):
            call(f, i)
    assert [one.filename for one in caught] == [__file__]
