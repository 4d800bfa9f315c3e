"""Keeps tensors' elements: by reference until something could write to them, or else on disk."""

import threading
from collections import deque

import torch
from torch import Tensor, UntypedStorage

from workbench import _core
from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.borrowers import MAX_SLACK, Block, Loan
from workbench._adapters.torch.capture.memory import Memory
from workbench._adapters.torch.capture.regions import Region
from workbench._adapters.torch.capture.statistics import DeviceStatistics
from workbench._adapters.torch.capture.unobserved import unobserved
from workbench._core import KEPT_OVERHEAD, DType, ForeignMemory
from workbench._recording.builder import Builder
from workbench._recording.rows import Part, Phase

MAX_DENSE = 2**25  # The bytes of a sparse tensor's dense form, which each op on it would make.
DEVICE_SHARE = 4  # Of the memory that was free on an accelerator, what is held there is 1 in this.


class Elements:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._budget = builder.native.budget
        self._room: dict[Part, int] = {x: builder.room_for(x) for x in ("value", "gradient")}
        self._room_on: dict[torch.device, int] = {}
        # An optimiser makes several copies of the weights, which must not crowd out the next step's
        # forward pass.
        self._reserved = self._room["value"] // 2
        # A view's thread may flush while the user's is about to write.
        self._lock = threading.RLock()
        self._views: deque[tuple[int, Block, DType, Region]] = deque()
        self._loans: deque[Loan] = deque()
        self._statistics: deque[tuple[int, DeviceStatistics]] = deque()
        self._gradients: deque[tuple[int, int, bool]] = deque()
        self._watched: dict[Memory, UntypedStorage] = {}
        """With its storage, which must live until it has been verified."""
        self._verdicts: deque[tuple[list[int], bool | Tensor]] = deque()

    def hold(self, value: int, x: Tensor, region: Region, memory: Memory, phase: Phase) -> None:
        """Of a plain tensor."""
        charged: Part = "gradient" if phase == "backward" else "value"
        room = self._room[charged] - KEPT_OVERHEAD - (self._reserved if phase == "update" else 0)
        self._room[charged] -= KEPT_OVERHEAD
        if 0 in region.shape:  # It has no address.
            nothing = ForeignMemory(0, 0, None).view(kinds.DTYPES[x.dtype], x.shape, x.stride(), 0)
            return self._builder.keep("value", value, nothing, charged)
        if not self._budget:
            return self.summarise(value, x, region)
        if not kinds.is_on_host(x):
            return self._lend(value, x, memory, charged)
        if (block := memory.block_over(region, storage := x.untyped_storage())) is None:
            is_whole = storage.nbytes() == x.nbytes and x.is_contiguous()
            start, stop = (0, x.nbytes) if is_whole else (region.offset, region.stop)
            if stop - start > MAX_SLACK * x.nbytes:
                with unobserved():
                    copy = x.clone(memory_format=torch.contiguous_format)
                return self.hold(value, copy, Region.of(copy), Memory.over(copy), phase)
            block = self._borrow(Block(storage, start, stop, charged), memory, room)
        if block is None or block.is_spilled:
            self.summarise(value, x, region)
        if block is not None:
            block.values.append(value)
            self._views.append((value, block, kinds.DTYPES[x.dtype], region))
        return None

    def hold_converted(self, value: int, x: Tensor, phase: Phase) -> None:
        """Of a tensor that is not plain, but has elements."""
        if x.layout is not torch.strided and x.numel() * x.itemsize > MAX_DENSE:
            return self._builder.keep_statistics("value", value, None)
        with unobserved():
            plain = kinds.made_plain(x)
        return self.hold(value, plain, Region.of(plain), Memory.over(plain), phase)

    def summarise(self, value: int, x: Tensor, region: Region) -> None:
        """Of a plain tensor."""
        if not kinds.is_on_host(x):
            with unobserved():
                self._statistics.append((value, DeviceStatistics(x)))
        elif (storage := x.untyped_storage()).data_ptr() and storage.nbytes() >= region.stop:
            address, nbytes = storage.data_ptr() + region.offset, region.stop - region.offset
            borrowed = ForeignMemory(address, nbytes, storage)
            view = borrowed.view(kinds.DTYPES[x.dtype], region.shape, region.strides, 0)
            self._builder.summarise("value", value, view)

    def share_as_gradient(self, value: int, gradient: int, adds: bool = False) -> None:
        """With `adds`, on top of the gradient that it has."""
        self._gradients.append((value, gradient, adds))

    def watch(self, memory: Memory) -> None:
        """For writes that we are not told of. Exposed memory is compared at each use instead."""
        if not memory.is_exposed:
            memory.is_verified, self._watched[memory] = False, memory.storage

    def protect(self, memory: Memory) -> None:
        """Before something may write to it."""
        with self._lock:
            for borrower in memory.borrowers:
                borrower.freeze()
            self._verify(memory, in_parallel=False)

    def flush(self) -> None:
        builder = self._builder
        with self._lock:
            gradients = len(self._gradients)  # Each of these is among the values that are queued.
            loans, views, watched = len(self._loans), len(self._views), list(self._watched)
            for _ in range(loans):
                self._fetch(self._loans[0])
                self._loans.popleft()
            for _ in range(len(self._statistics)):
                value, statistics = self._statistics[0]
                builder.keep_statistics("value", value, statistics.read())
                self._statistics.popleft()
            for _ in range(views):
                self._hand_over(*self._views[0])
                self._views.popleft()
            for memory in watched:
                self._verify(memory, in_parallel=True)
            for _ in range(len(self._verdicts)):
                self._retract_unless(*self._verdicts[0])
                self._verdicts.popleft()
            for _ in range(gradients):
                self._give_gradient(*self._gradients[0])
                self._gradients.popleft()

    def _borrow(self, block: Block, memory: Memory, room: int) -> Block | None:
        if (nbytes := block.stop - block.start) > room:
            if not block.spill(self._builder.native):
                return None
            # To watch it would keep it in memory, so it is compared at each use.
            self.protect(memory)
            memory.is_exposed = True
        elif memory.is_exposed:
            block.freeze()
        else:
            block.checksum = block.checksum_in(memory.storage)
        self._room[block.charged] -= 0 if block.is_spilled else nbytes
        memory.lend_to(block)
        self.watch(memory)
        return block

    def _verify(self, memory: Memory, in_parallel: bool) -> None:
        if (storage := self._watched.get(memory)) is None:
            return
        for borrower in memory.borrowers:
            if (is_intact := borrower.is_intact(storage, in_parallel)) is not True:
                self._verdicts.append((borrower.values, is_intact))
        del self._watched[memory]
        memory.is_verified = True

    def _retract_unless(self, values: list[int], is_intact: bool | Tensor) -> None:
        with unobserved():
            for value in () if is_intact else values:
                self._builder.retract(value)

    def _hand_over(self, value: int, block: Block, dtype: DType, region: Region) -> None:
        block.freeze(in_parallel=True)
        if block.frozen is not None:
            view = block.frozen.view(
                dtype, region.shape, region.strides, region.offset - block.start
            )
            self._builder.keep("value", value, view, block.charged)

    def _give_gradient(self, value: int, gradient: int, adds: bool) -> None:
        builder = self._builder
        if not adds:
            # A batch of gradients has an axis that the value lacks.
            if builder.shape_of(value) == builder.shape_of(gradient):
                builder.share_as_gradient(value, gradient)
            return
        total, term = builder.kept("gradient", value), builder.kept("value", gradient)
        if total is None or term is None:
            builder.keep_statistics("gradient", value, None)
        else:
            builder.keep("gradient", value, _core.unobserved(lambda: total + term))

    def _lend(self, value: int, x: Tensor, memory: Memory, charged: Part) -> None:
        if x.device not in self._room_on:
            self._room_on[x.device] = min(_free_bytes(x.device) // DEVICE_SHARE, self._budget)
        memory.lend_to(loan := Loan(value, x, charged))
        self.watch(memory)
        self._loans.append(loan)
        self._room_on[x.device] -= x.nbytes
        if self._room_on[x.device] < 0:
            self.flush()  # One wait gives all that room back.

    def _fetch(self, loan: Loan) -> None:
        if (lent := loan.tensor) is None:
            return
        with unobserved():
            x = lent.to("cpu", copy=True, memory_format=torch.contiguous_format)
            fetched = ForeignMemory(x.data_ptr(), x.nbytes, x)
            view = fetched.view(kinds.DTYPES[x.dtype], x.shape, x.stride(), 0)
        self._builder.keep("value", loan.values[0], view, loan.charged)
        self._room_on[lent.device] += lent.nbytes
        loan.tensor = None


def _free_bytes(device: torch.device) -> int:
    """Where the device does not tell, the budget alone decides."""
    try:
        return torch.accelerator.get_memory_info(device)[0]
    except (RuntimeError, ValueError):
        return DEVICE_SHARE * _core.model_budget()
