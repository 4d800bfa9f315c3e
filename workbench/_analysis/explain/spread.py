"""Where each NaN and infinity in a recording comes from.

Origins flow forward with the values and backward with the gradients, so those that arrive at a
target or at a source's gradient are the ones that did harm. An infinity that the code wrote
itself, such as a mask, has no origin until some op turns it into harm.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench._analysis.explain import elements
from workbench._analysis.explain.survey import Survey, derivative_of

# A gradient is a sum over its value's users. Which of them spoilt it takes a run of their rules.
MAX_RULES_RUN = 2000
RULES_RUN_PER_CALL = 4

_GATHERING = ("sum", "mean", "prod", "gather", "matmul", "convolve")


@dataclass(frozen=True, eq=False)
class Origin:
    how: Literal["made", "unmasked", "rule", "data", "variable", "unchecked"]
    """The node "made" it from finite inputs, or "unmasked" a deliberate infinity; or the node's
    "rule" made it in the backward pass; or the node is the first to use bad "data" or a bad
    "variable"; or it began among values that were not kept."""
    node: int
    value: int
    """The result; or the input that was bad already, or whose gradient became so."""


Origins = dict[object, Origin]
"""The earliest of each cause. Values share these, so none is changed once it is made."""
_NONE: Origins = {}


class Spread:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._nan: list[bool] = (survey.values.nans > 0).tolist()
        self._inf: list[bool] = (survey.values.infs > 0).tolist()
        self._lost: list[bool] = survey.values.lost.tolist()
        self._counts: list[int] = survey.table.count.tolist()
        self._nans: dict[int, Origins] = {}
        self._infs: dict[int, Origins] = {}
        self._latest_of_size: dict[int, int] = {}
        self._gradients: dict[int, Origins] = {}
        self._suspects: dict[int, list[int]] = {}
        self._runs: Counter[object] = Counter()
        self._repeats: Counter[object] = Counter()
        self.in_targets = _NONE
        self._forward()
        for target in survey.targets:
            if survey.values.nonfinite[target]:
                self._settle_target(target)
        self._backward()

    def of_value(self, value: int) -> Origins:
        return _merged(self._nans.get(value, _NONE), self._infs.get(value, _NONE))

    def of_gradient(self, value: int) -> Origins:
        return self._gradients.get(value, _NONE)

    def repeats(self, cause: object, origin: Origin) -> int:
        return self._repeats[cause, origin.how]

    def path_to_value(self, cause: object, value: int) -> list[int]:
        """The nodes that carried a cause from its origin to a value."""
        survey, path = self._survey, []
        carriers = {x for by in (self._nans, self._infs) for x, held in by.items() if cause in held}
        while not survey.is_leaf(value):
            path.append(survey.producer[value])
            if not (earlier := carriers.intersection(survey.inputs[path[-1]])):
                break
            value = min(earlier)
        return path[::-1]

    def path_to_gradient(self, cause: object, value: int) -> list[int]:
        survey, path = self._survey, []
        carriers = {survey.producer[x]: x for x, held in self._gradients.items() if cause in held}
        while later := carriers.keys() & survey.users(value):
            path.append(max(later))
            value = carriers[path[-1]]
        # The last is the rule that first let it into a gradient.
        for rule in self._suspects.get(value, ()):
            around = (*survey.outputs[rule], *survey.inputs[rule])
            carrier = next((x for x in around if cause in self.of_value(x)), None)
            if carrier is not None or survey.call_of(rule) == cause:
                before = [] if carrier is None else self.path_to_value(cause, carrier)
                return list(dict.fromkeys([*before, rule, *reversed(path)]))
        return path[::-1]

    def _new(self, origin: Origin) -> Origins:
        shared = origin.how in ("variable", "unchecked")
        cause = origin.how if shared else self._survey.call_of(origin.node)
        self._repeats[cause, origin.how] += 1
        return {cause: origin}

    # With the values.

    def _forward(self) -> None:
        survey = self._survey
        carrying = survey.making(survey.values.nonfinite | survey.values.lost)
        for node in np.flatnonzero(carrying).tolist():
            if survey.ops[node] in ("read", "full"):
                continue
            carriers = [x for x in survey.inputs[node] if self._nan[x] or self._inf[x]]
            if survey.ops[node] == "where" and len(carriers) > 1:
                carriers = elements.selected_branches(survey, node)
            for value in carriers:
                if value not in self._nans:
                    self._admit(value, node)
            carriers += [x for x in survey.inputs[node] if self._lost[x]]
            for output in survey.outputs[node]:
                self._carry(node, carriers, output)

    def _admit(self, leaf: int, user: int) -> None:
        """A value that was not finite when the recording first saw it."""
        survey, found = self._survey, _NONE
        count = self._counts[leaf]
        is_mask = survey.values.infs[leaf] + survey.values.zeros[leaf] == count
        if survey.op_of(leaf) == "read" and (survey.has_gradient[leaf] or not is_mask):
            # An assignment is not a node. What was assigned is the latest of that size to go bad.
            assigned = self._latest_of_size.get(count, -1)
            if survey.users(survey.inputs[survey.producer[leaf]][0])[0] < survey.producer[leaf]:
                found = self.of_value(assigned)
            found = found or self._new(Origin("variable", user, leaf))
        elif not is_mask:
            found = self._new(Origin("data", user, leaf))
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
        begins_nan = has_nan and not nans and (not infs or self._meets_empty_row(node))
        begins_inf = has_inf and not infs and self._is_news(node, carriers)
        new = self._began(node, carriers, output) if begins_nan or begins_inf else _NONE
        self._nans[output] = new if begins_nan else (nans or infs) if has_nan else _NONE
        self._infs[output] = new if begins_inf else infs if has_inf else _NONE
        if nans or infs or new:
            self._latest_of_size[self._counts[output]] = output

    def _meets_empty_row(self, node: int) -> bool:
        """Then the fault is the softmax's, however the infinities came about."""
        is_softmax = self._survey.ops[node] in ("softmax", "log_softmax")
        return is_softmax and elements.empty_row(self._survey, node) is not None

    def _is_news(self, node: int, carriers: list[int]) -> bool:
        """Whether an infinite result is more than a mask being handed on."""
        return self._survey.ops[node] in _GATHERING or not any(self._inf[x] for x in carriers)

    def _began(self, node: int, carriers: list[int], output: int) -> Origins:
        if any(self._lost[value] for value in carriers):
            return self._new(Origin("unchecked", node, output))
        if any(self._inf[value] for value in carriers):
            return self._new(Origin("unmasked", node, output))
        return self._behind_zero(node) or self._new(Origin("made", node, output))

    def _behind_zero(self, node: int) -> Origins:
        """A zero that spoils an op may be what an earlier overflow left, as in `log(1 / inf)`."""
        call = self._survey.call_of(node)
        if not self._repeats or self._repeats[call, "made"] or self._repeats[call, "rule"]:
            return _NONE
        found, maker = _NONE, elements.maker_of_zero(self._survey, node)
        for value in () if maker is None else self._survey.inputs[maker]:
            found = _merged(found, self._infs.get(value, _NONE))
        return found

    def _settle_target(self, target: int) -> None:
        node = self._survey.producer[target]
        # Until a gradient is asked for, a result that holds a mask is no loss.
        is_asked = self._survey.has_backward_pass or bool(self._survey.requests)
        if not self.of_value(target) and node >= 0 and is_asked:
            self._infs[target] = self._new(Origin("unmasked", node, target))
        self.in_targets = _merged(self.in_targets, self.of_value(target))

    # With the gradients.

    def _backward(self) -> None:
        survey = self._survey
        self._bad_gradient: list[bool] = survey.gradients.nonfinite.tolist()
        if not any(self._bad_gradient):
            return
        carries = (survey.gradients.nonfinite | survey.gradients.lost).tolist()
        for node in np.flatnonzero(survey.making(survey.gradients.exists))[::-1].tolist():
            arriving, is_clean = _NONE, True
            for output in survey.outputs[node]:
                if carries[output]:
                    arriving, is_clean = _merged(arriving, self._settle_gradient(output)), False
            for value in survey.inputs[node]:
                if not carries[value]:
                    continue
                if not is_clean:
                    self._gradients[value] = _merged(self.of_gradient(value), arriving)
                elif self._bad_gradient[value]:
                    self._suspects.setdefault(value, []).append(node)
        for source in survey.sources:
            if survey.producer[source] < 0:
                self._settle_gradient(source)

    def _settle_gradient(self, value: int) -> Origins:
        """Once all the value's users have had their turn."""
        found, suspects = self.of_gradient(value), self._suspects.get(value, [])
        is_alone = len(suspects) == 1 and value not in self._gradients
        for node in suspects:
            found = _merged(found, self._from_rule(node, value, is_alone, is_needed=not found))
        if self._bad_gradient[value] and not found:
            if suspects and value not in self._gradients:  # Finite terms, whose sum overflowed.
                found = self._new(Origin("rule", suspects[-1], value))
            else:
                found = self.in_targets or self._from_nowhere(value)
        self._gradients[value] = found
        return found

    def _from_nowhere(self, value: int) -> Origins:
        survey = self._survey
        if value in survey.targets and survey.producer[value] >= 0:  # The caller's own seed.
            return self._new(Origin("data", survey.producer[value], value))
        return self._new(Origin("unchecked", survey.producer[value], value))

    def _from_rule(self, node: int, value: int, is_alone: bool, is_needed: bool) -> Origins:
        """What a rule that was given finite gradients added to this value's."""
        survey = self._survey
        around = (*survey.inputs[node], *survey.outputs[node])
        read = _NONE
        for operand in around:
            if (self._nan[operand] or self._inf[operand]) and operand not in self._nans:
                self._admit(operand, node)
            read = _merged(read, self.of_value(operand))
        if read and read.keys() <= self.in_targets.keys():
            return read
        if self.in_targets and any(self._lost[operand] for operand in around):
            return self.in_targets

        call = survey.call_of(node)
        is_worth_a_run = self._runs[call] < RULES_RUN_PER_CALL and (
            derivative_of(survey.ops[node]) != "linear"
        )
        spot = None
        is_in_doubt = bool(read) or not is_alone
        if is_in_doubt and (is_worth_a_run or is_needed) and self._runs.total() < MAX_RULES_RUN:
            self._runs[call] += 1
            spot = elements.in_rule(survey, node, value)
        if spot is None and not is_alone:
            return _NONE
        if read and (spot is None or not spot.operands_are_finite):
            return read
        return self._behind_zero(node) or self._new(Origin("rule", node, value))


def _merged(ours: Origins, theirs: Origins) -> Origins:
    if not ours or not theirs or ours is theirs:
        return ours or theirs
    earlier = {x: y for x, y in theirs.items() if x not in ours or y.node < ours[x].node}
    return ours | earlier if earlier else ours
