"""What a shared folder records of its run. docs/internals/formats.md has the fields."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NotRequired, TypedDict, get_args, get_origin, is_typeddict

import jsonschema

from workbench._base.redaction import redact
from workbench._io.storage import write_bytes
from workbench._share.errors import ShareError
from workbench._share.fingerprints import Fingerprint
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
    seeds: NotRequired[list[Json]]
    """For people to read: `verify` does without them."""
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


class _Header(TypedDict):
    format: Annotated[str, {"const": FORMAT}]
    version: int


class Manifest(_Header):
    projection_seed: int
    tolerances: dict[str, Tolerance]
    notebooks: Annotated[list[NotebookRecord], {"minItems": 1}]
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
        jsonschema.validate(found, _schema(_Header))
        if found["version"] > VERSION:
            raise ShareError(
                f"{file} has format version {found['version']}, and this workbench reads up to "
                f"{VERSION}; install the one in {folder / 'binder'}"
            )
        if found["version"] == 1:
            _migrate_from_version_1(found)
        jsonschema.validate(found, _schema(Manifest))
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


_SCALARS: dict[object, Json] = {
    Any: {},
    str: {"type": "string"},
    float: {"type": "number"},
    int: {"type": "integer", "minimum": 0, "maximum": 2**64 - 1},
}


def _schema(kind: Any) -> Json:
    """The JSON Schema of a type. `Annotated` adds keywords to it."""
    if is_typeddict(kind):
        fields = {name: _schema(x) for name, x in kind.__annotations__.items()}
        required = [name for name in fields if name in kind.__required_keys__]
        return {"type": "object", "required": required, "properties": fields}
    origin, args = get_origin(kind), get_args(kind)
    if origin is list:
        return {"type": "array", "items": _schema(args[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(args[1])}
    if origin is Annotated:
        return {**args[1], **_schema(args[0])}
    return _schema(args[0]) if origin is NotRequired else _SCALARS[kind]
