"""Findings about NaN and infinity: one for each origin that reached a target or a gradient."""

import itertools
from collections.abc import Iterator

from workbench._analysis.explain import classics, elements, words
from workbench._analysis.explain.elements import Spot
from workbench._analysis.explain.findings import Diagnosis, Exhibit, Finding, Text
from workbench._analysis.explain.spread import Origin, Spread
from workbench._analysis.explain.survey import Survey
from workbench._recording.columns import Statistics

MAX_FINDINGS = 20
MAX_STEPS_TO_A_WHERE = 50


def search(survey: Survey) -> Iterator[Finding]:
    if not survey.values.nonfinite.any() and not survey.gradients.nonfinite.any():
        return
    spread = Spread(survey)
    origins = dict(spread.in_targets)
    spoilt: dict[object, list[int]] = {}
    for source in (*survey.sources, *survey.inner_sources):
        for cause, origin in spread.of_gradient(source).items():
            if survey.gradients.nonfinite[source] or survey.gradients.lost[source]:
                origins.setdefault(cause, origin)
                spoilt.setdefault(cause, []).append(source)
    if len(origins) > 1:
        origins.pop("unchecked", None)

    def time(cause: object) -> tuple[bool, int]:
        is_backward = origins[cause].how == "rule"
        return is_backward, -origins[cause].node if is_backward else origins[cause].node

    has_run_away = False
    for cause in sorted(origins, key=time)[:MAX_FINDINGS]:
        finding = _finding(survey, spread, cause, origins[cause], spoilt.get(cause, []))
        if not (has_run_away and is_runaway(finding)):
            yield finding
        has_run_away |= is_runaway(finding)


def is_runaway(finding: Finding) -> bool:
    """Values that have grown too large are one cause, in however many ops they overflow."""
    return finding._text.fix == classics.RUNAWAY


def _finding(
    survey: Survey, spread: Spread, cause: object, origin: Origin, sources: list[int]
) -> Finding:
    target = next((x for x in survey.targets if cause in spread.of_value(x)), None)
    if target is None:
        names = list(dict.fromkeys(map(survey.source_name, sources)))
        headline = words.gradients_of(names, _state(survey.gradients, sources))
        path = spread.path_to_gradient(cause, sources[0])
        reached = f"the gradient of {names[0]}"
    else:
        reached = survey.target_name(target)
        headline = f"{words.capitalized(reached)} is {_state(survey.values, [target])}."
        path = spread.path_to_value(cause, target)
    if origin.how == "unchecked":
        detail = "It began among values that were not kept, so the op cannot be named."
        return Finding(
            "nonfinite", Text(headline, "", detail, "Raise the budget and run it again.")
        )

    node = survey.author(origin.node)
    path = path if origin.node in path else [origin.node, *path]
    lead, spot, (detail, fix) = _diagnosed(survey, origin)
    if target is None and (hidden := _hidden(survey, origin, spot)):
        detail, fix = f"{detail} {hidden.detail}", hidden.fix or fix
    if (repeats := spread.repeats(cause, origin)) > 1 and origin.how != "variable":
        detail += f" This is the first of {repeats:,} times."
    route = survey.route(path)
    route = f"It reached {reached} by way of {route}." if "→" in route else ""
    text = Text(headline, lead, detail, fix, route)
    exhibit = _exhibit(survey, origin, spot)
    return survey.finding(
        "nonfinite", node, text, exhibit, index=spot and spot.index, path=tuple(path)
    )


def _diagnosed(survey: Survey, origin: Origin) -> tuple[str, Spot | None, Diagnosis]:
    node, value = origin.node, origin.value
    where = survey.where(survey.author(node))
    if (
        origin.how == "data"
        and survey.called[node] in ("var", "std")
        and _is_its_own(survey, origin)
    ):
        return f"It began in {where}", None, classics.TOO_FEW_ELEMENTS
    if origin.how in ("data", "variable"):
        return f"It came in at {where}", *_brought_in(survey, origin)
    if origin.how == "rule":
        spot = elements.in_rule(survey, node, value)
        diagnosis = classics.in_backward_pass(survey, node, value, spot)
        return f"It began in the backward pass of {where}", spot, diagnosis
    spot = elements.in_result(survey, node, value)
    if survey.author(node) != node:
        return f"It began in the backward pass of {where}", *_in_recorded_rule(survey, node, spot)
    if origin.how == "unmasked":
        return f"It began in {where}", spot, classics.of_a_mask(survey, node, spot)
    return f"It began in {where}", spot, classics.in_forward_pass(survey, node, value, spot)


