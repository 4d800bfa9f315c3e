"""Boxes as the browser reads them."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate

import numpy as np

from workbench._adapters.dialects import has_meaning
from workbench._analysis.attention import has_attention_weights
from workbench._analysis.graph.boxes import Box
from workbench._analysis.graph.outline import Item, Outline
from workbench._base.sites import Site
from workbench._recording.columns import Positions
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording
from workbench._recording.rows import Part, Value
from workbench._tensor.digits import number_text, scalar_text
from workbench._views.base.places import place
from workbench._views.base.protocol import one_line, shorten
from workbench._views.graph import schema

MAX_PATH = 200
# What a graph may read of values and gradients. It takes some hundredths of a second.
MAX_ELEMENTS_READ = 2**24

_PAIR: tuple[Part, Part] = "value", "gradient"
_BOUNDED = reprlib.Repr()
_BOUNDED.maxlevel, _BOUNDED.maxtuple, _BOUNDED.maxother = 3, 16, 60


def encode(
    recording: Recording, outline: Outline, boxes: list[Box], measure: bool = False
) -> schema.Graph:
    """The largest tensors take long to read, and have no size unless it is to `measure` them."""
    tensors = [(x.value.id, x.gradient.id) for x in boxes if x.value and x.gradient]
    largest = math.inf if measure else _largest_to_read(recording, outline, tensors)
    places: dict[Site, int] = {}
    makers = {box.value.id: box.id for box in boxes if box.kind == "op" and box.value}
    attentions = np.flatnonzero(has_meaning(outline.table, Meaning.ATTENTION)[outline.nodes])
    encoded = []
    for box in boxes:
        encoded.append(made := _box(recording, outline, box, largest))
        if (site := box.site) and site.file:
            made["place"] = places.setdefault(_line_of(site), len(places))
        if (node := _attention_in(recording, outline, box.item, attentions)) is not None:
            made["attention"] = node
        parts = [makers[value] for value in box.results if value in makers]
        if box.kind in ("composed", "run") and len(parts) == box.result_count > 1:
            made["results"] = parts
    return {"ops": outline.size, "boxes": encoded, "places": [place(recording, x) for x in places]}


def _attention_in(
    recording: Recording, outline: Outline, item: Item | None, attentions: Positions
) -> int | None:
    """The fused attention that it is, or else its only one, unless an inner module has that."""
    if item is None or item.kind not in ("op", "composed"):
        return None
    inside = attentions[slice(*attentions.searchsorted([item.start, item.stop]))]
    if len(inside) != 1:
        return None
    node = int(outline.nodes[inside[0]])
    is_own = outline.module_of[outline.table.scope[node]] == outline.module_of[item.scope]
    return node if is_own and has_attention_weights(recording, node) else None


def _largest_to_read(
    recording: Recording, outline: Outline, tensors: list[tuple[int, int]]
) -> float:
    """The most elements that a value may have, if all such and their gradients are to be read."""
    counts = sorted(
        int(outline.table.count[id])
        for value, gradient in tensors
        for part, id in zip(_PAIR, (value, gradient), strict=True)
        if recording.is_kept(part, id)
    )
    totals = zip(counts, accumulate(counts), strict=True)
    return next((count - 1 for count, total in totals if total > MAX_ELEMENTS_READ), math.inf)


def attributes(attrs: Mapping[str, object]) -> str:
    return one_line(", ".join(f"{name}={_text(x)}" for name, x in attrs.items()), 120)


def _line_of(site: Site) -> Site:
    """Without what tells apart the calls on one line."""
    return replace(site, assigns=None, library=site.library and _line_of(site.library))


def _box(recording: Recording, outline: Outline, box: Box, largest: float) -> schema.Box:
    value, node, label = box.value, box.node, box.label
    if box.kind == "constant" and value and not value.name:
        label = _number(recording, value, "value") or label
    made: schema.Box = {
        "kind": box.kind,
        "label": one_line(label, 80),
        "value": value.id if value else -1,
        "gradient": box.gradient.id if box.gradient else -1,
        "shape": value.shape if value else (),
        "id": box.id,
        "parent": box.parent.id if box.parent else None,
        "inputs": box.inputs,
        "has_gradient": _is_reached(recording, outline, box),
        "detached": value is not None and value.role == "detached",
        "backward": node is not None and (node.phase == "backward" or node.for_tangent),
        "attrs": attributes(node.attrs) if node and box.kind == "op" else "",
        "place": None,
        "seconds": None,
    }
    if box.name is not None:
        made["name"] = one_line(box.name, 40)
    if box.step is not None:
        made["step"] = box.step
    if node is not None:
        made["node"] = node.index
    if node and box.kind == "op" and node.op != box.label.partition("[")[0]:
        made["op"] = one_line(node.op, 80)
    if box.holds:
        made["holds"] = box.holds
    if box.parameters and box.kind != "op":
        made["parameters"] = box.parameters
    if box.members:
        made["members"] = list(map(_member, box.members))
        made["count"] = box.member_count
    if value is not None and box.gradient is not None:
        made |= {"device": value.device, "nbytes": int(outline.table.nbytes[value.id])}
        _add_numbers(made, recording, value, box.gradient)
        if outline.table.count[value.id] > largest:
            made["unmeasured"] = True
        else:
            _add_sizes(made, recording, value, box.gradient)
        if note := value.note or box.gradient.note:
            made["note"] = one_line(note, 80)
    if box.item is not None:
        _add_totals(made, recording, outline, box.item)
        if box.result_count > 1:
            made["result_count"] = box.result_count
    return made


def _is_reached(recording: Recording, outline: Outline, box: Box) -> bool:
    """Whether a gradient came to the box, or to any of the parts whose edges it has."""
    if any(x.gradient and x.gradient.has_gradient for x in [box, *box.members]):
        return True
    if box.item is None or box.step is not None:
        return False
    results = (recording.values[id] for id in box.results)
    return outline.is_differentiated(box.item) or any(x.has_gradient for x in results)


def _add_numbers(made: schema.Box, recording: Recording, value: Value, gradient: Value) -> None:
    parts: dict[Part, Value] = {"value": value}
    parts |= {"gradient": gradient} if gradient.has_gradient else {}
    parts |= {"tangent": value} if value.has_tangent else {}
    texts = {part: _number(recording, x, part) for part, x in parts.items()}
    if numbers := {part: text for part, text in texts.items() if text}:
        made["numbers"] = numbers


def _add_sizes(made: schema.Box, recording: Recording, value: Value, gradient: Value) -> None:
    if (size := _size(recording, value, "value")) is not None:
        made["size"] = size
    if (size := _size(recording, gradient, "gradient")) is not None:
        made["gradient_size"] = size


def _member(box: Box) -> schema.Member:
    assert box.value is not None
    assert box.gradient is not None
    return {
        "kind": box.kind,
        "label": one_line(box.label, 40),
        "value": box.value.id,
        "gradient": box.gradient.id,
        "shape": box.value.shape,
    }


def _add_totals(made: schema.Box, recording: Recording, outline: Outline, item: Item) -> None:
    seconds, nbytes, overlaid, overlaid_seconds = outline.totals(item)
    table = outline.table
    devices = table.device[outline.nodes[item.start : item.stop]]
    made["device"] = table.devices[devices[0]] if (devices == devices[0]).all() else "several"
    made |= {"seconds": rounded(seconds), "nbytes": int(nbytes)}
    if item.kind != "op":
        made["ops"] = item.stop - item.start
    if (path := outline.path_of(item)) is not None:
        made["path"] = one_line(path, MAX_PATH)
    if item.run != "initialisers" and table.update[outline.nodes[item.start : item.stop]].all():
        made["update"] = True
    if item.kind == "run" and item.run != "views":
        made["aside"] = True
    if item.steps is not None:
        made["count"] = item.count
    if overlaid:
        made["overlaid"] = int(overlaid), rounded(overlaid_seconds)
    failed = outline.position[table.failed]
    if len(failed := outline.nodes[failed[(failed >= item.start) & (failed < item.stop)]]):
        made["error"] = shorten(recording.nodes[int(failed[-1])].error or "", 400)


def _number(recording: Recording, value: Value, part: Part) -> str | None:
    """A scalar as text."""
    if value.shape != ():
        return None
    if (tensor := recording.kept(part, value.id)) is not None:
        return scalar_text(tensor)
    summary = None if "complex" in value.dtype else recording.summary(value.id, part)
    return number_text(summary.mean, value.dtype) if summary and summary.mean is not None else None


def _size(recording: Recording, value: Value, part: Part) -> schema.Size | None:
    """The root mean square. JSON has no number for one that is not finite."""
    summary = recording.summary(value.id, part)
    if summary is None:
        return None
    size = math.hypot(summary.mean or 0, summary.std or 0)
    return "NaN" if summary.nans else "inf" if summary.infs or not size < 1e308 else rounded(size)


def rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _text(attribute: object) -> str:
    """An attribute of a user's op may be any object: huge, circular, or unable to print."""
    try:
        return _BOUNDED.repr(attribute)
    except Exception:
        return f"<{type(attribute).__name__}>"
