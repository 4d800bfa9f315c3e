"""Time remote work on two one-thread workers, beside Dask's own tasks and beside one worker."""

import operator
import statistics
import time
from collections.abc import Callable

from distributed import Client

import workbench as wb

ROUNDS, CHAIN = 7, 1000
WIDTH, DEPTH, BATCH = 256, 4, 24_576


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _row(
    name: str, ours: Callable[[], object], peer: Callable[[], object], beside: str, target: float
) -> None:
    ours(), peer()
    rounds = [(_seconds(ours), _seconds(peer)) for _ in range(ROUNDS)]
    own, other = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles([a / b for a, b in rounds], n=4)
    print(
        f"| {name} | {own * 1e3:,.0f} ms | {other * 1e3:,.0f} ms ({beside}) | {ratio:.3f} "
        f"| {low:.3f} to {high:.3f} | {target}{'' if ratio <= target else ' (missed)'} |"
    )


def _chained_ops(count: int = CHAIN) -> None:
    x = wb.zeros(4, device="worker:0")
    for _ in range(count):
        x = x + 1
    x.numpy()


def _chained_tasks(client: Client) -> None:
    x = client.submit(float, pure=False)
    for _ in range(CHAIN):
        x = client.submit(operator.add, x, 1, pure=False)
    x.result()


def _training_step(workers: list[str]) -> Callable[[], None]:
    replicas = wb.ParallelDevice(workers)
    layers = (layer for _ in range(DEPTH) for layer in (wb.nn.Linear(WIDTH, WIDTH), wb.nn.Tanh()))
    model = wb.nn.Sequential(*layers).to(replicas)
    optimizer = wb.optim.SGD(model.parameters(), lr=0.01)
    x = replicas.pack(wb.split(wb.random.normal((BATCH, WIDTH)), len(workers)))

    def step() -> None:
        with wb.GradientTape() as tape:
            loss = (model(x) - x).square().mean()
        optimizer.step(wb.all_reduce(tape.gradient(loss, model.parameters()), "mean"))
        wb.synchronize()

    return step


def main() -> None:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=2, threads_per_worker=1, **loopback) as client,
        wb.cluster.connect(client),
    ):
        _row(
            "1,000 chained remote ops and a fetch",
            _chained_ops,
            lambda: _chained_tasks(client),
            "1,000 Dask tasks",
            0.05,
        )
        both, one = _training_step(["worker:0", "worker:1"]), _training_step(["worker:0"])
        _row("a data-parallel step on two workers", both, one, "one worker", 0.7)

        pair = wb.ParallelDevice(["worker:0", "worker:1"])
        x = pair.replica_ids()
        for name, work in {
            "one op and a fetch": lambda: _chained_ops(1),
            "all_reduce of a scalar": lambda: (wb.all_reduce(x), wb.synchronize()),
        }.items():
            print(f"{name}: {statistics.median(_seconds(work) for _ in range(51)) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
