import numpy as np
import pytest
from numpy import inf, nan

import workbench as wb


def test_counts_and_statistics_of_the_finite_elements():
    found = wb.summary([[1, 0, -inf], [nan, 5, inf]])
    assert (found.min, found.max, found.mean) == (0, 5, 2)
    assert found.std == pytest.approx(np.std([1, 0, 5]))
    assert (found.nans, found.infs, found.zeros, found.first_nonfinite) == (1, 2, 1, (0, 2))


def test_one_nan_in_a_large_view_is_found():
    x = wb.full((700, 900), 0.1)
    x[650, 3] = x[2, 800] = nan
    found = wb.summary(x.T)
    assert (found.nans, found.first_nonfinite, found.std) == (2, (3, 650), 0)


@pytest.mark.parametrize("data", [[], [nan, inf]])
def test_without_finite_elements_there_are_no_statistics(data):
    found = wb.summary(data)
    assert (found.min, found.max, found.mean, found.std) == (None,) * 4


@pytest.mark.parametrize("scale", [1e-300, 1e308])
def test_the_ends_of_float64_do_not_overflow(scale):
    found = wb.summary(np.repeat([-1.5, 1.5, 1.5, 1.5], 5000) * scale)
    assert (found.mean / scale, found.std / scale) == pytest.approx((0.75, 0.75 * 3**0.5))


def test_integer_extremes_are_exact():
    assert wb.summary([2**62 + 1, 2**62 + 3]).min == 2**62 + 1
