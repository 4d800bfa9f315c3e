"""What a graph is drawn from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from workbench._analysis.graph.outline import Item, ItemKind
from workbench._base.sites import Site
from workbench._recording.rows import Node, Value

BoxKind = Literal[ItemKind, "variable", "watched", "input", "constant", "derivative", "more"]


@dataclass
class Box:
    """An item of the outline, or a leaf: a tensor that comes in from outside."""

    id: str
    kind: BoxKind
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
    """If its parts have boxes, those have the edges, and it has only any leaves that it gathers."""
    results: list[int] = field(default_factory=list)
    """The last few values that it gives, of `result_count`."""
    result_count: int = 1
    members: list["Box"] = field(default_factory=list)
    """Of leaves that share this box: the first few of `member_count`."""
    member_count: int = 0
    holds: list[str] = field(default_factory=list)
    """The leaves that are drawn inside it while it is closed: its parameters, if they are few."""
    parameters: int = 0
    """The elements of all of its parameters."""

    def around(self) -> Iterator["Box"]:
        box = self
        while box.parent is not None:
            yield (box := box.parent)

    def outermost(self) -> "Box":
        """The box that stands for this one when all is folded. Pages are always open."""
        return [self, *(outer for outer in self.around() if outer.kind != "pages")][-1]
