"""A still of a tensor's snapshot: its header, its marks and its legend."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench._base.formats import brief
from workbench._tensor.digits import element_text, number_text
from workbench._views.base.drawing import (
    DENSITY,
    LINE_HEIGHT,
    Sheet,
    is_legible,
    legible,
    plain,
    text_width,
)
from workbench._views.base.palette import MUTED, TEXT
from workbench._views.base.protocol import shorten
from workbench._views.tensor import plots
from workbench._views.tensor.colour import extremes_of, for_difference
from workbench._views.tensor.frame import axis_in, in_sight, is_whole
from workbench._views.tensor.scene import Scene
from workbench._views.tensor.schema import ComparisonSnapshot, ComponentsSnapshot, TensorSnapshot

RAMP_WIDTH, SWATCH_WIDTH = 110, 10
MAX_COMPONENTS = 4
MAX_LINE_LENGTH = 130
PART_GAP, MAX_ROW_WIDTH = 12, 1400
LACKING = "This picture lacks accents and other scripts. A label such as #3 gives its index."

_Key = str | NDArray[np.uint8]
"""A part of a legend: some words, or a row of colours."""


def draw(snapshot: TensorSnapshot | ComponentsSnapshot) -> Image.Image:
    if snapshot["kind"] == "components":
        return _draw_components(snapshot)
    return _draw_tensor(snapshot)


def _draw_tensor(
    snapshot: TensorSnapshot, peers: Sequence[TensorSnapshot] = (), replicas: int = 1
) -> Image.Image:
    has_marks = snapshot["tile"] is not None and math.prod(snapshot["shape"]) > 1
    scene = Scene(snapshot, peers, replicas) if snapshot["tile"] is not None else None
    header = [*_heading(snapshot), _identity(snapshot), *_facts(snapshot, scene)]
    if not all(map(is_legible, [*header, *_words(scene)])):
        header = [*map(legible, header), LACKING]
    top = len(header) * LINE_HEIGHT + 4
    text_extent = max(map(text_width, header))
    if scene is None or not has_marks:
        sheet = Sheet(text_extent, top)
    else:
        marks = plots.Histogram(scene) if scene.mode == "histogram" else plots.Plots(scene)
        keys = _legend(scene)
        width = max(text_extent, marks.width, sum(map(_width, keys)))
        sheet = Sheet(width, top + marks.height + 6 + LINE_HEIGHT)
        marks.draw(sheet, top)
        _draw_legend(sheet, top + marks.height + 6 + LINE_HEIGHT / 2, keys, marks.strength)
    for row, line in enumerate(header):
        sheet.write((0, row * LINE_HEIGHT), line, MUTED if row else TEXT)
    return sheet.image


def draw_comparison(snapshot: ComparisonSnapshot) -> Image.Image:
    """The two on one colour scale, and their difference on its own."""
    peers = snapshot["a"], snapshot["b"]
    chosen = snapshot.get("presentation", {}) | {"title": ""}
    pictures = [_draw_tensor(x | {"presentation": chosen}, peers, 3) for x in peers]
    if "frame" in chosen:
        chosen["frame"] = for_difference(chosen["frame"])
    name = f"{peers[0]['name'] or 'a'} - {peers[1]['name'] or 'b'}"
    gap = snapshot["difference"] | {"name": name, "presentation": chosen}
    pictures.append(_draw_tensor(gap, replicas=3))
    is_narrow = sum(picture.width for picture in pictures) <= MAX_ROW_WIDTH * DENSITY
    return _in_rows(pictures, 3 if is_narrow else 1, "".join(_heading(snapshot)))


def _draw_components(snapshot: ComponentsSnapshot) -> Image.Image:
    """The first few, two to a row."""
    chosen, parts = snapshot.get("presentation", {}) | {"title": ""}, snapshot["parts"]
    pictures = [_draw_tensor(x | {"presentation": chosen}, parts) for x in parts[:MAX_COMPONENTS]]
    count = f"{len(pictures)} of {snapshot['count']} components"
    return _in_rows(pictures, 2, "   ".join([*_heading(snapshot), _identity(snapshot), count]))


def _in_rows(pictures: Sequence[Image.Image], across: int, title: str) -> Image.Image:
    width, height = (max(x.size[i] for x in pictures) // DENSITY + PART_GAP for i in (0, 1))
    rows, columns = math.ceil(len(pictures) / across), min(len(pictures), across)
    top, title = (LINE_HEIGHT + 8) * bool(title), legible(title)
    sheet = Sheet(
        max(columns * width - PART_GAP, text_width(title)), top + rows * height - PART_GAP
    )
    sheet.write((0, 0), title)
    for i, picture in enumerate(pictures):
        corner = (i % across * width, top + i // across * height)
        sheet.stretch(picture, corner, (picture.width / DENSITY, picture.height / DENSITY))
    return sheet.image


def _heading(snapshot: TensorSnapshot | ComponentsSnapshot | ComparisonSnapshot) -> list[str]:
    title = snapshot.get("presentation", {}).get("title")
    return [shorten(plain(title), MAX_LINE_LENGTH)] if title else []


def _identity(snapshot: TensorSnapshot | ComponentsSnapshot) -> str:
    identity = [snapshot["name"], snapshot.get("library"), tuple(snapshot["shape"])]
    identity += [snapshot["dtype"], snapshot["device"]]
    return plain("   ".join(str(part) for part in identity if part is not None))


def _facts(snapshot: TensorSnapshot, scene: Scene | None) -> list[str]:
    if state := snapshot.get("state"):
        return [": ".join(filter(None, [state["kind"], state.get("message")]))]
    if scene is None:
        return ["no elements"]
    if math.prod(snapshot["shape"]) == 1:  # it is its own summary, and needs no colour
        return [element_text(scene.cells.flat[0])]

    summary = snapshot["summary"]
    counts = {"zeros": summary["zeros"], "NaN": summary["nans"], "inf": summary["infs"]}
    ends = zip(("min", "max"), extremes_of(snapshot), strict=False)
    moments = {"mean": summary["mean"], "std": summary["std"]}
    statistics = [f"{key} {_level_text(x, snapshot)}" for key, x in ends]
    statistics += [f"{key} {brief(x)}" for key, x in moments.items() if x is not None]
    statistics += [f"{key} {count:,}" for key, count in counts.items() if count]
    notes = shorten("  ".join(_notes(scene)), MAX_LINE_LENGTH)
    return [_measure(snapshot) + "   ".join(statistics), *filter(None, [notes])]


def _notes(scene: Scene) -> list[str]:
    """Which elements are in sight, and which axes they lie along."""
    frame, shape, notes = scene.frame, scene.snapshot["shape"], []
    axes = range(len(frame["roles"]))[-len(shape) :]
    if not all(is_whole(frame, axis, shape) for axis in axes):
        terms = [
            ":" if is_whole(frame, axis, shape) else _term(in_sight(frame, axis)) for axis in axes
        ]
        notes.append(f"Showing [{', '.join(terms)}].")
    if scene.mode == "histogram":
        return notes
    for role in "rows", "columns":
        if name := scene.name(axis_in(frame, role)):
            notes.append(f"{role.title()}: {name}.")
    if scene.block > 1 and not scene.is_raster:
        notes.append(f"A cell shows the most extreme of {scene.block:,} elements.")
    return notes


def _words(scene: Scene | None) -> list[str]:
    """The user's own, that its marks may have beside them."""
    if scene is None or scene.mode == "histogram":
        return []
    words = [scene.name(axis_in(scene.frame, "facets"))]
    for role in "facets", "rows", "columns":
        if scene.full_label(axis := axis_in(scene.frame, role), 0) is not None:
            words += [scene.full_label(axis, index) for index in scene.indices(role)]
    return [word for word in words if word]


