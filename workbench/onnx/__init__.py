"""Models in the ONNX format: loading one to run and differentiate it, and writing one."""

import importlib.util
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto

    from workbench.onnx._model import Model

__all__ = ["export", "load"]


def load(
    path_or_proto: "str | os.PathLike[str] | ModelProto", *, extra_outputs: Sequence[str] = ()
) -> "Model":
    """An ONNX model as a module: `model(**inputs)` gives a dict of tensors by name.

    Its float weights are `model.variables`, and the names of its nodes become scopes.
    `extra_outputs` names values inside the graph to return as well. A model that needs operators,
    attributes or dtypes which are not supported is a `NotImplementedError` that lists them all.
    """
    _require_onnx("load")
    from workbench.onnx import _model, _reading

    return _model.Model(_reading.read_model(path_or_proto), extra_outputs)


def export(
    function: Callable[..., Any], /, *args: Any, path: str | os.PathLike[str] | None = None
) -> "ModelProto":
    """What `function(*args)` computes as an ONNX model, which is written to `path` if given.

    The tensors and arrays among `args` become its inputs, with the shapes that they have here.
    Variables become its weights. The call leaves them, and the random state, as they were.
    """
    _require_onnx("export")
    from workbench.onnx import _exporting

    return _exporting.export(function, args, path)


def _require_onnx(caller: str) -> None:
    if importlib.util.find_spec("onnx") is None:
        raise ImportError(f"onnx.{caller}: needs the onnx package, from the extra [onnx]")
