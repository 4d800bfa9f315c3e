"""Our format for recordings and graphs: a zip archive of a JSON document and raw elements.

docs/internals/formats.md specifies it. Files of every version must go on opening.
"""

import json
import zipfile
from typing import IO

from workbench import _core
from workbench._autodiff.tape import GradientTape
from workbench._base.redaction import redact
from workbench._function.function import AnyFunction
from workbench._function.graph import Graph
from workbench._io import wb_graph, wb_recording
from workbench._io.npz import DAMAGE
from workbench._io.wb_blocks import Blocks, read_blocks
from workbench._io.wb_recording import Json
from workbench._recording import origins
from workbench._recording.recording import Recording

SUFFIX = ".wb"

_RECORDING, _GRAPH, _VERSION = "tensor-workbench recording", "tensor-workbench graph", 3
DOCUMENT, _ELEMENTS = "recording.json", "elements.bin"
# Checked before unpacking, since a small archive can unpack to a thousand times its size.
_MAX_DOCUMENT_BYTES = 2**30


def prepare(obj: object) -> Recording:
    if isinstance(obj, AnyFunction):
        if (history := obj._latest()) is None:
            raise ValueError(f"{obj._name} has no graph yet; call it, or save its graph(...)")
        return Graph(history)
    recording = obj.recording if isinstance(obj, GradientTape) else obj
    if not isinstance(recording, Recording):
        raise TypeError(
            f"this format holds a graph, a recording or a tape, not {type(obj).__name__}; save "
            "tensors as .npy, .npz or .safetensors"
        )
    return recording


def write(file: IO[bytes], recording: Recording) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        # Floats hardly shrink, and trying takes many times as long as writing them.
        with archive.open(_ELEMENTS, "w", force_zip64=True) as elements:
            document = _core.unobserved(lambda: _document_of(recording, Blocks(elements)))
        text = redact(json.dumps(document, separators=(",", ":")))
        _require_room(len(text))
        archive.writestr(DOCUMENT, text, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(file: IO[bytes]) -> Recording:
    try:
        with zipfile.ZipFile(file) as archive:
            _require_room(size := archive.getinfo(DOCUMENT).file_size)
            with archive.open(DOCUMENT) as member:
                document = json.loads(member.read(size))
            if document["kind"] not in (_RECORDING, _GRAPH):
                raise KeyError(_RECORDING)
            if document["version"] == 1:
                _migrate_from_version_1(document)
            if document["version"] == 2:
                _migrate_from_version_2(document)
            if (version := document["version"]) == _VERSION:
                with archive.open(_ELEMENTS) as elements:
                    return _core.unobserved(lambda: _restored(document, elements))
    except (*DAMAGE, AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"it is truncated, damaged or not .wb: {cause}") from error
    raise ValueError(f"it has format version {version}; open it with a newer Tensor Workbench")


def _require_room(size: int) -> None:
    if size > _MAX_DOCUMENT_BYTES:
        raise ValueError(f"its ops take {size:,} bytes of JSON, and the limit is 1 GiB")


def _document_of(recording: Recording, blocks: Blocks) -> Json:
    if isinstance(recording, Graph):
        kind, contents = _GRAPH, wb_graph.rows_of(recording, blocks)
    else:
        kind, contents = _RECORDING, wb_recording.graph_of(recording)
        contents |= wb_recording.parts_of(recording, len(contents["values"]), blocks)
    return {"kind": kind, "version": _VERSION, **contents, "blocks": blocks.types}


def _restored(document: Json, elements: IO[bytes]) -> Recording:
    blocks = list(read_blocks(document["blocks"], elements))
    if document["kind"] == _GRAPH:
        return wb_graph.restored(document, blocks)
    return wb_recording.restored(document, blocks).finish(origins.FILE)


def _migrate_from_version_1(document: Json) -> None:
    escapes = [[*escape, 0] for escape in document["escapes"]]
    nodes = [[*node, None] for node in document["nodes"]]
    document.update(version=2, nodes=nodes, escapes=escapes)
    document.update(handovers=[], requests=[], transfers=[])


def _migrate_from_version_2(document: Json) -> None:
    stages = [stage for row in document.get("functions", ()) for stage in row["stages"]]
    for rows in stages if document["kind"] == _GRAPH else [document]:
        for node in rows["nodes"]:
            node[6] = "backward" if node[6] else "forward"
        rows.update(scopes=[[*scope, None] for scope in rows["scopes"]])
        rows.update(module_results=[], passes=[])
    document.update(version=3)
