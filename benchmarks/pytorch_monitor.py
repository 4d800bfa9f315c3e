"""What `wb.monitor` costs on a PyTorch model. It needs PyTorch and Transformers."""

import time

import torch
import transformers

import workbench as wb

STEPS, WARM_UP_STEPS = 40, 3


def monitored_distilgpt2(steps: int = STEPS) -> tuple[float, float]:
    """The time of a whole monitored run over that of a plain one, and the seconds of a plain step.

    Two copies of the model take turns, so that noise reaches both alike. Entering the block, the
    first steps and leaving it all count.
    """
    load = transformers.AutoModelForCausalLM.from_pretrained
    watched, plain = (load("distilbert/distilgpt2").train() for _ in range(2))
    # The cheapest optimiser, and so the hardest on the ratio.
    optimizers = {x: torch.optim.SGD(x.parameters(), lr=1e-4) for x in (watched, plain)}
    tokens = torch.randint(watched.config.vocab_size, (2, 64))

    def step(model: torch.nn.Module) -> torch.Tensor:
        optimizers[model].zero_grad()
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizers[model].step()
        return loss

    for model in [watched, plain] * WARM_UP_STEPS:
        step(model)
    plain_seconds, start = 0.0, time.perf_counter()
    with wb.monitor(watched, steps) as m:
        for _ in range(steps):
            m.step(step(watched))
            pause = time.perf_counter()
            step(plain)
            plain_seconds += (paused := time.perf_counter() - pause)
            m._began += paused  # It measures within a share of its own loop's time.
    return (time.perf_counter() - start) / plain_seconds - 1, plain_seconds / steps


if __name__ == "__main__":
    ratio, seconds = monitored_distilgpt2()
    print(f"A monitored distilgpt2 step, 2x64 tokens: {ratio:.2f} of the plain {seconds:.2f} s")
