"""Seeded random chains of ops, on random shapes and strides, beside NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

LONGEST_CHAIN, MAX_ELEMENTS = 8, 3000


def random_slice(rng, size):
    start, stop = (
        None if rng.random() < 0.7 else int(rng.integers(-size - 1, size + 2)) for _ in "ab"
    )
    return slice(start, stop, int(rng.choice([1, 1, 2, -1, -2])))


def random_step(rng, shape):
    """A function of a namespace and an array of this shape."""
    rank = len(shape)
    other = rng.uniform(0.5, 2, [rng.choice([1, n]) for n in shape[rng.integers(rank + 1) :]])
    unary = rng.choice(["sin", "tanh", "atan", "asinh", "negative"])
    binary = rng.choice(["add", "subtract", "multiply", "divide", "hypot", "logaddexp", "atan2"])
    order, place = rng.permutation(rank).tolist(), int(rng.integers(rank + 1))
    key = tuple(random_slice(rng, size) for size in shape)
    axes = tuple(order[: rng.integers(rank + 1)])
    steps = [
        lambda xp, x: getattr(xp, unary)(x),
        lambda xp, x: getattr(xp, binary)(x, xp.asarray(other)),
        lambda xp, x: xp.where(xp.asarray(other) > 1, x, 0.5),
        lambda xp, x: xp.permute_dims(x, order),
        lambda xp, x: x[key],
        lambda xp, x: xp.reshape(x, [shape[axis] for axis in order]),
        lambda xp, x: xp.broadcast_to(x, (2, *shape)),
        lambda xp, x: xp.stack([x, -x], axis=place),
        lambda xp, x: xp.sum(x, axis=axes, keepdims=place > 0),
        lambda xp, x: written(xp, x, key),
    ]
    if rank:
        axis, matrix = order[0], rng.uniform(-1, 1, (shape[-1], 3))
        picks = rng.integers(-shape[axis], shape[axis] or 1, 4 if shape[axis] else 0)
        steps += [
            lambda xp, x: x @ xp.asarray(matrix),
            lambda xp, x: xp.take(x, xp.asarray(picks), axis=axis),
            lambda xp, x: xp.cumulative_sum(x, axis=axis),
            lambda xp, x: xp.roll(x, place, axis=axis),
            lambda xp, x: xp.repeat(x, 2, axis=axis),
            lambda xp, x: xp.concat([x, xp.flip(x)], axis=axis),
        ]
    return steps[rng.integers(len(steps))]


def written(xp, x, key):
    x = xp.asarray(x, copy=True)
    x[key] *= 3
    return x


@pytest.mark.parametrize("seed", range(40))
def test_values_and_both_modes_follow_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        shape = rng.choice([0, 1, 2, 3, 5, 9], rng.integers(4), p=[0.02, 0.1, *[0.22] * 4])
        start, direction = (np.asarray(rng.standard_normal(shape)) for _ in "ab")
        steps, expected = [], start
        while len(steps) < LONGEST_CHAIN and np.size(expected) < MAX_ELEMENTS:
            steps.append(random_step(rng, np.shape(expected)))
            expected = steps[-1](np, expected)

        def chain(x, xp=wb, steps=steps):
            for step in steps:
                x = step(xp, x)
            return x

        value, tangent = wb.jvp(chain, (start,), (direction,))
        assert value.shape == np.shape(expected)
        assert_allclose(value.numpy(), expected, rtol=1e-9, atol=1e-11)
        ahead, behind = (chain(start + by * direction, np) for by in (1e-6, -1e-6))
        assert_allclose(tangent.numpy(), (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-5)

        # The two modes are each other's transpose.
        weights = rng.standard_normal(value.shape)
        (gradient,) = wb.vjp(chain, start)[1](weights)
        assert_allclose(
            (gradient * direction).sum().item(), (tangent * weights).sum().item(), atol=1e-9
        )
