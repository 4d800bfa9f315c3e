"""Which parameters a program means to train.

`backward()` is not told, and programs leave parameters out on purpose: a frozen backbone, a target
network, the generator in a critic's step. So a missing gradient counts only where the program
shows that it wants one.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from workbench._adapters.torch.capture import stack
from workbench._adapters.torch.capture.paths import Paths
from workbench._adapters.torch.capture.unobserved import unobserved
from workbench._recording.rows import Standing

MAX_STEPS_FROM_A_LEAF = 4


@dataclass
class Intent:
    paths: Paths
    modules: Sequence[Module]
    """Those that the program called itself."""
    leaves: Sequence[Tensor]
    """Those that its forward passes took."""
    in_sight: Mapping[Optimizer, str]
    """The optimisers among its variables, with their names."""
    stepped: Sequence[Optimizer]
    idle: Sequence[Optimizer]
    """Those that stepped with no gradient at all."""
    has_received: Callable[[Tensor], bool]
    was_only_evaluated: Callable[[Tensor], bool]
    """Whether it was used, but never with grad mode on."""

    def left_out(self) -> Iterator[tuple[Tensor, Standing]]:
        """Those that no pass gave a gradient."""
        if self._optimisers:
            wanted = [x for optimiser in self._optimisers for _, x in self._listed_in(optimiser)]
        else:
            wanted = [x for module in self.modules for x in self.paths.parameters_of(module)]
            wanted += [x for x in self.leaves if x.requires_grad]
        for x in {id(x): x for x in wanted}.values():
            if not self.has_received(x) and (self._optimisers or id(x) not in self._of_copies):
                yield x, self._standing(x)

    @cached_property
    def listed_names(self) -> dict[int, str]:
        """By id, for parameters that have no other."""
        return {
            id(x): f"{self.in_sight.get(optimiser, 'optimizer')}.param_groups[{i}]['params'][{j}]"
            for optimiser in self._optimisers
            for (i, j), x in self._listed_in(optimiser)
        }

    def _standing(self, x: Tensor) -> Standing:
        if not x.requires_grad:
            is_listed_by_hand = bool(self._optimisers) and not self.paths.of_tensor(x)
            return "frozen" if is_listed_by_hand or id(x) in self._frozen_by_a_slip else "held"
        is_bystander = not self._optimisers and self.was_only_evaluated(x)
        return "unasked" if is_bystander or id(x) in self._of_libraries else "unconnected"

    @cached_property
    def _optimisers(self) -> list[Optimizer]:
        """Not those that had all their gradients from elsewhere, as master weights do."""
        known = [*self.stepped, *self.in_sight]
        served = (y for y in known if any(self.has_received(x) for _, x in self._listed_in(y)))
        return list(dict.fromkeys([*self.idle, *served]))

    @cached_property
    def _of_copies(self) -> set[int]:
        """Of target networks and teachers: models with no gradient, built like one that has."""

        def build(module: Module) -> object:
            return type(module), [x.shape for x in module.parameters()]

        is_trained = [any(map(self.has_received, x.parameters())) for x in self.modules]
        builds = [build(x) for x, yes in zip(self.modules, is_trained, strict=True) if yes]
        idle = [
            x for x, yes in zip(self.modules, is_trained, strict=True) if not yes and x._modules
        ]
        return {id(x) for module in idle if build(module) in builds for x in module.parameters()}

    @cached_property
    def _of_libraries(self) -> set[int]:
        """A library's model may have parts, such as a pooler, that a program is free not to use."""
        return {id(x) for module in self.modules for x in _run_by_a_library(module, False)}

    @cached_property
    def _frozen_by_a_slip(self) -> set[int]:
        """The one frozen weight of a model, in a layer whose bias is trained."""
        slips = set()
        for model in self.modules:
            frozen = [x for x in model.parameters() if not x.requires_grad]
            layers = (dict(x.named_parameters()) for x in model.modules() if len(frozen) == 1)
            if any(x.keys() == {"weight", "bias"} and x["weight"] is frozen[0] for x in layers):
                slips.add(id(frozen[0]))
        return slips

    @staticmethod
    def _listed_in(optimiser: Optimizer) -> Iterator[tuple[tuple[int, int], Tensor]]:
        for i, group in enumerate(optimiser.param_groups):
            yield from (((i, j), x) for j, x in enumerate(group["params"]))


def unreachable_leaf(x: Tensor) -> Any | None:
    """The accumulator of the leaf that `x` was made from, if the program has no hold of that leaf.

    After `w = torch.randn(3, requires_grad=True) * 0.1`, nobody can read the gradient that is
    stored. So it must have been meant for `w`.
    """
    node: Any = None if x.retains_grad else x.grad_fn
    for _ in range(MAX_STEPS_FROM_A_LEAF):
        earlier = [each for each, _ in node.next_functions if each] if node else []
        if len(earlier) != 1:
            return None
        if hasattr(node := earlier[0], "variable"):
            is_unheld = _references(node) <= _references_when_unheld()
            return node if is_unheld and node.variable.numel() == x.numel() else None
    return None


def _references(accumulator: Any) -> int:
    return sys.getrefcount(accumulator.variable)


@cache
def _references_when_unheld() -> int:
    with unobserved(), torch.enable_grad():
        x: Any = -torch.ones((), requires_grad=True)
        return _references(x.grad_fn.next_functions[0][0])


def _run_by_a_library(module: Module, is_in_one: bool) -> Iterable[Tensor]:
    """A layer of PyTorch's own is run by the nearest class around it that is not PyTorch's."""
    file = getattr(sys.modules.get(type(module).__module__), "__file__", None)
    author = stack.author_of(file) if file else stack.Author.USER
    is_in_one = is_in_one if author is stack.Author.PYTORCH else author is stack.Author.LIBRARY
    yield from module.parameters(recurse=False) if is_in_one else ()
    for child in module.children():
        yield from _run_by_a_library(child, is_in_one)
