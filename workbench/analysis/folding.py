"""Turns a recording's nodes into the boxes that a person expects to see. Internal."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from workbench._recording import Node, Recording, Value

Kind = Literal["op", "composed", "variable", "watched", "constant", "earlier"]

# A weight in a loop is drawn again beside later users, instead of with an edge to every step.
USERS_PER_LEAF = 4


@dataclass
class Box:
    """An op, a call of a composed op, or a tensor that comes in from outside."""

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


def fold(recording: Recording, nodes: range) -> list[Box]:
    """The boxes of some consecutive nodes, each after its parent. No other node is walked."""
    folder = _Folder(recording)
    for index in nodes:
        node = recording.nodes[index]
        if node.op != "read":  # a read is drawn as its variable, where it is used
            folder.add_op(node)
    return list(folder.boxes.values())


class _Folder:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.boxes: dict[str, Box] = {}
        self.makers: dict[int, Box] = {}  # by value id
        self.leaf_users: defaultdict[int, set[str]] = defaultdict(set)  # by value id

    def add_op(self, node: Node) -> None:
        result = self.recording.values[node.outputs[0]]
        parent = self.add_scopes(node, result)
        box = Box(f"op{node.index}", "op", node.op, result, result, node, parent, node.duration)
        for value_id in node.inputs:
            box.inputs.append((self.makers.get(value_id) or self.add_leaf(value_id, box)).id)
        self.boxes[box.id] = box
        self.makers.update(dict.fromkeys(node.outputs, box))

    def add_scopes(self, node: Node, result: Value) -> str | None:
        """Counts a node in the composed ops around it, and returns the innermost."""
        parent = None
        for scope in node.scope:
            key = f"scope{scope.id}"
            so_far = self.boxes[key].seconds if key in self.boxes else None
            seconds = (so_far or 0) + node.duration
            # A composed op's result is that of its last part.
            self.boxes[key] = Box(
                key, "composed", scope.name, result, result, node, parent, seconds
            )
            parent = key
        return parent

    def add_leaf(self, value_id: int, user: Box) -> Box:
        leaf = self.describe_leaf(self.recording.values[value_id])
        if leaf.kind == "constant" and leaf.value.shape == ():
            # A number belongs with the op that uses it, even inside a composed op.
            leaf.id, leaf.parent = f"{leaf.id}-{user.id}", user.parent
        else:
            users = self.leaf_users[leaf.gradient.id]
            users.add(self.outermost(user).id)
            leaf.id += f"-{(len(users) - 1) // USERS_PER_LEAF}"
        self.boxes[leaf.id] = leaf  # so a variable's box holds the latest of its reads
        return leaf

    def describe_leaf(self, value: Value) -> Box:
        key = f"value{value.id}"
        if value.producer is not None:
            node = self.recording.nodes[value.producer]
            if node.op != "read":
                return Box(key, "earlier", node.op, value, value, node)
            variable = self.recording.values[node.inputs[0]]
            name = variable.name or "variable"
            return Box(f"value{variable.id}", "variable", name, value, variable, node)
        if value.role == "watched":
            return Box(key, "watched", value.name or "watched", value, value)
        return Box(key, "constant", value.name or self.constant_label(value), value, value)

    def constant_label(self, value: Value) -> str:
        tensor = self.recording.value(value.id) if value.shape == () else None
        if tensor is None:
            return "constant"
        number = tensor.numpy().item()
        return f"{number:.4g}" if isinstance(number, float) else str(number)

    def outermost(self, box: Box) -> Box:
        while box.parent is not None:
            box = self.boxes[box.parent]
        return box
