"""How a gradient's change along a path divides among slopes, weights and the rest, in words."""

from collections import defaultdict
from typing import Literal, NamedTuple

from workbench._analysis.explain import words
from workbench._analysis.explain.findings import Factor
from workbench._analysis.explain.layers import PRODUCTS, Layers
from workbench._analysis.explain.survey import Survey

Trend = Literal["vanishing", "exploding"]

SMALLEST_SHARE_TOLD = 0.02

_WORDS: dict[Factor, str] = {
    "slope": "the slope of",
    "weights": "the weights in",
    "factors": "the other factor in",
    "sums": "branches adding up in",
}


class Step(NamedTuple):
    """A gradient's way from the result of a node to one of its inputs."""

    node: int
    factor: Factor
    gain: float
    """As a power of ten."""
    result: int


class _Share(NamedTuple):
    factor: Factor
    gain: float
    calls: int
    node: int
    """One from the place in the code that has the largest part in it."""


class Shares:
    def __init__(self, survey: Survey, layers: Layers, trend: Trend, steps: list[Step]) -> None:
        self._survey, self._layers, self._trend, self._steps = survey, layers, trend, steps
        by_factor: dict[Factor, list[Step]] = defaultdict(list)
        for step in steps:
            by_factor[step.factor].append(step)
        self._shares = sorted(
            (self._share(*group) for group in by_factor.items()),
            key=lambda share: -share.gain if trend == "exploding" else share.gain,
        )
        self.main = next(share for share in self._shares if share.factor != "other")

    def detail(self) -> str:
        least = SMALLEST_SHARE_TOLD * abs(sum(share.gain for share in self._shares))
        parts = (self._told(share) for share in self._shares if abs(share.gain) >= least)
        return f"Along that path it is multiplied {words.listed(parts)}."

    def fix(self) -> str:
        survey, main, grows = self._survey, self.main, self._trend == "exploding"
        weights = [
            self._layers.weight[step.result]
            for step in self._steps
            if step.factor == "weights" and survey.ops[step.node] in PRODUCTS
        ]
        if len(weights) > 2 * len(set(weights)):
            return (
                "Make the recurrent weights smaller or the loop shorter, and clip with "
                "`wb.optim.clip_grad_norm`."
                if grows
                else "Carry the state forward by addition, as an LSTM or GRU does, or shorten the "
                "loop."
            )
        if main.factor == "weights" and survey.ops[main.node] in PRODUCTS:
            return (
                f"Start the weights {'smaller' if grows else 'larger'}, with a spread of about "
                "1 / sqrt(inputs), or sqrt(2 / inputs) before a ReLU; or normalise between layers."
            )
        if main.factor == "slope" and not grows:
            if self._layers.activation[main.node] in ("sigmoid", "tanh"):
                return (
                    "Use `relu` or `gelu` in hidden layers, or add skip connections or "
                    "normalisation."
                )
            return "Add skip connections or normalisation."
        if main.factor == "sums":
            return "Scale each branch down before it is added, or normalise between the blocks."
        return "Keep that factor near 1 in size, or apply it fewer times."

    def _share(self, factor: Factor, steps: list[Step]) -> _Share:
        total = sum(step.gain for step in steps)
        by_call: dict[object, float] = defaultdict(float)
        first: dict[object, int] = {}
        for node, _, gain, _ in steps:
            call = self._survey.call_of(node)
            by_call[call] += gain * total
            first.setdefault(call, node)
        nodes = [step.node for step in steps]
        calls = self._layers.count_activations(nodes) if factor == "slope" else len(nodes)
        return _Share(factor, total, calls, first[max(by_call, key=by_call.__getitem__)])

    def _told(self, share: _Share) -> str:
        if share.factor == "other":
            return f"by {words.power(share.gain)} through the other ops"
        op = self._layers.activation[share.node] or self._survey.called[share.node]
        told = f"by {words.power(share.gain)} through {_WORDS[share.factor]} {op}"
        if share.calls == 1:
            return told
        return f"{told} ({words.power(share.gain / share.calls)} at each of {share.calls:,})"
