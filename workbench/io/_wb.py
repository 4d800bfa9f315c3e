"""Our format for recordings: a zip archive of a JSON document and raw elements.

docs/recording.md specifies it. Files of every version must go on opening.
"""

import dataclasses
import json
import math
import zipfile
from collections.abc import Iterator
from typing import IO, Any, get_args

import numpy as np

from workbench import _core
from workbench._array.creation import asarray
from workbench._autodiff.tape import GradientTape
from workbench._core import Tensor
from workbench._recording import Part, Recording
from workbench._sites import Site
from workbench.io import _attributes
from workbench.io._npz import DAMAGE

SUFFIX = ".wb"

_KIND, _VERSION = "tensor-workbench recording", 1
_DOCUMENT, _ELEMENTS = "recording.json", "elements.bin"

_Json = dict[str, Any]


def prepare(obj: object) -> Recording:
    recording = obj.recording if isinstance(obj, GradientTape) else obj
    if not isinstance(recording, Recording):
        raise TypeError(
            f"this format holds a recording or a tape, not {type(obj).__name__}; save tensors as "
            ".npy, .npz or .safetensors"
        )
    return recording


def write(file: IO[bytes], recording: Recording) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        document = _graph_of(recording)
        with archive.open(_ELEMENTS, "w", force_zip64=True) as elements:
            document |= _core.unobserved(
                lambda: _parts_of(recording, len(document["values"]), elements)
            )
        archive.writestr(_DOCUMENT, json.dumps(document, separators=(",", ":")))


def read(file: IO[bytes]) -> Recording:
    try:
        with zipfile.ZipFile(file) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if document["kind"] != _KIND:
                raise KeyError(_KIND)
            if (version := document["version"]) == _VERSION:
                elements = archive.read(_ELEMENTS)
                return _core.unobserved(lambda: _restored(document, elements))
    except (*DAMAGE, AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"it is truncated, damaged or not .wb: {cause}") from error
    raise ValueError(f"it has format version {version}; open it with a newer Tensor Workbench")


def _graph_of(recording: Recording) -> _Json:
    sites: dict[Site, int] = {}
    scopes: dict[int, list[Any]] = {}
    nodes = []

    def number(site: Site) -> int:
        return sites.setdefault(site, len(sites))

    for node in recording.nodes[:]:
        innermost = None
        for scope in node.scope:
            if scope.id not in scopes:
                scopes[scope.id] = [scope.id, scope.name, innermost, number(scope.site)]
            innermost = scope.id
        attrs = {name: _attributes.encoded(value) for name, value in node.attrs.items()}
        times = round(node.start * 1e9), round(node.duration * 1e9)
        links = node.inputs, node.outputs, node.phase == "backward", node.forward, node.for_tangent
        nodes.append(
            [number(node.site), innermost, node.op, attrs, *links, node.device, *times, node.error]
        )

    escapes = [[number(x.site), x.value, x.how] for x in recording.escapes[:]]
    return {
        "kind": _KIND,
        "version": _VERSION,
        "budget": recording.budget,
        "dropped": recording.dropped,
        "sites": list(map(dataclasses.asdict, sites)),
        "scopes": list(scopes.values()),
        # Last, so that a recording that is still growing has every value that its nodes name.
        "values": [
            [x.shape, x.dtype, x.device, x.name, x.role, x.scope] for x in recording.values[:]
        ],
        "nodes": nodes,
        "escapes": escapes,
    }


def _parts_of(recording: Recording, count: int, elements: IO[bytes]) -> _Json:
    """Writes the kept elements, each layout of each storage once, and says whose they are."""
    blocks: list[Any] = []
    numbers: dict[object, tuple[int, Tensor]] = {}  # Holding a tensor keeps its address its own.
    kept, summaries = [], []
    for part, index in _existing_parts(recording, count):
        if (tensor := recording._kept(part, index)) is None:
            summaries.append([part, index, recording._figures(part, index)])
            continue
        array = tensor.numpy()
        array = array[(..., *(slice(None if step else 1) for step in array.strides))]
        key = array.ctypes.data, array.shape, array.strides, array.dtype
        if key not in numbers:
            numbers[key] = len(blocks), tensor
            blocks.append([array.shape, tensor.dtype.name])
            elements.write(array.tobytes())
        kept.append([part, index, numbers[key][0]])
    return {"blocks": blocks, "kept": kept, "summaries": summaries}


def _existing_parts(recording: Recording, count: int) -> Iterator[tuple[Part, int]]:
    for value in recording.values[:count]:
        exists = (value.role != "variable", value.has_gradient, value.has_tangent)
        yield from (
            (part, value.id) for part, yes in zip(get_args(Part), exists, strict=True) if yes
        )


def _restored(document: _Json, elements: bytes) -> Recording:
    sites = [_site(fields) for fields in document["sites"]]
    restorer = _core.Restorer(document["budget"], document["dropped"])
    for *fields, site in document["scopes"]:
        restorer.add_scope(*fields, sites[site])
    for fields in document["values"]:
        restorer.add_value(*fields)
    for site, scope, op, attrs, *fields in document["nodes"]:
        decoded = {name: _attributes.decoded(value) for name, value in attrs.items()}
        restorer.add_node(sites[site], scope, op, decoded, *fields)
    for site, *fields in document["escapes"]:
        restorer.add_escape(sites[site], *fields)

    blocks, parts = list(_blocks(document["blocks"], elements)), _core.Part.__members__
    for part, index, block in document["kept"]:
        restorer.keep(parts[part], index, blocks[block].broadcast_to(document["values"][index][0]))
    for part, index, figures in document["summaries"]:
        restorer.keep_figures(parts[part], index, figures)
    return Recording(restorer.recording, "file")


def _site(fields: _Json) -> Site:
    site = Site(**fields)
    texts, numbers = (site.file, site.source, site.assigns), (site.line, site.cell)
    if not all(isinstance(x, str | None) for x in texts) or not all(
        isinstance(x, int | None) for x in numbers
    ):
        raise ValueError(f"{fields} is not a source line")
    return site


def _blocks(types: list[Any], elements: bytes) -> Iterator[Tensor]:
    offset = 0
    for shape, name in types:
        array = np.frombuffer(
            elements, _core.numpy_dtype(_core.as_dtype(name)), math.prod(shape), offset
        )
        offset += array.nbytes
        yield asarray(array.reshape(shape))
