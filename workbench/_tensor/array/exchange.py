"""Sharing memory with other libraries through DLPack."""

import operator
from typing import Any

import numpy as np

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike
from workbench._core import Device, Tensor
from workbench._tensor import device_scope
from workbench._tensor.replicas import is_packed

_CPU = (1, 0)  # DLPack's device type and number.
_CUDA, _PINNED, _MANAGED = 2, 3, 13  # More of its types.
_UNORDERED, _DEFAULT_STREAM = -1, 1  # All our work is on CUDA's legacy default stream.


def from_dlpack(x: Any, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of another library's array, whose later writes show in it.

    It has memory of its own with `copy=True`, or where that memory cannot be read as it is, as when
    it is not aligned. With `copy=False` that case is a `BufferError`.
    """
    destination = None if device is None else device_scope.find_device(device)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    with blaming("from_dlpack"):
        if type(x) is not np.ndarray and isinstance(x, np.ndarray) and np.ma.is_masked(x):
            raise BufferError("a masked array would lose its mask; use x.filled(np.nan)")
        must_share, plain = copy is not None and not copy, _resolved(x)
        shared = _core.from_dlpack(_capsule(plain, destination, copy))
        is_shared = plain is x and (shared.size == 0 or _core.storage_of(shared)["exposed"])
        if must_share and not is_shared:
            raise BufferError(
                "the data is not aligned, or its bytes are not its values, so it has to be "
                "copied, but copy is False"
            )
        if destination is not None and destination is not shared.device:
            if must_share:
                raise ValueError(f"it has to be copied to {destination}, but copy is False")
            return shared.to_device(destination)
        return _core.new_tensor(shared, None) if copy else shared


def _resolved(x: Any) -> Any:
    """PyTorch may leave a conjugate, a sign or zeros to be made later, which DLPack cannot say."""
    if not hasattr(x, "resolve_neg"):
        return x
    if x._is_zerotensor():  # It has no memory at all.
        return x.new_zeros(x.shape)
    return x.resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x


def _capsule(x: Any, destination: Device | None, copy: bool | None) -> Any:
    kind, _ = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else _CPU
    on_cuda = kind in (_CUDA, _MANAGED)
    # The stream has to be named: PyTorch's default is not to wait, though the standard's is to.
    ordering = {"stream": _DEFAULT_STREAM} if on_cuda else {}
    request: dict[str, Any] = ordering
    if destination is not None and kind not in (_CPU[0], _PINNED):
        # Unless it stays within CUDA, it can come only as a copy that its owner makes.
        stays = on_cuda and _core.dlpack_device(destination)[0] == _CUDA
        request = ordering if stays else {"dl_device": _CPU, "copy": copy}
    try:
        return x.__dlpack__(max_version=(1, 0), **request)
    except TypeError:  # The protocol's sign of a library from before DLPack 1.0.
        return x.__dlpack__(**ordering)


def export(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule over this tensor's memory. Writes through it show in no earlier tensor.

    On CUDA, whatever is next put on `stream` waits until the elements are ready.
    """
    own = device_of(self)
    wanted = own if dl_device is None else tuple(dl_device)
    if wanted not in (own, _CPU):
        raise BufferError(f"__dlpack__: cannot export to the DLPack device {dl_device}")
    must_move = wanted != own
    if (wanted != _CPU and own[0] != _CUDA) or (must_move and copy is not None and not copy):
        remedy = "unpack it" if is_packed(self) else "call .cpu()"
        raise BufferError(f"__dlpack__: this tensor is on {self.device}; {remedy} first")
    waiting = _stream_to_hold_back(stream, on_cuda=wanted != _CPU)
    with device_scope.FOLLOWING:
        lent = self.cpu() if must_move else self.copy() if copy else self
    versioned = max_version is not None and tuple(max_version) >= (1,)
    return _core.to_dlpack(lent, versioned, lent is not self, waiting)


def _stream_to_hold_back(stream: int | None, on_cuda: bool) -> int | None:
    if stream is None or stream == _UNORDERED:
        return None
    if not on_cuda:
        raise ValueError(
            f"__dlpack__: the CPU has no streams, so stream must be None, not {stream}"
        )
    if not 0 < operator.index(stream) < 2**64:
        raise ValueError(f"__dlpack__: {stream} is not a CUDA stream; the default one is 1")
    return None if stream == _DEFAULT_STREAM else stream


def device_of(self: Tensor) -> tuple[int, int]:
    return _core.dlpack_device(self.device)
