"""The function view's snapshot, and what it asks for later."""

import weakref
from typing import NamedTuple

from workbench._analysis.function.stages import Stage
from workbench._core import Tensor
from workbench._function.function import AnyFunction
from workbench._function.graph import Graph
from workbench._function.history import History
from workbench._views.base import registry
from workbench._views.base.cache import RecentCache
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Embedded, Handlers, Reply, forwarded
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError, encoded_size, one_line
from workbench._views.base.view import View
from workbench._views.function import boxes, details, picture, schema
from workbench._views.function.program import program
from workbench._views.function.schema import FunctionSnapshot
from workbench._views.graph.folds import showing
from workbench._views.graph.matches import match
from workbench._views.graph.schema import Change, Folds, Match, Unfolded
from workbench._views.graph.unfolding import unfold_all
from workbench._views.graph.view import SNAPSHOT_BYTES
from workbench._views.tensor import view

FROZEN_BYTES, MAX_FROZEN = 4_000, 2_000
MAX_STAGES = 2  # One of 100,000 ops takes about 100 MB.
MAX_PREFETCHED_BODIES, MAX_PREFETCHED_CHANGES = 32, 12
MAX_PREFETCHED_ITERATIONS = 12  # With no values to differ in, those of a traced loop look alike.


@shows(AnyFunction | Graph, "graph", is_default=True)
class FunctionView(View):
    """The graph of a traced function at each stage, with what each pass removed or fused."""

    _picture = staticmethod(picture.draw)

    def __init__(self, subject: AnyFunction | Graph) -> None:
        self._history: History | None
        if isinstance(subject, Graph):
            self._history, self._stage, self._traces = subject._history, subject._stage, 1
            self._name = subject._history.name
        else:
            self._history, self._stage = subject._latest(), len(subject.passes)
            self._name, self._traces = subject._name, subject.trace_count
        self._text = repr(subject)

    def __repr__(self) -> str:
        return self._text

    def _snapshot(self) -> FunctionSnapshot:
        name = one_line(self._name, 80)
        made = FunctionSnapshot(
            kind="function", id=None, name=name, traces=self._traces, program=None
        )
        if (history := self._history) is None:
            return made
        made |= {"id": registry.register(weakref.ref(history), HANDLERS)}
        if history.rerun_reason is not None:
            made["rerun_reason"] = one_line(history.rerun_reason, 200)
        made |= {"frozen": _first_frozen(history), "frozen_count": len(history.frozen)}
        made["program"] = program(history, self._stage, SNAPSHOT_BYTES - encoded_size(made))
        return made


def _frozen_rows(history: History) -> list[schema.Frozen]:
    rows = list(history.frozen.items())[:MAX_FROZEN]
    return [schema.Frozen(one_line(name, 80), one_line(text, 80)) for name, text in rows]


def _first_frozen(history: History) -> list[schema.Frozen]:
    rows = _frozen_rows(history)
    while encoded_size(rows) > FROZEN_BYTES:
        del rows[len(rows) * 3 // 4 :]
    return rows


_stages: RecentCache[History, Stage] = RecentCache(MAX_STAGES)


def _body_at(history: History, path: list[int]) -> History:
    for number in path:
        history = list(history.met)[number]
    return history


class _Staged(NamedTuple):
    history: History
    stage: Stage


def _stage(history: History, /, path: list[int], stage: int) -> _Staged:
    body = _body_at(history, path)
    found = _stages.get(body, lambda x: x.number == stage, lambda: Stage.of(body, stage))
    return _Staged(body, found)


def _frozen(history: History, /) -> Reply[schema.FrozenRows]:
    return Reply({"rows": _frozen_rows(history)})


def _body(history: History, /, path: list[int]) -> Reply[schema.Program]:
    body = _body_at(history, path)
    return Reply(program(body, len(body.passes), SNAPSHOT_BYTES))


def _unfold(
    of: _Staged, /, folds: Folds, node: int | None = None, value: int | None = None
) -> Reply[Unfolded]:
    graph = boxes.structure(of.stage, showing(of.stage.outline, folds, node, value))
    return Reply({"graph": graph, "node": node})


def _search(of: _Staged, /, overlay: bool, text: str, at: int) -> Reply[Match]:
    return Reply(match(of.stage, of.stage.outline, text, at))


def _changed(of: _Staged, /, change: Change, op: str, at: int) -> Reply[schema.Changed]:
    found = of.stage.changed(change, op)
    return Reply({"node": int(found[at % len(found)]) if len(found) else None})


def _inspect(of: _Staged, /, node: int | None, value: int) -> Reply[schema.Details]:
    if node is None:
        return Reply(details.of_constant(of.stage, value, view.SNAPSHOT_TILE_BYTES))
    return Reply(details.of_node(of.history, of.stage, node))


def _constant(of: _Staged, /, id: int) -> Tensor:
    if (found := of.stage.value(id)) is None:
        raise UnavailableError("This constant is too large to be kept for looking at.")
    return found


STAGE_HANDLERS: Handlers = {
    **forwarded(_constant, view.HANDLERS),
    "unfold": _unfold,
    "search": _search,
    "changed": _changed,
    "inspect": _inspect,
}
HANDLERS: Handlers = {
    "stage": Embedded(STAGE_HANDLERS, _stage),
    "body": _body,
    "frozen": _frozen,
}


@prefetches("function")
def _prefetch(page: Prefetcher, made: FunctionSnapshot) -> None:
    page.fetch("frozen")
    queue = [(list[int](), made["program"])] if made["program"] else []
    for path, outer in queue:
        bodies: set[int] = set()
        for number, stage in reversed(list(enumerate(outer["stages"]))):
            within = page.embedded("stage", path=path, stage=number)
            bodies |= _prefetch_stage(within, stage, outer["folds"])
        for body in page.take(sorted(bodies), MAX_PREFETCHED_BODIES + 1 - len(queue)):
            if inner := page.fetch("body", path=[*path, body]):
                queue.append(([*path, body], inner))


def _prefetch_stage(page: Prefetcher, stage: schema.Stage, folds: Folds) -> set[int]:
    """Gives the numbers of the bodies that it met."""
    drawn = unfold_all(page, folds, MAX_PREFETCHED_ITERATIONS)
    for change, tally in stage["changes"].items():
        for op, count in tally["kinds"]:
            for at in page.take(range(count), MAX_PREFETCHED_CHANGES):
                page.fetch("changed", change=change, op=op, at=at)
    bodies = set()
    for box in page.take(filter(details.has_details, drawn.values())):
        found = page.fetch("inspect", node=box.get("node"), value=box["value"]) or {}
        view.prefetch(page.with_args(id=box["value"]), found.get("constant"))
        bodies |= {body["number"] for body in found.get("bodies", [])}
    return bodies
