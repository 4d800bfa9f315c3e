"""Where each NaN and infinity in a recording comes from.

Faults flow forward with the values and backward with the gradients, so those that arrive at a
target or at a source's gradient are the ones that did harm. An infinity that the code wrote
itself, such as a mask, is no fault until some op turns it into harm.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from workbench._analysis.explain.graph_index import GraphIndex
from workbench._analysis.explain.nonfinite import elements
from workbench._recording.dialect.ops import Meaning

# A gradient is a sum over its value's users. To see which is at fault, their rules are run.
MAX_RULES_RUN = 2000
RULES_RUN_PER_CALL = 4

_REDUCTIONS = (Meaning.SUM, Meaning.MEAN, Meaning.PRODUCT)
_COMBINING = (
    *_REDUCTIONS,
    Meaning.GATHER,
    Meaning.MATMUL,
    Meaning.CONVOLUTION,
    Meaning.CROSS_ENTROPY,
)


@dataclass(frozen=True, eq=False)
class Fault:
    how: Literal["made", "unmasked", "rule", "data", "variable", "unchecked"]
    """The node "made" it from finite inputs, or "unmasked" a deliberate infinity; or the node's
    "rule" made it in the backward pass; or the node is the first to use bad "data" or a bad
    "variable"; or it began among values that were not kept."""
    node: int
    value: int
    """The result; or the input that was bad already, or whose gradient became so."""
    is_in_hook: bool = False


Faults = dict[object, Fault]
"""By cause, the earliest fault. Values share these, so none is changed once it is made."""
_NONE: Faults = {}


class Propagation:
    def __init__(self, graph: GraphIndex) -> None:
        self._graph = graph
        self._nan: list[bool] = (graph.values.nans > 0).tolist()
        self._inf: list[bool] = (graph.values.infs > 0).tolist()
        self._lost: list[bool] = graph.values.lost.tolist()
        self._is_backward: list[bool] = [*graph.table.backward.tolist(), False]
        self._counts: list[int] = graph.table.count.tolist()
        self._nans: dict[int, Faults] = {}
        self._infs: dict[int, Faults] = {}
        self._latest_of_size: dict[int, int] = {}
        self._gradients: dict[int, Faults] = {}
        self._suspects: dict[int, list[int]] = {}
        self._runs: Counter[object] = Counter()
        self._repeats: Counter[object] = Counter()
        self.in_targets = _NONE
        self._forward()
        for target in graph.targets:
            if graph.values.nonfinite[target]:
                self._settle_target(target)
        self._backward()

    def of_value(self, value: int) -> Faults:
        return _merged(self._nans.get(value, _NONE), self._infs.get(value, _NONE))

    def of_gradient(self, value: int) -> Faults:
        return self._gradients.get(value, _NONE)

    def repeats(self, cause: object, fault: Fault) -> int:
        return self._repeats[cause, fault.how, self._is_backward[fault.node]]

    def path_to_value(self, cause: object, value: int) -> list[int]:
        """The nodes that carried a cause from its fault to a value."""
        graph, path = self._graph, []
        carriers = {x for by in (self._nans, self._infs) for x, held in by.items() if cause in held}
        while not graph.is_leaf(value):
            path.append(graph.producer[value])
            if not (earlier := carriers.intersection(graph.inputs[path[-1]])):
                break
            value = min(earlier)
        return path[::-1]

    def path_to_gradient(self, cause: object, value: int) -> list[int]:
        graph, path = self._graph, []
        carriers = {graph.producer[x]: x for x, held in self._gradients.items() if cause in held}
        while later := carriers.keys() & graph.users(value):
            path.append(max(later))
            value = carriers[path[-1]]
        # The path begins at the rule that first let the cause into a gradient.
        for rule in self._suspects.get(value, ()):
            around = (*graph.outputs[rule], *graph.inputs[rule])
            carrier = next((x for x in around if cause in self.of_value(x)), None)
            if carrier is not None or graph.call_of(rule) == cause:
                before = [] if carrier is None else self.path_to_value(cause, carrier)
                return list(dict.fromkeys([*before, rule, *reversed(path)]))
        return path[::-1]

    def _new(self, fault: Fault) -> Faults:
        shared = fault.how in ("variable", "unchecked")
        cause = fault.how if shared else self._graph.call_of(fault.node)
        self._repeats[cause, fault.how, self._is_backward[fault.node]] += 1
        return {cause: fault}

    # Forward, with the values.

    def _forward(self) -> None:
        graph = self._graph
        carrying = graph.making(graph.values.nonfinite | graph.values.lost)
        carrying[graph.nodes_of(Meaning.READ, Meaning.FILL)] = False
        for node in np.flatnonzero(carrying).tolist():
            carriers = [x for x in graph.inputs[node] if self._nan[x] or self._inf[x]]
            if len(carriers) > 1 and graph.meaning[node] is Meaning.WHERE:
                carriers = elements.selected_branches(graph, node)
            elif carriers and (replaced := graph.operands(node, "replaced")):
                carriers = [x for x in carriers if x not in replaced]
            for value in carriers:
                if value not in self._nans:
                    self._admit(value, node)
            carriers += [x for x in graph.inputs[node] if self._lost[x]]
            for output in graph.outputs[node]:
                self._carry(node, carriers, output)

    def _admit(self, leaf: int, user: int) -> None:
        """A value that was not finite when the recording first saw it."""
        graph, found = self._graph, _NONE
        count = self._counts[leaf]
        is_mask = graph.values.infs[leaf] + graph.values.zeros[leaf] == count
        if graph.producer[leaf] in graph.reads and (graph.has_gradient[leaf] or not is_mask):
            # An assignment is not a node. What was assigned is the latest of that size to go bad.
            assigned = self._latest_of_size.get(count, -1)
            if graph.users(graph.inputs[graph.producer[leaf]][0])[0] < graph.producer[leaf]:
                found = self.of_value(assigned)
            found = found or self._new(Fault("variable", user, leaf))
        elif not is_mask:
            found = self._new(Fault("data", user, leaf))
        self._nans[leaf] = found if self._nan[leaf] else _NONE
        self._infs[leaf] = found if self._inf[leaf] else _NONE

    def _carry(self, node: int, carriers: list[int], output: int) -> None:
        nans = infs = _NONE
        for value in carriers:
            nans = _merged(nans, self._nans.get(value, _NONE))
            infs = _merged(infs, self._infs.get(value, _NONE))
        if self._lost[output]:
            self._nans[output], self._infs[output] = nans, infs
            return
        has_nan, has_inf = self._nan[output], self._inf[output]
        begins_nan = has_nan and not nans
        if begins_nan and infs:  # An empty row is the softmax's fault, whatever made it.
            begins_nan = elements.empty_row(self._graph, node) is not None
        begins_inf = has_inf and not infs and self._begins_inf(node, carriers)
        new = self._began(node, carriers, output) if begins_nan or begins_inf else _NONE
        self._nans[output] = new if begins_nan else (nans or infs) if has_nan else _NONE
        self._infs[output] = new if begins_inf else infs if has_inf else _NONE
        if nans or infs or new:
            self._latest_of_size[self._counts[output]] = output

    def _begins_inf(self, node: int, carriers: list[int]) -> bool:
        """Whether an infinite result is more than a mask being handed on."""
        infinite = {x for x in carriers if self._inf[x]}
        if self._graph.meaning[node] not in _COMBINING or not infinite:
            return not infinite
        return bool(infinite.difference(self._graph.operands(node, "bias")))

    def _began(self, node: int, carriers: list[int], output: int) -> Faults:
        if any(self._lost[value] for value in carriers):
            return self._new(Fault("unchecked", node, output))
        if any(self._inf[value] for value in carriers):
            return self._new(Fault("unmasked", node, output))
        return self._behind_zero(node) or self._new(Fault("made", node, output))

    def _behind_zero(self, node: int) -> Faults:
        """A zero that breaks an op may be what an earlier overflow left, as in `log(1 / inf)`."""
        call = self._graph.call_of(node)
        if not self._repeats or any(self._repeats[call, how, False] for how in ("made", "rule")):
            return _NONE
        found, maker = _NONE, elements.maker_of_zero(self._graph, node)
        for value in () if maker is None else self._graph.inputs[maker]:
            found = _merged(found, self._infs.get(value, _NONE))
        return found

    def _settle_target(self, target: int) -> None:
        node = self._graph.producer[target]
        # Until a gradient is asked for, a result that holds a mask is not known to be a loss.
        is_asked = self._graph.has_backward_pass or bool(self._graph.requests)
        if not self.of_value(target) and node >= 0 and is_asked:
            self._infs[target] = self._new(Fault("unmasked", node, target))
        self.in_targets = _merged(self.in_targets, self.of_value(target))

    # Backward, with the gradients.

    def _backward(self) -> None:
        graph = self._graph
        self._bad_gradient: list[bool] = graph.gradients.nonfinite.tolist()
        if not any(self._bad_gradient):
            return
        carries = (graph.gradients.nonfinite | graph.gradients.lost).tolist()
        for node in np.flatnonzero(graph.making(graph.gradients.exists))[::-1].tolist():
            arriving, is_clean = _NONE, True
            for output in graph.outputs[node]:
                if carries[output]:
                    arriving, is_clean = _merged(arriving, self._settle_gradient(output)), False
            for value in graph.inputs[node]:
                if not carries[value] or self._gave_only_finite_terms(node, value):
                    continue
                if not is_clean:
                    self._gradients[value] = _merged(self.of_gradient(value), arriving)
                elif self._bad_gradient[value]:
                    self._suspects.setdefault(value, []).append(node)
        for source in graph.sources:
            if graph.producer[source] < 0:
                self._settle_gradient(source)

    def _gave_only_finite_terms(self, node: int, value: int) -> bool:
        """Whether it is known to have, while another user is known not to have."""
        return self._has_bad_term(node, value) is False and value in self._given_bad_terms

    def _has_bad_term(self, node: int, value: int) -> bool | None:
        terms, values = self._graph.terms(node, value), self._graph.values
        if terms is None or not values.known[terms].all():
            return None
        return bool(values.nonfinite[terms].any())

    @cached_property
    def _given_bad_terms(self) -> set[int]:
        graph = self._graph
        return {
            x for node in graph.pullbacks for x in graph.inputs[node] if self._has_bad_term(node, x)
        }

    def _settle_gradient(self, value: int) -> Faults:
        """The faults in its gradient, to be found after all its users have been visited."""
        found, suspects = self.of_gradient(value), self._suspects.get(value, [])
        if self._bad_gradient[value] and not found and (hooked := self._from_hook(value)):
            self._gradients[value] = hooked
            return hooked
        is_alone = len(suspects) == 1 and value not in self._gradients
        for node in suspects:
            is_sure = is_alone or bool(self._has_bad_term(node, value))
            found = _merged(found, self._from_rule(node, value, is_sure, is_needed=not found))
        if self._bad_gradient[value] and not found:
            if suspects and value not in self._gradients:  # Finite terms, whose sum overflowed.
                found = self._new(Fault("rule", suspects[-1], value))
            else:
                found = self.in_targets or self._from_nowhere(value)
        self._gradients[value] = found
        return found

    def _from_hook(self, value: int) -> Faults:
        """What spoilt a gradient after the rules had given it only finite terms."""
        graph = self._graph
        if any(self._has_bad_term(user, value) for user in graph.users(value)):
            return _NONE
        hooked = self._hooked_at_leaf(value) if graph.is_leaf(value) else self._hooked_seed(value)
        return {
            cause: replace(fault, is_in_hook=self._is_outside_rules(fault.node))
            for cause, fault in (_NONE if hooked is None else self.of_value(hooked)).items()
        }

    def _hooked_seed(self, value: int) -> int | None:
        graph, node = self._graph, self._graph.producer[value]
        seeds = graph.pullbacks[node].seeds if node in graph.pullbacks else ()
        seed = dict(zip(graph.outputs[node], seeds, strict=False)).get(value)
        return seed if seed is not None and graph.producer[seed] in graph.hook_ops else None

    def _hooked_at_leaf(self, leaf: int) -> int | None:
        """A leaf has no pullback to say what it was given, so its terms are followed on."""
        graph = self._graph
        order = [term for user in graph.users(leaf) for term in graph.terms(user, leaf) or ()]
        seen = set(order)
        for value in order:
            for node in graph.users(value):
                is_hook = self._is_outside_rules(node) and node not in graph.hook_ops
                is_sum = self._is_backward[node] and graph.meaning[node] is Meaning.ADD
                if not is_hook and not is_sum:
                    continue
                for output in graph.outputs[node]:
                    is_bad = self._nan[output] or self._inf[output]
                    if is_bad and is_hook:
                        return output
                    if not is_bad and output not in seen:
                        seen.add(output)
                        order.append(output)
        return None

    def _is_outside_rules(self, node: int) -> bool:
        return self._is_backward[node] and self._graph.forward_of(node) == node

    def _from_nowhere(self, value: int) -> Faults:
        graph = self._graph
        if value in graph.targets and graph.producer[value] >= 0:  # The caller's own seed.
            return self._new(Fault("data", graph.producer[value], value))
        return self._new(Fault("unchecked", graph.producer[value], value))

    def _from_rule(self, node: int, value: int, is_sure: bool, is_needed: bool) -> Faults:
        """What a rule that was given finite gradients added to this value's."""
        graph = self._graph
        around = (*graph.inputs[node], *graph.outputs[node])
        read = _NONE
        for operand in around:
            if (self._nan[operand] or self._inf[operand]) and operand not in self._nans:
                self._admit(operand, node)
            read = _merged(read, self.of_value(operand))
        if read and read.keys() <= self.in_targets.keys():
            return read
        if self.in_targets and any(self._lost[operand] for operand in around):
            return self.in_targets

        call = graph.call_of(node)
        is_linear = graph.ops[node].derivative == "linear"
        is_worth_a_run = self._runs[call] < RULES_RUN_PER_CALL and not is_linear
        element = None
        is_in_doubt = bool(read) or not is_sure
        if is_in_doubt and (is_worth_a_run or is_needed) and self._runs.total() < MAX_RULES_RUN:
            self._runs[call] += 1
            element = elements.in_rule(graph, node, value)
        if element is None and not is_sure:
            return _NONE
        if read and (element is None or not element.operands_are_finite):
            return read
        return self._behind_zero(node) or self._new(Fault("rule", node, value))


def _merged(ours: Faults, theirs: Faults) -> Faults:
    if not ours or not theirs or ours is theirs:
        return ours or theirs
    earlier = {x: y for x, y in theirs.items() if x not in ours or y.node < ours[x].node}
    return ours | earlier if earlier else ours
