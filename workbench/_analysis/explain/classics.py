"""The well-known ways in which an op makes NaN or infinity, and the usual fix for each."""

import cmath
import itertools

from workbench import _core
from workbench._analysis.explain import elements
from workbench._analysis.explain.elements import Spot
from workbench._analysis.explain.findings import Diagnosis
from workbench._analysis.explain.survey import Survey, derivative_of
from workbench._analysis.explain.words import counted, element, listed, number, plain_exponents
from workbench._tensor.array.dtypes import finfo
from workbench._tensor.digits import number_text

_LOGS = ("log", "log2", "log10", "log1p")
_DIVISIONS = ("divide", "floor_divide", "remainder", "reciprocal")
_ARCS = ("asin", "acos", "atanh", "acosh")
_EXPONENTIALS = ("exp", "expm1", "sinh", "cosh")
_SINGULAR = ("slogdet", "inv", "solve", "pinv", "qr", "cholesky")
_SPECTRAL = {"eig": "eigenvalues", "eigh": "eigenvalues", "svd": "singular values"}
_PARTIAL = ("sqrt", "pow", *_LOGS, *_DIVISIONS, *_ARCS)  # Not finite, or not smooth, everywhere.
_NEARBY = 6
_SOFTMAX = (
    "Subtract the largest element before the exp, or use `wb.nn.softmax`, `log_softmax` or "
    "`logsumexp`."
)
EXP_UNDERFLOWED = f"An exp underflowed to 0 before this. {_SOFTMAX}"

RUNAWAY = (
    "Values this large usually come from a learning rate that is too high, from weights that start "
    "too large, or from data that is not scaled."
)
"""The fix for an overflow that is no fault of the op where it happens."""

TOO_FEW_ELEMENTS = Diagnosis(
    "There are too few elements to average, so it divides by zero.",
    "Check that the selection is not empty, and has more elements than any `correction`.",
)


def in_forward_pass(survey: Survey, node: int, value: int, spot: Spot | None) -> Diagnosis:
    """Of an op whose inputs were finite."""
    op, called = survey.ops[node], survey.called[node]
    if op == "mean" and not survey.table.count[survey.inputs[node][0]]:
        return TOO_FEW_ELEMENTS
    if (spot is None or not spot.operands) and op in _PARTIAL:
        return _from_the_summary(survey, node)
    if survey.called[node] in _SINGULAR:
        return _singular(survey, node)
    if derivative_of(op) is None:
        made = "NaN" if survey.values.nans[value] else "an infinity"
        where = f", at element {list(spot.index)}" if spot and spot.index else ""
        return Diagnosis(
            f"It made {made} from finite inputs{where}.",
            "Look for an overflow in it, or for a division, root or logarithm at zero or below.",
        )
    if spot is None or not spot.operands:
        return _overflow(survey, node, value, spot)

    x, last = spot.operands[0].real, spot.operands[-1]
    there = _inputs_at(survey, node, spot)
    if op in _DIVISIONS and last == 0:
        if called in ("var", "std"):
            return TOO_FEW_ELEMENTS
        return Diagnosis(f"{there}: a division by zero.", _away_from_zero(survey, node, "divisor"))
    if op == "log1p":
        return Diagnosis(
            f"{there}, and 1 more than that has no finite logarithm.",
            "Keep it above -1, with `wb.clip(x, -1 + 1e-6)`.",
        )
    if op in _LOGS and cmath.isinf(spot.result):
        return Diagnosis(
            f"{there}, whose logarithm is -inf.", _away_from_zero(survey, node, "input")
        )
    if op in (*_LOGS, "sqrt"):
        return Diagnosis(
            f"{there}, which has no real {'root' if op == 'sqrt' else 'logarithm'}.",
            "Keep it positive, with `wb.clip(x, 1e-12)` or by learning its logarithm.",
        )
    if op == "pow" and x <= 0 and (x == 0 or cmath.isnan(spot.result)):
        why = "zero to a negative power" if x == 0 else "a negative number to a fractional power"
        return Diagnosis(f"{there}: {why}.", "Keep the base positive, with `wb.clip(x, 1e-12)`.")
    if op in _ARCS:
        return Diagnosis(f"{there}, outside the range where {op} is finite.", _within_range(op))
    return _overflow(survey, node, value, spot)


