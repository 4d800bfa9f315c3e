"""A local rule that is found by running the op and its derivative again, on what was kept."""

import contextlib
import math
from collections.abc import Sequence

from workbench import _core
from workbench._adapters.dialects import describe, dialect_of
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.local_rules import Kept, LocalRule, Slot
from workbench._analysis.backward.rules import rule_of
from workbench._analysis.backward.sweeps import PARTS, Sweep
from workbench._core import Tensor
from workbench._recording.dialect.formulas import Formula, Leaf
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.rules import Rule, UnrepeatableError
from workbench._recording.rows import Node
from workbench._tensor.namespace import full

MAX_STAND_IN_ELEMENTS = 1 << 22

_CUSTOM = (
    "The rule is your own gradient function. It could do anything, so looking never calls it: "
    "this step has no formula and no check, and where other gradients add to its own, only their "
    "total is known. {check_grad} compares such a function with finite differences."
)


class RerunRule(LocalRule):
    def __init__(self, kept: Kept, sweep: Sweep, node: Node) -> None:
        super().__init__(kept, sweep, node)
        part, known = PARTS[sweep.mode], kept.recording.values
        self._inward, outward = sweep.sides(node)

        def having(values: Sequence[int]) -> list[int]:
            return [i for i, id in enumerate(values) if getattr(known[id], f"has_{part}")]

        self.seeds = {i: (part, self._inward[i]) for i in having(self._inward)}
        self.flowing = having(outward)
        self._terms: dict[int, Tensor | None] = {}

    def term(self, position: int) -> Tensor | None:
        if position not in self._terms:
            self._terms[position] = None
            with contextlib.suppress(Exception):  # That op's own step says what is wrong with it.
                rule, missing = self._rule()
                if not (missing and missing & rule.formulas([position])[0].reads):
                    found, x = rule.derivatives([position])[0], rule.inputs[position]
                    self._terms[position] = full(x.shape, 0, x.dtype) if found is None else found
        return self._terms[position]

    def formulas(self, wanted: Sequence[int]) -> Sequence[Formula]:
        try:
            return self._rule()[0].formulas(wanted)
        except UnrepeatableError:
            raise
        except Exception as error:  # A user's op or rule may raise anything.
            failure = f"{self.node.op} cannot be run again to show its rule: {error}"
            raise UnrepeatableError(failure) from error

    def checks(self, wanted: Sequence[int]) -> list[finite_differences.Check]:
        rule, missing = self._rule()
        if missing:
            raise UnrepeatableError(
                "Not all of this op's values were kept, so it cannot be checked."
            )
        try:
            return [finite_differences.check(rule, i) for i in wanted]
        except Exception as error:
            failure = f"{self.node.op} does not run in double precision: {error}"
            raise UnrepeatableError(failure) from error

    def _rule(self) -> tuple[Rule, set[Leaf]]:
        """Stand-ins take the place of what was not kept. They still give the right formula, but
        wrong numbers at the leaves that come with the rule."""
        node, recording = self.node, self._kept.recording
        if describe(node.op).meaning is Meaning.CUSTOM_GRADIENT:
            raise UnrepeatableError(_CUSTOM.format(check_grad=dialect_of(node.op).api.check_grad))
        missing: set[Leaf] = set()
        room = MAX_STAND_IN_ELEMENTS

        def kept(leaf: Leaf, slot: Slot) -> Tensor:
            nonlocal room
            if (found := self._kept[slot]) is not None:
                return found
            missing.add(leaf)
            if leaf.role == "input":
                missing.update(Leaf("output", i) for i in range(len(node.outputs)))
            like = recording.values[slot[1]]
            if like.device.startswith("parallel:"):
                raise UnrepeatableError(
                    "This op ran on a parallel device, so only figures are kept."
                )
            if (room := room - math.prod(like.shape)) < 0:
                raise UnrepeatableError("This op's values were too large to keep or to run again.")
            dtype = _core.as_dtype(like.dtype)
            return full(like.shape, int(dtype._kind in "fc"), dtype)  # Zero is a safe index.

        inputs = [kept(Leaf("input", i), ("value", id)) for i, id in enumerate(node.inputs)]
        seeds = {i: kept(Leaf("seed", i), slot) for i, slot in self.seeds.items()}
        by_position = list(map(seeds.get, range(len(self._inward))))
        return rule_of(recording, node, self._sweep.mode, inputs, by_position), missing
