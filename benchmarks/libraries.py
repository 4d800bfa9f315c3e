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
        raise NotImplementedError(f"no eager gradient is timed in {self.module_name}")

    def compiled(self, f: Callable[..., Any], *, gradient: bool = False) -> Callable[..., Any]:
        """`f`, or its gradient for its first argument, as a graph that has yet to be traced."""
        if gradient:
            raise NotImplementedError(f"no graph of a gradient is timed in {self.module_name}")
        return f

    def kernel(self, f: Callable[..., Any]) -> Callable[..., Any]:
        """`f` as it is timed for a single op."""
        return f

    def softmax(self, x: Any) -> Any:
        weights = np.exp(x - x.max(-1, keepdims=True))
        return np.divide(weights, weights.sum(-1, keepdims=True), out=weights)

    def layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return centred / self.xp.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * weight + bias

    def row_major(self, x: Any) -> Any:
        return np.ascontiguousarray(x)


class PyTorch(NumPy):
    module_name = "torch"

    def gradient(self, loss: Callable[..., Any], arrays: list[np.ndarray]) -> Gradient:
        parameters = [self.tensor(array).requires_grad_() for array in arrays]
        return lambda: list(self.xp.autograd.grad(loss(*parameters), parameters))

    def softmax(self, x: Any) -> Any:
        return x.softmax(-1)

    def layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return self.xp.nn.functional.layer_norm(x, weight.shape, weight, bias)

    def row_major(self, x: Any) -> Any:
        return x.contiguous()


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

    def compiled(self, f: Callable[..., Any], *, gradient: bool = False) -> Callable[..., Any]:
        traced: Callable[..., Any] = self.xp.function(self.xp.grad(f) if gradient else f)
        return traced

    def softmax(self, x: Any) -> Any:
        return self.xp.nn.softmax(x)

    def layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return self.xp.nn.layer_norm(x, weight, bias)

    def row_major(self, x: Any) -> Any:
        return x.copy()


class Jax(NumPy):
    module_name = "jax.numpy"

    def compiled(self, f: Callable[..., Any], *, gradient: bool = False) -> Callable[..., Any]:
        jax = importlib.import_module("jax")
        jitted = jax.jit(jax.grad(f) if gradient else f)

        def run(*args: Any) -> Any:
            result = jitted(*args)
            # Its calls return early. One program makes all the results, so one wait will do.
            (result[-1] if gradient else result).block_until_ready()
            return result

        return run

    def kernel(self, f: Callable[..., Any]) -> Callable[..., Any]:
        return self.compiled(f)

    def softmax(self, x: Any) -> Any:
        return importlib.import_module("jax").nn.softmax(x)

    def row_major(self, x: Any) -> Any:
        return x  # As every result of `jit` is.


Library = NumPy
LIBRARIES = {"workbench": Workbench, "numpy": NumPy, "torch": PyTorch, "jax": Jax}
