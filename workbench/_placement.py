"""Where tensors live and ops run."""

import atexit
import importlib.util
import operator
import os
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Literal

from workbench import _core
from workbench._block import Block
from workbench._core import Device
from workbench._errors import native_text
from workbench._typing import DeviceLike

_COPIES = ("silent", "warn", "error")
_UNCHANGED = nullcontext()


def devices() -> list[Device]:
    """The devices that tensors can live on. The first call looks for CUDA and OpenCL drivers."""
    return _core.devices()


def set_logical_cpus(count: int) -> None:
    """Make the CPU count as this many devices, `cpu:0` and on, to try placement on any machine.

    They share the cores, but each has its own memory account, and copies between them are real.
    """
    _core.set_logical_cpus(operator.index(count))


def synchronize() -> None:
    """Wait until every device has done its work, and raise what went wrong in it.

    Of several failures it raises the first, leaving out those that reading a value has raised.
    """
    _core.synchronize()


class _PlacementBlock(Block):
    _close = staticmethod(_core.close_placement)


class device(_PlacementBlock):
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


class placement(_PlacementBlock):
    """Sets what this thread does, in the `with` block, when an op and its inputs are apart.

    An input on another device is copied with `copies="silent"`, which is the default; "warn" says
    so, and "error" refuses. With `soft`, also the default, an op that has no kernel on its device
    runs on the CPU; without, it raises. What is left out stays as it is.
    """

    __module__ = "workbench"

    def __init__(
        self, copies: Literal["silent", "warn", "error"] | None = None, soft: bool | None = None
    ) -> None:
        if copies is not None and copies not in _COPIES:
            raise ValueError(f"placement: copies is 'silent', 'warn' or 'error', not {copies!r}")
        policy = None if copies is None else _COPIES.index(copies)
        self._open = partial(_core.open_policy, policy, None if soft is None else bool(soft))


class asynchronous(_PlacementBlock):
    """In this thread's `with` block, ops return at once and their devices run them in order.

    Each result is pending, with its shape and dtype known, and reading it waits. If an op fails, so
    does all that is computed from it, and the error names the line that queued it.
    """

    __module__ = "workbench"

    def __init__(self, enabled: bool = True) -> None:
        self._open = partial(_core.open_queues, bool(enabled))


FOLLOWING = device(None)


def on(given: DeviceLike | None) -> AbstractContextManager[object]:
    """The block for a function's optional `device` argument."""
    return _UNCHANGED if given is None else device(given)


class beside(_PlacementBlock):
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


def _find_nvidia_packages() -> None:
    """Without importing them: they are only folders of libraries, for a GPU that may be absent."""
    packages = importlib.util.find_spec("nvidia")
    for root in (packages and packages.submodule_search_locations) or ():
        for package in ("cuda_nvrtc", "cublas", "cu13"):
            _core.add_library_folder(str(Path(root, package, "lib")))


def _stop_queues() -> None:
    _core.cancel_queues()
    _core.drain_queues()


_find_nvidia_packages()
atexit.register(_stop_queues)  # A kernel must not outlive the libraries that it runs in.
os.register_at_fork(before=_core.drain_queues)  # A child would wait for ever on a pending value.
