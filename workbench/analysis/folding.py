"""Turns a recording's nodes into the boxes that a person expects to see. Internal."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from workbench._recording import Node, Recording, Value
from workbench.analysis.tiles import brief

Kind = Literal["op", "composed", "variable", "watched", "constant", "earlier"]

# An input with more users, such as a weight in a loop, is drawn beside each to spare long edges.
MOST_USERS = 8
# An op with more inputs, such as a long concat, would otherwise fill the snapshot by itself.
MOST_INPUTS = 32
# So would the scopes of a deep recursion, or the results of an unstack that nothing uses.
MOST_DEPTH = 16
MOST_UNUSED_RESULTS = 4


@dataclass
class Box:
    """An op, a scope such as a composed op, or a tensor that comes in from outside."""

    id: str
    kind: Kind
    label: str
    value: Value
    """What the box holds."""
    gradient: Value
    """What its gradient is filed under: `value`, or for a variable the sum over its reads."""
    node: Node | None = None
    """The node that made the value."""
    parent: str | None = None
    """The composed op that the box is a part of."""
    seconds: float | None = None
    inputs: list[str] = field(default_factory=list)
    """Empty for a composed op: its parts have the edges."""
    results: list[str] = field(default_factory=list)
    """The parts of a composed op whose values it gives. It holds the last of them."""


def fold(recording: Recording, nodes: range) -> list[Box]:
    """The boxes of some consecutive nodes, each after its parent. No other node is walked."""
    # A read is drawn as its variable, where it is used.
    ops = [node for index in nodes if (node := recording.nodes[index]).op != "read"]
    folder = _Folder(recording, ops)
    for node in ops:
        folder.add_op(node)
    folder.add_results()
    return list(folder.boxes.values())


def _outermost(node: Node) -> str:
    """The id of the box that stands for a node when everything is folded."""
    return f"scope{node.scope[0].id}" if node.scope else f"op{node.index}"


class _Folder:
    def __init__(self, recording: Recording, ops: list[Node]) -> None:
        self.recording = recording
        self.boxes: dict[str, Box] = {}
        self.makers: dict[int, Box] = {}  # by value id
        self.users: defaultdict[int, set[str]] = defaultdict(set)  # by value id
        for node in ops:
            for value_id in node.inputs:
                self.users[value_id].add(_outermost(node))

    def add_op(self, node: Node) -> None:
        """Adds a box for each output that a later op uses, or else for the first few."""
        values = self.recording.values
        parent = self.add_scopes(node, values[node.outputs[0]])
        drawn = self.drawn_inputs(node)
        inputs = [(self.makers.get(v) or self.add_leaf(v, node, parent)).id for v in drawn]
        name = node.op if len(drawn) == len(node.inputs) else f"{node.op} of {len(node.inputs):,}"
        used = [i for i, value_id in enumerate(node.outputs) if value_id in self.users]
        for i in used or range(min(len(node.outputs), MOST_UNUSED_RESULTS)):
            suffix = f"[{i}]" if len(node.outputs) > 1 else ""
            key, label, value = f"op{node.index}{suffix}", name + suffix, values[node.outputs[i]]
            box = Box(key, "op", label, value, value, node, parent, node.duration, inputs)
            self.boxes[key] = self.makers[value.id] = box

    def drawn_inputs(self, node: Node) -> list[int]:
        """The last few, and any others whose makers are drawn."""
        earlier = dict.fromkeys(node.inputs[:-MOST_INPUTS])
        return [*filter(self.makers.__contains__, earlier), *node.inputs[-MOST_INPUTS:]]

    def add_scopes(self, node: Node, result: Value) -> str | None:
        """Counts a node in the composed ops around it, and returns the innermost."""
        parent = None
        for scope in node.scope[:MOST_DEPTH]:
            key = f"scope{scope.id}"
            box = Box(key, "composed", scope.name, result, result, node, parent)
            box = self.boxes.setdefault(key, box)
            box.seconds = (box.seconds or 0) + node.duration
            parent = key
        return parent

    def add_results(self) -> None:
        """A scope gives each value of its ops that is used outside it, or not used at all."""
        users = defaultdict(list)
        for box in self.boxes.values():
            for source in box.inputs:
                users[source].append(self.scopes_around(box))
        for part in self.makers.values():
            for key in self.scopes_around(part):
                if not users[part.id] or any(key not in around for around in users[part.id]):
                    scope = self.boxes[key]
                    scope.results.append(part.id)
                    scope.value, scope.gradient, scope.node = part.value, part.gradient, part.node

    def scopes_around(self, box: Box) -> list[str]:
        keys = []
        while box.parent is not None:
            box = self.boxes[box.parent]
            keys.append(box.id)
        return keys

    def add_leaf(self, value_id: int, user: Node, parent: str | None) -> Box:
        leaf = self.leaf(value_id)
        if leaf.kind == "constant" and leaf.value.shape == ():
            # A number belongs with the op that uses it, even inside a composed op.
            leaf.id, leaf.parent = f"{leaf.id}-op{user.index}", parent
            leaf.label = self.number_text(leaf.value) or leaf.label
        elif leaf.kind == "constant" and leaf.value.scope in {scope.id for scope in user.scope}:
            # Its scope has no box if it is too deep.
            home = f"scope{leaf.value.scope}"
            leaf.parent = home if home in self.boxes else parent
        elif leaf.id in self.boxes and self.boxes[leaf.id].parent is not None:
            return self.boxes[leaf.id]  # It is used after the scope that made it has ended.
        elif len(self.users[value_id]) > MOST_USERS:
            leaf.id += f"-{_outermost(user)}"
        self.boxes[leaf.id] = leaf
        return leaf

    def leaf(self, value_id: int) -> Box:
        """The box for a value whose maker, if it has one, is not drawn."""
        key, value = f"value{value_id}", self.recording.values[value_id]
        if value.producer is not None:
            node = self.recording.nodes[value.producer]
            if node.op != "read":
                return Box(key, "earlier", node.op, value, value, node)
            variable = self.recording.values[node.inputs[0]]
            return Box(key, "variable", variable.name or "variable", value, variable, node)
        kind: Kind = "watched" if value.role == "watched" else "constant"
        return Box(key, kind, value.name or kind, value, value)

    def number_text(self, value: Value) -> str | None:
        tensor = self.recording.value(value.id)
        return None if tensor is None else brief(tensor.numpy().item())
