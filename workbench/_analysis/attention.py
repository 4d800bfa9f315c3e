"""Attention weights, where a fused op used them without making them a value."""

from collections.abc import Callable, Sequence

from workbench import _core
from workbench._adapters.dialects import dialect_of
from workbench._core import Tensor
from workbench._recording.recording import Recording


def has_attention_weights(recording: Recording, node: int) -> bool:
    return _formula(recording, node) is not None


def attention_weights(recording: Recording, node: int) -> Tensor | None:
    """As they were before any dropout. None if an operand was not kept."""
    formula = _formula(recording, node)
    kept = [recording.value(id) for id in recording.nodes[node].inputs] if formula else []
    operands = [x for x in kept if x is not None]
    if formula is None or len(operands) < len(kept):
        return None
    return _core.unobserved(lambda: formula(operands))


def _formula(recording: Recording, index: int) -> Callable[[Sequence[Tensor]], Tensor] | None:
    node = recording.nodes[index]
    operands = [recording.values[id] for id in node.inputs]
    if node.error or any(x.note for x in operands):  # Such as a nested tensor.
        return None
    return dialect_of(node.op).attention_weights(node, [x.shape for x in operands])
