"""Bad input raises an exception that names the op and what it received."""

import random
import re

import numpy as np
import pytest

import workbench as wb
from workbench import _core

x = wb.zeros((2, 3))


def holding_itself(times, before=()):
    items = list(before)
    items += [items] * times
    return items


REFUSALS = {
    ValueError: {
        "wb.zeros((32, 64)) @ wb.zeros((128, 10))": (
            "matmul: cannot multiply (32, 64) by (128, 10): the inner sizes 64 and 128 differ"
        ),
        "x @ 2": "matmul: cannot multiply (2, 3) by ()",
        "x + wb.zeros(4)": "add: cannot broadcast (2, 3) with (4,): the sizes 3 and 4 differ",
        "x.reshape(4, -1)": "reshape: cannot reshape (2, 3) to (4, -1)",
        "wb.zeros(0).reshape(2**32, 2**32)": "reshape: the shape (4294967296, 4294967296) is too",
        "wb.zeros((0, 2**40, 2**40))": "zeros: the shape (0, 1099511627776, 1099511627776) is too",
        "wb.zeros((1,) * 65)": "zeros: a tensor has at most 64 axes, not 65",
        "wb.ones((2, -1))": "ones: the shape (2, -1) has a negative size",
        "x.sum(axis=(0, -2))": "sum: axis 0 is repeated in (0, -2)",
        "x[:0].max()": "max: cannot choose among no elements: the shape (0, 3)",
        "x.permute_dims((0,))": "permute_dims: the order (0,) must list each axis",
        "wb.concat([x, x.T])": "concat: cannot join (2, 3) and (3, 2) along axis 0",
        "wb.stack([])": "stack: arrays is empty",
        "x[::0]": "getitem: a slice step cannot be zero",
        "x.__setitem__(0, [1, 2])": "setitem: cannot put values of shape (2,) into a selection of",
        "wb.nn.cross_entropy(x, [0, 1, 2])": (
            "cross_entropy: needs logits of shape (batch, classes)"
        ),
        "x.item()": "item() needs a tensor of one element, not of shape (2, 3)",
        "bool(x)": "a tensor of shape (2, 3) is neither true nor false",
        "wb.asarray([[1, 2], [3]])": "asarray: the lists are ragged: along axis 0 there is a list",
        "wb.asarray([1, [2]])": "there is a number and then a list of 1",
        "wb.asarray(holding_itself(2))": "asarray: the list holds itself",
        "wb.asarray(holding_itself(2, [1]))": "asarray: the list holds itself",
        "wb.asarray(holding_itself(2, [x]))": "asarray: the list holds itself",
        "wb.grad(wb.sum)(holding_itself(2))": "holds itself",
        "wb.asarray([1], copy=False)": "asarray: this list has to be copied",
        "x.to_device('tpu')": "there is no device named 'tpu'; the devices are: cpu:0",
        "wb.arange(0, 1, 0)": "arange: start, stop and step must be finite and step not 0",
        "wb.random.integers(3, 3)": "integers: low 3 must be below high 3",
        "wb.random.seed(-1)": "seed: needs an integer from 0 to 2**64 - 1, not -1",
        "wb.set_num_threads(0)": "set_num_threads: the thread count must be from 1 to 128, not 0",
    },
    IndexError: {
        "wb.arange(3)[3]": "getitem: index 3 is out of range for an axis of size 3",
        "wb.arange(3)[[0, -4]]": "getitem: index -4 is out of range for an axis of size 3",
        "x[0, 0, 0]": "getitem: too many indices: 3 for a tensor of shape (2, 3)",
        "x[0.5]": "getitem: an index is an integer, a slice, ..., None, or a tensor",
        "x[x]": "getitem: indices must be integers or bools, not float32",
        "x[[True]]": "getitem: a mask of shape (1,) does not match (2, 3)",
        "x.mean(axis=2)": "mean: axis 2 is out of range for rank 2",
        "wb.nn.cross_entropy(x, [0, 3])": "cross_entropy: index 3 is out of range",
        "wb.nn.cross_entropy(x, [0, -1])": "cross_entropy: index -1 is out of range",
    },
    TypeError: {
        "wb.asarray(['1'])": "asarray: a tensor holds numbers, not text",
        "wb.asarray([1, None])": "asarray: cannot make a tensor from NoneType",
        "wb.asarray(np.zeros(1, 'M8[s]'))": "there is no dtype for NumPy's datetime64[s]",
        "wb.asarray(1j, wb.float32)": "asarray: a complex number does not fit in float32",
        "(x * 1j).astype(float)": "astype: a cast from complex64 to float32 would drop the",
        "(x * 1j).max()": "max: needs real numbers, not complex64",
        "x << 1": "bitwise_left_shift: needs integers, not float32",
        "wb.exp({})": "exp: cannot make a tensor from dict",
        "x + 'a'": "unsupported operand type",
        "x & x": "bitwise_and: needs bool or integers, not float32",
        "-(x > 0)": "negative: needs numbers, not bool",
        "x.sum(axis=0.5)": "sum: axis takes integers, not float",
        "x.sum(axes=0)": "sum: there is no parameter named 'axes'",
        "wb.add(x)": "add: the argument x2 is missing",
        "x.astype('text')": "astype: 'text' is not one of the dtypes: bool, int8",
        "wb.nn.cross_entropy(x, [0.0, 1.0])": "cross_entropy: labels must be integers, not float32",
        "wb.random.normal(2, dtype=int)": "normal: needs a floating-point dtype, not int64",
        "list(x.sum())": "a tensor of shape () has no length and no rows",
        "wb.Tensor([1])": "wb.asarray(data)",
    },
    OverflowError: {
        "wb.set_num_threads(2**70)": "set_num_threads: count has an integer of more than 64 bits",
        "wb.zeros(2, wb.int32) + 2**40": "add: 1099511627776 does not fit in int32",
        "wb.asarray([2**70])": "asarray: an integer of more than 64 bits does not fit in int64",
    },
    MemoryError: {
        "wb.zeros((10**6, 10**6))": "zeros: cannot allocate 3725.29 GiB",
        "wb.zeros((10**6, 1)) + wb.zeros(10**6)": "add: cannot allocate",
        "wb.asarray([[0] * 10**6] * 10**6)": "asarray: cannot allocate",
    },
}


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        pytest.param(code, error, message, id=code)
        for error, rows in REFUSALS.items()
        for code, message in rows.items()
    ],
)
def test_refusals(code, error, message):
    with pytest.raises(error, match=re.escape(message)):
        eval(code)


