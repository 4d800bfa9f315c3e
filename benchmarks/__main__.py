"""Time the libraries in turn, round after round, and print the median ratios."""

import argparse
import multiprocessing
import os
import statistics
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

import workbench as wb
from benchmarks import worker
from benchmarks.libraries import LIBRARIES
from benchmarks.workloads import WORKLOADS

# Long enough for one library's spinning threads to go to sleep before the next is timed.
SETTLE_SECONDS = 0.15


def _duration(seconds: float) -> str:
    scale, unit = next(x for x in ((1e3, "ms"), (1e6, "µs"), (1e9, "ns")) if seconds * x[0] >= 1)
    return f"{seconds * scale:.3g} {unit}"


def _measure(processes: dict[str, Executor], index: int, rounds: int) -> str:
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
    return (
        f"| {workload.name} | {_duration(medians['workbench'])} "
        f"| {_duration(medians[peer])} ({peer}) | {ratio:.2f} | {low:.2f} to {high:.2f} "
        f"| {workload.target}{'' if ratio <= workload.target else ' (missed)'} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", default="", help="run the rows whose name contains this")
    arguments = parser.parse_args()

    threads = wb.get_num_threads()
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(threads)
    print(f"{threads} threads, {arguments.rounds} rounds\n")
    print("| Work | Ours | Faster peer | Ratio | Quartiles | Target |\n|---|---|---|---|---|---|")
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        processes: dict[str, Executor] = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in LIBRARIES
        }
        for index, workload in enumerate(WORKLOADS):
            if arguments.only in workload.name:
                print(_measure(processes, index, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
