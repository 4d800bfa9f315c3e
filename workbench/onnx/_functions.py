"""Nodes that stand for a graph of other nodes: a model's own functions, and the standard's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import onnx
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TypeProto
from onnx.defs import OpSchema

_LARGE = 1024  # Bytes past which an initializer cannot be a shape, so inference needs no copy.


def standard_function(
    node: NodeProto, schema: OpSchema, opset: int, types: Mapping[str, TypeProto]
) -> FunctionProto | None:
    """The standard's own definition of a node, if it has one for these input types."""
    native: Any = schema  # Its stubs lack these members.
    fixed = [v for v in native.function_opset_versions if v <= opset]
    fitted = [v for v in native.context_dependent_function_opset_versions if v <= opset]
    if fixed:
        body = native.get_function_with_opset_version(max(fixed))
    elif fitted and all(name in types for name in node.input if name):
        given = [types.get(name, TypeProto()).SerializeToString() for name in node.input]
        build = native.get_context_dependent_function_with_opset_version
        try:
            body = build(max(fitted), node.SerializeToString(), given)
        except (RuntimeError, ValueError):
            return None
    else:
        return None
    function = FunctionProto.FromString(body)
    defaults = (found.default_value for found in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.name)
    return function if function.node else None


def instantiate(function: FunctionProto, call: NodeProto) -> GraphProto:
    """The function's body with the attributes of a call, and only the operands that it has."""
    attributes = {found.name: found for found in [*function.attribute_proto, *call.attribute]}
    given = [formal for formal, actual in zip(function.input, call.input, strict=False) if actual]
    wanted = [name for name, actual in zip(function.output, call.output, strict=False) if actual]
    graph = GraphProto(
        node=function.node,
        input=[onnx.ValueInfoProto(name=name) for name in given],
        output=[onnx.ValueInfoProto(name=name) for name in wanted],
    )
    absent = set(function.input) - set(given)
    for node in list(_all_nodes(graph)):
        node.input[:] = ["" if name in absent else name for name in node.input]
        for attribute in list(node.attribute):
            _resolve(node, attribute, attributes)
    return graph


def infer_types(model: ModelProto) -> dict[str, TypeProto]:
    """The types of as many values as onnx can work out."""
    graph = model.graph
    light = GraphProto(node=graph.node, input=graph.input, output=graph.output)
    light.value_info.extend(graph.value_info)
    for tensor in graph.initializer:
        light.input.append(
            onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        )
        if tensor.ByteSize() <= _LARGE:
            light.initializer.append(tensor)
    outline = ModelProto(
        ir_version=model.ir_version,
        opset_import=model.opset_import,
        functions=model.functions,
        graph=light,
    )
    try:
        light = onnx.shape_inference.infer_shapes(outline).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ValueError(f"onnx.load: the model is not valid: {error}") from None
    graphs = [light, *(inner for node in _all_nodes(light) for inner in _subgraphs(node))]
    described = (info for g in graphs for info in (*g.input, *g.value_info, *g.output))
    return {info.name: info.type for info in described if info.type.WhichOneof("value")}


def _resolve(node: NodeProto, attribute: AttributeProto, given: dict[str, AttributeProto]) -> None:
    name, source = attribute.name, attribute.ref_attr_name
    if source in given:
        attribute.CopyFrom(given[source])
        attribute.name = name
    elif source:
        node.attribute.remove(attribute)


def _subgraphs(node: NodeProto) -> Iterable[GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def _all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    for node in graph.node:
        yield node
        for inner in _subgraphs(node):
            yield from _all_nodes(inner)
