"""How PyTorch's ops are written in formulas. A saved recording needs no PyTorch for this."""

import contextlib
from collections.abc import Sequence

from workbench._adapters.torch.formulas import arithmetic, fused, words
from workbench._adapters.torch.formulas.writers import call, write
from workbench._recording.dialect.expressions import MISFITS, Text
from workbench._recording.rows import Node

WRITERS = arithmetic.WRITERS | fused.WRITERS

# They say how a result is stored, or which ones are wanted, and not what it is.
_UNWRITTEN = {"layout", "pin_memory", "memory_format", "non_blocking", "half_to_float", "implicit"}


def notation(node: Node, name: str, operands: Sequence[Text]) -> Text:
    """`name` is what users call its op. One with no writer is written as a call of that."""
    op = _bare(node.op)
    attrs = {key: x for key, x in node.attrs.items() if key not in _UNWRITTEN}
    if writer := WRITERS.get(op):
        # A file may hold any attributes, and another version of PyTorch may have other operands.
        with contextlib.suppress(*MISFITS):
            if isinstance(written := write(writer, operands, attrs), Text):
                return written
    if "_backward" in op:  # Its settings are those of the forward op, which the step shows.
        return call(name, *operands).noting(words.of_derivative(op))
    return call(name, *operands, **attrs)


def definition(name: str) -> str | None:
    return words.DEFINITIONS.get(name)


def extra_results(op: str) -> tuple[str, ...]:
    return words.EXTRA_RESULTS.get(_bare(op), ())


def _bare(op: str) -> str:
    """Without its namespace, or the underscore that marks a write in place."""
    name = op.partition(".")[2]
    return name if name.endswith("__") else name.removesuffix("_")
