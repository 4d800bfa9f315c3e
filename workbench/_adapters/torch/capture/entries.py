"""What is known of each of PyTorch's tensor objects. Nothing here keeps one alive."""

import weakref

import torch
from torch import Tensor

from workbench._adapters.torch.capture.context import Made
from workbench._adapters.torch.capture.memory import Memory, owner_of
from workbench._adapters.torch.capture.regions import Region

MAX_RESULTS = 64  # Of one storage, such as the parts of a split.


class Entry:
    # Most tensors keep these defaults.
    maker: Made | None = None
    variable: int | None = None
    epoch = -1
    """That of the variable's latest read."""
    region: Region | None = None
    """Of a plain tensor that an op gave."""
    was_used = False
    is_linked = False
    """Whether its autograd node knows of its value."""
    is_quietly_detached = False
    """Autograd detaches what it saves, so such a detach counts only if the program uses it."""
    is_own_leaf = False
    """If it requires grad it is still no variable, so that the graph shows where it came from."""

    def __init__(self, x: Tensor, memory: Memory, value: int | None) -> None:
        self.ref, self.memory, self.writes_seen = weakref.ref(x), memory, len(memory.writes)
        self.value = value
        """None for a variable that has yet to be read."""

    def made_by(self, maker: Made | None) -> None:
        self.maker = maker
        if self.region is not None and self.value is not None:
            memory = self.memory
            memory.results = (self.region, self.value, maker), *memory.results[:MAX_RESULTS]

    @property
    def position(self) -> int | None:
        """What its name and its gradient are filed under."""
        return self.value if self.variable is None else self.variable


class Directory:
    """By the id of the tensor, which another object may come to have."""

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self._left: dict[int, tuple[weakref.ref[object], Region | None, int | None]] = {}
        """After the block: the memory, the region and the position of those that outlived it."""

    def find(self, obj: object) -> Entry | None:
        entry = self.entries.get(id(obj))
        return entry if entry is not None and entry.ref() is obj else None

    def position_of(self, obj: object) -> int | None:
        if (entry := self.find(obj)) is not None:
            return entry.position
        if id(obj) not in self._left or not isinstance(obj, Tensor):
            return None
        ref, region, position = self._left[id(obj)]
        with torch._C.DisableTorchFunction():
            return position if ref() is owner_of(obj) and region == Region.if_plain(obj) else None

    def close(self) -> None:
        """It stays with the recording, so it lets go of the elements. From now on it knows a tensor
        by its memory, since `swap_tensors` refuses one that has a weak reference."""
        for key, entry in self.entries.items():
            if (x := entry.ref()) is not None:
                self._left[key] = weakref.ref(owner_of(x)), Region.if_plain(x), entry.position
        self.entries.clear()
