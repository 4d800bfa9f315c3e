"""Which value of the recording each of PyTorch's tensors holds now.

Values never change, but tensors do. A write gives its tensor a new value, and every other tensor
over that storage catches up when it is next used.
"""

import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch.nn import Parameter

from workbench import _core
from workbench._adapters.torch.capture import kinds, stack
from workbench._adapters.torch.capture.context import Context, Made
from workbench._adapters.torch.capture.elements import Elements
from workbench._adapters.torch.capture.entries import Directory, Entry
from workbench._adapters.torch.capture.memory import Memory, Write, owner_of
from workbench._adapters.torch.capture.origins import Origins
from workbench._adapters.torch.capture.paths import Paths
from workbench._adapters.torch.capture.regions import Region
from workbench._recording.rows import Role

MIN_SWEPT = 1024
_NUMBERS = {bool: _core.bool, int: _core.int64, float: _core.float64, complex: _core.complex128}


@dataclass
class Inputs:
    """What the forward pass took from outside, by position in `values`."""

    leaves: dict[int, Entry] = field(default_factory=dict)
    """The parameters, the buffers, and the other leaves that require grad."""
    differentiated: set[int] = field(default_factory=set)
    """Those of them that required grad, and were used while grad mode was on."""
    non_leaves: list[Entry] = field(default_factory=list)
    constants: list[int] = field(default_factory=list)
    """Of floating point."""
    late: dict[int, int] = field(default_factory=dict)
    """By variable, the value that ops took before it came to require grad."""


