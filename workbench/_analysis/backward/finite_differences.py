"""Checks one op's derivative rule against finite differences, in double precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._core import Tensor
from workbench._recording.dialect.rules import Rule
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.namespace import asarray

Verdict = Literal["agrees", "differs", "kink", "nonfinite"]
_Arrays = dict[int, NDArray[Any]]

# The smaller ones get closer to a pole or a kink without crossing it.
_STEPS = (1e-6, 1e-8, 1e-10)
_TOLERANCE = 1e-5
_ROUNDING = 16 * np.finfo(np.float64).eps


class Check(TypedDict):
    """A slope found both ways. That of a tensor is along one random direction."""

    verdict: Verdict
    rule: str
    differences: str


def check(rule: Rule, position: int) -> Check:
    """Checks what goes out at one position, as `Rule.derivatives` counts them."""
    rule = _widened(rule)
    found = rule.derivatives([position])[0]
    seeds = {i: seed.numpy() for i, seed in enumerate(rule.seeds) if seed is not None}
    outward = rule.inputs if rule.mode == "reverse" else rule.run(rule.inputs)
    probe = {position: _direction(outward[position].numpy())}
    moves, weights = (probe, seeds) if rule.mode == "reverse" else (seeds, probe)
    with np.errstate(all="ignore"):
        claimed = 0.0 if found is None else _dot(probe, {position: found.numpy()})
        tries = []
        for step in _STEPS:
            tries.append(_compare(rule, claimed, moves, weights, step))
            if tries[-1]["verdict"] == "agrees":
                return tries[-1]
    return next((tried for tried in tries if tried["verdict"] != "nonfinite"), tries[0])


def _compare(rule: Rule, claimed: float, moves: _Arrays, weights: _Arrays, step: float) -> Check:
    points = {i: rule.inputs[i].numpy() for i in moves}
    step *= max(1.0, _largest(points)) / (_largest(moves) or 1.0)

    def outputs_at(distance: float) -> _Arrays:
        moved = {i: asarray(points[i] + distance * move) for i, move in moves.items()}
        outputs = rule.run([moved.get(i, x) for i, x in enumerate(rule.inputs)])
        return {i: outputs[i].numpy() for i in weights}

    here = outputs_at(0)

    def slope(distance: float) -> float:
        there = outputs_at(distance)
        return _dot(weights, {i: there[i] - here[i] for i in here}) / distance

    left, right = slope(-step), slope(step)
    measured = (left + right) / 2
    rounding = _ROUNDING * sum(np.linalg.norm(weights[i] * here[i]) for i in here) / step
    # At a kink the two sides disagree by about as much as the rule and their mean do.
    verdict: Verdict = "kink" if abs(left - right) > abs(claimed - measured) / 2 else "differs"
    if not np.isfinite([claimed, measured]).all():
        verdict = "nonfinite"
    elif abs(claimed - measured) <= _TOLERANCE * abs(measured) + rounding:
        verdict = "agrees"
    return Check(verdict=verdict, rule=f"{claimed:.7g}", differences=f"{measured:.7g}")


def _widened(rule: Rule) -> Rule:
    def wide(dtype: _core.DType) -> _core.DType:
        return _core.promote(dtype, _core.float64) if dtype._kind in "fc" else dtype

    def widen(x: Tensor) -> Tensor:
        return asarray(x, wide(x.dtype)) if is_inexact(x) else x

    attrs = {k: wide(x) if isinstance(x, _core.DType) else x for k, x in rule.node.attrs.items()}
    seeds: Sequence[Tensor | None] = [None if x is None else widen(x) for x in rule.seeds]
    node = replace(rule.node, attrs=attrs)
    return replace(rule, node=node, inputs=list(map(widen, rule.inputs)), seeds=seeds)


def _direction(like: NDArray[Any]) -> NDArray[Any]:
    """One for a real number, so that the slope is the derivative on show."""
    # Our own generator, so that a check neither depends on wb.random nor disturbs it.
    real, imaginary = np.random.default_rng(0).uniform(0.5, 1.5, (2, *like.shape))
    if np.iscomplexobj(like):
        return np.asarray(real + 1j * imaginary)
    return np.asarray(real) if like.size > 1 else np.ones(like.shape)


def _dot(a: _Arrays, b: _Arrays) -> float:
    return float(sum(np.vdot(a[i], b[i]).real for i in a))


def _largest(arrays: _Arrays) -> float:
    return max(float(np.abs(x).max(initial=0, where=np.isfinite(x))) for x in arrays.values())
