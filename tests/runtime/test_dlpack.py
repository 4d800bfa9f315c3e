"""Memory shared with NumPy and PyTorch."""

import sys
import threading

import numpy as np
import pytest
from cases.spec import ALL

import workbench as wb
from workbench import _core


def address(x):
    return x.numpy().ctypes.data


@pytest.mark.parametrize("dtype", [name for name in ALL if name != "bfloat16"])
def test_numpy_both_ways_without_a_copy(dtype):
    array = np.arange(24).reshape(4, 6).astype(dtype)[1:, ::2].T
    x = wb.from_dlpack(array)
    assert (x.dtype, x.tolist(), address(x)) == (dtype, array.tolist(), array.ctypes.data)
    ours = wb.ones((30, 2), dtype)
    before = address(ours)
    theirs = np.from_dlpack(ours)
    assert (theirs.dtype, theirs.tolist(), theirs.ctypes.data) == (dtype, ours.tolist(), before)


@pytest.mark.parametrize("dtype", ALL)
def test_pytorch_both_ways_without_a_copy(dtype):
    torch = pytest.importorskip("torch")
    theirs = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype)).T
    x = wb.from_dlpack(theirs)
    assert (x.dtype, x.tolist(), address(x)) == (dtype, theirs.tolist(), theirs.data_ptr())
    back = torch.from_dlpack(x)
    assert (back.dtype, back.data_ptr(), back.stride()) == (theirs.dtype, address(x), (1, 3))
    assert torch.from_dlpack(wb.flip(x)).tolist() == wb.flip(x).tolist()
    assert wb.asarray(theirs).tolist() == theirs.tolist()


def test_asarray_copies_whatever_pytorch_has():
    torch = pytest.importorskip("torch")
    z = torch.tensor([1 + 2j], requires_grad=True)
    assert [wb.asarray(x).item() for x in (z, z.conj(), z.conj().imag)] == [1 + 2j, 1 - 2j, -2]


@pytest.mark.parametrize("share", [wb.from_dlpack, lambda a: wb.asarray(a, copy=False)])
def test_their_writes_show_and_ours_never_reach_them(share):
    array = np.zeros(100)[::-1]
    x = share(array)
    copies = [wb.asarray(x, copy=True), wb.Variable(x), wb.from_dlpack(array, copy=True)]
    array[0] = 5
    assert [y[0].item() for y in (x, *copies)] == [5, 0, 0, 0]

    x = share(array := np.zeros(100))
    x += 1
    assert not array.any()


def test_an_export_leaves_earlier_holders_alone():
    w = wb.Variable([2.0, 3.0])
    row, view = w[:1], w.numpy()
    with wb.GradientTape() as tape:
        y = (w * w).sum()
    np.from_dlpack(w)[:] = 7
    assert (w.tolist(), row.tolist(), view.tolist()) == ([7, 7], [2], [2, 3])
    assert tape.gradient(y, w).tolist() == [4, 6]


def test_an_exported_tensor_stays_watched():
    x = wb.asarray([2.0])
    with wb.GradientTape() as tape:
        tape.watch(x)
        np.from_dlpack(x)
        y = x * x
    assert tape.gradient(y, x).item() == 4


def test_a_tape_copies_what_it_needs_at_each_use():
    buffer = np.array([2.0])
    x, w = wb.from_dlpack(buffer), wb.Variable(np.ones(1))
    with wb.GradientTape() as tape:
        y = w * x
        buffer[:] = 30
        y = y + w * x
    buffer[:] = 400
    assert tape.gradient(y, w).item() == 32


def test_read_only_and_broadcast_memory_is_not_lent_for_writing():
    frozen = np.frombuffer(bytes(8))
    np.from_dlpack(wb.from_dlpack(frozen))[0] = 1
    assert frozen[0] == 0
    x = wb.broadcast_to(0.0, 3)
    np.from_dlpack(x)[0] = 1
    assert x.tolist() == [1, 0, 0]


@pytest.mark.parametrize("on_another_thread", [False, True])
def test_the_owner_is_released_exactly_once(on_another_thread):
    array = np.zeros(10)
    alone = sys.getrefcount(array)
    held = [wb.from_dlpack(array)[2:]]
    held.append(np.from_dlpack(held[0]))
    held.pop(0)
    assert sys.getrefcount(array) == alone + 1
    if on_another_thread:
        (thread := threading.Thread(target=held.clear)).start()
        thread.join()
    held.clear()
    assert sys.getrefcount(array) == alone


