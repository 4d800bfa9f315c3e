"""Turns an outline into the boxes that a person expects to see. Internal.

The work done in Python grows with the boxes, and not with the ops that are folded into them.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from workbench._recording import Node, Recording, Value
from workbench._sites import Site
from workbench.analysis.outline import Item, Outline

# An input with more users, such as a weight in a loop, is drawn beside each to spare long edges.
MOST_USERS = 8
# Of more tensors from outside than this, a few are drawn and the others share a box.
MOST_LEAVES, FEW_LEAVES = 12, 4
# More results of one op than this share a box too.
MOST_RESULTS = 8
MOST_UNUSED_RESULTS = 4
# How many of a box's inputs are looked at one by one.
MOST_CANDIDATES = 64
NUMBER_BYTES = 8


@dataclass
class Box:
    """An item of the outline, or a leaf: a tensor that comes in from outside."""

    id: str
    kind: str
    label: str
    parent: "Box | None" = field(default=None, repr=False)
    item: Item | None = None
    value: Value | None = None
    """What the box holds: of several results, the last. An op that failed has none."""
    gradient: Value | None = None
    """What its gradient is filed under: `value`, or for a variable the sum over its reads."""
    node: Node | None = None
    """The node that made the value, or that failed."""
    site: Site | None = None
    name: str | None = None
    """What the user's code calls the value."""
    step: int | None = None
    """For a group whose parts have boxes: which iteration or page they are of."""
    inputs: list[str] = field(default_factory=list)
    """Empty if its parts have boxes, since then those have the edges."""
    results: list[int] = field(default_factory=list)
    """The last few values that it gives, of `result_count`."""
    result_count: int = 1

    def around(self) -> Iterator["Box"]:
        box = self
        while box.parent is not None:
            yield (box := box.parent)


def fold(
    recording: Recording, outline: Outline, opened: Mapping[str, int], page: int, ahead: int = 0
) -> list[Box]:
    """The boxes in sight when the `opened` groups show those steps, each after its parent.

    Other groups get their parts too, the outermost first, while there are at most `ahead` items.
    """
    folder = _Folder(recording, outline)
    queue = deque[tuple[Item, Box | None]]((item, None) for item in outline.roots(page))
    made: list[tuple[Item, Box]] = []
    while queue:
        item, parent = queue.popleft()
        made.append((item, box := folder.box_of(item, parent)))
        asked, room = box.id in opened or item.kind == "pages", ahead - len(made) - len(queue)
        if item.kind not in ("op", "rest") and (asked or room > 0):
            last = item.count - 1
            step = max(0, min(opened.get(box.id, last if item.kind == "pages" else 0), last))
            children = outline.children(item, step, page)
            # The parts would bring all of their leaves into sight, even while they are folded.
            if asked or (len(children) <= room and not folder.leaves_of(item, box)[1]):
                box.step = step
                queue.extend((child, box) for child in children)
    return folder.connect(sorted(made, key=lambda pair: (pair[0].start, pair[0].depth)))


