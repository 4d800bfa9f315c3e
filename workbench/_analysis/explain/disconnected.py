"""Why a source got no gradient.

A set of sources is an integer with a bit for each, so one sweep of the graph serves them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench._analysis.explain import routing, words
from workbench._analysis.explain.findings import Cause, Exhibit, Finding, Text
from workbench._analysis.explain.survey import Survey, derivative_of
from workbench._base.sites import Site
from workbench._recording.rows import Escape, Request, Source

_ASSIGNMENTS = ("Variable()", "assign()")
_NUMBERS = ("item()", "float()", "int()", "complex()")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


@dataclass(frozen=True)
class _Reason:
    cause: Cause
    lead: str
    detail: str
    """Here and in the fix, "{it}" stands for the source or the sources."""
    fix: str
    op: str | None = None
    site: Site | None = None
    node: int | None = None
    value: int | None = None


def search(survey: Survey) -> Iterator[Finding]:
    for request in survey.requests:
        idle = set(map(id, routing.idle_sources(survey, request)))
        missing = [x for x in request.sources if x.standing != "connected" and id(x) not in idle]
        if not missing:
            continue
        paths = _Paths(survey, request, missing)
        groups: dict[object, tuple[_Reason, list[str]]] = {}
        for bit, source in enumerate(missing):
            reason = _reason(survey, request, paths, 1 << bit, source)
            key = reason.cause, reason.site or reason.detail
            groups.setdefault(key, (reason, []))[1].append(
                survey.name_of_source(source) or _numbered(request, source)
            )
        # A cut or a misplaced loss tends to explain more than a source that lies idle.
        for reason, names in sorted(groups.values(), key=lambda x: x[0].cause == "unused"):
            pronoun = "it" if len(names) == 1 else "them"
            detail, fix = (x.replace("{it}", pronoun) for x in (reason.detail, reason.fix))
            yield Finding(
                "disconnected",
                Text(words.gradients_of(names, "None"), reason.lead, detail, fix),
                reason.op,
                reason.site or Site(),
                reason.node,
                reason.cause,
                _exhibit=None if reason.value is None else Exhibit(reason.value),
            )


class _Paths:
    """What leads from the sources that got nothing, and where it ends."""

    def __init__(self, survey: Survey, request: Request, sources: list[Source]) -> None:
        self._survey = survey
        self.targets = [x.value for x in request.targets if x.value is not None]
        self.smooth = [0] * len(survey.producer)
        """By value, the sources that a gradient could pass from it to."""
        for bit, source in enumerate(sources):
            if source.value is not None:
                self.smooth[source.value] |= 1 << bit
        self.made_from = self.smooth.copy()
        """By value, the sources that it depends on in any way."""
        self.nodes: list[int] = []
        self._spread()
        self.cuts = self.cuts_before(self.targets)
        self.exits = [*survey.recording.escapes, *survey.recording.handovers()]

    def cuts_before(self, ends: list[int]) -> list[tuple[int, int]]:
        """Pairs of a node and the sources whose last differentiable value it takes, in order.

        A cut that the path goes around, like the one inside `logsumexp`, is not among them.
        """
        inputs, outputs, smooth = self._survey.inputs, self._survey.outputs, self.smooth
        wanted = {end: self.made_from[end] & ~smooth[end] for end in ends}
        cuts = []
        for node in reversed(self.nodes):
            sources = 0
            for output in outputs[node]:
                sources |= wanted.get(output, 0)
            for value in inputs[node] if sources else ():
                if sources & smooth[value]:
                    cuts.append((node, sources & smooth[value]))
                wanted[value] = wanted.get(value, 0) | sources & ~smooth[value]
        return cuts[::-1]

    def comes_after_a_target(self, source: Source) -> bool:
        survey = self._survey
        if source.value is None or survey.is_leaf(source.value):
            return False
        users = {user for target in self.targets for user in survey.users(target)}
        maker = survey.producer[source.value]
        return all(map(survey.is_leaf, self.targets)) and any(
            maker == user or maker in survey.downstream(user) for user in users
        )

    def _spread(self) -> None:
        survey, smooth, made_from = self._survey, self.smooth, self.made_from
        inexact = survey.table.inexact.tolist()
        cutting = {op for op in survey.table.ops if derivative_of(op) == "none"}
        for node, inputs in enumerate(survey.inputs):
            passed = used = 0
            for value in inputs:
                passed |= smooth[value]
                used |= made_from[value]
            if not used:
                continue
            self.nodes.append(node)
            for output in survey.outputs[node]:
                made_from[output] |= used
                if inexact[output] and survey.ops[node] not in cutting:
                    smooth[output] |= passed


def _reason(survey: Survey, request: Request, paths: _Paths, bit: int, source: Source) -> _Reason:
    if source.standing in ("unwatched", "frozen"):
        return _FROZEN if source.standing == "frozen" else _UNWATCHED
    if paths.comes_after_a_target(source):
        return _SWAPPED
    if all(target.outside for target in request.targets):
        return _outside(request)
    if cuts := [node for node, sources in paths.cuts if sources & bit]:
        return _cut(survey, min(cuts, key=lambda node: survey.ops[node] != "stop_gradient"))
    if escaped := _escape(survey, paths, bit):
        return escaped
    if source.standing == "watched_late":
        return _WATCHED_LATE
    if any(paths.smooth[target] & bit for target in paths.targets):
        return _withheld(survey, paths, bit)
    return _unused(survey, paths, bit)


def _cut(survey: Survey, node: int) -> _Reason:
    op = survey.called[node]
    cause: Cause = "not_differentiable"
    if op == "stop_gradient":
        cause = "stop_gradient"
        detail = "No gradient passes it, and no other path leads to the target."
        fix = "Remove it here, or leave what comes before it out of the sources."
    elif op == "astype":
        dtype = survey.recording.values[survey.outputs[node][0]].dtype
        detail = f"A cast to {dtype} has no gradient."
        fix = "Stay in floating point. To round as well, use `x + wb.stop_gradient(x.round() - x)`."
    elif op in ("argmax", "argmin"):
        detail = "It gives a position, which does not move when the scores change a little."
        fix = "Train on the scores, with `wb.nn.cross_entropy`, and count hits only to report."
    elif op in _COMPARISONS:
        detail = "A comparison gives true or false, which has no slope."
        fix = "Use a smooth stand-in, such as `wb.nn.sigmoid(a - b)` for `a > b`."
    else:
        detail = f"The result of {op} has no gradient."
        fix = "Compute the target from the values themselves."
    lead = f"The path is cut at {survey.where(node)}"
    return _Reason(cause, lead, detail, fix, op, survey.site(node), node, survey.inputs[node][0])


def _escape(survey: Survey, paths: _Paths, bit: int) -> _Reason | None:
    """Of the places where something made from the source left, the likeliest to have come back."""
    end = max((survey.producer[target] for target in paths.targets), default=-1)
    exits = [
        x
        for x in paths.exits
        if paths.made_from[x.value] & bit and x.how != "bool()" and not 0 <= end < x.nodes_before
    ]
    if not exits:
        return None

    # What is only logged tends to be one number, or a count.
    def likelihood(x: Escape) -> tuple[bool, bool, bool]:
        smooth = bool(paths.smooth[x.value] & bit)
        return x.how in _ASSIGNMENTS, survey.table.count[x.value] > 1, smooth

    chosen = max(reversed(exits), key=likelihood)
    cuts = [node for node, sources in paths.cuts_before([chosen.value]) if sources & bit]
    if cuts and survey.ops[cuts[0]] != "stop_gradient":
        return _cut(survey, cuts[0])
    chosen = next(x for x in exits if x.site == chosen.site)
    if chosen.how in _ASSIGNMENTS:
        detail = "A Variable takes over the numbers, but not how they were computed."
        fix = "Go on with the tensor itself; a Variable is only for what is trained."
    elif chosen.how in _NUMBERS:
        detail = "It became a Python number, and no tape can follow what is done with that."
        fix = "Keep it a tensor, use `wb` functions in place of `math`, and convert only to print."
    else:
        detail = "It became a NumPy array or a list, and no tape can follow what is done with that."
        fix = "Use the `wb` function of the same name, or wrap the NumPy code in `wb.register_op`."
    if others := {x.site.place for x in exits if x.site.line != chosen.site.line}:
        detail += f" Values also left at {words.listed(sorted(others))}."
    lead = f"The path leaves the tape through {chosen.how}, {chosen.site.place}"
    node = survey.producer[chosen.value]
    op = chosen.how.removesuffix("()")
    return _Reason(
        "left_runtime", lead, detail, fix, op, chosen.site, None if node < 0 else node, chosen.value
    )


def _withheld(survey: Survey, paths: _Paths, bit: int) -> _Reason:
    """There is a whole path, so either a user's rule gave None or the tape saw only part of it."""
    for node in reversed(paths.nodes):
        op = survey.ops[node]
        theirs = op == "custom_gradient" or (op != "read" and derivative_of(op) is None)
        if theirs and any(paths.smooth[value] & bit for value in survey.inputs[node]):
            return _ended_by_rule(survey, node)
    return _Reason(
        "outside_tape",
        "",
        "The target does depend on {it}, but part of that work ran outside the tape's block.",
        "Move the whole forward pass inside the `with` block.",
    )


