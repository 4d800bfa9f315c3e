"""One of PyTorch's storages over time: what was written to it, and who still needs it as it was."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, UntypedStorage

from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.context import Made
from workbench._core import ForeignMemory
from workbench._recording.rows import Part

MAX_OVERLAP_WORK = 1000  # Past it, NumPy takes two regions to overlap.

_use_count = getattr(torch._C, "_storage_Use_Count", None)


@contextmanager
def unobserved() -> Iterator[None]:
    """For our own ops, which neither a recording nor autograd may see."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield


def owner_of(x: Tensor) -> object:
    return x.untyped_storage() if kinds.has_storage(x) else x


class Region(NamedTuple):
    """Where a tensor lies in its storage. The offset is in bytes and the strides in elements."""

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


class Block:
    """Some bytes of a storage in host memory, which it only refers to until it is frozen."""

    __slots__ = "charged", "frozen", "start", "stop", "storage"

    def __init__(self, storage: UntypedStorage, start: int, stop: int, charged: Part) -> None:
        self.storage: UntypedStorage | None = storage
        self.start, self.stop, self.charged = start, stop, charged
        self.frozen: ForeignMemory | None = None

    def covers(self, region: Region, storage_size: int) -> bool:
        return self.start <= region.offset and (
            self.stop == storage_size or region.stop <= self.stop
        )

    def differs_from(self, storage: UntypedStorage, start: int, stop: int) -> bool | None:
        """Between those bytes. None if it has no copy of any of them."""
        start, stop = max(start, self.start), min(stop, self.stop)
        if self.frozen is None or start >= stop:
            return None
        return storage.nbytes() < stop or not self.frozen.equals(
            storage.data_ptr() + start, start - self.start, stop - start
        )

    def freeze(self, in_parallel: bool = False) -> None:
        """Takes the storage over if no tensor has it any more, and otherwise copies it."""
        if (storage := self.storage) is None:
            return
        # Sharded training frees a storage under its tensors.
        if (address := storage.data_ptr()) and storage.nbytes() >= self.stop:
            is_ours = (
                _use_count is not None
                and _use_count(storage._cdata) == 1
                and storage.resizable()
                and storage.nbytes() == self.stop - self.start
            )
            owner = storage if is_ours else None
            self.frozen = ForeignMemory(
                address + self.start, self.stop - self.start, owner, in_parallel
            )
        self.storage = None


class Loan:
    """A tensor on an accelerator. It stays there until someone looks, so that nothing waits."""

    __slots__ = "charged", "is_frozen", "tensor", "value"

    def __init__(self, value: int, tensor: Tensor, charged: Part) -> None:
        self.value, self.tensor, self.charged, self.is_frozen = value, tensor, charged, False

    def freeze(self) -> None:
        if not self.is_frozen:
            with unobserved():
                self.tensor, self.is_frozen = self.tensor.clone(), True


@dataclass(slots=True)
class Write:
    region: Region | None
    """None if it could be anywhere."""
    value: int | None = None
    """What was written, if a recorded op gave it."""

    def reaches(self, region: Region | None) -> bool:
        if region is None or self.region is None:
            return True
        return region == self.region or region.overlaps(self.region)


class Memory:
    # Most storages keep these defaults.
    blank: str | None = None
    """What it holds, if that means nothing until the next write."""
    is_parameter = False
    is_exposed = False
    """Whether NumPy or the like can write to it, which PyTorch would not tell us of."""
    is_handed_out = False
    """Whether the program has passed it to such code during the block."""
    checked = -1, 0, 0
    """The call in which we last looked for such a write, and between which bytes."""
    writes: list[Write] | tuple[()] = ()
    borrowers: list[Block | Loan] | tuple[()] = ()
    """Those that have it as it is since the last write."""
    results: tuple[tuple[Region, int, Made | None], ...] = ()
    """The latest values that ops have given in it since then, with their nodes."""

    def __init__(self, owner: object) -> None:
        self.ref = weakref.ref(owner)

    def lend_to(self, borrower: Block | Loan) -> None:
        self.borrowers = self.borrowers or []
        self.borrowers.append(borrower)

    def has_changed(self, x: Tensor, call: int) -> bool | None:
        """Whether `x` differs from our copies of it. None if we have none."""
        storage, region = x.untyped_storage(), Region.if_plain(x)
        start, stop = (region.offset, region.stop) if region else (0, storage.nbytes())
        if (last := self.checked)[0] == call and last[1] <= start and stop <= last[2]:
            return False  # Only Python between calls can write.
        self.checked = call, start, stop
        blocks = (each for each in self.borrowers if isinstance(each, Block))
        verdicts = {block.differs_from(storage, start, stop) for block in blocks} - {None}
        return any(verdicts) if verdicts else None

    def note_write(self, region: Region | None) -> Write:
        self.borrowers, self.results, self.blank = (), (), None
        self.writes = self.writes or []
        self.writes.append(write := Write(region))
        return write
