"""Decides which initializers are weights."""

import re

from workbench._tensor.variable import Variable
from workbench.onnx._naming import text
from workbench.onnx._operators import OPERATORS
from workbench.onnx._program import Program
from workbench.onnx._values import Known

# Exporters store the numbers in a model's code, such as an exponent, among its weights.
_MADE_UP_NAME = re.compile(r"val_\d+|(scalar_tensor|convert_element_type)\w*|.*Constant\w*|\d+")


def make_variables(program: Program) -> list[Variable]:
    """Replaces those of the float initializers that are weights, in place."""
    settings, statistics = _read_on_host(program), _running_statistics(program)
    made = []
    for name, known in program.initial.items():
        assert isinstance(known, Known)
        is_literal = known.shape == () and _MADE_UP_NAME.fullmatch(text(name))
        if known.dtype._kind == "f" and name not in settings and not is_literal:
            made.append(Variable(known.array, text(name), trainable=name not in statistics))
            program.initial[name] = made[-1]
    return made


def _read_on_host(program: Program) -> set[str]:
    """Values that only serve as settings, such as the scales of a Resize."""
    settings: set[str] = set()
    data = set(program.outputs)
    for node in reversed(program.instructions):
        only_sets = not settings.isdisjoint(node.outputs) and data.isdisjoint(node.outputs)
        for name, parameter in zip(node.inputs, node.parameters, strict=True):
            if parameter.needs_elements:
                (settings if parameter.is_read_on_host or only_sets else data).add(name)
        data.update(*(body.captures for body in node.subgraphs.values()))
    return settings - data


def _running_statistics(program: Program) -> set[str]:
    """Equal initializers may have been merged, so one can be a weight as well."""
    statistics, others = set[str](), set[str]()
    for node in program.instructions:
        cut = 3 if node.operator is OPERATORS["BatchNormalization"] else len(node.inputs)
        others.update(node.inputs[:cut])
        statistics.update(node.inputs[cut:])
    return statistics - others
