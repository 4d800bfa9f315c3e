"""Turns an outline into the boxes that a person expects to see.

The work done in Python grows with the boxes, and not with the ops that are folded into them.
"""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.labels import gives_by_products, label_of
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
MAX_OPS_NAMED = 3
MEMBERS_PER_ITEM = 4
# How many levels under the boxes in sight come before any that is deeper.
FIRST_LEVELS = 2
LOOP = "loop"


def fold(
    recording: Recording, outline: Outline, opened: Mapping[str, int], page: int, ahead: int = 0
) -> list[Box]:
    """The boxes in sight when the `opened` groups show those steps, each after its parent.

    Other groups get their parts too, while there are at most `ahead` items: the first two levels,
    and then the largest groups, which are a model's blocks.
    """
    if page < 2:
        raise ValueError(f"a page holds at least 2 boxes, not {page}")
    folder = _Folder(recording, outline)
    queue: list[tuple[tuple[int, int, int, int], int, Item, Box | None]] = []
    made: list[tuple[Item, Box]] = []

    def enqueue(items: list[Item], parent: Box | None, level: int) -> None:
        for x in items:
            is_open = level == 0 and (outline.key(x) in opened or x.kind == "pages")
            # Masks and initialisers wait for the first levels of everything else.
            stage = FIRST_LEVELS if x.run in ("aside", "initialisers") else level
            stage = -1 if is_open else stage if level < FIRST_LEVELS else FIRST_LEVELS + 1
            rank = stage, (x.start - x.stop) // x.count * (x.run is None), x.start, x.depth
            heapq.heappush(queue, (rank, level, x, parent))

    enqueue(outline.roots(page), None, 0)
    while queue:
        _, level, item, parent = heapq.heappop(queue)
        made.append((item, box := folder.box_of(item, parent)))
        asked, room = box.id in opened or item.kind == "pages", ahead - len(made) - len(queue)
        if item.kind not in ("op", "rest") and (asked or room > 0):
            last = item.count - 1
            step = max(0, min(opened.get(box.id, last if item.kind == "pages" else 0), last))
            children = outline.children(item, step, page)
            if not asked:
                if len(children) > room or (extra := folder.members_in(children, box)) > room:
                    continue
                ahead -= extra
                folder.sent_ahead.add(box.id)
            box.step = step
            enqueue(children, box, level + (not asked))
    return folder.connect(sorted(made, key=lambda pair: (pair[0].start, pair[0].depth)))


class _Folder:
    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.recording, self.outline, self.table = recording, outline, outline.table
        self.leaves = Leaves(recording, outline)
        self.boxes: dict[str, Box] = {}
        self.sent_ahead: set[str] = set()  # The closed groups whose parts have boxes.
        self.split_results: dict[int, str] = {}  # by value, if its op has a box for each result
        # The boxes that have no parts, in order, and the position where each starts.
        self.ends: list[str] = []
        self.starts = np.zeros(0, int)

    def box_of(self, item: Item, parent: Box | None) -> Box:
        box = Box(self.outline.key(item), item.kind, "", parent, item)
        blocks = self.blocks_in(item)
        is_blocks = item.kind == "rest" and parent and parent.label not in (LOOP, "pages")
        is_call = item.kind in ("composed", "run") or bool(blocks or is_blocks)
        results = self.results_of(item, is_call)
        box.results, box.result_count = results[-MAX_RESULTS:].tolist(), len(results)
        position = item.stop - 1
        if box.results:
            box.value = box.gradient = self.recording.values[box.results[-1]]
            position = int(self.outline.maker[box.value.id])
        box.node = self.recording.nodes[int(self.outline.nodes[position])]
        box.label, box.site = label_of(box.node.op), box.node.site
        if item.kind == "composed":
            box.label = self.table.labels[self.table.scope_label[item.scope]]
            box.site = self.outline.site_of(item)
        elif item.kind == "rest" and parent and parent.item:
            when = "earlier" if item.start == parent.item.start else "later"
            noun = "page" if parent.kind == "pages" else "step" if parent.label == LOOP else "block"
            box.label = f"{item.count:,} {when} {noun}{'s' * (item.count > 1)}"
        elif item.kind == "repeat":
            box.label = blocks or LOOP
        elif item.kind == "run":
            box.label = self.label_of_run(item)
        elif item.kind == "pages":
            box.label = "pages"
        if item.kind not in ("rest", "pages") and box.label != "initialisers":
            is_layer = blocks is not None or self.outline.path_of(item)
            # A library calls every layer's result the same, and the layer's own name says more.
            assigned = None if is_layer and box.site.library else self.name_at(position, item)
            box.name = assigned or (box.value.name if box.value else None)
        if item.kind == "run" and item.run == "aside" and box.name:
            box.label = f"{item.stop - item.start:,} ops"  # Its name says what they are for.
        held = self.leaves.parameters.of(item)
        box.holds, box.parameters = [f"value{id}" for id in held.shown], held.elements
        return box

    def members_in(self, items: list[Item], parent: Box) -> int:
        """The room that the members of their shared leaves take, counted in items."""
        shared = (leaf for item in items for leaf in self.leaves.of(item, parent))
        return sum(len(leaf.members) for leaf in shared) // MEMBERS_PER_ITEM

    def label_of_run(self, item: Item) -> str:
        if item.run == "initialisers":
            return item.run
        ops = self.table.op[self.outline.nodes[item.start : item.stop]].tolist()
        labels = [label_of(self.table.ops[op]) for op in ops]
        return ", ".join(labels if len(labels) <= MAX_OPS_NAMED else [labels[0], "…", labels[-1]])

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
        if item.kind == "run" and scope != item.scope:  # It ends with a composed op.
            while table.scope_parent[scope] != item.scope:
                scope = table.scope_parent[scope]
            site = table.scope_site[scope]
        outer = scope if item.kind == "composed" else item.scope
        if outer >= 0 and table.scope_site[outer] == site:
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
        for item, box in made:
            # Its parts would bring all of their leaves into sight, even while they are folded.
            if box.id in self.sent_ahead:
                own = self.leaves.of(item, box)
                if any(x.members for x in own):
                    box.inputs = [self.add_leaf(x, item, box, users[x.id]).id for x in own]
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
            part = replace(box, id=f"{box.id}[{i}]", result_count=1)
            if i or not gives_by_products(box.node.op):
                part.label = f"{box.label}[{i}]"
            part.value, part.gradient, part.results = value, value, [value.id]
            is_named = len(names) == len(outputs) or (part.label == box.label and box.name)
            part.name = names[i] if is_named else value.name
            self.split_results[value.id] = part.id
            parts.append(part)
        return parts

    def add_leaf(self, leaf: Box, item: Item, user: Box, users: int) -> Box:
        """Puts a leaf where it belongs, unless an earlier user has done so."""
        value = leaf.value
        if value is None:
            leaf.parent = user.parent
        elif leaf.id in user.holds:
            pass  # It is drawn inside each box that uses it.
        elif (
            item.run == "initialisers"
            or self.leaves.parameters.is_random_state[value.id]
            or (leaf.kind == "constant" and value.shape == () and not value.name)
        ):
            # Like a number, it belongs with the op that uses it, even inside a composed op.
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
