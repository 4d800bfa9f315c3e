"""One of PyTorch's storages over time: what was written to it, and who still needs it as it was."""

import weakref
from dataclasses import dataclass
from typing import Self, cast

from torch import Tensor, UntypedStorage

from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.borrowers import Block, Loan
from workbench._adapters.torch.capture.context import Made
from workbench._adapters.torch.capture.regions import Region


def owner_of(x: Tensor) -> object:
    return x.untyped_storage() if kinds.has_storage(x) else x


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
    is_verified = False
    """Whether its borrowers' checksums have been compared since an op last used it."""
    checked = -1, 0, 0
    """The call in which we last looked for such a write, and between which bytes."""
    writes: list[Write] | tuple[()] = ()
    borrowers: list[Block | Loan] | tuple[()] = ()
    """Those that have it as it is since the last write."""
    results: tuple[tuple[Region, int, Made | None], ...] = ()
    """The latest values that ops have given in it since then, with their nodes."""

    def __init__(self, owner: object) -> None:
        self.ref = weakref.ref(owner)

    @classmethod
    def over(cls, x: Tensor) -> Self:
        """For a copy of our own."""
        return cls(x.untyped_storage())

    @property
    def storage(self) -> UntypedStorage:
        """Of a plain tensor that is alive."""
        return cast(UntypedStorage, self.ref())

    def block_over(self, region: Region, storage: UntypedStorage) -> Block | None:
        for block in self.borrowers and (self.borrowers[0], self.borrowers[-1]):
            if isinstance(block, Block) and block.covers(region, storage.nbytes()):
                return block
        return None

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
