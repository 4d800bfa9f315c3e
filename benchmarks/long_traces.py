"""Time tracing and optimising a long program, beside one a tenth as long."""

import statistics
import time

import workbench as wb

ROUNDS, OPS_PER_STEP, TARGET = 11, 10, 12


def _seconds(ops: int) -> float:
    def program(x: wb.Tensor, w: wb.Tensor) -> wb.Tensor:
        # Each step has work for every pass.
        for _ in range(ops // OPS_PER_STEP):
            scale = wb.asarray(0.25) * 2
            wb.exp(x)
            y = x @ w
            x = (wb.tanh(y) + wb.tanh(y) * 1) * scale - x / 2
        return x

    traced, x = wb.function(program), wb.ones((4, 4))
    start = time.perf_counter()
    traced.graph(x, x.copy())
    return time.perf_counter() - start


def main() -> None:
    rounds = [(_seconds(10_000), _seconds(100_000)) for _ in range(ROUNDS)]
    short, long = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles([b / a for a, b in rounds], n=4)
    print(
        f"| tracing and optimising 100,000 ops | {long * 1e3:.3g} ms "
        f"| {short * 1e3:.3g} ms (10,000 ops) | {ratio:.1f} | {low:.1f} to {high:.1f} "
        f"| {TARGET}{'' if ratio <= TARGET else ' (missed)'} |"
    )


if __name__ == "__main__":
    main()
