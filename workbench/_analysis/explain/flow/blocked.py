"""Paths that are connected but carry nothing: the op at which a gradient became all zeros."""

from collections.abc import Iterator

import numpy as np

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Exhibit, Finding, Text
from workbench._analysis.explain.flow import experts
from workbench._analysis.explain.flow.layers import PRODUCTS, Layers
from workbench._analysis.explain.flow.loss import Loss
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.wording import Diagnosis

_EXTREMA = (Meaning.MAXIMUM, Meaning.MINIMUM)


def search(graph: GraphIndex, layers: Layers, loss: Loss) -> Iterator[Finding]:
    statistics = graph.gradients
    is_zero = statistics.known & (statistics.zeros == graph.table.count) & (graph.table.count > 0)
    starved = [source for source in graph.sources if is_zero[source]]
    if not starved:
        return
    # A rule may also give no gradient at all, which stands for zeros.
    is_empty = (is_zero | ~statistics.exists).tolist()
    behind = {source: 1 << bit for bit, source in enumerate(starved)}
    """By value, the starved sources that it was made from through zeros alone, as bits."""
    blockers: dict[object, tuple[int, Diagnosis, int]] = {}
    for node in np.flatnonzero(~graph.table.backward & ~graph.table.update).tolist():
        sources = 0
        for value in graph.inputs[node]:
            sources |= behind.get(value, 0)
        if not sources:
            continue
        if all(is_empty[output] for output in graph.outputs[node]):
            behind |= dict.fromkeys(graph.outputs[node], sources)
        elif diagnosis := _diagnosis(graph, layers, loss, node, is_empty):
            first, diagnosis, earlier = blockers.get(graph.call_of(node), (node, diagnosis, 0))
            blockers[graph.call_of(node)] = first, diagnosis, earlier | sources

    for node, (detail, fix), sources in blockers.values():
        names = [graph.source_name(x) for bit, x in enumerate(starved) if sources >> bit & 1]
        headline = words.gradients_of(list(dict.fromkeys(names)), "all zeros")
        lead = f"The path is connected, but dies at {graph.where(node)}"
        exhibit = max(graph.inputs[node], key=behind.__contains__)
        yield graph.finding("dead", node, Text(headline, lead, detail, fix), Exhibit(exhibit))


def _diagnosis(
    graph: GraphIndex, layers: Layers, loss: Loss, node: int, is_empty: list[bool]
) -> Diagnosis | None:
    """None where zero is the right answer: at a minimum, or behind a branch not taken."""
    meaning, called, api = graph.meaning[node], graph.called[node].meaning, graph.dialect(node).api
    if meaning in (Meaning.STEP, Meaning.FLOOR_DIVIDE):
        return Diagnosis(
            f"{graph.ops[node].name} is flat between its steps, so its slope is always 0.",
            "Use a smooth function, or pass the gradient straight through with "
            f"`x + {api.detach.format('stepped - x')}`.",
        )
    x = graph.recording.values[graph.main_input(node)]
    is_softmax = meaning in (Meaning.SOFTMAX, Meaning.LOG_SOFTMAX)
    if is_softmax and (x.shape or (1,))[graph.axis(node)] == 1:
        if called is Meaning.ATTENTION:  # To a single token.
            return None
        return Diagnosis(
            "The softmax runs along an axis of length 1, so it is always 1.",
            f"Pick the axis of the classes; for one score, use `{api.sigmoid}`.",
        )
    if meaning is Meaning.CAST and x.dtype == "float16":
        size = words.number(graph.gradients.size[graph.outputs[node][0]])
        return Diagnosis(
            f"A gradient of about {size} comes in, and float16 holds nothing below 6e-8.",
            "Multiply the loss by a large number and divide the gradients by it, or use bfloat16.",
        )
    if loss.is_fitted:
        return None
    if layers.activation_meaning(node) is Meaning.RELU:
        if layers.is_hinge(node):
            return None
        return Diagnosis(
            "None of its inputs is above 0, so it passes no gradient.",
            "Leave the ReLU off the last layer, start its input positive, or use "
            f"`{api.softplus}`.",
        )
    if called in _EXTREMA and not all(is_empty[x] for x in graph.inputs[node]):
        return None
    if called in (*_EXTREMA, Meaning.CLIP, Meaning.CAPPED_RELU, Meaning.CLIPPED_ACTIVATION):
        return Diagnosis(
            "Every element is past the bound, where the slope is 0.",
            f"Start inside the bounds, or squash smoothly with `{api.sigmoid}` or `softplus`.",
        )
    if meaning in (*PRODUCTS, Meaning.MULTIPLY):
        return _times_zero(graph, node, is_empty)
    return None


def _times_zero(graph: GraphIndex, node: int, is_empty: list[bool]) -> Diagnosis | None:
    inputs = graph.operands(node, "x", "y")
    zeros = [x for x in inputs if graph.is_zero(x)]
    # Weights that start at zero but get a gradient themselves will move off it. So will a state.
    if not zeros or len(set(inputs)) == 1 or not all(is_empty[x] for x in zeros):
        return None
    if any(graph.has_gradient[x] for x in zeros):
        return Diagnosis(
            "Its weights and its inputs are all zero, so neither can get a gradient.",
            "Start the weights at small random values.",
        )
    if graph.meaning[node] in PRODUCTS or experts.is_closed_gate(graph, node):
        return None
    return Diagnosis(
        "It is multiplied by nothing but zeros.", "Check the mask or the factor that it is given."
    )
