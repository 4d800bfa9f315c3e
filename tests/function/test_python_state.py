"""Whatever a function's Python reads or writes, each call gives what eager mode gives."""

# ruff: noqa: NPY002 (the global generator is what users call)

import collections
import contextlib
import dataclasses
import functools
import itertools
import json
import logging
import math
import random
import re
import time
import types
import weakref

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import workbench as wb
from workbench import nn

ONE = wb.asarray(1.0)


def reason(f):
    return f._latest().rerun_reason


def results(f, calls=4, *args):
    return [f(*args or (ONE,)).tolist() for _ in range(calls)]


DATA = np.arange(100.0)


@pytest.mark.parametrize(
    ("f", "why"),
    [
        (lambda x: x * DATA[np.random.randint(0, 100, 2)], "it uses np.random.randint"),
        (lambda x: x * wb.asarray(DATA)[np.random.randint(0, 100, 2)], "it uses np.random.randint"),
        (lambda x: x * random.random(), "it uses random.random"),
        (lambda x, draw=random.random: x * draw(), "it uses draw"),
        (lambda x, xp=np: x * xp.random.rand(), "it uses xp.random"),
        (lambda x: x * __import__("random").random(), "it uses __import__"),
    ],
)
def test_random_numbers_are_drawn_afresh_on_one_program(f, why):
    def drawn(f):
        random.seed(0), np.random.seed(0)
        return results(f, 20)

    traced = wb.function(f)
    assert drawn(traced) == drawn(f)
    assert (traced.trace_count, reason(traced)) == (1, why)


def test_clocks_files_iterators_and_imports(tmp_path, monkeypatch):
    path, counter = tmp_path / "number", itertools.count()

    def imported(x):
        import json

        return x * json.scale

    readers = [
        lambda x: x * time.time(),
        lambda x: x * float(path.read_text()),
        lambda x: x * next(counter),
        imported,
    ]
    traced = list(map(wb.function, readers))
    for value in range(3):
        path.write_text(str(value))
        monkeypatch.setattr(json, "scale", value, raising=False)
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", functools.partial(float, value))
            assert [float(f(ONE)) for f in traced] == [value] * 4


def changing_reads():
    slider, frame = ipywidgets.FloatSlider(), pd.DataFrame({"a": [0.0]})
    large, long, table = np.zeros(10_000), [0] * 257, dict.fromkeys(range(300), 0)
    config, key, boxed = types.SimpleNamespace(a=0), "a", np.array([[0], None], object)
    ordered, memory = {}, np.zeros((), "float32")
    shared, proxy = wb.from_dlpack(memory), types.MappingProxyType(vars(config))

    def set_config(value):
        config.a = value

    def reorder(value):
        ordered.clear(), ordered.update(dict.fromkeys([value, *range(3)]))

    return {
        "a slider": (lambda: slider.value, functools.partial(setattr, slider, "value")),
        "a column": (lambda: frame["a"].to_numpy(), lambda v: frame.update({"a": [v]})),
        "a large array": (lambda: large[-1], large.fill),
        "a long list": (lambda: long[256], functools.partial(long.__setitem__, 256)),
        "a large dict": (lambda: table[7], functools.partial(table.__setitem__, 7)),
        "objects in an array": (lambda: boxed[0][0], functools.partial(boxed[0].__setitem__, 0)),
        "getattr": (lambda: getattr(config, key), set_config),
        "vars": (lambda: vars(config)[key], set_config),
        "__dict__": (lambda: config.__dict__[key], set_config),
        "a proxy": (lambda: proxy[key], set_config),
        "text": (lambda: int(f"{config}"[-2]), set_config),
        "the order of keys": (lambda: next(iter(ordered)), reorder),
        "shared memory": (lambda: float(shared), memory.fill),
    }


@pytest.mark.parametrize("kind", changing_reads())
def test_what_changes_between_calls_is_read_again(kind):
    read, change = changing_reads()[kind]
    traced = wb.function(lambda x: (x * read()).sum())
    for value in (1, 2, 2, 0):
        change(value)
        assert float(traced(ONE)) == value


