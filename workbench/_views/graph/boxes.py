"""Boxes, source lines and profile rows as the browser reads them."""

import math
import reprlib
from pathlib import PurePath
from typing import Literal

from workbench._analysis.graph.boxes import Box
from workbench._analysis.graph.outline import Item, Outline
from workbench._analysis.graph.profile import profile
from workbench._base.sites import Site
from workbench._recording.recording import Recording
from workbench._recording.rows import Part, Value
from workbench._tensor.digits import number_text, scalar_text
from workbench._views.base.protocol import Json, shorten

_BOUNDED = reprlib.Repr()
_BOUNDED.maxlevel, _BOUNDED.maxtuple, _BOUNDED.maxother = 3, 16, 60


def encode(recording: Recording, outline: Outline, boxes: list[Box]) -> Json:
    places: dict[Site, int] = {}
    makers = {box.value.id: box.id for box in boxes if box.kind == "op" and box.value}
    encoded = []
    for box in boxes:
        site = box.site and box.site.file and Site(*_line_of(box.site))
        parts = [makers.get(value) for value in box.results]
        several = box.kind == "composed" and len(parts) == box.result_count > 1 and all(parts)
        optional = {"results": parts if several else None, **_details(recording, outline, box)}
        encoded.append(
            _essentials(recording, outline, box)
            | {"place": places.setdefault(site, len(places)) if site else None}
            | {"seconds": _rounded(outline.totals(box.item)[0]) if box.item else None}
            | {key: found for key, found in optional.items() if found is not None}
        )
    return {"boxes": encoded, "places": [place(recording, site) for site in places]}


def place(recording: Recording, site: Site) -> Json:
    """A cell's number or a file's name. Folders would be of no use in a shared notebook."""
    name = f"Cell In[{site.cell}]" if site.cell is not None else PurePath(site.file or "?").name
    found = {
        "where": f"{shorten(name, 80)}, line {site.line}",
        "source": site.source and shorten(site.source, 240),
    }
    # The cells of a recording from a file are those of some other session.
    here = site.cell is not None and not recording.origin.is_loaded
    return found | {"cell": site.cell, "line": site.line} if here else found


def rows(recording: Recording, outline: Outline, by: Literal["op", "line"], most: int) -> Json:
    table = outline.table
    found = profile(table, by)

    def title(node: int) -> Json:
        if by == "op":
            return {"label": one_line(table.ops[table.op[node]], 40)}
        line = place(recording, table.sites[table.site[node]])
        return {"label": line["where"], "source": one_line(line["source"] or "", 80)}

    encoded = [
        title(row.slowest)
        | {"calls": row.calls, "nbytes": row.nbytes, "node": row.slowest}
        | {"seconds": _rounded(row.seconds), "backward": _rounded(row.backward_seconds)}
        for row in found[:most]
    ]
    total = sum(row.seconds + row.backward_seconds for row in found)
    return {"rows": encoded, "count": len(found), "seconds": _rounded(total)}


def one_line(text: str, length: int) -> str:
    return shorten(" ".join(text.split()), length)


def attributes(attrs: Json) -> str:
    return one_line(", ".join(f"{name}={_text(x)}" for name, x in attrs.items()), 120)


def _essentials(recording: Recording, outline: Outline, box: Box) -> Json:
    value, gradient, node = box.value, box.gradient, box.node
    label = box.label
    if box.kind == "constant" and value and not value.name:
        label = _number(recording, value, "value") or label
    return {
        "id": box.id,
        "kind": box.kind,
        "label": one_line(label, 80),
        "parent": box.parent and box.parent.id,
        "inputs": box.inputs,
        "value": value.id if value else -1,
        "gradient": gradient.id if gradient else -1,
        "shape": value.shape if value else (),
        "has_gradient": _is_reached(recording, outline, box),
        "detached": value is not None and value.role == "detached",
        "backward": node is not None and (node.phase == "backward" or node.for_tangent),
        "attrs": attributes(node.attrs) if node and box.kind == "op" else "",
    }


