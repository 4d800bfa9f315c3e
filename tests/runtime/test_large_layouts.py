"""The kernels that only large transposed or broadcast operands reach, bit for bit with NumPy."""

import itertools

import numpy as np
import pytest

import workbench as wb


def numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).uniform(1, 100, shape).astype(dtype)


def assert_same(ours, expected):
    np.testing.assert_array_equal(ours.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(259, 131), (17, 2051), (3, 67, 261), (2, 35, 3, 270)])
def test_transposed_operands(shape, dtype):
    for order in itertools.permutations(range(len(shape))):
        a = numbers(shape, dtype)
        x, a = wb.permute_dims(wb.asarray(a), order), a.transpose(order)
        plain, row = numbers(a.shape, dtype, 1), numbers(a.shape[-1], dtype, 2)
        assert_same(x.copy(), a)
        assert_same(-x[::-1], -a[::-1])
        assert_same(x.astype("complex64"), a.astype("complex64"))
        assert_same(wb.asarray(plain) - x, plain - a)
        assert_same(x - row, a - row)
        assert_same(x - x[::-1], a - a[::-1])
        assert_same(x + wb.stack([x, x]), a + np.stack([a, a]))
        mask = plain.real > 50
        assert_same(wb.where(mask, x, row), np.where(mask, a, row))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", ["add", "subtract", "multiply", "divide"])
@pytest.mark.parametrize("shape", [(7, 7, 7), (5, 3, 9001), (211, 97, 3), (2, 0, 3), (4, 5, 1)])
def test_every_way_to_broadcast_the_second_operand(shape, op, dtype, instruction_set):
    a = numbers(shape, dtype)
    for kept, rank in itertools.product(itertools.product([0, 1], repeat=3), range(4)):
        b = numbers(np.where(kept, shape, 1)[3 - rank :], dtype, 1)
        assert_same(getattr(wb, op)(wb.asarray(a), wb.asarray(b)), getattr(np, op)(a, b))