def test_a_tensor_whose_memory_is_shared_later():
    torch = pytest.importorskip("torch")
    constant = wb.ones(3)
    traced = wb.function(lambda x: x + constant * 2)
    traced(ONE)
    torch.from_dlpack(constant).fill_(5)
    assert traced(ONE).tolist() == [11] * 3


def test_the_rule_of_a_registered_op_is_followed():
    slope = [2]
    op = wb.register_op("sloped", lambda x: x, gradient=lambda g, y, x: g * slope[0])
    traced = wb.function(wb.grad(lambda x: op(x)))
    for slope[0] in (2, 3):
        assert float(traced(ONE)) == slope[0]


def test_an_equal_argument_is_not_the_same_object():
    @dataclasses.dataclass(frozen=True)
    class Settings:
        scale: int = dataclasses.field(compare=False)

    traced = wb.function(lambda x, settings: x * settings.scale)
    assert [float(traced(ONE, Settings(scale))) for scale in (2, 3, 2)] == [2, 3, 2]
    assert traced.trace_count == 2


def test_a_subclass_of_a_librarys_class_is_not_trusted():
    class Dice(random.Random):
        pass

    traced = wb.function(lambda x: x * Dice().random())
    assert len(set(results(traced))) == 4


@pytest.mark.parametrize("signature", [None, [wb.TensorSpec((None,), wb.float32)]])
def test_a_counter_counts_each_call_once(signature):
    class WarmUp(nn.Module):
        n = 0

        def forward(self, x):
            self.n += 1
            return x * min(1, self.n / 4) * len(x)

    layer = WarmUp()
    traced = wb.function(layer, signature=signature)
    assert results(traced, 5, wb.ones(1)) == [[0.25], [0.5], [0.75], [1], [1]]
    assert layer.n == 5
    assert reason(traced) == "it changes WarmUp.n"


def test_eval_switches_at_each_call_and_then_needs_no_python():
    model = nn.Sequential(nn.Dropout(1.0))

    @wb.function
    def predict(x):
        model.eval()
        return model(x)

    for _ in range(3):
        model.train()
        assert (float(predict(ONE)), model.training, model[0].training) == (1, False, False)
    predict(ONE), predict(ONE)
    assert reason(predict) is None


def test_a_cached_property_is_filled_once():
    class Table:
        @functools.cached_property
        def rows(self):
            return wb.arange(3) * 2

    table = Table()
    traced = wb.function(lambda x: x + table.rows)
    assert results(traced, 3) == [[1, 3, 5]] * 3
    assert (table.rows.tolist(), reason(traced)) == ([0, 2, 4], None)


def test_stored_values_are_real_once_the_call_returns():
    total, log, space = ONE, [], types.SimpleNamespace()
    hidden = weakref.ref(layer := nn.Module())

    @wb.function
    def f(x, rate):
        nonlocal total
        total = total + x
        log.append({"loss": (x * 2, rate / 2)})
        space.given = x

    behind = wb.function(lambda x: setattr(hidden(), "square", x * x))
    for value in (1.0, 2.0, 3.0):
        f(x := wb.asarray(value), value), behind(x)
        assert (space.given is x, float(layer.square)) == (True, value**2)
    assert float(total) == 7
    assert [float(entry["loss"][0]) for entry in log] == [2, 4, 6]
    assert json.dumps([entry["loss"][1] for entry in log]) == "[0.5, 1.0, 1.5]"


def test_a_stored_value_has_its_gradient():
    w, penalties = wb.Variable(3.0), []
    traced = wb.function(lambda x: penalties.append(w * w) or w * x)
    for _ in range(3):
        with wb.GradientTape() as tape:
            loss = traced(ONE) + penalties.pop()
        assert float(tape.gradient(loss, w)) == 7


