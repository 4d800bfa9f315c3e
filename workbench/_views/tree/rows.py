"""A row for every node of a tree, all made at once, so that they are of one moment."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np

from workbench._analysis.tree import contents, numbers
from workbench._analysis.tree.parts import ArrayFacts, Role
from workbench._analysis.tree.texts import MAX_LENGTH, short_repr
from workbench._analysis.tree.walk import Node, walk
from workbench._base.formats import brief
from workbench._views.base.protocol import bounded, one_line
from workbench._views.tree.leaves import Reading, read_all
from workbench._views.tree.schema import Gradient, Nonfinite, Row, Side, Totals

MAX_ARRAYS_READ = 4000
MAX_DEVICES = 8


@dataclass(eq=False)
class Table:
    """All that the kernel remembers of a tree. It keeps none of the tree's objects alive."""

    rows: list[Row] = field(default_factory=list)
    children: dict[int, list[int]] = field(default_factory=dict)
    readings: dict[tuple[int, Side], Reading] = field(default_factory=dict)


class _Leaf(NamedTuple):
    """An array or a plain value, under the first of its paths."""

    node: Node
    facts: ArrayFacts | None
    nonfinite: Nonfinite
    gradient: Reading | None = None
    unread: int = 0


_Leaves = Mapping[Hashable, _Leaf]  # By identity, so that tied arrays count once.


class TableBuilder:
    def __init__(self, container: object) -> None:
        self.table = Table()
        root = walk(container)
        arrays = {facts.identity: facts.array for facts in root.arrays() if facts.has_elements}
        readings, self.holds = read_all(islice(arrays.values(), MAX_ARRAYS_READ))
        self._readings = dict(zip(arrays, readings, strict=False))
        self._firsts: dict[Hashable, _Leaf] = {}
        self.totals = _totals(self._add(root).values())
        for row in self.table.rows:
            if "device" in row and row["device"] == self.totals["devices"][0]:
                del row["device"]

    def _add(self, node: Node) -> _Leaves:
        row: Row = {"id": len(self.table.rows), "name": _cut(node.part.name), "kind": "value"}
        self.table.rows.append(row)
        if node.is_group:
            return self._fill_group(row, node)
        if node.facts:
            return self._fill_array(row, node, node.facts)
        if outer := node.outer_self():
            row["text"] = _cut(f"refers back to {outer.path or 'the top'}")
            return {}
        row["text"] = _cut(short_repr(node.part.item))
        if (array := numbers.as_array([node.part.item])) is None:
            return {}
        nonfinite = _nonfinite(np.isnan(array).sum(), np.isinf(array).sum())
        _fill(row, **nonfinite)
        return {node: _Leaf(node, None, nonfinite)}

    def _fill_array(self, row: Row, node: Node, facts: ArrayFacts) -> _Leaves:
        value, gradient = self._reading(facts), None
        self.table.readings[row["id"], "value"] = value
        if facts.gradient is not None:
            gradient = self._reading(facts.gradient)
            self.table.readings[row["id"], "gradient"] = gradient
        unread = facts.has_elements and any(x and not x.found for x in (value, gradient))
        leaf = _Leaf(node, facts, _nonfinite_in(value), gradient, int(unread))
        first = self._firsts.setdefault(facts.identity, leaf)
        _fill(
            row,
            kind="array",
            type=facts.array is not node.part.item and _cut(type(node.part.item).__name__),
            text=value.text and _cut(value.text),
            dtype=_cut(facts.dtype),
            device=_device(facts),
            role=facts.role,
            tied=first is not leaf and _cut(first.node.path),
            statistics=value.statistics,
            thumbnail=value.thumbnail,
            gradient=gradient and _gradient([gradient], with_thumbnail=True),
            unread=leaf.unread,
            opens=value.reference is not None,
            **leaf.nonfinite,
        )
        if facts.shape is not None:
            row["shape"], row["count"] = facts.shape, facts.size
        return {facts.identity: leaf}

    def _reading(self, facts: ArrayFacts) -> Reading:
        if not facts.has_elements:
            return Reading(text="uninitialised" if facts.shape is None else "no data")
        unread = Reading(text=f"past the first {MAX_ARRAYS_READ:,} tensors")
        return self._readings.get(facts.identity, unread)

    def _fill_group(self, row: Row, node: Node) -> _Leaves:
        leaves: dict[Hashable, _Leaf] = {}
        if node.omitted:
            leaves[node] = _Leaf(node, None, {}, unread=node.omitted)
        ids = self.table.children[row["id"]] = []
        for child in node.children:
            ids.append(len(self.table.rows))
            for identity, leaf in self._add(child).items():
                leaves.setdefault(identity, leaf)
        node.children.clear()  # With no cycle, the user's objects are let go at once.
        arrays = [leaf.facts for leaf in leaves.values() if leaf.facts]
        counted = [facts for facts in arrays if facts.role != "buffer"]
        item = node.part.item
        _fill(
            row,
            kind="group",
            type=not isinstance(item, contents.Prefix) and _cut(type(item).__name__),
            text=contents.is_module(item) and _settings(item),
            children=len(ids),
            omitted=node.omitted,
            count=sum(facts.size for facts in counted),
            role={facts.role for facts in counted} == {"frozen"} and "frozen",
            tied=self._tied_to(leaves),
            gradient=_gradient([leaf.gradient for leaf in leaves.values() if leaf.gradient]),
            unread=sum(leaf.unread for leaf in leaves.values()),
            **_summed(leaf.nonfinite for leaf in leaves.values()),
        )
        return leaves

    def _tied_to(self, leaves: _Leaves) -> str | None:
        """Where a group's arrays first appear, if none of them does in the group itself."""
        pairs = [(leaf, self._firsts[key]) for key, leaf in leaves.items() if leaf.facts]
        if not pairs or any(leaf is first for leaf, first in pairs):
            return None
        levels = zip(*(first.node.path.split(".") for _, first in pairs), strict=False)
        common = takewhile(lambda names: len(set(names)) == 1, levels)
        return _cut(".".join(names[0] for names in common)) or "earlier rows"


