"""One call of PyTorch's Python interface, which may run any number of ops."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


class Call:
    # Most calls only ask for a shape or the like, and keep these defaults.
    is_recorded: bool | None = None
    """None until its first op."""
    has_failed = False
    first: int | None = None
    """The node of its first op."""
    scope: int | None = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @property
    def name(self) -> str:
        """Such as "matmul" for `a @ b`, and "div" for `1 / a`."""
        function = self.function
        name: str = getattr(function, "__name__", type(function).__name__)
        if name in ("__get__", "__set__"):
            return str(getattr(function.__self__, "__name__", name))  # type: ignore[attr-defined]
        if not name.startswith("__"):
            return name.partition(".")[0].lstrip("_").lower()
        name = name.strip("_")
        return name[1:] if name[0] in "ri" and hasattr(Tensor, f"__{name[1:]}__") else name
