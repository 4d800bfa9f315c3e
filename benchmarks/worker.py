"""One library in a process of its own, so that no two share a heap or a thread pool."""

import timeit
from functools import lru_cache

import numpy as np

from benchmarks.libraries import LIBRARIES
from benchmarks.workload import Work
from benchmarks.workloads import WORKLOADS

SAMPLE_SECONDS = 0.1


@lru_cache(maxsize=1)
def _prepared(library: str, workload: int) -> Work:
    return WORKLOADS[workload].prepare(LIBRARIES[library]())


def result(library: str, workload: int) -> np.ndarray:
    """All the numbers that the work gives, to check that the libraries did the same job."""
    found = _prepared(library, workload)()
    parts = found if isinstance(found, list) else [found]
    return np.concatenate([np.asarray(part).ravel() for part in parts])


def sample(library: str, workload: int) -> float:
    """Seconds per call, after a warm-up that also finds how many calls fill the sample."""
    timer = timeit.Timer(_prepared(library, workload))
    calls = 1
    while (seconds := timer.timeit(calls)) < SAMPLE_SECONDS / 4:
        calls *= 2
    calls = max(2, round(calls * SAMPLE_SECONDS / seconds))
    return timer.timeit(calls) / calls
