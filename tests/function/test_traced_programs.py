"""Random programs agree eager, traced and optimised, in values and in gradients."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

PASSES = ["fold", "simplify", "cse", "dead", "fuse", "plan"]
SHAPES = [(4, 4), (4, 4), (4,), (4, 1), ()]


def square(x):
    return wb.broadcast_to(x, (4, 4))


def assigned(x, y, variable):
    before = variable * y
    variable.assign(square(wb.tanh(x)))
    return before + variable


def written(x, y, _):
    z = square(x) * 1
    z[1] = square(y)[2]
    z += y
    return z


def looped(x, y, _):
    state = wb.while_loop(
        lambda s: s[0] < 1 + (x.sum() > 0), lambda s: (s[0] + 1, wb.sin(s[1]) * y), (0, square(x))
    )
    return state[1]


STRAIGHT = [
    lambda x, y, _: x + y,
    lambda x, y, _: x - y,
    lambda x, y, _: wb.tanh(x * y),
    lambda x, y, _: x / (1 + y * y),
    lambda x, y, _: wb.where(x > y, x, y * 0.5),
    lambda x, y, _: wb.maximum(x, y),
    lambda x, y, _: wb.negative(-x) * 1 + 0,
    lambda x, y, _: wb.sin(x) + wb.sin(x),
    lambda x, y, _: wb.tanh(square(x) @ square(y)),
    lambda x, y, _: square(x).T.reshape(2, 8).reshape(4, 4),
    lambda x, y, _: (square(x) * y).mean(-1, keepdims=True),
    lambda x, y, _: square(x).max(0),
    lambda x, y, _: wb.cos(x).sum(),
    lambda x, y, _: square(x).softmax(),
    lambda x, y, _: x * wb.cos(wb.arange(4.0)),
    lambda x, y, _: wb.stop_gradient(x) * y,
    lambda x, y, _: (x.astype("float64") * 0.3).astype("float32"),
    lambda x, y, _: x * wb.random.uniform(4),
    assigned,
    written,
]
BRANCHING = [lambda x, y, _: wb.cond(x.sum() > 0, lambda: wb.cos(x + y), lambda: x * y), looped]


def program(seed, steps):
    rng = random.Random(seed)
    lines = [(rng.choice(steps), rng.random(), rng.random()) for _ in range(rng.randint(3, 60))]
    returned = [rng.random() for _ in range(3)]

    def run(inputs, rate, variable):
        values = [*inputs, inputs[0] * rate]
        for step, *picks in lines:
            x, y = (values[int(len(values) * pick**0.3)] for pick in picks)
            values.append(step(x, y, variable))
        results = [values[-1], *(values[int(len(values) * pick)] for pick in returned)]
        return sum(y.sum() for y in results), results

    return run


def outcome(f, seed):
    """Of two calls, since the second finds the variable and the random counter changed."""
    wb.random.seed(seed)
    variable, found = wb.Variable(wb.random.normal((4, 4))), []
    for rate in (0.5, -1.25):
        (total, results), gradients = f(
            [wb.random.normal(shape) for shape in SHAPES], rate, variable
        )
        found += [total, *results, *gradients, variable * 1]
    return found


def ways(f, seed):
    rng = random.Random(seed)
    some = rng.choices(PASSES, k=rng.randint(1, 8))
    for passes in ([], None, some):
        yield wb.function(wb.value_and_grad(f, has_aux=True), passes=passes)
    yield wb.value_and_grad(wb.function(f), has_aux=True)


@pytest.mark.parametrize("seed", range(150))
def test_straight_programs_give_the_same_bits(seed):
    f = program(seed, STRAIGHT)
    expected = outcome(wb.value_and_grad(f, has_aux=True), seed)
    for way in ways(f, seed):
        for found, wanted in zip(outcome(way, seed), expected, strict=True):
            assert_array_equal(found, wanted, strict=True)


# The terms of a gradient that pass through a body are added up in another order.
@pytest.mark.parametrize("seed", range(50))
def test_programs_with_branches_and_loops(seed):
    f = program(seed, STRAIGHT + BRANCHING * 3)
    expected = outcome(wb.value_and_grad(f, has_aux=True), seed)
    for way in ways(f, seed):
        for found, wanted in zip(outcome(way, seed), expected, strict=True):
            assert_allclose(
                found, wanted, rtol=1e-4, atol=1e-5 * max(1, np.abs(wanted.numpy()).max())
            )
