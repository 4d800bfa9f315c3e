import copy
import functools
import math
import re
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from workbench import optim

each_optimizer = pytest.mark.parametrize(
    "make",
    [functools.partial(optim.SGD, momentum=0.9, weight_decay=0.1), optim.Adam, optim.AdamW],
    ids=["SGD", "Adam", "AdamW"],
)


def pair():
    return [wb.Variable([1.0, 2.0], "w"), wb.Variable(3.0)]


def everything(optimizer):
    return [x.tolist() for x in (*optimizer.params, *optimizer.state_dict().values())]


def test_parameters_may_be_nested_and_none_is_skipped():
    w, b = pair()
    optim.SGD({"layer": (w, [b])}, lr=0.5).step({"layer": ([2, 4], [None])})
    assert (w.tolist(), b.item()) == ([0, 0], 3)
    optim.SGD(b, lr=1).step(1.0)
    optim.SGD(iter([b]), lr=1).step([1.0])
    assert b.item() == 1


@each_optimizer
def test_a_step_leaves_gradients_and_earlier_values_alone(make):
    optimizer, gradients = make(pair(), lr=0.1), [wb.ones(2), wb.ones(())]
    earlier, state = optimizer.params[0].numpy(), optimizer.state_dict()
    for _ in range(2):
        optimizer.step(gradients)
    assert [g.tolist() for g in gradients] == [[1, 1], 1]
    assert earlier.tolist() == [1, 2] != optimizer.params[0].tolist()
    assert not any(value.any() for key, value in state.items() if key != "lr")


@each_optimizer
@pytest.mark.parametrize(
    ("gradients", "error", "cause"),
    [
        ([[1.0, 1.0]], ValueError, "nested as the parameters are"),
        ([[1.0, 1.0], [1.0]], ValueError, "parameter 1 must have the shape (), not (1,)"),
        ([1.0, 1.0], ValueError, "the gradient of w must have the shape (2,)"),
        ([[1.0, 1.0], 1j], TypeError, "must be real"),
    ],
)
def test_bad_gradients_change_nothing(make, gradients, error, cause):
    optimizer = make(pair())
    before = everything(optimizer)
    with pytest.raises(error, match=rf"^\w+\.step: .*{re.escape(cause)}"):
        optimizer.step(gradients)
    assert everything(optimizer) == before


@each_optimizer
def test_training_resumes_from_a_state_dict_or_a_copy(make):
    first = make(pair(), lr=0.1)
    first.step([[1.0, -2.0], None])
    first.lr = wb.asarray(0.25)
    resumed, copied = make(copy.deepcopy(first.params)), copy.deepcopy(first)
    resumed.load_state_dict({key: value.numpy() for key, value in first.state_dict().items()})
    for optimizer in (first, resumed, copied):
        optimizer.step([[0.5, 3.0], 1.0])
    assert everything(first) == everything(resumed) == everything(copied)
    assert resumed.lr == 0.25


@pytest.mark.parametrize("make", [optim.Adam, optim.AdamW])
def test_float16_parameters_have_float32_state(make):
    w = wb.Variable(wb.ones(2, wb.float16))
    make([w], lr=0.25, weight_decay=0).step([wb.asarray([0, 1e-4], wb.float16)])
    assert (w.dtype, w.tolist()) == (wb.float16, [1, 0.75])


@each_optimizer
def test_bfloat16_parameters_follow_float32(make):
    narrow, wide = (wb.Variable(wb.asarray([1, -2], dtype)) for dtype in (wb.bfloat16, wb.float32))
    make([narrow, wide], lr=0.5).step([[0.5, 3.0]] * 2)
    np.testing.assert_allclose(narrow.astype(wb.float32), wide, rtol=2**-7)


def test_sgd_descends_in_complex_parameters():
    z = wb.Variable(3 + 4j)
    with wb.GradientTape() as tape:
        loss = abs(z) ** 2
    optim.SGD(z, lr=0.25).step(tape.gradient(loss, z))
    assert complex(z) == pytest.approx(1.5 + 2j)


def test_clipping_keeps_nesting_dtypes_and_none():
    gradients = {"a": wb.asarray([3e30, 0]), "b": (None, wb.asarray(-4e30), wb.zeros(0))}
    clipped, norm = optim.clip_grad_norm(gradients, 10)
    assert norm.item() == pytest.approx(5e30)
    np.testing.assert_allclose([*clipped["a"], clipped["b"][1]], [6, 0, -8], rtol=1e-6)
    assert (clipped["b"][0], clipped["a"].dtype) == (None, wb.float32)
    held = optim.clip_grad_value(gradients, 2)
    assert (held["a"].tolist(), held["b"][0], held["b"][1].item()) == ([2, 0], None, -2)
    assert optim.clip_grad_norm([None], 1)[1].item() == 0