def _is_its_own(survey: Survey, origin: Origin) -> bool:
    """Whether the bad constant was made inside the op that uses it."""
    around = survey.recording.nodes[origin.node].scope
    return bool(around) and survey.recording.values[origin.value].scope == around[-1].id


def _in_recorded_rule(
    survey: Survey, node: int, spot: Spot | None
) -> tuple[Spot | None, Diagnosis]:
    """An outer tape, or a recording, holds a rule as ops. The user knows only the op they wrote."""
    author = survey.author(node)
    there = spot and elements.at(survey, author, spot.index)
    return there, classics.in_backward_pass(survey, author, survey.outputs[node][0], there)


def _brought_in(survey: Survey, origin: Origin) -> tuple[Spot | None, Diagnosis]:
    value = origin.value
    if not survey.values.nonfinite[value]:
        detail = "The `output_gradients` for this result were not finite."
        return None, Diagnosis(detail, "Check what they were computed from.")
    summary, count = survey.recording.summary(value), survey.table.count[value]
    assert summary is not None
    assert summary.first_nonfinite is not None
    name = survey.name(value) or ("a Variable" if origin.how == "variable" else "its input")
    state = _state(survey.values, [value])
    detail = f"{words.element(summary.first_nonfinite, name)} was already {state}"
    if count > 1:
        detail += f" ({summary.nans + summary.infs:,} of {count:,} elements)"
    if origin.how == "variable":
        fix = (
            "An earlier update put it there, often through too high a learning rate. Start again "
            "under `wb.monitor`, which explains the first step that goes wrong."
        )
    else:
        fix = (
            "It is in the data, or was computed before anything watched came into it. Drop or fill "
            "those elements first, with `wb.isfinite` or `wb.nan_to_num`."
        )
    return Spot(summary.first_nonfinite, float("nan")), Diagnosis(f"{detail}.", fix)


def _hidden(survey: Survey, origin: Origin, spot: Spot | None) -> Diagnosis | None:
    """Why the target is finite all the same."""
    nonfinite = survey.values.nonfinite
    if origin.how == "rule":
        if spot is None or spot.seed != 0:
            return None
        nearby = itertools.islice(survey.downstream(origin.node), MAX_STEPS_TO_A_WHERE)
        hiders = (x for x in nearby if survey.called[x] == "where" and _has_gradient(survey, x))
    elif not nonfinite[origin.value]:  # It came in with `output_gradients`.
        return None
    else:
        carriers = survey.downstream(origin.node, lambda value: bool(nonfinite[value]))
        hiders = (
            x
            for x in itertools.chain([origin.node], carriers)
            if _has_gradient(survey, x) and not nonfinite[survey.outputs[x]].any()
        )
    if (node := next(hiders, None)) is None:
        return None
    place = survey.site(node).place
    if survey.called[node] != "where":
        return Diagnosis(
            f"The {survey.called[node]} at {place} keeps it out of the target, but not out of the "
            "backward pass.",
            "",
        )
    return Diagnosis(
        f"That element is in the unselected branch of the `where` at {place}. Its gradient is 0, "
        "but the backward pass still multiplies that by the slope.",
        "Make the branch safe before it is computed, with a second `where`: "
        "`wb.where(ok, f(wb.where(ok, x, 1.0)), other)`.",
    )


def _has_gradient(survey: Survey, node: int) -> bool:
    return any(survey.has_gradient[output] for output in survey.outputs[node])


def _exhibit(survey: Survey, origin: Origin, spot: Spot | None) -> Exhibit:
    """Where it can, the input that holds the offending element."""
    node, values = survey.author(origin.node), survey.recording.values
    if spot and spot.operands:
        shape = values[survey.outputs[node][0]].shape
        fitting = [x for x in survey.inputs[node] if values[x].shape == shape]
        is_divisor = survey.ops[node] == "divide"
        return Exhibit((fitting or survey.outputs[node])[-1 if is_divisor else 0])
    return Exhibit(origin.value, "gradient" if origin.how == "rule" else "value")


def _state(figures: Statistics, values: list[int]) -> str:
    if figures.nans[values].any():
        return "NaN"
    return "infinite" if figures.infs[values].any() else "likely to be NaN"
