"""Tensors that are packed on a parallel device, with a component for each replica."""

import inspect
from collections.abc import Callable
from typing import Any

from workbench import _core
from workbench._base import trees
from workbench._base.typing import Decorated
from workbench._core import Tensor
from workbench._tensor import device_scope

_updated_parameters: dict[Callable[..., Any], tuple[str, ...]] = {}


def updating(*parameters: str) -> Callable[[Decorated], Decorated]:
    """Names the variables that a composed op assigns to, so that each replica can have its own."""

    def note(function: Decorated) -> Decorated:
        _updated_parameters[function] = parameters
        return function

    return note


def run_apart(function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Calls it once for each replica, with that one's components of the packed arguments."""
    given = trees.leaves((args, named))
    device = next(x.device for x in given if is_packed(x))
    updated = _variables_updated_by(function, args, named)
    with device_scope.FOLLOWING:
        own = {id(x): [type(x)(part, x.name, False) for part in device.unpack(x)] for x in updated}
    shares = [
        own.get(id(x)) or (device.unpack(x) if is_packed(x) else [x] * len(device.components))
        for x in given
    ]
    results = []
    for index, component in enumerate(device.components):
        own_args, own_named = trees.rebuild((args, named), (share[index] for share in shares))
        try:
            with component:
                results.append(function(*own_args, **own_named))
        except Exception as error:
            error.add_note(f"It was raised in replica {index}, on {component}.")
            raise
    for variable in updated:
        variable.assign(device.pack(own[id(variable)]))
    parts = zip(*(trees.leaves_like(results[0], result) for result in results), strict=True)
    return trees.rebuild(results[0], map(device.pack, parts))


def is_packed(x: object) -> bool:
    return isinstance(x, Tensor) and isinstance(x.device, _core.ParallelDevice)


def components(x: Tensor) -> tuple[Tensor, ...]:
    """Those of a packed value, or else the value alone. No tape sees it."""
    value = _core.peek(x)
    if isinstance(device := value.device, _core.ParallelDevice):
        with device_scope.FOLLOWING:
            return tuple(_core.unobserved(lambda: _core.unpack(device, value)))
    return (value,)


def _variables_updated_by(
    function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]
) -> list[Any]:
    if function not in _updated_parameters:
        return []
    passed = inspect.signature(function).bind(*args, **named).arguments
    found = map(passed.get, _updated_parameters[function])
    return [x for x in found if is_packed(x) and type(x) is not Tensor]
