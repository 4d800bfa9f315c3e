"""When and where a recording's ops and copies ran, at any scale.

Times are in nanoseconds since the first of them began. Ops may overlap and be in any order, as they
are when devices have queues.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.groups import Groups
from workbench._analysis.placement.ledger import Ledger
from workbench._recording.columns import Columns, Indices, Positions

MAX_LANES = 24  # Past this, the last is shared.

Span = tuple[float, float]
Times = NDArray[np.float64]


@dataclass(frozen=True)
class Memory:
    """The bytes that a device's tensors held, in order of time."""

    time: Times
    held: NDArray[np.int64]

    def __getitem__(self, samples: NDArray[Any] | slice) -> "Memory":
        return Memory(self.time[samples], self.held[samples])

    def outline(self, span: Span, columns: int) -> "Memory":
        """What it was as the span began, and then the fullest and the last of each column."""
        first, stop = self.time.searchsorted(span[0]), self.time.searchsorted(span[1], "right")
        groups = Groups(_column(self.time[first:stop], span, columns))
        kept = first + np.union1d(groups.argmax(self.held[first:stop]), groups.last)
        steps = self[np.append(first - 1, kept) if first else kept]
        return steps[np.diff(steps.held, prepend=-1) != 0]


class Lane(NamedTuple):
    name: str
    nodes: Positions
    memory: Memory


class Bars(NamedTuple):
    """Each is one op, or several that are too brief to tell apart."""

    start: Times
    end: Times
    ops: Positions
    busy: Times
    longest: Positions


class Arrows(NamedTuple):
    """Each is one copy, or several that go the same way at nearly the same time."""

    start: Times
    end: Times
    copies: Positions
    nbytes: NDArray[np.int64]
    largest: Positions


class Timeline:
    def __init__(self, table: Columns) -> None:
        self.table, self.ledger = table, Ledger(table)
        copies = table.transfers
        timed, has_op = table.start > 0, copies.node >= 0
        starts = np.concatenate([table.start[timed], copies.start[~has_op]])
        origin = starts.min() if len(starts) else 0.0

        self.duration = np.rint(np.maximum(table.duration, 0) * 1e9)
        start = np.rint((table.start - origin) * 1e9)
        # An op that raised has no time, and goes where those before it ended.
        ended = np.maximum.accumulate(np.where(timed, start + self.duration, 0))
        self.start = np.where(timed, start, ended)
        self.end = self.start + self.duration
        self.failed = np.isin(np.arange(len(start)), table.failed)

        # A device may correct an op's time, so that is the better one to have.
        self.copy_start = np.rint((copies.start - origin) * 1e9)
        self.copy_end = self.copy_start + np.rint(np.maximum(copies.duration, 0) * 1e9)
        self.copy_start[has_op] = self.start[copies.node[has_op]]
        self.copy_end[has_op] = self.end[copies.node[has_op]]
        self.whole: Span = 0, max(self.end.max(initial=1), self.copy_end.max(initial=1))

        names = sorted(table.devices, key=_natural)
        places = {name: min(i, MAX_LANES - 1) for i, name in enumerate(names)}
        self.lane_of = np.array([places[name] for name in table.devices], np.intp)
        """By device."""
        devices, memory = self._samples()
        of_nodes, of_samples = self.lane_of[table.device], self.lane_of[devices]
        self.lanes = [
            Lane(name, np.flatnonzero(of_nodes == i), memory[of_samples == i])
            for i, name in enumerate(names[:MAX_LANES])
        ]
        if len(names) > MAX_LANES:
            name = f"{len(names) - MAX_LANES + 1:,} others"
            self.lanes[-1] = Lane(name, self.lanes[-1].nodes, memory[:0])

    def bars(self, lane: Lane, span: Span, columns: int) -> Bars:
        """At most three for each column: of its brief ops, its long ones and its failed ones."""
        nodes = lane.nodes[_overlaps(self.start[lane.nodes], self.end[lane.nodes], span)]
        start, duration = self.start[nodes], self.duration[nodes]
        sort = np.where(self.failed[nodes], 2, duration * columns > span[1] - span[0])
        groups = Groups(3 * _column(start, span, columns) + sort)
        return Bars(
            groups.min(start),
            groups.max(start + duration),
            groups.count,
            groups.sum(duration),
            nodes[groups.argmax(duration)],
        )

    def arrows(self, span: Span, columns: int) -> Arrows:
        copies = self.table.transfers
        chosen = np.flatnonzero(_overlaps(self.copy_start, self.copy_end, span))
        start, nbytes = self.copy_start[chosen], copies.nbytes[chosen]
        route = self.lane_of[copies.source[chosen]], self.lane_of[copies.destination[chosen]]
        groups = Groups(*route, _column(start, span, columns))
        return Arrows(
            groups.min(start),
            groups.max(self.copy_end[chosen]),
            groups.count,
            groups.sum(nbytes),
            chosen[groups.argmax(nbytes)],
        )

    def _samples(self) -> tuple[Indices, Memory]:
        """Devices and their memory after each op, and at both ends of each copy."""
        table, copies = self.table, self.table.transfers
        device = np.concatenate([table.device, copies.source, copies.destination])
        held = np.concatenate([table.memory, copies.source_memory, copies.destination_memory])
        time = np.concatenate([self.end, self.copy_end, self.copy_end])
        order = np.argsort(time, kind="stable")
        order = order[held[order] >= 0]
        return device[order], Memory(time[order], held[order])


def _natural(name: str) -> tuple[bool, str]:
    """CPUs come first, and cpu:2 before cpu:10."""
    return not name.startswith("cpu:"), re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def _overlaps(start: Times, end: Times, span: Span) -> NDArray[np.bool]:
    return (end >= span[0]) & (start <= span[1])


def _column(times: Times, span: Span, columns: int) -> Positions:
    """Where there are no more times than columns, each has its own."""
    if len(times) <= columns:
        return np.arange(len(times))
    share = (times - span[0]) / (span[1] - span[0])
    return np.clip(share * columns, 0, columns - 1).astype(np.intp)