def _term(indices: range) -> str:
    if len(indices) == 1:
        return str(indices[0])
    stop = indices[-1] + (1 if indices.step > 0 else -1)
    return f"{indices[0]}:{'' if stop < 0 else stop}" + f":{indices.step}" * (indices.step != 1)


def _measure(snapshot: TensorSnapshot) -> str:
    """What the statistics and colours are of, when that is not the elements themselves."""
    return "magnitude   " if snapshot["dtype"].startswith("complex") else ""


def _level_text(level: float, snapshot: TensorSnapshot) -> str:
    """That of the element which has this level, where the level tells which."""
    is_float = "float" in snapshot["dtype"]
    return number_text(level, snapshot["dtype"]) if is_float else brief(level)


def _legend(scene: Scene) -> list[_Key]:
    """The scale, and whichever other colours the cells have."""
    snapshot, palette = scene.snapshot, scene.palette
    extremes, is_bool = extremes_of(*scene.peers), snapshot["dtype"] == "bool"
    parts: list[_Key] = [_measure(snapshot)] if _measure(snapshot) else []
    keys: dict[str, float] = {}

    def end_text(end: float, extreme: float, sign: str) -> str:
        is_reached = brief(end) == brief(float(extreme))
        return _level_text(extreme, snapshot) if is_reached else f"{sign} {brief(end)}"

    if not extremes or scene.mode == "line":
        pass
    elif scene.mode == "image":
        parts += _image_keys(scene)
    elif is_bool or extremes[0] == extremes[1]:
        keys = {str(bool(x)) if is_bool else _level_text(x, snapshot): x for x in extremes}
    else:
        ends = palette.low, palette.high
        low, high = map(end_text, ends, extremes, ("<=", ">="))
        along = np.linspace(palette.strength(ends[0]), palette.strength(ends[1]), RAMP_WIDTH)
        parts += [low, plots.shaded(palette.level_at(along), palette), f"{high}  "]
        parts += ["log scale  "] * palette.is_log
    keys |= {brief(level): level for level in scene.nonfinite_levels()}
    for name, level in keys.items():
        parts += [plots.shaded(np.full(SWATCH_WIDTH, float(level)), palette), f"{name}  "]
    return parts


def _image_keys(scene: Scene) -> list[_Key]:
    ends = scene.pixel_range
    if name := ends.get("normalisation"):
        return [f"RGB, with {name} undone  "]
    ramp = np.linspace((0, 0, 0, 255), (255, 255, 255, 255), RAMP_WIDTH).astype(np.uint8)
    channels = {3: ["RGB  "], 4: ["RGBA  "]}.get(len(scene.indices("channels")), [])
    return [brief(ends["black"][0]), ramp, f"{brief(ends['white'][0])}  ", *channels]


def _width(part: _Key) -> float:
    return (text_width(part) if isinstance(part, str) else len(part)) + 6


def _draw_legend(sheet: Sheet, y: float, keys: list[_Key], strength: float) -> None:
    x = 0.0
    for part in keys:
        if isinstance(part, str):
            sheet.text((x, y), part, MUTED)
        else:
            sheet.stretch(plots.swatch(part, strength), (x, y - 5), (len(part), 10))
        x += _width(part)
