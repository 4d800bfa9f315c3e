"""`explain`: runs the searches over a recording, and puts root causes first."""

import math
import sys
from collections.abc import Iterator, Mapping

from workbench import _core
from workbench._analysis.explain import blocked, disconnected, nonfinite, overlap, routing, units
from workbench._analysis.explain.findings import Finding, Report
from workbench._analysis.explain.gains import Gains
from workbench._analysis.explain.layers import Layers
from workbench._analysis.explain.names import learn_names
from workbench._analysis.explain.survey import Survey
from workbench._analysis.explain.words import counted, listed
from workbench._analysis.tensor.tiles import brief
from workbench._autodiff.tape import GradientTape
from workbench._devices.placement import devices
from workbench._recording.recording import NOT_RUN, Recording
from workbench._recording.statistics import Summary

_EMPTY_TAPE = (
    "A tape records the ops inside its `with` block that use a trainable Variable or a tensor "
    "given to `tape.watch`."
)
_EMPTY_RECORDING = (
    "A recording holds the `wb` ops that its own thread runs inside its block, and not those of "
    "NumPy or PyTorch."
)


def explain(tape_or_recording: GradientTape | Recording) -> Report:
    """Why a gradient is NaN, None, vanishing or exploding, and which units are dead or saturated.

    It reads what the tape kept, so call it after `tape.gradient`; nothing needs to be switched on
    beforehand. The result is a sequence of findings, root causes first, and displays as a report.
    """
    given = tape_or_recording
    recording = given.recording if isinstance(given, GradientTape) else given
    if not isinstance(recording, Recording):
        raise TypeError(
            f"explain: expected a GradientTape or a Recording, got {type(given).__name__}"
        )
    if not recording.origin.has_run:
        raise TypeError(f"explain: {NOT_RUN}")
    return report_on(recording, learn_names(recording, sys._getframe(1)))


def report_on(
    recording: Recording,
    names: Mapping[int, str] | None = None,
    gradients: Mapping[int, Summary] | None = None,
) -> Report:
    """`gradients` has, by the position of a variable, what is known beyond the recording."""

    def run() -> Report:
        if not recording.is_settled():
            _core.drain_queues()  # An op that is still queued may yet fail.
        survey = Survey(recording, names or {})
        for variable, figures in (gradients or {}).items():
            survey.learn_gradient(variable, figures)
        findings = _findings(survey)
        return Report(recording, findings, _headline(survey, findings), _unchecked(survey))

    return _core.unobserved(run)


def _findings(survey: Survey) -> list[Finding]:
    layers = Layers(survey)
    gains = Gains(survey, layers)
    spoilt = overlap.without_second_half_of_softmax(survey, [*nonfinite.search(survey)])
    spoilt, exploding = overlap.fold_growth_into_overflow(survey, spoilt, [*gains.exploding()])
    stuck = [*units.dead(survey, layers), *units.saturated(survey, layers)]
    faded = overlap.not_due_to(survey, stuck, [*blocked.search(survey, layers), *gains.vanishing()])
    return [*spoilt, *disconnected.search(survey), *exploding, *stuck, *faded]


def _headline(survey: Survey, findings: list[Finding]) -> str:
    if findings:
        order = ", root causes first" if len(findings) > 1 else ""
        return f"{counted(len(findings), 'finding')} in {_extent(survey)}{order}."
    if not survey.ops:
        holder = survey.recording.origin.noun
        return f"Nothing was seen: the {holder} holds no ops, so nothing was checked."
    checks = ["NaN and infinity"]
    checks += ["disconnected sources"] if survey.requests else []
    checks += ["vanishing and exploding gradients"] if survey.has_backward_pass else []
    checked = ", for ".join(checks)
    return (
        f"Nothing wrong was found in {_extent(survey)}. The check was for {checked}, and for dead "
        f"and saturated units.{_idle_experts(survey)}"
    )


def _idle_experts(survey: Survey) -> str:
    idle = [source for asked in survey.requests for source in routing.idle_sources(survey, asked)]
    if not idle:
        return ""
    names = listed(survey.name_of_source(source) or "an unnamed source" for source in idle)
    return f" No sample was routed to {names}, so no gradient was due there."


def _extent(survey: Survey) -> str:
    ops = counted(len(survey.ops), "op")
    whose = "its" if len(survey.ops) == 1 else "their"
    whole = f"{ops} and {whose} gradients" if survey.has_backward_pass else ops
    is_partial = survey.values.lost.any() or survey.gradients.lost.any()
    return f"what was kept of {whole}" if is_partial else whole


def _unchecked(survey: Survey) -> str | None:
    if not survey.ops:
        return _EMPTY_TAPE if survey.recording.origin.is_selective else _EMPTY_RECORDING
    # What a queued op failed to give was never there to be kept.
    is_spoilt = any(survey.recording.nodes[node].outputs for node in survey.table.failed.tolist())
    notes = [] if is_spoilt else [*_past_the_budget(survey)]
    if survey.recording.dropped:
        notes.append(
            f"The last {counted(survey.recording.dropped, 'op')} came after the recording was "
            "full. Record a shorter stretch."
        )
    for node in survey.table.failed[:1].tolist():
        error = survey.recording.nodes[node].error
        notes.append(f"An op raised at {survey.site(node).place} ({error}), and gave no result.")
    if not survey.has_backward_pass:
        if not survey.requests:
            notes.append("No gradient has been asked for yet, so only the values were checked.")
        elif any(x.standing == "connected" for asked in survey.requests for x in asked.sources):
            notes.append(
                "A Jacobian keeps no gradients, so only the values were checked. Call `gradient` "
                "to have those checked too."
            )
    return " ".join(notes) or None


def _absent_workers(survey: Survey) -> list[str]:
    """Of those that the recording used."""
    used = {name for name in survey.table.devices if name.startswith("worker:")}
    absent = used - set(map(str, devices())) if used else used
    return sorted({name.partition("/")[0] for name in absent})


def _past_the_budget(survey: Survey) -> Iterator[str]:
    recording = survey.recording
    parts = {"value": survey.values, "gradient": survey.gradients}
    missing = {name: x.exists & ~x.kept for name, x in parts.items()}
    if not (counts := [counted(x.sum(), name) for name, x in missing.items() if x.any()]):
        return
    nodes = survey.making(missing["value"]).nonzero()[0]
    start = f", from {survey.site(nodes[0]).place} on" if nodes.size else ""
    if any(x.lost.any() for x in parts.values()):
        yield f"Not checked: {' and '.join(counts)} that were not kept{start}."
    else:
        yield f"Only summaries were kept of {' and '.join(counts)}{start}, so no element was read."

    sizes = survey.table.nbytes + _core.KEPT_OVERHEAD
    needed = 2 * max(int(sizes[x.exists].sum()) for x in parts.values())
    if absent := _absent_workers(survey):
        yield f"What was on {' and '.join(absent)} is out of reach."
    elif needed <= recording.budget:
        yield "Newer tapes have taken the room. Run it again, and explain it at once."
    else:
        call = "wb.GradientTape" if recording.origin.is_selective else "wb.record"
        budget = recording.budget
        amount = counted(budget, "byte") if budget < 2**20 else f"{brief(budget / 2**20)} MiB"
        yield (
            f"The budget is {amount}; "
            f"`{call}(budget={math.ceil(needed / 2**20)} * 2**20)` keeps everything."
        )
