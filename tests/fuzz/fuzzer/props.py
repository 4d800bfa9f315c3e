"""The names that a trial's source may use."""

import functools
import math
from pathlib import Path  # noqa: F401

import numpy as np

import workbench as wb
from workbench import _core

nan, inf = math.nan, math.inf


def _as_it_is(x):
    return x


_involve = _as_it_is  # How the present mode gets to see a new tensor.


@functools.cache
def _pattern(shape, dtype, is_wild):
    count = math.prod(shape)
    numbers = np.arange(count) * 7 % 5 / 2
    if is_wild:
        numbers = np.resize([nan, -1, inf, 0, -1e30, 1e30, -inf, 1e-40], count)
    return _core.unobserved(lambda: wb.asarray(numbers.reshape(shape)).astype(dtype)).numpy()


def T(shape, dtype="float32", wild=False):
    return _involve(wb.asarray(_pattern(shape, dtype, wild)))


def V(shape, dtype="float32"):
    return wb.Variable(_pattern(shape, dtype, False), name="v")


def vast(shape, dtype="float32"):
    """A shape that costs nothing until someone walks or copies it."""
    return _involve(wb.broadcast_to(wb.ones((), dtype=dtype), shape))


def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), 1.0)


def holding_itself():
    items = [1.0]
    items.append(items)
    return items


def square(x, *others, **named):
    return wb.multiply(x, x)


def total(x, *others, **named):
    return wb.sum(wb.tanh(x))


def constantly(result):
    return lambda *arguments, **named: result


def layer():
    return wb.nn.Sequential(wb.nn.Linear(3, 2), wb.nn.ReLU())


def tape(persistent=True):
    with wb.GradientTape(persistent) as made:
        wb.sqrt(V((2, 3))).sum()
    return made


def recording():
    v = V((2, 3))
    with wb.record() as made, wb.scope("layer"):
        with wb.GradientTape() as inner:
            loss = wb.sqrt(v[::-1, ...].to_device("cpu:1") @ v.T).astype("float64").sum(axis=0)
            loss = loss.sum() + wb.stop_gradient(v).max().item()
        inner.gradient(loss, [v, V((1,))])
    return made


def graph():
    def branching(x):
        return wb.cond(x.sum() > 0, lambda: wb.exp(x) * 2 + 1, lambda: -x)

    return wb.function(branching).graph(wb.ones((2, 3)))


def pair():
    return wb.ParallelDevice(["cpu:0", "cpu:1"])


def packed(first, second):
    return pair().pack([T(first), T(second)])


def entered(manager):
    with manager as given:
        wb.ones(2) + 1
    return given


def _involving(involve, call):
    global _involve
    _involve = lambda x: involve(x) if x.dtype._kind in "fc" else x  # noqa: E731
    try:
        return call()
    finally:
        _involve = _as_it_is


def backward(call):
    sources = []

    def watch(x):
        watcher.watch(x)
        sources.append(x)
        return x

    with wb.GradientTape() as watcher:
        result = _involving(watch, call)
    if isinstance(result, wb.Tensor) and sources:
        watcher.gradient(result, sources, wb.ones_like(result))
    return result


def forward(call):
    one = wb.ones(())
    with wb.ForwardAccumulator(one, one) as accumulator:
        result = _involving(lambda x: x * one.astype(x.dtype), call)
    return accumulator.jvp(result) if isinstance(result, wb.Tensor) else result


def traced(call):
    function = wb.function(lambda flag: _involving(lambda x: wb.where(flag, x, x), call))
    return function(wb.asarray(True))


def recorded(call):
    with wb.record() as made:
        call()
    return made


def queued(call):
    try:
        with wb.asynchronous():
            return call()
    finally:
        wb.synchronize()


def placed(device, call):
    with wb.device(device):
        return call()
