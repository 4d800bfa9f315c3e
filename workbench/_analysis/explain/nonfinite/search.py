"""Findings about NaN and infinity: one for each fault that reached a target or a gradient."""

import itertools
from collections.abc import Iterator

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Exhibit, Finding, Text
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._analysis.explain.nonfinite import diagnoses, elements
from workbench._analysis.explain.nonfinite.elements import Element
from workbench._analysis.explain.nonfinite.propagation import Fault, Propagation
from workbench._analysis.missing import why_missing
from workbench._recording.columns import Statistics
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.wording import Diagnosis

MAX_FINDINGS = 20
MAX_STEPS_TO_A_WHERE = 50


def search(graph: GraphIndex) -> Iterator[Finding]:
    if not graph.values.nonfinite.any() and not graph.gradients.nonfinite.any():
        return
    propagation = Propagation(graph)
    faults = dict(propagation.in_targets)
    affected: dict[object, list[int]] = {}
    written: dict[object, list[int]] = {}
    for source in (*graph.sources, *graph.inner_sources):
        for cause, fault in propagation.of_gradient(source).items():
            if graph.gradients.nonfinite[source] or graph.gradients.lost[source]:
                faults.setdefault(cause, fault)
                affected.setdefault(cause, []).append(source)
    for value in graph.updated:
        for cause, fault in propagation.of_value(value).items():
            if graph.table.update[fault.node] and cause not in faults:
                written.setdefault(cause, []).append(value)
    faults |= {cause: propagation.of_value(values[0])[cause] for cause, values in written.items()}
    faults = {x: fault for x, fault in faults.items() if not _is_in_doubt(graph, fault)} or faults

    if not faults:
        yield from itertools.islice(_in_weights(graph), 1)

    def time(cause: object) -> tuple[bool, int]:
        is_backward = faults[cause].how == "rule"
        return is_backward, -faults[cause].node if is_backward else faults[cause].node

    # Values that have grown too large are one cause, in however many ops they overflow.
    has_diverged = False
    for cause in sorted(faults, key=time)[:MAX_FINDINGS]:
        if cause in written:
            finding = _in_update(graph, faults[cause], written[cause])
        else:
            finding = _finding(graph, propagation, cause, faults[cause], affected.get(cause, []))
        diverges = finding._text.fix == diagnoses.DIVERGED
        if not (has_diverged and diverges):
            yield finding
        has_diverged |= diverges


def _is_in_doubt(graph: GraphIndex, fault: Fault) -> bool:
    """A tensor that is filled with NaN is usually a placeholder, and was overwritten."""
    is_filled = fault.how == "data" and graph.meaning_of(fault.value) is Meaning.FILL
    is_all_nan = graph.values.nans[fault.value] == graph.table.count[fault.value] > 1
    return fault.how == "unchecked" or bool(is_filled and is_all_nan)


def _in_weights(graph: GraphIndex) -> Iterator[Finding]:
    """A NaN in a weight is a fault even if it did no harm, as in a row that no token looked up."""
    for read in (graph.outputs[node][0] for node in sorted(graph.reads)):
        if graph.values.nans[read] and not _is_a_buffer(graph, read):
            for user in graph.users(read)[:1]:
                name = words.capitalized(graph.source_name(read))
                headline = f"{name} holds NaN, which has yet to spread."
                yield _where_it_stays(graph, Fault("variable", user, read), headline)


def _in_update(graph: GraphIndex, fault: Fault, weights: list[int]) -> Finding:
    """Of an optimiser's step that no later pass shows the harm of."""
    names = words.listed(map(graph.source_name, weights))
    return _where_it_stays(
        graph, fault, f"The update made {names} {_state(graph.values, weights)}."
    )


def _where_it_stays(graph: GraphIndex, fault: Fault, headline: str) -> Finding:
    lead, element, (detail, fix) = _diagnosed(graph, fault)
    text, index = Text(headline, lead, detail, fix), element and element.index
    return graph.finding("nonfinite", fault.node, text, Exhibit(fault.value), index=index)


