"""The tensors that come into a box from outside the drawn ops."""

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.graph.boxes import Box, BoxKind
from workbench._analysis.graph.outline import Item, Outline
from workbench._analysis.graph.parameters import Parameters
from workbench._recording.recording import Recording
from workbench._recording.rows import Node, Value

# When a box has more leaves than this, those of a kind share a box, unless they are only a few.
MAX_LEAVES, FEW_LEAVES = 10, 4
FEW_UPDATED = 2
MAX_MEMBERS = 32
# How many values are looked at one by one.
MAX_CANDIDATES = 64
NUMBER_BYTES = 8


class Leaves:
    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.recording, self.outline, self.table = recording, outline, outline.table
        self.parameters = Parameters(recording, outline)

    def of(self, item: Item, box: Box) -> list[Box]:
        """A box for each, in no group as yet. One that several share has `members` and no value."""
        values = self.outline.inputs_of(item)
        values = values[self.outline.maker[values] < 0]
        if item.kind == "op" and len(values) <= MAX_LEAVES:
            return [self.leaf(id) for id in dict.fromkeys(values.tolist())]
        if item.run == "initialisers" and item.kind != "op":
            return []  # What they fill is drawn inside them.
        held = self.parameters.of(item)
        values = values[~np.isin(self.outline.origin[values], held.variables)]
        if item.kind != "op":
            values = values[~self.parameters.is_random_state[values]]
        kinds = self.by_kind(values, item, box)
        is_crowded = sum(map(len, kinds)) > MAX_LEAVES
        few = 1 if item.kind == "rest" else FEW_LEAVES
        if self.updates_a_model(item):
            is_crowded, few = True, min(few, FEW_UPDATED)
        leaves = [self.leaf(id) for id in held.shown]
        for number, ids in enumerate(kinds):
            if is_crowded and len(ids) > few:
                members = [self.leaf(id) for id in ids[:MAX_MEMBERS].tolist()]
                shared = Box(f"more{number}-{box.id}", "more", f"{len(ids):,} {_noun(members[0])}s")
                shared.members, shared.member_count = members, len(ids)
                leaves.append(shared)
            else:
                leaves += map(self.leaf, ids.tolist())
        return leaves

    def updates_a_model(self, item: Item) -> bool:
        """Whether it is an optimiser's step, whose variables are in their modules' boxes too."""
        nodes = self.outline.nodes[item.start : item.stop]
        is_step = item.kind == "composed" and self.table.update[nodes].all()
        return bool(is_step and self.outline.in_module.any())

    def by_kind(self, values: NDArray[np.int32], item: Item, box: Box) -> list[NDArray[np.int32]]:
        """The data, the variables and the derivatives, each once and in order of use."""
        outline = self.outline
        if item.kind != "op":  # A derivative that a group works out itself is no input to it.
            producers = self.table.producer[values]
            hosts = np.where(producers >= 0, outline.position[outline.host[producers]], -1)
            values = values[(hosts < item.start) | (hosts >= item.stop)]
        # A variable that a loop updates is drawn once, with the value that it began with.
        _, firsts, uses = np.unique(outline.origin[values], return_index=True, return_counts=True)
        order = firsts.argsort()
        values, uses = values[firsts[order]], uses[order]
        is_variable = outline.origin[values] != values
        is_data = self.table.producer[values] < 0
        data = values[is_data]
        if item.kind != "op":
            if len(data) > MAX_CANDIDATES:  # Most likely, a loop has a number in it.
                data = data[(uses[is_data] > 1) | (self.table.nbytes[data] > NUMBER_BYTES)]
            candidates = [self.recording.values[id] for id in data[:MAX_CANDIDATES].tolist()]
            inside = [i for i, x in enumerate(candidates) if self.is_inside(x, item, box)]
            data = data[:0] if len(inside) == len(candidates) else np.delete(data, inside)
        return [data, values[is_variable], values[~is_variable & ~is_data]]

    def is_inside(self, value: Value, item: Item, box: Box) -> bool:
        """Whether a value is a constant that belongs among the parts of a closed group."""
        if value.role != "constant" or value.name:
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

    def leaf(self, id: int) -> Box:
        """The box for a value whose maker, if it has one, is not drawn."""
        value = self.recording.values[id]
        kind: BoxKind = "watched" if value.role == "watched" else "constant"
        box = Box(f"value{id}", kind, value.name or kind, value=value, gradient=value)
        if value.producer is not None:
            box.node = node = self.recording.nodes[value.producer]
            box.site = node.site
            if self.outline.is_read[node.index]:
                box.gradient = self.recording.values[node.inputs[0]]
                box.kind, box.label = "variable", box.gradient.name or "variable"
            else:
                box.kind = "derivative"
                variable = self.variable_of(value, node)
                box.label = value.name or (f"gradient of {variable}" if variable else _noun(box))
        return box

    def variable_of(self, gradient: Value, backward: Node) -> str | None:
        """The name of the variable that a gradient is for, if it can be for nothing else."""
        nodes, values = self.recording.nodes, self.recording.values
        if backward.forward is None and backward.inputs:  # A sum over reads: ask its last term.
            producer = values[backward.inputs[-1]].producer
            backward = backward if producer is None else nodes[producer]
        if backward.forward is None or backward.for_tangent:
            return None
        inputs = [values[id] for id in nodes[backward.forward].inputs[:MAX_LEAVES]]
        fitting = {
            int(self.outline.origin[x.id])
            for x in inputs
            if x.shape == gradient.shape and x.has_gradient
        }
        source = values[fitting.pop()] if len(fitting) == 1 else None
        return source.name if source and source.role == "variable" else None

    def loss_of(self, backward: Node) -> int | None:
        """The value that was being differentiated when a backward op ran."""
        outline, table = self.outline, self.table
        number = outline.pass_starts.searchsorted(backward.index, "right") - 1
        if number < 0 or outline.position[node := outline.host[outline.pass_starts[number]]] < 0:
            return None
        # The last ops of a loss may pass its gradient on with no op of their own, as `+` does.
        loss = None
        for _ in range(MAX_CANDIDATES):
            outputs = table.outputs[table.output_starts[node] : table.output_starts[node + 1]]
            candidates = outputs[-MAX_LEAVES:].tolist()
            reached = [x for x in candidates if self.recording.values[x].has_gradient]
            if not reached or node > backward.index:
                break
            if (user := outline.last_user[loss := reached[-1]]) < 0:
                break
            node = outline.nodes[user]
        return loss


def _noun(leaf: Box) -> str:
    if leaf.kind == "derivative" and leaf.node:
        return "tangent" if leaf.node.for_tangent else "gradient"
    return "variable" if leaf.kind == "variable" else "tensor"
