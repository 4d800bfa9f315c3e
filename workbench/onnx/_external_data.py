"""Reads the tensors that a model keeps in files beside it, and no file from anywhere else.

The onnx package's own reader follows links in some versions, and refuses every link in others.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import Message
from onnx import ModelProto, TensorProto

from workbench._io.storage import LocalFile


def load_external_data(model: ModelProto, path: Path) -> None:
    """Moves into `model`, which was read from `path`, the data of its external tensors."""
    for tensor in _tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            entries = {entry.key: entry.value for entry in tensor.external_data}
            file = _locate(entries.get("location", ""), path)
            tensor.raw_data = _read(file, entries.get("offset"), entries.get("length"))
            tensor.data_location = TensorProto.DEFAULT
            del tensor.external_data[:]


def _tensors(message: Message) -> Iterator[TensorProto]:
    """Wherever they are: among initializers or attributes, in a subgraph or a function."""
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if isinstance(value, Message) else value:
                yield from _tensors(part)


def _locate(location: str, model: Path) -> Path:
    folder = Path(os.path.realpath(model.parent))
    if Path(location).is_absolute() or ".." in Path(location).parts:
        raise ValueError(f"{location!r} is not a path within the model's folder")
    file = Path(os.path.realpath(folder / location))
    if not file.is_relative_to(folder) and file.parent != _blob_folder(folder / model.name):
        raise ValueError(
            f"{location!r} is a link that leads out of the model's folder; if you trust the "
            "model, copy that file into the folder"
        )
    return file


def _blob_folder(model: Path) -> Path | None:
    """In the Hugging Face cache, each file under `snapshots` is a link into `blobs` beside it."""
    blobs = Path(os.path.realpath(model)).parent
    return blobs if blobs.name == "blobs" and blobs.parent / "snapshots" in model.parents else None


def _read(path: Path, offset: str | None, length: str | None) -> bytes:
    with LocalFile(str(path)).open() as file:
        size, start = os.fstat(file.fileno()).st_size, int(offset or 0)
        end = size if length is None else start + int(length)
        if not 0 <= start <= end <= size:
            raise ValueError(f"{path.name} has {size} bytes, and so none from {start} to {end}")
        file.seek(start)
        return file.read(end - start)
