"""What is timed. Every library runs the same Python on the same float32 numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.libraries import Library
from benchmarks.networks import NETWORKS

Work = Callable[[], Any]


@dataclass(frozen=True)
class Workload:
    name: str
    prepare: Callable[[Library], Work]
    peers: tuple[str, ...]
    target: float  # Our time over the faster peer's, at most.


def _numbers(*shapes: tuple[int, ...]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def _tiny_add(library: Library) -> Work:
    a, b = map(library.tensor, _numbers((4,), (4,)))
    return lambda: a + b


def _tiny_ops(library: Library) -> Work:
    def chain(y: Any, scale: Any, shift: Any) -> Any:
        for _ in range(250):
            y = y * scale + shift
        return y.sum()

    start, shift = _numbers((4,), (4,))
    return library.gradient(chain, [start, np.full(4, 0.99, np.float32), shift])


def _mlp_gradient(library: Library) -> Work:
    x, y, *weights = _numbers((64, 2), (64, 1), (2, 32), (32,), (32, 32), (32,), (32, 1), (1,))
    x, y, tanh = library.tensor(x), library.tensor(y), library.xp.tanh

    def loss(w1: Any, b1: Any, w2: Any, b2: Any, w3: Any, b3: Any) -> Any:
        return ((tanh(tanh(x @ w1 + b1) @ w2 + b2) @ w3 + b3 - y) ** 2).mean()

    return library.gradient(loss, [weight / 4 for weight in weights])


def _large(name: str, body: Callable[..., Any], shape: tuple[int, int] = (4096, 1024)) -> Workload:
    def prepare(library: Library) -> Work:
        a, b = map(library.tensor, _numbers(shape, shape))
        return lambda: body(library.xp, a, b)

    return Workload(f"{name}, {shape[0]}x{shape[1]}", prepare, ("numpy", "torch"), 1.1)


WORKLOADS = [
    Workload("a + b, 4 elements", _tiny_add, ("numpy",), 0.7),
    Workload("500 tiny ops, forward and backward", _tiny_ops, ("torch",), 0.2),
    Workload("gradient of a 2-32-32-1 MLP, batch 64", _mlp_gradient, ("torch",), 0.33),
    _large("add", lambda xp, a, b: a + b),
    _large("exp", lambda xp, a, b: xp.exp(a)),
    _large("tanh", lambda xp, a, b: xp.tanh(a)),
    _large("sum along axis 0", lambda xp, a, b: a.sum(0)),
    _large("sum along axis 1", lambda xp, a, b: a.sum(1)),
    _large("product", lambda xp, a, b: a @ b, (1024, 1024)),
    *(Workload(f"training step, {n.name}", n.training_step, ("torch",), 1.3) for n in NETWORKS),
]
