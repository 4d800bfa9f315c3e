"""The tensor view: its snapshot, and the tiles that it asks for later."""

import base64
import dataclasses
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from workbench import Tensor, Variable, _core
from workbench.analysis import tiles
from workbench.analysis.summary import summary
from workbench.views import registry, tensor_picture
from workbench.views.protocol import Json, Reply, shorten
from workbench.views.view import View

SNAPSHOT_TILE_BYTES = 40_000  # a third more in base64, and the PNG needs room too
REPLY_TILE_BYTES = 256 * 1024


class TensorView(View):
    """The value that a tensor had when the view was made."""

    _picture = staticmethod(tensor_picture.draw)

    def __init__(self, tensor: Tensor) -> None:
        self._value = _core.peek(tensor)
        # An output is live while the user holds either the tensor or this view of it.
        self._holders = (_core.WeakValue(tensor), _core.WeakValue(self._value))
        self._name = tensor.name if isinstance(tensor, Variable) else None
        self._text = repr(tensor)

    def __repr__(self) -> str:
        return self._text

    def _snapshot(self) -> Json:
        made = snapshot(self._value, self._name)
        if made["tile"] is not None and max(made["tile"]["step"]) > 1:
            made["id"] = registry.register(partial(_first_alive, self._holders), {"tile": tile})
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


def tile(tensor: Tensor, region: Sequence[tiles.Span], centre: float) -> Reply:
    """Answers a request for a region."""
    made = tiles.flatten(tensor.numpy(), region, centre, REPLY_TILE_BYTES)
    return Reply(_layout(made), [_bytes(made)])


def _first_alive(references: Sequence[_core.WeakValue]) -> Tensor | None:
    return next((found for weak in references if (found := weak.get()) is not None), None)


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
    levels = tiles.levels(whole.cells)
    finite = levels[np.isfinite(levels)]
    bulk = float(np.quantile(np.abs(finite - origin), 0.99)) if finite.size else reach
    return {"origin": origin, "reach": bulk if 0 < bulk < reach / 2 else reach}
