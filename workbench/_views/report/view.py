"""The view of what `explain` found: its snapshot, and what it asks for later."""

import weakref

import numpy as np

from workbench._adapters.dialects import describe
from workbench._analysis.explain.findings import Digests, Exhibit, Finding, Report, is_current
from workbench._analysis.missing import why_missing
from workbench._core import Tensor
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Part, Value
from workbench._views.base import places, registry
from workbench._views.base.dispatch import shows
from workbench._views.base.methods import Embedded, Handlers, Reply, bound
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError, encoded_size, one_line, shorten
from workbench._views.base.view import View
from workbench._views.graph import view as graph
from workbench._views.report import picture, schema
from workbench._views.report.schema import ReportSnapshot
from workbench._views.tape import view as tape
from workbench._views.tensor import view as tensor
from workbench._views.tensor.schema import TensorSnapshot

SNAPSHOT_BYTES = 45_000  # the PNG and the text need room too
MAX_FINDINGS = 30
MAX_SENTENCE_LENGTH = 600
CHART_STRETCHES = 100
PREVIEW_TILE_BYTES = 8_000
# The steps of a longer tape would not fit, and finding that out would take a while.
MAX_OPS_SAVED = 40

OUTDATED = "The tape has since run another pass, or made room for newer tapes; explain it again."


@shows(Report)
class ReportView(View):
    """Findings, each of which opens at its op and at its element."""

    _picture = staticmethod(picture.draw)

    def __init__(self, report: Report) -> None:
        self._report = report

    def __repr__(self) -> str:
        return repr(self._report)

    def _snapshot(self) -> ReportSnapshot:
        # A report is often dropped once displayed, while its tape lives on.
        recording = weakref.ref(self._report._recording)
        output_id = registry.register(recording, bound(HANDLERS, self._report._digests))
        return snapshot(self._report, output_id)


def snapshot(report: Report, output_id: str) -> ReportSnapshot:
    """The room goes to the words first, then to the tensors, and then to the tape's steps."""
    recording = report._recording
    findings: list[schema.Finding] = []
    made: ReportSnapshot = {
        "kind": "report",
        "id": output_id,
        "recording": recording.key,
        "headline": report._headline,
        "unchecked": report.unchecked and shorten(report.unchecked, MAX_SENTENCE_LENGTH),
        "count": len(report),
        "findings": findings,
    }
    room = SNAPSHOT_BYTES - encoded_size(made)

    def fits(part: object) -> bool:
        nonlocal room
        if (size := encoded_size([part])) <= room:
            room -= size
            return True
        return False

    for finding in report[:MAX_FINDINGS]:
        if not fits(encoded := _encode(report, finding)):
            break
        findings.append(encoded)

    exhibits = [finding["exhibit"] for finding in findings if finding["exhibit"]]
    exhibits = [x for x in exhibits if _is_as_explained(recording, x["part"], x["id"], x["stamp"])]
    for position, exhibit in enumerate(exhibits):
        share = room // (2 * (len(exhibits) - position))
        tile_bytes = max(min(share, PREVIEW_TILE_BYTES), graph.SMALLEST_PREVIEW_BYTES)
        kept = recording.kept(exhibit["part"], exhibit["id"])
        saved = None if kept is None else tensor.snapshot(kept, tile_bytes=tile_bytes)
        if saved and fits({"saved": saved}):
            exhibit["saved"] = saved

    wants_steps = any(finding["has_step"] for finding in findings)
    if (
        wants_steps
        and len(recording.nodes) <= MAX_OPS_SAVED
        and is_current(recording, report._digests)
        and fits({"tape": (steps := tape.snapshot(recording))})
    ):
        made["tape"] = steps
    return made


def _encode(report: Report, finding: Finding) -> schema.Finding:
    recording = report._recording
    headline, lead, detail, fix, route = (shorten(x, MAX_SENTENCE_LENGTH) for x in finding._text)
    site, exhibit = finding._site, finding._exhibit
    node = None if finding.node is None else recording.nodes[finding.node]
    return {
        "kind": finding.kind,
        "headline": headline,
        "lead": lead,
        "detail": detail,
        "fix": fix,
        "route": route,
        "op": one_line(describe(node.op).name, 40) if node else None,
        "called": finding.op and one_line(finding.op, 40),
        "place": places.place(recording, site) if site.file else None,
        "node": finding.node,
        "has_step": node is not None and _has_step(recording, node),
        "exhibit": exhibit and _describe(report, exhibit, node, finding.index or ()),
        "chart": _chart(finding) if finding.gains else None,
    }


