"""What happened at one step of a pass: what came in, the rule, and what went out."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict

import numpy as np

from workbench._adapters.textbook.formulas import formula_of
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.local_rules import Kept, LocalRule, Slot
from workbench._analysis.backward.recorded_rule import RecordedRule
from workbench._analysis.backward.rerun_rule import RerunRule
from workbench._analysis.backward.rules import is_withheld
from workbench._analysis.backward.sweeps import PARTS, Sweep, arguments, root_mean_square
from workbench._analysis.backward.symbols import Symbols, as_labelled, literal, value_at
from workbench._analysis.tensor.in_place import widened
from workbench._analysis.tensor.summary import summary
from workbench._base.formats import brief
from workbench._core import Tensor
from workbench._recording.dialect.expressions import MAX_OPERANDS, Text, atom
from workbench._recording.dialect.formulas import Expression, Leaf
from workbench._recording.dialect.rules import UnrepeatableError
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._recording.statistics import Summary
from workbench._tensor.digits import scalar_text
from workbench._tensor.namespace import finfo

MAX_TERMS = 6
MAX_NOTE_LENGTH = 80
# Each term of a running total may take a run of its op.
MAX_TERMS_ADDED = 128
MAX_ELEMENTS_ADDED = 1 << 22
ELEMENTS_PER_CALL = 1024  # what handling a tensor costs, however small it is

_UNTRACED = "It has no formula, since this step's recorded ops do not lead to it from the gradient."

Key = str
"""Names a tensor: "value 7", "gradient 7", "tangent 7", "term <step> <operand>", or
"sum <value> <count>" for the first few terms of a gradient."""


class Quantity(TypedDict):
    symbol: str
    value: int
    """The id of the value that it is, or is a derivative of."""
    key: Key
    note: NotRequired[str]
    """What the tensor really is, if not a plain dense one."""


class Term(TypedDict):
    step: int
    op: str
    size: str | None
    """The number, or the root mean square of a tensor, if it can be found again."""


class Sum(TypedDict):
    """How a gradient adds up at a value that is used several times."""

    count: int
    position: int
    """Of this step's term among them all."""
    terms: list[Term]
    """The terms around this step's, after the `skipped` first ones."""
    skipped: int
    so_far: Key | None
    """There is no running total where it would take too long to find."""
    total: Key
    seeded: bool
    """Whether the total is known to hold more than the terms."""


class Outgoing(TypedDict):
    quantity: Quantity
    formula: str | None
    worked: str | None
    """The formula with numbers for its symbols, if they are all scalars."""
    note: NotRequired[str]
    """What the formula's own symbols mean, or what it does in words."""
    sum: Sum | None
    check: finite_differences.Check | None


class Derivation(TypedDict):
    """How the derivatives that go out of one op follow from those that come in."""

    call: str
    definition: str | None
    results: list[Quantity]
    incoming: list[Quantity]
    saved: list[Quantity]
    """The values that the rule reads."""
    outgoing: list[Outgoing]
    unlisted: int
    """How many more derivatives go out than are listed."""
    lacking: NotRequired[bool]
    """Whether the recording had no room for one of the op's values or their derivatives."""
    needs_user_code: NotRequired[bool]
    """Whether a rule or a term is left out until the user lets a check run their code."""
    problem: str | None
    """Why there are no formulas, and why there are no checks."""
    unchecked: str | None


