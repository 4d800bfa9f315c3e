"""Tensors as text."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._core import Tensor
from workbench._tensor.digits import element_text
from workbench._tensor.replicas import components, is_packed

# NumPy's defaults, under which it would cut a float off after eight decimal places.
_DEFAULT_DIGITS = {
    "precision": 8,
    "floatmode": "maxprec",
    "suppress": False,
    "sign": "-",
    "nanstr": "nan",
    "infstr": "inf",
    "formatter": None,
    "legacy": False,
}


def describe(tensor: Tensor, kind: str, *details: str) -> str:
    """Follows NumPy's print options, but stays short at any rank."""
    if (previewed := _previewed(tensor)) is not None:
        return _core.unobserved(lambda: describe(previewed, kind, *details))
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
        elements = _elements(value.numpy(), prefix=f"{kind}(", edgeitems=edge, threshold=threshold)
    return f"{kind}({', '.join([elements, *details])})"


def _elements(array: NDArray[Any], **layout: Any) -> str:
    """Each float as views write it, unless the user has told NumPy how to."""
    options = dict(np.get_printoptions())
    if array.dtype.kind in "biu" or any(options[key] != x for key, x in _DEFAULT_DIGITS.items()):
        # NumPy aligns and rounds only its own floats.
        array = array.astype("float32") if array.dtype.name == "bfloat16" else array
        return np.array2string(array, separator=", ", **layout)

    parts: dict[bytes, tuple[str, str]] = {}

    def measure(element: Any) -> str:
        parts[element.tobytes()] = _at_the_point(element)
        return "0"

    def align(element: Any) -> str:
        before, after = parts[element.tobytes()]
        return before.rjust(left) + after.ljust(right)

    # Only NumPy knows which elements it leaves out, so a first pass finds the widths.
    np.array2string(array, formatter={"all": measure}, **layout)
    left, right = (max((len(pair[i]) for pair in parts.values()), default=0) for i in (0, 1))
    return np.array2string(array, separator=", ", formatter={"all": align}, **layout)


def _at_the_point(element: Any) -> tuple[str, str]:
    """The text before its decimal point, and from there on. As in NumPy, two is "2."."""
    text = element_text(element).lower()
    if element.dtype.kind == "c" or not text[-1].isdigit():
        return text, ""
    point = re.search("[.e]", text)
    return (text[: point.start()], text[point.start() :]) if point else (text, ".")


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
    if spec and (elements := _previewed(self)) is not None:
        return _core.unobserved(lambda: tensor_format(elements, spec))
    return format(_core.peek(self).item(), spec) if spec else str(self)


def _previewed(tensor: Tensor) -> Tensor | None:
    """In a traced function, the elements that it has at this point of the call."""
    return _core.preview(tensor) if _core.is_tracing() else None
