"""Copies between devices, for the placement view."""

from torch import Tensor

from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.context import Context, Times
from workbench._recording.rows import Reason


class Transfers:
    def __init__(self, context: Context) -> None:
        self._context = context

    def copied(self, x: object, copy: Tensor, value: int, node: int | None, times: Times) -> None:
        if isinstance(x, Tensor):
            reason: Reason = "gradient" if self._context.phase == "backward" else "requested"
            self._add(kinds.device_of(x), kinds.device_of(copy), copy, reason, value, node, times)

    def uploaded(self, x: Tensor, value: int, times: Times) -> None:
        self._add(kinds.HOST, kinds.device_of(x), x, "upload", value, None, times)

    def read(self, x: Tensor, value: int, times: Times) -> None:
        self._add(kinds.device_of(x), kinds.HOST, x, "read", value, None, times)

    def _add(
        self,
        source: str,
        destination: str,
        x: Tensor,
        reason: Reason,
        value: int,
        node: int | None,
        times: Times,
    ) -> None:
        if source != destination:
            route, context = (source, destination, x.numel() * x.itemsize, reason), self._context
            context.builder.add_transfer(
                *route, *times, value, node, None, value, site=context.site
            )