class Stepper:
    """Explains the steps of a pass. It holds on to the terms it finds, so it is for one request."""

    def __init__(self, recording: Recording, sweep: Sweep) -> None:
        self.recording, self.sweep = recording, sweep
        self._part, self._reverse = PARTS[sweep.mode], sweep.mode == "reverse"
        self._kept = Kept(recording)
        self._rules: dict[int, LocalRule] = {}

    def derivation(self, number: int, checked: bool = False) -> Derivation:
        rule = self._rule(number)
        node, outward = rule.node, self.sweep.sides(rule.node)[1]
        symbols = Symbols(self.recording, node, self._reverse, len(rule.seeds) > 1)
        wanted = rule.flowing[:MAX_OPERANDS]
        outgoing = [self._outgoing(number, i, outward[i], symbols.outgoing(i)) for i in wanted]
        others = [
            self.node(term["step"]) for x in outgoing if x["sum"] for term in x["sum"]["terms"]
        ]
        results = [Leaf("output", i) for i in range(len(node.outputs))[:MAX_OPERANDS]]
        seeds = [Leaf("seed", i) for i in list(rule.seeds)[:MAX_OPERANDS]]
        made = Derivation(
            call=symbols.call(),
            definition=symbols.definition(),
            results=[self._quantity(rule, leaf, symbols) for leaf in results],
            incoming=[self._quantity(rule, leaf, symbols) for leaf in seeds],
            saved=[],
            outgoing=outgoing,
            unlisted=len(rule.flowing) - len(wanted),
            lacking=self._is_lacking(rule),
            needs_user_code=any(is_withheld(self.recording, x) for x in (node, *others)),
            problem=None,
            unchecked=None,
        )
        try:
            self._add_formulas(made, rule, self._formulas(rule, wanted), symbols)
        except UnrepeatableError as refusal:
            made["problem"] = made["unchecked"] = str(refusal)
            return made
        try:
            for each, check in zip(outgoing, rule.checks(wanted) if checked else (), strict=False):
                each["check"] = check
        except UnrepeatableError as refusal:
            made["unchecked"] = str(refusal)
        return made

    def cost(self, number: int) -> int:
        """Roughly how many elements it takes to explain a step."""
        rule, known = self._rule(number), self.recording.values
        values = (*rule.node.inputs, *rule.node.outputs)
        return sum(max(int(known[id].least_size * rule.effort), ELEMENTS_PER_CALL) for id in values)

    def tensor(self, key: Key) -> Tensor | None:
        """None if it was not kept, or cannot be found from what was."""
        match key.split():
            case "value" | "gradient" | "tangent" as part, value:
                return self._kept[part, int(value)]
            case "term", number, operand:
                return self._rule(int(number)).term(int(operand))
            case "sum", value, count:
                terms = self._first_terms(int(value), int(count))
                return None if terms is None else functools.reduce(operator.add, terms)
        raise ValueError(f"no tensor is called {key!r}")

    def node(self, number: int) -> Node:
        return self._rule(number).node

    def _rule(self, number: int) -> LocalRule:
        if not 0 <= number < len(self.sweep.nodes):
            raise IndexError(f"there is no step {number} in a pass of {len(self.sweep.nodes)}")
        if number not in self._rules:
            kind = RecordedRule if self.sweep.pullbacks else RerunRule
            node = self.recording.nodes[int(self.sweep.nodes[number])]
            self._rules[number] = kind(self._kept, self.sweep, node)
        return self._rules[number]

    def _is_lacking(self, rule: LocalRule) -> bool:
        node, outward = rule.node, self.sweep.sides(rule.node)[1]
        values = [*arguments(node)[:MAX_OPERANDS], *node.outputs[:MAX_OPERANDS]]
        slots: list[Slot] = [("value", id) for id in values]
        slots += list(rule.seeds.values())[:MAX_OPERANDS]
        slots += [
            rule.term_slot(i) or (self._part, outward[i]) for i in rule.flowing[:MAX_OPERANDS]
        ]
        # A value with a note, such as a meta tensor, may have had no elements to keep.
        return any(self._kept[x] is None and not self.recording.values[x[1]].note for x in slots)

    def _quantity(self, rule: LocalRule, leaf: Leaf, symbols: Symbols) -> Quantity:
        if leaf.role == "seed":
            value, slot = self.sweep.sides(rule.node)[0][leaf.position], rule.seeds[leaf.position]
        else:
            value = value_at(rule.node, leaf)
            slot = "value", value
        return self._held(symbols.of(leaf), value, slot)

    def _held(self, symbol: str, value: int, slot: Slot) -> Quantity:
        made = Quantity(symbol=symbol, value=value, key=_key(slot))
        if slot[0] == "value" and (note := self.recording.values[slot[1]].note):
            made["note"] = note[:MAX_NOTE_LENGTH]
        return made

    def _formulas(self, rule: LocalRule, wanted: Sequence[int]) -> list[Expression | None]:
        """A textbook's where that holds, and otherwise that of the rule which ran."""
        recording, written_out = self.recording, functools.partial(literal, self.recording)
        return [
            formula_of(recording, rule.node, rule.seeds, i if self._reverse else None, written_out)
            or traced
            for i, traced in zip(wanted, rule.formulas(wanted), strict=True)
        ]

    def _add_formulas(
        self,
        made: Derivation,
        rule: LocalRule,
        formulas: Sequence[Expression | None],
        symbols: Symbols,
    ) -> None:
        reads = sorted({leaf for formula in formulas if formula for leaf in formula.mentions})
        quantities = {leaf: self._quantity(rule, leaf, symbols) for leaf in reads}
        saved = {
            x["key"]: x
            for leaf, x in quantities.items()
            if leaf.role != "seed" and literal(self.recording, x["value"]) is None
        }
        made["saved"] = list(saved.values())[:MAX_OPERANDS]
        shown = {x["key"] for x in (*saved.values(), *made["incoming"])}
        numbers = {
            leaf: replace(atom(scalar_text(found)), is_substituted=quantity["key"] in shown)
            for leaf, quantity in quantities.items()
            if (found := self.tensor(quantity["key"])) is not None and found.ndim == 0
        }

        def symbol(leaf: Leaf) -> Text:
            return atom(symbols.of(leaf))

        for outgoing, formula in zip(made["outgoing"], formulas, strict=True):
            if formula is None:
                outgoing["note"] = _UNTRACED
                continue
            written = formula.written(symbol)
            outgoing["formula"] = as_labelled(written.text)
            if written.note:
                outgoing["note"] = written.note
            if formula.mentions and formula.mentions <= numbers.keys():
                worked = formula.written(lambda leaf: numbers.get(leaf) or symbol(leaf))
                outgoing["worked"] = as_labelled(worked.text)

    def _outgoing(self, number: int, position: int, value: int, symbol: str) -> Outgoing:
        added = self._sum(number, position, value) if self._reverse else None
        if slot := self._rule(number).term_slot(position):
            quantity = self._held(symbol, value, slot)
        elif self._reverse and (added or self._total(value) is None):
            quantity = Quantity(symbol=symbol, value=value, key=f"term {number} {position}")
        else:
            quantity = self._held(symbol, value, (self._part, value))
        return Outgoing(quantity=quantity, formula=None, worked=None, sum=added, check=None)

    def _sum(self, number: int, operand: int, value: int) -> Sum | None:
        uses, whole = self.sweep.uses(value), self._total_slot(value)
        count, position = len(uses), int((uses == (number, operand)).all(axis=1).argmax())
        own, is_last = self._rule(number).term_slot(operand), position + 1 == count
        if count == 1 and own and (whole is None or self._summary(own) == self._summary(whole)):
            return None
        so_far = f"sum {value} {position + 1}" if position < self._affordable(value) else None
        if own and position == 0:
            so_far = _key(own)
        elif own and is_last and self.recording.values[value].least_size > MAX_ELEMENTS_ADDED:
            so_far = None  # The recorded total says as much.
        every = self._first_terms(value, count) if so_far and is_last else None
        total = self._total(value)
        seeded = every is not None and total is not None and _fall_short(every, total)
        if count == 1 and not seeded:
            return None
        skipped = max(0, min(position - MAX_TERMS // 2, count - MAX_TERMS))
        terms = [
            Term(step=step, op=self.node(step).op, size=self._term_size(step, i))
            for step, i in uses[skipped : skipped + MAX_TERMS].tolist()
        ]
        return Sum(
            count=count,
            position=position,
            terms=terms,
            skipped=skipped,
            so_far=so_far,
            total=_key(whole) if whole else f"sum {value} {count}",
            seeded=seeded,
        )

    def _total_slot(self, value: int) -> Slot | None:
        """Where the recording holds its gradient from this pass, if it does."""
        producer = self.recording.values[value].producer
        if producer is not None and (pullback := self.sweep.pullbacks.get(producer)):
            seed = pullback.seeds[self.recording.nodes[producer].outputs.index(value)]
            if seed is not None:
                return "value", seed
        return None if value in self.sweep.replaced else ("gradient", value)

    def _total(self, value: int) -> Tensor | None:
        return None if (slot := self._total_slot(value)) is None else self._kept[slot]

    def _affordable(self, value: int) -> int:
        size = self.recording.values[value].least_size
        return min(MAX_TERMS_ADDED, max(MAX_ELEMENTS_ADDED // max(size, 1), 2))

    def _first_terms(self, value: int, count: int) -> list[Tensor] | None:
        if count > self._affordable(value):
            return None
        terms = []
        for step, operand in self.sweep.uses(value)[:count].tolist():
            if (term := self._rule(step).term(operand)) is None:
                return None
            terms.append(term)
        return terms

    def _term_size(self, number: int, operand: int) -> str | None:
        term, slot = (rule := self._rule(number)).term(operand), rule.term_slot(operand)
        if term is not None and term.ndim == 0:
            return scalar_text(term)
        # A recorded term has statistics even past the budget.
        found = self._summary(slot) if slot else None if term is None else summary(term)
        return None if found is None else brief(root_mean_square(found))

    def _summary(self, slot: Slot) -> Summary | None:
        return self.recording.summary(slot[1], slot[0])


def _key(slot: Slot) -> Key:
    return f"{slot[0]} {slot[1]}"


def _fall_short(terms: Sequence[Tensor], total: Tensor) -> bool:
    """Whether the terms miss their total by more than rounding could."""
    wide = list(map(widened, terms))
    with np.errstate(all="ignore"):
        rounding = 8 * finfo(total.dtype).eps * sum(np.linalg.norm(term) for term in wide)
        return bool(np.linalg.norm(sum(wide) - widened(total)) > rounding)