class _Folder:
    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.recording, self.outline, self.table = recording, outline, outline.table
        self.boxes: dict[str, Box] = {}
        self.split_results: dict[int, str] = {}  # by value, if its op has a box for each result
        # The boxes that have no parts, in order, and the position where each starts.
        self.ends: list[str] = []
        self.starts = np.zeros(0, int)

    def box_of(self, item: Item, parent: Box | None) -> Box:
        box = Box(self.outline.key(item), item.kind, "", parent, item)
        results = self.outline.results_of(item)
        box.results, box.result_count = results[-MOST_RESULTS:].tolist(), len(results)
        position = item.stop - 1
        if box.results:
            box.value = box.gradient = self.recording.values[box.results[-1]]
            position = int(self.outline.maker[box.value.id])
        box.node = self.recording.nodes[int(self.outline.nodes[position])]
        box.label, box.site = box.node.op, box.node.site
        if item.kind == "composed":
            box.label = self.table.labels[self.table.scope_label[item.scope]]
            box.site = self.table.sites[self.table.scope_site[item.scope]]
        elif item.kind == "rest" and parent and parent.item:
            when = "earlier" if item.start == parent.item.start else "later"
            noun = "page" if parent.kind == "pages" else "step"
            box.label = f"{item.count:,} {when} {noun}{'s' * (item.count > 1)}"
        elif item.kind != "op":
            box.label = "loop" if item.kind == "repeat" else "pages"
        if item.kind not in ("rest", "pages"):
            box.name = self.name_at(position, item) or (box.value.name if box.value else None)
        return box

    def name_at(self, position: int, item: Item) -> str | None:
        """What the user's line assigns, if the op at this position ends that call within `item`."""
        table, nodes = self.table, self.outline.nodes
        node = nodes[position]
        if table.backward[node] or table.for_tangent[node]:
            return None
        site, scope = table.site[node], table.scope[node]
        if item.kind == "composed" and table.sites[table.scope_site[item.scope]].assigns:
            site, scope = table.scope_site[item.scope], table.scope_parent[item.scope]
        if item.kind in ("op", "composed") and scope >= 0 and table.scope_site[scope] == site:
            return None  # It is a part of a composed op, which has the name.
        if item.kind == "op" and position + 1 < len(nodes):
            after = nodes[position + 1]
            if table.site[after] == site and table.op[after] != table.op[node]:
                return None  # It prepares an operand, as an implicit cast does.
        return table.sites[int(site)].assigns

    def connect(self, made: list[tuple[Item, Box]]) -> list[Box]:
        """Adds the leaves and the edges of the boxes that have no parts."""
        ends = [(item, box) for item, box in made if box.step is None]
        self.starts, self.ends = np.array([x.start for x, _ in ends]), [box.id for _, box in ends]
        leaves = {box.id: self.leaves_of(item, box) for item, box in ends}
        pairs = {(x.id, _outermost(box).id) for _, box in ends for x in leaves[box.id][0]}
        users = Counter(value for value, _ in pairs)
        for item, box in made:
            if box.step is None:
                drawn, more = leaves[box.id]
                sources = {x.id: self.add_leaf(x, box, users[x.id] > MOST_USERS) for x in drawn}
                box.inputs = self.inputs_of(item, sources)
                if more:
                    others = Box(f"more-{box.id}", "more", f"{more:,} more inputs", box.parent)
                    box.inputs.append(self.boxes.setdefault(others.id, others).id)
            self.boxes |= {part.id: part for part in self.split(box)}
        return list(self.boxes.values())

    def inputs_of(self, item: Item, leaves: dict[int, str]) -> list[str]:
        """An op lists the box of each operand. A group, or an op with many, lists each box once."""
        values = self.outline.inputs_of(item)
        in_full = item.kind == "op" and len(values) <= MOST_LEAVES
        made = values[self.outline.maker[values] >= 0]
        owners = self.starts.searchsorted(self.outline.maker[made], "right") - 1
        if not in_full:
            wanted = np.isin(made, list(self.split_results))
            wanted[np.unique(owners, return_index=True)[1]] = True
            made, owners = made[wanted], owners[wanted]
        sources = leaves | {
            value: self.split_results.get(value, self.ends[owner])
            for value, owner in zip(made.tolist(), owners.tolist(), strict=True)
        }
        if in_full:
            return [sources[value] for value in values.tolist()]
        return list(dict.fromkeys(sources.values()))

    def split(self, box: Box) -> list[Box]:
        """For an op with several results, a box for each in use, or else for the first few."""
        if box.kind != "op" or box.node is None or len(outputs := box.node.outputs) < 2:
            return [box]
        used = np.flatnonzero(self.outline.last_user[list(outputs)] >= 0).tolist()
        if len(used) > MOST_RESULTS:
            return [box]
        names = (box.name or "").split(", ")
        parts = []
        for i in used or range(min(len(outputs), MOST_UNUSED_RESULTS)):
            value = self.recording.values[outputs[i]]
            part = replace(box, id=f"{box.id}[{i}]", label=f"{box.label}[{i}]", result_count=1)
            part.value, part.gradient, part.results = value, value, [value.id]
            part.name = names[i] if len(names) == len(outputs) else value.name
            self.split_results[value.id] = part.id
            parts.append(part)
        return parts

    def leaves_of(self, item: Item, box: Box) -> tuple[list[Value], int]:
        """The tensors from outside that are drawn for a box, and how many more there are."""
        outline, values = self.outline, self.outline.inputs_of(item)
        values = values[outline.maker[values] < 0]
        if item.kind == "op" and len(values) <= MOST_LEAVES:
            return [self.recording.values[id] for id in dict.fromkeys(values.tolist())], 0
        if item.kind != "op":  # A derivative that a group works out itself is no input to it.
            producers = self.table.producer[values]
            hosts = np.where(producers >= 0, outline.position[outline.host[producers]], -1)
            values = values[(hosts < item.start) | (hosts >= item.stop)]
        # A variable that a loop updates is drawn once, with the value that it began with.
        _, firsts, uses = np.unique(outline.origin[values], return_index=True, return_counts=True)
        values = values[firsts]
        is_variable = outline.origin[values] != values
        order = np.lexsort((firsts, uses == 1, ~is_variable))
        if len(order) > MOST_CANDIDATES:  # Most likely, a loop has a number in it.
            large = self.table.nbytes[values] > NUMBER_BYTES
            order = order[(is_variable | (uses > 1) | large | (item.kind == "op"))[order]]
        candidates = [self.recording.values[id] for id in values[order[:MOST_CANDIDATES]].tolist()]
        drawn = [x for x in candidates if item.kind == "op" or not self.is_inside(x, item, box)]
        if not drawn or len(drawn) + len(order[MOST_CANDIDATES:]) <= MOST_LEAVES:
            return drawn, 0
        shown = 0 if item.kind == "rest" else FEW_LEAVES
        return drawn[:shown], len(drawn) - shown + len(order[MOST_CANDIDATES:])

    def is_inside(self, value: Value, item: Item, box: Box) -> bool:
        """Whether a value is a constant that belongs among the parts of a closed group."""
        if value.role != "constant" or value.producer is not None or value.name:
            return False
        if value.shape == ():
            return True
        if value.scope is None or self.home_of(value, box) is not None:
            return False
        scopes = self.table.scope[self.outline.nodes[item.start : item.stop]]
        ids = self.table.scope_id[scopes[scopes >= 0]]
        own = self.table.scope_id[item.scope] if item.kind == "composed" else None
        return value.scope == own or bool(len(ids) and ids.min() <= value.scope <= ids.max())

    def home_of(self, value: Value, user: Box) -> Box | None:
        """The scope around a box that a constant was made in."""
        scopes = ((box, box.item) for box in user.around() if box.kind == "composed")
        ids = self.table.scope_id
        return next((box for box, item in scopes if item and ids[item.scope] == value.scope), None)

    def add_leaf(self, value: Value, user: Box, popular: bool) -> str:
        leaf = self.leaf(value)
        if leaf.kind == "constant" and value.shape == () and not value.name:
            # A number belongs with the op that uses it, even inside a composed op.
            leaf.id, leaf.parent = f"{leaf.id}-{user.id}", user.parent
        elif leaf.kind == "constant" and (home := self.home_of(value, user)):
            leaf.parent = home
        elif popular and leaf.id not in self.boxes:
            beside = _outermost(user)
            leaf.id, leaf.parent = f"{leaf.id}-{beside.id}", beside.parent
        return self.boxes.setdefault(leaf.id, leaf).id

    def leaf(self, value: Value) -> Box:
        """The box for a value whose maker, if it has one, is not drawn."""
        kind = "watched" if value.role == "watched" else "constant"
        box = Box(f"value{value.id}", kind, value.name or kind, value=value, gradient=value)
        if value.producer is not None:
            box.node = node = self.recording.nodes[value.producer]
            box.site = node.site
            if node.op == "read":
                box.gradient = self.recording.values[node.inputs[0]]
                box.kind, box.label = "variable", box.gradient.name or "variable"
            else:
                box.kind = "derivative"
                box.label = value.name or ("tangent" if node.for_tangent else "gradient")
        return box


def _outermost(box: Box) -> Box:
    """The box that stands for this one when all is folded. Pages are always open."""
    return [box, *(outer for outer in box.around() if outer.kind != "pages")][-1]
