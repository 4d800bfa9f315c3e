"""What is timed."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.large import LARGE
from benchmarks.libraries import Library
from benchmarks.networks import NETWORKS
from benchmarks.workload import Work, Workload, numbers


def _tiny_add(library: Library) -> Work:
    a, b = map(library.tensor, numbers((4,), (4,)))
    return lambda: a + b


def _tiny_ops(library: Library) -> Work:
    def chain(y: Any, scale: Any, shift: Any) -> Any:
        for _ in range(250):
            y = y * scale + shift
        return y.sum()

    start, shift = numbers((4,), (4,))
    return library.gradient(chain, [start, np.full(4, 0.99, np.float32), shift])


def _mlp_gradient(library: Library) -> Work:
    x, y, *weights = numbers((64, 2), (64, 1), (2, 32), (32,), (32, 32), (32,), (32, 1), (1,))
    x, y, tanh = library.tensor(x), library.tensor(y), library.xp.tanh

    def loss(w1: Any, b1: Any, w2: Any, b2: Any, w3: Any, b3: Any) -> Any:
        return ((tanh(tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3 - y) ** 2).mean()

    return library.gradient(loss, [weight / 4 for weight in weights])


def _traced_mlp(name: str, widths: tuple[int, ...], batch: int, *, first: bool = False) -> Workload:
    def prepare(library: Library) -> Work:
        layers = [shape for pair in itertools.pairwise(widths) for shape in (pair, pair[1:])]
        x, y, *arrays = numbers((batch, widths[0]), (batch, widths[-1]), *layers)
        weights = [library.tensor(array / math.sqrt(len(array))) for array in arrays]
        arguments, tanh = (weights, library.tensor(x), library.tensor(y)), library.xp.tanh

        def fresh() -> Callable[..., Any]:
            def loss(weights: list[Any], x: Any, y: Any) -> Any:
                w1, b1, w2, b2, w3, b3 = weights
                return ((tanh(tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3 - y) ** 2).mean()

            return library.compiled(loss, gradient=True)

        kept = fresh()
        return (lambda: fresh()(*arguments)) if first else (lambda: kept(*arguments))

    shape = "-".join(map(str, widths))
    name = f"{name} of a {shape} MLP's traced gradient, batch {batch}"
    return Workload(name, prepare, ("jax",), 0.03 if first else 1.0)


WORKLOADS = [
    Workload("a + b, 4 elements", _tiny_add, ("numpy",), 0.5),
    Workload("500 tiny ops, forward and backward", _tiny_ops, ("torch",), 0.1),
    Workload("gradient of a 2-32-32-1 MLP, batch 64", _mlp_gradient, ("torch",), 0.2),
    *(Workload(f"training step, {n.name}", n.training_step, ("torch",), 0.9) for n in NETWORKS),
    _traced_mlp("first call", (2, 32, 32, 1), 64, first=True),
    _traced_mlp("later calls", (2, 32, 32, 1), 64),
    _traced_mlp("later calls", (784, 256, 256, 10), 128),
    *LARGE,
]