def _fill(row: Any, **fields: object) -> None:
    """Leaves out what is empty, to keep snapshots small."""
    row.update((name, value) for name, value in fields.items() if value)


def _cut(text: str) -> str:
    return bounded(one_line(text[: 4 * MAX_LENGTH], MAX_LENGTH), 2 * MAX_LENGTH)


def _device(facts: ArrayFacts) -> str:
    """Other libraries call our first CPU just that."""
    return "cpu" if facts.device == "cpu:0" else _cut(facts.device)


def _settings(module: Any) -> str:
    try:
        return _cut(module.extra_repr())
    except Exception:  # It is the user's code, and only a caption.
        return ""


def _nonfinite(nans: int, infs: int) -> Nonfinite:
    made = Nonfinite()
    _fill(made, nans=int(nans), infs=int(infs))
    return made


def _nonfinite_in(reading: Reading) -> Nonfinite:
    return _nonfinite(reading.found.nans, reading.found.infs) if reading.found else {}


def _summed(counts: Iterable[Nonfinite]) -> Nonfinite:
    found = [each for each in counts if each]
    return _nonfinite(sum(x.get("nans", 0) for x in found), sum(x.get("infs", 0) for x in found))


def _gradient(readings: list[Reading], with_thumbnail: bool = False) -> Gradient:
    made = Gradient()
    if readings := [reading for reading in readings if reading.found]:
        _fill(
            made,
            norm=brief(math.hypot(*(reading.norm for reading in readings))),
            thumbnail=with_thumbnail and readings[0].thumbnail,
            **_summed(map(_nonfinite_in, readings)),
        )
    return made


def _totals(leaves: Iterable[_Leaf]) -> Totals:
    arrays = [leaf.facts for leaf in leaves if leaf.facts]
    elements: Counter[Role | None] = Counter()
    for facts in arrays:
        elements[facts.role] += facts.size
    devices = Counter(map(_device, arrays))
    return {
        "arrays": len(arrays),
        "nbytes": sum(facts.size * facts.itemsize for facts in arrays),
        "elements": {role: count for role, count in elements.items() if role},
        "others": elements[None],
        "devices": [device for device, _ in devices.most_common(MAX_DEVICES)],
    }
