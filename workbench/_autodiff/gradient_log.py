"""Holding the gradients that tapes give, whatever their budgets, until a monitor reads them."""

import weakref
from collections.abc import Sequence

from workbench import _core
from workbench._base.weak import WeakKeys
from workbench._core import Tensor

_logs: WeakKeys["GradientLog", None] = WeakKeys()


class GradientLog:
    """For as long as it lives, notes the latest gradient that each tape gives for each variable."""

    def __init__(self, variables: Sequence[Tensor]) -> None:
        self._variables = variables  # Held, so that their ids stay theirs.
        self._positions = {id(variable): i for i, variable in enumerate(variables)}
        self._entries: list[tuple[weakref.ref[object], dict[int, Tensor]]] = []
        _logs[self] = None

    def take(self, tape: object) -> dict[int, Tensor]:
        """What one tape gave, by the position of the variable. It empties the log."""
        entries, self._entries = self._entries, []
        return next((given for owner, given in entries if tape is not None and owner() is tape), {})

    def take_all(self) -> dict[int, Tensor]:
        """The latest that any tape gave. It empties the log."""
        entries, self._entries = self._entries, []
        return {i: gradient for _, given in entries for i, gradient in given.items()}

    def _add(
        self, tape: object, sources: Sequence[object], gradients: Sequence[Tensor | None]
    ) -> None:
        others = [entry for entry in self._entries if entry[0]() not in (None, tape)]
        given = self.take(tape)
        for source, gradient in zip(sources, gradients, strict=True):
            if gradient is not None and id(source) in self._positions:
                # Under a handle of its own, since the caller may scale or clip theirs in place.
                given[self._positions[id(source)]] = _core.peek(gradient)
        self._entries = [*others, (weakref.ref(tape), given)]


def log_gradients(
    tape: object, sources: Sequence[object], gradients: Sequence[Tensor | None]
) -> None:
    if _logs and not _core.is_tracing():
        for log in _logs:
            log._add(tape, sources, gradients)
