"""The well-known ways in which an op makes NaN or infinity, and the usual fix for each."""

import cmath
import itertools

from workbench import _core
from workbench._analysis.explain import words
from workbench._analysis.explain.graph_index import GraphIndex
from workbench._analysis.explain.nonfinite import elements
from workbench._analysis.explain.nonfinite.elements import (
    ARCS,
    DIVISIONS,
    LOGS,
    PARTIAL,
    ROOTS,
    Element,
)
from workbench._analysis.explain.words import listed, number
from workbench._base.formats import counted, plain_exponents
from workbench._recording.dialect.ops import Meaning
from workbench._recording.dialect.wording import Diagnosis
from workbench._tensor.digits import number_text
from workbench._tensor.namespace import finfo

MAX_NEARBY_OPS = 6
EXP_UNDERFLOWED = "An exp underflowed to 0 before this."
DIVERGED = (
    "Values this large usually come from a learning rate that is too high, from weights that start "
    "too large, or from data that is not scaled."
)
"""The fix for an overflow that is no fault of the op where it happens."""
TOO_FEW_ELEMENTS = Diagnosis(
    "There are too few elements to average, so it divides by zero.",
    "Check that the selection is not empty, and has more elements than any `correction`.",
)
DEVIATIONS = (Meaning.VARIANCE, Meaning.STANDARD_DEVIATION)
_AVERAGES = (
    Meaning.MEAN,
    *DEVIATIONS,
    Meaning.REGRESSION_LOSS,
    Meaning.BINARY_CROSS_ENTROPY,
    Meaning.LOGISTIC_LOSS,
)
_SPECTRA = {Meaning.EIGENDECOMPOSITION: "eigenvalues", Meaning.SVD: "singular values"}


