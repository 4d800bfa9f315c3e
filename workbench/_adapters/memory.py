"""What the sidebar needs of a framework, to find its tensors and to measure them."""

from typing import Any, Protocol

from workbench._adapters.footprint import Footprint
from workbench._adapters.native import memory as native
from workbench._adapters.torch.imported import is_imported


class Memory(Protocol):
    """What an adapter's `memory` module has. None of it runs the user's code or waits."""

    def is_tensor(self, x: object) -> bool: ...

    def members(self, x: Any) -> list[tuple[str | None, Any]] | None:
        """What a tensor or a module holds, each after the text that picks it out, if any does.

        None for an object whose attributes tell that.
        """

    def footprint(self, tensor: Any) -> Footprint: ...


def frameworks() -> list[Memory]:
    if not is_imported():
        return [native]
    from workbench._adapters.torch import memory as pytorch

    return [native, pytorch]