def _finding(
    graph: GraphIndex, propagation: Propagation, cause: object, fault: Fault, sources: list[int]
) -> Finding:
    target = next((x for x in graph.targets if cause in propagation.of_value(x)), None)
    if target is None:
        names = list(dict.fromkeys(map(graph.source_name, sources)))
        headline = words.gradients_of(names, _state(graph.gradients, sources))
        path = propagation.path_to_gradient(cause, sources[0])
        reached = f"the gradient of {names[0]}"
    else:
        reached = graph.name(target) or "the target"
        headline = f"{words.capitalized(reached)} is {_state(graph.values, [target])}."
        path = propagation.path_to_value(cause, target)
    if fault.how == "unchecked":
        detail = "It began among values that were not kept, so the op cannot be named."
        text = Text(headline, "", detail, why_missing(graph.recording))
        return Finding("nonfinite", text)

    came_in = fault.how in ("data", "variable")
    node = graph.forward_of(graph.main_step(fault.node) if came_in else fault.node)
    path = path if fault.node in path else [fault.node, *path]
    lead, element, (detail, fix) = _diagnosed(graph, fault)
    if target is None and (hidden := _hidden(graph, fault, element)):
        detail, fix = f"{detail} {hidden.detail}", hidden.fix or fix
    if (repeats := propagation.repeats(cause, fault)) > 1 and fault.how != "variable":
        detail += f" This is the first of {repeats:,} times."
    route = graph.route(path)
    route = f"It reached {reached} by way of {route}." if "→" in route else ""
    text = Text(headline, lead, detail, fix, route)
    exhibit = _exhibit(graph, fault, element)
    return graph.finding(
        "nonfinite", node, text, exhibit, index=element and element.index, path=tuple(path)
    )


def _diagnosed(graph: GraphIndex, fault: Fault) -> tuple[str, Element | None, Diagnosis]:
    node, value, forward = fault.node, fault.value, graph.forward_of(fault.node)
    where, is_deviation = graph.where(forward), graph.called[node].meaning in diagnoses.DEVIATIONS
    if fault.is_in_hook:
        where = f"a gradient hook's {where}"
    if fault.how == "data" and is_deviation and _is_its_own(graph, fault):
        return f"It began in {where}", None, diagnoses.TOO_FEW_ELEMENTS
    if fault.how in ("data", "variable"):
        return f"It came in at {where}", *_brought_in(graph, fault)
    element = (elements.in_rule if fault.how == "rule" else elements.in_result)(graph, node, value)
    if fault.how != "rule" and forward != node:
        # An outer tape, or a recording, holds a rule as ops. The user knows only their own op.
        element = element and elements.at(graph, forward, element.index)
        node, value = forward, graph.outputs[node][0]
    failure = diagnoses.Failure(graph, node, value, element)
    if graph.table.update[node]:
        return f"It began in the optimiser's {where}", element, failure.in_update()
    if fault.how == "rule" or forward != fault.node:
        return f"It began in the backward pass of {where}", element, failure.in_backward_pass()
    diagnosis = failure.of_a_mask() if fault.how == "unmasked" else failure.in_forward_pass()
    return f"It began in {where}", element, diagnosis


def _is_its_own(graph: GraphIndex, fault: Fault) -> bool:
    """Whether the bad constant was made inside the op that uses it."""
    around = graph.recording.nodes[fault.node].scope
    return bool(around) and graph.recording.values[fault.value].scope == around[-1].id


