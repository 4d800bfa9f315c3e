"""The small pictures of tensors that trees and graphs show."""

import json

import numpy as np
import pytest

import workbench as wb
from workbench._views.tensor.thumbnail import strengths, thumbnail


def cells(array, dtype=None):
    return strengths(thumbnail(wb.asarray(array, dtype)))


def test_a_small_matrix_has_a_cell_for_each_element():
    np.testing.assert_allclose(cells([[-2.0, 0.0], [1.0, 4.0]]), [[-0.5, 0], [0.25, 1]], atol=0.01)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((), (1, 1)),
        ((1000,), (1, 16)),
        ((1, 5, 1), (1, 5)),
        ((5, 1), (5, 1)),
        ((1200, 768), (12, 16)),
        ((24, 32, 3, 3), (12, 16)),
        ((4, 6, 1, 1), (4, 6)),
        ((20, 30, 8, 9), (8, 9)),
        ((48, 64, 3), (12, 16)),
    ],
)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_one_bad_element_shows_in_any_shape(shape, expected, bad, dtype):
    rng = np.random.default_rng(0)
    array = rng.standard_normal(shape, np.float32)
    array.flat[rng.integers(array.size)] = bad
    found = cells(array, dtype)
    assert found.shape == expected
    np.testing.assert_array_equal(found[~np.isfinite(found)], [bad])
    assert len(json.dumps(thumbnail(wb.asarray(array, dtype)))) < 300


def test_other_dtypes_and_extreme_ranges():
    assert cells([True, False]).tolist() == [[1, 0]]
    assert cells([3, 3]).tolist() == [[1, 1]]
    assert cells([0.0, 0.0]).tolist() == [[0, 0]]
    assert cells([0j, 3 + 4j]).tolist() == [[0, 1]]
    assert cells(np.array([-1.7e308, 1.7e308])).tolist() == [[-1, 1]]


def test_an_empty_tensor_has_none():
    assert thumbnail(wb.zeros((0, 3))) is None
