"""Tensors as text."""

import math

import numpy as np

from workbench import _core
from workbench._core import Tensor, bfloat16


def describe(tensor: Tensor, kind: str, *details: str) -> str:
    """Follows NumPy's print options, but stays short at any rank."""
    value = _core.peek(tensor)
    options = np.get_printoptions()
    if value.size == 0 or value.size > options["threshold"]:
        details = (f"shape={value.shape}", *details)

    def fits(edge: int) -> bool:
        shown = math.prod(min(size, 2 * edge) for size in value.shape)
        return bool(shown <= max(options["threshold"], (2 * options["edgeitems"]) ** 2))

    edge = next(filter(fits, range(options["edgeitems"], 0, -1)), None)
    elements = "..."
    if edge is not None:
        # NumPy aligns and rounds only its own floats.
        array = value.numpy().astype("float32") if value.dtype is bfloat16 else value.numpy()
        elements = np.array2string(array, separator=", ", prefix=f"{kind}(", edgeitems=edge)
    return f"{kind}({', '.join([elements, *details])})"


def tensor_repr(self: Tensor) -> str:
    return describe(self, "Tensor", f"dtype={self.dtype}")


def tensor_format(self: Tensor, spec: str) -> str:
    if spec and self.size != 1:
        raise TypeError(f"the format {spec!r} needs one element, not a shape of {self.shape}")
    return format(_core.peek(self).item(), spec) if spec else str(self)
