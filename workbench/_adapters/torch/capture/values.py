"""Which value of the recording each of PyTorch's tensors holds now.

Values never change, but tensors do. A write gives its tensor a new value, and every other tensor
over that storage catches up when it is next used.
"""

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from workbench import _core
from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.context import Context, Made
from workbench._adapters.torch.capture.elements import Elements
from workbench._adapters.torch.capture.memory import Memory, Region, Write
from workbench._adapters.torch.capture.paths import Paths
from workbench._recording.builder import Builder
from workbench._recording.rows import Role

MIN_SWEPT = 1024
_NUMBERS = {bool: _core.bool, int: _core.int64, float: _core.float64, complex: _core.complex128}


class Entry:
    """What is known of one tensor object."""

    __slots__ = (
        "epoch", "is_linked", "is_own_leaf", "is_quietly_detached", "maker", "memory", "ref",
        "value", "variable", "was_used", "writes_seen",
    )  # fmt: skip

    def __init__(self, x: Tensor, memory: Memory, value: int | None) -> None:
        self.ref, self.memory, self.writes_seen = weakref.ref(x), memory, len(memory.writes)
        self.value = value
        """None for a variable that has yet to be read."""
        self.maker: Made | None = None
        self.variable: int | None = None
        self.was_used = False
        self.epoch = -1
        """That of the variable's latest read."""
        self.is_linked = False
        """Whether its autograd node knows of its value."""
        self.is_quietly_detached = False
        """Autograd detaches what it saves, so such a detach counts only if the program uses it."""
        self.is_own_leaf = False
        """If it requires grad it is still no variable, so that the graph shows where it is from."""


class Origin:
    """What an autograd node stands for. The node keeps it, so that we keep no graph alive."""

    __slots__ = "entries", "is_write_to_view", "maker", "overwrite"

    def __init__(self, maker: Made | None) -> None:
        self.maker, self.is_write_to_view = maker, False
        self.overwrite: Made | None = None
        """After a write to a view, the node that gave the base its new value."""
        self.entries: list[tuple[int, int]] = []
        """Pairs of the number of one of the node's outputs and a value that it had."""


class Directory:
    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.positions: dict[int, tuple[weakref.ref[Tensor], int | None]] = {}
        """They take the entries' place when the block ends, and hold no elements."""

    def position_of(self, obj: object) -> int | None:
        if entry := self.entries.get(id(obj)):
            ref, position = entry.ref, _position(entry)
        else:
            ref, position = self.positions.get(id(obj), (None, None))
        return position if ref is not None and ref() is obj else None

    def name(self, builder: Builder, x: Tensor, name: str) -> None:
        if (position := self.position_of(x)) is not None:
            builder.name_value(position, name)

    def close(self) -> None:
        for key, entry in self.entries.items():
            if entry.ref() is not None:
                self.positions[key] = entry.ref, _position(entry)
            entry.memory.borrowers = []  # An autograd graph may outlive the recording.
        self.entries.clear()


