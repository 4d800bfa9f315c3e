"""A checked graph, and how it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench import _core
from workbench._base.errors import BAD_INPUT
from workbench._core import Tensor
from workbench._tensor import device_scope
from workbench._tensor.device_scope import beside
from workbench.onnx._operators.table import Operator
from workbench.onnx._values import HOST, Known, Value


@dataclass
class Instruction:
    """One node. An input that is left out has the name ""."""

    label: str
    scopes: tuple[str, ...]
    operator: Operator
    inputs: list[str]
    attributes: dict[str, Any]
    subgraphs: dict[str, "Program"]
    outputs: list[str]
    last_uses: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.parameters = self.operator.operands(len(self.inputs))

    def reads(self) -> list[str]:
        captured = [name for program in self.subgraphs.values() for name in program.captures]
        return [*filter(None, self.inputs), *captured]

    def runs_on_host(self, operands: list[Value | None]) -> bool:
        return self.operator.can_run_on_host and all(
            operand is None or isinstance(operand, Known) or not parameter.needs_elements
            for operand, parameter in zip(operands, self.parameters, strict=True)
        )

    def run_on_host(self, operands: Sequence[Value | None]) -> list[Value]:
        # Its own tensor serves as an operand, which saves a copy.
        given = [x.tensor if isinstance(x, Known) else x for x in operands]
        with device_scope.device(HOST):
            return [Known(x) if isinstance(x, Tensor) else x for x in self.run(given, {})]

    def run(self, operands: Sequence[Value | None], values: Mapping[str, Value]) -> list[Value]:
        pairs = zip(operands, self.parameters, strict=True)
        arguments = [None if x is None else parameter.read(x) for x, parameter in pairs]
        bodies = {name: partial(body.run, values) for name, body in self.subgraphs.items()}
        results = self.operator.function(*arguments, **self.attributes, **bodies)
        return list(results) if isinstance(results, tuple) else [results]


@dataclass
class Program:
    inputs: list[str]
    initial: dict[str, Value]
    """Weights and constants."""
    instructions: list[Instruction]
    outputs: list[str]
    captures: set[str]
    """What it reads from the graphs around it."""

    def __post_init__(self) -> None:
        needed_later = {*self.outputs, *self.captures, ""}
        for instruction in reversed(self.instructions):
            instruction.last_uses = list(
                {*instruction.reads(), *instruction.outputs} - needed_later
            )
            needed_later.update(instruction.last_uses)

    def run(self, outer: Mapping[str, Value], *inputs: Value) -> list[Value]:
        if len(inputs) != len(self.inputs):
            raise ValueError(f"its body takes {len(self.inputs)} inputs, not {len(inputs)}")
        captured = {name: outer[name] for name in self.captures}
        return self.run_with(captured | dict(zip(self.inputs, inputs, strict=True)))

    def run_with(self, given: dict[str, Value]) -> list[Value]:
        values = self.initial | given
        _core.call_in_scope(None, self._run_instructions, (values,), {})
        return [values[name] for name in self.outputs]

    def _run_instructions(self, values: dict[str, Value]) -> None:
        scopes: list[str] = []
        for instruction in self.instructions:
            try:
                _advance(instruction, values, scopes)
            except (*BAD_INPUT, ArithmeticError, NotImplementedError) as error:
                error.args = (f"onnx: in {instruction.label}: {str(error).removeprefix('onnx: ')}",)
                raise


def _move_to(path: tuple[str, ...], scopes: list[str]) -> None:
    """Keeps `scopes` open from one node to the next, so that the nodes share their boxes.

    The last of a path is the node's own, which no other shares.
    """
    while scopes and tuple(scopes) != path[:-1][: len(scopes)]:
        scopes.pop()
        _core.close_scope()
    for name in path[len(scopes) :]:
        _core.open_scope(name)
        scopes.append(name)


def _advance(instruction: Instruction, values: dict[str, Value], scopes: list[str]) -> None:
    operands = [values[name] if name else None for name in instruction.inputs]
    if instruction.runs_on_host(operands):
        results = _core.unobserved(lambda: instruction.run_on_host(operands))
    else:
        _move_to(instruction.scopes, scopes)
        with beside(*operands):
            results = instruction.run(operands, values)
    if len(results) < len(instruction.outputs):
        raise ValueError(f"it gives {len(results)} outputs, not {len(instruction.outputs)}")
    values.update(zip(instruction.outputs, results, strict=False))
    for name in instruction.last_uses:
        del values[name]
