"""What each kind of view may ask of its kernel, in the order that a reader is likely to."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from workbench._views.base.protocol import Json
from workbench._views.function.details import has_details
from workbench._views.page import placement, unfolding
from workbench._views.page.answers import Answers, Collector, FullError
from workbench._views.tensor import view

# Small answers take far longer to make than to fill a budget.
MAX_STEPS, MAX_INSPECTED, MAX_PASSES = 2000, 1000, 16
MAX_WINDOWS, MAX_LEDGER_PAGES = 56, 200
MAX_BODIES, MAX_CHANGED = 32, 12
MAX_ITERATIONS = 12  # With no values to differ in, those of a traced loop look alike.


@dataclass(frozen=True)
class _Source:
    """As in the browser, a view that is embedded in another asks through it."""

    collector: Collector
    wrap: Callable[[Json], Json] = lambda request: request

    def ask(self, method: str, /, **args: Any) -> Any:
        return self.collector.ask(self.wrap({"method": method, "args": args}))

    def peek(self, method: str, /, **args: Any) -> Any:
        return self.collector.ask(self.wrap({"method": method, "args": args}), keep=False)

    def inside(self, method: str, /, **subject: Any) -> "_Source":
        return replace(self, wrap=lambda x: self.wrap({"method": method, "args": subject | x}))

    def about(self, **subject: Any) -> "_Source":
        return replace(self, wrap=lambda x: self.wrap(x | {"args": x["args"] | subject}))

    def first(self, items: Iterable[Any], most: int) -> list[Any]:
        taken = list(islice(items, most + 1))
        if len(taken) > most:
            self.collector.note_omission()
        return taken[:most]


def answers_for(snapshot: Json, budget: int) -> Answers:
    """The kernel must still hold what the snapshot is of."""
    collector = Collector(snapshot.get("id") or "", budget)
    if snapshot.get("id") and (ask_all := _BY_KIND.get(snapshot["kind"])):
        with suppress(FullError):
            ask_all(_Source(collector), snapshot)
        with suppress(FullError):
            collector.fetch_elements()
    return collector.answers


def _tensor(source: _Source, snapshot: Json | str | None) -> None:
    """A tape's scalar is its text, and what was not kept is None."""
    if isinstance(snapshot, dict) and view.is_overview(snapshot):
        request = source.wrap({"method": "elements", "args": {}})
        source.collector.want_elements(request, snapshot["nbytes"])


def _whole_tensor(source: _Source, snapshot: Json) -> None:
    while snapshot.get("state") == {"kind": "pending"}:
        time.sleep(0.01)
        if (reply := source.peek("outcome")) is None:
            return
        if reply["outcome"]:
            snapshot = source.ask("outcome")["outcome"]
    for index, part in enumerate(snapshot.get("parts", [])):
        _tensor(source.about(part=index), part)
    if "parts" not in snapshot:
        _tensor(source, snapshot)


def _comparison(source: _Source, snapshot: Json) -> None:
    for part in ("a", "b", "difference"):
        _tensor(source.about(part=part), snapshot[part])


def _outline(source: _Source, snapshot: Json) -> list[Json]:
    """The graph under many folds. Gives each box once."""
    folds = snapshot["folds"]
    overlays = [folds["overlay"], *([not folds["overlay"]] if snapshot["derived"] else [])]
    for overlay, by in product(overlays, ("op", "line")):
        source.ask("profile", by=by, overlay=overlay)
    if snapshot.get("explaining"):
        while (reply := source.peek("findings", folds=folds)) and not reply["ready"]:
            time.sleep(0.01)
    boxes: dict[str, Json] = {}
    for overlay in overlays:
        start = folds if overlay == folds["overlay"] else folds | {"overlay": overlay, "open": {}}
        walk = unfolding.Walk(lambda wanted: source.ask("unfold", folds=wanted))
        boxes = boxes | {box["id"]: box for box in walk.boxes(start) if box["id"] not in boxes}
        if not walk.is_whole:
            source.collector.note_omission()
    return list(boxes.values())


