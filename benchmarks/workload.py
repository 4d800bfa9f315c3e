"""A row of the table. Every library runs the same Python on the same float32 numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.libraries import Library

Work = Callable[[], Any]


@dataclass(frozen=True)
class Workload:
    name: str
    prepare: Callable[[Library], Work]
    peers: tuple[str, ...]
    target: float  # Our time over the fastest peer's, at most.
    # Which of the machine's ceilings bounds it, and the least that it must move or compute.
    bound: tuple[str, int] | None = None


def numbers(*shapes: tuple[int, ...]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]
