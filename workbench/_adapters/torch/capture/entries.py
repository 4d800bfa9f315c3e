"""What is known of each of PyTorch's tensor objects. Nothing here keeps one alive."""

import weakref

from torch import Tensor

from workbench._adapters.torch.capture.context import Made
from workbench._adapters.torch.capture.memory import Memory, Region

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

    def find(self, obj: object) -> Entry | None:
        entry = self.entries.get(id(obj))
        return entry if entry is not None and entry.ref() is obj else None

    def position_of(self, obj: object) -> int | None:
        entry = self.entries.get(id(obj))
        return entry.position if entry is not None and entry.ref() is obj else None

    def close(self) -> None:
        """It stays with the recording, for names, and so must let go of the elements."""
        self.entries = {key: x for key, x in self.entries.items() if x.ref() is not None}
        for entry in self.entries.values():
            entry.memory.borrowers = ()