def _is_reached(recording: Recording, outline: Outline, box: Box) -> bool:
    """Whether a gradient came to the box, or to any of the parts whose edges it has."""
    if any(x.gradient and x.gradient.has_gradient for x in [box, *box.members]):
        return True
    if box.item is None or box.step is not None:
        return False
    results = (recording.values[id] for id in box.results)
    return outline.is_differentiated(box.item) or any(x.has_gradient for x in results)


def _details(recording: Recording, outline: Outline, box: Box) -> Json:
    """The fields that a box has only if they apply. None stands for one that does not."""
    found: Json = {"name": box.name and one_line(box.name, 40), "step": box.step}
    found["node"] = box.node and box.node.index
    if box.members:
        found |= {"members": list(map(_member, box.members)), "count": box.member_count}
    if box.value is not None and box.gradient is not None:
        parts: dict[Part, Value] = {"value": box.value}
        parts |= {"gradient": box.gradient} if box.gradient.has_gradient else {}
        parts |= {"tangent": box.value} if box.value.has_tangent else {}
        numbers = {part: _number(recording, value, part) for part, value in parts.items()}
        found |= {
            "numbers": {part: text for part, text in numbers.items() if text} or None,
            "size": _size(recording, box.value, "value"),
            "gradient_size": _size(recording, box.gradient, "gradient"),
            "device": box.value.device,
            "nbytes": int(outline.table.nbytes[box.value.id]),
        }
    return found | _totals(recording, outline, box, box.item) if box.item else found


def _member(box: Box) -> Json:
    assert box.value is not None
    assert box.gradient is not None
    ids = {"value": box.value.id, "gradient": box.gradient.id}
    return ids | {"kind": box.kind, "label": one_line(box.label, 40), "shape": box.value.shape}


def _totals(recording: Recording, outline: Outline, box: Box, item: Item) -> Json:
    _, nbytes, overlaid, overlaid_seconds = outline.totals(item)
    table = outline.table
    devices = table.device[outline.nodes[item.start : item.stop]]
    failed = outline.position[table.failed]
    failed = outline.nodes[failed[(failed >= item.start) & (failed < item.stop)]]
    return {
        "ops": None if item.kind == "op" else item.stop - item.start,
        "count": None if item.steps is None else item.count,
        "result_count": box.result_count if box.result_count > 1 else None,
        "nbytes": int(nbytes),
        "device": table.devices[devices[0]] if (devices == devices[0]).all() else "several",
        "overlaid": [int(overlaid), _rounded(overlaid_seconds)] if overlaid else None,
        "error": shorten(recording.nodes[int(failed[-1])].error or "", 400)
        if len(failed)
        else None,
    }


def _number(recording: Recording, value: Value, part: Part) -> str | None:
    """A scalar as text."""
    if value.shape != ():
        return None
    if (tensor := recording.kept(part, value.id)) is not None:
        return scalar_text(tensor)
    figures = None if "complex" in value.dtype else recording.summary(value.id, part)
    return number_text(figures.mean, value.dtype) if figures and figures.mean is not None else None


def _size(recording: Recording, value: Value, part: Part) -> float | str | None:
    """The root mean square. JSON has no number for one that is not finite."""
    figures = recording.summary(value.id, part)
    if figures is None:
        return None
    size = math.hypot(figures.mean or 0, figures.std or 0)
    return "NaN" if figures.nans else "inf" if figures.infs or not size < 1e308 else _rounded(size)


def _line_of(site: Site) -> tuple[str | None, int | None, str | None, int | None]:
    return site.file, site.line, site.source, site.cell


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _text(attribute: object) -> str:
    """An attribute of a user's op may be any object: huge, circular, or unable to print."""
    try:
        return _BOUNDED.repr(attribute)
    except Exception:
        return f"<{type(attribute).__name__}>"
