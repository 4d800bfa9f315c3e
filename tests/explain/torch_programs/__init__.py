"""The programs of `programs` as PyTorch's users write them, and some that only PyTorch has.

A port has the name of its original, and must get the same finding.
"""

from collections.abc import Callable
from importlib import import_module

import programs
import pytest

BROKEN: list[programs.Broken] = []
HEALTHY: list[Callable] = []

_NO_BLOCK = "Autograd has no block for an op to be outside of."
INEXPRESSIBLE = {
    "loss_computed_after_the_block": _NO_BLOCK,
    "mean_taken_in_the_call_to_gradient": _NO_BLOCK,
    "loss_left_over_from_before_the_tape": _NO_BLOCK,
    "scale_derived_before_the_tape_opened": _NO_BLOCK,
}

_ORIGINALS = {case.program.__name__: case for case in programs.BROKEN}
_OP_NAMES = {
    "Variable": "Parameter",
    "astype": "to",
    "clip": "clamp",
    "conv2d": "convolution",
    "divide": "div",
    "greater": "gt",
    "less": "lt",
    "multiply": "mul",
    "stop_gradient": "detach",
    "subtract": "sub",
}


def ported(program):
    if (original := _ORIGINALS.get(program.__name__)) is None:
        return healthy(program)
    return ported_with(op=_OP_NAMES.get(original.op, original.op))(program)


def ported_with(op):
    """For a program in which PyTorch runs another op than we do."""

    def register(program):
        BROKEN.append(_ORIGINALS[program.__name__]._replace(program=program, op=op))
        return program

    return register


broken, healthy = programs.registrars(BROKEN, HEALTHY)


def refused():
    """Around a pass that PyTorch refuses to run, since a tensor does not require grad."""
    return pytest.raises(RuntimeError, match="does not require grad")


# The module `healthy` comes last, since importing it takes over the decorator's name.
for _module in ("nonfinite", "disconnected", "gain", "units", "own", "healthy"):
    import_module(f"{__name__}.{_module}")
