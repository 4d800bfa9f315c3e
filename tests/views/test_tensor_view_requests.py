"""What the kernel answers when a tensor view rearranges, searches or counts."""

import numpy as np
import pytest

import workbench as wb
from workbench._analysis.tensor import pieces
from workbench._views.tensor import view


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_ELEMENTS", 50)


def ask(array, method, **args):
    return view.HANDLERS[method](wb.asarray(array, copy=False), **args)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("step", [(1, 1, 1), (3, 1, 4), (7, 2, 1), (2, 3, 4), (9, 9, 99)])
def test_any_axes_can_be_kept_or_reduced(order, step):
    array = np.random.default_rng(0).random((7, 5, 9)).copy(order)
    _, [data] = ask(array, "tile", region=[(0, 7), (0, 5), (0, 9)], centre=0, step=step)
    for axis, block in enumerate(step):
        array = np.maximum.reduceat(array, range(0, array.shape[axis], block), axis)
    assert data == array.tobytes()


@pytest.mark.parametrize("step", [[1, 1], [0, 9], [1000]])
def test_steps_that_break_the_bound_are_refused(step):
    with pytest.raises(ValueError, match="do not bring"):
        ask(np.zeros((500, 500)), "tile", region=[(0, 500), (0, 500)], centre=0, step=step)


def test_a_region_is_counted_within_its_slice():
    array = np.arange(200).reshape(10, 20)
    slices = [{"start": 8, "stride": -2, "size": 5}, {"start": 3, "stride": 5, "size": 3}]
    _, [data] = ask(array, "tile", region=[(1, 5), (0, 3)], centre=0, slices=slices)
    assert data == array[8::-2, 3:18:5][1:].tobytes()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex64"])
@pytest.mark.parametrize(
    ("target", "value"), [("nan", np.nan), ("inf", -np.inf), ("min", 0), ("max", 9)]
)
def test_a_search_visits_each_match_in_order_and_wraps(order, dtype, target, value):
    array = np.ones((4, 9, 11), dtype, order)
    array[0, 0, 1] = np.nan if target == "inf" else np.inf
    places = [(0, 8, 2), (0, 8, 10), (1, 0, 0), (3, 8, 10)]
    for place in places:
        array[place] = value
    x = wb.asarray(array.T).permute_dims((2, 1, 0)) if order == "F" else wb.asarray(array)
    visited = [None]
    for _ in range(5):
        visited.append(view.HANDLERS["find"](x, target, visited[-1]).data["index"])
    assert visited[1:] == [*places, places[0]]


def test_a_search_tells_apart_integers_that_floats_cannot():
    assert ask(2**62 + np.array([1, 2, 0]), "find", target="max").data == {"index": (0, 1)}


@pytest.mark.parametrize("target", ["inf", "min"])
def test_a_search_may_find_nothing(target):
    assert ask(np.full(3, np.nan), "find", target=target).data == {"index": None}


def test_bad_searches_and_histograms_name_their_fault():
    with pytest.raises(ValueError, match="got 'median'"):
        ask(np.ones(3), "find", target="median")
    with pytest.raises(ValueError, match="not an index"):
        ask(np.ones(3), "find", target="nan", after=[0, 3])
    with pytest.raises(ValueError, match="rising order"):
        ask(np.ones(3), "histogram", edges=[2, 1])


def test_a_histogram_counts_every_finite_element():
    array = np.append(np.arange(1000.0), [np.nan, np.inf, -np.inf, -1.7e308])
    assert ask(array, "histogram", edges=[0, 10, 990]).data == {"counts": [1, 10, 980, 10]}


def test_a_transposed_tensor_has_the_same_summary():
    array = np.ones((300, 400), np.float32)
    array[299, 1], array[0, 2] = np.inf, np.nan
    assert wb.summary(wb.asarray(array).T) == wb.summary(array.T.copy())
    assert wb.summary(wb.asarray(array).T).first_nonfinite == (1, 299)
