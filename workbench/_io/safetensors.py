"""The safetensors format, for named tensors."""

from typing import IO, Any

import numpy as np
import safetensors.numpy

from workbench._core import Tensor
from workbench._io.arrays import Array, array_of, by_name, entry
from workbench._tensor.namespace import asarray

SUFFIX = ".safetensors"

_DTYPES = {"BOOL", "F16", "BF16", "F32", "F64", "C64"}
_DTYPES |= {f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)}


def prepare(obj: object) -> dict[str, Array]:
    arrays = by_name(obj, _packed)
    if "__metadata__" in arrays:
        raise ValueError("safetensors reserves the name '__metadata__'; use another, or .npz")
    return arrays


def write(file: IO[bytes], arrays: dict[str, Array]) -> None:
    file.write(safetensors.numpy.save(arrays))


def read(file: IO[bytes]) -> dict[str, Tensor]:
    try:
        with safetensors.safe_open(file.name, "numpy") as archive:
            return {name: _tensor(archive, name) for name in sorted(archive.keys())}
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated, damaged or not .safetensors: {error}") from error


def _packed(value: Any) -> Array:
    array = array_of(value)
    if array.dtype == np.complex128:
        raise TypeError("safetensors has no complex128; save it as .npz or .npy")
    return np.asarray(array, order="C")  # The library copies memory and ignores strides.


def _tensor(archive: Any, name: str) -> Tensor:
    with entry(name):
        dtype = archive.get_slice(name).get_dtype()
        if dtype not in _DTYPES:
            raise ValueError(f"it holds {dtype}, which no tensor can")
        if dtype == "BF16":
            # safetensors asks NumPy for it by name. The import can take a second.
            import ml_dtypes  # noqa: F401
        return asarray(archive.get_tensor(name))
