"""What recording a PyTorch step costs, beside TorchLens. `make bench-pytorch` runs this.

Each tool has a process of its own, since TorchLens replaces PyTorch's functions, and is compared
with the plain step in that process. A recording's time includes leaving its block and freeing it.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
import transformers
from torch import Tensor, nn

import workbench as wb

SECONDS, MIN_ROUNDS = 8, 7
Step = Callable[[], object]


class Loss(nn.Module):
    """A model with its loss, since TorchLens traces one module."""

    def __init__(self, model: nn.Module, labels: Tensor) -> None:
        super().__init__()
        self.model, self.labels = model.train(), labels

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(self.model, nn.Sequential):
            return nn.functional.cross_entropy(self.model(x), self.labels)
        return self.model(x, labels=self.labels).loss


def workloads() -> Iterator[tuple[str, Loss, Tensor]]:
    layers = nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
    mlp = Loss(nn.Sequential(*layers), torch.randint(10, (32,)))
    yield "64-128-128-10 MLP, batch 32", mlp, torch.randn(32, 64)
    tokens, images = torch.randint(50_000, (2, 64)), torch.randn(2, 3, 224, 224)
    language = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    yield "distilgpt2, 2x64 tokens", Loss(language, tokens), tokens
    for label, name in [
        ("ResNet-50", "microsoft/resnet-50"),
        ("ViT-base", "google/vit-base-patch16-224"),
    ]:
        vision = transformers.AutoModelForImageClassification.from_pretrained(name)
        yield f"{label}, batch 2", Loss(vision, torch.tensor([1, 2])), images


def plain(model: Loss, x: Tensor) -> None:
    model.zero_grad()
    model(x).backward()


def workbench(model: Loss, x: Tensor) -> None:
    model.zero_grad()
    with wb.record():
        model(x).backward()


def torchlens(model: Loss, x: Tensor) -> None:
    import torchlens as tl

    model.zero_grad()
    log = tl.trace(model, x, capture=tl.options.CaptureOptions(save_grads=True))
    log.log_backward(log[log.output_layers[0]].out)
    log.cleanup()


def seconds(step: Step, repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    return (time.perf_counter() - start) / repeats


def measure(tool: Callable[[Loss, Tensor], None]) -> None:
    for label, model, x in workloads():
        steps = partial(plain, model, x), partial(tool, model, x)
        # Each in runs of its own, so that a quick step is not timed with the other's cold caches.
        repeats = [max(1, int(0.05 / min(seconds(step) for _ in range(2)))) for step in steps]
        rounds, end = list[tuple[float, float]](), time.perf_counter() + SECONDS
        while len(rounds) < MIN_ROUNDS or time.perf_counter() < end:
            rounds.append((seconds(steps[0], repeats[0]), seconds(steps[1], repeats[1])))
        low, ratio, high = statistics.quantiles([b / a for a, b in rounds], n=4)
        step_ms = 1e3 * statistics.median(a for a, _ in rounds)
        figures = f"{ratio:6.2f} ({low:.2f} to {high:.2f}) of {step_ms:.3g} ms"
        print(f"{tool.__name__:10} {label:28} {figures}", flush=True)


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (workbench, torchlens)}
    if sys.argv[1:]:
        transformers.logging.disable_progress_bar()
        measure(tools[sys.argv[1]])
    else:
        for name in tools:
            subprocess.run([sys.executable, "-m", __spec__.name, name], check=True)
