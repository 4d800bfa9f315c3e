"""The tape view: a backward or forward-mode pass, one step at a time."""

import dataclasses
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from workbench._recording import Node, Recording
from workbench.analysis.finite_differences import Check
from workbench.analysis.passes import Mode, Pass, passes, stretches
from workbench.analysis.steps import Key, Step, Stepper
from workbench.analysis.tiles import brief
from workbench.views import graph, registry, tape_picture, tensor
from workbench.views.protocol import Json, Reply, UnavailableError, encoded_size, shorten
from workbench.views.view import View

SNAPSHOT_BYTES = 76_000  # the PNG needs room too
CHART_STRETCHES = 120
PREVIEW_TILE_BYTES = 512
STEP_TILE_BYTES = 16_000
# Saving a step runs its op again, and displaying a tape should not cost another backward pass.
MOST_ELEMENTS_SAVED = 1 << 19

# Finding a pass walks the whole recording, which is too slow to do for each step.
_passes: weakref.WeakKeyDictionary[Recording, dict[Mode, Pass]] = weakref.WeakKeyDictionary()


class TapeView(View):
    """How the derivatives of a recording came about."""

    _picture = staticmethod(tape_picture.draw)

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __repr__(self) -> str:
        count = len(self._recording.nodes)
        return f"<steps through a tape of {count:,} op{'' if count == 1 else 's'}>"

    def _snapshot(self) -> Json:
        output_id = registry.register(weakref.ref(self._recording), _HANDLERS)
        return snapshot(self._recording) | {"id": output_id}


def snapshot(recording: Recording) -> Json:
    """The graph, a chart of each pass, and as many of its first steps as fit."""
    drawn: Json = graph.snapshot(recording) | {"previews": {}}  # steps show the values
    found = passes(recording)
    _passes[recording] = {walk.mode: walk for walk in found}
    outlines = [_outline(recording, walk) for walk in found]
    made = {"kind": "tape", "recording": recording._key, "graph": drawn, "passes": outlines}
    room = (SNAPSHOT_BYTES - encoded_size(made)) // max(len(found), 1)
    for outline, walk in zip(outlines, found, strict=True):
        _save_steps(outline, recording, walk, room)
    return made


def _outline(recording: Recording, walk: Pass) -> Json:
    def point(step: int | None) -> tuple[int, float] | None:
        return None if step is None else (step, float(f"{walk.sizes[step]:.4g}"))

    parts = stretches(walk.sizes, CHART_STRETCHES)
    extremes = {point(step) for part in parts for step in (part.smallest, part.largest)}
    return {
        "mode": walk.mode,
        "stamp": walk.stamp(recording),
        "length": len(walk.nodes),
        "chart": {
            "sizes": sorted(point for point in extremes if point),
            "zeros": [part.zero for part in parts if part.zero is not None],
            "nonfinite": [part.nonfinite for part in parts if part.nonfinite is not None],
            "unknown": int((walk.sizes == -1).sum()),
        },
        "steps": [],
        "contents": {},
    }


def _save_steps(outline: Json, recording: Recording, walk: Pass, room: int) -> None:
    stepper, elements = Stepper(recording, walk), 0
    for number in range(len(walk.nodes)):
        elements += stepper.cost(number)
        if elements > MOST_ELEMENTS_SAVED:
            return
        step = stepper.step(number, checked=True)
        keys = [key for key in _keys(step) if key not in outline["contents"]]
        contents = {key: _content(stepper, key, PREVIEW_TILE_BYTES) for key in keys}
        encoded = _encode(step, number)
        room -= encoded_size([encoded, contents])
        if room < 0:
            return
        outline["steps"].append(encoded)
        outline["contents"] |= contents


def _keys(step: Step) -> Iterator[Key]:
    yield from (x.key for x in (*step.results, *step.incoming, *step.saved))
    for outgoing in step.outgoing:
        yield outgoing.quantity.key
        if outgoing.sum is not None:
            yield from filter(None, (outgoing.sum.so_far, outgoing.sum.total))


def _content(stepper: Stepper, key: Key, tile_bytes: int) -> Json | str | None:
    found = stepper.tensor(key)
    if found is None or found.ndim == 0:
        return None if found is None else brief(found.item())
    return tensor.snapshot(found, tile_bytes=tile_bytes)


def _encode(step: Step, number: int) -> Json:
    def quantities(name: str) -> list[Json]:
        return list(map(dataclasses.asdict, getattr(step, name)))

    return {
        "number": number,
        "node": step.node.index,
        "op": shorten(step.node.op, 80),
        "scopes": [shorten(scope.name, 40) for scope in step.node.scope[-4:]],
        "place": _place(step.node),
        "call": step.call,
        "definition": step.definition and shorten(step.definition, 240),
        **{name: quantities(name) for name in ("results", "incoming", "saved")},
        "outgoing": [dataclasses.asdict(x) | {"check": _check(x.check)} for x in step.outgoing],
        "unlisted": step.unlisted,
        "problem": step.problem and shorten(step.problem, 400),
        "unchecked": step.unchecked and shorten(step.unchecked, 400),
    }


def _check(check: Check | None) -> Json | None:
    if check is None:
        return None
    slopes = {"rule": check.rule, "differences": check.differences}
    return {"verdict": check.verdict} | {name: f"{x:.7g}" for name, x in slopes.items()}


def _place(node: Node) -> Json | None:
    site = node.site
    if site.file is None:
        return None
    return {
        # Folders would be of no use in a shared notebook.
        "file": shorten(PurePath(site.file).name, 80) if site.cell is None else None,
        "cell": site.cell,
        "line": site.line,
        "source": site.source and shorten(site.source, 240),
    }


def _step(recording: Recording, walk: Pass, number: int, checked: bool = False) -> Reply:
    stepper = Stepper(recording, walk)
    step = stepper.step(number, checked)
    contents = {key: _content(stepper, key, STEP_TILE_BYTES) for key in _keys(step)}
    return Reply({"step": _encode(step, number), "contents": contents})


def _find(recording: Recording, walk: Pass, node: int | None, value: int | None) -> Reply:
    """The step of an op, or of the op that it differentiates; or else one that uses the value."""
    number = None if node is None else walk.step_at(node)
    if number is None and node is not None and recording.nodes[node].forward is not None:
        return _find(recording, walk, recording.nodes[node].forward, None)
    if number is None and value is not None:
        number = walk.step_using(recording, value)
    return Reply({"number": number})


def _tensor(recording: Recording, walk: Pass, key: Key, method: str, args: Json) -> Reply:
    found = Stepper(recording, walk).tensor(key)
    if found is None:
        raise UnavailableError("The tape no longer holds this tensor.")
    return tensor.HANDLERS[method](found, **args)


def _in_pass(
    handler: Callable[..., Reply], recording: Recording, mode: Mode, stamp: str, **args: Any
) -> Reply:
    walk = _passes[recording].get(mode)
    if walk is None or walk.stamp(recording) != stamp:
        raise UnavailableError(
            "The tape has since run another pass, or made room for newer tapes; display it again."
        )
    return handler(recording, walk, **args)


def _graph(recording: Recording, method: str, args: Json) -> Reply:
    return graph.HANDLERS[method](recording, **args)


_HANDLERS: dict[str, Callable[..., Reply]] = {
    "step": partial(_in_pass, _step),
    "find": partial(_in_pass, _find),
    "tensor": partial(_in_pass, _tensor),
    "graph": _graph,
}
