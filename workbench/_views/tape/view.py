"""The tape view: a backward or forward-mode pass, one step at a time."""

from collections.abc import Callable, Iterator
from pathlib import PurePath

from workbench._analysis.backward.depths import bins
from workbench._analysis.backward.rules import without_user_code
from workbench._analysis.backward.steps import Key, Stepper
from workbench._analysis.backward.sweeps import Sweep, sweeps, values_read
from workbench._analysis.backward.symbols import module_around
from workbench._analysis.missing import why_missing
from workbench._base.formats import counted
from workbench._base.weak import WeakKeys
from workbench._core import Tensor
from workbench._recording.dialect.rules import Mode
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor.digits import scalar_text
from workbench._views.base.dispatch import is_run, shows
from workbench._views.base.methods import Embedded, Forwarded, Handlers, Reply
from workbench._views.base.places import library_line
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError, encoded_size, shorten
from workbench._views.base.recording_view import RecordingView, watch
from workbench._views.graph import view
from workbench._views.tape import picture, schema
from workbench._views.tape.graph import NamedGraph, named
from workbench._views.tape.schema import TapeSnapshot
from workbench._views.tensor import view as tensor
from workbench._views.tensor.schema import TensorSnapshot

SNAPSHOT_BYTES = 76_000  # the PNG needs room too
CHART_BINS = 120
PREVIEW_TILE_BYTES = 512
STEP_TILE_BYTES = 16_000
# Saving a step runs its op again, and displaying a tape should not cost another backward pass.
MAX_ELEMENTS_SAVED = 1 << 19
MAX_PREFETCHED_STEPS, MAX_PREFETCHED_PASSES = 2000, 16

# Finding a pass walks the whole recording, which is too slow to do for each step.
_sweeps: WeakKeys[Recording, dict[Mode, list[Sweep]]] = WeakKeys()


@shows(is_run, "tape")
class TapeView(RecordingView):
    """How the derivatives of a recording came about."""

    _picture = staticmethod(picture.draw)

    def __repr__(self) -> str:
        return f"<steps through a tape of {counted(len(self._recording.nodes), 'op')}>"

    def _snapshot(self) -> TapeSnapshot:
        return self._registered(snapshot, HANDLERS)


def snapshot(recording: Recording) -> TapeSnapshot:
    """The graph; and for the latest pass of each mode, a chart and as many steps as fit."""
    drawn = named(recording, view.snapshot(recording)) | {"previews": {}}  # steps show the values
    _sweeps[recording] = sweeps(recording)
    latest = [found[-1] for found in _sweeps[recording].values()]
    outlines = [_outline(recording, sweep) for sweep in latest]
    made = TapeSnapshot(kind="tape", recording=recording.key, graph=drawn, passes=outlines)
    made["advice"] = why_missing(recording)
    room = (SNAPSHOT_BYTES - encoded_size(made)) // max(len(latest), 1)
    for outline, sweep in zip(outlines, latest, strict=True):
        _save_steps(outline, recording, sweep, room)
    return made


def _outline(recording: Recording, sweep: Sweep) -> schema.PassOutline:
    return {
        "mode": sweep.mode,
        "stamp": sweep.digest(recording),
        "index": sweep.index,
        "count": len(_sweeps[recording][sweep.mode]),
        "mixed": sweep.mixed,
        "length": len(sweep.nodes),
        "chart": _chart(sweep),
        "steps": [],
        "contents": {},
    }


def _chart(sweep: Sweep) -> schema.Sizes:
    deepest = int(sweep.depths.max())
    width = deepest // CHART_BINS + 1
    parts = bins(sweep, width)
    extremes = {step for part in parts for step in (part.smallest, part.largest)}
    marked = {step for part in parts for step in part if step is not None}
    return {
        "sizes": [(step, float(f"{sweep.sizes[step]:.4g}")) for step in sorted(marked & extremes)],
        "zeros": [part.zero for part in parts if part.zero is not None],
        "nonfinite": [part.nonfinite for part in parts if part.nonfinite is not None],
        "unknown": int((sweep.sizes == -1).sum()),
        "depths": {str(step): int(sweep.depths[step]) for step in sorted(marked)},
        "deepest": deepest,
        "stretch": width,
    }


@without_user_code()
def _save_steps(outline: schema.PassOutline, recording: Recording, sweep: Sweep, room: int) -> None:
    stepper, elements = Stepper(recording, sweep), 0
    for number in range(len(sweep.nodes)):
        elements += stepper.cost(number)
        if elements > MAX_ELEMENTS_SAVED:
            return
        step = _described(stepper, number, checked=True)
        keys = [key for key in _keys(step) if key not in outline["contents"]]
        contents = {key: _content(stepper, key, PREVIEW_TILE_BYTES) for key in keys}
        room -= encoded_size([step, contents])
        if room < 0:
            return
        outline["steps"].append(step)
        outline["contents"] |= contents


