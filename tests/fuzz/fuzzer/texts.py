"""Trials of the parsers of text: einsum's subscripts and the names of devices."""

import re

import numpy as np

import workbench as wb

_SUBSCRIPTS = [*"iijjkkI,,", "->", "...", " ", ".", "-", ">", "1", "é", "\0", "ij", "ii"]
_NAMES = ["cpu", "cpu", "CPU", "gpu", "cuda", "opencl", "worker", "parallel", ":", ":", ":", "/"]
_NAMES += [*"0011-+ .(),", "64", "9" * 10, "9" * 30, "\0", "\ud800", "٣", "%s", "x" * 500]


def einsum_trial(rng, run):
    text = "".join(rng.choices(_SUBSCRIPTS, k=rng.randrange(9)))
    shapes = []
    for term in text.partition("->")[0].split(","):
        rank = len(re.findall("[a-zA-Z]", term)) + rng.randrange(3) * ("..." in term)
        shapes.append(
            tuple(rng.choices([2, 1, 0, 3], [20, 2, 1, 1], k=rank + (rng.random() < 0.03)))
        )
    run(f"einsum_agrees({text!r}, {shapes})")


def einsum_agrees(text, shapes):
    arrays = [np.arange(np.prod(shape), dtype="float64").reshape(shape) + 1 for shape in shapes]
    ours = wb.einsum(text, *arrays)
    try:
        theirs = np.einsum(text, *arrays)
    except ValueError:
        return  # We take a little more than NumPy, such as an ellipsis that is summed over.
    np.testing.assert_allclose(ours.numpy(), theirs, strict=True)


def device_trial(rng, run):
    start = rng.choice(["", "cpu", "cpu:"])
    run(f"named({start + ''.join(rng.choices(_NAMES, k=rng.randrange(4)))!a})")


def named(text):
    device = wb.zeros(1, device=text).device
    assert device in wb.devices(), device
    assert wb.zeros(1, device=str(device)).device == device
