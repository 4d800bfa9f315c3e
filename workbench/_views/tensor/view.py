"""The tensor view: its snapshot, and what it asks for later."""

import base64
import math
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, cast

import numpy as np

from workbench import _core
from workbench._analysis.tensor import search, tiles
from workbench._analysis.tensor.histogram import histogram
from workbench._analysis.tensor.in_place import Elements, elements_of, with_two_axes
from workbench._analysis.tensor.pieces import levels
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._devices.parallel import ParallelDevice
from workbench._recording.statistics import Summary
from workbench._views.base import changes, registry
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Handlers, Reply, bound, forwarded
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import Json, shorten
from workbench._views.base.schema import LatestOutput, Notice
from workbench._views.base.view import View
from workbench._views.tensor import moving, picture, schema, states
from workbench._views.tensor.schema import ComponentsSnapshot, TensorSnapshot
from workbench._views.tensor.subject import Handle, Reader, is_array, subject_of

SNAPSHOT_TILE_BYTES = 40_000  # a third more in base64, and the PNG needs room too
REPLY_TILE_BYTES = 256 * 1024
MAX_COMPONENTS_SHOWN = 16

Slices = Sequence[schema.AxisSlice]
_Whole = TensorSnapshot | ComponentsSnapshot
_Describe = Callable[[Tensor], _Whole]


@shows(is_array)
class TensorView(View):
    """The value that a tensor had when the view was made, or another library's array."""

    _picture = staticmethod(picture.draw)

    def __init__(self, array: object) -> None:
        if isinstance(array, Tensor):
            states.give_a_moment(array)
        self._subject = subject_of(array)
        value = self._subject.value
        self._text = (
            f"Tensor(<pending>, shape={value.shape}, dtype={value.dtype})"
            if _core.is_pending(value)
            else repr(array)
        )
        self._move = moving.code_for(array, self._subject.variable)

    def __repr__(self) -> str:
        return self._text

    def _snapshot(self) -> _Whole:
        subject = self._subject
        describe = partial(_whole, name=subject.name, handle=subject.handle | {"move": self._move})
        made = describe(subject.value)
        if made["kind"] == "tensor" and made.get("state") == {"kind": "pending"}:
            made["live"] = True
        parts = made["parts"] if made["kind"] == "components" else [made]
        if "live" in made or any(map(is_overview, parts)):
            output_id = uuid.uuid4().hex
            handlers = {**PART_HANDLERS, **bound(PENDING_HANDLERS, describe, output_id)}
            made["id"] = registry.register(subject.reference(), handlers, output_id)
        return made


def _whole(tensor: Tensor, name: str | None, handle: Handle) -> _Whole:
    """The snapshot of a tensor in any state, on any device."""
    if state := states.state_of(tensor):
        nothing = Summary(None, None, None, None, 0, 0, 0, None)
        return _described(tensor, name, _summary(nothing), None) | {"state": state}
    if isinstance(tensor.device, ParallelDevice):
        return _components(tensor, tensor.device.unpack(tensor), name)
    return {**snapshot(_core.ready(tensor), name), **handle}


def _outcome(describe: _Describe, _id: str, read: Reader, /) -> Reply[schema.Outcome]:
    tensor = read(None)
    return Reply({"outcome": None if _core.is_pending(tensor) else describe(tensor)})


def _watch(_describe: _Describe, _id: str, read: Reader, /, seen: str | None) -> Reply[Notice]:
    is_pending = _core.is_pending(read(None))
    return changes.notice(is_pending, seen, is_queued=is_pending)


def _final_output(
    describe: _Describe, output_id: str, read: Reader, /, only_final: bool
) -> Reply[LatestOutput]:
    """What a notebook should save in place of a pending output. There is no news before that."""
    if _core.is_pending(tensor := read(None)):
        return Reply({"output": None, "final": False, "seconds": 0})
    data, metadata = TensorView(tensor)._bundle({**describe(tensor), "id": output_id})
    return Reply({"output": {"data": data, "metadata": metadata}, "final": True, "seconds": 0})


