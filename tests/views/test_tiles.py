import itertools
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

from workbench._analysis.tensor import tiles
from workbench._base.formats import brief


def whole(array):
    return [(0, size) for size in np.atleast_2d(array).shape]


@pytest.mark.parametrize("shape", [(1003,), (37, 53), (1001, 3), (2, 999), (3, 4, 19, 23)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, ml_dtypes.bfloat16, np.complex64])
def test_each_cell_is_the_element_of_its_block_furthest_from_the_centre(
    monkeypatch, shape, order, dtype
):
    monkeypatch.setattr(tiles, "PIECE", 16)
    monkeypatch.setattr(tiles, "MIN_FOLDS", 2)
    monkeypatch.setattr(tiles, "LONG_RUN_BYTES", 72)
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    array = (real + 1j * imaginary if dtype is np.complex64 else real).astype(dtype, order=order)
    level = np.abs if dtype is np.complex64 else np.float64
    tile = tiles.flatten(array, whole(array), centre=0.5, max_bytes=400)

    *_, high, wide = tile.step
    cells = tile.cells.reshape(tile.cells.shape[-2:])
    assert cells.nbytes <= 400
    assert np.all(np.multiply(cells.shape, (high, wide)) >= np.atleast_2d(array).shape[-2:])
    for i, j in itertools.product(*map(range, cells.shape)):
        block = np.atleast_2d(array)[..., i * high : (i + 1) * high, j * wide : (j + 1) * wide]
        distance = np.abs(level(block) - 0.5)
        assert cells[i, j] in block[distance == distance.max()]


@pytest.mark.parametrize("stray", [np.nan, np.inf, -np.inf, 0.0, 1e4])
@pytest.mark.parametrize("index", [(0, 0, 0), (2, 150, 77), (4, 300, 210)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex64])
def test_one_stray_element_always_shows(stray, index, dtype):
    array = np.ones((5, 301, 211), dtype)
    array[index] = stray
    cells = tiles.cover(array, centre=1, max_bytes=1000).cells
    np.testing.assert_array_equal(cells[cells != 1], [stray])


def test_a_small_region_is_exact_even_beyond_float_precision():
    array = 2**62 + np.arange(1_000_000).reshape(1000, 1000)
    tile = tiles.flatten(array, [(10, 20), (990, 1000)], centre=0, max_bytes=800)
    assert tile.exact
    np.testing.assert_array_equal(tile.cells, array[10:20, 990:])


@pytest.mark.parametrize("shape", [(20_000_000,), (5001, 3999), (4, 50, 100_000)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_an_overview_never_copies_the_array(shape, dtype):
    array = np.zeros(shape, dtype).T
    tracemalloc.start()
    tiles.cover(array, centre=0, max_bytes=40_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 50


@pytest.mark.parametrize(
    "region", [[(0, 2)], [(0, 2), (0, 4)], [(1, 1), (0, 3)], [(-1, 2), (0, 3)]]
)
def test_a_region_outside_the_array_is_refused(region):
    with pytest.raises(ValueError, match=r"not a region of the shape \(2, 3\)"):
        tiles.flatten(np.zeros((2, 3)), region, centre=0, max_bytes=100)


def test_numbers_are_written_as_the_browser_writes_them():
    written = {
        "1e6": 1e6,
        "-1.23e-5": -1.234e-5,
        "123457": 123456.7,
        "10000": 9999.9,
        "0.3333": 1 / 3,
        "0": -0.0,
        "NaN": np.nan,
        "-inf": -np.inf,
        "1e-7-2j": 1e-7 - 2j,
        "True": True,
        "12345678": 12345678,
    }
    assert list(map(brief, written.values())) == list(written)
