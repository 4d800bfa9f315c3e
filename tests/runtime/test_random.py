"""The public face of random numbers. The case table checks each draw against its definition."""

from concurrent.futures import ThreadPoolExecutor

import philox
import pytest
from scipy import stats

import workbench as wb


def test_the_reference_is_philox():
    # The published known answer for a counter and key of zero.
    assert list(philox.blocks(0, 0, 0)) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_seed_gives_the_same_draws_at_any_thread_count(set_threads):
    for threads in (1, 3):
        set_threads(threads)
        wb.random.seed(2**64 - 1)
        for draw in range(2):
            expected = philox.uniform((2**64 - 1, draw), (50_001,), "float32")
            assert wb.random.uniform(50_001).tolist() == expected.tolist()


def test_distributions():
    wb.random.seed(0)
    normal = wb.random.normal(100_000, mean=3, std=2, dtype=wb.float64)
    uniform = wb.random.uniform(100_000, low=-1, high=4)
    assert (normal.dtype, uniform.dtype) == (wb.float64, wb.float32)
    assert stats.kstest(normal.numpy(), stats.norm(3, 2).cdf).pvalue > 0.01
    assert stats.kstest(uniform.numpy(), stats.uniform(-1, 5).cdf).pvalue > 0.01
    assert set(wb.random.integers(-2, 3, 1000).tolist()) == {-2, -1, 0, 1, 2}
    assert sorted(wb.random.permutation(100).tolist()) == list(range(100))


def test_threads_never_share_a_draw():
    with ThreadPoolExecutor(4) as pool:
        draws = pool.map(lambda _: wb.random.uniform(9000, dtype=wb.float64)[0].item(), range(400))
    assert len(set(draws)) == 400


def test_unseeded_processes_differ(run_python):
    first, second = (run_python("print(wb.random.integers(0, 2**62))") for _ in range(2))
    assert first != second


def test_a_scale_can_be_learned():
    wb.random.seed(0)
    value, slope = wb.value_and_grad(lambda std: wb.random.normal(5, std=std).sum())(1.0)
    assert slope.item() == pytest.approx(value.item())


def test_bernoulli_follows_its_chances():
    wb.random.seed(0)
    draws = wb.random.bernoulli([0, 0.3, 1], (20_000, 3))
    assert draws.dtype == wb.bool
    assert draws.mean(axis=0).tolist() == [0, pytest.approx(0.3, abs=0.01), 1]
    with pytest.raises(ValueError, match="bernoulli: p must be from 0 to 1, not 2"):
        wb.random.bernoulli(2)


@pytest.mark.parametrize("rows", [(), (1,)])
def test_categorical_follows_its_logits(rows):
    wb.random.seed(0)
    logits = (wb.log(wb.asarray([0, 0.2, 0, 0.8, 0])) + 1000).reshape(*rows, 5)
    assert wb.random.categorical(logits).shape == rows
    values, counts = wb.unique_counts(wb.random.categorical(logits, 20_000))
    assert (values.tolist(), counts[0].item()) == ([1, 3], pytest.approx(4000, abs=200))
    with pytest.raises(ValueError, match="categorical: a row of logits holds NaN"):
        wb.random.categorical(logits - wb.inf)


def test_permutation_shuffles_rows():
    wb.random.seed(0)
    rows = wb.arange(40).reshape(20, 2)
    shuffled = wb.random.permutation(rows).tolist()
    assert sorted(shuffled) == rows.tolist() != shuffled


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(1, 2, "bfloat16"), (1e6, 1e6 + 1, "float32"), (-60_000, 60_000, "float16")],
)
def test_uniform_stays_below_its_upper_bound(low, high, dtype):
    wb.random.seed(0)
    draws = wb.random.uniform(10_000, low=low, high=high, dtype=dtype)
    assert low <= draws.min().item() < draws.max().item() < high


def test_parameters_give_the_shape_and_may_be_arrays():
    draws = wb.random.normal(mean=wb.zeros((2, 1)), std=wb.ones(3).numpy())
    assert wb.unique(draws).size == 6
    assert wb.random.uniform(high=wb.ones(3)).shape == (3,)
