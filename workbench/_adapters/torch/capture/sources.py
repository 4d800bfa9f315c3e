"""Each line that asked for gradients, and how its sources fared."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor
from torch.nn import Parameter
from torch.optim import Optimizer

from workbench._adapters.torch.capture import stack
from workbench._adapters.torch.capture.context import Context
from workbench._adapters.torch.capture.intent import Intent, unreachable_leaf
from workbench._adapters.torch.capture.spans import Spans
from workbench._adapters.torch.capture.values import Values
from workbench._base.sites import Frames
from workbench._recording.rows import Source, Standing, Target

MAX_GUESSED = 4


@dataclass
class Request:
    site: Frames
    targets: list[Target]
    has_graph: bool
    named: dict[int, bool] | None
    """The sources that it was given, each with whether it requires grad."""
    reachable: set[int]
    """What it has a path to, if it was given sources."""
    received: set[int] = field(default_factory=set)
    is_finished: bool = False


class Sources:
    def __init__(self, context: Context, values: Values, spans: Spans) -> None:
        self._context, self._values, self._spans = context, values, spans
        self._position_of, self._inputs = values.directory.position_of, values.inputs
        self._requests: dict[int, Request] = {}
        self._latest: Request | None = None
        self._received: set[int] = set()
        self._optimisers: dict[Optimizer, str] = {}
        self._sought: dict[int, Standing] = {}
        """Those whose `.grad` the program looked for in vain."""
        self._stand_ins: dict[Any, int] = {}
        """By the accumulator of a leaf that nobody has, the first value that was made from it."""
        self._leaves: dict[int, Tensor] = {}
        """Those that passes have left out, which may be gone by the time that anyone asks."""
        self._leaf_count = self._module_count = 0
        """Of those that were used before the latest pass."""
        self._version, self._flushed = 0, (0, 0)

    def begin(self, request: Request, targets: Sequence[Tensor]) -> None:
        self._requests.pop(id(request.site), None)
        self._requests[id(request.site)] = self._latest = request
        self._module_count = len(self._spans.outermost)
        self._version += 1

        held = [entry.ref() for entry in self._inputs.non_leaves]
        self._inputs.non_leaves.clear()
        for name, x in stack.users_variables((Optimizer, Tensor)).items():
            if isinstance(x, Optimizer):
                self._optimisers.setdefault(x, name)
            elif (position := self._position_of(x)) is not None:
                self._context.builder.name_value(position, name)
                held.append(x)
        if request.named is None:
            for x in held:
                if x is not None and not any(x is target for target in targets):
                    self._note_stand_in(x)

    def end(self) -> None:
        leaves = self._inputs.leaves
        # A pass that finds no graph misses even those that an earlier pass served.
        is_whole = self._latest is not None and not self._latest.has_graph
        for position, entry in itertools.islice(
            leaves.items(), 0 if is_whole else self._leaf_count, None
        ):
            if (is_whole or position not in self._received) and (x := entry.ref()) is not None:
                self._leaves[position] = x
        self._leaf_count = len(leaves)

    def note_received(self, position: int) -> None:
        if self._latest is not None:
            self._latest.received.add(position)
            self._received.add(position)

    def note_missing(self, x: Tensor) -> None:
        """The program read a `.grad` that is None. Loops over parameters skip the frozen so."""
        if self._latest is None or (x.is_leaf and (x.requires_grad or isinstance(x, Parameter))):
            return
        position = self._position_of(x)
        if position is not None and not x.retains_grad and stack.is_called_by_user():
            self._sought[position] = "unwatched" if x.is_leaf else "non_leaf"
            self._version += 1

    def flush(self) -> None:
        state = self._version, len(self._spans.optimisers) + len(self._spans.idle)
        if self._context.passes or state == self._flushed:
            return
        requests = list(self._requests.values())
        implicit = [x for x in requests if x.named is None and x.is_finished]
        for request in requests:
            sources = list(self._sources_of(request))
            if implicit and request is implicit[-1]:
                sources += self._left_out()
            self._context.builder.add_request(request.targets, sources, site=request.site)
        self._flushed = state

    def _sources_of(self, request: Request) -> Iterator[Source]:
        if request.named is not None:
            return (self._as_named(request, *source) for source in request.named.items())
        if not request.has_graph:
            return self._of_a_missing_graph()
        leaves = (x for x in list(self._inputs.leaves) if x in request.received)
        return (Source(position, "connected", None) for position in leaves)

    def _as_named(self, request: Request, position: int, requires_grad: bool) -> Source:
        if not requires_grad:
            variable = self._values.variable_of.get(position)
            return Source(
                *(position, "unwatched") if variable is None else (variable, "frozen"), None
            )
        # A pass that raised gives nothing, even to the sources that it has a path to.
        if position in (request.received if request.is_finished else request.reachable):
            return Source(position, "connected", None)
        return self._source(position, "unconnected", None)

    def _of_a_missing_graph(self) -> Iterator[Source]:
        """`backward()` raised, since its target does not require grad."""
        leaves = list(self._leaves.items())
        if trainable := [position for position, x in leaves if x.requires_grad]:
            return (Source(position, "unconnected", None) for position in trainable)
        if frozen := [position for position, x in leaves if isinstance(x, Parameter)]:
            return (Source(position, "frozen", None) for position in frozen)
        return (Source(x, "unwatched", None) for x in self._inputs.constants[:MAX_GUESSED])

    def _left_out(self) -> Iterator[Source]:
        sought: dict[int, Standing] = dict.fromkeys(list(self._stand_ins.values()), "non_leaf")
        sought |= self._sought
        yield from (Source(position, standing, None) for position, standing in sought.items())
        inputs, position_of = self._inputs, self._position_of
        evaluated = inputs.leaves.keys() - inputs.differentiated
        intent = Intent(
            self._values.paths,
            modules=list(self._spans.outermost.values())[: self._module_count],
            leaves=list(self._leaves.values()),
            in_sight=self._optimisers.copy(),
            stepped=list(self._spans.optimisers.values()),
            idle=list(self._spans.idle.values()),
            has_received=lambda x: position_of(x) in self._received,
            was_only_evaluated=lambda x: position_of(x) in evaluated,
        )
        for x, standing in intent.left_out():
            position, name = position_of(x), intent.paths.of_tensor(x)
            if position is None and name is None:
                name = intent.listed_names.get(id(x))
            yield self._source(position, standing, name)

    def _source(self, position: int | None, standing: Standing, name: str | None) -> Source:
        if standing == "unconnected" and position in self._inputs.late:
            return Source(self._inputs.late[position], "watched_late", name)
        return Source(position, standing, name)

    def _note_stand_in(self, x: Tensor) -> None:
        leaf, position = unreachable_leaf(x), self._position_of(x)
        if leaf is not None and position is not None:
            self._stand_ins[leaf] = min(position, self._stand_ins.get(leaf, position))