def _has_step(recording: Recording, node: Node) -> bool:
    """Whether a gradient went back through an op. One that cuts the path gets none, or keeps it."""
    values = recording.values
    return all(any(values[x].has_gradient for x in ends) for ends in (node.inputs, node.outputs))


def _describe(
    report: Report, exhibit: Exhibit, node: Node | None, index: tuple[int, ...]
) -> schema.Exhibit:
    value = report._recording.values[exhibit.value]
    fits = len(index) == len(value.shape) and np.less(index, value.shape).all()
    is_input, is_result = (node and value.id in node.inputs), (node and value.id in node.outputs)
    name = value.name or _variable_name(report._recording, value)
    return {
        "id": value.id,
        "part": exhibit.part,
        "stamp": report._digests[value.id],
        "name": name and one_line(name, 80),
        "role": "input" if is_input else "result" if is_result else None,
        "index": list(map(int, index)) if index and fits else None,
    }


def _variable_name(recording: Recording, value: Value) -> str | None:
    """That of the variable which the value is a read of, if it is one."""
    maker = None if value.producer is None else recording.nodes[value.producer]
    is_read = maker is not None and describe(maker.op).meaning is Meaning.READ
    return recording.values[maker.inputs[0]].name if maker and is_read else None


def _is_as_explained(recording: Recording, part: Part, id: int, stamp: int) -> bool:
    return part == "value" or is_current(recording, {id: stamp})


def _chart(finding: Finding) -> schema.Gains:
    """For each factor, the product of its gains so far along the path, as a power of ten."""
    powers = np.log10(np.maximum(finding.gains, 1e-300))
    stops = np.unique(np.linspace(0, len(powers), CHART_STRETCHES + 1).round().astype(int))
    factors = np.array(finding._factors)
    running = {
        factor: np.append(0, np.where(factors == factor, powers, 0).cumsum())[stops].round(3)
        for factor in dict.fromkeys(finding._factors)
    }
    shares = {factor: line.tolist() for factor, line in running.items() if line.any()}
    return {"stops": stops.tolist(), "shares": shares}


def _exhibit(_: Digests, recording: Recording, /, part: Part, id: int, stamp: int) -> Tensor:
    if not _is_as_explained(recording, part, id, stamp):
        raise UnavailableError(OUTDATED)
    if (kept := recording.kept(part, id)) is None:
        raise UnavailableError(f"This {part} was not kept. {why_missing(recording)}")
    return kept


def _open_exhibit(kept: Tensor, /) -> Reply[TensorSnapshot]:
    return Reply(tensor.snapshot(kept))


def _as_explained(digests: Digests, recording: Recording, /) -> Recording:
    if not is_current(recording, digests):
        raise UnavailableError(OUTDATED)
    return recording


EXHIBIT_HANDLERS: Handlers = {"open": _open_exhibit, **tensor.HANDLERS}
HANDLERS: Handlers = {
    "exhibit": Embedded(EXHIBIT_HANDLERS, _exhibit),
    "tape": Embedded(tape.HANDLERS, _as_explained),
    "graph": Embedded(graph.HANDLERS, _as_explained),
}


@prefetches("report")
def _prefetch(page: Prefetcher, made: ReportSnapshot) -> None:
    findings = made["findings"]
    for exhibit in filter(None, (finding["exhibit"] for finding in findings)):
        within = page.embedded(
            "exhibit", id=exhibit["id"], part=exhibit["part"], stamp=exhibit["stamp"]
        )
        tensor.prefetch(within, within.fetch("open"))
    in_tape, in_graph = page.embedded("tape"), page.embedded("graph")
    with_steps = [finding for finding in findings if finding["has_step"]]
    if with_steps and (opened := in_tape.fetch("open")):
        for finding in with_steps:
            value = finding["exhibit"] and finding["exhibit"]["id"]
            tape.prefetch_pick(in_tape, opened["passes"][0], finding["node"], value)
        tape.prefetch(in_tape, opened)
    needs_graph = any(x["node"] is not None and not x["has_step"] for x in findings)
    if needs_graph and (opened := in_graph.fetch("open")):
        graph.prefetch(in_graph, opened)
