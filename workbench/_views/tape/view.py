"""The tape view: a backward or forward-mode pass, one step at a time."""

import math
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from workbench._analysis.backward.depths import stretches
from workbench._analysis.backward.finite_differences import Check
from workbench._analysis.backward.passes import Mode, Pass, passes, values_read
from workbench._analysis.backward.rules import without_user_code
from workbench._analysis.backward.steps import Key, Outgoing, Quantity, Step, Stepper, Sum
from workbench._base.formats import brief, counted
from workbench._base.weak import WeakKeys
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor.digits import scalar_text
from workbench._views.base.methods import Embedded, Forwarded, Handlers, Reply
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError, encoded_size, shorten
from workbench._views.base.recording_view import RecordingView
from workbench._views.graph import view
from workbench._views.tape import picture, schema
from workbench._views.tape.schema import TapeSnapshot
from workbench._views.tensor import view as tensor
from workbench._views.tensor.schema import TensorSnapshot

SNAPSHOT_BYTES = 76_000  # the PNG needs room too
CHART_STRETCHES = 120
PREVIEW_TILE_BYTES = 512
STEP_TILE_BYTES = 16_000
BYTES_PER_TENSOR = 320  # what a recording charges for one, beyond its elements
# Saving a step runs its op again, and displaying a tape should not cost another backward pass.
MAX_ELEMENTS_SAVED = 1 << 19
MAX_PREFETCHED_STEPS, MAX_PREFETCHED_PASSES = 2000, 16

# Finding a pass walks the whole recording, which is too slow to do for each step.
_passes: WeakKeys[Recording, dict[Mode, list[Pass]]] = WeakKeys()


class TapeView(RecordingView):
    """How the derivatives of a recording came about."""

    _picture = staticmethod(picture.draw)

    def __repr__(self) -> str:
        return f"<steps through a tape of {counted(len(self._recording.nodes), 'op')}>"

    def _snapshot(self) -> TapeSnapshot:
        return self._registered(snapshot, HANDLERS)


def snapshot(recording: Recording) -> TapeSnapshot:
    """The graph; and for the latest pass of each mode, a chart and as many steps as fit."""
    drawn = view.snapshot(recording) | {"previews": {}}  # steps show the values
    _passes[recording] = passes(recording)
    latest = [walks[-1] for walks in _passes[recording].values()]
    outlines = [_outline(recording, walk) for walk in latest]
    made = TapeSnapshot(kind="tape", recording=recording.key, graph=drawn, passes=outlines)
    made["advice"] = _budget_advice(recording)
    room = (SNAPSHOT_BYTES - encoded_size(made)) // max(len(latest), 1)
    for outline, walk in zip(outlines, latest, strict=True):
        _save_steps(outline, recording, walk, room)
    return made


def _budget_advice(recording: Recording) -> str:
    """What to say beside something that was not kept."""
    if recording.origin.is_loaded:
        return "What is marked as not kept is not in this file. Record again with a larger budget."
    nbytes = recording.columns().nbytes
    # Values get half the budget, and their derivatives, of the same sizes, the other half.
    needed = 2 * (int(nbytes.sum()) + BYTES_PER_TENSOR * len(nbytes))
    noun, call = (
        ("tape", "GradientTape") if recording.origin.is_selective else ("recording", "record")
    )
    if needed <= recording.budget:
        return f"What is marked as not kept made room for newer ones. Make the {noun} again."
    return (
        f"What is marked as not kept is past this {noun}'s budget of "
        f"{brief(recording.budget / 2**20)} MiB, which goes to the first values and derivatives "
        f"found. To keep them all, use wb.{call}(budget={math.ceil(needed / 2**20)} * 2**20)."
    )


def _outline(recording: Recording, walk: Pass) -> schema.Pass:
    return {
        "mode": walk.mode,
        "stamp": walk.stamp(recording),
        "index": walk.index,
        "count": len(_passes[recording][walk.mode]),
        "mixed": walk.mixed,
        "length": len(walk.nodes),
        "chart": _chart(walk),
        "steps": [],
        "contents": {},
    }


