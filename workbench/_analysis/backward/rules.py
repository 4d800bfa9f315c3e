"""Whether a node's rule may be run again: its dialect must offer that, and looking must be safe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from workbench._adapters.dialects import describe, dialect_of
from workbench._core import Tensor
from workbench._devices.custom import is_custom_device
from workbench._recording.dialect.rules import Mode, Rule, UnrepeatableError
from workbench._recording.recording import Recording
from workbench._recording.rows import Node

_may_run_user_code = ContextVar("may_run_user_code", default=True)


@contextmanager
def without_user_code() -> Iterator[None]:
    """For analysis that nobody has asked for. The user's code may be slow, or have side effects."""
    token = _may_run_user_code.set(False)
    try:
        yield
    finally:
        _may_run_user_code.reset(token)


def is_withheld(recording: Recording, node: Node) -> bool:
    """Whether running it again would call the user's code, where that is not allowed."""
    if _may_run_user_code.get():
        return False
    source = recording.values[node.inputs[0]] if node.inputs else node  # A copy has two devices.
    return describe(node.op).is_users or any(is_custom_device(x.device) for x in (node, source))


def rule_of(
    recording: Recording,
    node: Node,
    mode: Mode,
    inputs: Sequence[Tensor],
    seeds: Sequence[Tensor | None],
) -> Rule:
    if (rule := dialect_of(node.op).rule) is None:
        raise UnrepeatableError(f"{node.op} cannot be run again, so its rule is not shown.")
    if is_withheld(recording, node):
        raise UnrepeatableError(
            "Finding this step's rule would run your own code, which looking never does. "
            "“Check with finite differences” runs it."
        )
    return rule(recording, node, mode, inputs, seeds)
