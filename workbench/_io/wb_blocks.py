"""The elements in a `.wb` file."""

import hashlib
import math
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from workbench import _core
from workbench._core import Tensor
from workbench._tensor.namespace import asarray


class Blocks:
    """Writes each layout of each storage once."""

    def __init__(self, elements: IO[bytes]) -> None:
        self.types: list[Any] = []
        self._elements = elements
        # Holding an array keeps its address its own.
        self._numbers: dict[object, tuple[int, object]] = {}

    def add(self, tensor: Tensor) -> int:
        # One that was read back from disk has a new address each time, and must not stay in memory.
        is_read_back = _core.storage_of(tensor)["values"] == 1
        array = tensor.numpy()
        array = array[(..., *(slice(None if step else 1) for step in array.strides))]
        identity = hashlib.sha256(array.tobytes()).digest() if is_read_back else array.ctypes.data
        key = identity, array.shape, array.strides, array.dtype
        if key not in self._numbers:
            self._numbers[key] = len(self.types), None if is_read_back else array
            self.types.append([array.shape, tensor.dtype.name])
            self._elements.write(array.tobytes())
        return self._numbers[key][0]


def read_blocks(types: list[Any], elements: IO[bytes]) -> Iterator[Tensor]:
    """Unpacks no more than the blocks need. The last read is what checks the checksum."""
    dtypes = {name: _core.numpy_dtype(_core.as_dtype(name)) for name in {x for _, x in types}}
    for shape, name in types:
        if not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError(f"{shape} is not a shape")
        data = elements.read(math.prod(shape) * dtypes[name].itemsize)
        yield asarray(np.frombuffer(data, dtypes[name]).reshape(shape))
    if elements.read(1):
        raise ValueError("it has more elements than its tensors hold")
