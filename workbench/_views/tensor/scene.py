"""What a snapshot's opening frame shows, ready to be drawn."""

import base64
import io
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench._analysis.tensor import raster
from workbench._analysis.tensor.histogram import histogram
from workbench._analysis.tensor.pieces import levels
from workbench._views.base.drawing import legible, plain
from workbench._views.tensor import colour, previews, saved_tiles
from workbench._views.tensor.frame import axis_in, drawn_axes, in_sight, opening_frame
from workbench._views.tensor.options import Axes, Options
from workbench._views.tensor.schema import Role, TensorSnapshot, TileLayout


class Scene:
    """Of a snapshot that has elements. Its `peers` are all those on its colour scale.

    It is one of `replicas` that are drawn together.
    """

    def __init__(
        self, snapshot: TensorSnapshot, peers: Sequence[TensorSnapshot] = (), replicas: int = 1
    ) -> None:
        assert snapshot["tile"] is not None
        self.snapshot, self._tile = snapshot, snapshot["tile"]
        self.presentation = snapshot.get("presentation", {})
        self._is_overview = max(self._tile["step"]) > 1
        self.frame = self.presentation.get("frame") or opening_frame(
            Options(),
            Axes(snapshot["shape"], None, None),
            snapshot["dtype"],
            None,
            self._is_overview,
        )
        self.mode = self.frame["mode"]
        self.peers, self.replicas = peers or [snapshot], replicas
        self.palette = colour.palette_for(self.peers, self.frame)
        self.pixel_range = colour.pixel_range(self.peers, self.frame)

    def indices(self, role: Role) -> range:
        """The tensor's own, along the axis in a role."""
        return in_sight(self.frame, axis_in(self.frame, role))

    def name(self, axis: int | None) -> str | None:
        names = self.presentation.get("axes")
        found = names[axis - len(self.frame["roles"])] if names and axis is not None else None
        return found and plain(found)

    def label(self, axis: int | None, index: int) -> str | None:
        """None if the axis has no labels. Its index stands in for one that cannot be drawn."""
        if (text := self.full_label(axis, index)) is None:
            return None
        return drawn if (drawn := legible(text)).count("?") == text.count("?") else f"#{index}"

    def full_label(self, axis: int | None, index: int) -> str | None:
        """Whatever characters it has. Its index stands in for one that was not saved."""
        labels = self.presentation.get("labels")
        if not labels or axis is None or axis < len(self.frame["roles"]) - len(labels):
            return None
        if (saved := labels[axis - len(self.frame["roles"])]) is None:
            return None
        place = index - saved["start"]
        return plain(saved["texts"][place]) if 0 <= place < len(saved["texts"]) else f"#{index}"

    @property
    def block(self) -> int:
        """How many elements a cell stands for."""
        return math.prod(self._shown[0]["step"])

    @property
    def cells(self) -> NDArray[Any]:
        """As (facet, row, column, channel). Those of a raster are its bytes."""
        return self._shown[1]

    @property
    def is_raster(self) -> bool:
        preview = self.snapshot.get("preview")
        return preview is not None and preview["kind"] == "raster"

    @cached_property
    def nonfinite(self) -> NDArray[np.float64]:
        """As (facet, row, column): the level of each cell that is not finite, and otherwise 0."""
        preview = self.snapshot.get("preview")
        if preview is not None and preview["kind"] == "raster":
            found = np.zeros(self.cells.shape[:3])
            for name, positions in preview["nonfinite"].items():
                found.flat[positions] = float(name)
            return found
        values = levels(self.cells)
        first = (~np.isfinite(values)).argmax(axis=-1, keepdims=True)
        chosen = np.take_along_axis(values, first, axis=-1)[..., 0]
        return np.where(np.isfinite(chosen), 0, chosen)

    def nonfinite_levels(self) -> list[float]:
        preview = self.snapshot.get("preview")
        if preview is not None and preview["kind"] == "raster":
            return [float(name) for name in preview["nonfinite"]]
        if self.mode == "histogram":
            return []
        # A still has no sliders, so its legend tells of the other planes too.
        saved = np.append(levels(self._saved()), self.nonfinite)
        found: list[float] = np.unique(saved[~np.isfinite(saved)]).tolist()
        return found

    def bins(self) -> tuple[list[float], list[int]]:
        preview = self.snapshot.get("preview")
        if preview is not None and preview["kind"] == "histogram":
            return preview["edges"], preview["counts"]
        edges = colour.bin_edges(self.peers, self.frame)
        elements = previews.sliced(self._saved(), self.frame["slice"])
        return edges, histogram(previews.counted(elements, self.frame), edges)

    def _saved(self) -> NDArray[Any]:
        return saved_tiles.cells_of(self._tile, self.snapshot["dtype"])

    @cached_property
    def _shown(self) -> tuple[TileLayout, NDArray[Any]]:
        preview, axes = self.snapshot.get("preview"), drawn_axes(self.frame)
        layout: TileLayout = self._tile
        if preview is not None and preview["kind"] == "raster":
            pixels = np.asarray(decoded(preview["data"]))
            return preview, pixels.reshape(len(self.indices("facets")), -1, *pixels.shape[1:])
        if preview is not None and preview["kind"] == "tile":
            layout, cells = preview, saved_tiles.cells_of(preview, self.snapshot["dtype"])
        elif self._is_overview:
            cells = self._saved()
        else:
            elements = previews.sliced(self._saved(), self.frame["slice"])
            centre = self.snapshot["summary"]["mean"] or 0
            tile = previews.cells_in(elements, self.frame, centre, elements.nbytes)
            layout, cells = {"region": tile.region, "step": tile.step}, tile.cells
        return layout, raster.stacked(cells, axes)


def decoded(data: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(data)), formats=["WEBP"]).convert("RGBA")
