"""Other libraries' arrays in the tensor view."""

import base64
import weakref

import ml_dtypes
import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._views.base import retention

CORNER = {"region": [[0, 1], [0, 2]], "centre": 0}


def ramp():
    return np.arange(12, dtype=np.float32).reshape(3, 4)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("array", "strides"),
    [
        (ramp(), [4, 1]),
        (ramp().T, [1, 4]),
        (ramp()[::-1, ::2], [-4, 2]),
        (read_only(ramp()), [4, 1]),
        (np.broadcast_to(ramp()[0], (3, 4)), [0, 1]),
        (ramp().astype(ml_dtypes.bfloat16), None),
        (ramp().astype(">f4"), None),
        (np.float32(3), None),
    ],
)
def test_numpy_arrays_show_whatever_their_layout(output_of, array, strides):
    snapshot = output_of(array).snapshot
    assert (snapshot["library"], snapshot["device"]) == ("NumPy", "cpu")
    assert snapshot.get("storage", {}).get("strides") == strides
    cells = np.frombuffer(base64.b64decode(snapshot["tile"]["data"]), snapshot["dtype"])
    np.testing.assert_array_equal(cells, array.ravel())


def test_an_array_is_not_copied_and_is_kept_only_until_its_output_lets_go(output_of):
    array = np.ones((2000, 1000), np.float32)
    before = _core.memory_usage()
    view = wb.show(array.T)
    assert np.shares_memory(view._subject.value.numpy(), array)
    assert _core.memory_usage() == before
    del view
    output, alive = output_of(array), weakref.ref(array)
    assert output.ask("tile", **CORNER)[1] == [array[0, :2].tobytes()]
    del array
    assert "result" in output.ask("tile", **CORNER)[0]
    retention.release_all()
    assert alive() is None
    assert "no longer holds" in output.ask("tile", **CORNER)[0]["error"]


def test_an_output_refuses_to_read_an_array_that_has_changed(output_of):
    array = np.ones((300, 300))
    output = output_of(array)
    array[:150] = 2
    assert "has changed since it was shown" in output.ask("tile", **CORNER)[0]["error"]
    assert "result" in output_of(array).ask("tile", **CORNER)[0]


@pytest.mark.parametrize("order", "CF")
def test_one_changed_element_is_never_shown_as_the_old_one(output_of, order):
    array = np.ones((1000, 1000), order=order)
    output = output_of(array)
    array[998, 997] = 2
    backwards = [{"start": 999, "stride": -1, "size": 1000}] * 2
    for method, args in [
        ("tile", {"region": [[990, 1000], [990, 1000]], "centre": 0}),
        ("tile", {"region": [[0, 5], [0, 5]], "centre": 0, "slices": backwards}),
        ("find", {"target": "max"}),
        ("histogram", {"edges": [1.5]}),
    ]:
        assert "has changed" in output.ask(method, **args)[0]["error"]
    assert output.ask("tile", **CORNER)[1] == [np.ones(2).tobytes()]


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.array(["a"]), "not text"), (np.ma.masked_less(ramp(), 3), "masked")],
)
def test_an_array_that_cannot_be_shown_names_the_cause(array, cause):
    with pytest.raises(TypeError, match=f"show: .*{cause}"):
        wb.show(array)


def test_pytorch_tensors_show_and_notice_any_write(output_of):
    torch = pytest.importorskip("torch")
    weights = torch.nn.Parameter(torch.ones(300, 400, dtype=torch.bfloat16))
    output = output_of(weights)
    assert (output.snapshot["library"], output.snapshot["dtype"]) == ("PyTorch", "bfloat16")
    assert output.snapshot["storage"]["strides"] == [400, 1]
    assert "result" in output.ask("tile", **CORNER)[0]
    with torch.no_grad():
        weights[7, 7] = 2
    assert "has changed" in output.ask("tile", **CORNER)[0]["error"]

    with torch.inference_mode():
        inferred = torch.ones(300, 400)
    assert "result" in output_of(inferred).ask("tile", **CORNER)[0]
    assert output_of(torch.eye(3).to_sparse()).snapshot["summary"]["zeros"] == 6
    conjugate = torch.tensor([1 + 2j]).conj()
    for lazy, value in (conjugate, np.complex64(1 - 2j)), (conjugate.imag, np.float32(-2)):
        assert base64.b64decode(output_of(lazy).snapshot["tile"]["data"]) == value.tobytes()


def test_unaligned_pytorch_memory_is_shown_as_a_copy(output_of):
    torch = pytest.importorskip("torch")
    unaligned = torch.frombuffer(bytearray(b"\0" + ramp().tobytes()), dtype=torch.float32, offset=1)
    snapshot = output_of(torch.nn.Parameter(unaligned)).snapshot
    assert base64.b64decode(snapshot["tile"]["data"]) == ramp().tobytes()
    assert "storage" not in snapshot


def test_an_array_that_had_to_be_copied_is_read_for_as_long_as_it_lives(output_of):
    array = np.ones((300, 300), ">f4")
    output = output_of(array)
    assert output.ask("tile", **CORNER)[1] == [np.ones(2, np.float32).tobytes()]
    array[0, 1] = 2
    assert "has changed" in output.ask("tile", **CORNER)[0]["error"]
    del array
    retention.release_all()
    assert "no longer holds" in output.ask("tile", **CORNER)[0]["error"]
