"""Files and protocol buffers as models, arrays and dtypes."""

import os
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto

from workbench import _core
from workbench._core import DType
from workbench.onnx._external_data import load_external_data

DTYPES: dict[int, DType] = {
    TensorProto.BOOL: _core.bool,
    TensorProto.INT8: _core.int8,
    TensorProto.INT16: _core.int16,
    TensorProto.INT32: _core.int32,
    TensorProto.INT64: _core.int64,
    TensorProto.UINT8: _core.uint8,
    TensorProto.UINT16: _core.uint16,
    TensorProto.UINT32: _core.uint32,
    TensorProto.UINT64: _core.uint64,
    TensorProto.FLOAT16: _core.float16,
    TensorProto.BFLOAT16: _core.bfloat16,
    TensorProto.FLOAT: _core.float32,
    TensorProto.DOUBLE: _core.float64,
}

# What is often found under a model's name in its place.
_IMPOSTORS = {
    b"version https://git-lfs": "it is a Git LFS pointer; fetch the model with `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive, such as a PyTorch checkpoint; unpack or export it first",
    b"\x1f\x8b": "it is compressed with gzip; unpack it first",
    b"<": "it is a web page; download the file that the page links to",
}


def read_model(source: object) -> ModelProto:
    if isinstance(source, ModelProto):
        return _whole(source, "the ModelProto")
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"onnx.load: needs a path or a ModelProto, not {type(source).__name__}")
    path = Path(source).expanduser()
    content = path.read_bytes()
    try:
        model = _whole(onnx.load_model_from_string(content), str(path))
    except DecodeError:
        causes = (cause for start, cause in _IMPOSTORS.items() if content.startswith(start))
        cause = next(causes, "it is damaged, cut short or in another format")
        raise ValueError(f"onnx.load: {path} is not an ONNX model: {cause}") from None
    try:
        load_external_data(model, path)
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(f"onnx.load: cannot read the external data of {path}: {error}") from None
    return model


def read_array(tensor: TensorProto) -> NDArray[Any]:
    if tensor.data_location == TensorProto.EXTERNAL:
        raise ValueError(
            f"onnx.load: the data of {tensor.name!r} is in an external file; give the model's path"
        )
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError(f"its shape is {tuple(tensor.dims)}")
        return onnx.numpy_helper.to_array(tensor)
    except ValueError as error:
        raise ValueError(f"onnx.load: the tensor {tensor.name!r} is damaged: {error}") from None


def dtype_name(code: int) -> str:
    is_named = code in TensorProto.DataType.values()
    return str(TensorProto.DataType.Name(code)).lower() if is_named else f"number {code}"


def _whole(model: ModelProto, name: str) -> ModelProto:
    """An empty file parses, and so does one that was cut between two fields."""
    for part, found in ("graph with outputs", model.graph.output), ("opset", model.opset_import):
        if not found:
            raise ValueError(f"onnx.load: {name} is not a whole ONNX model: it has no {part}")
    return model