def test_a_release_needs_no_gil(run_python):
    # ctypes lets go of the GIL around a call, as a consumer's own thread would not have it.
    script = """
        import ctypes, sys, numpy as np
        array = np.zeros(10)
        alone = sys.getrefcount(array)
        capsule = ctypes.py_object(wb.from_dlpack(array).__dlpack__(max_version=(1, 0)))
        ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.c_void_p
        managed = ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
        ctypes.pythonapi.PyCapsule_SetName(capsule, used := b"used_dltensor_versioned")
        release = ctypes.CFUNCTYPE(None, ctypes.c_void_p).from_address(managed + 16)
        before = sys.getrefcount(array)
        release(managed)
        del capsule
        print(before - alone, sys.getrefcount(array) - alone)
    """
    assert run_python(script) == "1 0"


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_is_freed_unused_and_taken_only_once(max_version):
    before = _core.memory_usage()["live"]
    wb.ones(10**5).__dlpack__(max_version=max_version)
    assert _core.memory_usage()["live"] == before

    class Old:
        capsule = wb.ones(2).__dlpack__(max_version=max_version)

        def __dlpack__(self):
            return self.capsule

    assert wb.from_dlpack(Old()).tolist() == [1, 1]
    with pytest.raises(BufferError, match="not an unused DLPack capsule"):
        wb.from_dlpack(Old())


def test_what_cannot_be_shared_says_why():
    unaligned = np.zeros(17, np.uint8)[1:].view(np.float64)
    with pytest.raises(BufferError, match="from_dlpack: the data is not aligned"):
        wb.from_dlpack(unaligned, copy=False)
    for array, dtype in [(unaligned, None), (np.zeros(1, ">f4"), None), (np.zeros(1), "float32")]:
        with pytest.raises(ValueError, match="has to be copied, but copy is False"):
            wb.asarray(array, dtype, copy=False)
    with pytest.raises(AttributeError, match="list has no __dlpack__"):
        wb.from_dlpack([1])
    with pytest.raises(BufferError, match=r"device \(2, 0\)"):
        wb.ones(1).__dlpack__(dl_device=(2, 0))


def test_later_foreign_writes_change_no_tangent_gradient_or_repeat():
    array = np.ones(2)
    shared, x = wb.from_dlpack(array), wb.zeros(2, wb.float64)
    results = [
        wb.jvp(lambda x: x + 1, (x,), (shared,))[1],
        wb.vjp(lambda x: x + 1, x)[1](shared)[0],
        wb.repeat(shared, 1),
    ]
    array += 1
    assert [result.tolist() for result in results] == [[1, 1]] * 3


def test_a_sign_or_conjugate_that_pytorch_has_yet_to_apply_is_kept():
    conjugate = pytest.importorskip("torch").tensor([1 + 2j]).conj()
    for lazy, expected in (conjugate.imag, [-2]), (conjugate, [1 - 2j]):
        assert wb.from_dlpack(lazy).tolist() == expected
        with pytest.raises(BufferError, match="copy is False"):
            wb.from_dlpack(lazy, copy=False)
        with pytest.raises(ValueError, match="copy is False"):
            wb.asarray(lazy, copy=False)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_unaligned_memory_is_copied(dtype):
    torch = pytest.importorskip("torch")
    # As a safetensors file whose header has an odd length is mapped.
    theirs = torch.frombuffer(bytearray(25), dtype=getattr(torch, dtype), offset=1, count=6)
    theirs = theirs.copy_(torch.arange(6)).reshape(2, 3).T
    for take in wb.asarray, wb.from_dlpack:
        assert take(theirs).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert "image/png" in wb.show(theirs)._repr_mimebundle_()[0]
    with pytest.raises(BufferError, match="not aligned"):
        wb.from_dlpack(theirs, copy=False)


def test_any_byte_but_zero_is_true():
    flags = wb.from_dlpack(np.array([0, 1, 2, 255], np.uint8).view(bool))
    assert (flags.sum().item(), (~flags).tolist()) == (3, [True, False, False, False])
