"""Where a tensor lies in its storage."""

from types import SimpleNamespace
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from workbench._adapters.torch.capture import kinds

MAX_OVERLAP_WORK = 1000  # Past it, NumPy takes two regions to overlap.


class Region(NamedTuple):
    """The offset is in bytes and the strides in elements."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def of(cls, x: Tensor) -> Self:
        size = x.itemsize
        return tuple.__new__(cls, (x.storage_offset() * size, x.shape, x.stride(), size))

    @classmethod
    def if_plain(cls, x: Tensor) -> Self | None:
        return cls.of(x) if kinds.is_plain(x) else None

    @property
    def stop(self) -> int:
        reach = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return self.offset + (0 if 0 in self.shape else (reach + 1) * self.itemsize)

    def overlaps(self, other: "Region") -> bool:
        """Exactly, so that the gates of an LSTM, which are columns of one matrix, stay apart."""
        return bool(np.may_share_memory(self._outline(), other._outline(), MAX_OVERLAP_WORK))  # type: ignore[arg-type]

    def _outline(self) -> np.ndarray:
        """An array at an address that is never read."""
        interface = {
            "version": 3,
            "data": (self.offset + 4096, True),
            "shape": tuple(self.shape),
            "strides": tuple(step * self.itemsize for step in self.strides),
            "typestr": f"|V{self.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))
