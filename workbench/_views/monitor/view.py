"""The view of a monitor: its snapshot, and the newer ones that it asks for."""

import base64
import json
import math
import operator
import time
import uuid
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench._analysis.explain.findings import Finding
from workbench._analysis.monitor.history import (
    LEAD_UP_STEPS,
    MAX_FRAMES,
    Curve,
    History,
    Steps,
    thinned,
)
from workbench._analysis.monitor.layer_statistics import BINS, Frame
from workbench._analysis.monitor.model import ModuleName
from workbench._analysis.monitor.monitor import Monitor
from workbench._views.base import changes, registry
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Handlers, Reply, bound
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import encoded_size, shorten
from workbench._views.base.schema import Notice
from workbench._views.base.view import OUTPUT_HANDLERS, View
from workbench._views.monitor import picture, schema
from workbench._views.monitor.schema import Floats, MonitorSnapshot

SNAPSHOT_BYTES = 66_000  # the PNG needs room too
CURVES_BYTES = 26_000
CHART_COLUMNS = 256
LAYERS_ON_A_PAGE = 32
NAME_LENGTH, NAME_BYTES, NOTE_LENGTH = 64, 200, 300
TEXT_LENGTH = 600
MIN_FRAMES = 3  # the two ends, and the first non-finite step

# What each takes in base64: three floats, and six floats with two histograms. It can be up to twice
# that, with numbers that need float64.
_COLUMN_BYTES, _LAYER_FRAME_BYTES = 3 * 4 * 4 // 3, (6 * 4 + 2 * BINS) * 4 // 3
_MODULE_FRAME_BYTES = (5 * 4 + BINS) * 4 // 3  # Five floats and a histogram.
_ROW_FIELDS_BYTES = 100


@shows(Monitor)
class MonitorView(View):
    """The progress, curves and layers of a training loop."""

    _picture = staticmethod(picture.draw)

    def __init__(self, monitor: Monitor, output_id: str | None = None) -> None:
        """With an `output_id`, it is a newer state of that output."""
        self._monitor, self._id = monitor, output_id or uuid.uuid4().hex
        output = bound(OUTPUT_HANDLERS, _has_ended, partial(MonitorView, output_id=self._id))
        registry.register(weakref.ref(monitor), {**HANDLERS, **output}, self._id)

    def __repr__(self) -> str:
        return shorten(repr(self._monitor), TEXT_LENGTH)

    def _snapshot(self) -> MonitorSnapshot:
        return snapshot(self._monitor) | {"id": self._id}


