"""Records one call of a function, and writes the ops that its results depend on."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, helper

from workbench import _core
from workbench._base import trees
from workbench._base.installed import VERSION
from workbench._core import Tensor, ops
from workbench._function.retracing import positional_names
from workbench._io.storage import write_bytes
from workbench._recording.recording import Recording, record
from workbench._recording.rows import Node
from workbench._tensor.namespace import asarray
from workbench._tensor.rollback import with_rollback
from workbench._tensor.variable import Variable
from workbench.nn import Module
from workbench.onnx._builder import Builder
from workbench.onnx._writers import IR_VERSION, OPSET, WRITERS, Call

_KEEP_ALL = 2**62
_RANDOM = ("integers", "normal", "permutation", "uniform")
_Result = TypeVar("_Result")
_Ports = list[tuple[str, int]]  # A name, and a position in the recording's values.


def export(
    function: Callable[..., Any], args: tuple[Any, ...], path: str | os.PathLike[str] | None
) -> ModelProto:
    if not callable(function):
        raise TypeError(f"onnx.export: needs a function or a module, not {type(function).__name__}")
    recording, inputs, outputs = _leaving_no_change(lambda: _record(function, args), function)
    nodes = _needed(recording, inputs, outputs)
    shared = [_core.storage_of(x)["address"] for x in trees.leaves(args) if isinstance(x, Variable)]
    _refuse_what_cannot_be_written(recording, nodes, inputs, shared)
    name = getattr(function, "__name__", type(function).__name__)
    model = helper.make_model(
        _graph(name, recording, nodes, inputs, outputs),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="tensor-workbench",
        producer_version=VERSION,
    )
    try:
        onnx.checker.check_model(model, full_check=True)
    except onnx.shape_inference.InferenceError as error:  # Such as a product of bools.
        raise NotImplementedError(f"onnx.export: ONNX lacks an op for a dtype: {error}") from None
    if path is not None:
        write_bytes(path, model.SerializeToString())
    return model


def _leaving_no_change(work: Callable[[], _Result], function: object) -> _Result:
    """Undoes what `work` writes to any variable, the random state among them, and to the attributes
    of the modules that `function` is made of."""
    owner = getattr(function, "__self__", function)
    modules = owner.modules() if isinstance(owner, Module) else []
    saved = [(vars(module), dict(vars(module))) for module in modules]
    try:
        return with_rollback(work)
    finally:
        for attributes, before in saved:
            attributes.update(before)
            for name in attributes.keys() - before.keys():
                del attributes[name]


def _record(
    function: Callable[..., Any], args: tuple[Any, ...]
) -> tuple[Recording, _Ports, _Ports]:
    trees.leaves(args)  # It refuses what nests too deep to be named.
    parameters = positional_names(function.forward if isinstance(function, Module) else function)
    parameters += ["input"] * (len(args) - len(parameters))
    recording, inputs, outputs = record(budget=_KEEP_ALL), _Ports(), _Ports()

    def mark(name: str, x: Any, ports: _Ports) -> Tensor:
        """An op of its own tells which of the recording's values a tensor is."""
        marked = ops["identity"](asarray(x))
        ports.append((name, recording.nodes[-1].outputs[0]))
        return marked

    with recording:
        leaves = [
            mark(name, leaf, inputs) if isinstance(leaf, Tensor | np.ndarray) else leaf
            for parameter, arg in zip(parameters, args, strict=False)
            for name, leaf in _named(parameter, arg)
        ]
        results = function(*trees.rebuild(args, leaves))
        for name, leaf in _named("" if isinstance(results, dict) else "output", results):
            if isinstance(leaf, Tensor):
                mark(name, leaf, outputs)
            elif leaf is not None:
                raise TypeError(f"onnx.export: {name} must be a tensor, not {type(leaf).__name__}")
    if not outputs:
        raise ValueError("onnx.export: the function returned no tensor")
    if recording.dropped:
        raise ValueError("onnx.export: the function ran more ops than a recording holds")
    return recording, inputs, outputs


