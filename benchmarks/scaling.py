"""Ten times the work, below the limits, should take at most twelve times the time and memory.

Each measurement has a process of its own. Memory is how far the work raises its peak.
"""

import argparse
import functools
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import workbench as wb

TARGET = 12
# Below this, a rise of the peak says more about the allocators' spare room than about the work.
NOISE_BYTES = 2**20

Work = Callable[[], object]


def _chain(ops: int) -> tuple[wb.Variable, wb.Tensor]:
    y = v = wb.Variable(wb.ones(4))
    for _ in range(ops // 2):
        y = wb.tanh(y * v)
    return v, y


def _recording(ops: int) -> wb.Recording:
    with wb.record() as recording:
        _chain(ops)
    return recording


def _gradient(ops: int) -> wb.GradientTape:
    with wb.GradientTape() as tape:
        v, y = _chain(ops)
    tape.gradient(y, v, wb.ones(4))
    return tape


def _elements(count: int) -> Work:
    x = wb.ones(count)
    return lambda: wb.tanh(x).sum()


def _nested_list(count: int) -> Work:
    rows = [[1.0] * 100] * (count // 100)
    return lambda: wb.asarray(rows)


def _sources(count: int) -> Work:
    xs = [wb.ones(4) for _ in range(count)]
    return lambda: wb.grad(lambda xs: wb.concat(xs).sum())(xs)


def _queued(ops: int) -> None:
    with wb.asynchronous():
        _chain(ops)
    wb.synchronize()


def _traced(ops: int) -> wb.Graph:
    def program(x: wb.Tensor) -> wb.Tensor:
        return functools.reduce(lambda y, _: wb.tanh(y * x), range(ops // 2), x)

    return wb.function(program).graph(wb.ones(4))


def _monitored(steps: int) -> None:
    with wb.monitor([wb.Variable(wb.ones(4))]) as monitor:
        for step in range(steps):
            monitor.step(1 / (step + 1))


def _round_trip(recording: wb.Recording) -> None:
    with tempfile.TemporaryDirectory() as folder:
        wb.save(Path(folder, "a.wb"), recording)
        wb.load(Path(folder, "a.wb"))


def _shown(subject: object) -> object:
    return wb.show(subject)._repr_mimebundle_()


def _timing(
    work: Callable[..., object], prepare: Callable[[int], object] = int
) -> Callable[[int], Work]:
    return lambda size: functools.partial(work, prepare(size))


# The larger size, and a function of a size that prepares the work and returns it.
ROWS: dict[str, tuple[int, Callable[[int], Work]]] = {
    "elements through tanh and sum": (200_000_000, _elements),
    "numbers from nested lists": (20_000_000, _nested_list),
    "ops on a tape, and backward": (1_000_000, _timing(_gradient)),
    "sources of one gradient": (200_000, _sources),
    "ops recorded": (900_000, _timing(_recording)),
    "ops queued": (200_000, _timing(_queued)),
    "ops traced and optimised": (200_000, _timing(_traced)),
    "ops in a graph view": (500_000, _timing(_shown, _recording)),
    "ops explained": (100_000, _timing(wb.explain, _gradient)),
    "ops saved and loaded": (100_000, _timing(_round_trip, _recording)),
    "elements in a tensor view": (200_000_000, _timing(_shown, wb.ones)),
    "steps monitored": (200_000, _timing(_monitored)),
}


def _peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure(row: str, size: int) -> tuple[float, int]:
    prepare = ROWS[row][1]
    prepare(100)()  # Imports and first calls would flatter the ratio.
    work = prepare(size)
    peak, start = _peak_bytes(), time.perf_counter()
    work()
    return time.perf_counter() - start, _peak_bytes() - peak


def _apart(row: str, size: int) -> tuple[float, int]:
    script = f"from benchmarks.scaling import measure; print(list(measure({row!r}, {size})))"
    seconds, nbytes = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    return seconds, nbytes


def _ratio(large: float, small: float) -> str:
    return f"{large / small:.1f}{' (missed)' * (large > TARGET * small)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    parser.add_argument("--only", default="", help="run the rows that have this in their name")
    options = parser.parse_args()

    print("| Work | Time | Over a tenth's | Memory | Over a tenth's |\n|---|---|---|---|---|")
    for row in (row for row in ROWS if options.only in row):
        size = ROWS[row][0] // options.shrink
        rounds = [(*_apart(row, size), *_apart(row, size // 10)) for _ in range(options.rounds)]
        seconds, nbytes, few_seconds, few_bytes = map(statistics.median, zip(*rounds, strict=True))
        growth = "flat" if nbytes < NOISE_BYTES else _ratio(nbytes, max(few_bytes, NOISE_BYTES))
        print(
            f"| {size:,} {row} | {seconds:.2g} s | {_ratio(seconds, few_seconds)} "
            f"| {nbytes / 2**20:.0f} MiB | {growth} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
