"""What looking costs in the kernel. `make bench-views` runs this, and then the browser's part."""

import json
import resource
import statistics
import sys
import time
import timeit
from collections.abc import Callable

import workbench as wb

ROUNDS, STEPS = 21, 200


def first_picture() -> str:
    wb.ones((3, 3))._repr_mimebundle_()  # Imports the views.
    x = wb.random.uniform((10_000, 10_000))
    before, start = _peak_bytes(), time.perf_counter()
    output = x._repr_mimebundle_()[0]
    seconds, extra = time.perf_counter() - start, _peak_bytes() - before
    return f"{seconds:.2f} s, {len(json.dumps(output)) / 1e3:.0f} KB, {extra / 1e6:.0f} MB more"


def recorded_step() -> str:
    nn = wb.nn
    model = nn.Sequential(
        nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
    )
    parameters = list(model.parameters())
    optimizer = wb.optim.SGD(parameters, lr=0.01)
    x, labels = wb.random.normal((32, 64)), wb.random.integers(0, 10, 32)

    def step() -> None:
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(model(x), labels)
        optimizer.step(tape.gradient(loss, parameters))

    def recorded() -> None:
        with wb.record():
            step()

    def seconds(work: Callable[[], None]) -> float:
        return timeit.timeit(work, number=STEPS) / STEPS

    pairs = [(seconds(recorded), seconds(step)) for _ in range(ROUNDS)]
    ratio, plain = (statistics.median(x) for x in zip(*((a / b, b) for a, b in pairs), strict=True))
    return f"{ratio:.2f} of the {plain * 1e6:.0f} µs that it takes unrecorded"


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


if __name__ == "__main__":
    print("First picture of 10⁸ float32 elements:", first_picture())
    print("A recorded 64-128-128-10 MLP step, batch 32:", recorded_step())