def _brought_in(graph: GraphIndex, fault: Fault) -> tuple[Element | None, Diagnosis]:
    value, api = fault.value, graph.dialect(fault.node).api
    if not graph.values.nonfinite[value]:
        detail = f"The `{api.seeds}` for this result were not finite."
        return None, Diagnosis(detail, "Check what they were computed from.")
    summary, count = graph.recording.summary(value), graph.table.count[value]
    assert summary is not None
    assert summary.first_nonfinite is not None
    name = graph.name(value) or (f"a {api.parameter}" if fault.how == "variable" else "its input")
    state = _state(graph.values, [value])
    detail = f"{words.element(summary.first_nonfinite, name)} was already {state}"
    if count > 1:
        detail += f" ({summary.nans + summary.infs:,} of {count:,} elements)"
    if fault.how == "variable" and _is_a_buffer(graph, value):
        fix = "An earlier batch put it there, unless it was loaded so. Reset it, or load it again."
    elif fault.how == "variable":
        fix = (
            "An earlier update put it there, often through too high a learning rate, unless it was "
            f"loaded so. Start again under `{api.monitor}`, which explains the first step that "
            "goes wrong."
        )
    else:
        fix = (
            "It is in the data, or was made by an op that was not recorded. Drop or fill those "
            f"elements first, with `{api.isfinite}` or `{api.nan_to_num}`."
        )
    return Element(summary.first_nonfinite, float("nan")), Diagnosis(f"{detail}.", fix)


def _is_a_buffer(graph: GraphIndex, read: int) -> bool:
    return graph.recording.values[graph.inputs[graph.producer[read]][0]].note == "buffer"


def _hidden(graph: GraphIndex, fault: Fault, element: Element | None) -> Diagnosis | None:
    """Why the target is finite all the same."""
    nonfinite = graph.values.nonfinite
    if fault.how == "rule":
        if element is None or element.seed != 0:
            return None
        nearby = itertools.islice(graph.downstream(fault.node), MAX_STEPS_TO_A_WHERE)
        hiders = (x for x in nearby if graph.called[x].meaning is Meaning.WHERE)
    elif not nonfinite[fault.value]:  # It came in with the seeds of the pass.
        return None
    else:
        carriers = graph.downstream(fault.node, lambda value: bool(nonfinite[value]))
        candidates = itertools.chain([fault.node], carriers)
        hiders = (x for x in candidates if not nonfinite[graph.outputs[x]].any())
    reached = (x for x in hiders if graph.gradients.exists[graph.outputs[x]].any())
    if (node := next(reached, None)) is None:
        return None
    place, called, where = graph.site(node).place, graph.called[node], graph.dialect(node).api.where
    if called.meaning is not Meaning.WHERE:
        return Diagnosis(
            f"The {called.name} at {place} keeps it out of the target, but not out of the "
            "backward pass.",
            "",
        )
    return Diagnosis(
        f"That element is in the unselected branch of the `{called.name}` at {place}. Its gradient "
        "is 0, but the backward pass still multiplies that by the slope.",
        "Make the branch safe before it is computed, with a second `where`: "
        f"`{where}(ok, f({where}(ok, x, 1.0)), other)`.",
    )


def _exhibit(graph: GraphIndex, fault: Fault, element: Element | None) -> Exhibit:
    """Where it can, the input that holds the offending element."""
    node, values = graph.forward_of(fault.node), graph.recording.values
    if element and element.operands:
        shape = values[graph.outputs[node][0]].shape
        divisors = graph.operands(node, "divisor") if graph.meaning[node] is Meaning.DIVIDE else []
        candidates = (*divisors, *graph.inputs[node], graph.outputs[node][0])
        return Exhibit(next(x for x in candidates if values[x].shape == shape))
    if fault.how == "rule" and fault.value in graph.undelivered:
        return Exhibit(graph.undelivered[fault.value])
    return Exhibit(fault.value, "gradient" if fault.how == "rule" else "value")


def _state(statistics: Statistics, values: list[int]) -> str:
    if statistics.nans[values].any():
        return "NaN"
    return "infinite" if statistics.infs[values].any() else "likely to be NaN"
