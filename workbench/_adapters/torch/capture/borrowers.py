"""Elements that are held where PyTorch has them, until something is about to write there.

PyTorch does not tell us of every write: not of another thread's, say. So each has a checksum.
"""

import torch
from torch import Tensor, UntypedStorage

from workbench._adapters.torch.capture.regions import Region
from workbench._adapters.torch.capture.unobserved import unobserved
from workbench._core import ForeignMemory, Recording, checksum
from workbench._recording.rows import Part

# A batch that is cut from a data set is copied, so that the rest of the set is not.
MAX_SLACK = 4

_use_count = getattr(torch._C, "_storage_Use_Count", None)
_WORDS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Block:
    """Some bytes of a storage in host memory, which it only refers to until it is frozen."""

    __slots__ = "charged", "checksum", "frozen", "is_spilled", "start", "stop", "storage", "values"

    def __init__(self, storage: UntypedStorage, start: int, stop: int, charged: Part) -> None:
        self.storage: UntypedStorage | None = storage
        self.start, self.stop, self.charged = start, stop, charged
        self.values: list[int] = []
        self.frozen: ForeignMemory | None = None
        self.checksum: int | None = None
        self.is_spilled = False

    def covers(self, region: Region, storage_size: int) -> bool:
        if self.is_spilled and self._dwarfs(region.offset, region.stop):
            return False
        return self.start <= region.offset and (
            self.stop == storage_size or region.stop <= self.stop
        )

    def checksum_in(self, storage: UntypedStorage, in_parallel: bool = False) -> int | None:
        address = self._address_in(storage)
        return address and checksum(address, self.stop - self.start, in_parallel)

    def is_intact(self, storage: UntypedStorage, in_parallel: bool) -> bool:
        return self.checksum_in(storage, in_parallel) == self.checksum

    def differs_from(self, storage: UntypedStorage, start: int, stop: int) -> bool | None:
        """Between those bytes. None if it has no copy of any of them."""
        start, stop = max(start, self.start), min(stop, self.stop)
        if self.frozen is None or start >= stop:
            return None
        if self.is_spilled:
            return None if self._dwarfs(start, stop) else not self.is_intact(storage, False)
        return storage.nbytes() < stop or not self.frozen.equals(
            storage.data_ptr() + start, start - self.start, stop - start
        )

    def freeze(self, in_parallel: bool = False) -> None:
        """Takes the storage over if no tensor has it any more, and otherwise copies it."""
        if (storage := self.storage) is None:
            return
        if address := self._address_in(storage):
            is_ours = (
                _use_count is not None
                and _use_count(storage._cdata) == 1
                and storage.resizable()
                and storage.nbytes() == self.stop - self.start
            )
            owner = storage if is_ours else None
            self.frozen = ForeignMemory(address, self.stop - self.start, owner, in_parallel)
        self.storage = None

    def spill(self, recording: Recording) -> bool:
        """Freezes it on disk, if there is room."""
        if (storage := self.storage) is not None and (address := self._address_in(storage)):
            self.frozen = ForeignMemory.spilled(address, self.stop - self.start, recording)
            if self.frozen is not None:
                self.checksum, self.is_spilled, self.storage = self.checksum_in(storage), True, None
        return self.is_spilled

    def _dwarfs(self, start: int, stop: int) -> bool:
        """If so, its checksum is too slow a way to tell whether those bytes have changed."""
        return self.stop - self.start > MAX_SLACK * (stop - start)

    def _address_in(self, storage: UntypedStorage) -> int | None:
        """Sharded training frees a storage under its tensors."""
        address = storage.data_ptr()
        return address + self.start if address and storage.nbytes() >= self.stop else None


class Loan:
    """A tensor on an accelerator. It stays there until someone looks, so that nothing waits."""

    __slots__ = "charged", "checksum", "dtype", "is_frozen", "region", "tensor", "values"

    def __init__(self, value: int, x: Tensor, charged: Part) -> None:
        self.values, self.charged, self.is_frozen = [value], charged, False
        self.dtype, self.region = x.dtype, Region.of(x)
        with unobserved():
            self.tensor: Tensor | None = x.detach()
            """None once it has been fetched."""
            self.checksum = _sum_of_words(x)

    def is_intact(self, storage: UntypedStorage, in_parallel: bool) -> bool | Tensor:
        offset, shape, strides, itemsize = self.region
        if storage.nbytes() < self.region.stop:
            return False
        with unobserved():
            x = torch.empty(0, dtype=self.dtype, device=storage.device)
            x.set_(storage, offset // itemsize, shape, strides)
            return _sum_of_words(x) == self.checksum

    def freeze(self) -> None:
        if self.tensor is not None and not self.is_frozen:
            with unobserved():
                self.tensor, self.is_frozen = self.tensor.clone(), True


def _sum_of_words(x: Tensor) -> Tensor:
    x = torch.view_as_real(x) if x.is_complex() else x
    return x.view(_WORDS[x.itemsize]).sum()
