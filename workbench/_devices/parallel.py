"""`ParallelDevice`: several devices that run each op together."""

from collections.abc import Iterable
from typing import Self, cast

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, TensorLike
from workbench._core import Device, Tensor
from workbench._tensor import device_scope
from workbench._tensor.namespace import asarray

MAX_COMPONENTS = 64

# By the identities of the components. The runtime needs each to live for ever.
_made: dict[tuple[int, ...], "ParallelDevice"] = {}


class ParallelDevice(_core.ParallelDevice):
    """Several devices as one. A tensor on it has a component on each, and an op runs on them all.

    A tensor that comes from another device is replicated, and its gradient is the sum over the
    replicas. The same components give the same device again.
    """

    __module__ = "workbench"
    _components: tuple[Device, ...]

    def __new__(cls, components: Iterable[DeviceLike]) -> Self:
        with blaming("ParallelDevice"):
            found = _checked(components)
        key = tuple(map(id, found))
        if key not in _made:
            device = super().__new__(cls)
            _core.ParallelDevice.__init__(device, found)
            device._components = found
            _made[key] = device
        return cast(Self, _made[key])

    def __init__(self, components: Iterable[DeviceLike]) -> None:
        pass  # It may be one that exists.

    @property
    def components(self) -> tuple[Device, ...]:
        """The devices that it is made of, in the order of the replicas."""
        return self._components

    def pack(self, tensors: Iterable[TensorLike]) -> Tensor:
        """One tensor from one for each component, to which it is copied if it is elsewhere.

        They share a dtype and a number of axes. An axis along which they differ has the size None.
        """
        with blaming("pack"), device_scope.FOLLOWING:
            return _core.pack(self, [asarray(x) for x in tensors])

    def unpack(self, x: TensorLike) -> tuple[Tensor, ...]:
        """The components of a tensor, each on its own device."""
        with blaming("unpack"), device_scope.FOLLOWING:
            return tuple(_core.unpack(self, asarray(x)))

    def replica_ids(self) -> Tensor:
        """A scalar that is 0 in the first replica, 1 in the second, and so on."""
        return self.pack(range(len(self.components)))


def _checked(components: Iterable[DeviceLike]) -> tuple[Device, ...]:
    if isinstance(components, str | Device):
        raise TypeError(f"needs a list of devices, not the one device {components}")
    found = tuple(map(device_scope.find_device, components))
    if not 1 <= len(found) <= MAX_COMPONENTS:
        raise ValueError(f"needs from 1 to {MAX_COMPONENTS} devices, not {len(found)}")
    for device in found:
        if isinstance(device, ParallelDevice):
            raise ValueError(f"{device} is parallel itself; list its components")
        if found.count(device) > 1:
            raise ValueError(f"{device} is listed twice; each component needs its own name")
    return found
