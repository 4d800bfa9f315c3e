"""The rules of ops that work along axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from workbench._adapters.textbook import layers
from workbench._adapters.textbook.step import Rule, Step
from workbench._recording.dialect.expressions import (
    Text,
    applied,
    indexed,
    infix,
    lifted,
    multiple,
    setting,
)

_SHARED = "It is the same for all the elements that were taken together."


@dataclass(frozen=True)
class _Reduction:
    """Its `g` and `y` have the reduced axes back, so that they broadcast against `x`."""

    step: Step
    g: Text
    x: Text
    y: Text
    axes: tuple[int, ...]
    n: int  # The elements that go into each result.

    def over_axes(self, function: str, x: Text) -> Text:
        if len(self.axes) == len(self.x.shape or ()):
            return applied(function, [x])
        axis, keepdims = self.step.words
        return applied(function, [x], **{axis: setting("axis", self.axes), keepdims: True})


def _reducing(slope: Callable[[_Reduction], Text | None]) -> Rule:
    def rule(step: Step, i: int) -> Text | None:
        x, given = step.operands[0], step.attrs.get(step.words.axis)
        if i or not x.shape or given == ():  # Frameworks differ on what no axes mean.
            return None
        every = range(len(x.shape))
        chosen = every if given is None else [given] if isinstance(given, int) else given
        axes = tuple(sorted(every[axis] for axis in chosen))
        keepdims = bool(step.attrs.get(step.words.keepdims))
        is_aligned = keepdims or axes[-1] < len(axes)
        key = [None if axis in axes else slice(None) for axis in range(axes[-1] + 1)]
        g, y = (each if is_aligned else indexed(each, key) for each in (step.g, step.y))
        n = math.prod(x.shape[axis] for axis in axes)
        if not step.is_forward:
            return slope(_Reduction(step, g, x, y, axes, n))
        term = slope(_Reduction(step, step.g, x, y, axes, n))
        return term and step.sum(term, None if given is None else axes, keepdims)

    return rule


def _sum(r: _Reduction) -> Text:
    return r.g if r.step.is_forward else r.g.noting(_SHARED)


def _mean(r: _Reduction) -> Text | None:
    return None if r.step.is_forward else (r.g / r.n).noting(_SHARED)


def _extreme(r: _Reduction) -> Text | None:
    step = r.step
    if len(step.operands) > 1 or not step.is_finite:
        return None
    kept = [1 if axis in r.axes else size for axis, size in enumerate(r.x.shape or ())]
    found = step.count(lambda x, y: x == y.reshape(kept), step.of_operands[0], step.of_y)
    mask = infix(r.x, "=", r.y)
    return r.g * mask if found == math.prod(kept) else r.g * mask / r.over_axes("sum", mask)


def _deviations(r: _Reduction) -> tuple[Text, float]:
    """From the mean, and their divisor. PyTorch corrects by 1 unless it is told otherwise."""
    correction = r.step.attrs.get("correction")
    return r.x - r.over_axes("mean", r.x), r.n - (1 if correction is None else correction)


def _variance(r: _Reduction) -> Text | None:
    centred, divisor = _deviations(r)
    return r.g * 2 * centred / divisor if divisor > 0 else None


def _spread(r: _Reduction) -> Text | None:
    centred, divisor = _deviations(r)
    return _over_root(r, centred, divisor) if divisor > 0 else None


def _over_root(r: _Reduction, x: Text, count: float) -> Text | None:
    is_regular = r.step.of_y.are_nonzero and r.step.of_y.are_finite
    return r.g * x / (r.y if count == 1 else lifted(count) * r.y) if is_regular else None


def _norm(r: _Reduction) -> Text | None:
    orders = [*map(str, r.step.operands[1:]), str(r.step.attrs.get("ord", 2))]
    return _over_root(r, r.x, 1) if set(orders) == {"2"} else None


def _product(r: _Reduction) -> Text | None:
    return r.g * r.y / r.x if r.step.is_finite and r.step.of_y.are_nonzero else None


def _vector_product(step: Step, i: int) -> Text | None:
    """Of two matrices, the rule that ran is the textbook's already."""
    if step.is_forward:
        return None
    (a, b), g = step.operands, step.g
    match len(a.shape or ()), len(b.shape or ()):
        case 1, 1:
            return g * (a if i else b)
        case 2, 1:
            return a.T @ g if i else applied("outer", [g, b])
        case 1, 2:
            return applied("outer", [a, g]) if i else b @ g
    return None


def _layer_norm(step: Step, i: int) -> Text:
    (x, weight, _), g, spread = step.operands, step.g, Text("σ")
    centred = x - applied("mean", [x])
    symbols = [
        (spread, applied("sqrt", [applied("mean", [centred**2]) + step.attrs["eps"]])),
        (layers.NORMALIZED, centred / spread),
    ]
    term, scaled = layers.through_statistics(g, None if step.is_forward else weight)
    if i == 0:
        term, symbols = (weight * term if step.is_forward else term) / spread, symbols + scaled
    else:
        term = g * layers.NORMALIZED if i == 1 else g
        rows = range(len(x.shape or ()) - 1)
        term = step.sum(term, rows) if rows and not step.is_forward else term
    note = f"{layers.defining(*symbols)} Each mean is over {step.words.axis} −1."
    return term if i == 2 else term.noting(note)


def _softmax(step: Step, _: int) -> Text:
    """Its Jacobian is symmetric, so the two modes agree."""
    return step.y * (step.g - _along(step, step.g * step.y))


def _log_softmax(step: Step, _: int) -> Text:
    g, softmax = step.g, applied("exp", [step.y])
    return g - (_along(step, g * softmax) if step.is_forward else softmax * _along(step, g))


def _along(step: Step, x: Text) -> Text:
    return step.sum(x, [step.attrs[step.words.axis]], keepdims=True)


RULES: dict[str, Rule] = {
    "sum": _reducing(_sum),
    "mean": _reducing(_mean),
    "max": _reducing(_extreme),
    "min": _reducing(_extreme),
    "prod": _reducing(_product),
    "var": _reducing(_variance),
    "std": _reducing(_spread),
    "norm": _reducing(_norm),
    "logsumexp": _reducing(lambda r: r.g * applied("exp", [r.x - r.y])),
    "mean_square": _reducing(lambda r: r.g * multiple(lifted(2), r.x) / r.step.attrs["count"]),
    "root_mean_square": _reducing(lambda r: _over_root(r, r.x, r.step.attrs["count"])),
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "matmul": _vector_product,
    "standardize_rescaled": _layer_norm,
}
