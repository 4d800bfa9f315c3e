"""The order in which a derivative travelled through a recording."""

import hashlib
import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import describe, dialect_of, has_meaning
from workbench._analysis.backward.grouping import Group, groups
from workbench._recording.columns import Columns, Positions
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.rules import Mode
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Pullback
from workbench._recording.statistics import Summary

PARTS: dict[Mode, Literal["gradient", "tangent"]] = {"reverse": "gradient", "forward": "tangent"}

_VALUES_IN_DIGEST = 16


@dataclass(frozen=True)
class Sweep:
    """One backward or forward-mode pass, whose steps are the ops that a derivative went through.

    It holds no tensor and no recording.
    """

    mode: Mode
    index: int
    """Among the passes of its mode."""
    nodes: Positions
    """By step."""
    sizes: NDArray[np.float64]
    """By step, the root mean square of the derivative at its result; -1 if it was not kept."""
    edges: Positions
    """Rows of value, step and operand, for each input that has a derivative; sorted."""
    links: Positions
    """Rows of two steps, one of which uses a result of the other."""
    replaced: frozenset[int]
    """The inputs that a later pass reached too. The recording holds that one's gradient."""
    mixed: bool
    """Whether it is really several passes, which went through the same ops."""
    pullbacks: Mapping[int, Pullback] = field(default_factory=dict)
    """By node, the seeds and terms of this very pass, if they were recorded."""
    first_reads: Mapping[int, int] = field(default_factory=dict)
    """If it has one gradient for all of a variable's reads, `edges` know them as the first."""

    @cached_property
    def depths(self) -> Positions:
        """By step, the most ops that the derivative went through on its way there."""
        depths = [0] * len(self.nodes)
        links = np.sort(self.links, axis=1)
        for earlier, later in links[np.argsort(links[:, 1])].tolist():
            depths[later] = max(depths[later], depths[earlier] + 1)
        return np.array(depths)

    def sides(self, node: Node) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The values where derivatives come in, and those where they go out."""
        inputs = arguments(node)
        return (node.outputs, inputs) if self.mode == "reverse" else (inputs, node.outputs)

    def uses(self, value: int) -> Positions:
        """Rows of step and operand: where the terms of a value's gradient come from, in order."""
        value = self.first_reads.get(value, value)
        start, stop = np.searchsorted(self.edges[:, 0], [value, value + 1])
        return self.edges[start:stop, 1:]

    def step_at(self, node: int) -> int | None:
        found = np.flatnonzero(self.nodes == node)
        return int(found[0]) if found.size else None

    def step_using(self, values: Sequence[int]) -> int | None:
        """Where the gradient of some inputs is complete, or where their tangent sets out."""
        steps = self.edges[np.isin(self.edges[:, 0], values), 1]
        return int(steps.max() if self.mode == "reverse" else steps.min()) if steps.size else None

    def digest(self, recording: Recording) -> str:
        """Changes when the recording's derivatives are replaced or let go."""
        sample = self.edges[np.linspace(0, len(self.edges) - 1, _VALUES_IN_DIGEST).astype(int), 0]
        seen = [recording.summary(value, PARTS[self.mode]) for value in sample.tolist()]
        return hashlib.sha256(repr((len(self.nodes), seen)).encode()).hexdigest()[:16]


def sweeps(recording: Recording) -> dict[Mode, list[Sweep]]:
    """The backward passes in the order they ran, and forward mode as one, if it has them."""
    table, passes = recording.columns(), recording.backward_passes()
    # A framework that records its passes leaves none to infer.
    recorded = {dialect_of(table.ops[table.op[node]]) for x in passes for node in list(x)[:1]}
    is_inferred = np.array([dialect_of(op) not in recorded for op in table.ops], bool)[table.op]
    found = _inferred(recording, table, is_inferred)
    both = found.pop("reverse", []), _recorded(recording, table, passes)
    merged = heapq.merge(*both, key=lambda sweep: sweep.nodes.max())
    backward = [replace(sweep, index=index) for index, sweep in enumerate(merged)]
    return {"reverse": backward, **found} if backward else found


def arguments(node: Node) -> tuple[int, ...]:
    """Its inputs, without the function's results that a custom gradient also takes."""
    is_custom = describe(node.op).meaning is Meaning.CUSTOM_GRADIENT
    return node.inputs[: -len(node.outputs)] if is_custom else node.inputs


def root_mean_square(summary: Summary) -> float:
    if summary.nans or summary.infs:
        return math.nan if summary.nans else math.inf
    return math.hypot(summary.mean or 0, summary.std or 0)


