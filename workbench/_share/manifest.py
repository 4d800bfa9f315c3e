"""What a shared folder records of its run. docs/internals/formats.md has the fields."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NotRequired, TypedDict

import jsonschema

from workbench._base.redaction import redact
from workbench._io.storage import write_bytes
from workbench._share.errors import ShareError
from workbench._share.fingerprints import PROJECTIONS, Fingerprint
from workbench._share.texts import Channel
from workbench._views.base.protocol import Json, shorten

NAME = "workbench-manifest.json"
FORMAT, VERSION = "tensor-workbench-share", 2
PROJECTION_SEED = 0


class Tolerance(TypedDict):
    relative: float
    absolute: float


# Integers and booleans have none.
TOLERANCES = {
    **dict.fromkeys(("float64", "complex128"), Tolerance(relative=1e-8, absolute=1e-12)),
    **dict.fromkeys(("float32", "complex64"), Tolerance(relative=1e-4, absolute=1e-6)),
    **dict.fromkeys(("float16", "bfloat16"), Tolerance(relative=1e-2, absolute=1e-4)),
}


class CellRecord(TypedDict):
    number: int
    opening: str
    code_sha256: str
    seeds: list[Json]
    unseeded: list[str]
    texts: dict[Channel, str]
    """Version 1 has only the channel "text", and abridges it."""
    second_texts: NotRequired[dict[Channel, str]]
    """Those that were different in a second run."""
    tensors: list[Fingerprint]


class NotebookRecord(TypedDict):
    path: str
    packages: dict[str, str]
    machine: dict[str, str]
    cells: list[CellRecord]


class Manifest(TypedDict):
    format: str
    version: int
    projection_seed: int
    tolerances: dict[str, Tolerance]
    notebooks: list[NotebookRecord]
    included: list[str]
    files: dict[str, str]


def digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def has_changed(manifest: Manifest, folder: Path, name: str) -> bool:
    """Whether a file that `share` wrote is still there, but is no longer as it was."""
    return (folder / name).is_file() and digest(folder / name) != manifest["files"][name]


def write(manifest: Manifest, folder: Path) -> None:
    write_bytes(folder / NAME, f"{json.dumps(manifest, indent=1)}\n".encode())


def read(folder: Path) -> Manifest:
    file = folder / NAME
    if not file.is_file():
        raise ShareError(f"{folder} was not made by `workbench share`: it has no {NAME}")
    try:
        found = json.loads(file.read_bytes())
        jsonschema.validate(found, _HEADER)
        if found["version"] > VERSION:
            raise ShareError(
                f"{file} has format version {found['version']}, and this workbench reads up to "
                f"{VERSION}; install the one in {folder / 'binder'}"
            )
        if found["version"] == 1:
            _migrate_from_version_1(found)
        jsonschema.validate(found, _BODY)
    except jsonschema.ValidationError as error:
        cause = shorten(f"{error.json_path}: {error.message}", 200)
        raise ShareError(f"{file} is damaged ({cause})") from None
    except ValueError as error:
        raise ShareError(f"{file} is damaged ({error})") from None
    manifest: Manifest = found
    # These files get copied and replaced.
    for path in map(PurePosixPath, manifest["files"]):
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ShareError(f"{file} is damaged ({path} is not in the folder)")
    for name in [*(x["path"] for x in manifest["notebooks"]), *manifest["included"]]:
        if name not in manifest["files"]:
            raise ShareError(f"{file} is damaged ({name} is not among its files)")
    return manifest


def _migrate_from_version_1(found: Json) -> None:
    """It keeps its version, which tells `verify` what it lacks."""
    with suppress(KeyError, TypeError):  # The schema says what is wrong with it.
        for cell in (x for notebook in found["notebooks"] for x in notebook["cells"]):
            cell["texts"] = {"text": redact(cell["text"])}


def _record(**fields: Any) -> Json:
    return {"type": "object", "required": list(fields), "properties": fields}


def _list(item: Json, **bounds: int) -> Json:
    return {"type": "array", "items": item, **bounds}


def _table(item: Json) -> Json:
    return {"type": "object", "additionalProperties": item}


_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_COUNT = {"type": "integer", "minimum": 0, "maximum": 2**64 - 1}
_HEADER = _record(format={"const": FORMAT}, version=_COUNT)
_FINGERPRINT = _record(
    **dict.fromkeys(("name", "dtype", "sha256", "nonfinite_sha256"), _TEXT),
    shape=_list(_COUNT),
    nonfinite=_COUNT,
    largest=_NUMBER,
    norm=_NUMBER,
    projections=_list(_NUMBER, minItems=PROJECTIONS, maxItems=PROJECTIONS),
)
_CELL = _record(
    **dict.fromkeys(("opening", "code_sha256"), _TEXT),
    texts=_table(_TEXT),
    number=_COUNT,
    unseeded=_list(_TEXT),
    tensors=_list(_FINGERPRINT),
)
_CELL["properties"]["second_texts"] = _table(_TEXT)
_NOTEBOOK = _record(path=_TEXT, packages=_table(_TEXT), machine=_table(_TEXT), cells=_list(_CELL))
_BODY = _record(
    projection_seed=_COUNT,
    tolerances=_table(_record(relative=_NUMBER, absolute=_NUMBER)),
    notebooks=_list(_NOTEBOOK, minItems=1),
    included=_list(_TEXT),
    files=_table(_TEXT),
)
