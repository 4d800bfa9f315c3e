"""What a tape saw, as plain data. Analysis and views read nothing else."""

import linecache
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any, Literal, NamedTuple, TypeVar, overload

from workbench import _core, _display
from workbench._core import Tensor

_Item = TypeVar("_Item")


class Scope(NamedTuple):
    """One call of a composed op or a module, or one `scope` block."""

    id: int
    name: str


@dataclass(frozen=True, slots=True)
class _Located:
    file: str | None
    line: int | None

    @property
    def source(self) -> str | None:
        """The text of the user's line, if it can still be found."""
        if self.file is None or self.line is None:
            return None
        return linecache.getline(self.file, self.line).strip() or None


@dataclass(frozen=True, slots=True)
class Node(_Located):
    """One primitive op. `inputs` and `outputs` are positions in the recording's `values`."""

    index: int
    scope: tuple[Scope, ...]  # Outermost first.
    op: str
    attrs: dict[str, Any]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    phase: Literal["forward", "backward"]
    forward: int | None  # For a backward node, the node that it differentiates.
    device: str
    start: float  # Seconds, on a monotonic clock.
    duration: float


@dataclass(frozen=True, slots=True)
class Value:
    """What is known of a value, whether or not its elements were kept."""

    id: int
    shape: tuple[int, ...]
    dtype: str
    device: str
    name: str | None
    producer: int | None
    role: Literal["constant", "variable", "watched", "computed", "detached"]
    has_gradient: bool
    scope: int | None  # Of a constant: the id of the scope that it was made in.


@dataclass(frozen=True, slots=True)
class Escape(_Located):
    """A place where a watched value left the runtime, through `numpy()` or `item()` for example."""

    value: int
    how: str


class Recording:
    """The nodes of a tape, with the values and gradients that fit its budget."""

    def __init__(self, native: _core.Recording) -> None:
        self._native = native

    @property
    def nodes(self) -> Sequence[Node]:
        """In the order they ran."""
        return _Lazy(self._native.node_count, self._node)

    @property
    def values(self) -> Sequence[Value]:
        return _Lazy(self._native.value_count, lambda id: Value(id, *self._native.value_at(id)))

    @property
    def escapes(self) -> Sequence[Escape]:
        return _Lazy(self._native.escape_count, self._escape)

    @property
    def budget(self) -> int:
        """The bytes it may keep: half for values and half for gradients."""
        return self._native.budget

    def value(self, id: int) -> Tensor | None:
        """The elements of a value, or None if they were past the budget."""
        return self._native.value(id)

    def gradient(self, id: int) -> Tensor | None:
        """Its gradient in the latest backward pass; None if there was none or it was not kept."""
        return self._native.gradient(id)

    def __repr__(self) -> str:
        return f"<Recording of {len(self.nodes)} ops>"

    _repr_mimebundle_ = _display.mimebundle

    def _node(self, index: int) -> Node:
        code, offset, scopes, *fields = self._native.node_at(index)
        return Node(*_locate(code, offset), index, tuple(map(Scope._make, scopes)), *fields)

    def _escape(self, index: int) -> Escape:
        value, how, code, offset = self._native.escape_at(index)
        return Escape(*_locate(code, offset), value, how)


def _locate(code: CodeType | None, offset: int) -> tuple[str | None, int | None]:
    # Code objects compare equal across files, so only the line may come from a cache.
    return (None, None) if code is None else (code.co_filename, _line_at(code, offset))


@lru_cache(maxsize=1024)
def _line_at(code: CodeType, offset: int) -> int | None:
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None)


class _Lazy(Sequence[_Item]):
    """Builds each item when it is asked for, since there can be a million."""

    def __init__(self, length: Callable[[], int], item: Callable[[int], _Item]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length()

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: int | slice) -> _Item | list[_Item]:
        chosen = range(len(self))[index]
        return self._item(chosen) if isinstance(chosen, int) else list(map(self._item, chosen))

    def __repr__(self) -> str:
        return f"<sequence of {len(self)}>"
