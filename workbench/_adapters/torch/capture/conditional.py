"""`torch.cond` relies on the compiler, which a recording turns off. This stands in for it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import TreeSpec, tree_flatten, tree_unflatten

from workbench._adapters.torch.capture import kinds

Branch = Callable[..., Any]

COND = torch.ops.higher_order.cond
_C: Any = torch._C


def cond(condition: Any, if_true: Branch, if_false: Branch, operands: Sequence[Any]) -> Any:
    """Only the branch that it takes, so that its ops are seen, unless both are needed."""
    __tracebackhide__ = True
    with _C.DisableTorchFunction():
        is_known = isinstance(condition, Tensor) and kinds.is_plain(condition)
    if is_known and _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY) is None:
        return (if_true if condition else if_false)(*operands)
    if isinstance(if_true, torch.fx.GraphModule):  # It has been compiled already.
        return COND(condition, if_true, if_false, operands)
    structures: list[TreeSpec] = []

    def flattened(branch: Branch) -> Branch:
        def run(*args: Any) -> tuple[Any, ...]:
            leaves, structure = tree_flatten(branch(*args))
            structures.append(structure)
            return tuple(leaves)

        return run

    leaves = COND(condition, flattened(if_true), flattened(if_false), operands)
    return tree_unflatten(leaves, structures[0])