def _named(name: str, tree: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(tree, list | tuple | dict):
        yield name, tree
        return
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from _named(f"{name}_{key}" if name else str(key), item)


def _needed(recording: Recording, inputs: _Ports, outputs: _Ports) -> list[Node]:
    given, wanted, nodes = {id for _, id in inputs}, {id for _, id in outputs}, []
    for node in reversed([part for whole in recording.nodes for part in _plain(whole)]):
        if node.inputs and not wanted.isdisjoint(node.outputs) and given.isdisjoint(node.outputs):
            wanted.update(node.inputs)
            nodes.append(node)
    return nodes[::-1]


def _plain(node: Node) -> list[Node]:
    if node.op != "custom_gradient":
        return [node]
    # It hands on its last operands, which the function's own ops made.
    pairs = zip(node.inputs[-len(node.outputs) :], node.outputs, strict=True)
    return [replace(node, op="identity", inputs=(x,), outputs=(y,)) for x, y in pairs]


def _refuse_what_cannot_be_written(
    recording: Recording, nodes: list[Node], inputs: _Ports, shared: list[int]
) -> None:
    varying, problems = {id for _, id in inputs}, dict[str, str]()
    for node in recording.nodes:
        if not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
            if node.op == "nonzero":  # Even if only its length was used.
                problems.setdefault("a shape that depends on an input's values", node.site.place)
    # An assignment leaves no edge, but the variable then shares the storage of what it was given.
    storages = {_storage(recording, id) for id in varying} - {0, *shared}
    for node in nodes:
        if node.op == "read" and _storage(recording, node.outputs[0]) in storages:
            problems.setdefault(
                "a variable that is read after an input changed it", node.site.place
            )
    for escape in recording.escapes:
        if escape.value in varying:
            frozen = f"a value that Python reads from an input, by {escape.how}"
            problems.setdefault(frozen, escape.site.place)
    for node in nodes:
        dtypes = [recording.values[id].dtype for id in (*node.inputs, *node.outputs)]
        if node.op in _RANDOM:
            problems.setdefault("random numbers (for dropout, call eval() first)", node.site.place)
        elif any(dtype.startswith("complex") for dtype in dtypes):
            problems.setdefault("complex numbers", node.site.place)
        elif node.op not in WRITERS and node.op not in ("nonzero", "read"):
            problems.setdefault(f"the op {node.op}", node.site.place)
    if problems:
        lines = "".join(f"\n  {what}, at {place}" for what, place in problems.items())
        raise NotImplementedError(f"onnx.export: the function uses what cannot be written:{lines}")


def _storage(recording: Recording, id: int) -> int:
    kept = recording.value(id)
    return 0 if kept is None or kept.size == 0 else int(_core.storage_of(kept)["address"])


def _graph(
    name: str, recording: Recording, nodes: list[Node], inputs: _Ports, outputs: _Ports
) -> onnx.GraphProto:
    g, values = Builder(), recording.values
    inputs, outputs = ([(g.fresh(n), id) for n, id in ports] for ports in (inputs, outputs))
    names, weights = {id: name for name, id in inputs}, dict[tuple[int, int], str]()

    def dtype_of(id: int) -> np.dtype[Any]:
        return _core.numpy_dtype(_core.as_dtype(values[id].dtype))

    def elements_of(id: int) -> NDArray[Any]:
        kept = recording.value(id)
        if kept is None:  # Only another thread's recording could have pushed it out.
            raise RuntimeError("onnx.export: the recording of the function lost a value")
        return kept.numpy()

    def name_of(id: int) -> str:
        if id not in names:
            names[id] = g.constant(elements_of(id))
        return names[id]

    def described(ports: _Ports) -> list[onnx.ValueInfoProto]:
        types = [helper.np_dtype_to_tensor_dtype(dtype_of(id)) for _, id in ports]
        pairs = zip(ports, types, strict=True)
        return [helper.make_tensor_value_info(n, code, values[id].shape) for (n, id), code in pairs]

    for node in nodes:
        if node.op == "read":
            variable, read = values[node.inputs[0]], node.outputs[0]
            if (key := (variable.id, _storage(recording, read))) not in weights:
                weights[key] = g.weight(variable.name or "weight", elements_of(read))
            names[read] = weights[key]
        # What has no writer by now depends on no input, and nor does a result with no elements.
        is_empty = all(0 in values[id].shape for id in node.outputs)
        if node.op not in WRITERS or (is_empty and node.op != "identity"):
            continue
        g.scope = "".join(f"/{scope.name}" for scope in node.scope)
        g.dtype = dtype_of(node.inputs[node.op == "where"])
        shapes, result = [values[id].shape for id in node.inputs], node.outputs[0]
        operands = list(map(name_of, node.inputs))
        call = Call(operands, shapes, node.attrs, values[result].shape, dtype_of(result))
        written = WRITERS[node.op](g, call)
        made = [written] if isinstance(written, str) else written
        names.update(zip(node.outputs, made, strict=True))
    # The ops that marked the outputs came last, so nothing reads their results.
    renamed = {names[id]: name for name, id in outputs}
    for proto in g.nodes:
        proto.output[:] = [renamed.get(output, output) for output in proto.output]
    return helper.make_graph(g.nodes, name, described(inputs), described(outputs), g.initializers)
