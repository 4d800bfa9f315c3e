"""How long the tree of a large model takes, and its size. It needs PyTorch and Transformers."""

import json
import time

import torch
import transformers

import workbench as wb

MODEL = "facebook/bart-large-cnn"
REPEATS = 3


def tree_of(subject: object) -> tuple[float, int]:
    """The seconds from the call to a notebook's output, and that output's bytes."""
    start = time.perf_counter()
    data, _ = wb.show(subject)._repr_mimebundle_()
    return time.perf_counter() - start, len(json.dumps(data))


def report(label: str, subject: object) -> None:
    """The first time counts too, since that is when the weights may still be on disk."""
    times, sizes = zip(*(tree_of(subject) for _ in range(REPEATS)), strict=True)
    listed = ", ".join(f"{seconds:.2f}" for seconds in times)
    print(f"{label}: {listed} s; {max(sizes) / 1000:.1f} KB")


if __name__ == "__main__":
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    print(f"{MODEL} has {model.num_parameters():,} parameters")
    report("The model", model)
    report("Its state dict", model.state_dict())
    report("The model in bfloat16", model.to(torch.bfloat16))