def _components(
    packed: Tensor, components: Sequence[Tensor], name: str | None
) -> ComponentsSnapshot:
    shown = components[:MAX_COMPONENTS_SHOWN]
    parts = [snapshot(part, None, SNAPSHOT_TILE_BYTES // len(shown)) for part in shown]
    scale = joint_scale(parts)
    agree = all(part["summary"] == parts[0]["summary"] for part in parts) and all(
        _core.unobserved(partial(_are_equal, components[0], other)) for other in components[1:]
    )
    return {
        "id": None,
        "name": name and shorten(name, 80),
        "dtype": _dtype(packed),
        "device": str(packed.device),
        "nbytes": packed.nbytes,
        "kind": "components",
        "shape": packed.shape,
        "count": len(components),
        "agree": agree,
        "parts": [part | {"scale": scale} for part in parts],
    }


def _are_equal(a: Tensor, b: Tensor) -> bool:
    if a.shape != b.shape or not _core.handle_on_worker(a):
        return np.array_equal(a, b, equal_nan=True)
    b = b.to_device(a.device)
    return bool(((a == b) | ((a != a) & (b != b))).all())


def _dtype(tensor: Tensor) -> schema.Dtype:
    return cast(schema.Dtype, str(tensor.dtype))


def snapshot(
    tensor: Tensor, name: str | None = None, tile_bytes: int = SNAPSHOT_TILE_BYTES
) -> TensorSnapshot:
    found = _summary(summary(tensor))
    centre = found["mean"] or 0
    whole = tiles.cover(elements_of(tensor), centre, tile_bytes) if tensor.size else None
    return _described(tensor, name, found, whole)


def _described(
    tensor: Tensor, name: str | None, found: schema.Summary, whole: tiles.Tile | None
) -> TensorSnapshot:
    return {
        "id": None,
        "name": name and shorten(name, 80),
        "dtype": _dtype(tensor),
        "device": str(tensor.device),
        "nbytes": tensor.nbytes,
        "kind": "tensor",
        "shape": tensor.shape,
        "summary": found,
        "scale": _scale(found["min"], found["max"], whole),
        "tile": {**_layout(whole), "data": _base64(whole)} if whole else None,
    }


def _summary(found: Summary) -> schema.Summary:
    def number(x: float | None) -> float | None:
        """JSON has no infinity, and the spread of huge numbers can overflow."""
        return None if x is None or not math.isfinite(x) else int(x) if isinstance(x, bool) else x

    finite = {key: number(getattr(found, key)) for key in ("min", "max", "mean", "std")}
    return cast(schema.Summary, asdict(found) | finite)


def is_overview(made: TensorSnapshot) -> bool:
    """Whether a snapshot lacks some of its tensor's elements."""
    return made["tile"] is not None and max(made["tile"]["step"]) > 1


def tile(
    tensor: Tensor,
    /,
    region: Sequence[tiles.Span],
    centre: float,
    step: Sequence[int] | None = None,
    slices: Slices | None = None,
) -> Reply[schema.TileLayout]:
    """Answers a request for a region of the tensor, or of a slice of it."""
    made = tiles.flatten(_elements(tensor, slices), region, centre, REPLY_TILE_BYTES, step)
    return Reply(_layout(made), [_bytes(made)])


def _find(
    tensor: Tensor, /, target: schema.Target, after: Sequence[int] | None = None
) -> Reply[schema.FoundElement]:
    return Reply({"index": search.find(_elements(tensor), target, after)})


def _histogram(
    tensor: Tensor, /, edges: Sequence[float], slices: Slices | None = None
) -> Reply[schema.Histogram]:
    return Reply({"counts": histogram(_elements(tensor, slices), edges)})


def _all_elements(tensor: Tensor, /) -> Reply[schema.AllElements]:
    """For a stand-alone page, which answers the other requests from these."""
    array = np.atleast_2d(_core.ready(tensor).numpy())
    whole = tiles.Tile(tuple((0, size) for size in array.shape), (1,) * array.ndim, array)
    return Reply({**_layout(whole), "dtype": _dtype(tensor)}, [_bytes(whole)])


HANDLERS: Handlers = {
    "tile": tile,
    "find": _find,
    "histogram": _histogram,
    "elements": _all_elements,
}
"""All that a tensor view asks for when it is embedded in another."""


@prefetches("tensor", "components")
def _prefetch_whole(page: Prefetcher, made: _Whole) -> None:
    while made.get("state") == {"kind": "pending"}:
        time.sleep(0.01)
        if (reply := page.peek("outcome")) is None:
            return
        if reply["outcome"]:
            made = page.fetch("outcome")["outcome"]
    if made["kind"] == "tensor":
        prefetch(page, made)
    else:
        for index, part in enumerate(made["parts"]):
            prefetch(page.with_args(part=index), part)


def prefetch(page: Prefetcher, made: TensorSnapshot | str | None) -> None:
    """Other views give a scalar as its text, and a tensor that was not kept as None."""
    if isinstance(made, dict) and is_overview(made):
        page.defer("elements", made["nbytes"])


def region_of(args: Json) -> list[tiles.Span] | None:
    """The bounds of the elements that a request reads, if it names some."""
    try:
        region = [(int(start), int(stop)) for start, stop in args["region"]]
        if args.get("slices") is None:
            return region
        ends = [
            [axis["start"] + i * axis["stride"] for i in (start, stop - 1)]
            for axis, (start, stop) in zip(args["slices"], region, strict=True)
        ]
        return [(min(pair), max(pair) + 1) for pair in ends]
    except (KeyError, TypeError, ValueError):  # The handler says what is wrong with it.
        return None


def _read_part(read: Reader, /, part: int | None = None, **request: Any) -> Tensor:
    """The tensor of an output, or one of its components."""
    tensor = read(region_of(request))
    if part is not None and isinstance(tensor.device, ParallelDevice):
        return tensor.device.unpack(tensor)[part]
    return tensor


PART_HANDLERS = forwarded(_read_part, HANDLERS)
PENDING_HANDLERS: Handlers = {"outcome": _outcome, "output": _final_output, "watch": _watch}


def _elements(tensor: Tensor, slices: Slices | None = None) -> Elements:
    """With at least two axes, as every request counts them."""
    array = with_two_axes(elements_of(_core.ready(tensor)))
    if slices is None:
        return array
    array = array[tuple(slice(axis["start"], None, axis["stride"]) for axis in slices)]
    return array[tuple(slice(axis["size"]) for axis in slices)]


def _layout(made: tiles.Tile) -> schema.TileLayout:
    return {"region": made.region, "step": made.step}


def _bytes(made: tiles.Tile) -> bytes:
    return made.cells.tobytes()  # every supported machine is little-endian, as the protocol is


def _base64(made: tiles.Tile) -> str:
    return base64.b64encode(_bytes(made)).decode()


def joint_scale(parts: Sequence[TensorSnapshot]) -> schema.Scale:
    """One scale for several snapshots, so that equal elements have equal colours."""
    ends = [end for part in parts for end in picture.coloured_range(part)]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    origin = 0.0 if low == high else min(max(low, 0.0), high)
    reach = min(max(high - origin, origin - low), sys.float_info.max)
    return {"origin": origin, "reach": reach or 1.0}


def _scale(low: float | None, high: float | None, whole: tiles.Tile | None) -> schema.Scale:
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
