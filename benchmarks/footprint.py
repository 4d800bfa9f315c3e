"""The time that importing takes and the memory that training needs, each in fresh processes."""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor

import psutil

from benchmarks.libraries import LIBRARIES
from benchmarks.networks import NETWORKS

ROUNDS, IMPORT_TARGET, STEPS = 21, 1.5, 20


def _import_seconds(module: str) -> float:
    code = f"from time import perf_counter as t; s = t(); import {module}; print(t() - s)"
    # With -E, so that bytecode is cached as it is in an installed package.
    command = [sys.executable, "-E", "-c", code]
    return float(subprocess.check_output(command, cwd=tempfile.gettempdir()))


def _peak_bytes(library: str, network: int, **tape_options: int) -> int:
    """Resident memory beyond the imported library and the model."""
    step = NETWORKS[network].training_step(LIBRARIES[library](), **tape_options)
    process = psutil.Process()
    peak = before = process.memory_info().rss
    training = threading.Thread(target=lambda: [step() for _ in range(STEPS)])
    training.start()
    while training.is_alive():
        peak = max(peak, process.memory_info().rss)
        training.join(0.0005)
    return int(peak - before)


def main() -> None:
    rounds = [(_import_seconds("workbench"), _import_seconds("numpy")) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles([a / b for a, b in rounds], n=4)
    print(
        f"| import | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms (numpy) | {ratio:.2f} "
        f"| {low:.2f} to {high:.2f} | {IMPORT_TARGET}{' (missed)' * (ratio > IMPORT_TARGET)} |"
    )
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for index, network in enumerate(NETWORKS):
            ours, theirs = (
                pool.submit(_peak_bytes, x, index).result() for x in ("workbench", "torch")
            )
            bare = pool.submit(_peak_bytes, "workbench", index, budget=0).result()
            print(
                f"| peak memory, {network.name} | {ours / 2**20:.0f} MiB "
                f"| {bare / 2**20:.0f} MiB (budget=0) | {theirs / 2**20:.0f} MiB (torch) |"
            )


if __name__ == "__main__":
    main()