def _graph(source: _Source, snapshot: Json) -> None:
    boxes = _outline(source, snapshot)
    panel = source.inside("placement").ask("open")
    holders = [x for box in boxes for x in (box, *box.get("members", []))]
    pairs = list(dict.fromkeys((x["value"], x["gradient"]) for x in holders))
    for value, gradient in source.first(pairs, MAX_INSPECTED):
        _inspect(source, value, gradient)
    overlaid = [box["node"] for box in boxes if box["kind"] == "op" and "overlaid" in box]
    for node in source.first(dict.fromkeys(overlaid), MAX_INSPECTED // 4):
        for op in (source.ask("overlaid", node=node) or {"ops": []})["ops"]:
            _inspect(source, op["value"], op["value"])
    if panel:
        _placement(source.inside("placement"), panel)


def _inspect(source: _Source, value: int, gradient: int) -> None:
    contents = source.ask("inspect", value=value, gradient=gradient) or {}
    for part, id in [("value", value), ("gradient", gradient), ("tangent", value)]:
        _tensor(source.about(part=part, id=id), contents.get(part))


def _tape(source: _Source, snapshot: Json) -> None:
    boxes = _outline(source.inside("graph"), snapshot["graph"])
    picks = list(dict.fromkeys((x.get("node"), x["value"]) for x in boxes if x["value"] >= 0))
    steps_left = MAX_STEPS
    passes = list(snapshot["passes"])
    for latest in snapshot["passes"]:
        for wanted in source.first(range(latest["count"] - 1), MAX_PASSES):
            reply = _in_pass(source, latest).ask("pass", wanted=wanted)
            passes += [reply["pass"]] if reply else []
    for walk in passes:
        within = _in_pass(source, walk)
        for number in source.first(range(walk["length"]), steps_left):
            steps_left -= 1
            reply = within.ask("step", number=number, checked=True) or {"contents": {}}
            for key, content in reply["contents"].items():
                _tensor(within.inside("tensor", key=key), content)
    for latest in snapshot["passes"]:
        for node, value in source.first(picks, MAX_INSPECTED):
            _find_step(_in_pass(source, latest), node, value)


def _find_step(source: _Source, node: int | None, value: int | None) -> None:
    """A box is picked with its node, and an element of its tensor without."""
    for picked in dict.fromkeys([node, None]):
        source.ask("find", node=picked, value=value)


def _in_pass(source: _Source, walk: Json) -> _Source:
    return source.about(mode=walk["mode"], stamp=walk["stamp"], index=walk["index"])


def _report(source: _Source, snapshot: Json) -> None:
    findings = snapshot["findings"]
    for exhibit in filter(None, (finding["exhibit"] for finding in findings)):
        within = source.inside("exhibit", **{x: exhibit[x] for x in ("id", "part", "stamp")})
        _tensor(within, within.ask("open"))
    stepped = [finding for finding in findings if finding["has_step"]]
    if stepped and (tape := source.inside("tape").ask("open")):
        for finding in stepped:
            value = finding["exhibit"] and finding["exhibit"]["id"]
            within = _in_pass(source.inside("tape"), tape["passes"][0])
            _find_step(within, finding["node"], value)
        _tape(source.inside("tape"), tape)
    in_graph = any(x["node"] is not None and not x["has_step"] for x in findings)
    if in_graph and (graph := source.inside("graph").ask("open")):
        _graph(source.inside("graph"), graph)


def _placement(source: _Source, snapshot: Json) -> None:
    overview = snapshot["overview"]
    source.first(placement.ledger_pages(source.ask, overview), MAX_LEDGER_PAGES)
    source.ask("window", span=snapshot["window"]["span"])
    source.first(placement.windows(source.ask, snapshot["window"]), MAX_WINDOWS)
    for copy in source.first(range(overview["copies"]), MAX_INSPECTED):
        source.ask("locate", copy=copy)
    for node in source.first(range(overview["ops"]), MAX_INSPECTED):
        source.ask("locate", node=node)


def _function(source: _Source, snapshot: Json) -> None:
    source.ask("frozen")
    waiting: list[tuple[list[int], Json]] = [([], snapshot["program"])]
    for path, program in waiting:
        bodies: set[int] = set()
        for number, stage in reversed(list(enumerate(program["stages"]))):
            bodies |= _stage(
                source.inside("stage", path=path, stage=number), stage, program["folds"]
            )
        for body in source.first(sorted(bodies), MAX_BODIES + 1 - len(waiting)):
            if inner := source.ask("body", path=[*path, body]):
                waiting.append(([*path, body], inner))


def _stage(source: _Source, stage: Json, folds: Json) -> set[int]:
    """Gives the numbers of the bodies that it has met."""
    walk = unfolding.Walk(lambda wanted: source.ask("unfold", folds=wanted), MAX_ITERATIONS)
    boxes = {box["id"]: box for box in walk.boxes(folds)}
    if not walk.is_whole:
        source.collector.note_omission()
    for change, tally in stage["changes"].items():
        for op, count in tally["kinds"]:
            for at in source.first(range(count), MAX_CHANGED):
                source.ask("changed", change=change, op=op, at=at)
    bodies = set()
    for box in source.first(filter(has_details, boxes.values()), MAX_INSPECTED):
        found = source.ask("inspect", node=box.get("node"), value=box["value"]) or {}
        _tensor(source.about(id=box["value"]), found.get("constant"))
        bodies |= {body["number"] for body in found.get("bodies", [])}
    return bodies


def _monitor(source: _Source, snapshot: Json) -> None:
    pages = range(0, snapshot["page"]["total"], snapshot["page"]["size"])
    for page in range(len(pages) if len(pages) > 1 else 0):
        source.ask("poll", page=page, seen=None)


def _explorer(source: _Source, snapshot: Json) -> None:
    source = source.about(revision=snapshot["revision"])
    source.ask("code")
    for result, grid in enumerate(snapshot["results"] if snapshot["jacobian"] is None else []):
        for cell in range(math.prod(grid["shown"]) if grid["differentiable"] else 0):
            source.ask("row", result=result, cell=cell)


_BY_KIND: dict[str, Callable[[_Source, Json], None]] = {
    "tensor": _whole_tensor,
    "components": _whole_tensor,
    "comparison": _comparison,
    "graph": _graph,
    "function": _function,
    "tape": _tape,
    "placement": _placement,
    "report": _report,
    "monitor": _monitor,
    "explorer": _explorer,
}
