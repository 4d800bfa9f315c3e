"""RNN, GRU and LSTM: three cells under one loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from workbench import nn
from workbench._core import Tensor
from workbench._tensor import namespace as xp
from workbench.onnx._operators.table import implements

_Direction = Literal["forward", "reverse", "bidirectional"]
_Activations = list[Literal["Sigmoid", "Tanh", "Relu"]] | None
_States = tuple[Tensor, ...]
_Step = Callable[[Tensor, _States], _States]
_FUNCTIONS = {"Sigmoid": nn.sigmoid, "Tanh": xp.tanh, "Relu": nn.relu}


@dataclass(frozen=True)
class _Side:
    """What a cell needs in one direction."""

    index: int
    recurrence: Tensor  # Transposed, to multiply the state from the right.
    bias: Tensor
    activations: list[str]
    clip: float | None

    def activate(self, which: int, x: Tensor) -> Tensor:
        held = x if self.clip is None else x.clip(-self.clip, self.clip)
        return _FUNCTIONS[self.activations[which]](held)


def _add(name: str, defaults: list[str], states: int, cell: Callable[..., _Step]) -> None:
    """The inputs and attributes that only one of the three has are checked by its schema."""

    @implements(name)
    def recurrent(
        x: Tensor,
        w: Tensor,
        r: Tensor,
        b: Tensor | None = None,
        lengths: Tensor | None = None,
        initial_h: Tensor | None = None,
        initial_c: Tensor | None = None,
        peepholes: Tensor | None = None,
        *,
        activations: _Activations = None,
        clip: float | None = None,
        direction: _Direction = "forward",
        hidden_size: int | None = None,
        input_forget: Literal[0] = 0,
        layout: Literal[0, 1] = 0,
        linear_before_reset: int = 0,
    ) -> _States:
        x = xp.swapaxes(x, 0, 1) if layout else x
        backwards = {"forward": [False], "reverse": [True]}.get(direction, [False, True])
        names: list[str] = [*(activations or defaults * 2)]
        biases = xp.zeros((len(w), 2 * w.shape[1]), x.dtype) if b is None else b
        zeros, runs = xp.zeros((x.shape[1], r.shape[2]), x.dtype), []
        for index, is_backward in enumerate(backwards):
            input_bias, bias = xp.split(biases[index], 2)
            side = _Side(index, r[index].T, bias, names[index * len(defaults) :], clip)
            start = tuple(
                zeros if given is None else given[:, index] if layout else given[index]
                for given in (initial_h, initial_c)[:states]
            )
            step = cell(side, peepholes=peepholes, linear_before_reset=linear_before_reset)
            runs.append(_unrolled(step, x @ w[index].T + input_bias, start, lengths, is_backward))
        history, *last = zip(*runs, strict=True)
        y = xp.stack(history, 1)
        return y.permute_dims((2, 0, 1, 3)) if layout else y, *(xp.stack(h, layout) for h in last)


def _unrolled(
    step: _Step, inputs: Tensor, states: _States, lengths: Tensor | None, is_backward: bool
) -> _States:
    """The hidden state at every time, and then the last states."""
    order, history = -1 if is_backward else 1, []
    for time, given in list(enumerate(inputs.unstack()))[::order]:
        following = step(given, states)
        if lengths is None:
            states = following
            history.append(states[0])
        else:
            is_running = lengths[:, None] > time
            pairs = zip(following, states, strict=True)
            states = tuple(xp.where(is_running, new, old) for new, old in pairs)
            history.append(xp.where(is_running, states[0], 0))
    if lengths is not None:  # An empty sequence has no last state, and gives zeros.
        states = tuple(xp.where(lengths[:, None] > 0, state, 0) for state in states)
    return xp.stack(history[::order]), *states


def _simple(side: _Side, **_: object) -> _Step:
    return lambda x, states: (side.activate(0, x + states[0] @ side.recurrence + side.bias),)


def _gated(side: _Side, linear_before_reset: int, **_: object) -> _Step:
    cut = [2 * len(side.recurrence)]
    to_gates, to_candidate = xp.split(side.recurrence, cut, 1)
    gate_bias, candidate_bias = xp.split(side.bias, cut)

    def step(x: Tensor, states: _States) -> _States:
        (h,), (for_gates, for_candidate) = states, xp.split(x, cut, 1)
        update, reset = xp.split(side.activate(0, for_gates + h @ to_gates + gate_bias), 2, 1)
        if linear_before_reset:
            recalled = reset * (h @ to_candidate + candidate_bias)
        else:
            recalled = (reset * h) @ to_candidate + candidate_bias
        return ((1 - update) * side.activate(1, for_candidate + recalled) + update * h,)

    return step


def _long_short_term(side: _Side, peepholes: Tensor | None, **_: object) -> _Step:
    peeps = None if peepholes is None else xp.split(peepholes[side.index], 3)

    def gate(which: int, total: Tensor, c: Tensor) -> Tensor:
        return side.activate(0, total if peeps is None else total + peeps[which] * c)

    def step(x: Tensor, states: _States) -> _States:
        h, c = states
        admit, emit, keep, candidate = xp.split(x + h @ side.recurrence + side.bias, 4, 1)
        c = gate(2, keep, c) * c + gate(0, admit, c) * side.activate(1, candidate)
        return gate(1, emit, c) * _FUNCTIONS[side.activations[2]](c), c

    return step


_add("RNN", ["Tanh"], 1, _simple)
_add("GRU", ["Sigmoid", "Tanh"], 1, _gated)
_add("LSTM", ["Sigmoid", "Tanh", "Tanh"], 2, _long_short_term)
