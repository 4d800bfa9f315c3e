"""Where two searches find the same cause, and the report should tell it once."""

import dataclasses
from collections.abc import Iterable, Iterator

from workbench._analysis.explain import classics, nonfinite
from workbench._analysis.explain.findings import Finding
from workbench._analysis.explain.survey import Survey


def fold_growth_into_overflow(
    survey: Survey, spoilt: list[Finding], exploding: list[Finding]
) -> tuple[list[Finding], list[Finding]]:
    """An op that multiplies until it overflows is found as both."""
    growths = {survey.call_of(x.node): x for x in exploding if x.node is not None}

    def folded(finding: Finding) -> Finding:
        if finding.node is None or not nonfinite.is_runaway(finding):
            return finding
        if (growth := growths.pop(survey.call_of(finding.node), None)) is None:
            return finding
        detail = f"{finding._text.detail} {growth._text.headline} {growth._text.detail}"
        text = finding._text._replace(detail=detail, fix=growth._text.fix)
        return dataclasses.replace(finding, _text=text)

    spoilt = [folded(finding) for finding in spoilt]
    return spoilt, list(growths.values())


def without_second_half_of_softmax(survey: Survey, spoilt: list[Finding]) -> list[Finding]:
    """Scores that are large enough to overflow an exp also underflow it, and one fix mends both."""
    overflows = [x for x in spoilt if x.node is not None and survey.ops[x.node] == "exp"]
    reached = {node for finding in overflows for node in finding.path}
    return [x for x in spoilt if x._text.fix != classics.EXP_UNDERFLOWED or x.node not in reached]


def not_due_to(survey: Survey, stuck: list[Finding], faded: Iterable[Finding]) -> Iterator[Finding]:
    """Units that pass nothing on also make a gradient vanish or die, there and after them."""
    blamed = {survey.call_of(node) for finding in stuck for node in finding.path}
    for finding in faded:
        assert finding.node is not None
        nodes = _zeros_before(survey, finding.node) if finding.kind == "dead" else [finding.node]
        if blamed.isdisjoint(map(survey.call_of, nodes)):
            yield finding


def _zeros_before(survey: Survey, node: int) -> list[int]:
    """The node, and those that feed it nothing but zeros."""
    order, seen = [node], {node}
    for later in order:
        for value in survey.inputs[later]:
            maker = survey.producer[value]
            if maker not in seen and not survey.is_leaf(value) and survey.is_zero(value):
                seen.add(maker)
                order.append(maker)
    return order