def _chart(walk: Pass) -> schema.Sizes:
    deepest = int(walk.depths.max())
    width = deepest // CHART_STRETCHES + 1
    parts = stretches(walk, width)
    extremes = {step for part in parts for step in (part.smallest, part.largest)}
    marked = {step for part in parts for step in part if step is not None}
    return {
        "sizes": [(step, float(f"{walk.sizes[step]:.4g}")) for step in sorted(marked & extremes)],
        "zeros": [part.zero for part in parts if part.zero is not None],
        "nonfinite": [part.nonfinite for part in parts if part.nonfinite is not None],
        "unknown": int((walk.sizes == -1).sum()),
        "depths": {str(step): int(walk.depths[step]) for step in sorted(marked)},
        "deepest": deepest,
        "stretch": width,
    }


@without_user_code()
def _save_steps(outline: schema.Pass, recording: Recording, walk: Pass, room: int) -> None:
    stepper, elements = Stepper(recording, walk), 0
    for number in range(len(walk.nodes)):
        elements += stepper.cost(number)
        if elements > MAX_ELEMENTS_SAVED:
            return
        step = stepper.step(number, checked=True)
        keys = [key for key in _keys(step) if key not in outline["contents"]]
        contents = {key: _content(stepper, key, PREVIEW_TILE_BYTES) for key in keys}
        encoded = _encode(step, walk, number)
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


def _content(stepper: Stepper, key: Key, tile_bytes: int) -> TensorSnapshot | str | None:
    found = stepper.tensor(key)
    if found is None or found.ndim == 0:
        return None if found is None else scalar_text(found)
    return tensor.snapshot(found, tile_bytes=tile_bytes)


def _encode(step: Step, walk: Pass, number: int) -> schema.Step:
    return {
        "number": number,
        "depth": int(walk.depths[number]),
        "node": step.node.index,
        "op": shorten(step.node.op, 80),
        "scopes": [shorten(scope.name, 40) for scope in step.node.scope[-4:]],
        "place": _place(step.node),
        "call": step.call,
        "definition": step.definition and shorten(step.definition, 240),
        "results": list(map(_quantity, step.results)),
        "incoming": list(map(_quantity, step.incoming)),
        "saved": list(map(_quantity, step.saved)),
        "outgoing": list(map(_outgoing, step.outgoing)),
        "unlisted": step.unlisted,
        "lacking": step.lacking,
        "needs_user_code": step.needs_user_code,
        "problem": step.problem and shorten(step.problem, 400),
        "unchecked": step.unchecked and shorten(step.unchecked, 400),
    }


def _quantity(quantity: Quantity) -> schema.Quantity:
    return {"symbol": quantity.symbol, "value": quantity.value, "key": quantity.key}


def _outgoing(outgoing: Outgoing) -> schema.Outgoing:
    return {
        "quantity": _quantity(outgoing.quantity),
        "formula": outgoing.formula,
        "worked": outgoing.worked,
        "sum": _sum(outgoing.sum) if outgoing.sum else None,
        "check": _check(outgoing.check) if outgoing.check else None,
    }


def _sum(found: Sum) -> schema.Sum:
    return {
        "count": found.count,
        "position": found.position,
        "terms": [{"step": x.step, "op": x.op, "size": x.size} for x in found.terms],
        "skipped": found.skipped,
        "so_far": found.so_far,
        "total": found.total,
        "seeded": found.seeded,
    }


def _check(check: Check) -> schema.Check:
    rule, differences = f"{check.rule:.7g}", f"{check.differences:.7g}"
    return {"verdict": check.verdict, "rule": rule, "differences": differences}


def _place(node: Node) -> schema.Place | None:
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


class _InPass(NamedTuple):
    recording: Recording
    walk: Pass


def _in_pass(recording: Recording, /, mode: Mode, stamp: str, index: int = -1) -> _InPass:
    walks = _passes[recording].get(mode, [])
    walk = walks[index] if -len(walks) <= index < len(walks) else None
    if walk is None or walk.stamp(recording) != stamp:
        raise UnavailableError(
            "The tape has since run another pass, or made room for newer tapes; display it again."
        )
    return _InPass(recording, walk)


