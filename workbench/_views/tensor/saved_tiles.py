"""Tiles as a snapshot holds them."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.tensor import tiles
from workbench._views.tensor.schema import SavedTile, TileLayout


def saved(tile: tiles.Tile) -> SavedTile:
    # Every supported machine is little-endian, as the protocol is.
    data = base64.b64encode(tile.cells.tobytes()).decode()
    return {"region": tile.region, "step": tile.step, "data": data}


def counts_of(layout: TileLayout) -> list[int]:
    spans = zip(layout["region"], layout["step"], strict=True)
    return [math.ceil((stop - start) / step) for (start, stop), step in spans]


def cells_of(tile: SavedTile, dtype: str) -> NDArray[Any]:
    kind = _core.numpy_dtype(_core.as_dtype(dtype))
    return np.frombuffer(base64.b64decode(tile["data"]), kind).reshape(counts_of(tile))


def coarsened(tile: SavedTile, dtype: str, centre: float, factor: int) -> SavedTile:
    """With about `factor` times fewer cells each way, or its square along a vector."""
    cells = cells_of(tile, dtype)
    whole = [(0, count) for count in cells.shape]
    merged = tiles.flatten(cells, whole, centre, max(cells.nbytes // factor**2, cells.itemsize))
    step = tuple(a * b for a, b in zip(tile["step"], merged.step, strict=True))
    return saved(tiles.Tile(tuple(tile["region"]), step, merged.cells))
