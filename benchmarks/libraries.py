"""The few things that the libraries spell differently."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

Gradient = Callable[[], list[Any]]


class NumPy:
    module_name = "numpy"

    def __init__(self) -> None:
        self.xp = importlib.import_module(self.module_name)

    def tensor(self, array: np.ndarray) -> Any:
        return self.xp.asarray(array, copy=True)

    def gradient(self, loss: Callable[..., Any], arrays: list[np.ndarray]) -> Gradient:
        raise NotImplementedError("NumPy has no gradients")


class PyTorch(NumPy):
    module_name = "torch"

    def gradient(self, loss: Callable[..., Any], arrays: list[np.ndarray]) -> Gradient:
        parameters = [self.tensor(array).requires_grad_() for array in arrays]
        return lambda: list(self.xp.autograd.grad(loss(*parameters), parameters))


class Workbench(NumPy):
    module_name = "workbench"

    def gradient(self, loss: Callable[..., Any], arrays: list[np.ndarray]) -> Gradient:
        parameters = [self.xp.Variable(array) for array in arrays]

        # The tape that users hold, which also keeps source lines, values and gradients to look at.
        def run() -> list[Any]:
            with self.xp.GradientTape() as tape:
                value = loss(*parameters)
            return list(tape.gradient(value, parameters))

        return run


Library = NumPy
LIBRARIES = {"workbench": Workbench, "numpy": NumPy, "torch": PyTorch}
