"""What this machine can do at best, measured with NumPy on every thread at once."""

import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

REPEATS, CALLS = 60, 10  # The best of many, since a busy moment would lower a ceiling.


def _best_seconds(works: list[Callable[[], object]]) -> float:
    with ThreadPoolExecutor(len(works)) as pool:

        def together() -> None:
            list(pool.map(lambda work: timeit.timeit(work, number=CALLS), works))

        return min(timeit.repeat(together, number=1, repeat=REPEATS)) / CALLS


def _bytes_read(threads: int) -> float:
    """In going through 16 MiB as the large sums do."""
    source = np.ones((threads, 2**22 // threads), np.float32)
    return source.nbytes / _best_seconds([lambda x=part: x.dot(x) for part in source])


def _bytes_copied(threads: int) -> float:
    """Read and written, in copying 16 MiB as the large rows do."""
    source = np.ones((threads, 2**22 // threads), np.float32)
    pairs = zip(np.zeros_like(source), source, strict=True)
    return 2 * source.nbytes / _best_seconds([lambda p=pair: np.copyto(*p) for pair in pairs])


def _flops(threads: int) -> float:
    """Of products that fit in the cache."""
    x = np.ones((512, 512), np.float32)
    return threads * 2 * len(x) ** 3 / _best_seconds([lambda: x @ x] * threads)


def per_second(threads: int) -> dict[str, float]:
    """BLAS must have been told to use one thread."""
    return {
        "reading": _bytes_read(threads),
        "copying": _bytes_copied(threads),
        "arithmetic": _flops(threads),
    }
