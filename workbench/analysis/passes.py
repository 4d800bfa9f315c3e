"""The order in which a derivative travelled through a recording. Internal."""

import hashlib
import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from workbench._recording import Recording

Mode = Literal["reverse", "forward"]
PARTS: dict[Mode, Literal["gradient", "tangent"]] = {"reverse": "gradient", "forward": "tangent"}

_Numbers = NDArray[np.integer]
_WITNESSES = 16


@dataclass(frozen=True)
class Pass:
    """A step is an op that a derivative went through. It holds no tensor and no recording."""

    mode: Mode
    nodes: _Numbers
    """By step."""
    sizes: NDArray[np.float64]
    """By step, the root mean square of the derivative at its result; -1 if it was not kept."""
    edges: _Numbers
    """Rows of value, step and operand, for each input that has a derivative; sorted."""
    witnesses: list[int]
    """A few values from all along the pass, whose derivatives tell it from another."""

    def uses(self, value: int) -> _Numbers:
        """Rows of step and operand: where the terms of a value's gradient come from, in order."""
        start, stop = np.searchsorted(self.edges[:, 0], [value, value + 1])
        return self.edges[start:stop, 1:]

    def step_at(self, node: int) -> int | None:
        found = np.flatnonzero(self.nodes == node)
        return int(found[0]) if found.size else None

    def step_using(self, recording: Recording, value: int) -> int | None:
        """Where the gradient of an input is complete, or where its tangent sets out."""
        if recording.values[value].role == "variable":  # Ops use its reads.
            table = recording._columns()
            readers = np.searchsorted(
                table.input_starts, np.flatnonzero(table.inputs == value), "right"
            )
            if not readers.size:
                return None
            value = recording.nodes[int(readers[-1]) - 1].outputs[0]
        steps = self.uses(value)[:, 0].tolist()
        return steps[-1 if self.mode == "reverse" else 0] if steps else None

    def stamp(self, recording: Recording) -> str:
        """Changes when the recording's derivatives are replaced or let go."""
        seen = [recording.summary(value, PARTS[self.mode]) for value in self.witnesses]
        return hashlib.sha256(repr((len(self.nodes), seen)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Stretch:
    """Consecutive steps, by their extremes. Each is a step's number, or None if there is none."""

    start: int
    smallest: int | None
    largest: int | None
    zero: int | None
    nonfinite: int | None


def passes(recording: Recording) -> list[Pass]:
    """The backward pass and the forward-mode one, if it has them."""
    table = recording._columns()
    everything = np.arange(len(table.op))
    users = np.repeat(everything, np.diff(table.input_starts))
    makers = np.repeat(everything, np.diff(table.output_starts))
    operands = np.arange(len(users)) - table.input_starts[users]
    # A read only hands a variable's value on.
    is_op = np.array([op != "read" for op in table.ops], bool)[table.op] & ~table.for_tangent

    found = []
    for mode, part in PARTS.items():
        if part == "tangent" and recording._origin == "tape":
            continue
        sizes = recording._sizes(part)[: len(table.producer)]
        has = sizes != -1
        if recording._origin != "record":  # Otherwise what is not kept still has its size.
            values = recording.values
            has[~has] = [getattr(values[i], f"has_{part}") for i in np.flatnonzero(~has).tolist()]
        entering, leaving = has[table.inputs], has[table.outputs]
        nodes = np.intersect1d(users[entering], makers[leaving])
        nodes = nodes[is_op[nodes]][:: -1 if mode == "reverse" else 1]
        if not nodes.size:
            continue

        step_of = np.full(len(everything), -1)
        step_of[nodes] = np.arange(len(nodes))
        edges = np.stack([table.inputs, step_of[users], operands], axis=1)
        edges = edges[entering & (edges[:, 1] >= 0)]
        by_node = np.full(len(everything), -1.0)
        with np.errstate(invalid="ignore"):
            np.maximum.at(by_node, makers, sizes[table.outputs])
        spread = np.linspace(0, len(edges) - 1, _WITNESSES).astype(int)
        edges = np.asfortranarray(edges[np.lexsort(edges.T[::-1])])
        found.append(Pass(mode, nodes, by_node[nodes], edges, edges[spread, 0].tolist()))
    return found


def stretches(sizes: NDArray[np.float64], most: int) -> list[Stretch]:
    """At most `most`, which between them lose no spike, no zero and no NaN."""
    bounds = np.linspace(0, len(sizes), min(most, len(sizes)) + 1).astype(int).tolist()
    return [_stretch(sizes[start:stop], start) for start, stop in itertools.pairwise(bounds)]


def _stretch(sizes: NDArray[np.float64], start: int) -> Stretch:
    def first(where: NDArray[np.bool]) -> int | None:
        return start + int(where.argmax()) if where.any() else None

    plain = np.isfinite(sizes) & (sizes > 0)
    smallest, largest = sizes.min(initial=np.inf, where=plain), sizes.max(initial=0, where=plain)
    return Stretch(
        start,
        first(plain & (sizes == smallest)),
        first(plain & (sizes == largest)),
        first(sizes == 0),
        first(~np.isfinite(sizes)),
    )
