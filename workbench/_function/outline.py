"""How to make a function's result from the outputs of its trace."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workbench import _core
from workbench._base import trees
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._function.arguments import StandIns
from workbench._function.floats import TracedFloat
from workbench._function.guards import MISSING, Guards
from workbench._function.libraries import is_constant
from workbench._function.specs import UnknownSize
from workbench._tensor.variable import Variable


@dataclass(frozen=True, slots=True)
class Outline:
    nest: Tree
    # The position of each leaf among the inputs, `fixed` and the outputs, in that order. None if
    # the leaves are just the outputs.
    picks: list[int] | None
    fixed: list[Any]
    floats: dict[int, type[float]]  # The outputs that are Python's or NumPy's floats.

    @classmethod
    def of(
        cls, result: Tree, stand_ins: StandIns, guards: Guards
    ) -> tuple["Outline", list[Tensor]]:
        """With the outputs. A handle that was there before the call, or comes twice, is itself."""
        leaves = trees.leaves(result)
        outputs = [leaf for leaf in leaves if _is_output(leaf)]
        fixed = [leaf for leaf in leaves if not _is_output(leaf) or id(leaf) in guards.reached]
        inputs = [x if type(x) is Tensor else MISSING for x in stand_ins.inputs]
        pool = [*inputs, *fixed, *outputs]
        first = {id(x): i for i, x in reversed(list(enumerate(pool)))}
        picks = [first[id(leaf)] for leaf in leaves]
        floats = {i: type(x._value) for i, x in enumerate(outputs) if type(x) is TracedFloat}
        is_direct = not floats and not fixed and picks == list(range(len(inputs), len(pool)))
        nest = trees.rebuild(result, [None] * len(leaves))
        tensors = [x._symbol if type(x) is TracedFloat else x for x in outputs]
        return cls(nest, None if is_direct else picks, fixed, floats), tensors

    def fill(self, outputs: list[Any], inputs: list[Any]) -> Tree:
        if self.picks is None:
            return trees.rebuild(self.nest, outputs)
        for position, kind in self.floats.items():
            outputs[position] = kind(float(outputs[position]))
        pool = [*inputs, *self.fixed, *outputs]
        return trees.rebuild(self.nest, [pool[pick] for pick in self.picks])


def doubt_about(result: Tree, stand_ins: StandIns, guards: Guards) -> str | None:
    """Why an outline cannot give what the function itself would, if it cannot."""
    seen: set[int] = set()
    for part in _parts_of(result):
        kind = type(part).__name__
        if isinstance(part, list | dict):
            if id(part) in seen or id(part) in guards.reached or stand_ins.is_copy(part):
                return f"it returns a {kind} that is also held elsewhere"
            seen.add(id(part))
        if not _is_reusable(part) and id(part) not in guards.reached:
            return f"it returns a new {kind}"
    return None


def _is_output(leaf: object) -> bool:
    return type(leaf) is TracedFloat or (
        isinstance(leaf, Tensor) and not isinstance(leaf, Variable)
    )


def _is_reusable(part: object) -> bool:
    """Whether the outline can make it again, or else give the same one at each call."""
    if isinstance(part, list | tuple | dict):
        is_plain = type(part) in (list, tuple, dict, OrderedDict, defaultdict)
        return is_plain or (hasattr(part, "_make") and not getattr(part, "__dict__", None))
    if isinstance(part, Tensor | _core.DType | _core.Device | UnknownSize):
        return True
    return is_constant(part)


def _parts_of(tree: Tree) -> Iterator[Any]:
    yield tree
    if isinstance(tree, list | tuple | dict):
        for item in [*tree, *tree.values()] if isinstance(tree, dict) else tree:
            yield from _parts_of(item)
