"""Activations that the user's code spells out in other ops."""

from collections.abc import Iterator

from workbench._analysis.explain.survey import Survey


def activations(survey: Survey) -> Iterator[tuple[str, list[int]]]:
    """The name of each, and its nodes from the last to the first."""
    for node in survey.nodes_of("maximum"):
        if survey.called[node] == "maximum" and any(
            survey.constant(value) == 0 for value in survey.inputs[node]
        ):
            yield "relu", [node]
    for node in survey.nodes_of("exp"):
        if survey.called[node] == "exp" and (nodes := _sigmoid_around(survey, node)):
            yield "sigmoid", nodes


def _sigmoid_around(survey: Survey, exp: int) -> list[int]:
    """As `1 / (1 + exp(-x))`."""
    add = _taken_with_one(survey, exp, ("add",))
    last = None if add is None else _taken_with_one(survey, add, ("divide", "reciprocal"))
    if add is None or last is None or survey.inputs[last][-1] not in survey.outputs[add]:
        return []
    return [last, add, exp]


def _taken_with_one(survey: Survey, node: int, ops: tuple[str, ...]) -> int | None:
    """A user of the node's result, among these ops, whose other operand is 1 if it has one."""
    for result in survey.outputs[node]:
        for user in survey.users(result):
            if survey.ops[user] in ops and all(
                value == result or survey.constant(value) == 1 for value in survey.inputs[user]
            ):
                return user
    return None
