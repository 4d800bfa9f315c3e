"""Paths that are connected but carry nothing: the op at which a gradient became all zeros."""

from collections.abc import Iterator

import numpy as np

from workbench._analysis.explain import routing, words
from workbench._analysis.explain.findings import Diagnosis, Exhibit, Finding, Text
from workbench._analysis.explain.layers import PRODUCTS, Layers
from workbench._analysis.explain.survey import Survey

_STAIRS = ("round", "floor", "ceil", "trunc", "sign", "floor_divide")


def search(survey: Survey, layers: Layers) -> Iterator[Finding]:
    figures = survey.gradients
    is_zero = figures.known & (figures.zeros == survey.table.count) & (survey.table.count > 0)
    starved = [source for source in survey.sources if is_zero[source]]
    if not starved:
        return
    # A rule may also give no gradient at all, which stands for zeros.
    is_empty = (is_zero | ~figures.exists).tolist()
    behind = {source: 1 << bit for bit, source in enumerate(starved)}
    """By value, the starved sources that it was made from through zeros alone, as bits."""
    blockers: dict[object, tuple[int, Diagnosis, int]] = {}
    for node in np.flatnonzero(~survey.table.backward).tolist():
        sources = 0
        for value in survey.inputs[node]:
            sources |= behind.get(value, 0)
        if not sources:
            continue
        if all(is_empty[output] for output in survey.outputs[node]):
            behind |= dict.fromkeys(survey.outputs[node], sources)
        elif diagnosis := _diagnosis(survey, layers, node, is_empty):
            first, diagnosis, earlier = blockers.get(survey.call_of(node), (node, diagnosis, 0))
            blockers[survey.call_of(node)] = first, diagnosis, earlier | sources

    for node, (detail, fix), sources in blockers.values():
        names = [survey.source_name(x) for bit, x in enumerate(starved) if sources >> bit & 1]
        headline = words.gradients_of(list(dict.fromkeys(names)), "all zeros")
        text = Text(
            headline, f"The path is connected, but dies at {survey.where(node)}", detail, fix
        )
        exhibit = max(survey.inputs[node], key=behind.__contains__)
        yield survey.finding("dead", node, text, Exhibit(exhibit))


def _diagnosis(survey: Survey, layers: Layers, node: int, is_empty: list[bool]) -> Diagnosis | None:
    """None where zero is the right answer: at a minimum, or behind a branch not taken."""
    op, called = survey.ops[node], survey.called[node]
    if op in _STAIRS:
        return Diagnosis(
            f"{op} is flat between its steps, so its slope is always 0.",
            "Use a smooth function, or pass the gradient straight through with "
            "`x + wb.stop_gradient(stepped - x)`.",
        )
    if op in ("softmax", "log_softmax"):
        shape = survey.recording.values[survey.inputs[node][0]].shape
        if shape[survey.recording.nodes[node].attrs["axis"]] == 1:
            return Diagnosis(
                "The softmax runs along an axis of length 1, so it is always 1.",
                "Pick the axis of the classes; for one score, use `wb.nn.sigmoid`.",
            )
    if op == "astype" and survey.recording.values[survey.inputs[node][0]].dtype == "float16":
        size = words.number(survey.gradients.size[survey.outputs[node][0]])
        return Diagnosis(
            f"A gradient of about {size} comes in, and float16 holds nothing below 6e-8.",
            "Multiply the loss by a large number and divide the gradients by it, or use bfloat16.",
        )
    if layers.is_fitted:
        return None
    if layers.activation[node] == "relu":
        if layers.is_hinge(node):
            return None
        return Diagnosis(
            "None of its inputs is above 0, so it passes no gradient.",
            "Leave the ReLU off the last layer, start its input positive, or use `wb.nn.softplus`.",
        )
    if called in ("maximum", "minimum") and not all(is_empty[x] for x in survey.inputs[node]):
        return None
    if called in ("clip", "maximum", "minimum", "relu6", "hardtanh", "hardsigmoid"):
        return Diagnosis(
            "Every element is past the bound, where the slope is 0.",
            "Start inside the bounds, or squash smoothly with `wb.nn.sigmoid` or `softplus`.",
        )
    if op in (*PRODUCTS, "multiply"):
        return _times_zero(survey, node, is_empty)
    return None


def _times_zero(survey: Survey, node: int, is_empty: list[bool]) -> Diagnosis | None:
    inputs = survey.inputs[node]
    zeros = [x for x in inputs if survey.is_zero(x)]
    # Weights that start at zero but get a gradient themselves will move off it. So will a state.
    if not zeros or len(set(inputs)) == 1 or not all(is_empty[x] for x in zeros):
        return None
    if any(survey.has_gradient[x] for x in zeros):
        return Diagnosis(
            "Its weights and its inputs are all zero, so neither can get a gradient.",
            "Start the weights at small random values.",
        )
    if survey.ops[node] in PRODUCTS or routing.is_closed_gate(survey, node):
        return None
    return Diagnosis(
        "It is multiplied by nothing but zeros.", "Check the mask or the factor that it is given."
    )
