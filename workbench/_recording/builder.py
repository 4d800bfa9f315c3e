"""The one way into a recording for files and for other frameworks' ops."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from workbench import _core
from workbench._base.sites import Frames, Site
from workbench._base.typing import DTypeLike
from workbench._core import Tensor
from workbench._recording import origins
from workbench._recording.recording import Recording, checked_budget, native_part
from workbench._recording.rows import (
    OVERWRITTEN,
    Part,
    Phase,
    Pullback,
    Reason,
    Role,
    Source,
    Target,
)

AnySite = Site | Frames | None


class Builder:
    """Adds rows to a recording, from any thread. Ops and devices may have any names.

    The arguments are the fields of those rows. A `site` of None is the user's line that is running.
    A row that refers to something missing is refused whole.
    """

    def __init__(self, native: _core.Builder, recording: Recording | None = None) -> None:
        self._native, self._recording = native, recording
        self._notes = recording._notes if recording else {}
        self._passes = recording._passes if recording else []

    @classmethod
    def new(cls, budget: int = 2**26, *, keeps_all: bool = False) -> Self:
        """For a recording that `finish` gives. A file's `keeps_all`, whatever its budget was."""
        return cls(_core.Builder(checked_budget("Builder", budget), keeps_all))

    @classmethod
    def extending(cls, recording: Recording) -> Self:
        """For one whose block has yet to end, and which views may be watching."""
        return cls(_core.Builder(recording._native), recording)

    def finish(self, origin: origins.Origin = origins.RECORD) -> Recording:
        if self._recording is None:
            self._recording = Recording(self.native, origin)
            self._recording._notes, self._recording._passes = self._notes, self._passes
        return self._recording

    @property
    def native(self) -> _core.Recording:
        """What it has built, for `_core` to make a stored trace of."""
        return self._native.recording

    @property
    def is_full(self) -> bool:
        """Whether further ops are only counted, so that their values need not be added."""
        return self._native.is_full()

    def selects(self, scope: int | None, forward: int | None) -> bool:
        """Whether a recording that is limited to some modules wants such a node's elements."""
        return self._native.selects(scope, forward)

    def room_for(self, part: Part) -> int:
        """The bytes that are left of its share of the budget."""
        return self.native.room_for(native_part(part))

    def count_dropped(self, ops: int = 1) -> None:
        self._open().recording.dropped_nodes += ops
        _core.publish_change()

    def add_scope(
        self,
        name: str,
        parent: int | None = None,
        site: AnySite = None,
        id: int | None = None,
        path: str | None = None,
    ) -> int:
        """Gives its id, which is a new one unless it has one already."""
        return self._open().add_scope(site, name, parent, id, path)

    def move_to_scope(self, node: int, scope: int) -> None:
        """For an op that turns out to be the first of several in one call."""
        self._open().move_to_scope(node, scope)

    def add_module_result(self, path: str, value: int | None) -> None:
        self._open().add_module_result(path, value)

    def add_value(
        self,
        shape: Sequence[int | None] | None,
        dtype: DTypeLike,
        device: str = "cpu:0",
        name: str | None = None,
        role: Role = "computed",
        scope: int | None = None,
        note: str | None = None,
    ) -> int:
        """Gives its position in `values`."""
        position = self._open().add_value(shape, dtype, device, name, role, scope)
        if note is not None:
            self._notes[position] = str(note)
        return position

    def name_value(self, value: int, name: str) -> None:
        """The first name that it gets stays."""
        self._open().name_value(value, name)

    def add_node(
        self,
        op: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        attrs: Mapping[str, Any] | None = None,
        phase: Phase = "forward",
        forward: int | None = None,
        for_tangent: bool = False,
        device: str = "cpu:0",
        start_ns: int = 0,
        duration_ns: int = 0,
        error: str | None = None,
        memory: int | None = None,
        *,
        scope: int | None = None,
        site: AnySite = None,
    ) -> int | None:
        """Gives its position in `nodes`, or None if it was only counted. The clock is `now_ns`."""
        links = inputs, outputs, phase, forward, for_tangent
        outcome = device, start_ns, duration_ns, error, memory
        index = self._open().add_node(site, scope, op, attrs or {}, *links, *outcome)
        _core.publish_change()
        return index

    def add_escape(
        self,
        value: int,
        how: str,
        nodes_before: int | None = None,
        *,
        is_handover: bool = False,
        site: AnySite = None,
    ) -> None:
        self._open().add_escape(site, value, how, nodes_before, is_handover)

    def add_transfer(
        self,
        source: str,
        destination: str,
        nbytes: int,
        reason: Reason,
        start_ns: int,
        duration_ns: int,
        value: int | None,
        node: int | None,
        name: str | None,
        datum: int,
        source_memory: int = -1,
        destination_memory: int = -1,
        *,
        site: AnySite = None,
    ) -> None:
        """The last three are as in `TransferColumns`."""
        memory = source_memory, destination_memory
        route, times = (source, destination, nbytes, reason), (start_ns, duration_ns)
        self._open().add_transfer(site, *route, *times, value, node, name, datum, *memory)
        _core.publish_change()

    def add_request(
        self, targets: Sequence[Target], sources: Sequence[Source], *, site: AnySite = None
    ) -> None:
        """One from the same `Frames` as an earlier one takes its place."""
        self._open().add_request(site, targets, sources, isinstance(site, Frames))

    def start_pass(self) -> None:
        """A backward pass, which takes the pullbacks that are added from now on."""
        self._passes.append({})

    def add_pullback(self, node: int, pullback: Pullback) -> None:
        self._passes[-1][node] = pullback

    def shape_of(self, value: int) -> object:
        return self.native.value_at(value)[0]

    def kept(self, part: Part, value: int) -> Tensor | None:
        return self.native.kept(native_part(part), value)

    def summarise(self, part: Part, value: int, tensor: Tensor) -> None:
        """Keeps only the statistics, of memory that is lent for this call alone."""
        self._open().summarise(native_part(part), value, tensor)

    def keep(self, part: Part, value: int, tensor: Tensor, charged: Part | None = None) -> None:
        """Keeps the elements, in memory or past the budget on disk. Shared memory is copied.

        They take their room from the part that is `charged`, by default their own.
        """
        self._open().keep(native_part(part), value, tensor, native_part(charged or part))

    def share_as_gradient(self, value: int, gradient: int) -> None:
        """For a gradient that is among the values too, once that has been kept or summarised."""
        self._open().share_as_gradient(value, gradient)

    def keep_statistics(self, part: Part, value: int, statistics: Sequence[Any] | None) -> None:
        """Notes a part whose elements are not to be had, as `Recording.statistics` describes it."""
        self._open().keep_statistics(native_part(part), value, statistics)

    def retract(self, value: int) -> None:
        """Takes back elements that turn out to have been written to since the value was made."""
        self.keep_statistics("value", value, None)
        self._notes[value] = OVERWRITTEN

    def _open(self) -> _core.Builder:
        # Views and analysis keep what they find in a closed recording.
        if self._recording is not None and self._recording._state == "closed":
            raise RuntimeError("the recording is closed, so nothing can be added to it")
        return self._native