def _step(at: _InPass, /, number: int, checked: bool = False) -> Reply[schema.Shown]:
    stepper = Stepper(at.recording, at.walk)
    step = stepper.step(number, checked)
    contents = {key: _content(stepper, key, STEP_TILE_BYTES) for key in _keys(step)}
    return Reply({"step": _encode(step, at.walk, number), "contents": contents})


def _checked_step(at: _InPass, /, number: int) -> Reply[schema.Shown]:
    """The one request that may run the user's own code."""
    return _step(at, number, checked=True)


def _find(at: _InPass, /, node: int | None, value: int | None) -> Reply[schema.Found]:
    """The step of an op, or of the op that it differentiates; or else one that uses the value."""
    recording, walk = at
    walks = [walk, *reversed(_passes[recording][walk.mode])]

    def first(step_in: Callable[[Pass], int | None]) -> Reply[schema.Found] | None:
        for each in walks:
            if (number := step_in(each)) is not None:
                found: schema.Found = {"number": number}
                return Reply(found if each is walk else found | {"pass": _outline(recording, each)})
        return None

    if node is not None:
        if found := first(lambda each: each.step_at(node)):
            return found
        if (forward := recording.nodes[node].forward) is not None:
            return _find(at, forward, None)
    used = [] if value is None else values_read(recording, value)
    return first(lambda each: each.step_using(used)) or Reply({"number": None})


def _other_pass(at: _InPass, /, wanted: int) -> Reply[schema.OtherPass]:
    return Reply({"pass": _outline(at.recording, _passes[at.recording][at.walk.mode][wanted])})


def _tensor(at: _InPass, /, key: Key) -> Tensor:
    # A view knows of a term that takes the user's code only once they have asked for a check.
    found = Stepper(at.recording, at.walk).tensor(key)
    if found is None:
        raise UnavailableError("The tape no longer holds this tensor.")
    return found


def _open(recording: Recording, /) -> Reply[TapeSnapshot]:
    return Reply(snapshot(recording))


HANDLERS: Handlers = {
    "open": _open,
    "step": Forwarded(_in_pass, without_user_code()(_step)),
    "check": Forwarded(_in_pass, _checked_step),
    "find": Forwarded(_in_pass, _find),
    "pass": Forwarded(_in_pass, _other_pass),
    "tensor": Forwarded(_in_pass, Embedded(tensor.HANDLERS, _tensor)),
    "graph": Embedded(view.HANDLERS),
}


@prefetches("tape")
def prefetch(page: Prefetcher, made: TapeSnapshot) -> None:
    boxes = view.prefetch_boxes(page.embedded("graph"), made["graph"])
    outlines = list(made["passes"])
    for latest in made["passes"]:
        for wanted in page.take(range(latest["count"] - 1), MAX_PREFETCHED_PASSES):
            if reply := _for_pass(page, latest).fetch("pass", wanted=wanted):
                outlines.append(reply["pass"])
    steps = ((_for_pass(page, x), number) for x in outlines for number in range(x["length"]))
    for within, number in page.take(steps, MAX_PREFETCHED_STEPS):
        if reply := within.fetch("step", number=number, checked=True):
            for key, content in reply["contents"].items():
                tensor.prefetch(within.embedded("tensor", key=key), content)
    picks = dict.fromkeys((box.get("node"), box["value"]) for box in boxes if box["value"] >= 0)
    for latest in made["passes"]:
        for node, value in page.take(picks):
            prefetch_pick(page, latest, node, value)


def prefetch_pick(
    page: Prefetcher, outline: schema.Pass, node: int | None, value: int | None
) -> None:
    """A box is picked with its node, and an element of its tensor without."""
    for picked in dict.fromkeys([node, None]):
        _for_pass(page, outline).fetch("find", node=picked, value=value)


def _for_pass(page: Prefetcher, outline: schema.Pass) -> Prefetcher:
    return page.with_args(mode=outline["mode"], stamp=outline["stamp"], index=outline["index"])
