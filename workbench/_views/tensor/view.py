"""The tensor view: its snapshot, and what it asks for later."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from workbench import _core
from workbench._analysis.tensor import photographs, search, tiles
from workbench._analysis.tensor.histogram import histogram
from workbench._analysis.tensor.in_place import Elements, elements_of, with_two_axes
from workbench._core import Tensor
from workbench._devices.parallel import ParallelDevice
from workbench._views.base import changes, registry
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Handlers, Reply, bound, forwarded
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import Json
from workbench._views.base.retention import Hold
from workbench._views.base.schema import LatestOutput, Notice
from workbench._views.base.view import View
from workbench._views.tensor import code, describing, moving, picture, previews, schema, states
from workbench._views.tensor.colour import share_scale
from workbench._views.tensor.describing import described, is_overview, presented
from workbench._views.tensor.options import Options
from workbench._views.tensor.presentation import LABEL_HANDLERS, Presenter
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

    def __init__(self, array: object, options: Options | None = None) -> None:
        if isinstance(array, Tensor):
            states.give_a_moment(array)
        batch = photographs.stacked(array) if photographs.is_batch(array) else None
        self._subject = subject_of(array if batch is None else batch)
        value = self._subject.value
        if batch is not None or isinstance(array, Image.Image):
            options = _as_image(options or Options(), value)
        self._text = (
            f"Tensor(<pending>, shape={value.shape}, dtype={value.dtype})"
            if _core.is_pending(value)
            else repr(array)
        )
        self._move = moving.code_for(array, self._subject.variable)
        self._presenter = Presenter(options, value)
        self._code = code.written(options, obj=self._subject.variable)

    def __repr__(self) -> str:
        return self._text

    def _snapshot(self) -> _Whole:
        subject = self._subject
        handle = subject.handle | {"move": self._move}
        describe = partial(_whole, subject.name, handle, self._presenter, self._code)
        made = describe(subject.value)
        if made["kind"] == "tensor" and made.get("state") == {"kind": "pending"}:
            made["live"] = True
        parts = made["parts"] if made["kind"] == "components" else [made]
        if "live" in made or any(map(is_overview, parts)) or self._presenter.has_unsaved_labels:
            output_id = uuid.uuid4().hex
            handlers = {
                **PART_HANDLERS,
                **bound(PENDING_HANDLERS, describe, output_id),
                **bound(LABEL_HANDLERS, self._presenter.labels),
            }
            made["id"] = registry.register(subject.reference(), handlers, output_id)
        return made

    def _holds(self) -> Sequence[Hold]:
        return [self._subject.hold()]


def _as_image(options: Options, pixels: Tensor) -> Options:
    """A PIL image is one, whatever its pixels look like, unless the call asks for a map."""
    is_open = set(options.given()) <= {"title", "axes", "labels", "at", "zoom"}
    rank = pixels.ndim
    has_plane = min(pixels.shape[1:3] if rank == 4 else pixels.shape[:2]) > 1
    if not (is_open and has_plane):
        return options
    return replace(options, mode="image", channels=-1 if rank > 2 else None)


def _whole(
    name: str | None, handle: Handle, presenter: Presenter, written: schema.Code, tensor: Tensor
) -> _Whole:
    """The snapshot of a tensor in any state, on any device."""
    made: _Whole
    tile_bytes = SNAPSHOT_TILE_BYTES - presenter.nbytes
    if state := states.state_of(tensor):
        made = describing.without_elements(tensor, name) | {"state": state}
        made["presentation"] = presenter.titled()
    elif isinstance(tensor.device, ParallelDevice):
        made = _components(tensor, tensor.device.unpack(tensor), name, presenter, tile_bytes)
    else:
        made = {**snapshot(_core.ready(tensor), name, tile_bytes, presenter), **handle}
    if written:
        made["presentation"] = made.get("presentation", {}) | {"code": written}
    return made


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
    packed: Tensor,
    components: Sequence[Tensor],
    name: str | None,
    presenter: Presenter,
    tile_bytes: int,
) -> ComponentsSnapshot:
    shown = components[:MAX_COMPONENTS_SHOWN]
    tile_bytes //= len(shown)
    parts = [described(part, None, tile_bytes) for part in shown]
    share_scale(parts)
    is_ragged = None in packed.shape
    chosen = presenter.titled() if is_ragged else presented(presenter, shown, parts, tile_bytes)
    agree = all(part["summary"] == parts[0]["summary"] for part in parts) and all(
        _core.unobserved(partial(_are_equal, components[0], other)) for other in components[1:]
    )
    return {
        **describing.identity(packed, name),
        "kind": "components",
        "shape": packed.shape,
        "count": len(components),
        "agree": agree,
        "parts": parts,
        "presentation": chosen,
    }


def _are_equal(a: Tensor, b: Tensor) -> bool:
    if a.shape != b.shape or not _core.handle_on_worker(a):
        return np.array_equal(a, b, equal_nan=True)
    b = b.to_device(a.device)
    return bool(((a == b) | ((a != a) & (b != b))).all())


def snapshot(
    tensor: Tensor,
    name: str | None = None,
    tile_bytes: int = SNAPSHOT_TILE_BYTES,
    presenter: Presenter | None = None,
) -> TensorSnapshot:
    """In whichever view it is embedded, a picture opens as one, and attention as its heads."""
    made = described(tensor, name, tile_bytes)
    if chosen := presented(presenter or Presenter(), [tensor], [made], tile_bytes):
        made["presentation"] = chosen
    return made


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


def _image(
    tensor: Tensor,
    /,
    region: Sequence[tiles.Span],
    axes: Sequence[int | None],
    levels: schema.PixelRange,
    is_finite: bool,
    slices: Slices | None = None,
) -> Reply[schema.ImageLayout]:
    """`axes` are those of the facets, the rows, the columns and the channels."""
    array = _elements(tensor, slices)
    layout, data = previews.rastered(array, region, axes, levels, is_finite, REPLY_TILE_BYTES)
    return Reply({**layout, "is_tile": False}, [data])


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
    return Reply({**_layout(whole), "dtype": describing.dtype_of(tensor)}, [_bytes(whole)])


HANDLERS: Handlers = {
    "tile": tile,
    "image": _image,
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
    prefetch_labels(page, made)
    if made["kind"] == "tensor":
        prefetch(page, made)
    else:
        for index, part in enumerate(made["parts"]):
            prefetch(page.with_args(part=index), part)


def prefetch(page: Prefetcher, made: TensorSnapshot | str | None) -> None:
    """Other views give a scalar as its text, and a tensor that was not kept as None."""
    if isinstance(made, dict) and is_overview(made):
        page.defer("elements", made["nbytes"])


def prefetch_labels(page: Prefetcher, made: _Whole | schema.ComparisonSnapshot) -> None:
    if "labels" in made.get("presentation", {}):
        page.fetch("labels")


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
    return array if slices is None else previews.sliced(array, slices)


def _layout(made: tiles.Tile) -> schema.TileLayout:
    return {"region": made.region, "step": made.step}


def _bytes(made: tiles.Tile) -> bytes:
    return made.cells.tobytes()  # every supported machine is little-endian, as the protocol is
