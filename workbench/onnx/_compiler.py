"""Checks a model's graphs and turns them into programs, noting all that is not supported."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NoReturn, cast

import onnx
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto
from onnx.defs import OpSchema

from workbench._core import DType
from workbench._tensor.variable import Variable
from workbench.onnx import _functions, _weights
from workbench.onnx._naming import scopes_of, text
from workbench.onnx._operators import OPERATORS
from workbench.onnx._operators.table import Operator
from workbench.onnx._program import Instruction, Program
from workbench.onnx._reading import DTYPES, dtype_name, read_array
from workbench.onnx._values import Body, Known, Value

OLDEST_OPSET, NEWEST_OPSET = 11, 29
_Opsets = Mapping[str, int]


def _call(*operands: Value, body: Body) -> tuple[Value, ...]:
    return tuple(body(*operands))


_CALL = Operator(_call)


class Compiler:
    def __init__(self, model: ModelProto) -> None:
        self.variables: list[Variable] = []
        self._model = model
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._calling: list[FunctionProto] = []
        self._unsupported: Counter[str] = Counter()

    def compile(self, extra_outputs: Sequence[str]) -> Program:
        graph = self._model.graph
        for port in (*graph.input, *graph.output):
            kind = port.type.WhichOneof("value") or "tensor_type"
            if kind != "tensor_type":
                self._unsupported[f"an input or output of {kind.replace('_', ' ')}"] += 1
            elif port.type.tensor_type.elem_type:
                self._dtype(port.type.tensor_type.elem_type)
        program = self._graph(graph, _opsets(self._model.opset_import), set(), extra_outputs)
        if self._unsupported:
            counted = sorted(self._unsupported.items())
            lines = [f"\n  {what}" + f" ({n} times)" * (n > 1) for what, n in counted]
            raise NotImplementedError(
                f"onnx.load: the model needs what is not supported:{''.join(lines)}"
            )
        return program

    @cached_property
    def _types(self) -> dict[str, onnx.TypeProto]:
        return _functions.infer_types(self._model)

    def _graph(
        self, graph: GraphProto, opsets: _Opsets, outer: Set[str], extra_outputs: Sequence[str] = ()
    ) -> Program:
        initial: dict[str, Value] = {}
        for tensor in graph.initializer:
            if (array := self._array(tensor)) is not None:
                initial[tensor.name] = Known.of(array)
        stored = {t.name for t in graph.initializer}
        for sparse in graph.sparse_initializer:
            self._unsupported["a sparse initializer"] += 1
            stored.add(sparse.values.name)
        # Old exporters list the weights among the inputs too.
        inputs = [port.name for port in graph.input if port.name not in stored]
        defined, captures, instructions = {*inputs, *stored}, set[str](), []

        def use(names: Iterable[str], user: str) -> None:
            for name in names:
                if name and name not in defined:
                    if name not in outer:
                        _invalid(f"{user} needs {name!r}, which nothing before it makes")
                    captures.add(name)

        for node in graph.node:
            use(node.input, _label(node))
            has_body = any(attribute.HasField("g") for attribute in node.attribute)
            visible = outer | defined if has_body else set()
            if instruction := self._instruction(node, opsets, visible):
                use(instruction.reads(), instruction.label)
                instructions.append(instruction)
            for name in filter(None, node.output):
                if name in defined:
                    _invalid(f"{name!r} is made twice")
                defined.add(name)
        outputs = [*(port.name for port in graph.output), *extra_outputs]
        if "" in outputs:
            _invalid("an output has no name")
        use(outputs, "the graph's output")
        program = Program(inputs, initial, instructions, outputs, captures)
        self.variables += _weights.make_variables(program)
        return program

    def _instruction(
        self, node: NodeProto, opsets: _Opsets, visible: Set[str]
    ) -> Instruction | None:
        name = text(node.op_type)
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            return self._inlined(node, function, opsets)
        if node.domain not in ("", "ai.onnx"):
            return self._refuse(f"the operator {text(node.domain)}.{name}")
        if "" not in opsets:
            _invalid("it names no version of the standard opset")
        opset = opsets[""]
        if not 1 <= opset <= onnx.defs.onnx_opset_version():
            return self._refuse(f"opset {opset}, which onnx {onnx.__version__} does not know")
        if not onnx.defs.has(name, opset):
            return self._refuse(f"the operator {name}, which opset {opset} does not have")
        schema = onnx.defs.get_schema(name, opset)
        _check_against(schema, node)
        if name not in OPERATORS:
            has_body = schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]
            if has_body and (
                body := _functions.standard_function(node, schema, opset, self._types)
            ):
                return self._inlined(node, body, opsets)
            return self._refuse(f"the operator {name}")
        # An older model is fine as far as its operators had not changed by the oldest opset.
        version = onnx.defs.get_schema(name, max(opset, OLDEST_OPSET)).since_version
        if version != schema.since_version or version > NEWEST_OPSET:
            supported = f"opsets {OLDEST_OPSET} to {NEWEST_OPSET} are supported"
            return self._refuse(f"{name} as of opset {opset} ({supported})")
        return self._native(node, OPERATORS[name], opsets, visible)

    def _native(
        self, node: NodeProto, operator: Operator, opsets: _Opsets, visible: Set[str]
    ) -> Instruction:
        inputs, outputs = _trimmed(node.input), _trimmed(node.output)
        if node.op_type == "BatchNormalization" and len(outputs) > 3:
            self._refuse("the saved statistics of BatchNormalization")
        context: dict[str, Any] = {"opset": opsets[""], "outputs": len(outputs)}
        attributes = {key: value for key, value in context.items() if key in operator.parameters}
        subgraphs = {}
        for attribute in node.attribute:
            name, parameter = attribute.name, operator.parameters.get(attribute.name)
            if parameter is None:
                self._refuse(f"the attribute {name} of {node.op_type}")
            elif attribute.type == AttributeProto.GRAPH:
                subgraphs[name] = self._graph(attribute.g, opsets, visible)
            elif parameter.kind is DType:
                # Zero stands for the default.
                if attribute.i or name == "to":
                    attributes[name] = self._dtype(attribute.i)
            else:
                attributes[name] = value = self._attribute(attribute)
                if not parameter.allows(value):
                    self._refuse(f"{node.op_type} with {name}={value!r}")
        operator.gather(attributes)
        label, scopes = _label(node), scopes_of(node)
        return Instruction(label, scopes, operator, inputs, attributes, subgraphs, outputs)

    def _inlined(self, node: NodeProto, function: FunctionProto, opsets: _Opsets) -> Instruction:
        if function in self._calling:
            _invalid(f"the function {function.name} calls itself")
        self._calling.append(function)
        inner = {**opsets, **_opsets(function.opset_import)}
        body = self._graph(_functions.instantiate(function, node), inner, set())
        self._calling.pop()
        inputs, outputs = list(filter(None, node.input)), list(filter(None, node.output))
        label, scopes = _label(node), scopes_of(node)
        return Instruction(label, scopes, _CALL, inputs, {}, {"body": body}, outputs)

    def _attribute(self, attribute: AttributeProto) -> Any:
        match attribute.type:
            case AttributeProto.TENSOR:
                return self._array(attribute.t)
            case AttributeProto.STRING:
                return text(attribute.s)
            case AttributeProto.STRINGS:
                return list(map(text, attribute.strings))
        return onnx.helper.get_attribute_value(attribute)

    def _array(self, tensor: TensorProto) -> Any:
        return read_array(tensor) if self._dtype(tensor.data_type) else None

    def _dtype(self, code: int) -> DType | None:
        if code not in DTYPES:
            self._refuse(f"the dtype {dtype_name(code)}")
        return DTYPES.get(code)

    def _refuse(self, what: str) -> Instruction | None:
        self._unsupported[what] += 1
        return None


def _check_against(schema: OpSchema, node: NodeProto) -> None:
    label = _label(node)
    for role, count, least, most in [
        ("inputs", len(node.input), schema.min_input, schema.max_input),
        ("outputs", len(node.output), schema.min_output, schema.max_output),
    ]:
        if not least <= count <= most:
            _invalid(f"{label} cannot have {count} {role}")
    for index, name in enumerate(node.input):
        formal = schema.inputs[min(index, len(schema.inputs) - 1)]
        # Exporters leave out the roi and scales of Resize even in opset 11, where they may not.
        is_optional = formal.option == OpSchema.FormalParameterOption.Optional
        if not (name or is_optional or (node.op_type == "Resize" and index)):
            _invalid(f"{label} lacks its input {formal.name}")
    given = {attribute.name: attribute for attribute in node.attribute}
    declared = schema.attributes
    for name, attribute in given.items():
        if name not in declared or attribute.type != cast(int, declared[name].type):
            _invalid(f"{label} has an attribute {name!r} that is unknown or of the wrong type")
    for name, formal_attribute in declared.items():
        if formal_attribute.required and name not in given:
            _invalid(f"{label} lacks its attribute {name}")


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {"" if found.domain == "ai.onnx" else found.domain: found.version for found in imports}


def _trimmed(names: Iterable[str]) -> list[str]:
    """Without those at the end that are left out."""
    kept = list(names)
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _label(node: NodeProto) -> str:
    if node.name or not node.output:
        return f"the {node.op_type} node {node.name!r}"
    return f"the {node.op_type} node that makes {node.output[0]!r}"


def _invalid(cause: str) -> NoReturn:
    raise ValueError(f"onnx.load: the model is not valid: {cause}")