def of_a_mask(survey: Survey, node: int, spot: Spot | None) -> Diagnosis:
    """Of an op that met an infinity which the code had put there."""
    op = survey.ops[node]
    if op in ("softmax", "log_softmax") and (row := elements.empty_row(survey, node)):
        return Diagnosis(
            f"Row {row} of the scores is all -inf: it is fully masked, so its weights are 0 / 0.",
            "Leave one position open in every row, mask with a finite number such as -1e9, or use "
            "`wb.nn.scaled_dot_product_attention`, which gives such a row zeros.",
        )
    if spot and spot.operands and op in ("multiply", "add", "subtract", "divide"):
        there = _inputs_at(survey, node, spot)
        if op == "multiply":
            return Diagnosis(
                f"{there}, and zero times infinity is NaN.",
                "Mask with `wb.where(keep, x, -wb.inf)` as the last step, and never multiply that.",
            )
        return Diagnosis(
            f"{there}, which together make NaN, as they do in a row that is fully masked.",
            "Leave one position open in every row, or mask with a finite number such as -1e9.",
        )
    if survey.called[node] in ("cross_entropy", "nll_loss"):
        return Diagnosis(
            "A label names a class whose score is masked with -inf, so its probability is 0.",
            "Do not mask the right answer, or leave those rows out.",
        )
    return Diagnosis(
        "It takes in an infinity that the code put there itself, such as a mask.",
        "Replace the masked elements first, with `wb.where(keep, x, 0)`.",
    )


def in_backward_pass(survey: Survey, node: int, value: int, spot: Spot | None) -> Diagnosis:
    """Of a rule that was given a finite gradient."""
    op = survey.ops[node]
    if survey.called[node] in _SINGULAR:
        return _singular(survey, node)
    if spectrum := _SPECTRAL.get(survey.called[node]):
        return Diagnosis(
            f"Its rule divides by the gaps between the {spectrum}, and one of those is 0.",
            "Use the values without the vectors, or add a little noise to the matrix.",
        )
    if derivative_of(op) is None:
        return Diagnosis(
            "Its gradient rule made this from a finite gradient.",
            "Look for a division, root or logarithm at zero in the rule; `wb.check_grad` tests it.",
        )
    if spot is None or not spot.operands:
        is_partial = op in _PARTIAL
        return (
            _from_the_summary(survey, node)
            if is_partial
            else _gradient_overflow(survey, node, value)
        )

    x, there = spot.operands[0].real, _inputs_at(survey, node, spot)
    if not spot.operands_are_finite:
        return Diagnosis(
            f"{there}, and the rule multiplies a gradient of {number(spot.seed or 0)} by that.",
            "Apply the mask after this op, as the last step before the softmax.",
        )
    if op in ("sqrt", "pow") and x == 0:
        fix = "Add a small constant under the root, or use `wb.linalg.vector_norm`."
        if survey.is_leaf(survey.inputs[node][0]) or spot.operands[1:] not in ((), (0.5,)):
            fix = "Add a small constant under the root."
        if survey.called[node] == "std":
            fix = "Those values are all equal. Use `wb.sqrt(x.var() + 1e-8)`."
        return Diagnosis(f"{there}, where the slope is infinite.", fix)
    if op == "pow" and x < 0:
        return Diagnosis(
            f"{there}, and the slope in the exponent needs the logarithm of the base.",
            "Keep the base positive, with `abs` or `wb.clip(x, 1e-12)`.",
        )
    if op in _ARCS:
        return Diagnosis(f"{there}, where the slope is infinite.", _within_range(op))
    if op in ("atan2", "hypot") and not any(spot.operands):
        return Diagnosis(f"{there}, where it has no slope.", "Add a small constant to one of them.")
    if op in (*_LOGS, *_DIVISIONS) and abs(spot.operands[-1] * (spot.seed or 0)) < 1:
        return Diagnosis(
            f"{there}: so close to zero that the slope is too large for {_dtype(survey, value)}.",
            _away_from_zero(survey, node, "input" if op in _LOGS else "divisor"),
        )
    return _gradient_overflow(survey, node, value)


def _singular(survey: Survey, node: int) -> Diagnosis:
    return Diagnosis(
        f"The matrix is singular, or too close to it for {survey.called[node]}.",
        "Add a small multiple of `wb.eye` to it.",
    )


def _from_the_summary(survey: Survey, node: int) -> Diagnosis:
    op = survey.ops[node]
    found = survey.recording.summary(survey.inputs[node][-1 if op in _DIVISIONS else 0])
    operand, detail = "divisor" if op in _DIVISIONS else "input", "The elements were not kept."
    if found and found.min is not None and found.max is not None:
        detail += f" Its {operand} runs from {number(found.min)} to {number(found.max)}"
        detail += f", with {counted(found.zeros, 'zero')}." if found.zeros else "."
    if op in _ARCS:
        return Diagnosis(detail, _within_range(op))
    return Diagnosis(detail, f"Keep the {operand} above zero, with a small constant or `wb.clip`.")


def _inputs_at(survey: Survey, node: int, spot: Spot) -> str:
    inner = survey.called[node] != survey.ops[node]
    owner = f"the {survey.ops[node]} inside it" if inner else "it"
    dtypes = (survey.recording.values[value].dtype for value in survey.inputs[node])
    texts = list(map(number_text, spot.operands, dtypes))
    if len(texts) == 1:
        subject = f"the input of {owner}" if inner else "its input"
        return f"{element(spot.index, subject)} is {texts[0]}"
    subject = f"the inputs of {owner}" if inner else "its inputs"
    at = f"At element {list(spot.index)}, {subject}" if spot.index else element(None, subject)
    return f"{at} are {' and '.join(texts)}"