def test_a_custom_gradient_sees_the_python_values_of_its_own_call():
    slopes = iter([2, 3, 4, 5, 6, 7])

    @wb.custom_gradient
    def sloped(x):
        slope = x * next(slopes)
        return x, lambda g: g * slope

    outside, inside = wb.grad(wb.function(sloped)), wb.function(wb.grad(sloped))
    assert results(outside, 3) + results(inside, 3) == [2, 3, 4, 5, 6, 7]
    assert inside.trace_count == 1


def test_printing_happens_at_each_call_and_shows_the_elements(capsys, caplog):
    def run(wrap):
        v = wb.Variable(1.0)

        @wrap
        def f(x):
            v.assign(v + x)
            print(v * 2, v, x, f"{v:.2f} {x * v:.1f}")
            logging.getLogger("user").warning("%s", x + 1)

        caplog.clear()
        f(ONE), f(ONE * 3)
        return capsys.readouterr().out, caplog.messages, float(v)

    assert run(wb.function) == run(lambda f: f)


def test_a_queue_gives_each_item_once_to_a_function_that_runs_again():
    queue, seen = wb.TensorQueue(8).feed([float(i) for i in range(8)]), []
    traced = wb.function(lambda: seen.append(queue.get() * 2))
    for _ in range(8):
        traced()
    assert (list(map(float, seen)), traced.trace_count) == (list(range(0, 16, 2)), 1)


def test_reading_an_item_of_a_queue_is_refused():
    queue = wb.TensorQueue(2).feed([1.0, 2.0])
    with pytest.raises(TypeError, match="needs the elements"):
        wb.function(lambda: float(queue.get()))()


@pytest.mark.parametrize("signature", [None, [{"w": wb.TensorSpec((), wb.float32), "n": None}]])
def test_a_write_to_a_dict_argument_reaches_the_caller(signature):
    @wb.function(signature=signature)
    def step(p, log):
        p["w"] = p["w"] - 1
        p["n"] *= 2
        log.append(len(log))
        return p

    p, log = {"w": wb.asarray(5.0), "n": 0.5}, []
    assert all(step(p, log) is p for _ in range(3))
    assert (float(p["w"]), type(p["n"]), p["n"], log) == (2, float, 4, [0, 1, 2])


def test_a_container_that_is_passed_twice_or_is_also_a_global_is_one():
    items = [ONE]

    @wb.function
    def f(first, second):
        first[0] = first[0] + 1
        return second[0] * items[0]

    assert [float(f(items, items)) for _ in range(2)] == [4, 9]
    other = [ONE]
    assert float(f(other, other)) == 6


@pytest.mark.parametrize("signature", [None, [wb.TensorSpec((None,), wb.float64)]])
def test_a_write_to_an_array_argument_reaches_the_caller(signature):
    @wb.function(signature=signature)
    def bump(a):
        a += 1
        a[0] = 0

    whole = np.zeros(5)
    bump(whole[::2]), bump(whole[::2])
    assert whole.tolist() == [0, 0, 2, 0, 2]


def test_a_write_that_another_name_would_miss_is_refused():
    array = np.zeros(2)

    def bump(a, b):
        a += 1
        return b * 2

    for call in (
        lambda: wb.function(bump)(array, array[::-1]),
        lambda: wb.function(lambda a: bump(a, array))(array),
    ):
        with pytest.raises(TypeError, match="writes to the array a, which it also reads"):
            call()
    with pytest.raises(TypeError, match="writes to a, a Series, which would be lost"):
        wb.function(bump)(pd.Series([1.0]), ONE)
    assert array.tolist() == [0, 0]


@pytest.mark.parametrize("reach", [lambda space: space.w, lambda space: vars(space)["w"]])
@pytest.mark.parametrize("first", [True, False])
def test_an_argument_may_be_the_same_tensor_as_a_global(reach, first):
    space = types.SimpleNamespace(w=wb.asarray(3.0))

    @wb.function
    def slope(x):
        with wb.GradientTape() as tape:
            tape.watch(x)
            y = x * reach(space)
        return tape.gradient(y, x)

    for is_same in (first, not first) * 2:
        assert float(slope(space.w if is_same else wb.asarray(3.0))) == (6 if is_same else 3)


