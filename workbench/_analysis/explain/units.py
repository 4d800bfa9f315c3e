"""Dead and saturated units, layer by layer.

The steps of a loop that share their weights are one layer, and a unit is judged over all of them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Diagnosis, Exhibit, Finding, Text
from workbench._analysis.explain.layers import Layers
from workbench._analysis.explain.survey import Survey, first

DEAD_SHARE = 0.75
# With fewer, units that are merely off for these samples would pass for dead.
FEWEST_SAMPLES = 8
# Of its range from the middle; there the slope of tanh and sigmoid is 2% of their steepest.
FLAT_FROM = 0.99
SATURATED_SHARE = {"tanh": 0.7, "sigmoid": 0.7, "softmax": 0.9}
# A logarithm in the loss undoes the flatness of a last sigmoid, until that rounds to its ends.
FLAT_UNDER_A_LOGARITHM = 1 - 2e-7
MAX_STEPS_TO_A_LOGARITHM = 8
MAX_STEPS_READ = 256


class _Layer(NamedTuple):
    nodes: list[int]
    extent: str
    element: tuple[int, ...] | None


def dead(survey: Survey, layers: Layers) -> Iterator[Finding]:
    for found in _by_call(survey, layers, ("relu", "relu6"), _dead_part):
        yield _finding(survey, layers, "dead", found, _why_dead(survey, layers, found[0].nodes[0]))


def saturated(survey: Survey, layers: Layers) -> Iterator[Finding]:
    for found in _by_call(survey, layers, tuple(SATURATED_SHARE), _saturated_part):
        why = _why_saturated(survey, layers, found[0].nodes[0])
        yield _finding(survey, layers, "saturated", found, why)


def _dead_part(survey: Survey, layers: Layers, nodes: list[int]) -> _Layer | None:
    outputs = [survey.outputs[node][0] for node in nodes]
    if survey.values.zeros[outputs].sum() < DEAD_SHARE * survey.table.count[outputs].sum():
        return None
    is_hidden, product = layers.is_hidden[outputs[0]], layers.product_before(nodes[0])
    if not is_hidden and (product is None or layers.is_hinge(nodes[0])):
        return None
    is_starved = product is not None and any(  # By a dead layer before it.
        layers.is_deep[value] and survey.is_zero(value) for value in survey.inputs[product]
    )
    if is_starved or not (arrays := _arrays(survey, outputs)):
        return None
    axis = _unit_axis(survey, layers, nodes[0], arrays[0].ndim)
    units = arrays[0].shape[axis]
    rows = [np.moveaxis(x, axis, -1) for x in arrays if x.shape[axis] == units]
    is_dead = ~np.any([x.reshape(-1, units).any(0) for x in rows], 0)
    count, samples = int(is_dead.sum()), sum(x.size for x in rows) // units
    # Three standard deviations past the half that are off by chance.
    is_many = count >= max(DEAD_SHARE * units, units / 2 + 1.5 * math.sqrt(units))
    is_clear = is_many and samples >= FEWEST_SAMPLES and not layers.is_fitted
    if not is_clear and (count < units or not is_hidden):
        return None
    index = [0] * arrays[0].ndim
    index[axis] = int(is_dead.argmax())
    rank = len(survey.recording.values[outputs[0]].shape)
    return _Layer(nodes, f"{count:,} of {units:,}", tuple(index[:rank]))


def _why_dead(survey: Survey, layers: Layers, node: int) -> Diagnosis:
    detail, value = "They give 0 for every sample, so they pass no gradient.", layers.input_of(node)
    if survey.is_zero(value):
        return Diagnosis(
            f"{detail} Their inputs are all exactly 0.", "Start the weights at small random values."
        )
    if inputs := survey.recording.summary(value):
        detail += f" Before the ReLU, the layer averages {words.number(inputs.mean or 0)}."
    return Diagnosis(
        detail,
        "Lower the learning rate, start the biases at 0, centre the inputs, or use "
        "`wb.nn.leaky_relu` or `gelu`.",
    )


def _saturated_part(survey: Survey, layers: Layers, nodes: list[int]) -> _Layer | None:
    op, outputs = _name(survey, layers, nodes[0]), [survey.outputs[node][0] for node in nodes]
    flat_from = FLAT_FROM
    if not layers.is_hidden[outputs[0]]:
        # In the second case, the loss took the logarithm of 0, and that is a finding already.
        if op == "softmax" or survey.gradients.nonfinite[outputs].any():
            return None
        if _is_under_a_logarithm(survey, nodes[0]):
            flat_from = FLAT_UNDER_A_LOGARITHM
    if op == "tanh" and survey.values.size[outputs].max() < SATURATED_SHARE[op]:
        return None
    # Training drives units to their ends for the samples that it has learnt.
    if layers.is_mostly_fitted or not (arrays := _arrays(survey, outputs)):
        return None
    if op == "softmax":
        axis = survey.recording.nodes[nodes[0]].attrs["axis"]
        flat = [x.max(axis, keepdims=True) > flat_from for x in arrays if x.shape[axis] > 1]
    else:
        flat = [abs(x if op == "tanh" else 2 * x - 1) > flat_from for x in arrays]
    share = sum(x.sum() for x in flat) / max(sum(x.size for x in flat), 1)
    if share < SATURATED_SHARE[op]:
        return None
    index = first(flat[0])
    rank = len(survey.recording.values[outputs[0]].shape)
    return _Layer(nodes, words.percent(share), index and index[:rank])


def _why_saturated(survey: Survey, layers: Layers, node: int) -> Diagnosis:
    size = words.number(survey.values.size[layers.input_of(node)])
    if survey.ops[node] == "softmax":
        detail = f"Its scores are about {size} in size, so each row puts all its weight on one."
        fix = "Divide attention scores by the root of the key size, or normalise the inputs."
    else:
        detail = f"Its inputs are about {size} in size, out where the curve is flat."
        fix = "Scale the inputs to a spread near 1, start the weights smaller, or normalise."
    if layers.activation[node] == "sigmoid" and not layers.is_hidden[survey.outputs[node][0]]:
        fix += " To classify, use `wb.nn.binary_cross_entropy_with_logits`."
    return Diagnosis(f"{detail} Almost no gradient gets through there.", fix)


def _is_under_a_logarithm(survey: Survey, node: int) -> bool:
    nearby = itertools.islice(survey.downstream(node), MAX_STEPS_TO_A_LOGARITHM)
    return any(survey.ops[later] in ("log", "log1p", "log2") for later in nearby)


def _name(survey: Survey, layers: Layers, node: int) -> str:
    return layers.activation[node] or survey.ops[node]


def _by_call(
    survey: Survey,
    layers: Layers,
    ops: tuple[str, ...],
    measure: Callable[[Survey, Layers, list[int]], _Layer | None],
) -> Iterator[list[_Layer]]:
    """The layers that `measure` objects to, grouped by the place in the code."""
    members: dict[tuple[int, int], list[int]] = defaultdict(list)
    sites = survey.table.site.tolist()
    for node in layers.nodes:
        op = survey.ops[node]
        # Not the gate inside another activation, but the softmax inside attention.
        is_whole = op in ops and (survey.called[node] in ops or op == "softmax")
        if is_whole or (node in layers.spelt_out and layers.activation[node] in ops):
            members[sites[node], layers.weight[survey.outputs[node][0]]].append(node)
    groups: dict[object, list[_Layer]] = defaultdict(list)
    for nodes in members.values():
        if layer := measure(survey, layers, nodes):
            groups[survey.call_of(nodes[0])].append(layer)
    return iter(groups.values())


def _arrays(survey: Survey, values: list[int]) -> list[NDArray[Any]]:
    """Of a long loop, steps from all along it."""
    spaced = values[:: math.ceil(len(values) / MAX_STEPS_READ)]
    if survey.values.nonfinite[values].any():
        return []
    found = (survey.array(value) for value in spaced)
    return [np.atleast_1d(x) for x in found if x is not None and x.size]


def _unit_axis(survey: Survey, layers: Layers, node: int, rank: int) -> int:
    """The channels after a convolution, the rows after `weights @ x`, and otherwise the last."""
    weight = layers.weight[survey.outputs[node][0]]
    users = survey.users(weight)
    if users and rank > 2 and survey.called[users[0]].startswith("conv"):
        return 1
    product = layers.product_before(node)
    is_on_the_left = product is not None and survey.inputs[product][0] == weight
    return -2 if is_on_the_left and rank > 1 else -1


def _finding(
    survey: Survey,
    layers: Layers,
    kind: Literal["dead", "saturated"],
    found: list[_Layer],
    why: Diagnosis,
) -> Finding:
    node = found[0].nodes[0]
    noun = "rows" if survey.ops[node] == "softmax" else "units" if kind == "dead" else "outputs"
    names = [layers.name(survey.outputs[layer.nodes[0]][0]) for layer in found]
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
    text = Text(headline, f"They come from {survey.where(node)}", why.detail, why.fix)
    path = tuple(layer.nodes[0] for layer in found)
    exhibit = Exhibit(survey.outputs[node][0])
    return survey.finding(kind, node, text, exhibit, index=found[0].element, path=path)
