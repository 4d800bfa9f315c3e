"""The graph beside the steps, on whose boxes every value is called what the steps call it."""

from collections.abc import Iterator
from typing import Any, TypeVar

from workbench._analysis.backward.symbols import literal, module_around, name_of
from workbench._recording.dialect.expressions import MAX_OPERANDS
from workbench._recording.recording import Recording
from workbench._views.base.methods import Embedded, Reply
from workbench._views.base.protocol import one_line
from workbench._views.graph.schema import Box, Graph, Member

MAX_NAME_LENGTH = 40

_Graph = TypeVar("_Graph", bound=Graph)


class NamedGraph(Embedded):
    """The graph's methods, with those names in any boxes that they give."""

    def __call__(self, /, *subject: Any, **request: Any) -> Reply[Any]:
        data, buffers = super().__call__(*subject, **request)
        if "boxes" in data:
            data = named(subject[0], data)
        elif data.get("graph"):
            data = data | {"graph": named(subject[0], data["graph"])}
        return Reply(data, buffers)


def named(recording: Recording, graph: _Graph) -> _Graph:
    drawn = {box["value"] for box in graph["boxes"] if box["kind"] == "op"}
    made = graph.copy()
    made["boxes"] = [_named_box(recording, box, drawn) for box in graph["boxes"]]
    return made


def _named_box(recording: Recording, box: Box, drawn: set[int]) -> Box:
    box = box.copy()
    if "members" in box:
        box["members"] = [_named_member(recording, member) for member in box["members"]]
    if box["value"] < 0:
        return box
    if box["kind"] == "op":
        box.pop("name", None)
        names = list(_names_of_results(recording, box["value"], drawn))
    elif "ops" in box:  # A group keeps its user's name, which may gain a number.
        has_one_result = box["kind"] != "pages" and "result_count" not in box
        found = _name(recording, box["value"]) if has_one_result else ()
        names = [x for x in found if x.startswith(box.get("name", ""))]
    else:
        names = [x for x in _name(recording, box["value"]) if not box["label"].endswith(x)]
    if names:
        box["name"] = one_line(", ".join(names), MAX_NAME_LENGTH)
    return box


def _named_member(recording: Recording, member: Member) -> Member:
    label = member["label"]
    names = (name for name in _name(recording, member["value"]) if not label.endswith(name))
    return member | {"label": one_line(" = ".join([*names, label]), MAX_NAME_LENGTH)}


def _names_of_results(recording: Recording, id: int, drawn: set[int]) -> Iterator[str]:
    """An op's first box also stands for its results that have none."""
    producer = recording.values[id].producer
    results = () if producer is None else recording.nodes[producer].outputs
    is_first = next((x for x in results if x in drawn), None) == id
    without_box = [x for x in results[:MAX_OPERANDS] if x not in drawn] if is_first else []
    for result in sorted([id, *without_box]):
        yield from _name(recording, result)


def _name(recording: Recording, id: int) -> Iterator[str]:
    """None if steps write out its elements, and otherwise one."""
    if (written := literal(recording, id)) is None:
        producer = recording.values[id].producer
        module = None if producer is None else module_around(recording.nodes[producer])
        yield name_of(recording, id, module)
    elif recording.values[id].shape:  # A scalar's box has its number already.
        yield written
