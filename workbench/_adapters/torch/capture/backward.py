"""Backward passes. A hook on each of autograd's nodes says which value is whose gradient."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction

from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.context import Context, Made
from workbench._adapters.torch.capture.modes import Modes
from workbench._adapters.torch.capture.ops import Ops
from workbench._adapters.torch.capture.origins import Origin
from workbench._adapters.torch.capture.sensitive import is_sensitive_rule
from workbench._adapters.torch.capture.sources import Request, Sources
from workbench._adapters.torch.capture.unobserved import unobserved
from workbench._adapters.torch.capture.values import Values
from workbench._core import now_ns
from workbench._recording.rows import Pullback, Target

Gradients = Sequence[Tensor | None]

_ACCUMULATE: type[Any] = torch._C._functions.AccumulateGrad  # type: ignore[attr-defined]


class Backward:
    def __init__(
        self, context: Context, values: Values, ops: Ops, modes: Modes, sources: Sources
    ) -> None:
        self._context, self._values, self._ops, self._modes = context, values, ops, modes
        self.sources = sources
        self._hooks: list[Any] = []
        # Of the pass that is running.
        self._totals: set[int] = set()
        self._left_at = 0
        self._reads: dict[int, set[int]] = defaultdict(set)

    def run(
        self,
        differentiate: Callable[[], Any],
        targets: list[Tensor],
        sources: list[Tensor] | None,
        gradients_in: Callable[[Any], Gradients] | None,
        keeps_graph: bool,
    ) -> Any:
        __tracebackhide__ = True
        context, values = self._context, self._values
        # A transform of `torch.func` wraps its tensors, and the ops show only what is inside.
        is_followed = not (torch._C._are_functorch_transforms_active() or context.builder.is_full)
        is_outermost, hook_count = not context.passes, len(self._hooks)
        site, scope, depth, request = context.site, context.scope, len(context.spans), None
        nodes = list(_reachable(targets)) if is_followed else []
        if is_followed:
            positions = list(map(values.operand, targets))
            named = [self._position(x) for x in sources or ()]
            if is_outermost:
                request = self._request(targets, positions, sources, named, nodes)
                self.sources.begin(request, targets)
        try:
            context.passes += 1
            if is_outermost:
                context.pass_site = site
                if not context.builder.is_full:
                    context.builder.start_pass()
            for node in nodes:
                self._watch(node)
            result = differentiate()
            if is_followed and gradients_in:
                self._resume()
                for position, gradient in zip(named, gradients_in(result), strict=True):
                    self._deliver(position, gradient)
            if request is not None:
                request.is_finished = True
            return result
        finally:
            context.passes -= 1
            context.close_spans(depth)
            self.remove_hooks(hook_count)
            if is_outermost:
                context.site, context.scope, context.forward = site, scope, None
                context.phase, self._ops.log = "backward", None
                context.add_node(
                    "torch.backward", [], [], kinds.device_of(targets[0]) if targets else kinds.HOST
                )
                self.sources.end()
                values.epoch += not keeps_graph
                self._totals.clear()
                self._reads.clear()

    def remove_hooks(self, keep: int = 0) -> None:
        while len(self._hooks) > keep:
            self._hooks[-1].remove()
            del self._hooks[-1]

    def _request(
        self,
        targets: Sequence[Tensor],
        positions: Sequence[int],
        sources: Sequence[Tensor] | None,
        named: Sequence[int],
        nodes: Sequence[Any],
    ) -> Request:
        is_outside = [self._values.entry_of(x).maker is None for x in targets]
        flags = [x.requires_grad for x in sources or ()]
        return Request(
            self._context.site,
            list(map(Target, positions, is_outside)),
            has_graph=all(x.requires_grad for x in targets),
            named=None if sources is None else dict(zip(named, flags, strict=True)),
            reachable={x for node in nodes for x in self._receivers(node)} if sources else set(),
        )

    def _receivers(self, node: Any, number: int | None = None) -> list[int]:
        """Where the gradient of one of a node's outputs is filed, or of any."""
        if type(node) is _ACCUMULATE:
            return [self._values.leaf_of(node.variable)]
        entries = origin.values if (origin := self._values.origins.of(node)) else ()
        return [value for at, value in entries if number in (at, None)]

    def _resume(self) -> None:
        """For a hook, which may add a node to bring a gradient up to date."""
        self._context.phase = "backward"
        self._context.call_count += 1
        self._context.forward = self._values.origins.running()

    def _position(self, x: Tensor) -> int:
        is_leaf = x.requires_grad and x.is_leaf
        return self._values.leaf_of(x) if is_leaf else self._values.operand(x)

    def _watch(self, node: Any) -> None:
        if type(node) is _ACCUMULATE:
            self._hooks.append(node.register_prehook(partial(self._accumulate, node.variable)))
            return
        origin, seeds = self._values.origins.of(node), list[int | None]()
        if origin is None:
            return
        if is_sensitive_rule(node):
            self._hooks.append(node.register_prehook(self._leave_alone))
            self._hooks.append(node.register_hook(partial(self._add_whole_rule, node, origin)))
        # A Python rule may write to its gradients, so those are noted before it runs.
        if isinstance(node, BackwardCFunction) or origin.is_write_to_view:
            self._hooks.append(node.register_prehook(partial(self._before, origin, seeds)))
        self._hooks.append(node.register_hook(partial(self._after, node, origin, seeds)))

    def _leave_alone(self, incoming: Gradients) -> None:
        self._modes.ops.off()
        self._left_at = now_ns()

    def _add_whole_rule(
        self, node: Any, origin: Origin, outgoing: Gradients, incoming: Gradients
    ) -> None:
        times = self._left_at, now_ns() - self._left_at
        self._modes.ops.on()
        seeds, terms = ([x for x in side if x is not None] for side in (incoming, outgoing))
        if terms:
            self._resume()
            inputs = [
                *map(self._values.operand, seeds),
                *(origin.maker.inputs if origin.maker else ()),
            ]
            self._ops.add_results(f"torch.{node.name()}", inputs, terms, None, times)

    def _accumulate(self, leaf: Tensor, gradients: Gradients) -> None:
        with torch._C.DisableTorchFunction():
            self._resume()
            self._deliver(self._values.leaf_of(leaf), gradients[0], is_term=True)
            self._select(gradients[0], self._values.entry_of(leaf).value)

    def _select(self, gradient: Tensor | None, value: int | None) -> None:
        """In a recording of some modules, a value that is kept has its gradient kept too."""
        passed_over = self._values.passed_over
        if passed_over and gradient is not None and value not in passed_over:
            self._values.select(gradient)

    def _deliver(self, position: int, gradient: Tensor | None, is_term: bool = False) -> None:
        """A leaf gets a term from each pass that runs inside this one, as checkpoints do."""
        if (value := self._value_of(gradient)) is not None:
            self.sources.note_received(position)
            for receiver in (position, *self._reads.pop(position, ())):
                adds = is_term and receiver in self._totals
                self._values.elements.share_as_gradient(receiver, value, adds)
                self._totals.add(receiver)

    def _before(self, origin: Origin, seeds: list[int | None], incoming: Gradients) -> None:
        self._resume()
        seeds[:] = map(self._value_of, incoming)
        if origin.is_write_to_view:
            self._ops.log = []
            # The gradient of what was written lives only inside its rule.
            if origin.maker and origin.maker.outputs[0] not in self._values.passed_over:
                self._context.selected_nodes.add(origin.maker.node)
        else:  # So that a pass inside it, as a checkpoint runs, is seen. The engine undoes this.
            self._modes.calls.on()

    def _after(
        self,
        node: Any,
        origin: Origin,
        seeds: list[int | None],
        outgoing: Gradients,
        incoming: Gradients,
    ) -> None:
        with torch._C.DisableTorchFunction():
            self._resume()
            seeds = seeds or list(map(self._value_of, incoming))
            by_value = {value: seeds[number] for number, value in origin.values}
            for number, value in () if isinstance(node, BackwardCFunction) else origin.values:
                self._select(incoming[number], value)
            terms = list(map(self._value_of, outgoing))
            if origin.maker is None:
                return self._add_all(by_value)
            placed = self._placed(origin.maker, node.next_functions, terms)
            if origin.is_write_to_view:
                self._through_view(origin, seeds[0], terms[0], by_value, placed)
            self._add_all(by_value)
            outputs = origin.maker.outputs
            # An op's results that have no gradient have no number among its node's, either.
            is_aligned = len(seeds) == len(outputs) and not origin.is_write_to_view
            ordered = seeds if is_aligned else list(map(by_value.get, outputs))
            self._context.builder.add_pullback(
                origin.maker.node, Pullback(tuple(ordered), tuple(placed))
            )
        return None

    def _placed(
        self, maker: Made, edges: Sequence[Any], terms: Sequence[int | None]
    ) -> list[int | None]:
        """The terms by the op's inputs, of which autograd's edges leave some out."""
        values, placed = self._values, list[int | None]([None] * len(maker.inputs))
        positions: dict[int, list[int]] = defaultdict(list)
        for position, value in enumerate(maker.inputs):
            positions[values.variable_of.get(value, value)].append(position)
        for (node, number), term in zip(edges, terms, strict=True):
            if term is None or node is None:
                continue
            receivers = self._receivers(node, number)
            if (receiver := next(filter(positions.get, receivers), None)) is not None:
                placed[position := positions[receiver].pop(0)] = term
                if receiver != maker.inputs[position]:
                    self._reads[receiver].add(maker.inputs[position])
        return placed

    def _through_view(
        self,
        origin: Origin,
        seed: int | None,
        term: int | None,
        by_value: dict[int, int | None],
        placed: list[int | None],
    ) -> None:
        """Autograd has one node for the whole base. It clones the view's part of the gradient,
        runs the op's own rule on that, and copies the answer back."""
        log, self._ops.log = self._ops.log or [], None
        clone = next((i for i, (op, _) in enumerate(log) if op == "aten.clone"), None)
        if clone is None or (write := origin.maker) is None:
            return
        written, part = write.outputs[0], log[clone][1].outputs[0]
        if origin.overwrite is not None and origin.overwrite.inputs[1:] == [written]:
            terms = term, None if written in self._totals else part
            self._context.builder.add_pullback(origin.overwrite.node, Pullback((seed,), terms))
        self._totals.discard(written)  # The part holds what came through the view itself, too.
        by_value[written] = part
        if log[-1][0] == "aten.copy_":
            placed[0] = by_value[write.inputs[0]] = log[-1][1].inputs[1]

    def _add_all(self, gradients: dict[int, int | None]) -> None:
        for value, gradient in gradients.items():
            if gradient is None:
                continue
            # A write to its base gives a view a new autograd node, though its value may stay.
            self._values.elements.share_as_gradient(value, gradient, value in self._totals)
            self._totals.add(value)
            self.sources.note_received(value)

    def _value_of(self, gradient: Tensor | None) -> int | None:
        # The gradients of a batched `grad` are wrappers, with an axis that no value has.
        if gradient is None or not kinds.is_unwrapped(gradient):
            return None
        return self._values.operand(gradient)


def _accumulator(leaf: Tensor) -> Any:
    with unobserved(), torch.enable_grad():
        return torch.autograd.graph.get_gradient_edge(leaf).node


def _reachable(targets: Sequence[Tensor]) -> Iterator[Any]:
    stack = [x.grad_fn or _accumulator(x) for x in targets if x.requires_grad]
    seen: set[Any] = {None}
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += [later for later, _ in node.next_functions]
