"""NumPy's format for named arrays: a zip archive of .npy files."""

import lzma
import zipfile
import zlib
from typing import IO

from workbench._core import Tensor
from workbench._io import npy
from workbench._io.arrays import Array, by_name, entry

SUFFIX = ".npz"

_MAX_NAME_BYTES = 0xFFFF - len(npy.SUFFIX)
# Damage can also pass for encryption or an unknown method, or send a seek before the start.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


def prepare(obj: object) -> dict[str, Array]:
    arrays = by_name(obj, npy.prepare)
    for name in arrays:
        if "\0" in name or len(name.encode()) > _MAX_NAME_BYTES:
            raise ValueError(f"a zip archive cannot hold the name {name[:80]!r}; use .safetensors")
    return arrays


def write(file: IO[bytes], arrays: dict[str, Array]) -> None:
    # np.savez takes the names as keywords, so some would be read as its own arguments.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(name + npy.SUFFIX, "w", force_zip64=True) as member:
                npy.write(member, array)


def read(file: IO[bytes]) -> dict[str, Tensor]:
    tensors = {}
    try:
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                name = info.filename.removesuffix(npy.SUFFIX)
                with entry(name), archive.open(info) as member:
                    if name in tensors:
                        raise ValueError("the archive has two of this name")
                    tensors[name] = npy.read_sized(member, info.file_size)
    except DAMAGE as error:
        raise ValueError(f"it is truncated, damaged or not .npz: {error}") from error
    return tensors