class Values:
    def __init__(self, context: Context) -> None:
        self._context, self._builder = context, context.builder
        self.elements, self.directory = Elements(context.builder), Directory()
        self.paths = Paths(partial(self.directory.name, context.builder))
        self.name_of = self.paths.of_tensor
        self._entries = self.directory.entries
        self._memories: dict[int, Memory] = {}
        self._sweep_at = MIN_SWEPT
        self._key = object()  # Of our origins, among the metadata of autograd's nodes.
        self._rebased: list[tuple[weakref.ref[Tensor], Made]] = []
        self._has_written_to_a_view = False
        self.epoch = 0
        """Each backward pass starts one, so that a parameter's reads have a gradient each."""
        self.variable_of: dict[int, int] = {}
        """By the value of a read."""
        self.used: dict[int, tuple[Entry, bool]] = {}
        """The leaves that the forward pass took, each with whether grad mode was ever on then."""
        self.late: dict[int, int] = {}
        """By variable, the value that ops took before it came to require grad."""
        self.constants: list[int] = []
        """The floating-point tensors that came from outside and do not require grad."""
        self.made: list[Entry] | None = None
        """While a custom Function runs, the tensors that may turn out to be its results."""

    def find(self, x: object) -> Entry | None:
        entry = self._entries.get(id(x))
        return entry if entry is not None and entry.ref() is x else None

    def entry_of(self, x: Tensor) -> Entry:
        return self.find(x) or self._admit(x)

    def operand(self, x: Tensor) -> int:
        """Its present value. Any nodes that it takes to have one are added."""
        entry = self._entries.get(id(x))
        if entry is None or entry.ref() is not x:
            entry = self._admit(x)
        is_forward, memory = self._context.phase == "forward", entry.memory
        if memory.is_exposed and is_forward:
            self._look_for_writes(x, entry)
        if entry.writes_seen != len(memory.writes):
            self._catch_up(x, entry)
        if entry.is_quietly_detached and is_forward:
            self._derive("aten.detach", x, entry, [])
            entry.is_own_leaf = True
        if x.requires_grad and not entry.is_linked:
            self._link(x, entry, is_forward)
        if entry.value is None or (
            is_forward and entry.epoch != self.epoch and entry.variable is not None
        ):
            return self._read(x, entry)
        entry.was_used = True
        return entry.value

    def catch_up(self, x: Tensor) -> None:
        """With what was written to it through its views."""
        entry = self.find(x)
        is_behind = entry is not None and entry.writes_seen != len(entry.memory.writes)
        if entry and is_behind and entry.variable is None and not self._builder.is_full:
            self._catch_up(x, entry)

    def catch_up_all(self, variables: Callable[[], Mapping[str, Any]]) -> None:
        """So that the user's names go to the values that their tensors end with."""
        if self._has_written_to_a_view:
            self._context.phase, self._context.scope = "forward", None
            for x in variables().values():
                if x._base is None:
                    self.catch_up(x)

    def number(self, x: complex) -> int:
        x = float(x) if type(x) is int and not -(2**63) <= x < 2**63 else x
        dtype = _NUMBERS[type(x)]
        value = self._builder.add_value((), dtype, role="constant", scope=self._context.scope)
        self._builder.keep("value", value, _core.new_tensor(x, dtype))
        return value

    def result(self, x: Tensor, role: Role = "computed", is_initialised: bool = True) -> Entry:
        """Gives it a new value. The caller says which node made that."""
        old, memory = self.find(x), self._memory_of(x)
        if role == "computed" and not (x.dtype.is_floating_point or x.dtype.is_complex):
            role = "detached"
        memory.latest = value = self._add_value(x, memory, role, is_initialised)
        entry = self._enter(x, memory, value)
        entry.variable = old and old.variable
        return entry

    def alias(self, x: Tensor, original: Tensor) -> None:
        """For a detach that nobody asked for by name."""
        source = self.entry_of(original)
        if source.value is None:
            self._read(original, source)
        entry = self._enter(x, source.memory, source.value)
        entry.maker, entry.writes_seen = source.maker, source.writes_seen
        entry.is_quietly_detached = original.requires_grad and self._context.phase == "forward"

    def unrecorded(self, x: Tensor) -> int:
        """The value of a tensor that we computed ourselves."""
        return self._add_value(x, Memory(x), "constant")

    def before_write(self, x: Tensor) -> Memory:
        self.elements.protect(memory := self._memory_of(x))
        return memory

    def after_write(self, x: Tensor, memory: Memory) -> Write:
        memory.borrowers = []
        memory.writes.append(write := Write(Region.of(x) if kinds.is_plain(x) else None))
        return write

    def credit_write(self, x: Tensor, write: Write, made: Made) -> None:
        if (entry := self.find(x)) is None or entry.maker is not made:
            return  # Running statistics are no result of their op.
        write.value = entry.value
        self._has_written_to_a_view |= x._base is not None and self._context.phase == "forward"
        if (base := x._base) is not None and torch.is_grad_enabled():
            self._rebased.append((weakref.ref(base), made))  # Autograd is about to give it a node.

    def link_written_views(self) -> None:
        while self._rebased:
            ref, made = self._rebased.pop()
            node = None if (base := ref()) is None else base.grad_fn
            if node is not None and self.origin_of(node) is None:
                node.metadata[self._key] = origin = Origin(made)
                origin.is_write_to_view = True

    def expose(self, x: Tensor) -> None:
        if kinds.is_plain(x):
            self.before_write(x).is_exposed = True

    def is_same_data(self, x: Tensor, other: object) -> bool:
        is_plain = isinstance(other, Tensor) and kinds.is_plain(x) and kinds.is_plain(other)
        return (
            is_plain
            and x.untyped_storage() is other.untyped_storage()
            and (x.dtype, Region.of(x)) == (other.dtype, Region.of(other))
        )

    def forget(self, x: Tensor) -> None:
        """It has been pointed at other memory, as `x.data = y` does."""
        if (entry := self.find(x)) is not None and entry.variable is not None:
            self._enter(x, self._memory_of(x), None).variable = entry.variable
        elif entry is not None:
            del self._entries[id(x)]

    def origin_of(self, node: Any) -> Origin | None:
        origin: Origin | None = node.metadata.get(self._key)
        return origin

    def leaf_of(self, x: Tensor) -> int:
        """Where the gradient of a leaf is filed."""
        entry = self.entry_of(x)
        if entry.variable is None and not entry.is_own_leaf:
            self._make_variable(x, entry)
            if entry.was_used and entry.variable is not None and entry.value is not None:
                self.late[entry.variable] = entry.value
        position = _position(entry)
        assert position is not None
        return position

    def _enter(self, x: Tensor, memory: Memory, value: int | None) -> Entry:
        if len(self._entries) > self._sweep_at:
            self._sweep()
        entry = self._entries[id(x)] = Entry(x, memory, value)
        if self.made is not None:
            self.made.append(entry)
        return entry

    def _sweep(self) -> None:
        # No callback does this, since Python drops an interrupt that is raised in one.
        for table in (self._entries, self._memories):
            for key in [key for key, item in table.items() if item.ref() is None]:
                del table[key]
        self._sweep_at = max(MIN_SWEPT, 2 * len(self._entries))

    def _memory_of(self, x: Tensor) -> Memory:
        owner = x.untyped_storage() if kinds.has_storage(x) else x
        memory = self._memories.get(id(owner))
        if memory is None or memory.ref() is not owner:
            memory = self._memories[id(owner)] = Memory(owner)
            # PyTorch cannot resize what it shares with NumPy, or has from a file.
            memory.is_exposed = isinstance(owner, torch.UntypedStorage) and not owner.resizable()
        return memory

    def _admit(self, x: Tensor) -> Entry:
        """A tensor that no recorded op made."""
        memory = self._memory_of(x)
        if memory.is_exposed and memory.borrowers and self.elements.has_changed(memory, x):
            self._note_unseen_write(memory)
        memory.checked_at = self._context.call_count
        entry = self._enter(x, memory, None)
        is_parameter = isinstance(x, Parameter)
        if is_parameter and memory.latest is not None:
            site = self._context.site
            self._builder.add_escape(memory.latest, "Parameter()", is_handover=True, site=site)
        if is_parameter or (x.requires_grad and x.is_leaf) or self.name_of(x):
            self._make_variable(x, entry)
        else:
            entry.value = self._add_value(x, memory, "watched" if x.requires_grad else "constant")
            if x.is_floating_point() and not x.requires_grad:
                self.constants.append(entry.value)
        return entry

    def _make_variable(self, x: Tensor, entry: Entry) -> None:
        shape, dtype, note, _ = kinds.kind_of(x)
        note = "buffer" if self.paths.is_buffer(x) else note
        entry.variable = self._builder.add_value(
            shape, dtype, kinds.device_of(x), self.name_of(x), "variable", note=note
        )
        entry.memory.is_parameter = x.requires_grad or isinstance(x, Parameter)

    def _add_value(self, x: Tensor, memory: Memory, role: Role, is_initialised: bool = True) -> int:
        context, builder = self._context, self._builder
        scope = context.scope if role == "constant" else None
        if is_initialised and kinds.is_plain(x):
            value = builder.add_value(
                x.shape, kinds.DTYPES[x.dtype], kinds.device_of(x), None, role, scope
            )
            self.elements.hold(value, x, memory, context.phase)
            return value
        shape, dtype, note, has_elements = kinds.kind_of(x)
        if not is_initialised and has_elements:
            note, has_elements = "uninitialised, so its elements mean nothing", False
        value = builder.add_value(shape, dtype, kinds.device_of(x), None, role, scope, note)
        if has_elements:
            self.elements.hold_converted(value, x, context.phase)
        return value

    def _read(self, x: Tensor, entry: Entry) -> int:
        assert entry.variable is not None
        entry.value = value = self._add_value(x, entry.memory, "computed")
        entry.maker = self._context.add_node(
            "torch.read", [entry.variable], [value], kinds.device_of(x)
        )
        entry.epoch, self.variable_of[value] = self.epoch, entry.variable
        if self._context.phase == "forward" and entry.variable not in self.used:
            self.used[entry.variable] = entry, False
        return value

    def _derive(self, op: str, x: Tensor, entry: Entry, others: Sequence[int]) -> None:
        """Gives it a new value, which a node makes from its old one."""
        assert entry.value is not None
        inputs, entry.value = [entry.value, *others], self._add_value(x, entry.memory, "computed")
        entry.maker = self._context.add_node(op, inputs, [entry.value], kinds.device_of(x))
        entry.is_quietly_detached = False

    def _link(self, x: Tensor, entry: Entry, is_forward: bool) -> None:
        node = None
        with suppress(RuntimeError):  # For a view that was made without grad and then written to.
            if (node := x.grad_fn) is None and is_forward and x._base is None:
                leaf = self.leaf_of(x)
                if isinstance(x, Parameter) and torch.is_grad_enabled() and not self.name_of(x):
                    self.paths.look_for(x)
                self.used[leaf] = (
                    entry,
                    (is_on := torch.is_grad_enabled()) or self.used.get(leaf, (0, False))[1],
                )
                entry.is_linked = is_on
        if node is not None and entry.value is not None:
            origin = self.origin_of(node) or node.metadata.setdefault(
                self._key, Origin(entry.maker)
            )
            # What a backward pass unpacks has the node of a value that is known already.
            if is_forward or all(number != x.output_nr for number, _ in origin.entries):
                origin.entries.append((x.output_nr, entry.value))
            if origin.is_write_to_view and origin.overwrite is None:
                origin.overwrite = entry.maker
            entry.is_linked = True

    def _look_for_writes(self, x: Tensor, entry: Entry) -> None:
        memory = entry.memory
        if memory.checked_at != self._context.call_count:  # Only Python between calls can write.
            memory.checked_at = self._context.call_count
            has_changed = self.elements.has_changed(memory, x)
            if has_changed or (has_changed is None and entry.maker is None):
                self._note_unseen_write(memory)

    def _note_unseen_write(self, memory: Memory) -> None:
        memory.borrowers = []
        memory.writes.append(Write(None))

    def _catch_up(self, x: Tensor, entry: Entry) -> None:
        writes, region = entry.memory.writes, Region.of(x) if kinds.is_plain(x) else None
        landed = [
            write
            for write in writes[entry.writes_seen :]
            if region is None or write.region is None or region.overlaps(write.region)
        ]
        entry.writes_seen, entry.is_linked = len(writes), False
        if not landed:
            return
        written = [write.value for write in landed if write.value is not None]
        if entry.variable is not None:
            entry.value = None
        elif written or entry.maker is not None:
            self._derive("torch.overwrite", x, entry, written)
        else:
            entry.value = self._add_value(x, entry.memory, "constant")


def _position(entry: Entry) -> int | None:
    return entry.value if entry.variable is None else entry.variable
