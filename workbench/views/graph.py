"""The graph view of a recording: its snapshot, and the values and gradients it asks for later."""

import reprlib
import weakref
from collections.abc import Callable, Sequence
from pathlib import PurePath

from IPython.core.getipython import get_ipython

from workbench._recording import Node, Recording
from workbench.analysis.folding import Box, fold
from workbench.analysis.tiles import Span
from workbench.views import graph_picture, registry, tensor
from workbench.views.protocol import Json, Reply, UnavailableError, encoded_size, shorten
from workbench.views.view import View

MOST_NODES = 256  # beyond a few hundred boxes, layout gets slow and the picture unreadable
STRUCTURE_BYTES = 54_000
SNAPSHOT_BYTES = 70_000  # the PNG needs room too
PREVIEW_FIGURES_BYTES = 500  # what a preview takes apart from its cells
SMALLEST_PREVIEW_BYTES = 256

_BOUNDED = reprlib.Repr()
_BOUNDED.maxlevel, _BOUNDED.maxtuple, _BOUNDED.maxother = 3, 16, 60


class GraphView(View):
    """The ops of a recording, with their values and gradients."""

    _picture = staticmethod(graph_picture.draw)

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __repr__(self) -> str:
        count = len(self._recording.nodes)
        return f"<tape of {count:,} op{'' if count == 1 else 's'}>"

    def _snapshot(self) -> Json:
        subject = weakref.ref(self._recording)
        output_id = registry.register(subject, HANDLERS)
        return snapshot(self._recording) | {"id": output_id}


def snapshot(recording: Recording) -> Json:
    """As many of the latest ops as fit, since those lead to the result, then their previews."""
    count = len(recording.nodes)
    shown = min(count, MOST_NODES)
    while True:
        boxes = fold(recording, range(count - shown, count))
        structure = _structure(boxes)
        if encoded_size(structure) <= STRUCTURE_BYTES:
            break
        shown = shown * 3 // 4
    return {
        "kind": "graph",
        "recording": recording._key,
        "ops": count,
        "omitted": count - shown,
        "budget": recording.budget,
        **structure,
        "previews": _previews(recording, boxes, SNAPSHOT_BYTES - encoded_size(structure)),
    }


def _structure(boxes: list[Box]) -> Json:
    places: dict[tuple[str, str | None], int] = {}

    def place_of(node: Node | None) -> int | None:
        if node is None or node.file is None:
            return None
        source = node.source and shorten(node.source, 240)
        return places.setdefault((_where(node.file, node.line), source), len(places))

    encoded = [_encode(box) | {"place": place_of(box.node)} for box in boxes]
    return {"boxes": encoded, "places": [{"where": at, "source": text} for at, text in places]}


def _encode(box: Box) -> Json:
    attrs = box.node.attrs if box.node is not None and box.kind == "op" else {}
    return {
        "id": box.id,
        "kind": box.kind,
        "label": _one_line(box.label, 80),
        "parent": box.parent,
        "inputs": box.inputs,
        **({"results": box.results} if _several(box) else {}),
        "value": box.value.id,
        "gradient": box.gradient.id,
        "shape": box.value.shape,
        "has_gradient": box.gradient.has_gradient,
        "detached": box.value.role == "detached",
        "backward": box.node is not None and box.node.phase == "backward",
        "attrs": _one_line(", ".join(f"{name}={_text(x)}" for name, x in attrs.items()), 120),
        "seconds": box.seconds and float(f"{box.seconds:.3g}"),
    }


def _several(box: Box) -> bool:
    return len(box.results) > 1


def _text(attribute: object) -> str:
    """An attribute of a user's op may be any object: huge, circular, or unable to print."""
    try:
        return _BOUNDED.repr(attribute)
    except Exception:
        return f"<{type(attribute).__name__}>"


def _one_line(text: str, length: int) -> str:
    return shorten(" ".join(text.split()), length)


def _where(file: str, line: int | None) -> str:
    """A cell's number or a file's name. Folders would be of no use in a shared notebook."""
    shell = get_ipython()
    label = shell and shell.compile.format_code_name(file)
    name = " ".join(label) if label else PurePath(file).name
    return f"{shorten(name, 80)}, line {line}"


def _previews(recording: Recording, boxes: list[Box], room: int) -> Json:
    """Fills the room with small pictures, starting from the boxes in sight and the latest."""
    # A click on a box with several results shows those, in place of a preview of its own.
    outermost = [box for box in boxes if box.parent is None]
    sight = {key for box in outermost for key in (box.results if _several(box) else [box.id])}
    queue = sorted((box for box in boxes if not _several(box)), key=lambda box: box.id in sight)
    previews = {}
    for position, box in enumerate(reversed(queue)):
        # The boxes in sight share the room evenly, and leave some for the parts of composed ops.
        sharers = len(sight) - position + 1 if box.id in sight else len(queue) - position
        characters = room // (2 * sharers) - PREVIEW_FIGURES_BYTES
        tile_bytes = max(characters * 3 // 4, SMALLEST_PREVIEW_BYTES)
        contents = _contents(recording, box.value.id, box.gradient.id, tile_bytes)
        room -= encoded_size({box.id: contents})
        if room < 0:
            break
        previews[box.id] = contents
    return previews


def _contents(recording: Recording, value: int, gradient: int, tile_bytes: int) -> Json:
    kept = {"value": recording.value(value), "gradient": recording.gradient(gradient)}
    return {
        part: None if found is None else tensor.snapshot(found, tile_bytes=tile_bytes)
        for part, found in kept.items()
    } | {"has_gradient": recording.values[gradient].has_gradient}


def _inspect(recording: Recording, value: int, gradient: int) -> Reply:
    return Reply(_contents(recording, value, gradient, tensor.SNAPSHOT_TILE_BYTES))


def _tile(recording: Recording, part: str, id: int, region: Sequence[Span], centre: float) -> Reply:
    found = {"value": recording.value, "gradient": recording.gradient}[part](id)
    if found is None:
        raise UnavailableError(f"The tape no longer holds this {part}.")
    return tensor.tile(found, region, centre)


HANDLERS: dict[str, Callable[..., Reply]] = {"inspect": _inspect, "tile": _tile}
"""Each takes the recording first. A view that embeds the graph forwards these."""
