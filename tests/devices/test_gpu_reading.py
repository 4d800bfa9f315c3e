"""Looking at a large tensor on a GPU gives what the CPU gives, and never copies it to the host."""

import dataclasses

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._analysis.monitor.native_meter import NATIVE
from workbench._analysis.tensor import search, tiles
from workbench._analysis.tensor.histogram import histogram
from workbench._analysis.tensor.in_place import elements_of

SHAPE = (3, 101, 203)
REGION = [(0, 3), (5, 101), (0, 200)]
# Each is four kernels to compile.
DTYPES = [
    "float32",
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in ("bool", "int8", "int64", "uint64", "bfloat16", "float64", "complex64")
    ),
]


@pytest.fixture(autouse=True)
def _no_large_copy(monkeypatch):
    read = wb.Tensor.numpy

    def guarded(x):
        assert x.device == "cpu:0" or x.size < 2**14, "it was copied to the host"
        return read(x)

    monkeypatch.setattr(wb.Tensor, "numpy", guarded)


def pair(dtype, gpu):
    """On the GPU and on the CPU, with strides in no order, one of them negative."""
    real, imaginary = np.random.default_rng(0).normal(50, 9, (2, *SHAPE[::-1]))
    array = real + 1j * imaginary if "complex" in dtype else real > 70 if dtype == "bool" else real
    array = array.astype(_core.numpy_dtype(getattr(wb, dtype)))
    if array.dtype.kind not in "biu":
        array[[7, 7, 150], [3, 90, 0], 1], array[[9, 200], 50, 2] = np.nan, [np.inf, -np.inf]
    return [wb.asarray(array, device=at).permute_dims((2, 1, 0))[:, ::-1] for at in (gpu, "cpu")]


def assert_same_summary(ours, theirs):
    ours, theirs = (dataclasses.astuple(wb.summary(x)) for x in (ours, theirs))
    assert ours[:4] == pytest.approx(theirs[:4], rel=1e-9, abs=0)
    assert ours[4:] == theirs[4:]


def answers(x):
    whole = elements_of(x)
    part = whole[::2, 99:72:-3, 99:72:-3]
    steps = [(3, 2, 2), (1, 7, 9), (2, 96, 1), (9, 999, 999)]
    drawn = [
        *(tiles.flatten(whole, REGION, 50.3, 2**20, step) for step in steps),
        tiles.flatten(whole, [(1, 2), (4, 5), (2, 3)], 0, 2**20),
        tiles.cover(whole, 50.3, 4000),
        tiles.cover(part, 0, 4000),
    ]
    return [
        *((tile.step, tile.cells.shape, tile.cells.tobytes()) for tile in drawn),
        histogram(whole, [0, 0.5, 45, 50, 50, 61]),
        histogram(part, []),
        histogram(whole[:0], [1]),
        *(
            search.find(whole, target, after)
            for target in ("nan", "inf", "min", "max")
            for after in (None, (1, 10, 7), (2, 100, 202))
        ),
    ]


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_answers_are_those_of_the_cpu(dtype, gpu):
    ours, theirs = pair(dtype, gpu)
    with wb.record() as recording:
        found = answers(ours)
    assert found == answers(theirs)
    assert (len(recording.nodes), len(recording.transfers)) == (0, 0)
    assert_same_summary(ours, theirs)
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_a_summary_keeps_its_precision_at_any_size(scale, gpu):
    array = np.random.default_rng(0).normal(1e4, 1, 10**5) * scale
    assert_same_summary(wb.asarray(array, device=gpu), array)


@pytest.mark.slow
def test_integers_that_floats_cannot_tell_apart(gpu):
    x = wb.asarray(2**62 + (np.arange(20_000) == 77), device=gpu)
    assert wb.summary(x).max == 2**62 + 1
    assert search.find(elements_of(x), "max") == (77,)


def test_a_queued_value_is_read_on_the_device_too(gpu):
    ours, theirs = pair("float32", gpu)
    with wb.asynchronous():
        ours = ours.copy()
    assert answers(ours) == answers(theirs)
    assert repr(ours) == repr(theirs)


def test_nothing_finite_has_no_range(gpu):
    x = wb.asarray(np.full(20_000, np.nan, np.float32), device=gpu)
    assert wb.summary(x) == wb.summary(x.cpu())
    assert search.find(elements_of(x), "min") is None
    assert np.isnan(NATIVE.distribution(x).low)


def test_a_view_and_its_requests(gpu):
    tensor = pytest.importorskip("workbench._views.tensor.view", reason="views need IPython")
    ours, theirs = pair("float32", gpu)
    for view in (wb.show(ours), wb.show(ours, compare=ours[::-1])):
        assert "image/png" in view._repr_mimebundle_()[0]
    slices = [{"start": 0, "stride": 1, "size": 1}, {"start": 999, "stride": -3, "size": 9}]
    found, expected = (
        tensor.tile(x.reshape(-1), [(0, 1), (2, 7)], 0, slices=slices) for x in (ours, theirs)
    )
    assert found == expected


def test_an_image_opens_as_it_does_on_the_cpu(gpu):
    pytest.importorskip("workbench._views", reason="views need IPython")
    images = np.random.default_rng(0).random((2, 3, 150, 150), np.float32)
    images[1, 2, 70, 9] = np.nan
    found, expected = (wb.show(wb.asarray(images, device=x))._snapshot() for x in (gpu, "cpu"))
    assert found["preview"] == expected["preview"]
    assert list(found["preview"]["nonfinite"]) == ["NaN"]


def test_a_saved_recording_keeps_each_value_apart(gpu, tmp_path):
    x = wb.full(3, -1.0, device=gpu)
    with wb.record() as recording:
        for _ in range(6):
            x = x + 1
    wb.save(tmp_path / "run.wb", recording)
    loaded = wb.load(tmp_path / "run.wb")
    assert [loaded.value(node.outputs[0])[0].item() for node in loaded.nodes] == list(range(6))


def test_a_monitors_figures(gpu):
    ours, theirs = pair("float32", gpu)
    found, expected = map(NATIVE.distribution, (ours, theirs))
    assert found[:4] == expected[:4]  # The counts and the range.
    assert NATIVE.norm(ours[0]) == pytest.approx(NATIVE.norm(theirs[0]))
    assert np.isnan(NATIVE.norm(ours[1]))
    assert NATIVE.norm(ours[2]) == np.inf
