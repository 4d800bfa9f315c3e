"""Finds the loops in a sequence of steps, from which steps are alike."""

import numpy as np
from numpy.typing import NDArray

from workbench._recording.columns import Positions

Tokens = NDArray[np.uint64]

# These bound the work on a sequence with little order in it.
MAX_ROUNDS = 24
MAX_PERIODS = 32


def find_repeats(
    tokens: Tokens, continues: NDArray[np.bool], is_guess: bool = False
) -> list[Positions]:
    """For each outermost loop, where its iterations start and where the last one ends.

    `continues` marks the steps that are in the same iteration as the one before. If that
    `is_guess`, the place where a loop ends counts as evidence too.

    The shortest loops collapse first, each to one token that forgets its count. So an outer loop
    is found even if the loops inside it run a different number of times in each iteration.
    """
    edges = np.arange(len(tokens) + 1)
    loops: dict[tuple[int, int], Positions] = {}
    for _ in range(MAX_ROUNDS):
        for period in _likely_periods(tokens):
            starts, stops = _runs(tokens, period, continues[edges[:-1]], is_guess)
            if len(starts):
                break
        else:
            break
        kept = np.ones(len(edges), bool)
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            loops[edges[start], edges[stop]] = edges[start : stop + 1 : period]
            kept[start + 1 : stop] = False
        tokens = tokens.copy()
        tokens[starts] = mix(tokens[starts[:, None] + np.arange(period)].sum(axis=1))
        tokens, edges = tokens[kept[:-1]], edges[kept]
    return [loops[edges[i], edges[i + 1]] for i in np.flatnonzero(np.diff(edges) > 1)]


def mix(numbers: NDArray[np.integer]) -> Tokens:
    """Scatters numbers over 64 bits, so that different sums of them all but never agree."""
    bits: Tokens = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    return bits


def first_seen(items: NDArray[np.integer]) -> Positions:
    """For each item, the position of the first that equals it."""
    _, firsts, kinds = np.unique(items, return_index=True, return_inverse=True)
    return firsts[kinds]


def _likely_periods(tokens: Tokens) -> list[int]:
    """The commonest distances from a token to its next occurrence, the shortest first."""
    order = np.argsort(tokens, kind="stable")
    gaps, counts = np.unique(np.diff(order)[np.diff(tokens[order]) == 0], return_counts=True)
    return sorted(gaps[np.argsort(-counts, kind="stable")[:MAX_PERIODS]].tolist())


def _runs(
    tokens: Tokens, period: int, continues: NDArray[np.bool], is_guess: bool
) -> tuple[Positions, Positions]:
    """The stretches, none overlapping, that are two or more whole periods long.

    Each starts at the head of the loop's body, so an iteration that is cut short or is still
    running shifts no other.
    """
    alike = np.concatenate([[False], tokens[:-period] == tokens[period:], [False]])
    starts, stops = np.flatnonzero(np.diff(alike)).reshape(-1, 2).T
    long = stops - starts >= period
    starts, stops = starts[long], stops[long] + period
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    # After an odd iteration, such as a first that sets things up, the likeness starts in mid-body.
    long = stops - starts >= 2 * period
    starts, stops = starts[long], stops[long]
    is_late, spare = continues[starts + period], (stops - starts) % period
    if (spare if is_guess else is_late).any():
        heads = _heads(tokens, starts + period, period, continues)
        if is_guess:
            is_late = (spare > 0) & (is_late | (heads == spare))
        starts += heads * is_late
    stops -= (stops - starts) % period
    whole = stops - starts >= 2 * period
    return starts[whole], stops[whole]


def _heads(
    tokens: Tokens, starts: Positions, period: int, continues: NDArray[np.bool]
) -> Positions:
    """In a period from each start: of the steps that could begin an iteration, the first seen."""
    steps = starts[:, None] + np.arange(period)
    heads: Positions = np.where(continues[steps], len(tokens), first_seen(tokens)[steps]).argmin(1)
    return heads