def _recorded(
    recording: Recording, table: Columns, passes: Sequence[Mapping[int, Pullback]]
) -> list[Sweep]:
    if not any(passes):
        return []
    is_read = has_meaning(table, Meaning.READ)
    variable_of = table.first_inputs(is_read)
    made: list[Sweep] = []
    reached_later: set[int] = set()
    for pullbacks in reversed(passes):
        nodes = [node for node, x in pullbacks.items() if _present(x.terms) and not is_read[node]]
        if not nodes:
            continue
        uses = [
            (int(table.inputs[table.input_starts[node] + operand]), step, operand)
            for step, node in enumerate(nodes)
            for operand, term in enumerate(pullbacks[node].terms)
            if term is not None
        ]
        values, firsts = {value for value, _, _ in uses}, dict[int, int]()
        first_reads = {x: firsts.setdefault(variable_of[x], x) for x in sorted(values)}
        step_of = {node: step for step, node in enumerate(nodes)}
        links = ((step, step_of.get(table.producer[value])) for value, step, _ in uses)
        sweep = Sweep(
            "reverse",
            -1,
            np.array(nodes),
            np.array([_largest(recording, _present(pullbacks[node].seeds)) for node in nodes]),
            np.asfortranarray(sorted((first_reads[value], *rest) for value, *rest in uses)),
            np.array([link for link in links if link[1] is not None], int).reshape(-1, 2),
            replaced=frozenset(values & reached_later),
            mixed=False,
            pullbacks=pullbacks,
            first_reads=first_reads,
        )
        made.append(sweep)
        reached_later |= values
    return made[::-1]


def _largest(recording: Recording, values: Sequence[int]) -> float:
    """One by one, since measuring all of a model's values would take seconds."""
    sizes = [root_mean_square(x) for x in map(recording.summary, values) if x is not None]
    return float(np.max(sizes, initial=-1))


def _present(values: Sequence[int | None]) -> list[int]:
    return [value for value in values if value is not None]


def _inferred(
    recording: Recording, table: Columns, among: NDArray[np.bool]
) -> dict[Mode, list[Sweep]]:
    """The passes through some nodes, from which of their values have derivatives."""
    users, makers = table.input_users, table.output_makers
    operands = np.arange(len(users)) - table.input_starts[users]
    # A read only hands a variable's value on.
    is_op = among & ~has_meaning(table, Meaning.READ) & ~table.for_tangent
    # The last operands of a custom gradient are its function's results, which get nothing from it.
    counts = np.diff(table.input_starts) - np.diff(table.output_starts)
    is_custom = has_meaning(table, Meaning.CUSTOM_GRADIENT)[users]
    is_argument = ~is_custom | (operands < counts[users])

    found: dict[Mode, list[Sweep]] = {}
    for mode, part in PARTS.items():
        if not is_op.any() or (part == "tangent" and recording.origin.is_selective):
            continue
        sizes = recording.sizes(part)[: len(table.producer)]
        has = sizes != -1
        if not recording.origin.has_all_statistics:  # Then what was not kept has no size.
            values = recording.values
            has[~has] = [getattr(values[i], f"has_{part}") for i in np.flatnonzero(~has).tolist()]
        entering, leaving = has[table.inputs] & is_argument, has[table.outputs]
        nodes = np.intersect1d(users[entering], makers[leaving])
        nodes = nodes[is_op[nodes]][:: -1 if mode == "reverse" else 1]
        if nodes.size:
            by_node = np.full(len(table.op), -1.0)
            with np.errstate(invalid="ignore"):
                np.maximum.at(by_node, makers, sizes[table.outputs])
            uses = np.stack([table.inputs, users, operands], axis=1)[entering]
            uses = uses[np.isin(uses[:, 1], nodes)]
            # A tape forgets each pass at the next, whatever backward ops it has recorded.
            several = mode == "reverse" and not recording.origin.is_selective
            found[mode] = _divided(table, mode, nodes, by_node, uses, several)
    return found


def values_read(recording: Recording, value: int) -> list[int]:
    """What ops take in place of a value: the reads of a variable, or else the value itself."""
    if recording.values[value].role != "variable":
        return [value]
    table = recording.columns()
    reads = table.input_users[table.inputs == value]
    return [int(read) for read in table.outputs[table.output_starts[reads]]]


def _divided(
    table: Columns,
    mode: Mode,
    nodes: Positions,
    sizes: NDArray[np.float64],
    uses: Positions,
    several: bool,
) -> list[Sweep]:
    """`sizes` are by node, and `uses` are rows of value, node and operand."""
    # One more than there are nodes, for the -1 that produces a leaf.
    step_of, pass_of = np.full((2, len(sizes) + 1), -1)

    def links(uses: Positions) -> Positions:
        pairs = np.stack([step_of[uses[:, 1]], step_of[table.producer[uses[:, 0]]]], axis=1)
        return pairs[pairs[:, 1] >= 0]

    step_of[nodes] = np.arange(len(nodes))
    parts = list(groups(table, nodes, links(uses))) if several else [Group(nodes, False)]
    for index, part in enumerate(parts):
        step_of[part.nodes], pass_of[part.nodes] = np.arange(len(part.nodes)), index
    latest = np.full(len(table.producer), -1)
    np.maximum.at(latest, uses[:, 0], pass_of[uses[:, 1]])
    uses = uses[np.argsort(pass_of[uses[:, 1]], kind="stable")]
    bounds = np.flatnonzero(np.diff(pass_of[uses[:, 1]])) + 1

    made = []
    for index, (part, own) in enumerate(zip(parts, np.split(uses, bounds), strict=True)):
        values = own[:, 0]
        edges = np.stack([values, step_of[own[:, 1]], own[:, 2]], axis=1)
        made.append(
            Sweep(
                mode,
                index,
                part.nodes,
                sizes[part.nodes],
                np.asfortranarray(edges[np.lexsort(edges.T[::-1])]),
                links(own),
                replaced=frozenset(values[latest[values] > index].tolist()),
                mixed=part.mixed,
            )
        )
    return made
