"""NumPy's format for one array."""

import math
import os
from collections.abc import Mapping
from tokenize import TokenError
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from workbench import _core
from workbench._core import Tensor
from workbench._io.arrays import Array, array_of
from workbench._tensor.namespace import asarray

SUFFIX = ".npy"

_MAX_HEADER_BYTES = 10_000  # NumPy's own limit, which it checks only after reading the header.


def prepare(obj: Any) -> Array:
    if isinstance(obj, Mapping):
        raise TypeError("this format holds one tensor; save a dict as .npz or .safetensors")
    array = array_of(obj)
    if array.dtype.name == "bfloat16":
        raise TypeError("NumPy's formats have no bfloat16; save it in a dict as .safetensors")
    return array


def write(file: IO[bytes], array: Array) -> None:
    # Given a real file, NumPy writes through C's buffers, and misses a disk that fills in the last.
    npy.write_array(SimpleNamespace(write=file.write), array, allow_pickle=False)


def read(file: IO[bytes]) -> Tensor:
    return read_sized(file, os.fstat(file.fileno()).st_size)


def read_sized(file: IO[bytes], size: int) -> Tensor:
    """Checks the header against the file's size first, since NumPy allocates what it claims."""
    shape, dtype = _header(file)
    _require_tensor_dtype(dtype)
    claimed, present = math.prod(shape) * dtype.itemsize, size - file.tell()
    if claimed != present:
        fault = "is truncated" if claimed > present else "has more than one array, or is damaged"
        raise ValueError(
            f"it {fault}: {dtype.name} {shape} takes {claimed:,} bytes, and it has {present:,}"
        )
    file.seek(0)
    return asarray(npy.read_array(file, allow_pickle=False))


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    try:
        major, _ = npy.read_magic(file)
        # Version 3 differs from 2 only in how it encodes the names of a record's fields.
        parse = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        limited = SimpleNamespace(read=lambda size: file.read(_header_size(size)))
        shape, _, dtype = parse(limited)
    except (IndexError, RecursionError, SyntaxError, TokenError, TypeError, ValueError) as error:
        raise ValueError("it is truncated, damaged or not .npy: it has no valid header") from error
    if not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise ValueError(f"it is damaged: its header gives the shape {shape}")
    return shape, dtype


def _header_size(size: int) -> int:
    if size > _MAX_HEADER_BYTES:
        raise ValueError(f"the header claims {size:,} bytes")
    return size


def _require_tensor_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded")
    if dtype.kind in "SU":
        raise ValueError("it holds text, not numbers")
    if dtype.kind == "V" and dtype.names is None:
        raise ValueError(
            f"it holds untyped {dtype.itemsize}-byte items, which is how NumPy saves dtypes that "
            "it lacks, such as bfloat16; .safetensors keeps that dtype"
        )
    try:
        _core.as_dtype(dtype.newbyteorder("="))
    except TypeError:
        raise ValueError(f"it holds {dtype}, which no tensor can") from None
