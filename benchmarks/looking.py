"""What looking costs in the kernel. `make bench-views` runs this, and then the browser's part."""

import json
import resource
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import workbench as wb

ROUNDS, STEPS = 21, 200
MONITORED_ROUNDS, MONITORED_STEPS, REFRESH_SECONDS = 9, 1000, 0.25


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


def monitored_step() -> str:
    nn = wb.nn
    model = nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10)
    )
    parameters = model.parameters()
    optimizer = wb.optim.SGD(parameters, lr=0.01)  # The cheapest, so the hardest on the ratio.
    x, labels = wb.random.normal((128, 784)), wb.random.integers(0, 10, 128)

    def step() -> tuple[wb.Tensor, wb.GradientTape]:
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(model(x), labels)
        optimizer.step(tape.gradient(loss, parameters))
        return loss, tape

    def plain() -> None:
        for _ in range(MONITORED_STEPS):
            step()

    def monitored() -> None:
        with wb.monitor(model, MONITORED_STEPS) as m, _refreshed(m):
            for _ in range(MONITORED_STEPS):
                m.step(*step(), lr=0.01)

    pairs = [
        (timeit.timeit(monitored, number=1), timeit.timeit(plain, number=1))
        for _ in range(MONITORED_ROUNDS)
    ]
    ratio = statistics.median(a / b for a, b in pairs)
    seconds = statistics.median(b for _, b in pairs) / MONITORED_STEPS
    return f"{ratio:.2f} of the {seconds * 1e3:.2f} ms that it takes unmonitored"


@contextmanager
def _refreshed(monitor: object) -> Iterator[None]:
    """Does a kernel's work for a monitor on screen: its first and last outputs, and the polls."""
    from workbench._views.base import protocol, registry

    view, ended = wb.show(monitor), threading.Event()
    output_id = view._repr_mimebundle_()[0][protocol.MIME_TYPE]["id"]
    request = {"view": output_id, "method": "poll", "args": {"page": 0, "seen": None}}

    def poll() -> None:
        while not ended.wait(REFRESH_SECONDS):
            json.dumps(registry.respond(request).data["result"])

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    yield
    ended.set()
    poller.join()
    json.dumps(view._repr_mimebundle_())


def explained(is_broken: bool) -> str:
    """With everything kept, so that every op is looked at."""
    wb.random.seed(0)
    w, b = wb.Variable(wb.linalg.qr(wb.random.normal((16, 16)))[0]), wb.Variable(wb.zeros(16))
    xs, h = wb.random.normal((25_000, 4, 16)) * 0.1, wb.ones((4, 16))
    xs[3, 0, 0] = wb.nan if is_broken else 0
    with wb.GradientTape(budget=200 * 2**20) as tape:
        for x in xs:
            h = wb.tanh(h @ w + x + b)
        loss = h.sum()
    tape.gradient(loss, [w, b])
    assert wb.explain(tape).unchecked is None
    return f"{statistics.median(timeit.repeat(lambda: wb.explain(tape), number=1)):.2f} s"


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


if __name__ == "__main__":
    print("First picture of 10⁸ float32 elements:", first_picture())
    print("A recorded 64-128-128-10 MLP step, batch 32:", recorded_step())
    print("A monitored 784-256-256-10 MLP step, batch 128:", monitored_step())
    print("Explaining 100,000 ops, with a vanishing gradient:", explained(is_broken=False))
    print("Explaining 100,000 ops, with a NaN through them all:", explained(is_broken=True))