class Failure:
    """A node that made a value, or that value's gradient, not finite at some element."""

    def __init__(self, graph: GraphIndex, node: int, value: int, element: Element | None) -> None:
        self._graph, self._node, self._value, self._element = graph, node, value, element
        self._op, self._called = graph.ops[node], graph.called[node]
        self._api, self._dtype = graph.dialect(node).api, graph.recording.values[value].dtype
        self._operands = element.operands if element else ()
        self._main_noun = "divisor" if self._op.meaning in DIVISIONS else "input"

    def in_forward_pass(self) -> Diagnosis:
        """Of an op whose inputs were finite."""
        graph, element, meaning = self._graph, self._element, self._op.meaning
        if meaning in _AVERAGES and graph.values.nans[self._value] and self._has_no_spare_element():
            return TOO_FEW_ELEMENTS
        if meaning is Meaning.CROSS_ENTROPY and graph.values.nans[self._value]:
            return Diagnosis(
                "Every label is ignored or has a weight of 0, so the mean over them is 0 / 0.",
                "Skip such a batch, or check how the labels are padded.",
            )
        if meaning is Meaning.NORMALIZATION and self._has_moderate_inputs():
            return Diagnosis(
                "It divides by the root of a variance that is 0 or negative.",
                "Give it an epsilon that its dtype can hold, and check any running variance.",
            )
        if not self._operands and meaning in PARTIAL:
            return self._from_the_summary()
        if self._called.meaning is Meaning.INVERSE:
            return self._singular()
        is_out_of_domain = meaning is Meaning.OTHER and self._has_moderate_inputs()
        if self._operands and is_out_of_domain:
            why = f", where {self._op.name} is not finite."
            return self._there(why, f"Keep it off there, with `{self._api.clip}`.")
        if self._op.derivative == "unknown" or is_out_of_domain:
            made = "NaN" if graph.values.nans[self._value] else "an infinity"
            where = f", at element {list(element.index)}" if element and element.index else ""
            return Diagnosis(
                f"It made {made} from finite inputs{where}.",
                "Look for an overflow in it, or for a division, root or logarithm at zero or "
                "below.",
            )
        if element is None or not element.operands:
            return self._overflow()

        x, clip = element.operands[self._op.main_input], self._api.clip
        if meaning is Meaning.RECIPROCAL_SQRT and x == 0:
            return self._there(": a division by zero.", "Add a small constant under the root.")
        if meaning in DIVISIONS and x == 0:
            if self._called.meaning in DEVIATIONS:
                return TOO_FEW_ELEMENTS
            return self._there(": a division by zero.", self._away_from_zero())
        if meaning is Meaning.LOG1P:
            fix = f"Keep it above -1, with `{clip}(x, -1 + 1e-6)`."
            return self._there(", and 1 more than that has no finite logarithm.", fix)
        if meaning is Meaning.LOG and cmath.isinf(element.result):
            return self._there(", whose logarithm is -inf.", self._away_from_zero())
        if meaning in (Meaning.LOG, *ROOTS):
            return self._there(
                f", which has no real {'root' if meaning in ROOTS else 'logarithm'}.",
                f"Keep it positive, with `{clip}(x, 1e-12)` or by learning its logarithm.",
            )
        if meaning is Meaning.POWER:
            fix = f"Keep the base positive, with `{clip}(x, 1e-12)`."
            if x.real == 0:
                return self._there(": zero to a negative power.", fix)
            if x.real < 0 and cmath.isnan(element.result):
                return self._there(": a negative number to a fractional power.", fix)
        if meaning in ARCS:
            why = f", outside the range where {self._op.name} is finite."
            return self._there(why, self._within_range())
        return self._overflow()

    def of_a_mask(self) -> Diagnosis:
        """Of an op that met an infinity which the code had put there."""
        meaning, api = self._op.meaning, self._api
        if row := elements.empty_row(self._graph, self._node):
            return Diagnosis(
                f"Row {row} of the scores is all -inf: it is fully masked, so its weights are "
                "0 / 0.",
                "Leave one position open in every row, mask with a finite number such as -1e9, or "
                f"use `{api.attention}`, which gives such a row zeros.",
            )
        if self._operands and meaning is Meaning.MULTIPLY:
            return self._there(
                ", and zero times infinity is NaN.",
                f"Mask with `{api.where}(keep, x, -{api.inf})` as the last step, and never "
                "multiply that.",
            )
        if self._operands and meaning in (Meaning.ADD, Meaning.SUBTRACT, Meaning.DIVIDE):
            return self._there(
                ", which together make NaN, as they do in a row that is fully masked.",
                "Leave one position open in every row, or mask with a finite number such as -1e9.",
            )
        if self._called.meaning is Meaning.CROSS_ENTROPY:
            return Diagnosis(
                "A label names a class whose score is masked with -inf, so its probability is 0.",
                "Do not mask the right answer, or leave those rows out.",
            )
        return Diagnosis(
            "It takes in an infinity that the code put there itself, such as a mask.",
            f"Replace the masked elements first, with `{api.where}(keep, x, 0)`.",
        )

    def in_backward_pass(self) -> Diagnosis:
        """Of a rule that was given a finite gradient."""
        element, meaning, api = self._element, self._op.meaning, self._api
        if self._called.meaning is Meaning.INVERSE:
            return self._singular()
        if spectrum := _SPECTRA.get(self._called.meaning):
            return Diagnosis(
                f"Its rule divides by the gaps between the {spectrum}, and one of those is 0.",
                "Use the values without the vectors, or add a little noise to the matrix.",
            )
        if self._op.derivative == "unknown":
            return Diagnosis(
                "Its gradient rule made this from a finite gradient.",
                f"Look for a division, root or logarithm at zero in the rule; `{api.check_grad}` "
                "tests it.",
            )
        if element is None or not element.operands:
            return self._from_the_summary() if meaning in PARTIAL else self._gradient_overflow()

        x, seed = element.operands[self._op.main_input], element.seed or 0
        if not element.operands_are_finite:
            return self._there(
                f", and the rule multiplies a gradient of {number(seed)} by that.",
                "Apply the mask after this op, as the last step before the softmax.",
            )
        if meaning in (*ROOTS, Meaning.POWER) and x.real == 0:
            return self._there(", where the slope is infinite.", self._off_the_root())
        if meaning is Meaning.POWER and x.real < 0:
            return self._there(
                ", and the slope in the exponent needs the logarithm of the base.",
                f"Keep the base positive, with `abs` or `{api.clip}(x, 1e-12)`.",
            )
        if meaning in ARCS:
            return self._there(", where the slope is infinite.", self._within_range())
        if meaning is Meaning.POLAR and not any(element.operands):
            return self._there(", where it has no slope.", "Add a small constant to one of them.")
        if meaning in (*LOGS, *DIVISIONS) and abs(x * seed) < 1:
            why = f": so close to zero that the slope is too large for {self._dtype}."
            return self._there(why, self._away_from_zero())
        return self._gradient_overflow()

    def in_update(self) -> Diagnosis:
        """Of one of an optimiser's ops, whose inputs were finite."""
        if self._dtype == "float16":
            return Diagnosis(
                "The step ran in float16, where an epsilon below 6e-8 is 0, and a square is soon "
                "too small or too large.",
                "Keep the weights in float32, and run only the forward pass in half precision.",
            )
        if not self._has_moderate_inputs():
            return self._overflow()
        return Diagnosis(
            "The gradients were finite, but the step was not.",
            "Check that the optimiser's epsilon is above 0.",
        )

    def _has_no_spare_element(self) -> bool:
        """Of an average that is NaN: whether that is for want of elements, and not an overflow."""
        is_empty = not self._graph.table.count[self._graph.main_input(self._node)]
        return is_empty or (self._op.meaning in DEVIATIONS and self._has_moderate_inputs())

    def _has_moderate_inputs(self) -> bool:
        """Whether they are too small for even a sum of their squares to overflow."""
        graph, limit = self._graph, self._largest_number() ** 0.25
        inputs = (x for x in graph.inputs[self._node] if graph.table.inexact[x])
        sizes = map(abs, self._operands) if self._operands else (_largest(graph, x) for x in inputs)
        return all(size < limit for size in sizes)

    def _there(self, why: str, fix: str) -> Diagnosis:
        return Diagnosis(self._inputs_there() + why, fix)

    def _inputs_there(self) -> str:
        assert self._element is not None
        graph, index = self._graph, self._element.index
        dtypes = (graph.recording.values[value].dtype for value in graph.inputs[self._node])
        texts = list(map(number_text, self._operands, dtypes))
        noun, is_inner = "input" if len(texts) == 1 else "inputs", self._called is not self._op
        subject = f"the {noun} of the {self._op.name} inside it" if is_inner else f"its {noun}"
        if len(texts) == 1:
            return f"{words.element(index, subject)} is {texts[0]}"
        at = f"At element {list(index)}, {subject}" if index else words.capitalized(subject)
        return f"{at} are {' and '.join(texts)}"

    def _singular(self) -> Diagnosis:
        return Diagnosis(
            f"The matrix is singular, or too close to it for {self._called.name}.",
            f"Add a small multiple of `{self._api.eye}` to it.",
        )

    def _from_the_summary(self) -> Diagnosis:
        found = self._graph.recording.summary(self._graph.main_input(self._node))
        noun, detail = self._main_noun, "The elements were not kept."
        if found and found.min is not None and found.max is not None:
            detail += f" Its {noun} runs from {number(found.min)} to {number(found.max)}"
            detail += f", with {counted(found.zeros, 'zero')}." if found.zeros else "."
        fix = f"Keep the {noun} above zero, with a small constant or `{self._api.clip}`."
        return Diagnosis(detail, self._within_range() if self._op.meaning in ARCS else fix)

    def _within_range(self) -> str:
        bounds = "1 + 1e-6" if self._op.meaning is Meaning.ARCCOSH else "-1 + 1e-6, 1 - 1e-6"
        return f"Keep it inside, with `{self._api.clip}(x, {bounds})`."

    def _off_the_root(self) -> str:
        if self._called.meaning is Meaning.STANDARD_DEVIATION:
            return f"Those values are all equal. Use `{self._api.sqrt}(x.var() + 1e-8)`."
        op = self._op
        is_root = op.meaning in ROOTS or self._operands[op.roles.index("y")] == 0.5
        if is_root and not self._graph.is_leaf(self._graph.main_input(self._node)):
            return f"Add a small constant under the root, or use `{self._api.vector_norm}`."
        return "Add a small constant under the root."

    def _away_from_zero(self) -> str:
        """The fix depends on what made the zero."""
        graph, api, makers = self._graph, self._api, set[Meaning | None]()
        if (maker := elements.maker_of_zero(graph, self._node)) is not None:
            makers = {graph.meaning[maker], graph.called[maker].meaning}
            if graph.meaning[maker] in (Meaning.SUBTRACT, Meaning.NEGATE, Meaning.DIVIDE):
                makers |= set(map(graph.meaning_of, graph.inputs[maker]))  # As in 1 - p.
        if Meaning.SIGMOID in makers:
            return (
                "A sigmoid rounded to 0 or 1 before this. Keep the logits, and use "
                f"`{api.binary_cross_entropy_with_logits}` or `{api.log_sigmoid}`."
            )
        if Meaning.SOFTMAX in makers:
            return (
                "A softmax rounded to 0 before this. Keep the logits, and use "
                f"`{api.cross_entropy}` or `{api.log_softmax}`."
            )
        if Meaning.EXP in makers:
            return f"{EXP_UNDERFLOWED} {self._stable_softmax()}"
        if Meaning.DETERMINANT in makers:
            return (
                f"A determinant is 0, or underflowed to it. Use `{api.slogdet}`, and add a small "
                f"multiple of `{api.eye}` to a singular matrix."
            )
        if Meaning.PRODUCT in makers:
            return "A product underflowed to 0 before this. Add up logarithms instead."
        zero, noun = graph.main_input(self._node), self._main_noun
        if graph.meaning_of(zero) is Meaning.CAST:  # As in `1.0 / w`, which is computed in float32.
            zero = min(zero, *graph.inputs[graph.producer[zero]], key=graph.table.nbytes.item)
        if graph.recording.values[zero].dtype == "float16":
            return f"Add a constant to the {noun}; in float16, one below 6e-8 is itself 0."
        return f"Add a small constant to the {noun}, or hold it off zero with `{api.clip}`."

    def _stable_softmax(self) -> str:
        return (
            f"Subtract the largest element before the exp, or use `{self._api.softmax}`, "
            "`log_softmax` or `logsumexp`."
        )

    def _overflow(self) -> Diagnosis:
        graph, node, meaning, api = self._graph, self._node, self._op.meaning, self._api
        if self._operands:
            detail = f"{self._inputs_there()}, so the result"
        else:
            inputs = [x for x in graph.inputs[node] if graph.table.inexact[x]]
            sizes = listed(number(_largest(graph, x)) for x in inputs) if inputs else None
            index = self._element.index if self._element else ()
            subject = words.element(index, "the result").lower()
            detail = f"Its inputs are as large as {sizes}, so {subject}" if sizes else "The result"

        after = {graph.meaning[x] for x in itertools.islice(graph.downstream(node), MAX_NEARBY_OPS)}
        is_undone = bool(after & {Meaning.DIVIDE, *LOGS})
        users = graph.users(self._value)
        adds_one = any(graph.meaning[x] in (Meaning.ADD, Meaning.LOG1P) for x in users)
        if is_undone and _is_in_a_softmax(graph, node):
            fix = f"This looks like a hand-written softmax. {self._stable_softmax()}"
        elif meaning is Meaning.EXP and adds_one and (is_undone or Meaning.RECIPROCAL in after):
            fix = f"Use `{api.sigmoid}`, `{api.softplus}` or `{api.tanh}`, which never overflow."
        elif meaning in (Meaning.EXP, Meaning.EXPONENTIAL):
            fix = "Clip its input, or work with logarithms."
        elif self._dtype == "float16":
            fix = "Do this step in float32, or use bfloat16, which has the range of float32."
        else:
            fix = DIVERGED
        return Diagnosis(f"{detail} is past {self._range()}.", fix)

    def _gradient_overflow(self) -> Diagnosis:
        size = number(max(self._graph.gradients.size[self._graph.outputs[self._node]]))
        detail = f"A gradient of about {size} came in, and what went out is past {self._range()}."
        in_float16 = "Scale the loss down, or do this step in float32 or bfloat16."
        return Diagnosis(detail, in_float16 if self._dtype == "float16" else DIVERGED)

    def _range(self) -> str:
        return f"{plain_exponents(f'{self._largest_number():.5g}')}, the largest {self._dtype}"

    def _largest_number(self) -> float:
        return float(finfo(_core.as_dtype(self._dtype)).max)


def _is_in_a_softmax(graph: GraphIndex, node: int) -> bool:
    """Whether it is an exp that is summed or divided by a sum, or is the sum of one."""

    def applies(node: int, outer: Meaning, inner: Meaning) -> bool:
        return graph.meaning[node] is outer and graph.meaning_of(graph.main_input(node)) is inner

    if graph.meaning[node] is not Meaning.EXP:
        return applies(node, Meaning.SUM, Meaning.EXP)
    return any(
        graph.meaning[user] is Meaning.SUM or applies(user, Meaning.DIVIDE, Meaning.SUM)
        for user in graph.users(graph.outputs[node][0])
    )


def _largest(graph: GraphIndex, value: int) -> float:
    found = graph.recording.summary(value)
    return max(abs(found.min or 0), abs(found.max or 0)) if found else float("nan")