def snapshot(
    monitor: Monitor, page: int = 0, window: Sequence[int] | None = None
) -> MonitorSnapshot:
    """The whole run with one page of its layers, thinned further if it would not fit.

    The steps from the first to the last of a `window` get finer columns, and go past that bound.
    """
    with monitor._lock:
        history = monitor._history
        progress: schema.Progress = {
            "state": (state := monitor._state),
            "live": state == "running",
            "count": history.count,
            "planned": monitor._planned,
            "seconds": monitor._seconds(),
            "nonfinite": _nonfinite(monitor),
            "notes": [shorten(note, NOTE_LENGTH) for note in monitor._notes()],
        }
        curves = _curves(history, None)
        room = SNAPSHOT_BYTES - encoded_size({"kind": "monitor", **progress, **curves})
        if encoded_size(layers := _layers(history, page, room)) > room:
            layers = _layers(history, page, room // 2)
        if window:
            curves = _curves(history, _within(history, window))
        return {"kind": "monitor", **progress, **curves, **layers}


def _poll(
    monitor: Monitor, /, page: int, seen: int | None, window: Sequence[int] | None = None
) -> Reply[schema.MonitorUpdate]:
    """A snapshot unless the loop is still at the step `seen`, and what it cost to make."""
    start = time.thread_time()
    is_news = seen != monitor.count or _has_ended(monitor)
    made = snapshot(monitor, page, window) if is_news else None
    return Reply({"snapshot": made, "seconds": time.thread_time() - start})


def _watch(monitor: Monitor, /, seen: str | None) -> Reply[Notice]:
    return changes.notice((monitor._state, monitor.count), seen)


@prefetches("monitor")
def _prefetch(page: Prefetcher, made: MonitorSnapshot) -> None:
    if (total := max(made["page"]["total"], made["page"].get("modules", 0))) > LAYERS_ON_A_PAGE:
        for index in range(math.ceil(total / LAYERS_ON_A_PAGE)):
            page.fetch("poll", page=index, seen=None)


HANDLERS: Handlers = {"poll": _poll, "watch": _watch}


def _has_ended(monitor: Monitor) -> bool:
    return monitor._state != "running"


def _nonfinite(monitor: Monitor) -> schema.Nonfinite | None:
    if monitor._symptom is None or monitor.nonfinite_step is None:
        return None
    finding = _headline(monitor.report[0]) if monitor.report else monitor._where()
    return {
        "step": monitor.nonfinite_step,
        "symptom": shorten(monitor._symptom, NOTE_LENGTH),
        "finding": finding and shorten(finding, NOTE_LENGTH),
    }


def _headline(finding: Finding) -> str:
    """It follows the symptom, which has already said what is not finite."""
    text = finding._text
    return f"{text.lead}." if finding.kind == "nonfinite" and text.lead else text.headline


def _within(history: History, window: Sequence[int]) -> tuple[int, int]:
    first, last = map(operator.index, window)
    if not 1 <= first <= last <= history.count:
        raise IndexError(f"there are no steps {first} to {last} of {history.count}")
    return first, last


def _curves(history: History, window: tuple[int, int] | None) -> schema.Curves:
    named = [("loss", history.loss), *history.scalars.items(), ("gradient norm", history.gradient)]
    logged = [(name, curve) for name, curve in named if curve.last]
    for room in (CURVES_BYTES, CURVES_BYTES // 2):
        ends = _ends(history, room // (_COLUMN_BYTES * max(len(logged), 1)))
        if window:
            ends = np.union1d(ends, history.ends(CHART_COLUMNS, window=window))
        curves = [_curve(name, curve, ends) for name, curve in logged]
        if window or sum(len(curve["figures"]) for curve in curves) <= CURVES_BYTES:
            break
    span = int(np.diff(ends, prepend=0).max(initial=1))
    return {"span": span, "ends": ends.tolist(), "curves": curves}


def _ends(history: History, columns: int) -> Steps:
    """Up to half of the columns go to the steps that lead up to the first non-finite one."""
    lead_up = min(history.nonfinite_step or 0, LEAD_UP_STEPS, columns // 2)
    return history.ends(min(columns - lead_up, CHART_COLUMNS), lead_up)


def _curve(name: str, curve: Curve, ends: Steps) -> schema.Curve:
    assert curve.last is not None
    columns = curve.columns(ends)
    places, is_finite = ends.searchsorted(columns.step), columns.size > 0
    levels = np.full((len(ends), 3), np.nan)
    levels[places[is_finite]] = np.c_[columns.mean, columns.low, columns.high][is_finite]
    return {
        "name": _name(name),
        "last": {"step": curve.last[0], "value": json.dumps(curve.last[1])},
        "figures": _floats(levels),
        "nonfinite": places[columns.has_nonfinite].tolist(),
    }


def _layers(history: History, page: int, room: int) -> schema.Layers:
    first = page * LAYERS_ON_A_PAGE
    if page and not 0 < first < max(len(history.layers), len(history.active)):
        raise IndexError(f"there is no page {page} of {len(history.layers)} layers")
    names = [_name(name) for name in history.layers[first:][:LAYERS_ON_A_PAGE]]
    modules = {
        i: _module_names(history.modules[i]) for i in [*history.active][first:][:LAYERS_ON_A_PAGE]
    }
    room -= encoded_size([*names, *modules.values()]) + _ROW_FIELDS_BYTES * (
        len(names) + len(modules)
    )
    frame_bytes = _LAYER_FRAME_BYTES * len(names) + _MODULE_FRAME_BYTES * len(modules)
    fitting = room // frame_bytes if frame_bytes else MAX_FRAMES
    frames = thinned(history.frames, max(fitting, MIN_FRAMES), history.nonfinite_step)
    return {
        "page": {
            "index": page,
            "size": LAYERS_ON_A_PAGE,
            "total": len(history.layers),
            "modules": len(history.active),
        },
        "frames": [frame.step for frame in frames],
        "layers": [_layer(name, first + i, frames) for i, name in enumerate(names)],
        "activations": [_activation(*named, i, frames) for i, named in modules.items()],
    }


def _layer(name: str, index: int, frames: Sequence[Frame]) -> schema.Layer:
    nonfinite = np.array([frame.nonfinite[index] for frame in frames])
    return {
        "name": name,
        "norms": _floats([frame.norms[index] for frame in frames]),
        "updates": _floats([frame.updates[index] for frame in frames]),
        "ranges": _floats([frame.ranges[index] for frame in frames]),
        "bins": _base64(np.array([frame.bins[index] for frame in frames], np.uint8)),
        "nonfinite": _floats(nonfinite if nonfinite.any() else []),
    }


def _activation(name: str, kind: str, index: int, frames: Sequence[Frame]) -> schema.Activation:
    by_part = zip(*(frame.activations for frame in frames), strict=True)
    moments, ranges, bins, nonfinite = (np.array([x[index] for x in part]) for part in by_part)
    return {
        "name": name,
        "kind": kind,
        "means": _floats(moments[:, 0]),
        "deviations": _floats(moments[:, 1]),
        "zeros": _floats(moments[:, 2]),
        "ranges": _floats(ranges),
        "bins": _base64(bins),
        "nonfinite": _floats(nonfinite if nonfinite.any() else []),
    }


def _module_names(module: ModuleName) -> tuple[str, str]:
    return _name(module.path), _name(module.kind, NAME_LENGTH // 2)


def _name(text: str, length: int = NAME_LENGTH) -> str:
    """Cuts from the middle, since paths differ at both ends."""
    cut = text if len(text) <= length else f"{text[: length // 2]}...{text[3 - length // 2 :]}"
    return shorten(cut, length) if encoded_size(cut) <= NAME_BYTES else _name(text, length // 2)


def _floats(values: ArrayLike) -> Floats:
    """As float32, unless a number is too large or too small for it."""
    wide, limits = np.asarray(values, "<f8"), np.finfo(np.float32)
    sizes = abs(wide[np.isfinite(wide) & (wide != 0)])
    if ((sizes < limits.smallest_normal) | (sizes > limits.max)).any():
        return Floats(picture.FLOAT64 + _base64(wide))
    return Floats(_base64(wide.astype("<f4")))


def _base64(array: NDArray[Any]) -> str:
    return base64.b64encode(array.tobytes()).decode()
