"""A fingerprint tells that two tensors differ, and by about how much."""

import json

import ml_dtypes
import numpy as np
import pytest

import workbench as wb
from workbench._share import comparing, displayed, fingerprints, manifest
from workbench._share.comparing import Verdict


def take(array, seed=0):
    made = fingerprints.take("x", np.asarray(array), seed)
    return json.loads(json.dumps(made, allow_nan=False))


def compare(old, new):
    cells = [{"tensors": [take(array)]} for array in (old, new)]
    return next(comparing.of_tensors(*cells, manifest.TOLERANCES), (Verdict.IDENTICAL, ""))


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e300])
@pytest.mark.parametrize("size", [3, 100, 40_000])
def test_the_distance_is_within_a_factor_of_two(size, scale):
    rng = np.random.default_rng(size)
    x, noise = rng.normal(size=(2, size))
    relative, each = fingerprints.distance(take(x * scale), take((x + 1e-3 * noise) * scale))
    assert 0.5 < relative / (1e-3 * np.linalg.norm(noise) / np.linalg.norm(x)) < 2
    assert 0.5 < each / (1e-3 * scale * np.sqrt(np.mean(noise**2))) < 2


def test_one_changed_element_is_sized_exactly():
    x = np.ones(40_000)
    y = x.copy()
    y[30_000] += 0.5
    assert fingerprints.distance(take(x), take(y))[0] == pytest.approx(0.5 / 200)


def test_the_signs_are_those_of_splitmix64():
    first = 0xE220A8397B1DCDAF  # Its first number from the seed 0.
    assert take([1.0])["projections"] == [2 * (first >> bit & 1) - 1 for bit in range(16)]
    assert take([1.0], seed=1)["projections"] != take([1.0])["projections"]


def test_layout_and_byte_order_do_not_count():
    x = np.arange(12.0).reshape(3, 4)
    assert take(x) == take(np.asfortranarray(x)) == take(x.astype(">f8"))


ONES = np.ones(8, np.float32)


@pytest.mark.parametrize(
    ("old", "new", "verdict", "words"),
    [
        (ONES, ONES, Verdict.IDENTICAL, ""),
        (ONES, ONES * 1.00001, Verdict.WITHIN_TOLERANCE, "(tolerance 0.0001)"),
        (ONES, ONES * 1.01, Verdict.DIFFERENT, "of its norm"),
        (ONES * 1e-8, ONES * -2e-8, Verdict.WITHIN_TOLERANCE, "an element"),
        (ONES * 0, ONES, Verdict.DIFFERENT, "an element"),
        (0.0, -0.0, Verdict.WITHIN_TOLERANCE, "it was 0.0, and is -0.0"),
        (2.0, 3.0, Verdict.DIFFERENT, "about 0.5 of its norm, or 1 an element"),
        (1j, -1j, Verdict.DIFFERENT, "about 2 of its norm"),
        (np.arange(8.0), np.arange(8.0)[::-1], Verdict.DIFFERENT, "of its norm"),
        (2**62, 2**62 + 1, Verdict.DIFFERENT, "int64 has no tolerance"),
        ([np.nan, 1], [-np.nan, 1 + 1e-12], Verdict.WITHIN_TOLERANCE, ""),
        ([np.nan, 0], [0, np.nan], Verdict.DIFFERENT, "other NaNs or infinities"),
        (np.inf, -np.inf, Verdict.DIFFERENT, "other NaNs or infinities"),
        (ONES, ONES.reshape(2, 4), Verdict.DIFFERENT, "(8,), and is float32 of shape (2, 4)"),
        (ONES, ONES.astype(ml_dtypes.bfloat16), Verdict.DIFFERENT, "and is bfloat16"),
        (np.zeros((0, 3)), np.zeros((0, 3)), Verdict.IDENTICAL, ""),
    ],
)
def test_verdicts(old, new, verdict, words):
    found, detail, *_ = compare(old, new)
    assert found == verdict
    assert words in detail


def test_a_tape_stands_for_its_result_and_its_gradients():
    w = wb.Variable([1.0, 2.0], name="w")
    with wb.GradientTape() as tape:
        loss = (w * w).sum()
    tape.gradient(loss, w)
    found = {name: x.tolist() for name, x in displayed.in_subject(tape.recording)}
    assert found == {"the last result": 5, "the gradient of w": [2, 4]}


def test_containers_are_searched_to_a_depth():
    items = [{"a": wb.ones(1)}, np.float32(2), "text", np.array(["text"]), np.ndarray]
    items.append(items)
    names = [name for name, _ in displayed.in_value("x", items)]
    assert names[:3] == ["x[0]['a']", "x[1]", "x[5][0]['a']"]


def test_a_tree_stands_for_the_statistics_that_it_shows():
    view = wb.show({"a": wb.asarray([1.0, 3.0]), "b": wb.full(2, wb.nan), "steps": 3})
    [(_, table)] = displayed.in_view(view)
    np.testing.assert_array_equal(table, [[0, 2, 1, 1, 3], [np.nan] * 5])
