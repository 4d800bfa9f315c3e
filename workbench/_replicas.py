"""`ParallelDevice`: several devices that run each op together."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar, cast

from workbench import _core, _placement, _tree
from workbench._core import Device, Tensor
from workbench._errors import blaming
from workbench._typing import DeviceLike, TensorLike

MOST_COMPONENTS = 64

# By the identities of the components. The runtime needs each to live for ever.
_made: dict[tuple[int, ...], "ParallelDevice"] = {}
_updated_parameters: dict[Callable[..., Any], tuple[str, ...]] = {}

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
        with blaming("pack"), _placement.FOLLOWING:
            return _core.pack(self, [_as_tensor(x) for x in tensors])

    def unpack(self, x: TensorLike) -> tuple[Tensor, ...]:
        """The components of a tensor, each on its own device."""
        with blaming("unpack"), _placement.FOLLOWING:
            return tuple(_core.unpack(self, _as_tensor(x)))

    def replica_ids(self) -> Tensor:
        """A scalar that is 0 in the first replica, 1 in the second, and so on."""
        return self.pack(range(len(self.components)))


def updating(*parameters: str) -> Callable[[_Function], _Function]:
    """Names the variables that a composed op assigns to, so that each replica can have its own."""

    def note(function: _Function) -> _Function:
        _updated_parameters[function] = parameters
        return function

    return note


def run_apart(function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Calls it once for each replica, with that one's components of the packed arguments."""
    given = _tree.leaves((args, named))
    device = next(x.device for x in given if is_packed(x))
    updated = _variables_updated_by(function, args, named)
    with _placement.FOLLOWING:
        own = {id(x): [type(x)(part, x.name, False) for part in device.unpack(x)] for x in updated}
    shares = [
        own.get(id(x)) or (device.unpack(x) if is_packed(x) else [x] * len(device.components))
        for x in given
    ]
    results = []
    for index, component in enumerate(device.components):
        own_args, own_named = _tree.rebuild((args, named), (share[index] for share in shares))
        try:
            with component:
                results.append(function(*own_args, **own_named))
        except Exception as error:
            error.add_note(f"It was raised in replica {index}, on {component}.")
            raise
    for variable in updated:
        variable.assign(device.pack(own[id(variable)]))
    parts = zip(*(_tree.leaves_like(results[0], result) for result in results), strict=True)
    return _tree.rebuild(results[0], map(device.pack, parts))


def is_packed(x: object) -> bool:
    return isinstance(x, Tensor) and isinstance(x.device, ParallelDevice)


def components(x: Tensor) -> tuple[Tensor, ...]:
    """Those of a packed value, or else the value alone. No tape sees it."""
    value = _core.peek(x)
    if isinstance(device := value.device, ParallelDevice):
        return _core.unobserved(lambda: device.unpack(value))
    return (value,)


def _variables_updated_by(
    function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]
) -> list[Any]:
    if function not in _updated_parameters:
        return []
    passed = inspect.signature(function).bind(*args, **named).arguments
    found = map(passed.get, _updated_parameters[function])
    return [x for x in found if is_packed(x) and type(x) is not Tensor]


def _as_tensor(x: TensorLike) -> Tensor:
    return x if isinstance(x, Tensor) else _core.new_tensor(x, None)


def _checked(components: Iterable[DeviceLike]) -> tuple[Device, ...]:
    if isinstance(components, str | Device):
        raise TypeError(f"needs a list of devices, not the one device {components}")
    found = tuple(map(_placement.find_device, components))
    if not 1 <= len(found) <= MOST_COMPONENTS:
        raise ValueError(f"needs from 1 to {MOST_COMPONENTS} devices, not {len(found)}")
    for device in found:
        if isinstance(device, ParallelDevice):
            raise ValueError(f"{device} is parallel itself; list its components")
        if found.count(device) > 1:
            raise ValueError(f"{device} is listed twice; each component needs its own name")
    return found
