"""Time the libraries in turn, round after round, and print the median ratios."""

import argparse
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

import workbench as wb
from benchmarks import ceilings, worker
from benchmarks.large import LARGE, TARGET_OF_MEAN
from benchmarks.libraries import LIBRARIES
from benchmarks.workloads import WORKLOADS

# Long enough for one library's spinning threads to go to sleep before the next is timed.
SETTLE_SECONDS = 0.15


def _duration(seconds: float) -> str:
    scale, unit = next(x for x in ((1e3, "ms"), (1e6, "µs"), (1e9, "ns")) if seconds * x[0] >= 1)
    return f"{seconds * scale:.3g} {unit}"


def _measure(processes: dict[str, Executor], index: int, rounds: int) -> tuple[str, float, float]:
    """Its row of the table, the ratio, and our time."""
    workload = WORKLOADS[index]
    names = ["workbench", *workload.peers]
    ours, *theirs = (processes[name].submit(worker.result, name, index).result() for name in names)
    for expected in theirs:
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-3)

    times: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            time.sleep(SETTLE_SECONDS)
            times[name].append(processes[name].submit(worker.sample, name, index).result())
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    peer = min(workload.peers, key=medians.__getitem__)
    ratios = [a / b for a, b in zip(times["workbench"], times[peer], strict=True)]
    low, ratio, high = statistics.quantiles(ratios, n=4)
    digits = 2 if ratio >= 0.05 else 4
    row = (
        f"| {workload.name} | {_duration(medians['workbench'])} "
        f"| {_duration(medians[peer])} ({peer}) "
        f"| {ratio:.{digits}f} | {low:.{digits}f} to {high:.{digits}f} "
        f"| {workload.target}{'' if ratio <= workload.target else ' (missed)'} |"
    )
    return row, ratio, medians["workbench"]


def _use_threads(count: int) -> None:
    """For the processes that start from now on."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", default="", help="run the rows whose name has this pattern")
    arguments = parser.parse_args()

    threads, spawn = wb.get_num_threads(), multiprocessing.get_context("spawn")
    _use_threads(1)
    with ProcessPoolExecutor(1, spawn) as process:
        rates = process.submit(ceilings.per_second, threads).result()
    _use_threads(threads)
    print(
        f"{threads} threads, {arguments.rounds} rounds. The ceilings are "
        f"{rates['reading'] / 1e9:.0f} GB/s read, {rates['copying'] / 1e9:.0f} GB/s copied and "
        f"{rates['arithmetic'] / 1e9:.0f} GFLOP/s.\n\n"
        "| Work | Ours | Fastest peer | Ratio | Quartiles | Target | Of the ceiling |\n"
        "|---|---|---|---|---|---|---|"
    )
    large_ratios = []
    with ExitStack() as stack:
        processes: dict[str, Executor] = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in LIBRARIES
        }
        for index, workload in enumerate(WORKLOADS):
            if re.search(arguments.only, workload.name):
                row, ratio, seconds = _measure(processes, index, arguments.rounds)
                least = workload.bound and workload.bound[1] / rates[workload.bound[0]]
                print(row, f"{least / seconds:.0%} |" if least else "|", flush=True)
                large_ratios += [ratio] * (workload in LARGE)
    if large_ratios:
        mean = statistics.geometric_mean(large_ratios)
        print(f"\nGeometric mean of the large rows: {mean:.2f}, for a target of {TARGET_OF_MEAN}")


if __name__ == "__main__":
    main()
