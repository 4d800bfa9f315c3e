"""What happened at one step of a pass: what came in, the rule, and what went out."""

import contextlib
import functools
import math
import operator
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from workbench import _core
from workbench._adapters.dialects import describe, dialect_of
from workbench._analysis.backward import finite_differences
from workbench._analysis.backward.rules import is_withheld, rule_of
from workbench._analysis.backward.sweeps import PARTS, Sweep
from workbench._analysis.backward.symbols import Symbols, arguments
from workbench._analysis.tensor.in_place import fetched_if_small, widened
from workbench._base.formats import brief
from workbench._core import Tensor
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.rules import MAX_OPERANDS, Formula, Leaf, Rule, UnrepeatableError
from workbench._recording.recording import Recording
from workbench._recording.rows import Node
from workbench._tensor.digits import scalar_text
from workbench._tensor.namespace import finfo, full

MAX_TERMS = 6
# Each term of a running total takes a run of its op.
MAX_TERMS_ADDED = 128
MAX_ELEMENTS_ADDED = 1 << 22
MAX_STAND_IN_ELEMENTS = 1 << 22
ELEMENTS_PER_CALL = 1024  # what handling a tensor costs, however small it is

_CUSTOM = (
    "The rule is your own gradient function. It could do anything, so looking never calls it: "
    "this step has no formula and no check, and where other gradients add to its own, only their "
    "total is known. {check_grad} compares such a function with finite differences."
)

Key = str
"""Names a tensor: "value 7", "gradient 7", "tangent 7", "term <step> <operand>", or
"sum <value> <count>" for the first few terms of a gradient."""


