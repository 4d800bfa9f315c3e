"""Times the GPU back end beside PyTorch, in turns: `python -m benchmarks.gpu [device]`.

On a device that is not CUDA's the peer runs on the CPU, which only shows that this script works.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import torch

import workbench as wb

ROUNDS = 9


class Row(NamedTuple):
    name: str
    work: Callable[[Any, Any], Any]
    shape: tuple[int, int]
    calls: int
    passes: int = 0
    """How many times it reads or writes a tensor of that shape, if memory is what limits it."""


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def rows(side: int) -> list[Row]:
    large, square = (2 * side, 2 * side), (side, side)
    fused = {wb: wb.function(partial(gelu, wb)), torch: partial(gelu, torch)}
    return [
        Row("a + b", lambda xp, x: x + x, (2, 2), 2000),
        Row("add", lambda xp, x: x + 1, large, 20, passes=2),
        Row("exp", lambda xp, x: xp.exp(x), large, 20, passes=2),
        Row("GELU in nine ops, ours fused", lambda xp, x: fused[xp](x), large, 20, passes=2),
        Row("sum", lambda xp, x: x.sum(), large, 20, passes=1),
        Row("sum along axis 0", lambda xp, x: x.sum(0), large, 20, passes=1),
        Row("sum along axis 1", lambda xp, x: x.sum(1), large, 20, passes=1),
        Row("max", lambda xp, x: x.max(), large, 20, passes=1),
        Row("argmax", lambda xp, x: x.argmax(), large, 20, passes=1),
        Row("product", lambda xp, x: x @ x, square, 5),
    ]


def seconds(work: Callable[[], object], calls: int, wait: Callable[[], None]) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    wait()
    return (time.perf_counter() - start) / calls


def main(device: str) -> None:
    is_cuda = device.startswith(("cuda", "gpu"))
    peer_device, side = ("cuda", 4096) if is_cuda else ("cpu", 256)
    waits: dict[ModuleType, Callable[[], None]] = {
        wb: wb.synchronize,
        torch: torch.cuda.synchronize if is_cuda else lambda: None,
    }
    block = torch.rand(2 * side, 2 * side, device=peer_device)
    copy = min(seconds(block.clone, 20, waits[torch]) for _ in range(ROUNDS))
    bandwidth = 2 * block.nbytes / copy
    description = wb.ones(1, device=device).device.description
    print(f"{description}; PyTorch's copy moves {bandwidth / 1e9:.0f} GB/s")

    print("| Work | Ours | PyTorch | Ratio | Of copy bandwidth |\n|---|---|---|---|---|")
    for name, work, shape, calls, passes in rows(side):
        theirs = torch.rand(shape, device=peer_device)
        ours = wb.asarray(theirs.cpu().numpy(), device=device)
        runs = {wb: partial(work, wb, ours), torch: partial(work, torch, theirs)}
        found = torch.asarray(runs[wb]().numpy().copy())
        torch.testing.assert_close(found, runs[torch]().cpu(), rtol=1e-4, atol=0)
        pairs = [[seconds(runs[xp], calls, waits[xp]) for xp in runs] for _ in range(ROUNDS)]
        ratio = statistics.median(a / b for a, b in pairs)
        own, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
        share = f"{passes * theirs.nbytes / own / bandwidth:.0%}" if passes else ""
        times = f"{own * 1e6:.1f} µs | {peer * 1e6:.1f} µs"
        print(f"| {name}, {shape} | {times} | {ratio:.2f} | {share} |")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "cuda")
