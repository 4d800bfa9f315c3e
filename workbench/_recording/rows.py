"""The rows of a recording: its nodes, values, escapes, transfers and requests for gradients."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench._base.pickling import opens_shorter_pickles
from workbench._base.sites import Site

Part = Literal["value", "gradient", "tangent"]
Phase = Literal["forward", "backward", "update"]
Role = Literal["constant", "variable", "watched", "computed", "detached"]
Reason = Literal["requested", "implicit", "fallback", "gradient", "upload", "read"]
Standing = Literal[
    "connected", "unconnected", "unwatched", "frozen", "watched_late", "non_leaf", "unasked", "held"
]
"""How a source fared. cpp/dispatch/request.h says what each means."""

OVERWRITTEN = "overwritten by another thread or library, so its elements are lost"
"""The note of a value that had elements. Any other without them never had any to keep."""


class Scope(NamedTuple):
    """One call of a composed op or a module, or one `scope` block."""

    id: int
    name: str
    site: Site
    path: str | None = None
    """A module's, as `named_modules` gives it."""


@dataclass(frozen=True, slots=True)
class _Located:
    site: Site

    @property
    def file(self) -> str | None:
        """The source file of the user's line."""
        return self.site.file

    @property
    def line(self) -> int | None:
        """The number of the user's line."""
        return self.site.line


@dataclass(frozen=True, slots=True)
class _Quoted(_Located):
    @property
    def source(self) -> str | None:
        """The text of the user's line, if it could still be found."""
        return self.site.source


@dataclass(frozen=True, slots=True)
class Node(_Quoted):
    """One primitive op. `inputs` and `outputs` are positions in the recording's `values`."""

    index: int
    scope: tuple[Scope, ...]
    """The calls and blocks around it, outermost first."""
    op: str
    attrs: dict[str, Any]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    phase: Phase
    forward: int | None
    """For a backward op, the position of the node that it differentiates."""
    for_tangent: bool
    """Whether forward mode ran it, and not the user."""
    device: str
    start: float
    """In seconds on a monotonic clock. `duration` is in seconds too."""
    duration: float
    error: str | None
    """The message of what it raised, in which case it has no outputs."""
    memory: int | None
    """The bytes that tensors held on its device once it had run."""


@opens_shorter_pickles
@dataclass(frozen=True, slots=True)
class Value:
    """What is known of a value, whether or not its elements were kept."""

    id: int
    shape: tuple[int, ...]
    dtype: str
    device: str
    name: str | None
    producer: int | None
    """The position of the node that made it."""
    role: Role
    has_gradient: bool
    has_tangent: bool
    scope: int | None
    """For a constant, the id of the scope that it was made in."""
    note: str | None = None
    """What it really is, if its elements are not simply those of a dense tensor of `dtype`."""

    @property
    def least_size(self) -> int:
        """Its number of elements, leaving out any axis along which its components differ."""
        return math.prod(size for size in self.shape if size is not None)


@dataclass(frozen=True, slots=True)
class Escape(_Quoted):
    """A place where a value left the runtime, through `numpy()` or `item()` for example."""

    value: int
    how: str
    """The call that took it out, such as "item()"."""
    nodes_before: int
    """How many ops had been recorded by then."""


@dataclass(frozen=True, slots=True)
class Transfer(_Located):
    """One copy from a device to another."""

    source: str
    destination: str
    nbytes: int
    reason: Reason
    start: float
    duration: float
    value: int | None
    """The position of what was copied, if the recording has it."""
    node: int | None
    """The position of its op. An upload or a read has none."""
    name: str | None
    """What the user's code calls the tensor that was copied."""


class ModuleResult(NamedTuple):
    """The first tensor that one call of a module gave."""

    path: str
    value: int | None
    """None if it raised, or gave no tensor that the recording has."""


class Pullback(NamedTuple):
    """The gradients around one node, as positions in `values`, or None where there was none."""

    seeds: tuple[int | None, ...]
    """By output, what came in."""
    terms: tuple[int | None, ...]
    """By input, what the node added to that one's gradient."""


class Target(NamedTuple):
    value: int | None
    outside: bool  # Whether it was made while the tape's block was not open.


class Source(NamedTuple):
    value: int | None
    standing: Standing
    name: str | None


class Request(NamedTuple):
    """One call for gradients."""

    site: Site
    targets: list[Target]
    sources: list[Source]
