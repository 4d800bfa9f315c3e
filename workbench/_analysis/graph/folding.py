"""Turns an outline into the boxes that a person expects to see.

The work done in Python grows with the boxes, and not with the ops that are folded into them.
"""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.blocks import label_of_blocks
from workbench._analysis.graph.boxes import Box
from workbench._analysis.graph.leaves import MAX_LEAVES, Leaves
from workbench._analysis.graph.outline import Item, Outline
from workbench._recording.recording import Recording

# An input with more users, such as a weight in a loop, is drawn beside each to spare long edges.
MAX_USERS = 8
# More results of one op than this share a box.
MAX_RESULTS = 8
MAX_UNUSED_RESULTS = 4
LOOP = "loop"


def fold(
    recording: Recording, outline: Outline, opened: Mapping[str, int], page: int, ahead: int = 0
) -> list[Box]:
    """The boxes in sight when the `opened` groups show those steps, each after its parent.

    Other groups get their parts too, the outermost first, while there are at most `ahead` items.
    """
    if page < 2:
        raise ValueError(f"a page holds at least 2 boxes, not {page}")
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
            if asked or (
                len(children) <= room and not any(x.members for x in folder.leaves.of(item, box))
            ):
                box.step = step
                queue.extend((child, box) for child in children)
    return folder.connect(sorted(made, key=lambda pair: (pair[0].start, pair[0].depth)))