class Quantity(TypedDict):
    symbol: str
    value: int
    """The id of the value that it is, or is a derivative of."""
    key: Key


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
        self._terms: dict[tuple[int, int], Tensor | None] = {}
        self._kept: dict[Key, Tensor | None] = {}

    def derivation(self, number: int, checked: bool = False) -> Derivation:
        node = self.node(number)
        inward, outward = self._sides(node)
        seeded, flowing = self._having(inward), self._having(outward)
        symbols = Symbols(self.recording, node, self._reverse, len(seeded) > 1)
        wanted = flowing[:MAX_OPERANDS]
        outgoing = [self._outgoing(number, i, outward[i], symbols.outgoing(i)) for i in wanted]
        others = [
            self.node(term["step"]) for x in outgoing if x["sum"] for term in x["sum"]["terms"]
        ]
        results = [Leaf("output", i) for i in range(min(len(node.outputs), MAX_OPERANDS))]
        made = Derivation(
            call=symbols.call(),
            definition=symbols.definition(),
            results=[self._quantity(node, leaf, symbols) for leaf in results],
            incoming=[
                self._quantity(node, Leaf("seed", i), symbols) for i in seeded[:MAX_OPERANDS]
            ],
            saved=[],
            outgoing=outgoing,
            unlisted=len(flowing) - len(wanted),
            lacking=self._is_lacking(node),
            needs_user_code=any(is_withheld(self.recording, x) for x in (node, *others)),
            problem=None,
            unchecked=None,
        )
        try:
            rule, missing = self._rule(node)
            self._add_formulas(made, node, rule.formulas(wanted), symbols)
        except Exception as error:  # A user's op or rule may raise anything.
            failure = f"{node.op} cannot be run again to show its rule: {error}"
            is_refusal = isinstance(error, UnrepeatableError)
            made["problem"] = made["unchecked"] = str(error) if is_refusal else failure
            return made
        if checked and missing:
            made["unchecked"] = "Not all of this op's values were kept, so it cannot be checked."
        elif checked:
            try:
                for i, each in zip(wanted, outgoing, strict=True):
                    each["check"] = finite_differences.check(rule, i)
            except Exception as error:
                made["unchecked"] = f"{node.op} does not run in double precision: {error}"
        return made

    def cost(self, number: int) -> int:
        """Roughly how many elements it takes to explain a step."""
        node, known = self.node(number), self.recording.values
        values = (*node.inputs, *node.outputs)
        return sum(max(known[id].least_size, ELEMENTS_PER_CALL) for id in values)

    def tensor(self, key: Key) -> Tensor | None:
        """None if it was not kept, or cannot be found from what was."""
        match key.split():
            case "value" | "gradient" | "tangent" as part, value:
                if key not in self._kept:
                    kept = getattr(self.recording, part)(int(value))
                    self._kept[key] = None if kept is None else fetched_if_small(kept)
                # A new identity each time, or the two operands of `a * a` would share a term.
                return None if (found := self._kept[key]) is None else _core.peek(found)
            case "term", number, operand:
                return self._term(int(number), int(operand))
            case "sum", value, count:
                terms = self._first_terms(int(value), int(count))
                return None if terms is None else functools.reduce(operator.add, terms)
        raise ValueError(f"no tensor is called {key!r}")

    def node(self, number: int) -> Node:
        if not 0 <= number < len(self.sweep.nodes):
            raise IndexError(f"there is no step {number} in a pass of {len(self.sweep.nodes)}")
        return self.recording.nodes[int(self.sweep.nodes[number])]

    def _sides(self, node: Node) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The values where derivatives come in, and those where they go out."""
        return (node.outputs, arguments(node)) if self._reverse else (arguments(node), node.outputs)

    def _is_lacking(self, node: Node) -> bool:
        values = [*arguments(node)[:MAX_OPERANDS], *node.outputs[:MAX_OPERANDS]]
        keys = [f"{self._part} {values[i]}" for i in self._having(values)]
        return any(self.tensor(key) is None for key in keys + [f"value {id}" for id in values])

    def _having(self, values: Sequence[int]) -> list[int]:
        known = self.recording.values
        return [i for i, id in enumerate(values) if getattr(known[id], f"has_{self._part}")]

    def _quantity(self, node: Node, leaf: Leaf, symbols: Symbols) -> Quantity:
        among = {"input": node.inputs, "output": node.outputs, "seed": self._sides(node)[0]}
        value = among[leaf.role][leaf.position]
        part = self._part if leaf.role == "seed" else "value"
        return Quantity(symbol=symbols.of(leaf), value=value, key=f"{part} {value}")

    def _add_formulas(
        self, made: Derivation, node: Node, formulas: Sequence[Formula], symbols: Symbols
    ) -> None:
        reads = sorted({leaf for formula in formulas for leaf in formula.reads})
        quantities = {leaf: self._quantity(node, leaf, symbols) for leaf in reads}
        saved = {x["key"]: x for leaf, x in quantities.items() if leaf.role != "seed"}
        made["saved"] = list(saved.values())[:MAX_OPERANDS]
        numbers = {
            leaf: scalar_text(found)
            for leaf, quantity in quantities.items()
            if (found := self.tensor(quantity["key"])) is not None and found.ndim == 0
        }
        for outgoing, formula in zip(made["outgoing"], formulas, strict=True):
            outgoing["formula"] = formula.written(symbols.of)
            if formula.reads <= numbers.keys():
                outgoing["worked"] = formula.written(numbers.__getitem__)

    def _outgoing(self, number: int, position: int, value: int, symbol: str) -> Outgoing:
        added = self._sum(number, position, value) if self._reverse else None
        is_term = self._reverse and (added or self._total(value) is None)
        key = f"term {number} {position}" if is_term else f"{self._part} {value}"
        quantity = Quantity(symbol=symbol, value=value, key=key)
        return Outgoing(quantity=quantity, formula=None, worked=None, sum=added, check=None)

    def _sum(self, number: int, operand: int, value: int) -> Sum | None:
        uses, total = self.sweep.uses(value), self._total(value)
        count, position = len(uses), int((uses == (number, operand)).all(axis=1).argmax())
        so_far = f"sum {value} {position + 1}" if position < self._affordable(value) else None
        every = self._first_terms(value, count) if so_far and position + 1 == count else None
        seeded = every is not None and total is not None and _fall_short(every, total)
        if count == 1 and not seeded:
            return None
        skipped = max(0, min(position - MAX_TERMS // 2, count - MAX_TERMS))
        terms = [
            Term(step=step, op=self.node(step).op, size=_size(self._term(step, i)))
            for step, i in uses[skipped : skipped + MAX_TERMS].tolist()
        ]
        whole = f"sum {value} {count}" if value in self.sweep.replaced else f"gradient {value}"
        return Sum(
            count=count,
            position=position,
            terms=terms,
            skipped=skipped,
            so_far=so_far,
            total=whole,
            seeded=seeded,
        )

    def _total(self, value: int) -> Tensor | None:
        """The gradient that the recording holds, if it is this pass's."""
        return None if value in self.sweep.replaced else self.tensor(f"gradient {value}")

    def _affordable(self, value: int) -> int:
        size = self.recording.values[value].least_size
        return min(MAX_TERMS_ADDED, max(MAX_ELEMENTS_ADDED // max(size, 1), 2))

    def _first_terms(self, value: int, count: int) -> list[Tensor] | None:
        if count > self._affordable(value):
            return None
        terms = []
        for use in self.sweep.uses(value)[:count].tolist():
            if (term := self._term(*use)) is None:
                return None
            terms.append(term)
        return terms

    def _term(self, number: int, operand: int) -> Tensor | None:
        if (number, operand) not in self._terms:
            self._terms[number, operand] = None
            with contextlib.suppress(Exception):  # That op's own step says what is wrong with it.
                rule, missing = self._rule(self.node(number))
                if not (missing and missing & rule.formulas([operand])[0].reads):
                    found, x = rule.derivatives([operand])[0], rule.inputs[operand]
                    zero = full(x.shape, 0, x.dtype) if found is None else found
                    self._terms[number, operand] = zero
        return self._terms[number, operand]

    def _rule(self, node: Node) -> tuple[Rule, set[Leaf]]:
        """Stand-ins take the place of what was not kept. They still give the right formula, but
        wrong numbers at the leaves that come with the rule."""
        if describe(node.op).meaning is Meaning.CUSTOM_GRADIENT:
            raise UnrepeatableError(_CUSTOM.format(check_grad=dialect_of(node.op).api.check_grad))
        inward = self._sides(node)[0]
        missing: set[Leaf] = set()
        room = MAX_STAND_IN_ELEMENTS

        def kept(leaf: Leaf, value: int) -> Tensor:
            nonlocal room
            found = self.tensor(f"{self._part if leaf.role == 'seed' else 'value'} {value}")
            if found is not None:
                return found
            missing.add(leaf)
            if leaf.role == "input":
                missing.update(Leaf("output", i) for i in range(len(node.outputs)))
            like = self.recording.values[value]
            if like.device.startswith("parallel:"):
                raise UnrepeatableError(
                    "This op ran on a parallel device, so only figures are kept."
                )
            if (room := room - math.prod(like.shape)) < 0:
                raise UnrepeatableError("This op's values were too large to keep or to run again.")
            dtype = _core.as_dtype(like.dtype)
            return full(like.shape, int(dtype._kind in "fc"), dtype)  # Zero is a safe index.

        seeded = set(self._having(inward))
        inputs = [kept(Leaf("input", i), value) for i, value in enumerate(node.inputs)]
        seeds = [kept(Leaf("seed", i), x) if i in seeded else None for i, x in enumerate(inward)]
        return rule_of(self.recording, node, self.sweep.mode, inputs, seeds), missing


def _size(term: Tensor | None) -> str | None:
    if term is None or term.ndim == 0:
        return None if term is None else scalar_text(term)
    with np.errstate(all="ignore"):
        return brief(float(np.linalg.norm(widened(term))) / math.sqrt(max(term.size, 1)))


def _fall_short(terms: Sequence[Tensor], total: Tensor) -> bool:
    """Whether the terms miss their total by more than rounding could."""
    wide = list(map(widened, terms))
    with np.errstate(all="ignore"):
        rounding = 8 * finfo(total.dtype).eps * sum(np.linalg.norm(term) for term in wide)
        return bool(np.linalg.norm(sum(wide) - widened(total)) > rounding)
