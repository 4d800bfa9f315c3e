"""Runs one of our ops again, under a tape or a forward accumulator of its own."""

from collections.abc import Sequence
from typing import Any

from workbench import _core, random
from workbench._adapters.native.formulas import notation
from workbench._autodiff.forward import ForwardAccumulator
from workbench._core import Tensor
from workbench._recording.dialect.formulas import Formula, Leaf, LeafRole
from workbench._recording.dialect.rules import Rule, UnrepeatableError
from workbench._recording.recording import Recording, record
from workbench._recording.rows import Node
from workbench._tensor import op_table

MAX_VALUES_TRACED = 1000
_ROLES: tuple[LeafRole, ...] = ("output", "input", "seed")


def rerun(recording: Recording, node: Node, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """A node's op on other inputs, or a `ValueError` if that op is not to be had."""
    if node.op in ("read", "custom_gradient") or node.error is not None:
        raise ValueError(f"this {node.op} cannot be run again")
    op = recording.op_object(node.index) or op_table.find(node.op)
    operands: list[Any] = list(inputs)
    described = op._descriptor["operands"]
    if described and described[-1][1]:  # The last operand is a list.
        operands[len(described) - 1 :] = [operands[len(described) - 1 :]]
    results = op(*operands, **node.attrs)
    return results if isinstance(results, tuple) else (results,)


class NativeRule(Rule):
    def run(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        with random._apart():
            return rerun(self.recording, self.node, inputs)

    def derivatives(self, wanted: Sequence[int]) -> list[Tensor | None]:
        return self._differentiate(wanted)[1]

    def formulas(self, wanted: Sequence[int]) -> list[Formula]:
        if len(self.node.inputs) + len(self.node.outputs) > MAX_VALUES_TRACED:
            raise UnrepeatableError("This op has too many operands or results to write its rule.")
        # With no budget it keeps no tensor, and the summaries give the constants.
        with record(budget=0) as trace:

            def position(tensor: Tensor) -> int:
                _core.ops["identity"](tensor)
                return trace.nodes[-1].inputs[0]

            outputs, found = self._differentiate(wanted)
            sides = zip(_ROLES, (outputs, self.inputs, self.seeds), strict=True)
            leaves = {
                position(tensor): Leaf(role, i)
                for role, tensors in sides
                for i, tensor in enumerate(tensors)
                if tensor is not None
            }
            results = [None if tensor is None else position(tensor) for tensor in found]
        return [Formula(trace, result, leaves.get, notation) for result in results]

    def _differentiate(self, wanted: Sequence[int]) -> tuple[Sequence[Tensor], list[Tensor | None]]:
        seeded = {i: seed for i, seed in enumerate(self.seeds) if seed is not None}
        seeds = list(seeded.values())
        with random._apart():  # A user's rule may draw numbers too.
            if self.mode == "forward":
                with ForwardAccumulator([self.inputs[i] for i in seeded], seeds) as moving:
                    outputs = self.run(self.inputs)
                return outputs, moving.jvp([outputs[i] for i in wanted])
            tape, sources = _core.Tape(False, False, 0), [self.inputs[i] for i in wanted]
            with tape:
                tape.watch(sources)
                outputs = self.run(self.inputs)
            targets = [outputs[i] for i in seeded]
            return outputs, tape.gradient(targets, seeds, sources, False, False)
