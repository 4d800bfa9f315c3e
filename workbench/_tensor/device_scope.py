"""The device that a thread has chosen, which every function that makes tensors follows."""

import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from workbench import _core
from workbench._base.block import Block
from workbench._base.errors import native_text
from workbench._base.typing import DeviceLike
from workbench._core import Device

_UNCHANGED = nullcontext()


class PlacementBlock(Block):
    _close = staticmethod(_core.close_placement)


class device(PlacementBlock):
    """Makes tensors on a device, and runs every op there, in this thread's `with` block.

    The name may be partial: "cpu", "cuda", "opencl", or "gpu" for the first real GPU. With None,
    each op runs where its inputs are, as it does outside any block.
    """

    __module__ = "workbench"

    def __init__(self, name: DeviceLike | None) -> None:
        self._device = None if name is None else find_device(name)
        self._open = partial(_core.open_device, self._device)

    def _entered(self) -> Device | None:
        return self._device

    def __str__(self) -> str:
        return str(self._device)

    def __repr__(self) -> str:
        return f"device({self._device and str(self._device)!r})"


FOLLOWING = device(None)


def on(given: DeviceLike | None) -> AbstractContextManager[object]:
    """The block for a function's optional `device` argument."""
    return _UNCHANGED if given is None else device(given)


class beside(PlacementBlock):
    """The block for a function that makes tensors to go with its arguments, unless one is open."""

    def __init__(self, *arguments: object) -> None:
        self._open = partial(_core.open_device_beside, arguments, {})


def find_device(name: DeviceLike) -> Device:
    if isinstance(name, Device):
        return name
    return _core.find_device(native_text(str(name), "a device's name"))


def warn(message: str) -> None:
    """At the user's line, however deep in the package the op is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("workbench."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
