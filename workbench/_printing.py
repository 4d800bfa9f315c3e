"""Tensors as text."""

import math

import numpy as np

from workbench import _core
from workbench._core import Tensor, bfloat16
from workbench._replicas import components, is_packed


def describe(tensor: Tensor, kind: str, *details: str) -> str:
    """Follows NumPy's print options, but stays short at any rank."""
    value = _core.peek(tensor)
    if _core.is_symbolic(value):
        return f"{kind}({', '.join(['<traced>', f'shape={value.shape}', *details])})"
    if failure := _core.failure_of(value):
        cause = failure.partition("\n")[0]
        return f"{kind}({', '.join([f'<failed: {cause}>', f'shape={value.shape}', *details])})"
    if is_packed(value):
        device, parts = value.device, components(value)
        rows = (describe(part, f"    {part.device}: Tensor") for part in parts)
        return "\n".join([f"{kind}({', '.join([f'device={device}', *details])},", *rows, ")"])
    options = np.get_printoptions()
    if value.size == 0 or value.size > options["threshold"]:
        details = (f"shape={value.shape}", *details)

    def fits(edge: int) -> bool:
        shown = math.prod(min(size, 2 * edge) for size in value.shape)
        return bool(shown <= max(options["threshold"], (2 * options["edgeitems"]) ** 2))

    edge = next(filter(fits, range(options["edgeitems"], 0, -1)), None)
    elements = "..."
    if edge is not None:
        threshold = options["threshold"]
        is_far = _core.handle_on_worker(value) or _core.is_read_on_gpu(value)
        if value.size > threshold and is_far:
            value, threshold = _core.unobserved(lambda: _corners(value, edge)), 0
        # NumPy aligns and rounds only its own floats.
        array = value.numpy().astype("float32") if value.dtype is bfloat16 else value.numpy()
        elements = np.array2string(
            array, separator=", ", prefix=f"{kind}(", edgeitems=edge, threshold=threshold
        )
    return f"{kind}({', '.join([elements, *details])})"


def _corners(x: Tensor, edge: int) -> Tensor:
    """All that NumPy prints of it, and one more along each long axis for the dots to stand for."""
    for axis in sorted(range(x.ndim), key=lambda axis: -x.shape[axis]):
        if x.shape[axis] > 2 * edge + 1:
            before = (slice(None),) * axis
            ends = [x[*before, : edge + 1], x[*before, -edge:]]
            x = _core.ops["concat"](ends, axis=axis)
    return x


def tensor_repr(self: Tensor) -> str:
    return describe(self, "Tensor", f"dtype={self.dtype}")


def tensor_format(self: Tensor, spec: str) -> str:
    if spec and self.size != 1:
        raise TypeError(f"the format {spec!r} needs one element, not a shape of {self.shape}")
    return format(_core.peek(self).item(), spec) if spec else str(self)
