"""One op's derivative rule, run again by itself.

Recordings hold totals. What one op contributed, and by what formula, is found by giving its kept
operands to the real rule, so that it cannot differ from what the runtime does.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from workbench import _core, random
from workbench._analysis.backward.passes import Mode
from workbench._analysis.graph.formulas import Formula, Leaf
from workbench._autodiff.forward import ForwardAccumulator
from workbench._core import Tensor
from workbench._devices.custom import is_custom_device
from workbench._recording.recording import Recording, record
from workbench._recording.rows import Node
from workbench._tensor import op_table

MAX_VALUES_TRACED = 1000

_may_run_user_code = ContextVar("may_run_user_code", default=True)


class UnrepeatableError(Exception):
    """Says why an op is not run again."""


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
    return op_table.is_users(node.op) or any(is_custom_device(x.device) for x in (node, source))


@dataclass(frozen=True)
class Call:
    """No two of its tensors may be the same one, or their terms could not be told apart."""

    recording: Recording
    node: Node
    mode: Mode
    inputs: Sequence[Tensor]
    seeds: Sequence[Tensor | None]
    """The derivatives that come in: by output in reverse mode, and by input in forward mode."""

    def run(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if is_withheld(self.recording, self.node):
            raise UnrepeatableError(
                "Finding this step's rule would run your own code, which looking never does. "
                "“Check with finite differences” runs it."
            )
        with random._apart():
            return self.recording.rerun(self.node, inputs)

    def derivatives(self, wanted: Sequence[int]) -> list[Tensor | None]:
        """What goes out: to some inputs in reverse mode, or to some outputs. None is zero."""
        return self._differentiate(wanted)[1]

    def formulas(self, wanted: Sequence[int]) -> list[Formula]:
        """How `derivatives` are computed."""
        if len(self.node.inputs) + len(self.node.outputs) > MAX_VALUES_TRACED:
            raise UnrepeatableError("This op has too many operands or results to write its rule.")
        # With no budget it keeps no tensor, and the summaries give the constants.
        with record(budget=0) as trace:

            def position(tensor: Tensor) -> int:
                _core.ops["identity"](tensor)
                return trace.nodes[-1].inputs[0]

            outputs, found = self._differentiate(wanted)
            leaves: dict[int, Leaf] = {
                position(tensor): Leaf(role, i)
                for role, tensors in zip(
                    ("output", "input", "seed"), (outputs, self.inputs, self.seeds), strict=True
                )
                for i, tensor in enumerate(tensors)
                if tensor is not None
            }
            results = [None if tensor is None else position(tensor) for tensor in found]
        return [Formula(trace, result, leaves) for result in results]

    def _differentiate(self, wanted: Sequence[int]) -> tuple[Sequence[Tensor], list[Tensor | None]]:
        with random._apart():
            return self._run_rule(wanted)

    def _run_rule(self, wanted: Sequence[int]) -> tuple[Sequence[Tensor], list[Tensor | None]]:
        seeded = {i: seed for i, seed in enumerate(self.seeds) if seed is not None}
        if self.mode == "reverse":
            tape, sources = _core.Tape(False, False, 0), [self.inputs[i] for i in wanted]
            with tape:
                tape.watch(sources)
                outputs = self.run(self.inputs)
            targets = [outputs[i] for i in seeded]
            return outputs, tape.gradient(targets, [*seeded.values()], sources, False, False)
        with ForwardAccumulator([self.inputs[i] for i in seeded], [*seeded.values()]) as moving:
            outputs = self.run(self.inputs)
        return outputs, moving.jvp([outputs[i] for i in wanted])