@pytest.mark.parametrize("reach", [lambda space: space.w, lambda space: vars(space)["w"]])
def test_a_write_to_a_tensor_shows_under_all_its_names(reach):
    space = types.SimpleNamespace(w=wb.asarray(1.0))

    @wb.function
    def f(x):
        x += 1
        outside = reach(space)
        outside *= 2
        return x * 1

    assert results(f, 3, space.w) == [4, 10, 22]
    assert (float(f(wb.asarray(0.0))), float(space.w)) == (1, 44)


def test_an_argument_cannot_be_read_even_if_the_python_runs_at_every_call():
    traced = wb.function(lambda x: x * random.random() + math.sqrt(x.item()))
    with pytest.raises(TypeError, match="needs the elements"):
        wb.grad(traced)(ONE)


def test_a_watched_global_keeps_its_gradient_or_says_so():
    w = wb.asarray(4.0)
    with_numpy, with_math = wb.function(lambda: w + np.sqrt(w)), wb.function(lambda: math.sqrt(w))
    assert (float(with_numpy()), with_math()) == (6, 2)
    with wb.GradientTape() as tape:
        tape.watch(w)
        y = with_numpy()
        with pytest.raises(TypeError, match="would lose its gradient"):
            with_math()
    assert float(tape.gradient(y, w)) == 1.25


def test_results_are_as_new_or_as_old_as_in_eager_mode():
    @dataclasses.dataclass
    class Output:
        loss: wb.Tensor

    kept, x = [], wb.asarray(2.0)
    for make in (lambda: np.zeros(2), set, lambda: Output(ONE * 2), bytearray):
        traced = wb.function(make)
        assert traced() is not traced()
    assert float(wb.function(lambda x: Output(x * x))(x).loss) == 4
    traced = wb.function(lambda x: (x, ONE, DATA, y := x * 2, y))
    for found in (traced(x), traced(x)):
        assert list(map(id, found[:4])) == list(map(id, (x, ONE, DATA, found[4])))
    assert wb.function(lambda: kept)() is kept


@pytest.mark.parametrize(
    ("f", "bad", "error"),
    [
        (lambda a: 1 / a, 0.0, ZeroDivisionError),
        (lambda a: a / (a * 2 - 1), 0.5, ZeroDivisionError),
        (lambda a: a**-1, 0.0, ZeroDivisionError),
        (lambda a: a**400, 10.0, OverflowError),
    ],
)
def test_arithmetic_on_floats_raises_as_python_does(f, bad, error):
    def guarded(a):
        try:
            return f(a)
        except error:
            return -1.0

    traced, catching = wb.function(lambda a: ONE * f(a)), wb.function(guarded)
    for _ in range(2):
        with pytest.raises(error):
            traced(bad)
        assert float(traced(1.0)) == float(traced(2.0 / 2)) == f(1.0)
        assert [catching(a) for a in (1.0, bad, 0.25)] == [f(1.0), -1, pytest.approx(f(0.25))]
    assert traced.trace_count == 1


def test_the_type_of_a_float_is_float():
    assert wb.function(lambda a: type(a) is float)(1.0)


def test_what_precedes_an_error_has_happened():
    v, log = wb.Variable(0.0), []

    @wb.function
    def f(x):
        v.assign(v + x)
        log.append(v * 2)
        raise KeyError("late")

    for _ in range(2):
        with pytest.raises(KeyError, match="late"):
            f(ONE)
    assert (float(v), list(map(float, log))) == (2, [2, 4])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, IndexError])
