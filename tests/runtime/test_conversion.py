"""Data in and out, dtypes, and the habits of NumPy users."""

import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import workbench as wb

CLEAN = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(CLEAN[::-1, ::-2], id="reversed"),
        pytest.param(np.broadcast_to(CLEAN[0], (5, 4)), id="broadcast and read-only"),
        pytest.param(np.asfortranarray(CLEAN), id="Fortran order"),
        pytest.param(CLEAN.astype(">f8"), id="big-endian"),
        pytest.param(np.frombuffer(b"x" + CLEAN.tobytes(), offset=1), id="unaligned"),
        pytest.param(np.uint8([0, 2]).view(bool), id="bool of any byte"),
        pytest.param(np.zeros((0, 3), np.int32), id="empty"),
        pytest.param(np.float64(0.1), id="scalar"),
    ],
)
def test_any_numpy_layout_gives_the_same_values(array):
    x = wb.asarray(array)
    assert (x.tolist(), x.shape, x.dtype.name) == (array.tolist(), array.shape, array.dtype.name)
    assert x.sum().item() == np.sum(array.tolist())


def test_data_frames():
    assert_array_equal(wb.asarray(pd.DataFrame(CLEAN)).numpy(), CLEAN, strict=True)
    mixed = pd.DataFrame({"a": [0.1, 2], "b": [True, False]})
    assert wb.asarray(mixed).tolist() == [[0.1, 1], [2, 0]]
    with pytest.raises(TypeError, match="not text"):
        wb.asarray(pd.DataFrame({"a": [1.5], "b": ["cat"]}))


def test_data_is_copied_in_and_viewed_out():
    array = CLEAN.copy()
    x = wb.asarray(array)
    array[0, 0] = 99
    assert x[0, 0].item() == 0
    assert np.shares_memory(x.numpy(), np.asarray(x.T))
    assert np.array(x).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        x.numpy()[0, 0] = 1


def test_our_own_tensor_comes_back_as_it_is():
    x = wb.ones(2)
    assert wb.asarray(x) is wb.asarray(x, wb.float32, "cpu", False) is x.to_device("cpu:0") is x
    assert wb.asarray(x, copy=True) is not x
    assert wb.asarray(x, wb.float64).dtype == wb.float64
    assert str(x.device) == "cpu:0"
    assert x.device in wb.devices()


@pytest.mark.parametrize(
    ("make", "dtype"),
    [
        (lambda: wb.asarray(1.5), "float32"),
        (lambda: wb.asarray([1, True]), "int64"),
        (lambda: wb.asarray([[1], [2.5]]), "float32"),
        (lambda: wb.asarray([]), "float32"),
        (lambda: wb.asarray([CLEAN, CLEAN]), "float64"),
        (lambda: wb.asarray(list(CLEAN[0])), "float64"),
        (lambda: wb.asarray(np.uint8([200]), float), "float32"),
        (lambda: wb.full(2, True), "bool"),
        (lambda: wb.zeros_like(CLEAN), "float64"),
        (lambda: wb.ones(2, "int32") + 1, "int32"),
        (lambda: wb.ones(2, "int32") * 0.5, "float32"),
        (lambda: wb.ones(2, np.int64) + wb.ones(2), "float32"),
        (lambda: wb.ones(2) + wb.ones(2, wb.float64), "float64"),
        (lambda: wb.ones(2) / np.sqrt(2), "float32"),
        (lambda: wb.arange(2) / 2, "float32"),
        (lambda: wb.arange(2).exp(), "float32"),
        (lambda: (wb.ones(2) > 0) + 1, "int64"),
        (lambda: (wb.ones(2) > 0).sum(), "int64"),
        (lambda: wb.ones(2, "int32").sum(), "int64"),
        (lambda: (wb.ones(2) > 0).mean(), "float32"),
        (lambda: wb.clip(wb.ones(2, "int32"), 0), "int32"),
    ],
)
def test_dtypes(make, dtype):
    assert make().dtype.name == dtype


def test_python_numbers_lose_no_precision():
    assert (wb.ones((), wb.float64) * 0.1).item() == wb.asarray([0.1], wb.float64).item() == 0.1
    assert wb.full((), 2**62 + 1).item() == wb.arange(2**62 + 1, 2**62 + 2).item() == 2**62 + 1
    assert (wb.ones((), wb.float64) * 10**30).item() == 1e30


@pytest.mark.parametrize("bounds", [(5,), (2, 11, 3), (5, 0, -2), (3, 1), (0, 1, 0.25)])
def test_arange(bounds):
    assert wb.arange(*bounds).tolist() == np.arange(*bounds).tolist()


def test_operators_reach_their_ops():
    a, b = np.array([[7, -3], [2, 5]]), np.array([[2, 2], [3, 1]])
    for symbol in [
        "+",
        "-",
        "*",
        "/",
        "//",
        "%",
        "**",
        "@",
        "&",
        "|",
        "^",
        "<",
        "<=",
        "==",
        "!=",
        ">",
        ">=",
    ]:
        expected = eval(f"a {symbol} b")
        for left, right in [(wb.asarray(a), b.tolist()), (a, wb.asarray(b))]:
            found = eval(f"left {symbol} right", {"left": left, "right": right})
            assert isinstance(found, wb.Tensor)
            np.testing.assert_allclose(found.numpy(), expected, rtol=1e-7)
    x = wb.asarray(a)
    for found, expected in [(-x, -a), (+x, a), (abs(x), abs(a)), (~x, ~a), (x**2, a**2)]:
        assert_array_equal(found.numpy(), expected)


def test_arrays_and_lists_of_tensors_stay_on_the_tape():
    def f(x):
        return np.sum(CLEAN[0, :2] * wb.asarray([x, 3 * x]))

    assert wb.grad(f)(1.0).item() == 3


def test_habits():
    x = wb.asarray(CLEAN).reshape(1, 3, 4)
    assert x.sum(dim=1, keepdim=True).shape == (1, 1, 4)
    assert np.std(x, ddof=1).item() == pytest.approx(CLEAN.std(ddof=1))
    assert (x.transpose().shape, x.transpose(0, 1).shape) == ((4, 3, 1), (3, 1, 4))
    assert x.transpose(2, 0, 1).shape == wb.transpose(x, (2, 0, 1)).shape == (4, 1, 3)
    assert (len(x), x.ndim, x.size, x.nbytes, x.mT.shape) == (1, 3, 12, 96, (1, 4, 3))
    assert f"{x.mean():.2f} {int(x.max())} {float(x.min())} {bool(x.any())}" == "5.50 11 0.0 True"
    assert repr(wb.arange(3)) == "Tensor([0, 1, 2], dtype=int64)"
    assert (x == None) is False  # noqa: E711
    assert str(inspect.signature(wb.sum)) == "(x, axis=None, *, keepdims=False, dtype=None)"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copying_and_pickling(clone):
    v = wb.Variable([1.0, 2], name="v", trainable=False)
    x, w, dtype, op = clone([wb.arange(3)[::-1], v, wb.float32, wb.nn.relu])
    v += 1
    assert (x.tolist(), w.tolist(), w.name, w.trainable) == ([2, 1, 0], [1, 2], "v", False)
    assert dtype is wb.float32
    assert op is wb.nn.relu


def test_a_mask_is_never_dropped():
    assert wb.asarray(np.ma.array([1.0, 2.0])).tolist() == [1, 2]
    for take in wb.asarray, wb.from_dlpack, wb.ones(2).__add__:
        with pytest.raises((TypeError, BufferError), match=r"lose its mask; use x\.filled"):
            take(np.ma.array([1.0, 2.0], mask=[False, True]))