class _Folder:
    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.recording, self.outline, self.table = recording, outline, outline.table
        self.leaves = Leaves(recording, outline)
        self.boxes: dict[str, Box] = {}
        self.split_results: dict[int, str] = {}  # by value, if its op has a box for each result
        # The boxes that have no parts, in order, and the position where each starts.
        self.ends: list[str] = []
        self.starts = np.zeros(0, int)

    def box_of(self, item: Item, parent: Box | None) -> Box:
        box = Box(self.outline.key(item), item.kind, "", parent, item)
        blocks = self.blocks_in(item)
        results = self.results_of(item, is_call=item.kind == "composed" or blocks is not None)
        box.results, box.result_count = results[-MAX_RESULTS:].tolist(), len(results)
        position = item.stop - 1
        if box.results:
            box.value = box.gradient = self.recording.values[box.results[-1]]
            position = int(self.outline.maker[box.value.id])
        box.node = self.recording.nodes[int(self.outline.nodes[position])]
        box.label, box.site = box.node.op, box.node.site
        if item.kind == "composed":
            box.label = self.table.labels[self.table.scope_label[item.scope]]
            box.site = self.outline.site_of(item)
        elif item.kind == "rest" and parent and parent.item:
            when = "earlier" if item.start == parent.item.start else "later"
            noun = "page" if parent.kind == "pages" else "step" if parent.label == LOOP else "block"
            box.label = f"{item.count:,} {when} {noun}{'s' * (item.count > 1)}"
        elif item.kind == "repeat":
            box.label = blocks or LOOP
        elif item.kind == "pages":
            box.label = "pages"
        if item.kind not in ("rest", "pages"):
            box.name = self.name_at(position, item) or (box.value.name if box.value else None)
        return box

    def blocks_in(self, item: Item) -> str | None:
        """The label of a repeat whose steps are a model's blocks."""
        if item.kind != "repeat":
            return None
        return label_of_blocks(*(self.outline.labels_in(item, x) for x in (0, item.count - 1)))

    def results_of(self, item: Item, is_call: bool) -> NDArray[np.int32]:
        """A call's by-products, such as running statistics, count only if it gives nothing else."""
        results = self.outline.results_of(item)
        if not is_call or len(results) < 2:
            return results
        wanted = self.outline.last_user[results] >= 0
        for i in np.flatnonzero(~wanted)[-MAX_RESULTS:].tolist():
            value = self.recording.values[int(results[i])]
            wanted[i] = value.name is not None or value.has_gradient
        if not wanted.any():
            wanted = np.isin(results, self.returned)
        return results[wanted] if wanted.any() else results

    @cached_property
    def returned(self) -> list[int]:
        """The first result of each call of a module."""
        return [x.value for x in self.recording.module_results() if x.value is not None]

    def name_at(self, position: int, item: Item) -> str | None:
        """What the user's line assigns, if the op at this position ends that call within `item`."""
        table, nodes = self.table, self.outline.nodes
        node = nodes[position]
        if table.backward[node] or table.for_tangent[node]:
            return None
        site, scope = table.site[node], table.scope[node]
        # What a library's module calls its own result would say nothing to its caller.
        is_librarys = self.outline.path_of(item) is not None and table.sites[int(site)].library
        if item.kind == "composed" and (self.outline.site_of(item).assigns or is_librarys):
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
        leaves = {box.id: self.leaves.of(item, box) for item, box in ends}
        pairs = {(x.id, box.outermost().id) for _, box in ends for x in leaves[box.id]}
        users = Counter(leaf for leaf, _ in pairs)
        for item, box in made:
            if box.step is None:
                own = [self.add_leaf(x, item, box, users[x.id]) for x in leaves[box.id]]
                box.inputs = self.inputs_of(item, {x.value.id: x.id for x in own if x.value})
                box.inputs += [x.id for x in own if x.members]
            self.boxes |= {part.id: part for part in self.split(box)}
        return list(self.boxes.values())

    def inputs_of(self, item: Item, leaves: dict[int, str]) -> list[str]:
        """An op lists the box of each operand. A group, or an op with many, lists each box once."""
        values = self.outline.inputs_of(item)
        in_full = item.kind == "op" and len(values) <= MAX_LEAVES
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
        if len(used) > MAX_RESULTS:
            return [box]
        # A loss is used only by its backward pass, and its op may give a by-product too.
        first_few = range(min(len(outputs), MAX_UNUSED_RESULTS))
        used = used or [i for i in first_few if self.recording.values[outputs[i]].has_gradient]
        names = (box.name or "").split(", ")
        parts = []
        for i in used or first_few:
            value = self.recording.values[outputs[i]]
            part = replace(box, id=f"{box.id}[{i}]", label=f"{box.label}[{i}]", result_count=1)
            part.value, part.gradient, part.results = value, value, [value.id]
            part.name = names[i] if len(names) == len(outputs) else value.name
            self.split_results[value.id] = part.id
            parts.append(part)
        return parts

    def add_leaf(self, leaf: Box, item: Item, user: Box, users: int) -> Box:
        """Puts a leaf where it belongs, unless an earlier user has done so."""
        value = leaf.value
        if value is None:
            leaf.parent = user.parent
        elif leaf.kind == "constant" and value.shape == () and not value.name:
            # A number belongs with the op that uses it, even inside a composed op.
            leaf.id, leaf.parent = f"{leaf.id}-{user.id}", user.parent
        elif leaf.kind == "constant" and (home := self.leaves.home_of(value, user)):
            leaf.parent = home
        elif users > MAX_USERS and leaf.id not in self.boxes:
            beside = user.outermost()
            leaf.id, leaf.parent = f"{leaf.id}-{beside.id}", beside.parent
        if leaf.id not in self.boxes and (loss := self.loss_of(leaf, item)):
            # A gradient follows from its loss, so the update comes after that and not beside it.
            leaf.inputs = [loss.id]
            if value is not None:
                shared = {outer.id for outer in loss.around()}
                leaf.parent = next((outer for outer in user.around() if outer.id in shared), None)
        return self.boxes.setdefault(leaf.id, leaf)

    def loss_of(self, leaf: Box, user: Item) -> Box | None:
        """For a gradient, the box of what was differentiated, if that comes before its user."""
        node = (leaf.members or [leaf])[0].node
        loss = self.leaves.loss_of(node) if node and node.phase == "backward" else None
        if loss is None or (position := self.outline.maker[loss]) >= user.start:
            return None
        owner = self.ends[self.starts.searchsorted(position, "right") - 1]
        return self.boxes.get(self.split_results.get(loss, owner))
