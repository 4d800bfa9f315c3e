"""Optimisers and gradient clipping.

Whatever changes from step to step is a variable, and a step reads no tensor into Python.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from workbench import _core
from workbench._base import trees
from workbench._base.errors import blaming
from workbench._base.typing import TensorLike, Tree
from workbench._core import DType, Tensor, float32, float64, ops
from workbench._tensor.array.creation import asarray, zeros
from workbench._tensor.device_scope import FOLLOWING, device
from workbench._tensor.scopes import scope
from workbench._tensor.variable import Variable
from workbench.nn import _state
from workbench.nn._arguments import not_negative, shaped

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "clip_grad_norm", "clip_grad_value"]


class Optimizer(ABC):
    """What `SGD`, `Adam` and `AdamW` have in common.

    `params` is variables in nested lists, tuples and dicts, such as `model.parameters()`.
    """

    def __init__(self, params: Tree, lr: float | Tensor, weight_decay: float) -> None:
        with blaming(type(self).__name__):
            params = list(params) if isinstance(params, Iterator) else params
            self._variables = _checked_parameters(trees.leaves(params))
            self.params = trees.rebuild(params, self._variables)
            self.weight_decay = not_negative("weight_decay", weight_decay)
            self._lr = _number(_checked_rate(lr), "lr")
        self._slots: list[dict[str, Variable]] = [{} for _ in self._variables]
        self._add_slot(
            "master", only=lambda variable: variable.dtype is not _working_dtype(variable)
        )

    @property
    def lr(self) -> float:
        """The learning rate. Assign a number or a tensor to change it."""
        return float(self._lr)

    @lr.setter
    def lr(self, rate: float | Tensor) -> None:
        with blaming(type(self).__name__):
            self._lr.assign(_checked_rate(rate))

    def step(self, gradients: Tree) -> None:
        """Update the parameters from gradients nested as they are. None skips a parameter.

        It changes all of them and its own state, or else nothing: not if a gradient is unfit or
        has failed on its device, and not if it is interrupted.
        """
        name = type(self).__name__
        with scope(name), FOLLOWING:
            with blaming(f"{name}.step"):
                checked = self._checked_gradients(gradients)
            work = zip(self._variables, checked, self._slots, strict=True)
            # Whoever writes to the state holds the learning rate, which so stands for all of it.
            with _core.Transaction([self._lr, *self._variables]):
                for variable, gradient, slots in work:
                    if gradient is not None:
                        _follow(variable, slots)
                        self._step_one(variable, gradient, slots)

    def state_dict(self) -> dict[str, Tensor]:
        """The learning rate as "lr", and each parameter's state by position, as "0.exp_avg"."""
        return _state.snapshot(self._named_state())

    def load_state_dict(self, state_dict: Mapping[str, TensorLike]) -> None:
        """Take the state of an optimiser that was made in the same way: all of it, or none."""
        state = self._named_state()
        if isinstance(state_dict, Mapping):
            fresh = {key: zeros(state[key].shape) for key in self._may_start_afresh(state_dict)}
            state_dict = fresh | dict(state_dict)
        _state.restore(state, state_dict, strict=True)

    def __repr__(self) -> str:
        settings = {"lr": self.lr} | vars(self)
        shown = [f"{k}={v!r}" for k, v in settings.items() if k != "params" and k[0] != "_"]
        return f"{type(self).__name__}({len(self._variables)} variables, {', '.join(shown)})"

    def __setstate__(self, state: dict[str, object]) -> None:
        """A copy of a variable does not know that it was kept as a number."""
        vars(self).update(state)
        for number in [self._lr, *(slots["step"] for slots in self._slots if "step" in slots)]:
            _core.keep_as_number(number)

    def _step_one(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        if (master := slots.get("master")) is None:
            self._update(variable, gradient, slots)
            return
        # Most steps are too small for 16 bits, so they add up in a wider copy. Where that does not
        # round to the parameter, something else has written to the parameter, and that counts.
        master.assign(ops["where"](master.astype(variable.dtype) == variable, master, variable))
        self._update(master, gradient, slots)
        variable.assign(master)

    @abstractmethod
    def _update(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        """One step for one parameter. It must not write to the gradient, which is the caller's."""

    def _add_slot(
        self, name: str, *, counter: bool = False, only: Callable[[Variable], bool] | None = None
    ) -> None:
        """Gives every parameter that lacks it a piece of state that starts at zero."""
        for i, (variable, slots) in enumerate(zip(self._variables, self._slots, strict=True)):
            if name in slots or (only is not None and not only(variable)):
                continue
            label = f"{variable.name or i}.{name}"
            if counter:
                slots[name] = _number(0, label)
                continue
            with device(variable.device):
                start = zeros(variable.shape, _working_dtype(variable))
                slots[name] = Variable(start, label, trainable=False)

    def _with_decay(self, gradient: Tensor, variable: Variable) -> Tensor:
        if not self.weight_decay:
            return gradient
        decayed = variable.astype(gradient.dtype, copy=False) * self.weight_decay
        decayed += gradient
        return decayed

    def _named_state(self) -> dict[str, Variable]:
        return {"lr": self._lr} | {
            f"{i}.{name}": slot
            for i, slots in enumerate(self._slots)
            for name, slot in slots.items()
        }

    def _may_start_afresh(self, saved: Mapping[str, object]) -> Iterator[str]:
        """What version 0.1.0 did not save: master copies, and all of a layer in a holder."""
        for i, (variable, slots) in enumerate(zip(self._variables, self._slots, strict=True)):
            keys = [f"{i}.{name}" for name in slots]
            if _core.value_id(variable) in _state.in_holders and not any(
                key in saved for key in keys
            ):
                yield from keys
            elif "master" in slots:
                yield f"{i}.master"

    def _checked_gradients(self, gradients: Tree) -> list[Tensor | None]:
        try:
            given = trees.leaves_like(self.params, gradients)
        except ValueError as error:
            raise ValueError(f"gradients must be nested as the parameters are: {error}") from None
        return [
            None if gradient is None else _checked_gradient(gradient, variable, i)
            for i, (variable, gradient) in enumerate(zip(self._variables, given, strict=True))
        ]


class SGD(Optimizer):
    """Gradient descent, with optional momentum, Nesterov's look-ahead and an L2 penalty."""

    def __init__(
        self,
        params: Tree,
        lr: float | Tensor = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        with blaming(type(self).__name__):
            self.momentum, self.nesterov = not_negative("momentum", momentum), nesterov
            if nesterov and not momentum:
                raise ValueError("nesterov needs a momentum")
        if momentum:
            self._add_slot("momentum_buffer")

    def _update(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        if self.momentum and "momentum_buffer" not in slots:  # It was switched on later.
            _outside_any_trace(partial(self._add_slot, "momentum_buffer"))
        direction = self._with_decay(gradient, variable)
        if (velocity := slots.get("momentum_buffer")) is not None:
            velocity *= self.momentum
            velocity += direction
            direction = direction + velocity * self.momentum if self.nesterov else velocity
        variable -= direction * self._lr.astype(gradient.dtype)


class Adam(Optimizer):
    """Steps along the running mean of the gradient, over the root of its running mean square.

    `weight_decay` is an L2 penalty that is added to the gradient.
    """

    def __init__(
        self,
        params: Tree,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        with blaming(type(self).__name__):
            if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
                raise ValueError(f"betas must be two numbers from 0 to below 1, not {betas}")
            if any(variable.dtype._kind == "c" for variable in self._variables):
                raise TypeError("needs real parameters; keep a complex one as its two parts")
            self.betas, self.eps = tuple(map(float, betas)), not_negative("eps", eps)
        self._add_slot("step", counter=True)
        self._add_slot("exp_avg")
        self._add_slot("exp_avg_sq")

    def _update(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        self._descend(variable, self._with_decay(gradient, variable), slots)

    def _descend(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        state = [variable, slots["step"], slots["exp_avg"], slots["exp_avg_sq"]]
        found = _fused_if_unseen(_adam_step, [*state, gradient, self._lr], *self.betas, self.eps)
        for part, value in zip(state, found, strict=True):
            part.assign(value)


def _adam_step(
    weight: Tensor,
    count: Tensor,
    mean: Tensor,
    mean_square: Tensor,
    gradient: Tensor,
    lr: Tensor,
    beta1: float,
    beta2: float,
    eps: float,
) -> list[Tensor]:
    # The corrections for starting at zero are folded into two scalars, to spare two passes.
    count = count + 1
    steps = count.astype(float64)
    root = (1 - beta2**steps).sqrt()
    rate = (lr * root / (1 - beta1**steps)).astype(gradient.dtype)
    floor = (root * eps).astype(gradient.dtype)

    mean = mean * beta1
    mean += gradient * (1 - beta1)
    square = gradient * (1 - beta2)
    square *= gradient
    mean_square = mean_square * beta2
    mean_square += square
    spread = mean_square.sqrt()
    spread += floor
    change = mean / spread
    change *= rate
    return [weight - change, count, mean, mean_square]


class AdamW(Adam):
    """`Adam`, where `weight_decay` shrinks the parameters directly, by `lr * weight_decay`."""

    def __init__(
        self,
        params: Tree,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def _update(self, variable: Variable, gradient: Tensor, slots: dict[str, Variable]) -> None:
        if self.weight_decay:
            variable *= (1 - self._lr * self.weight_decay).astype(gradient.dtype)
        self._descend(variable, gradient, slots)


def clip_grad_norm(gradients: Tree, max_norm: float, norm_type: float = 2.0) -> tuple[Tree, Tensor]:
    """The gradients, scaled down together to a norm of at most `max_norm`, and the norm they had.

    They may be nested, and None stays None. The norm is float64, so that the squares of exploding
    gradients do not overflow.
    """
    with scope("clip_grad_norm"), blaming("clip_grad_norm"):
        max_norm = not_negative("max_norm", max_norm)
        if not norm_type > 0:
            raise ValueError(f"norm_type must be positive, not {norm_type}")
        leaves = _gradient_leaves(gradients)
        norms = [_norm(g, norm_type) for g in leaves if g is not None and g.size]
        norm = _norm(ops["stack"](norms), norm_type) if norms else zeros((), float64)
        factor = (max_norm / (norm + 1e-6)).clip(max=1)
        scaled = (
            None
            if g is None
            else (g * factor.astype(_working_dtype(g))).astype(g.dtype, copy=False)
            for g in leaves
        )
        return trees.rebuild(gradients, scaled), norm


def clip_grad_value(gradients: Tree, clip_value: float) -> Tree:
    """The gradients with each element held within `clip_value` of zero. None stays None."""
    with scope("clip_grad_value"), blaming("clip_grad_value"):
        bound = not_negative("clip_value", clip_value)
        leaves = _gradient_leaves(gradients)
        return trees.rebuild(gradients, (g if g is None else g.clip(-bound, bound) for g in leaves))


def _fused_if_unseen(
    chain: Callable[..., list[Tensor]], tensors: list[Tensor], *constants: float
) -> Sequence[Tensor]:
    """A step keeps the old state until it is whole, so it cannot work in place. Fusing more than
    makes up for that, wherever nobody is looking at the ops."""
    if _core.is_observed() or _core.several_devices():
        return chain(*tensors, *constants)
    from workbench._function.fusing import fused

    return fused(chain, tensors, *constants)


def _working_dtype(x: Tensor) -> DType:
    """32 bits or more: in float16, Adam's `eps` and the square of a small gradient are both 0."""
    return _core.promote(x.dtype, float32)


def _number(value: TensorLike, name: str) -> Variable:
    """It stays with the host, so arithmetic on it launches no kernel and copies nothing."""
    with device("cpu"):
        variable = Variable(asarray(value, device="cpu", copy=True), name, trainable=False)
    _core.keep_as_number(variable)
    return variable


def _outside_any_trace(prepare: Callable[[], None]) -> None:
    """State is made or moved once, and that is no part of the step which a trace repeats."""
    if _core.is_tracing():
        _core.unobserved(prepare)
    else:
        prepare()


def _follow(variable: Variable, slots: dict[str, Variable]) -> None:
    """The model may have moved since the optimiser was made."""
    for name, slot in slots.items():
        if name != "step" and slot.device is not variable.device:
            _outside_any_trace(partial(_core.move_variable, slot, variable.device))


def _checked_parameters(leaves: list[object]) -> list[Variable]:
    variables: dict[int, Variable] = {}
    for leaf in leaves:
        if not isinstance(leaf, Variable):
            raise TypeError(
                f"needs Variables, such as model.parameters(), not {type(leaf).__name__}"
            )
        if leaf.dtype._kind not in "fc":
            raise TypeError(f"only floating-point variables can be trained, not {leaf.dtype}")
        if id(leaf) in variables:
            raise ValueError(f"{leaf.name or 'a variable'} is given twice, and would step twice")
        variables[id(leaf)] = leaf
    if not variables:
        raise ValueError("there are no parameters to train")
    return list(variables.values())


def _checked_rate(rate: float | Tensor) -> Tensor:
    value = shaped("lr", asarray(rate, float64), ())
    # Comparing a traced float would read it, and a schedule would then trace at every step.
    if not isinstance(rate, Tensor) and not _core.is_symbolic(value) and not 0 <= rate < math.inf:
        raise ValueError(f"lr must be finite and 0 or more, not {rate}")
    return value


def _checked_gradient(given: TensorLike, variable: Variable, position: int) -> Tensor:
    name = f"the gradient of {variable.name or f'parameter {position}'}"
    gradient = shaped(name, given, variable.shape)
    if gradient.dtype._kind == "c" and variable.dtype._kind != "c":
        raise TypeError(f"{name} must be real, not {gradient.dtype}")
    return gradient.astype(_working_dtype(variable), copy=False)


def _gradient_leaves(gradients: Tree) -> list[Tensor | None]:
    leaves = [None if leaf is None else asarray(leaf) for leaf in trees.leaves(gradients)]
    for leaf in leaves:
        if isinstance(leaf, Variable):
            raise TypeError("needs the gradients, not the variables that they belong to")
        if leaf is not None and leaf.dtype._kind not in "fc":
            raise TypeError(f"gradients must be floating-point, not {leaf.dtype}")
    return leaves


def _norm(x: Tensor, order: float) -> Tensor:
    sizes = abs(x).astype(float64, copy=False)
    if order == math.inf:
        return sizes.max()
    return (sizes.square() if order == 2 else sizes**order).sum() ** (1 / order)
