"""Dead and saturated units, layer by layer.

The steps of a loop that share their weights are one layer, and a unit is judged over all of them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Exhibit, Finding, Text
from workbench._analysis.explain.flow.layers import RELUS, Layers
from workbench._analysis.explain.flow.loss import Loss
from workbench._analysis.explain.graph_index import GraphIndex, first
from workbench._base.formats import percent
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.wording import Diagnosis

DEAD_FRACTION = 0.75
# With fewer, units that are merely off for these samples would pass for dead.
MIN_SAMPLES = 8
# Of its range from the middle; there the slope of tanh and sigmoid is 2% of their steepest.
FLAT_FROM = 0.99
SATURATED_FRACTION = {Meaning.TANH: 0.7, Meaning.SIGMOID: 0.7, Meaning.SOFTMAX: 0.9}
# A logarithm in the loss undoes the flatness of a last sigmoid, until that rounds to its ends.
FLAT_UNDER_A_LOGARITHM = 1 - 2e-7
MAX_STEPS_TO_A_LOGARITHM = 8
MAX_STEPS_READ = 256
_LOGARITHMS = (Meaning.LOG, Meaning.LOG1P, Meaning.BINARY_CROSS_ENTROPY)


class _Layer(NamedTuple):
    nodes: list[int]
    extent: str
    element: tuple[int, ...] | None


def search(graph: GraphIndex, layers: Layers, loss: Loss) -> Iterator[Finding]:
    for found in _by_call(graph, layers, RELUS, partial(_dead_part, graph, layers, loss)):
        yield _finding(graph, layers, "dead", found)
    saturated_part = partial(_saturated_part, graph, layers, loss)
    for found in _by_call(graph, layers, tuple(SATURATED_FRACTION), saturated_part):
        yield _finding(graph, layers, "saturated", found)


def _dead_part(graph: GraphIndex, layers: Layers, loss: Loss, nodes: list[int]) -> _Layer | None:
    outputs = [graph.outputs[node][0] for node in nodes]
    if graph.values.zeros[outputs].sum() < DEAD_FRACTION * graph.table.count[outputs].sum():
        return None
    is_hidden, product = layers.is_hidden[outputs[0]], layers.product_before(nodes[0])
    if not is_hidden and (product is None or layers.is_hinge(nodes[0])):
        return None
    is_starved = product is not None and any(  # By a dead layer before it.
        layers.is_deep[value] and graph.is_zero(value) for value in graph.inputs[product]
    )
    if is_starved or not (arrays := _arrays(graph, outputs)):
        return None
    axis = _unit_axis(graph, layers, nodes[0], arrays[0].ndim)
    units = arrays[0].shape[axis]
    rows = [np.moveaxis(x, axis, -1) for x in arrays if x.shape[axis] == units]
    is_dead = ~np.any([x.reshape(-1, units).any(0) for x in rows], 0)
    count, samples = int(is_dead.sum()), sum(x.size for x in rows) // units
    # Three standard deviations past the half that are off by chance.
    is_many = count >= max(DEAD_FRACTION * units, units / 2 + 1.5 * math.sqrt(units))
    is_clear = is_many and samples >= MIN_SAMPLES and not loss.is_fitted
    # The wide layers of a trained transformer or ResNet are sparse: a sample wakes few units. The
    # positions of one image wake much the same ones.
    distinct = sum(map(len, rows)) if axis == 1 else samples
    is_clear = is_clear and not (distinct < units and layers.is_in_residual_block(nodes[0]))
    if not is_clear and (count < units or not is_hidden):
        return None
    index = [0] * arrays[0].ndim
    index[axis] = int(is_dead.argmax())
    rank = len(graph.recording.values[outputs[0]].shape)
    return _Layer(nodes, f"{count:,} of {units:,}", tuple(index[:rank]))


def _why_dead(graph: GraphIndex, layers: Layers, node: int) -> Diagnosis:
    detail, value = "They give 0 for every sample, so they pass no gradient.", layers.input_of(node)
    if graph.is_zero(value):
        return Diagnosis(
            f"{detail} Their inputs are all exactly 0.", "Start the weights at small random values."
        )
    if inputs := graph.recording.summary(value):
        detail += f" Before the ReLU, the layer averages {words.number(inputs.mean or 0)}."
    return Diagnosis(
        detail,
        "Lower the learning rate, start the biases at 0, centre the inputs, or use "
        f"`{graph.dialect(node).api.leaky_relu}` or `gelu`.",
    )


def _saturated_part(
    graph: GraphIndex, layers: Layers, loss: Loss, nodes: list[int]
) -> _Layer | None:
    meaning = layers.activation_meaning(nodes[0]) or graph.meaning[nodes[0]]
    outputs, flat_from = [graph.outputs[node][0] for node in nodes], FLAT_FROM
    if not layers.is_hidden[outputs[0]]:
        # In the second case, the loss took the logarithm of 0, and that is a finding already.
        if meaning is Meaning.SOFTMAX or graph.gradients.nonfinite[outputs].any():
            return None
        if _is_under_a_logarithm(graph, nodes[0]):
            flat_from = FLAT_UNDER_A_LOGARITHM
    if meaning is Meaning.TANH and graph.values.size[outputs].max() < SATURATED_FRACTION[meaning]:
        return None
    # Training drives units to their ends for the samples that it has learnt.
    if loss.is_mostly_fitted or not (arrays := _arrays(graph, outputs)):
        return None
    if meaning is Meaning.SOFTMAX:
        axis = graph.axis(nodes[0])
        flat = [x.max(axis, keepdims=True) > flat_from for x in arrays if x.shape[axis] > 1]
    else:
        flat = [abs(x if meaning is Meaning.TANH else 2 * x - 1) > flat_from for x in arrays]
    fraction = sum(x.sum() for x in flat) / max(sum(x.size for x in flat), 1)
    if fraction < SATURATED_FRACTION[meaning]:
        return None
    index = first(flat[0])
    rank = len(graph.recording.values[outputs[0]].shape)
    return _Layer(nodes, percent(fraction), index and index[:rank])


def _why_saturated(graph: GraphIndex, layers: Layers, node: int) -> Diagnosis:
    size = words.number(graph.values.size[layers.input_of(node)])
    if graph.meaning[node] is Meaning.SOFTMAX:
        detail = f"Its scores are about {size} in size, so each row puts all its weight on one."
        fix = "Divide attention scores by the root of the key size, or normalise the inputs."
    else:
        detail = f"Its inputs are about {size} in size, out where the curve is flat."
        fix = "Scale the inputs to a spread near 1, start the weights smaller, or normalise."
    is_last = not layers.is_hidden[graph.outputs[node][0]]
    if is_last and layers.activation_meaning(node) is Meaning.SIGMOID:
        fix += f" To classify, use `{graph.dialect(node).api.binary_cross_entropy_with_logits}`."
    return Diagnosis(f"{detail} Almost no gradient gets through there.", fix)


def _is_under_a_logarithm(graph: GraphIndex, node: int) -> bool:
    nearby = itertools.islice(graph.downstream(node), MAX_STEPS_TO_A_LOGARITHM)
    return any(graph.meaning[later] in _LOGARITHMS for later in nearby)


def _by_call(
    graph: GraphIndex,
    layers: Layers,
    meanings: tuple[Meaning, ...],
    measure: Callable[[list[int]], _Layer | None],
) -> Iterator[list[_Layer]]:
    """The layers that `measure` objects to, grouped by the place in the code."""
    members: dict[tuple[int, int], list[int]] = defaultdict(list)
    sites = graph.table.site.tolist()
    # Not the gate inside another activation, but the softmax inside attention.
    softmaxes = graph.nodes_of(Meaning.SOFTMAX) if Meaning.SOFTMAX in meanings else []
    whole = (x for x in graph.nodes_of(*meanings) if layers.activation_meaning(x) in meanings)
    hand_written = (x for x in layers.hand_written if layers.activation_meaning(x) in meanings)
    for node in sorted({*softmaxes, *whole, *hand_written}.intersection(layers.nodes)):
        members[sites[node], layers.weight[graph.outputs[node][0]]].append(node)
    groups: dict[object, list[_Layer]] = defaultdict(list)
    for nodes in members.values():
        if layer := measure(nodes):
            groups[graph.call_of(nodes[0])].append(layer)
    return iter(groups.values())


def _arrays(graph: GraphIndex, values: list[int]) -> list[NDArray[Any]]:
    """Of a long loop, steps from all along it."""
    spaced = values[:: math.ceil(len(values) / MAX_STEPS_READ)]
    if graph.values.nonfinite[values].any():
        return []
    found = (graph.array(value) for value in spaced)
    return [np.atleast_1d(x) for x in found if x is not None and x.size]


def _unit_axis(graph: GraphIndex, layers: Layers, node: int, rank: int) -> int:
    """The channels after a convolution, the rows after `weights @ x`, and otherwise the last."""
    weight = layers.weight[graph.outputs[node][0]]
    users = graph.users(weight)
    channelwise = Meaning.CONVOLUTION, Meaning.CHANNELWISE
    if users and rank > 2 and graph.called[users[0]].meaning in channelwise:
        return 1
    product = layers.product_before(node)
    left = [] if product is None else graph.operands(product, "x")
    is_on_the_left = weight in map(graph.behind_views, left)
    return -2 if is_on_the_left and rank > 1 else -1


def _finding(
    graph: GraphIndex, layers: Layers, kind: Literal["dead", "saturated"], found: list[_Layer]
) -> Finding:
    node = found[0].nodes[0]
    is_softmax = graph.meaning[node] is Meaning.SOFTMAX
    noun = "rows" if is_softmax else "units" if kind == "dead" else "outputs"
    names = [layers.name(graph.outputs[layer.nodes[0]][0]) for layer in found]
    if len(found) == 1:
        amount = found[0].extent if kind == "dead" else f"{found[0].extent} of the"
        layer = f" in the layer of {names[0]}" if names[0] else ""
        headline = f"{amount} {noun} are {kind}{layer}."
    else:
        each = (
            f"{name or f'number {number}'} ({layer.extent})"
            for number, (layer, name) in enumerate(zip(found, names, strict=True), 1)
        )
        headline = f"{noun.title()} are {kind} in {len(found):,} layers: {words.listed(each)}."
    why = (_why_dead if kind == "dead" else _why_saturated)(graph, layers, node)
    text = Text(headline, f"They come from {graph.where(node)}", why.detail, why.fix)
    path = tuple(layer.nodes[0] for layer in found)
    exhibit = Exhibit(graph.outputs[node][0])
    return graph.finding(kind, node, text, exhibit, index=found[0].element, path=path)