class Values:
    def __init__(self, context: Context) -> None:
        self._context, self._builder = context, context.builder
        self.elements, self.directory = Elements(context.builder), Directory()
        self.paths, self.origins = Paths(context.builder, self.directory), Origins()
        self.inputs, self.find = Inputs(), self.directory.find
        self._entries = self.directory.entries
        self._memories: dict[int, Memory] = {}
        self._types: dict[int, object] = {}
        """By variable."""
        self._sweep_at, self._has_written_to_a_view = MIN_SWEPT, False
        self.epoch = 0
        """Each backward pass starts one, so that a parameter's reads have a gradient each."""
        self.variable_of: dict[int, int] = {}
        """By the value of a read."""
        self.passed_over: set[int] = set()
        """The values that are only summarised, since the recording is limited to other modules."""
        self.made: list[Entry] | None = None
        """While a custom Function runs, the tensors that may turn out to be its results."""

    def close(self) -> None:
        self.directory.close()
        self.inputs.leaves.clear()
        self.inputs.non_leaves.clear()

    # What ops take and give.

    def entry_of(self, x: Tensor) -> Entry:
        return self.find(x) or self._admit(x)

    def operand(self, x: Tensor, parts: Sequence[Tensor] = ()) -> int:
        """Its present value, or one that has those views of it right. Any nodes that it takes to
        have one are added."""
        entry, phase = self.find(x) or self._admit(x), self._context.phase
        is_forward, memory = phase == "forward", entry.memory
        # No Python runs between the ops of a backward pass, except that which asks for memory.
        if memory.is_exposed and (phase != "backward" or memory.is_handed_out):
            for part in parts or [x]:
                self._look_for_writes(part, memory, is_input=not parts and entry.maker is None)
        elif memory.is_verified:
            self.elements.watch(memory)
        if entry.writes_seen != len(memory.writes):
            self._catch_up(x, entry)
        if is_forward and entry.is_quietly_detached:
            self._derive("aten.detach", x, entry, [])
            entry.is_own_leaf = True
        if not entry.is_linked and x.requires_grad:
            self._link(x, entry, is_forward)
        is_unread = is_forward and entry.variable is not None and entry.epoch != self.epoch
        if is_unread or entry.value is None:
            return self._read(x, entry)
        if entry.value in self.passed_over and self._context.is_selected:
            self.select(x)
        entry.was_used = True
        return entry.value

    def select(self, x: Tensor) -> None:
        """Keeps its present value, though no module that the user asked for has made it."""
        if (entry := self.find(x)) and entry.value is not None and entry.value in self.passed_over:
            self.passed_over.remove(entry.value)
            self.elements.hold(entry.value, x, Region.of(x), entry.memory, self._context.phase)

    def number(self, x: complex) -> int:
        x = float(x) if type(x) is int and not -(2**63) <= x < 2**63 else x
        dtype = _NUMBERS[type(x)]
        value = self._builder.add_value((), dtype, role="constant", scope=self._context.scope)
        self._builder.keep("value", value, _core.new_tensor(x, dtype))
        return value

    def literal(self, x: Tensor) -> int:
        """One that has just been made from Python's or NumPy's data, by no op."""
        memory = self._memory_of(x)
        value = self._add_value(x, memory, "constant", scope=self._context.scope)
        memory.checked = self._context.call_count, 0, sys.maxsize
        self._enter(x, memory, value)
        if x.is_floating_point():
            self.inputs.constants.append(value)
        return value

    def result(self, x: Tensor, role: Role = "computed", blank: str | None = None) -> Entry:
        """Gives it a new value. The caller says which node made that."""
        old, memory = self.find(x), self._memory_of(x)
        if blank:
            memory.blank = blank
        if not (x.is_floating_point() or x.is_complex()):
            role = "detached"
        region = Region.if_plain(x)
        entry = self._enter(x, memory, self._add_value(x, memory, role, region))
        entry.region = region
        if old is not None:
            entry.variable = old.variable
        return entry

    def alias(self, x: Tensor, original: Tensor) -> None:
        """For a detach that nobody asked for by name."""
        source = self.entry_of(original)
        if source.value is None:
            self._read(original, source)
        entry = self._enter(x, source.memory, source.value)
        entry.maker, entry.writes_seen = source.maker, source.writes_seen
        entry.is_quietly_detached = self._context.phase == "forward" and original.requires_grad

    def leaf_of(self, x: Tensor) -> int:
        """Where the gradient of a leaf is filed."""
        entry = self.entry_of(x)
        if entry.variable is None and not entry.is_own_leaf:
            variable = self._make_variable(x, entry)
            if entry.was_used and entry.value is not None:
                self.inputs.late[variable] = entry.value
        position = entry.position
        assert position is not None
        return position

    # Writes.

    def before_write(self, x: Tensor) -> Memory:
        self.elements.protect(memory := self._memory_of(x))
        return memory

    def after_write(self, x: Tensor, memory: Memory) -> Write:
        return memory.note_write(Region.if_plain(x))

    def credit_write(self, x: Tensor, write: Write) -> None:
        entry = self.find(x)
        if entry is None or entry.writes_seen != len(entry.memory.writes) or entry.maker is None:
            return  # Running statistics are no result of their op.
        write.value = entry.value
        if (base := x._base) is not None:
            self._has_written_to_a_view |= self._context.phase == "forward"
            if torch.is_grad_enabled():
                self.origins.written_views.append((weakref.ref(base), entry.maker))

    def is_exposed(self, x: Tensor) -> bool:
        return self._memory_of(x).is_exposed

    def expose(self, x: Tensor) -> None:
        """NumPy or the like has been given its memory."""
        if kinds.is_plain(x):
            memory = self.before_write(x)
            memory.is_exposed = memory.is_handed_out = True
            if memory.blank:  # They are about to fill it.
                memory.note_write(None)

    def repoint(self, x: Tensor) -> None:
        """It has been pointed at other memory, as `x.data = y` does."""
        if (entry := self.find(x)) is not None and entry.variable is not None:
            self._enter(x, self._memory_of(x), None).variable = entry.variable
            self._memory_of(x).is_parameter = entry.memory.is_parameter
        elif entry is not None:
            del self._entries[id(x)]

    def catch_up(self, x: Tensor) -> None:
        """With what was written to it through its views."""
        entry = self.find(x)
        is_behind = entry is not None and entry.writes_seen != len(entry.memory.writes)
        if entry and is_behind and entry.variable is None and not self._builder.is_full:
            self._catch_up(x, entry)

    def catch_up_users_variables(self) -> None:
        """So that their names go to the values that they end with."""
        self._context.phase, self._context.scope = "forward", None
        for x in stack.users_variables((Tensor,)).values() if self._has_written_to_a_view else ():
            if x._base is None:
                self.catch_up(x)

    def _catch_up(self, x: Tensor, entry: Entry) -> None:
        writes, region = entry.memory.writes, Region.if_plain(x)
        landed = [write for write in writes[entry.writes_seen :] if write.reaches(region)]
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

    def _look_for_writes(self, x: Tensor, memory: Memory, is_input: bool) -> None:
        """To exposed memory. With no copy we cannot tell, and so read an input anew."""
        has_changed = memory.has_changed(x, self._context.call_count)
        if has_changed or (has_changed is None and is_input):
            memory.note_write(None)

    # New entries and values.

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
        owner = owner_of(x)
        memory = self._memories.get(id(owner))
        if memory is None or memory.ref() is not owner:
            memory = self._memories[id(owner)] = Memory(owner)
            # PyTorch cannot resize what it shares with NumPy, or has from a file.
            if type(owner) is UntypedStorage and not owner.resizable() and x.is_cpu:
                memory.is_exposed = True
        return memory

    def _admit(self, x: Tensor) -> Entry:
        """A tensor that no recorded op made."""
        memory, context = self._memory_of(x), self._context
        if memory.is_exposed:
            self._look_for_writes(x, memory, is_input=False)
        entry, is_parameter = self._enter(x, memory, None), isinstance(x, Parameter)
        region = Region.if_plain(x) if memory.results else None
        twin = next((made[1:] for made in memory.results if made[0] == region), None)
        if twin and is_parameter:
            self._builder.add_escape(twin[0], "Parameter()", is_handover=True, site=context.site)
        if twin and not is_parameter and (x.grad_fn is not None or not memory.writes):
            self._admit_alias(x, entry, *twin)
        elif is_parameter or (x.requires_grad and x.is_leaf) or self.paths.of_tensor(x):
            self._make_variable(x, entry)
        elif x.requires_grad:
            entry.value = self._add_value(x, memory, "watched")
            self.inputs.non_leaves.append(entry)
        else:
            entry.value = self._add_value(x, memory, "constant")
            if x.is_floating_point():
                self.inputs.constants.append(entry.value)
        return entry

    def _admit_alias(self, x: Tensor, entry: Entry, value: int, maker: Made | None) -> None:
        """PyTorch hides from every mode how it gives a result to a subclass, or to `Variable`."""
        node: Any = x.grad_fn
        if node is not None and node.name() == "AliasBackward0":
            original, number = node.next_functions[0]
            if hasattr(original, "variable"):
                value = self.operand(original.variable)
            else:
                self.origins.link(original, number, value, maker, is_forward=False)
        entry.value, entry.is_own_leaf = value, x.requires_grad and node is None
        self._derive("aten.detach" if entry.is_own_leaf else "aten.alias", x, entry, [])

    def _make_variable(self, x: Tensor, entry: Entry) -> int:
        shape, dtype, note, _ = kinds.kind_of(x)
        name, note = self.paths.of_tensor(x), "buffer" if self.paths.is_buffer(x) else note
        entry.memory.is_parameter = x.requires_grad or isinstance(x, Parameter)
        device = kinds.device_of(x)
        entry.variable = self._builder.add_value(shape, dtype, device, name, "variable", note=note)
        self._types[entry.variable] = shape, dtype, device
        return entry.variable

    def _add_value(
        self,
        x: Tensor,
        memory: Memory,
        role: Role,
        region: Region | None = None,
        scope: int | None = None,
    ) -> int:
        builder, device = self._builder, kinds.device_of(x)
        if (region := region or Region.if_plain(x)) and not memory.blank:
            value = builder.add_value(
                region.shape, kinds.DTYPES[x.dtype], device, None, role, scope
            )
            if self._context.is_limited and not self._context.is_selected and x.numel():
                self.passed_over.add(value)
                self.elements.summarise(value, x, region)
            else:
                self.elements.hold(value, x, region, memory, self._context.phase)
            return value
        shape, dtype, note, has_elements = kinds.kind_of(x)
        if has_elements and memory.blank:
            note, has_elements = f"{memory.blank}, so its elements mean nothing", False
        value = builder.add_value(shape, dtype, device, None, role, scope, note)
        if has_elements:
            self.elements.hold_converted(value, x, self._context.phase)
        return value

    def _read(self, x: Tensor, entry: Entry) -> int:
        variable, device = entry.variable, kinds.device_of(x)
        assert variable is not None
        # A lazy module, or `w.data = y`, can give it another shape.
        if self._types[variable] != (*kinds.kind_of(x)[:2], device):
            variable = self._make_variable(x, entry)
        entry.value = value = self._add_value(x, entry.memory, "computed")
        entry.maker = self._context.add_node("torch.read", [variable], [value], device)
        entry.epoch, self.variable_of[value] = self.epoch, variable
        if self._context.phase == "forward":
            self.inputs.leaves[variable] = entry
        return value

    def _derive(self, op: str, x: Tensor, entry: Entry, others: Sequence[int]) -> None:
        """Gives it a new value, which a node makes from its old one."""
        assert entry.value is not None
        inputs, entry.value = [entry.value, *others], self._add_value(x, entry.memory, "computed")
        entry.maker = self._context.add_node(op, inputs, [entry.value], kinds.device_of(x))
        entry.is_quietly_detached = False

    def _link(self, x: Tensor, entry: Entry, is_forward: bool) -> None:
        try:
            node = x.grad_fn
        except RuntimeError:  # A view that was made without grad, and whose base has changed.
            return
        if node is not None and entry.value is not None:
            self.origins.link(node, x.output_nr, entry.value, entry.maker, is_forward)
            entry.is_linked = True
        # A view that was made without grad says that it requires it, but gets none.
        elif node is None and is_forward and (x._base is None or not x._base.requires_grad):
            self.inputs.leaves[leaf := self.leaf_of(x)] = entry
            if torch.is_grad_enabled():
                self.inputs.differentiated.add(leaf)
                entry.is_linked = True
                if isinstance(x, Parameter) and not self.paths.of_tensor(x):
                    self.paths.look_for(x)