@pytest.mark.parametrize("also", [int, random.random])
def test_a_call_whose_ops_do_not_finish_leaves_no_stand_in(failure, also):
    space, log = types.SimpleNamespace(state=wb.ones(2), total=wb.ones(2)), []

    @wb.function
    def f(i):
        also()
        i += 1
        space.total += space.state
        space.state = space.state + space.state[i]
        log.append(space.state)
        if failure is KeyboardInterrupt:
            raise failure

    with pytest.raises(failure):
        f(i := wb.asarray(7))
    assert (space.state.tolist(), space.total.tolist(), int(i), log) == ([1, 1], [1, 1], 7, [])


def add_in_place(space, y):
    space.kept += y


def add_into_a_new_list(space, y):
    space.kept = space.kept or [wb.zeros(())]
    space.kept[0] += y


def append_under_a_new_key(space, y):
    space.kept["loss"].append(y)


def append(space, y):
    space.kept.append({"loss": y})


def prepend(space, y):
    space.kept.appendleft(y)


def slide(space, y):
    space.kept.append(y)
    del space.kept[0]


@pytest.mark.parametrize(
    ("keep", "start"),
    [
        (add_in_place, int),
        (add_into_a_new_list, int),
        (append_under_a_new_key, lambda: collections.defaultdict(list)),
        (append, lambda: collections.deque([0] * 300, maxlen=300)),
        (prepend, lambda: collections.deque([0] * 300)),
        (slide, lambda: [0] * 300),
    ],
)
def test_a_running_tally_outlives_a_call_that_fails(keep, start):
    def tally(wrap):
        space = types.SimpleNamespace(kept=start(), calls=0)

        @wrap
        def f(i):
            space.calls += 1
            keep(space, wb.arange(3.0)[i])

        for i in 1, 2, 1, 7, 2:
            with contextlib.suppress(IndexError):
                f(wb.asarray(i))
        return re.findall(r"Tensor\(.*?\)", repr(space.kept))

    assert tally(wb.function) == tally(lambda f: f) != []


def test_the_python_of_a_branch_or_a_loop_runs_as_often_as_in_eager_mode():
    def run(wrap):
        random.seed(0)
        taken = collections.Counter()

        def counted(name, value):
            taken[name] += 1
            return value

        @wrap
        def f(x):
            y = wb.cond(x > 1, lambda: counted("if", x * 2), lambda: counted("else", x))
            y = wb.while_loop(lambda s: s < 4, lambda s: s + random.random(), y)
            return wb.while_loop(
                lambda s: s < 9,
                lambda s: wb.cond(s > 6, lambda: counted("in", s + 1), lambda: s + 2),
                y,
            )

        return [float(f(wb.asarray(x))) for x in (0.0, 3.0, 0.0)], taken

    assert run(wb.function) == run(lambda f: f)


def test_a_branch_that_is_not_taken_does_not_divide_by_zero():
    traced = wb.function(lambda x, a: wb.cond(x > 1, lambda: x * (1 / a), lambda: x))
    assert [float(traced(ONE, a)) for a in (1.0, 0.0)] == [1, 1]


def test_a_branch_with_effects_needs_a_condition_that_can_be_had():
    queue, log = wb.TensorQueue(1).feed([True]), []
    with pytest.raises(TypeError, match=r"cond: a body has effects in Python.*Variable"):
        wb.function(lambda: wb.cond(queue.get(), lambda: log.append(1), lambda: None))()
    assert log == []


def test_changed_constants_become_inputs_and_the_rest_are_folded():
    numbers = itertools.count(1)
    traced = wb.function(lambda x: wb.exp(x * next(numbers)) * wb.sqrt(wb.asarray(4.0)))
    for n in range(1, 30):
        assert_array_equal(traced(ONE), wb.exp(ONE * n) * 2)
    graph = traced.graph(ONE)
    assert (len(graph.inputs), [node.op for node in graph.nodes]) == (2, ["fused"])
    assert (traced.trace_count, graph.rerun_reason) == (1, "it uses numbers (itertools.count)")


