"""Devices and threads."""

import operator

from workbench import _core
from workbench._core import Device
from workbench._typing import DeviceLike


def devices() -> list[Device]:
    """The devices that tensors can live on."""
    return _core.devices()


def find_device(device: DeviceLike) -> Device:
    return _core.find_device(str(device))


def check_device(device: DeviceLike | None) -> None:
    if device is not None:
        find_device(device)


def get_num_threads() -> int:
    """How many threads a large op uses. By default, as many as this process has cores."""
    return _core.thread_count()


def set_num_threads(count: int) -> None:
    """Set how many threads a large op uses, from 1 to 128."""
    _core.set_thread_count(operator.index(count))