def test_repr():
    expected = "SGD(2 variables, lr=0.1, weight_decay=0.0, momentum=0.9, nesterov=False)"
    assert repr(optim.SGD(pair(), 0.1, 0.9)) == expected


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda: optim.SGD([]), ValueError, "SGD: there are no parameters"),
        (lambda: optim.SGD(wb.nn.Linear(1, 1)), TypeError, "model.parameters(), not Linear"),
        (lambda: optim.SGD(pair() * 2), ValueError, "SGD: w is given twice"),
        (lambda: optim.SGD(pair(), nesterov=True), ValueError, "nesterov needs a momentum"),
        (lambda: optim.Adam(pair(), -1), ValueError, "Adam: lr must be"),
        (lambda: setattr(optim.Adam(pair()), "lr", math.nan), ValueError, "Adam: lr must be"),
        (lambda: optim.AdamW(pair(), betas=(0.9, 1)), ValueError, "AdamW: betas must be"),
        (lambda: optim.Adam(wb.Variable(1j)), TypeError, "Adam: needs real parameters"),
        (lambda: optim.Adam(pair()).load_state_dict({"lr": 1}), ValueError, "keys: '0.step'"),
        (lambda: optim.clip_grad_norm(pair(), 1), TypeError, "clip_grad_norm: needs the gradients"),
        (lambda: optim.clip_grad_value([], -1), ValueError, "clip_grad_value: clip_value must"),
    ],
)
def test_bad_input(act, error, message):
    with pytest.raises(error, match=re.escape(message)):
        act()


def test_momentum_can_be_switched_on_later():
    sgd = optim.SGD([wb.Variable(0.0), wb.Variable(0.0)], lr=1)
    sgd.momentum = 0.5
    for _ in range(2):
        sgd.step([1.0, 2.0])
    assert [w.item() for w in sgd.params] == [-2.5, -5]


@pytest.mark.parametrize("dtype", [wb.bfloat16, wb.float16])
@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
@pytest.mark.parametrize("wrap", [lambda f: f, wb.function], ids=["eager", "traced"])
def test_steps_too_small_for_16_bits_add_up(dtype, kind, wrap):
    w = wb.Variable(wb.ones(2, dtype))
    optimizer = kind([w], lr=1e-3)
    step = wrap(lambda: optimizer.step([wb.ones(2, dtype)]))
    for _ in range(200):
        step()
    assert w.tolist() == wb.full(2, 0.8, dtype).tolist()
    w.assign([0.0, 2.0])
    step()
    assert w.tolist() == wb.asarray([-1e-3, 2 - 1e-3], dtype).tolist()


def test_a_16_bit_run_resumes_with_or_without_its_master_copies():
    def train(w, optimizer, steps):
        for _ in range(steps):
            optimizer.step([wb.ones(1)])
        return w.item()

    w = wb.Variable(wb.ones(1, wb.bfloat16))
    optimizer = optim.Adam([w])
    train(w, optimizer, 5)
    start, state = w.copy(), optimizer.state_dict()
    expected = train(w, optimizer, 95), optimizer.state_dict()["0.master"].item()

    w.assign(start), optimizer.load_state_dict(state)
    assert (train(w, optimizer, 95), optimizer.state_dict()["0.master"].item()) == expected
    del state["0.master"]
    w.assign(start), optimizer.load_state_dict(state)
    assert train(w, optimizer, 95) == pytest.approx(0.9, abs=2**-8)


@pytest.mark.parametrize("kind", [optim.Adam, optim.AdamW])
def test_a_step_has_the_same_bits_whether_or_not_it_is_recorded(kind):
    """In a process of its own: a step is fused only until a second device has been used."""
    code = f"""
import contextlib, workbench as wb
def train(block):
    wb.random.seed(0)
    w = wb.Variable(wb.random.normal((200, 100)))
    optimizer = wb.optim.{kind.__name__}([w], weight_decay=0.1)
    for _ in range(3):
        with block():
            optimizer.step([wb.random.normal((100, 200)).T])
    return [x.tolist() for x in (w, *optimizer.state_dict().values())]
assert train(wb.record) == train(contextlib.nullcontext)
assert wb.metrics.read("wb_ops_total", op="fused") > 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)
