"""Whose gradients a backward pass was for.

`backward()` is not told, and programs leave parameters out on purpose: a frozen backbone, a target
network, the generator in a critic's step. So a missing gradient counts only where the program
shows that it wants one.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from workbench._adapters.torch.capture import stack
from workbench._adapters.torch.capture.context import Context
from workbench._adapters.torch.capture.memory import unobserved
from workbench._adapters.torch.capture.spans import Spans
from workbench._adapters.torch.capture.values import Values
from workbench._base.sites import Frames
from workbench._recording.rows import Source, Standing, Target

MAX_GUESSED = 4
MAX_STEPS_FROM_A_LEAF = 4


@dataclass
class Request:
    site: Frames
    targets: list[Target]
    named: list[tuple[int, bool]] | None
    """The sources that it was given, each with whether it requires grad."""
    has_graph: bool
    received: set[int] = field(default_factory=set)
    reachable: set[int] = field(default_factory=set)
    is_finished: bool = False


class Sources:
    def __init__(self, context: Context, values: Values, spans: Spans) -> None:
        self._context, self._values, self._spans = context, values, spans
        self._requests: dict[int, Request] = {}
        self._latest: Request | None = None
        self._received: set[int] = set()
        self._optimisers: dict[int, Optimizer] = {}
        self._optimiser_names: dict[int, str] = {}
        self._missed: dict[int, Standing] = {}
        """Those whose `.grad` the program looked for in vain, or is bound to."""
        self._used_count = self._module_count = 0
        """Of the leaves and the modules that were used before the latest pass."""
        self._orphans: dict[int, tuple[Any, int]] = {}
        self._is_stale = False
        self._step_count = 0

    def begin(
        self,
        targets: Sequence[Tensor],
        positions: Sequence[int],
        sources: Sequence[Tensor] | None,
        named: Sequence[int],
    ) -> Request:
        values, site = self._values, self._context.site
        is_outside = [values.entry_of(x).maker is None for x in targets]
        request = Request(
            site,
            list(map(Target, positions, is_outside)),
            None
            if sources is None
            else [(at, x.requires_grad) for at, x in zip(named, sources, strict=True)],
            all(x.requires_grad for x in targets),
        )
        self._requests.pop(id(site), None)
        self._requests[id(site)] = self._latest = request
        self._used_count, self._module_count = len(values.used), len(self._spans.outermost)
        self._is_stale = True

        for name, held in stack.users_variables((Optimizer, Tensor)).items():
            if isinstance(held, Optimizer):
                self._optimisers[id(held)] = held
                self._optimiser_names.setdefault(id(held), name)
            elif (position := values.directory.position_of(held)) is not None:
                self._context.builder.name_value(position, name)
                if sources is None and not any(held is x for x in targets):
                    self._note_if_orphan(held, position)
        for module in self._spans.outermost.values() if sources is None else ():
            for part in module.modules():
                for held in vars(part).values():
                    if (
                        type(held) is Tensor
                        and (position := values.directory.position_of(held)) is not None
                    ):
                        self._note_if_orphan(held, position)
        return request

    def note_received(self, position: int) -> None:
        if self._latest is not None:
            self._latest.received.add(position)
            self._received.add(position)

    def note_missing(self, x: Tensor) -> None:
        """The program read a `.grad` that is None."""
        position = self._values.directory.position_of(x)
        if self._latest is None or position is None or not stack.is_called_by_user():
            return
        if not x.is_leaf and not x.retains_grad:
            self._missed[position], self._is_stale = "non_leaf", True
        elif not x.requires_grad and not isinstance(x, nn.Parameter):
            self._missed[position], self._is_stale = "unwatched", True

    def flush(self) -> None:
        stepped = len(self._spans.optimisers)
        if self._context.passes or not (self._is_stale or stepped != self._step_count):
            return
        self._is_stale, self._step_count = False, stepped
        implicit = [x for x in self._requests.values() if x.named is None and x.is_finished]
        for request in list(self._requests.values()):
            if request.named is not None:
                sources = list(self._as_named(request))
            elif not request.has_graph:
                sources = list(self._of_a_missing_graph())
            else:
                leaves = (x for x in self._values.used if x in request.received)
                sources = [Source(position, "connected", None) for position in leaves]
            if implicit and request is implicit[-1]:
                sources += self._left_out()
            self._context.builder.add_request(request.targets, sources, site=request.site)

    def _as_named(self, request: Request) -> Iterator[Source]:
        assert request.named is not None
        for position, requires_grad in request.named:
            if not requires_grad:
                is_variable = position in self._values.variable_of
                variable = self._values.variable_of.get(position, position)
                yield Source(variable, "frozen" if is_variable else "unwatched", None)
            elif position in request.received or self._may_be_reached(request, position):
                yield Source(position, "connected", None)
            else:
                yield self._unconnected(position)

    def _unconnected(self, position: int | None, name: str | None = None) -> Source:
        if position in self._values.late:
            return Source(self._values.late[position], "watched_late", name)
        return Source(position, "unconnected", name)

    def _may_be_reached(self, request: Request, position: int) -> bool:
        """A pass that raised gives nothing, even to the sources that it has a path to."""
        return not request.is_finished and position in request.reachable

    def _of_a_missing_graph(self) -> Iterator[Source]:
        """`backward()` raised, since its target does not require grad."""
        used = list(self._used())
        if trainable := [position for position, x in used if x.requires_grad]:
            return (Source(position, "unconnected", None) for position in trainable)
        if frozen := [position for position, x in used if isinstance(x, nn.Parameter)]:
            return (Source(position, "frozen", None) for position in frozen)
        return (Source(x, "unwatched", None) for x in self._values.constants[:MAX_GUESSED])

    def _left_out(self) -> list[Source]:
        """Those that no pass of the recording gave a gradient."""
        sources = [Source(position, standing, None) for position, standing in self._missed.items()]
        modules = list(self._spans.outermost.values())[: self._module_count]
        owners = {id(x): owner for module in modules for x, owner in _owned(module, None)}
        if optimisers := self._optimisers_at_work():
            wanted = [x for optimiser in optimisers for x in _parameters_of(optimiser)]
        else:
            copies = {id(x) for module in self._copies(modules) for x in module.parameters()}
            wanted = [x for module in modules for x in module.parameters()]
            wanted += [x for _, x in self._used() if x.requires_grad]
            wanted = [x for x in wanted if id(x) not in copies]
        listed = {id(x): name for y in optimisers for name, x in self._entries_of(y)}
        by_hand = {id(x) for x in wanted if optimisers and not self._values.name_of(x)}
        stuck = {id(x) for module in modules for x in _frozen_beside_its_bias(module)}

        for x in {id(x): x for x in wanted}.values():
            position = self._values.directory.position_of(x)
            if position in self._received:
                continue
            standing: Standing = "unconnected"
            is_evaluated = not self._values.used.get(position, (None, True))[1]
            if not x.requires_grad:
                standing = "frozen" if id(x) in by_hand | stuck else "held"
            elif _is_librarys(owners.get(id(x))) or (is_evaluated and not optimisers):
                standing = "unasked"
            name = self._values.name_of(x) or (listed.get(id(x)) if position is None else None)
            is_plain = standing == "unconnected"
            sources.append(
                self._unconnected(position, name) if is_plain else Source(position, standing, name)
            )
        return sources

    def _entries_of(self, optimiser: Optimizer) -> Iterator[tuple[str, Tensor]]:
        """Its parameters, each after the expression that picks it out."""
        name = self._optimiser_names.get(id(optimiser), type(optimiser).__name__)
        for i, group in enumerate(optimiser.param_groups):
            for j, x in enumerate(group["params"]):
                yield f"{name}.param_groups[{i}]['params'][{j}]", x

    def _used(self) -> Iterator[tuple[int, Tensor]]:
        for position, (entry, _) in list(self._values.used.items())[: self._used_count]:
            if (x := entry.ref()) is not None:
                yield position, x

    def _has_received(self, parameters: Iterable[Tensor]) -> bool:
        return any(self._values.directory.position_of(x) in self._received for x in parameters)

    def _optimisers_at_work(self) -> list[Optimizer]:
        """Those that stepped, and those in sight that will have a gradient to step with."""
        ready = {
            key: x for key, x in self._optimisers.items() if self._has_received(_parameters_of(x))
        }
        return list((ready | self._spans.optimisers).values())

    def _copies(self, modules: Sequence[nn.Module]) -> list[nn.Module]:
        """Target networks and teachers: models with no gradient, each built like one that has."""

        def build(module: nn.Module) -> object:
            return type(module), tuple(x.shape for x in module.parameters())

        trained = [x for x in modules if self._has_received(x.parameters())]
        others = [x for x in modules if x._modules and not any(x is y for y in trained)]
        return [x for x in others if build(x) in map(build, trained)]

    def _note_if_orphan(self, x: Tensor, position: int) -> None:
        """In `w = torch.randn(3, requires_grad=True) * 0.1`, the gradient goes to a leaf that nobody
        has. So `w` must be what it was meant for."""
        node = None if x.retains_grad else x.grad_fn
        for _ in range(MAX_STEPS_FROM_A_LEAF):
            earlier = [later for later, _ in node.next_functions if later] if node else []
            if len(earlier) != 1:
                return
            node = earlier[0]
            if hasattr(node, "variable"):
                break
        else:
            return
        if _references(node) <= _of_an_orphan() and node.variable.numel() == x.numel():
            # Of several that come from one leaf, the first.
            first = self._orphans.setdefault(id(node.variable), (node, position))[1]
            self._missed.pop(max(first, position), None)
            self._missed[min(first, position)] = "non_leaf"
            self._orphans[id(node.variable)] = node, min(first, position)


def _references(accumulator: Any) -> int:
    return sys.getrefcount(accumulator.variable)


@cache
def _of_an_orphan() -> int:
    with unobserved(), torch.enable_grad():
        x = -torch.ones((), requires_grad=True)
        return _references(x.grad_fn.next_functions[0][0])  # type: ignore[union-attr]


def _parameters_of(optimiser: Optimizer) -> Iterator[Tensor]:
    return (x for group in optimiser.param_groups for x in group["params"])


def _owned(module: nn.Module, owner: type | None) -> Iterator[tuple[Tensor, type | None]]:
    """Each parameter, with the class whose `forward` is to use it: the nearest that is not PyTorch's."""
    owner = owner if type(module).__module__.startswith("torch.") else type(module)
    yield from ((x, owner) for x in module.parameters(recurse=False))
    for child in module.children():
        yield from _owned(child, owner)


def _is_librarys(owner: type | None) -> bool:
    """A library's model may have parts, such as a pooler, that a program is free not to use."""
    file = owner and getattr(sys.modules.get(owner.__module__), "__file__", None)
    return bool(file) and stack.author_of(file) is stack.Author.LIBRARY


def _frozen_beside_its_bias(model: nn.Module) -> list[Tensor]:
    """The one frozen weight of a model, in a layer that is otherwise trained, is a slip."""
    frozen = [x for x in model.parameters() if not x.requires_grad]
    layers = (dict(x.named_parameters()) for x in model.modules() if len(frozen) == 1)
    is_slip = any(x.keys() == {"weight", "bias"} and x["weight"] is frozen[0] for x in layers)
    return frozen if is_slip else []
