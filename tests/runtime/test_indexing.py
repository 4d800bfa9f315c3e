"""Indexing against NumPy, and the rule that a write never shows through another handle."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb
from workbench import _core

SHAPE = (3, 4, 2, 3)


def random_key(rng):
    def bound():
        return None if rng.random() < 0.4 else int(rng.integers(-6, 6))

    makers = [
        lambda: int(rng.integers(-3, 3)),
        lambda: slice(bound(), bound(), int(rng.choice([1, 1, 2, -1, -3]))),
        lambda: slice(None),
        lambda: None,
        lambda: ...,
        lambda: rng.integers(-2, 2, [(), (2,), (3, 1), (1,)][rng.integers(4)]),
        lambda: rng.random([(3,), (4,), (2,), (3, 4), (2, 3), ()][rng.integers(6)]) < 0.6,
    ]
    return tuple(makers[rng.integers(len(makers))]() for _ in range(rng.integers(5)))


@pytest.mark.parametrize("seed", range(4))
def test_random_keys_read_write_and_differentiate_as_in_numpy(seed):
    rng = np.random.default_rng(seed)
    array = rng.standard_normal(SHAPE)
    for turn in range(600):
        key = random_key(rng)
        x = wb.asarray(array)
        try:
            expected = array[key]
        except IndexError:
            with pytest.raises((IndexError, ValueError), match="getitem"):
                x[key]
            continue
        assert_array_equal(x[key].numpy(), expected, strict=True, err_msg=str(key))

        values = rng.standard_normal(expected.shape[turn % 2 :])
        changed = array.copy()
        changed[key] = values
        x[key] = values
        assert_array_equal(x.numpy(), changed, err_msg=str(key))

        counts = np.zeros(SHAPE)
        np.add.at(counts, key, 1)
        assert_array_equal(wb.grad(lambda x, key=key: x[key].sum())(x).numpy(), counts)


def test_reshaping_any_view_matches_numpy_and_copies_no_more_often():
    rng = np.random.default_rng(0)
    array = np.arange(4 * 6 * 4).reshape(4, 6, 4)
    x = wb.asarray(array)
    for _ in range(500):
        key = tuple(slice(None, None, int(rng.choice([1, 1, 2, -1, 7]))) for _ in range(3))
        order = rng.permutation(3).tolist()
        expected, shape = array[key].transpose(order), []
        while (rest := expected.size // np.prod(shape, dtype=int)) > 1:
            shape.append(int(rng.choice([d for d in range(1, rest + 1) if rest % d == 0])))
        found = x[key].transpose(order).reshape(shape).numpy()
        assert_array_equal(found, expected.reshape(shape), strict=True)
        is_view = np.shares_memory(expected.reshape(shape), array)
        assert np.shares_memory(found, x.numpy()) == is_view


@pytest.mark.parametrize(
    "index", [[2, 0], range(2, -1, -2), np.uint8([2, 0]), wb.asarray([2, 0], wb.int32)]
)
def test_kinds_of_index_list(index):
    assert wb.arange(3)[index].tolist() == [2, 0]


def test_edge_keys():
    x = wb.arange(3)
    assert x[[]].shape == (0,)
    assert x[np.int64(1)].item() == x[x.argmax() - 1].item() == 1
    assert x[: x[2]].tolist() == x[-(10**30) : 2].tolist() == [0, 1]
    assert x[:: -(10**30)].tolist() == [2]


def test_writes_that_would_be_lost_raise():
    x = wb.zeros((2, 2))
    with pytest.raises(TypeError, match=r"x\[0, 1\] = 5"):
        x[0][1] = 5
    with pytest.raises(TypeError, match="would be lost"):
        x[0][1] += 5
    with pytest.raises(TypeError, match="would be lost"):
        x.T[0] = 1
    with pytest.raises(TypeError, match="would be lost"):
        x.reshape(-1)[0] = 1
    with pytest.raises(TypeError, match="would be lost"):
        x.T.reshape(-1)[0] = 1
    with pytest.raises(TypeError, match="would be lost"):
        x[0][:1] = 5
    for row in x:
        with pytest.raises(TypeError, match=r"x\[i\] \+= 1"):
            row += 1
        with pytest.raises(TypeError, match="would be lost"):
            row[0] = 1
    x[0] += 1
    assert x.tolist() == [[1, 1], [0, 0]]


def test_a_write_never_shows_through_another_handle():
    x = wb.zeros((2, 50))
    same, row, array, variable = x, x[0], x.numpy(), wb.Variable(x)
    x[0, 0] = 1
    x += 1
    row[1] = 7
    assert same[0, :2].tolist() == [2, 1]
    assert row[:2].tolist() == [0, 7]
    assert not array.any()
    assert not variable.any()


def test_overlapping_writes_read_the_old_value():
    x = wb.arange(100)
    x[1:] = x[:-1]
    x += x[::-1]
    x += x
    assert x.tolist() == [196, *[194] * 98, 196]


@pytest.mark.parametrize("make", [wb.asarray, wb.Variable])
def test_storage_is_reused_when_nothing_else_holds_it(make):
    x = make(np.zeros(1000, np.float32))
    address, weak = x.numpy().ctypes.data, _core.WeakValue(x)
    x += 2
    x[3] = 5
    x *= x[3].item()
    assert (x.numpy().ctypes.data, x[2:4].tolist()) == (address, [10, 25])
    assert weak.get() is None


def test_a_failed_write_changes_nothing():
    x = wb.arange(3)
    with pytest.raises(IndexError):
        x[[0, 3]] = 9
    with pytest.raises(TypeError, match="add: a float32 value cannot replace one of dtype int64"):
        x += 0.5
    with pytest.raises(ValueError, match=r"\(2, 3\) cannot replace one of shape \(3,\)"):
        x += wb.ones((2, 3), wb.int64)
    assert x.tolist() == [0, 1, 2]


def test_an_empty_mask_selects_nothing_from_an_axis_of_any_size():
    assert wb.ones((2, 3))[wb.zeros(0, bool)].shape == np.ones((2, 3))[np.zeros(0, bool)].shape