def _keys(step: schema.Step) -> Iterator[Key]:
    yield from (x["key"] for x in (*step["results"], *step["incoming"], *step["saved"]))
    for outgoing in step["outgoing"]:
        yield outgoing["quantity"]["key"]
        if added := outgoing["sum"]:
            yield from filter(None, (added["so_far"], added["total"]))


def _content(stepper: Stepper, key: Key, tile_bytes: int) -> TensorSnapshot | str | None:
    found = stepper.tensor(key)
    if found is None or found.ndim == 0:
        return None if found is None else scalar_text(found)
    return tensor.snapshot(found, tile_bytes=tile_bytes)


def _described(stepper: Stepper, number: int, checked: bool) -> schema.Step:
    node, found = stepper.node(number), stepper.derivation(number, checked)
    return {
        **found,
        "number": number,
        "depth": int(stepper.sweep.depths[number]),
        "node": node.index,
        "op": shorten(node.op, 80),
        "scopes": _scopes(node),
        "place": _place(node),
        "definition": found["definition"] and shorten(found["definition"], 240),
        "problem": found["problem"] and shorten(found["problem"], 400),
        "unchecked": found["unchecked"] and shorten(found["unchecked"], 400),
    }


def _scopes(node: Node) -> list[str]:
    """A module's whole path says as much as all the scopes around it."""
    names = [shorten(scope.name, 40) for scope in node.scope]
    if (module := module_around(node)) and module.path:
        kind = module.name.rpartition(": ")[2]
        inner = names[node.scope.index(module) + 1 :]
        return [shorten(f"{module.path}: {kind}", 120), *inner[-3:]]
    return names[-4:]


def _place(node: Node) -> schema.StepSite | None:
    site = node.site
    if site.file is None:
        return None
    place: schema.StepSite = {
        # Folders would be of no use in a shared notebook.
        "file": shorten(PurePath(site.file).name, 80) if site.cell is None else None,
        "cell": site.cell,
        "line": site.line,
        "source": site.source and shorten(site.source, 240),
    }
    if library := library_line(site):
        place["library"] = library
    return place


def _in_pass(recording: Recording, /, mode: Mode, stamp: str, index: int = -1) -> Stepper:
    found = _sweeps[recording].get(mode, [])
    sweep = found[index] if -len(found) <= index < len(found) else None
    if sweep is None or sweep.digest(recording) != stamp:
        raise UnavailableError(
            "The tape has since run another pass, or made room for newer tapes; display it again."
        )
    return Stepper(recording, sweep)


def _step(stepper: Stepper, /, number: int, checked: bool = False) -> Reply[schema.StepReply]:
    step = _described(stepper, number, checked)
    contents = {key: _content(stepper, key, STEP_TILE_BYTES) for key in _keys(step)}
    return Reply({"step": step, "contents": contents})


def _checked_step(stepper: Stepper, /, number: int) -> Reply[schema.StepReply]:
    """The one request that may run the user's own code."""
    return _step(stepper, number, checked=True)


def _find(stepper: Stepper, /, node: int | None, value: int | None) -> Reply[schema.FoundStep]:
    """The step of an op, or of the op that it differentiates; or else one that uses the value."""
    recording, sweep = stepper.recording, stepper.sweep
    candidates = [sweep, *reversed(_sweeps[recording][sweep.mode])]

    def first(step_in: Callable[[Sweep], int | None]) -> Reply[schema.FoundStep] | None:
        for each in candidates:
            if (number := step_in(each)) is not None:
                found: schema.FoundStep = {"number": number}
                if each is not sweep:
                    found["pass"] = _outline(recording, each)
                return Reply(found)
        return None

    if node is not None:
        if found := first(lambda each: each.step_at(node)):
            return found
        if (forward := recording.nodes[node].forward) is not None:
            return _find(stepper, forward, None)
    used = [] if value is None else values_read(recording, value)
    return first(lambda each: each.step_using(used)) or Reply({"number": None})


def _other_pass(stepper: Stepper, /, wanted: int) -> Reply[schema.OtherPass]:
    recording, mode = stepper.recording, stepper.sweep.mode
    return Reply({"pass": _outline(recording, _sweeps[recording][mode][wanted])})


def _tensor(stepper: Stepper, /, key: Key) -> Tensor:
    # A view knows of a term that takes the user's code only once they have asked for a check.
    if (found := stepper.tensor(key)) is None:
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
    "graph": NamedGraph(view.HANDLERS),
    "watch": watch,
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
    page: Prefetcher, outline: schema.PassOutline, node: int | None, value: int | None
) -> None:
    """A box is picked with its node, and an element of its tensor without."""
    for picked in dict.fromkeys([node, None]):
        _for_pass(page, outline).fetch("find", node=picked, value=value)


def _for_pass(page: Prefetcher, outline: schema.PassOutline) -> Prefetcher:
    return page.with_args(mode=outline["mode"], stamp=outline["stamp"], index=outline["index"])
