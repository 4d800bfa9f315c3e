"""The module that `load` returns."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onnx import ModelProto, ValueInfoProto

from workbench import _core
from workbench._base.errors import BAD_INPUT
from workbench._base.typing import TensorLike
from workbench._core import DType, Tensor
from workbench._tensor.device_scope import beside
from workbench._tensor.namespace import asarray
from workbench._tensor.variable import Variable
from workbench.nn import Module
from workbench.onnx._compiler import Compiler
from workbench.onnx._naming import text
from workbench.onnx._reading import DTYPES
from workbench.onnx._values import Known, Value, as_tensor

_KINDS_THAT_FIT = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


@dataclass(frozen=True)
class Port:
    """An input or an output as the model declares it. A dynamic size is its name, or None."""

    dtype: DType | None
    shape: tuple[int | str | None, ...] | None

    @classmethod
    def of(cls, info: ValueInfoProto) -> "Port":
        declared = info.type.tensor_type
        sizes = tuple(
            size.dim_value
            if size.HasField("dim_value") and size.dim_value >= 0
            else text(size.dim_param) or None
            for size in declared.shape.dim
        )
        return cls(DTYPES.get(declared.elem_type), sizes if declared.HasField("shape") else None)

    def __repr__(self) -> str:
        sizes = ["..."] if self.shape is None else ["?" if n is None else n for n in self.shape]
        return f"{self.dtype or 'tensor'}[{', '.join(map(str, sizes))}]"

    def _accept(self, given: TensorLike) -> Tensor:
        # Python's floats go straight to the dtype, or float64 would get them through float32.
        is_exact = isinstance(given, float | list | tuple) and self.dtype == _core.float64
        x = asarray(given, self.dtype if is_exact else None)
        if self.dtype is not None and x.dtype != self.dtype:
            if x.dtype._kind not in _KINDS_THAT_FIT[self.dtype._kind]:
                raise TypeError(f"it must be {self}, not {x.dtype}")
            x = x.astype(self.dtype)
        if self.shape is not None:
            pairs = zip(self.shape, x.shape, strict=False)
            if len(self.shape) != x.ndim or any(isinstance(a, int) and a != b for a, b in pairs):
                raise ValueError(f"it must be {self}, not of shape {x.shape}")
        return x


class Model(Module):
    """A loaded ONNX model. Call it with its inputs, by name or in order, for a dict of outputs."""

    def __init__(self, proto: ModelProto, extra_outputs: Sequence[str]) -> None:
        graph, compiler = proto.graph, Compiler(proto)
        extras = [extra_outputs] if isinstance(extra_outputs, str) else list(extra_outputs)
        made = [text(name) for node in graph.node for name in node.output if name]
        for name in extras:
            if name not in made:
                raise ValueError(f"onnx.load: no node makes {name!r}{_suggestion(name, made)}")
        self._program = compiler.compile(extras)
        declared = {info.name: Port.of(info) for info in (*graph.input, *graph.output)}
        self._ports = dict.fromkeys(extras, Port(None, None)) | declared
        self._defaults = [port.name for port in graph.input if port.name in self._program.initial]
        for variable in compiler.variables:
            # As attributes, they are a module's parameters under the names that ONNX gave them.
            name = variable.name or "weight"
            while hasattr(self, name):
                name += "_"
            vars(self)[name] = variable

    @property
    def inputs(self) -> dict[str, Port]:
        """The `dtype` and `shape` of each input, in order."""
        return {name: self._ports[name] for name in self._program.inputs}

    @property
    def outputs(self) -> dict[str, Port]:
        """The `dtype` and `shape` of each output, in order."""
        return {name: self._ports[name] for name in self._program.outputs}

    @property
    def variables(self) -> list[Variable]:
        """The float weights. All but running statistics are trainable."""
        return [part for part in vars(self).values() if isinstance(part, Variable)]

    def forward(self, /, *args: TensorLike, **named: TensorLike) -> dict[str, Tensor]:
        given, program = self._by_name(args, named), self._program
        with beside(*given.values(), *self.variables[:1]):
            values: dict[str, Value] = {name: self._input(name, x) for name, x in given.items()}
            results = program.run_with(values)
            # A handle of its own, or writing to an output could change an input or a weight.
            tensors = [
                as_tensor(x) if isinstance(x, Known) else _core.read(as_tensor(x)) for x in results
            ]
        return dict(zip(program.outputs, tensors, strict=True))

    def extra_repr(self) -> str:
        inputs, outputs = (
            ", ".join(f"{name}: {port}" for name, port in ports.items())
            for ports in (self.inputs, self.outputs)
        )
        return f"{inputs} → {outputs}; {sum(w.size for w in self.variables):,} weights"

    def _by_name(self, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        names = self._program.inputs
        given = dict(zip(names, args, strict=False))
        problems = [f"got {len(args)} inputs"] if len(args) > len(names) else []
        problems += [f"got {name!r} twice" for name in named if name in given]
        problems += [f"has no input {n!r}" for n in named if n not in (*names, *self._defaults)]
        problems += [f"lacks {name!r}" for name in names if name not in given | named]
        if problems:
            raise TypeError(f"onnx: the model {' and '.join(problems)}; it takes {self.inputs}")
        return given | named

    def _input(self, name: str, given: TensorLike) -> Tensor:
        try:
            return self._ports[name]._accept(given)
        except BAD_INPUT as error:
            error.args = (f"onnx: the input {name!r}: {error}",)
            raise


def _suggestion(name: object, among: list[str]) -> str:
    close = difflib.get_close_matches(str(name), among)
    return f"; the nearest names are {close}" if close else ""
