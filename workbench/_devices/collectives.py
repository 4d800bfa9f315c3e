"""Ops between the replicas of a parallel device.

Each is made of `unpack`, copies and `pack`, so its gradient follows and the ledger shows its cost.
They meet on the first component in a fixed order, so every replica gets the same bits.
"""

import operator
from collections.abc import Callable
from typing import Literal

from workbench._base import trees
from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor, ops
from workbench._devices.parallel import ParallelDevice
from workbench._tensor import device_scope
from workbench._tensor.scopes import scope

_REDUCTIONS = ("sum", "mean", "prod", "min", "max")


def all_reduce(x: Tree, how: Literal["sum", "mean", "prod", "min", "max"] = "sum") -> Tree:
    """In every replica, the components of `x` combined element by element.

    `x` is on a `ParallelDevice`, or is a list, tuple or dict of such tensors and of None.
    """
    if how not in _REDUCTIONS:
        raise ValueError(f"all_reduce: how is one of {', '.join(_REDUCTIONS)}, not {how!r}")

    def combine(parts: tuple[Tensor, ...]) -> Tensor:
        if any(part.shape != parts[0].shape for part in parts):
            shapes = ", ".join(str(part.shape) for part in parts)
            raise ValueError(f"the components must have one shape, not {shapes}")
        return ops[how](ops["stack"](_together(parts), 0), 0)

    return _collective("all_reduce", x, combine)


def all_gather(x: Tree, axis: int = 0) -> Tree:
    """In every replica, the components of `x` joined along an axis. Scalars become a vector."""

    def join(parts: tuple[Tensor, ...]) -> Tensor:
        return ops["concat" if parts[0].ndim else "stack"](_together(parts), axis)

    return _collective("all_gather", x, join)


def broadcast(x: Tree, root: int = 0) -> Tree:
    """In every replica, the component of `x` that the replica numbered `root` has."""

    def pick(parts: tuple[Tensor, ...]) -> Tensor:
        if not 0 <= operator.index(root) < len(parts):
            raise ValueError(f"the root is a replica from 0 to {len(parts) - 1}, not {root}")
        return parts[root]

    return _collective("broadcast", x, pick)


def _collective(name: str, tree: Tree, combine: Callable[[tuple[Tensor, ...]], Tensor]) -> Tree:
    def apply(x: object) -> Tensor | None:
        if x is None:
            return None
        if not isinstance(x, Tensor) or not isinstance(x.device, ParallelDevice):
            found = f"one on {x.device}" if isinstance(x, Tensor) else type(x).__name__
            raise TypeError(f"needs a tensor on a ParallelDevice, not {found}")
        with scope(name):
            return combine(x.device.unpack(x)).to_device(x.device)

    with blaming(name), device_scope.FOLLOWING:
        return trees.rebuild(tree, [apply(x) for x in trees.leaves(tree)])


def _together(parts: tuple[Tensor, ...]) -> list[Tensor]:
    return [part.to_device(parts[0].device) for part in parts]
