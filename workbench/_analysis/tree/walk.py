"""The whole tree of an object, within limits, whatever cycles it has."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from PIL import Image

from workbench._analysis.tensor import photographs
from workbench._analysis.tree import contents, numbers
from workbench._analysis.tree.parts import ArrayFacts, Part
from workbench._base.trees import MAX_DEPTH

MAX_NODES = 20_000
MAX_WRITTEN_NUMBERS = 8  # A longer list is read as an array.


@dataclass(eq=False)
class Node:
    part: Part
    is_group: bool
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    omitted: int = 0
    """How many more children it has, which are past a limit."""
    facts: ArrayFacts | None = None
    """If it is an array, or a long list of numbers."""

    def ancestors(self) -> Iterator["Node"]:
        """From its parent up."""
        node = self
        while node.parent:
            yield (node := node.parent)

    @property
    def path(self) -> str:
        return ".".join(node.part.name for node in [self, *self.ancestors()][-2::-1])

    def arrays(self) -> Iterator[ArrayFacts]:
        """Those in it or beneath it, as they are listed, each followed by any gradient."""
        yield from filter(None, [self.facts, self.facts and self.facts.gradient])
        for child in self.children:
            yield from child.arrays()

    def outer_self(self) -> "Node | None":
        """The ancestor that is the same object, if it closes a cycle."""
        return next((x for x in self.ancestors() if x.part.item is self.part.item), None)


def walk(container: object) -> Node:
    """Breadth first, so that one huge branch cannot crowd out its siblings."""
    root = Node(Part("", container), is_group=True)
    waiting, room = deque([(root, 0)]), MAX_NODES
    pixels = 0
    while waiting:
        node, depth = waiting.popleft()
        parts, omitted = contents.contents_of(node.part.item)
        node.children = [_node(x, node) for x in parts[: room if depth < MAX_DEPTH else 0]]
        node.omitted = omitted + len(parts) - len(node.children)
        room -= len(node.children)
        for child in node.children:
            if isinstance(image := child.part.item, Image.Image):
                pixels += image.width * image.height
                child.facts = contents.facts_of(image) if pixels <= photographs.MAX_PIXELS else None
        waiting += ((child, depth + 1) for child in node.children if child.is_group)
    return root


def _node(part: Part, parent: Node) -> Node:
    node, item = Node(part, False, parent), part.item
    if contents.has_elements(item):
        facts = contents.facts_of(item)
        node.facts = facts._replace(role=part.role or facts.role)
    elif (array := numbers.as_array(item)) is None:
        node.is_group = contents.is_container(item) and not node.outer_self()
    elif array.ndim > 1 or array.size > MAX_WRITTEN_NUMBERS:
        node.facts = contents.facts_of(numbers.as_tensor(array))
    return node
