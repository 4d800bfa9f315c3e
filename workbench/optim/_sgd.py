"""Gradient descent."""

from functools import partial

from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._tensor.variable import Variable
from workbench.nn._arguments import not_negative
from workbench.optim._optimizer import Optimizer, outside_any_trace


class SGD(Optimizer):
    """Gradient descent, with optional momentum, Nesterov's look-ahead and an L2 penalty."""

    __module__ = "workbench.optim"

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
            outside_any_trace(partial(self._add_slot, "momentum_buffer"))
        direction = self._with_decay(gradient, variable)
        if (velocity := slots.get("momentum_buffer")) is not None:
            velocity *= self.momentum
            velocity += direction
            direction = direction + velocity * self.momentum if self.nesterov else velocity
        variable -= direction * self._lr.astype(gradient.dtype)
