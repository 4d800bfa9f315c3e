"""The one way into a recording for files and for other frameworks' ops."""

from collections.abc import Sequence
from typing import Any, Self

from workbench import _core
from workbench._base.sites import Site
from workbench._base.typing import DTypeLike
from workbench._core import Tensor
from workbench._recording import origins
from workbench._recording.recording import Recording, checked_budget, native_part
from workbench._recording.rows import Part, Phase, Reason, Role, Source, Target


class Builder:
    """Adds rows to a recording, from any thread. Ops and devices may have any names.

    The arguments are the fields of those rows. A `site` of None is the user's line that is running.
    A row that refers to something missing is refused whole.
    """

    def __init__(self, native: _core.Builder, recording: Recording | None = None) -> None:
        self._native, self._recording = native, recording

    @classmethod
    def new(cls, budget: int = _core.DEFAULT_BUDGET, *, keeps_all: bool = False) -> Self:
        """For a recording that `finish` gives. A file's `keeps_all`, whatever its budget was."""
        return cls(_core.Builder(checked_budget("Builder", budget), keeps_all))

    @classmethod
    def extending(cls, recording: Recording) -> Self:
        """For one whose block has yet to end, and which views may be watching."""
        return cls(_core.Builder(recording._native), recording)

    def finish(self, origin: origins.Origin = origins.RECORD) -> Recording:
        if self._recording is None:
            self._recording = Recording(self.native, origin)
        return self._recording

    @property
    def native(self) -> _core.Recording:
        """What it has built, for `_core` to make a stored trace of."""
        return self._native.recording

    @property
    def is_full(self) -> bool:
        """Whether further ops are only counted, so that their values need not be added."""
        return self.native.is_full()

    def count_dropped(self, ops: int = 1) -> None:
        self._open().recording.dropped_nodes += ops
        _core.publish_change()

    def add_scope(
        self, name: str, parent: int | None = None, site: Site | None = None, id: int | None = None
    ) -> int:
        """Gives its id, which is a new one unless a file has it."""
        return self._open().add_scope(site, name, parent, id)

    def add_value(
        self,
        shape: Sequence[int | None] | None,
        dtype: DTypeLike,
        device: str = "cpu:0",
        name: str | None = None,
        role: Role = "computed",
        scope: int | None = None,
    ) -> int:
        """Gives its position in `values`."""
        return self._open().add_value(shape, dtype, device, name, role, scope)

    def add_node(
        self,
        op: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        attrs: dict[str, Any] | None = None,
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
        site: Site | None = None,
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
        site: Site | None = None,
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
        site: Site | None = None,
    ) -> None:
        """The last three are as in `TransferColumns`."""
        memory = source_memory, destination_memory
        route, times = (source, destination, nbytes, reason), (start_ns, duration_ns)
        self._open().add_transfer(site, *route, *times, value, node, name, datum, *memory)
        _core.publish_change()

    def add_request(
        self, targets: Sequence[Target], sources: Sequence[Source], *, site: Site | None = None
    ) -> None:
        self._open().add_request(site, targets, sources)

    def keep(self, part: Part, value: int, tensor: Tensor) -> None:
        """Keeps the elements, or past the budget their statistics. Shared memory is copied."""
        self._open().keep(native_part(part), value, tensor)

    def keep_statistics(self, part: Part, value: int, statistics: Sequence[Any] | None) -> None:
        """Notes a part whose elements are not to be had, as `Recording.statistics` describes it."""
        self._open().keep_statistics(native_part(part), value, statistics)

    def _open(self) -> _core.Builder:
        # Views and analysis keep what they find in a closed recording.
        if self._recording is not None and self._recording.state == "closed":
            raise RuntimeError("the recording is closed, so nothing can be added to it")
        return self._native