def test_loops_and_factorisations_are_reused_too():
    numbers = itertools.count(1)

    def f(x):
        matrix = wb.eye(2) * x * next(numbers)
        doubled = wb.while_loop(lambda s: s < 5, lambda s: s * 2, x)
        return wb.linalg.svd(matrix, full_matrices=False)[1].sum() * doubled

    traced = wb.function(wb.value_and_grad(f))
    assert [float(traced(ONE)[0]) for _ in range(8)] == [16 * n for n in range(1, 9)]
    assert traced.trace_count == 1


def test_ops_that_change_at_every_call_warn_with_the_reason():
    numbers = itertools.count(1)
    traced = wb.function(lambda x: x[: next(numbers)])
    with pytest.warns(UserWarning, match=r"uses numbers \(itertools.count\), and its ops changed"):
        assert [len(traced(wb.ones(9))) for _ in range(8)] == list(range(1, 9))


def test_ordinary_models_need_no_python():
    @dataclasses.dataclass(frozen=True)
    class Config:
        width: int = 4
        kind: str = "gelu"

    @contextlib.contextmanager
    def named(name):
        with wb.scope(name):
            yield

    class Block(nn.Module):
        def __init__(self, config):
            super().__init__()
            self.config, self.log = config, logging.getLogger("unused")
            self.layers = [nn.Linear(config.width, config.width) for _ in range(2)]
            self.norm, self.calls = nn.LayerNorm(config.width), wb.Variable(0, trainable=False)
            self.table = [wb.Variable(np.random.rand(1).astype("float32")) for _ in range(300)]

        @property
        def scale(self):
            return math.sqrt(self.config.width) * np.pi

        def forward(self, x):
            if x.ndim != 2:
                raise ValueError(f"{type(self).__name__} needs a matrix")
            self.calls += 1
            outputs = []
            for i, layer in enumerate(self.layers):
                with named(f"layer {i}"):
                    outputs.append(layer(x) * getattr(self, "gain", 1))
            y = self.norm(sum(outputs)) / self.scale + self.table[0]
            return nn.gelu(y) if self.config.kind == "gelu" else y

    model = nn.Sequential(Block(Config()), nn.Dropout(0.1), nn.Linear(4, 1))
    optimizer = wb.optim.AdamW(model.parameters())

    @wb.function
    def step(x, rate):
        optimizer.lr = rate / 2
        with wb.GradientTape() as tape:
            loss = model(x + wb.random.normal(x.shape)).square().mean()
        gradients, _ = wb.optim.clip_grad_norm(tape.gradient(loss, model.parameters()), 1.0)
        optimizer.step(gradients)
        return {"loss": loss}

    for rate in (0.1, 0.2, 0.3):
        step(wb.ones((2, 4)), rate)
    assert (reason(step), step.trace_count, int(model[0].calls)) == (None, 1, 3)


def test_a_refusal_that_the_function_catches_is_still_raised():
    def f(x):
        try:
            return x * float(x)
        except TypeError:
            return x

    with pytest.raises(TypeError, match=r"needs the elements of a traced value.* line \d+"):
        wb.function(f)(wb.asarray(3.0))


def test_a_new_class_and_a_change_beside_a_view_are_noticed():
    class Once:
        factor = 1.0

    class Twice:
        factor = 2.0

    settings, whole = Once(), np.ones(4)
    part = whole[:2]
    f = wb.function(lambda x: x * settings.factor * part.base[3])
    assert f(wb.ones(())).item() == 1
    settings.__class__ = Twice
    assert f(wb.ones(())).item() == 2
    whole[3] = 5
    assert f(wb.ones(())).item() == 10


def test_a_number_computed_from_floats_may_leave_the_range_of_float32():
    def f(x, a):
        return x * (a * a)

    x, traced = wb.asarray(1e-10), wb.function(f)
    for a in (2.0, 1e20, 3.0):
        assert traced(x, a).item() == f(x, a).item() < 1e31