def _ended_by_rule(survey: Survey, node: int) -> _Reason:
    detail = "Its gradient rule gives None for this input."
    fix = "Have the rule return a gradient for every input that needs one."
    lead = f"The path ends at {survey.where(node)}"
    return _Reason(
        "not_differentiable", lead, detail, fix, survey.called[node], survey.site(node), node
    )


def _outside(request: Request) -> _Reason:
    return _Reason(
        "outside_tape",
        "",
        f"The target that is asked about at {request.site.place} was computed outside the "
        "tape's `with` block, so the tape never saw how.",
        "Compute it inside the block, last `.sum()` or `.mean()` included.",
    )


def _unused(survey: Survey, paths: _Paths, bit: int) -> _Reason:
    uses = (
        node
        for node in reversed(paths.nodes)
        if survey.ops[node] != "read"
        and any(paths.made_from[value] & bit for value in survey.inputs[node])
    )
    if (last := next(uses, None)) is None:
        detail = "No op on the tape used {it}."
    else:
        detail = f"The path from {{it}} goes as far as {survey.where(last)}, but not to the target."
    return _Reason(
        "unused",
        "",
        f"{detail} A use before the tape opened looks the same.",
        "Use {it} inside the `with` block. If only other batches use {it}, nothing is wrong.",
    )


def _numbered(request: Request, source: Source) -> str:
    number = next(i for i, other in enumerate(request.sources) if other is source)
    return f"source {number}" if len(request.sources) > 1 else "the source"


_UNWATCHED = _Reason(
    "not_watched",
    "",
    "The tape never watched {it}: only Variables are watched unasked, and not plain tensors.",
    "Call `tape.watch` on {it} first thing in the block, or use `wb.Variable`. Update a Variable "
    "with `w -= step`, since `w = w - step` gives a plain tensor, as a slice like `w[0]` does.",
)
_FROZEN = _Reason(
    "not_watched",
    "",
    "The tape never watched {it}: it passes over Variables that are not trainable.",
    "Make {it} with `trainable=True`, or call `tape.watch` on {it} first thing in the block.",
)
_WATCHED_LATE = _Reason(
    "not_watched",
    "",
    "The tape began to watch {it} only after other ops had run in the block, and missed those.",
    "Call `tape.watch` first thing in the block.",
)
_SWAPPED = _Reason(
    "unused",
    "",
    "The target was used to compute {it}, and not the other way round.",
    "Pass the result first: `tape.gradient(loss, sources)`.",
)
