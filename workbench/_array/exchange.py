"""Sharing memory with other libraries through DLPack."""

from typing import Any

from workbench import _core
from workbench._core import Tensor
from workbench._errors import blaming
from workbench._runtime import check_device
from workbench._typing import DeviceLike

__all__ = ["from_dlpack"]

_CPU = (1, 0)  # DLPack's device type and number.


def from_dlpack(x: Any, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of another library's array, whose later writes show in it.

    With `copy=True` it has memory of its own instead.
    """
    check_device(device)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    with blaming("from_dlpack"):
        # Data on another device can come only as a copy, which its owner has to make.
        moves = device is not None and tuple(x.__dlpack_device__()) != _CPU
        request = {"dl_device": _CPU, "copy": copy} if moves else {}
        try:
            capsule = x.__dlpack__(max_version=(1, 0), **request)
        except TypeError:  # The protocol's sign of a library from before DLPack 1.0.
            capsule = x.__dlpack__()
        shared = _core.from_dlpack(capsule)
        return _core.new_tensor(shared, None) if copy else shared


def export(
    self: Tensor,
    *,
    stream: object = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule over this tensor's memory. Writes through it show in no earlier tensor."""
    if stream not in (None, -1):
        raise ValueError(
            f"__dlpack__: the CPU has no streams, so stream must be None, not {stream}"
        )
    if dl_device is not None and tuple(dl_device) != _CPU:
        raise BufferError(f"__dlpack__: cannot export to the DLPack device {dl_device}")
    versioned = max_version is not None and max_version[0] >= 1
    return _core.to_dlpack(self.copy() if copy else self, versioned, bool(copy))


def device_of(self: Tensor) -> tuple[int, int]:
    return _CPU