def test_no_arguments_crash_an_op_or_its_rule():
    rng = random.Random(0)
    shapes = [(), (0,), (1,), (2,), (3,), (2, 3), (3, 2), (0, 3), (2, 0), (2, 1, 3), (1,) * 64]
    tensors = [wb.ones(s, t) for s in shapes for t in (wb.bool, wb.int64, wb.float32, wb.float32)]
    numbers = [0, 1, 2, -1, -2, 64, 2**62, -(2**63), 2**70, True, 0.5, float("nan")]
    others = [
        None,
        "?",
        (),
        (0,),
        (1, 0),
        (2, 3),
        (-1,),
        (2**40,) * 2,
        slice(1),
        ...,
        wb.int64,
        int,
    ]
    succeeded = set()
    for name, op in _core.ops.items():
        about = op._descriptor
        for _ in range(1500):
            operands = [
                rng.choices(tensors, k=rng.randrange(3))
                if variadic
                else rng.choice(tensors + numbers)
                for _, variadic in about["operands"]
            ]
            attributes = {key: rng.choice(numbers + others) for key, _ in about["attributes"]}
            variables = [wb.Variable(t) if isinstance(t, wb.Tensor) else t for t in operands]
            try:
                with wb.GradientTape() as tape:
                    result = op(*variables, **attributes)
            except (IndexError, MemoryError, OverflowError, TypeError, ValueError) as error:
                message = str(error)
            else:
                message = f"{name}: "
                sources = [v for v in variables if getattr(v, "dtype", None) == wb.float32]
                tape.gradient(result, sources)
                succeeded.add(name)
            assert message.startswith(f"{name}: "), (operands, attributes)
    assert len(succeeded) > 0.9 * len(_core.ops)
    assert np.array_equal(x + 1, np.ones((2, 3)))
