"""The snapshots of tensors that one view shows together."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import cast

import numpy as np

from workbench._analysis.tensor import tiles
from workbench._analysis.tensor.in_place import elements_of, sample, with_two_axes
from workbench._analysis.tensor.recognition import Recognised, recognise
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._recording.statistics import Summary
from workbench._views.base.protocol import shorten
from workbench._views.tensor import colour, previews, saved_tiles, schema
from workbench._views.tensor.presentation import Presenter
from workbench._views.tensor.schema import Presentation, TensorSnapshot

SAMPLED_ELEMENTS = 4096


def dtype_of(tensor: Tensor) -> schema.Dtype:
    return cast(schema.Dtype, str(tensor.dtype))


def identity(tensor: Tensor, name: str | None) -> schema.Identity:
    return {
        "id": None,
        "name": name and shorten(name, 80),
        "dtype": dtype_of(tensor),
        "device": str(tensor.device),
        "nbytes": tensor.nbytes,
    }


def without_elements(tensor: Tensor, name: str | None) -> TensorSnapshot:
    return {
        **identity(tensor, name),  # type: ignore[typeddict-item]
        "kind": "tensor",
        "shape": tensor.shape,
        "summary": _as_json(Summary(None, None, None, None, 0, 0, 0, None)),
        "scale": colour.fitted_scale(None, None, None),
        "tile": None,
    }


def described(tensor: Tensor, name: str | None, tile_bytes: int) -> TensorSnapshot:
    """Its statistics, its colour scale, and its elements or an overview of them."""
    made = without_elements(tensor, name)
    made["summary"] = found = _as_json(summary(tensor))
    if tensor.size:
        whole = tiles.cover(elements_of(tensor), found["mean"] or 0, tile_bytes)
        made["tile"] = saved_tiles.saved(whole)
        made["scale"] = colour.fitted_scale(found["min"], found["max"], whole.cells)
        if not whole.exact and tensor.ndim > 2:
            positions = np.random.default_rng(0).integers(tensor.size, size=SAMPLED_ELEMENTS)
            typical = sample(tensor, positions)
            made["facet_scale"] = colour.fitted_scale(found["min"], found["max"], typical)
    return made


def is_overview(made: TensorSnapshot) -> bool:
    """Whether a snapshot lacks some of its tensor's elements."""
    return made["tile"] is not None and max(made["tile"]["step"]) > 1


def presented(
    presenter: Presenter,
    tensors: Sequence[Tensor],
    parts: Sequence[TensorSnapshot],
    tile_bytes: int,
    sharing: int | None = None,
) -> Presentation:
    """Decides how tensors of one shape open, and adds to their snapshots what that needs.

    The first `sharing` of them, or else all, are on one colour scale. The rest are differences.
    """
    if parts[0]["tile"] is None:
        return presenter.titled()
    peers = parts[:sharing]
    found = _recognised(tensors, peers)
    if found and found.normalisation and found.image and found.image.channels is not None:
        for part in peers:
            part["pixel_range"] = colour.undoing(found.normalisation, found.image.channels)
    for part in parts[len(peers) :]:
        most = max(map(abs, colour.extremes_of(part)), default=0) or 1
        part["pixel_range"] = {"black": [-most], "white": [most]}

    shape, dtype = parts[0]["shape"], parts[0]["dtype"]
    made = presenter.present(shape, dtype, found, any(map(is_overview, parts)))
    if (frame := made.get("frame")) is None:
        return made
    for part in parts:
        assert part["tile"] is not None
        if least := colour.least_magnitude(part, saved_tiles.cells_of(part["tile"], part["dtype"])):
            part["least"] = least
    for index, (tensor, part) in enumerate(zip(tensors, parts, strict=True)):
        if is_overview(part):
            array = with_two_axes(elements_of(tensor))
            if index < len(peers):
                previews.add_preview(part, array, frame, peers, tile_bytes)
            else:
                previews.add_preview(part, array, colour.for_difference(frame), [part], tile_bytes)
    return made


def _recognised(tensors: Sequence[Tensor], peers: Sequence[TensorSnapshot]) -> Recognised | None:
    """By the first, unless the others would be clipped by the range that suits it."""
    first = peers[0]["summary"]
    found = recognise(tensors[0], first["min"], first["max"])
    if found and (known := found.normalisation) and len(peers) > 1:
        ends, (least, most) = colour.undoing(known, 0), colour.extremes_of(*peers)
        if least < min(ends["black"]) - 0.5 or most > max(ends["white"]) + 0.5:
            return Recognised(found.kind, found.image)
    return found


def _as_json(found: Summary) -> schema.Summary:
    def number(x: float | None) -> float | None:
        """JSON has no infinity, and the spread of huge numbers can overflow."""
        return None if x is None or not math.isfinite(x) else int(x) if isinstance(x, bool) else x

    finite = {key: number(getattr(found, key)) for key in ("min", "max", "mean", "std")}
    return cast(schema.Summary, asdict(found) | finite)
