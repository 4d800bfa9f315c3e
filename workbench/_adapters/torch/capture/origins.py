"""Which recorded op each of autograd's nodes differentiates.

Ops are seen below autograd, before their results have nodes. So a node is found when its tensor is
next used, and keeps what we learn among its metadata, so that we keep no graph alive.
"""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from workbench._adapters.torch.capture.context import Made

current_node: Callable[[], Any] = getattr(torch._C, "_current_autograd_node", lambda: None)
"""On this thread. It is private, and without it a backward op does not know its forward one."""


class Origin:
    is_write_to_view = False
    overwrite: Made | None = None
    """After a write to a view, the node that gave the base its new value."""

    def __init__(self, maker: Made | None) -> None:
        self.maker = maker
        self.values: list[tuple[int, int]] = []
        """Pairs of the number of one of the node's outputs and a value that it had."""


class Origins:
    def __init__(self) -> None:
        self._key = object()
        self.written_views: list[tuple[weakref.ref[Tensor], Made]] = []
        """The base of each, with the write. Autograd is about to give the base a node for that."""

    def of(self, node: Any) -> Origin | None:
        origin: Origin | None = node.metadata.get(self._key)
        return origin

    def running(self) -> int | None:
        """The op that is being differentiated."""
        origin = None if (node := current_node()) is None else node.metadata.get(self._key)
        return origin.maker.node if origin and origin.maker else None

    def link(
        self, node: Any, number: int, value: int, maker: Made | None, is_forward: bool
    ) -> None:
        if (origin := node.metadata.get(self._key)) is None:
            origin = node.metadata[self._key] = Origin(maker)
        # What a backward pass unpacks has the node of a value that is known already.
        if is_forward or all(known != number for known, _ in origin.values):
            origin.values.append((number, value))
        if origin.is_write_to_view and origin.overwrite is None:
            origin.overwrite = maker

    def link_written_views(self) -> None:
        while self.written_views:
            ref, write = self.written_views.pop()
            node: Any = None if (base := ref()) is None else base.grad_fn
            if node is not None and self.of(node) is None:
                node.metadata[self._key] = origin = Origin(write)
                origin.is_write_to_view = True
