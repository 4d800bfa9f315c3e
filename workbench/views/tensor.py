"""The tensor view: its snapshot, and what it asks for later."""

import base64
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import Tensor
from workbench.analysis import search, tiles
from workbench.analysis.histogram import histogram
from workbench.analysis.pieces import levels
from workbench.analysis.summary import summary
from workbench.views import registry, tensor_picture
from workbench.views.protocol import Json, Reply, shorten
from workbench.views.tensor_subject import subject_of
from workbench.views.view import View

SNAPSHOT_TILE_BYTES = 40_000  # a third more in base64, and the PNG needs room too
REPLY_TILE_BYTES = 256 * 1024

Slices = Sequence[Mapping[str, int]]
"""For each axis, the `start`, `stride` and `size` of the positions to take."""


class TensorView(View):
    """The value that a tensor had when the view was made, or another library's array."""

    _picture = staticmethod(tensor_picture.draw)

    def __init__(self, array: object) -> None:
        self._subject = subject_of(array)
        self._text = repr(array)

    def __repr__(self) -> str:
        return self._text

    def _snapshot(self) -> Json:
        subject = self._subject
        made = snapshot(subject.value, subject.name) | subject.handle
        if is_overview(made):
            handlers = {method: partial(_read_for, handler) for method, handler in HANDLERS.items()}
            made["id"] = registry.register(subject.reference(), handlers)
        return made


def snapshot(
    tensor: Tensor, name: str | None = None, tile_bytes: int = SNAPSHOT_TILE_BYTES
) -> Json:
    figures = {
        # JSON has no infinity, and the spread of huge numbers can overflow.
        key: None if isinstance(figure, float) and not math.isfinite(figure) else figure
        for key, figure in dataclasses.asdict(summary(tensor)).items()
    }
    figures |= {key: int(figure) for key, figure in figures.items() if isinstance(figure, bool)}
    whole = tiles.cover(tensor.numpy(), figures["mean"] or 0, tile_bytes) if tensor.size else None
    return {
        "kind": "tensor",
        "id": None,
        "name": name and shorten(name, 80),
        "shape": tensor.shape,
        "dtype": str(tensor.dtype),
        "device": str(tensor.device),
        "nbytes": tensor.nbytes,
        "summary": figures,
        "scale": _scale(figures["min"], figures["max"], whole),
        "tile": whole and {**_layout(whole), "data": base64.b64encode(_bytes(whole)).decode()},
    }


def is_overview(made: Json) -> bool:
    """Whether a snapshot lacks some of its tensor's elements."""
    return made["tile"] is not None and max(made["tile"]["step"]) > 1


def tile(
    tensor: Tensor,
    region: Sequence[tiles.Span],
    centre: float,
    step: Sequence[int] | None = None,
    slices: Slices | None = None,
) -> Reply:
    """Answers a request for a region of the tensor, or of a slice of it."""
    made = tiles.flatten(_elements(tensor, slices), region, centre, REPLY_TILE_BYTES, step)
    return Reply(_layout(made), [_bytes(made)])


def _find(tensor: Tensor, target: str, after: Sequence[int] | None = None) -> Reply:
    return Reply({"index": search.find(_elements(tensor), target, after)})


def _histogram(tensor: Tensor, edges: Sequence[float], slices: Slices | None = None) -> Reply:
    return Reply({"counts": histogram(_elements(tensor, slices), edges)})


HANDLERS: Mapping[str, Callable[..., Reply]] = {
    "tile": tile,
    "find": _find,
    "histogram": _histogram,
}
"""All that a tensor view asks for. One that is embedded needs `HANDLERS[method](x, **args)`."""


def _read_for(handler: Callable[..., Reply], read: Callable[[], Tensor], **args: Any) -> Reply:
    return handler(read(), **args)


def _elements(tensor: Tensor, slices: Slices | None = None) -> NDArray[Any]:
    """With at least two axes, as every request counts them."""
    array = np.atleast_2d(tensor.numpy())
    if slices is None:
        return array
    array = array[tuple(slice(axis["start"], None, axis["stride"]) for axis in slices)]
    return array[tuple(slice(axis["size"]) for axis in slices)]


def _layout(made: tiles.Tile) -> Json:
    return {"region": made.region, "step": made.step}


def _bytes(made: tiles.Tile) -> bytes:
    return made.cells.tobytes()  # every supported machine is little-endian, as the protocol is


def _scale(low: float | None, high: float | None, whole: tiles.Tile | None) -> Json:
    """Colour starts at zero, or as near to it as the data come, and is not ruled by outliers."""
    if whole is None or low is None or high is None:
        return {"origin": 0.0, "reach": 1.0}
    low, high = float(low), float(high)
    if low == high:
        return {"origin": 0.0, "reach": abs(low) or 1.0}
    origin = min(max(low, 0.0), high)
    reach = max(high - origin, origin - low)
    shown = levels(whole.cells)
    finite = shown[np.isfinite(shown)]
    bulk = float(np.quantile(np.abs(finite - origin), 0.99)) if finite.size else reach
    return {"origin": origin, "reach": bulk if 0 < bulk < reach / 2 else reach}
