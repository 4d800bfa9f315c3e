"""How long any value of a real step takes to open, and what that costs a loop that nobody looks at.

Each row has a process of its own, so that its peak memory is its own. They need Linux.
"""

import multiprocessing
import re
import resource
import statistics
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import workbench as wb
from benchmarks import gpt2

TOKENS, IMAGES, SPARE_BYTES = (2, 64), (8, 3, 224, 224), 2 * 10**9
ROUNDS, STEPS = 7, 6
Step = Callable[..., wb.GradientTape]


def _our_step() -> tuple[Step, int]:
    """And the bytes of the weights."""
    model, tokens = gpt2.pretrained(), wb.random.integers(0, gpt2.VOCABULARY, TOKENS)
    parameters = list(model.parameters())
    optimizer = wb.optim.SGD(parameters, lr=1e-4)

    def step(**options: Any) -> wb.GradientTape:
        with wb.GradientTape(**options) as tape:
            loss = gpt2.next_token_loss(model, tokens)
        optimizer.step(tape.gradient(loss, parameters))
        return tape

    return step, sum(x.nbytes for x in parameters)


def _open_all(recording: wb.Recording) -> str:
    wb.ones((3, 3))._repr_mimebundle_()  # Imports the views.
    seconds = []
    for value in recording.values:
        parts = [recording.value] * (value.role != "variable" and not value.note)
        for part in parts + [recording.gradient] * value.has_gradient:
            start = time.perf_counter()
            tensor = part(value.id)
            assert tensor is not None, value
            tensor._repr_mimebundle_()
            seconds.append(time.perf_counter() - start)
    return (
        f"all {len(seconds):,} open, the slowest in {max(seconds):.2f} s and half of them within "
        f"{statistics.median(seconds) * 1e3:.0f} ms; {recording.spilled_bytes / 1e9:.1f} GB on disk"
    )


def our_tape() -> str:
    return _open_all(_our_step()[0]().recording)


def our_recording() -> str:
    step, _ = _our_step()
    with wb.record() as recording:
        step()
    return _open_all(recording)


def pytorch_language_model() -> str:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(gpt2.NAME).train()
    tokens = torch.randint(gpt2.VOCABULARY, TOKENS)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    with wb.record() as recording:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
    return _open_all(recording)


def pytorch_resnet_in_little_memory() -> str:
    import torch
    import transformers

    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    images, labels = torch.randn(IMAGES), torch.arange(IMAGES[0])
    optimizer = torch.optim.SGD(model.train().parameters(), lr=1e-4, momentum=0.9)

    def step() -> None:
        optimizer.zero_grad()
        model(images, labels=labels).loss.backward()
        optimizer.step()

    timeit.timeit(step, number=2)
    resident, limit = _peak("VmHWM"), _peak("VmPeak") + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    with wb.record() as recording:
        step()
    opened = _open_all(recording)
    return f"{opened}; {(_peak('VmHWM') - resident) / 1e9:.2f} GB more memory at the peak"


def unseen_loop(budget: int | None) -> tuple[float, float]:
    """The seconds of its quickest step, and its peak memory in copies of the weights."""
    step, weights = _our_step()
    seconds = timeit.repeat(lambda: step(budget=budget), number=1, repeat=STEPS)
    return min(seconds), _peak("VmHWM") / weights


def _peak(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


ROWS = {
    "Our distilgpt2 on a tape": our_tape,
    "Our distilgpt2, recorded": our_recording,
    "PyTorch's distilgpt2, recorded": pytorch_language_model,
    "PyTorch's ResNet-50 at batch 8, with 2 GB to spare": pytorch_resnet_in_little_memory,
}

if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for label, row in ROWS.items():
            print(f"{label}: {pool.submit(row).result()}", flush=True)
        rounds = [list(pool.map(unseen_loop, (None, 0))) for _ in range(ROUNDS)]
    low, ratio, high = statistics.quantiles([kept[0] / bare[0] for kept, bare in rounds], n=4)
    copies = statistics.median(kept[1] - bare[1] for kept, bare in rounds)
    print(
        f"Its tapes, unseen, over tapes with budget=0: {ratio:.2f} ({low:.2f} to {high:.2f}) in "
        f"time, and {copies:.2f} more copies of the weights"
    )