def _within_range(op: str) -> str:
    bounds = "1 + 1e-6" if op == "acosh" else "-1 + 1e-6, 1 - 1e-6"
    return f"Keep it inside, with `wb.clip(x, {bounds})`."


def _away_from_zero(survey: Survey, node: int, operand: str) -> str:
    """The fix depends on what made the zero."""
    maker = elements.maker_of_zero(survey, node)
    makers: set[str | None] = set() if maker is None else {survey.ops[maker], survey.called[maker]}
    if maker is not None and survey.ops[maker] in ("subtract", "negative", "divide"):  # As 1 - p.
        makers |= set(map(survey.op_of, survey.inputs[maker]))
    if "sigmoid" in makers:
        return (
            "A sigmoid rounded to 0 or 1 before this. Keep the logits, and use "
            "`wb.nn.binary_cross_entropy_with_logits` or `wb.nn.log_sigmoid`."
        )
    if "softmax" in makers:
        return (
            "A softmax rounded to 0 before this. Keep the logits, and use `wb.nn.cross_entropy` or "
            "`wb.nn.log_softmax`."
        )
    if "exp" in makers:
        return EXP_UNDERFLOWED
    if "det" in makers:
        return (
            "A determinant is 0, or underflowed to it. Use `wb.linalg.slogdet`, and add a small "
            "multiple of `wb.eye` to a singular matrix."
        )
    if "prod" in makers:
        return "A product underflowed to 0 before this. Add up logarithms instead."
    zero = survey.inputs[node][-1]
    if survey.op_of(zero) == "astype":  # As in `1.0 / w`, which is computed in float32.
        zero = min(zero, *survey.inputs[survey.producer[zero]], key=survey.table.nbytes.__getitem__)
    if _dtype(survey, zero) == "float16":
        return f"Add a constant to the {operand}; in float16, one below 6e-8 is itself 0."
    return f"Add a small constant to the {operand}, or hold it off zero with `wb.clip`."


def _overflow(survey: Survey, node: int, value: int, spot: Spot | None) -> Diagnosis:
    op, dtype = survey.ops[node], _dtype(survey, value)
    if spot and spot.operands:
        detail = f"{_inputs_at(survey, node, spot)}, so the result"
    else:
        inputs = [x for x in survey.inputs[node] if survey.table.inexact[x]]
        sizes = listed(number(_largest(survey, x)) for x in inputs) if inputs else None
        subject = element(spot.index if spot else None, "the result").lower()
        detail = f"Its inputs are as large as {sizes}, so {subject}" if sizes else "The result"
    detail += f" is past {_range(dtype)}."

    after = {survey.ops[x] for x in itertools.islice(survey.downstream(node), _NEARBY)}
    direct = {survey.ops[x] for x in survey.users(value)}
    if _is_in_a_softmax(survey, node) and after & {"divide", *_LOGS}:
        fix = f"This looks like a hand-written softmax. {_SOFTMAX}"
    elif op == "exp" and direct & {"add", "log1p"} and after & {"divide", "reciprocal", *_LOGS}:
        fix = "Use `wb.nn.sigmoid`, `wb.nn.softplus` or `wb.tanh`, which never overflow."
    elif op in _EXPONENTIALS:
        fix = "Clip its input, or work with logarithms."
    elif dtype == "float16":
        fix = "Do this step in float32, or use bfloat16, which has the range of float32."
    else:
        fix = RUNAWAY
    return Diagnosis(detail, fix)


def _is_in_a_softmax(survey: Survey, node: int) -> bool:
    """Whether it is an exp that is summed or divided by a sum, or is the sum of one."""
    if survey.ops[node] == "sum":
        return survey.op_of(survey.inputs[node][0]) == "exp"
    return survey.ops[node] == "exp" and any(
        survey.ops[user] == "sum"
        or (survey.ops[user] == "divide" and survey.op_of(survey.inputs[user][1]) == "sum")
        for user in survey.users(survey.outputs[node][0])
    )


def _gradient_overflow(survey: Survey, node: int, value: int) -> Diagnosis:
    dtype = _dtype(survey, value)
    size = number(max(survey.gradients.size[survey.outputs[node]]))
    detail = f"A gradient of about {size} came in, and what went out is past {_range(dtype)}."
    if dtype == "float16":
        return Diagnosis(detail, "Scale the loss down, or do this step in float32 or bfloat16.")
    return Diagnosis(detail, RUNAWAY)


def _dtype(survey: Survey, value: int) -> str:
    return survey.recording.values[value].dtype


def _range(dtype: str) -> str:
    largest = plain_exponents(f"{finfo(_core.as_dtype(dtype)).max:.5g}")
    return f"{largest}, the largest {dtype}"


def _largest(survey: Survey, value: int) -> float:
    found = survey.recording.summary(value)
    return max(abs(found.min or 0), abs(found.max or 0)) if found else float("nan")
