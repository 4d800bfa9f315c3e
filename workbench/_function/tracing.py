"""Runs a function once on symbols, and keeps how to make its result from the trace's outputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from workbench import _core, _tree
from workbench._core import Tensor
from workbench._function.floats import TracedFloat
from workbench._function.guards import holds_traced_value
from workbench._typing import Tree
from workbench._variable import Variable

_Result = TypeVar("_Result")
_TENSOR = object()


@dataclass(frozen=True, slots=True)
class _Float:
    kind: type[float]


@dataclass(frozen=True, slots=True)
class Outline:
    """A function's result, with a gap for each output of its trace."""

    nest: Tree
    leaves: list[Any]
    updated: list[int]  # The inputs that it wrote to. Their new values are the last outputs.
    is_all_tensors: bool

    def fill(self, outputs: list[Tensor], inputs: list[Any]) -> Tree:
        for position in reversed(self.updated):
            _core.rebind(inputs[position], outputs.pop())
        if self.is_all_tensors:
            return _tree.rebuild(self.nest, outputs)
        rest = iter(outputs)
        return _tree.rebuild(self.nest, [_filled(leaf, rest) for leaf in self.leaves])


def record(
    work: Callable[[list[Tensor]], tuple[Sequence[Tensor], _Result]],
    inputs: Sequence[Tensor | float],
    names: Sequence[str] | None = None,
    *,
    is_body: bool = False,
) -> tuple[_core.Trace, _Result, list[int]]:
    """Traces `work`, which takes a symbol for each input and gives the outputs and anything else.

    The list is of the positions of the floats whose values Python has read.
    """
    tracer = _core.Tracer(is_body)
    made: list[Any] = []

    def run() -> None:
        labels: Sequence[str | None] = names or [None] * len(inputs)
        outputs, rest = work(list(map(tracer.add_input, inputs, labels)))
        made.extend([[_core.read(output) for output in outputs], rest])

    try:
        tracer.run(run)
        return tracer.finish(made[0]), made[1], tracer.numbers_read()
    finally:
        tracer.close()


def trace_call(
    function: Callable[..., Tree],
    arguments: tuple[tuple[Any, ...], dict[str, Any]],
    inputs: list[Any],
    names: list[str],
) -> tuple[_core.Trace, Outline, list[int]]:
    def work(symbols: list[Tensor]) -> tuple[list[Tensor], Outline]:
        stand_ins = _stand_ins(inputs, symbols)
        before = [_core.value_id(x) if type(x) is Tensor else None for x in stand_ins]
        supply = iter(stand_ins)
        leaves = [next(supply) if _core.is_input(x) else x for x in _tree.leaves(arguments)]
        args, kwargs = _tree.rebuild(arguments, leaves)
        result = function(*args, **kwargs)
        updated = [
            i for i, x in enumerate(stand_ins) if before[i] and _core.value_id(x) != before[i]
        ]
        found = _tree.leaves(result)
        gaps = list(map(_gap_for, found))
        outputs = [
            x._symbol if type(gap) is _Float else x
            for x, gap in zip(found, gaps, strict=True)
            if gap is _TENSOR or type(gap) is _Float
        ]
        is_all_tensors = all(gap is _TENSOR for gap in gaps)
        outline = Outline(_tree.rebuild(result, gaps), gaps, updated, is_all_tensors)
        return [*outputs, *(stand_ins[i] for i in updated)], outline

    return record(work, inputs, names)


def _stand_ins(inputs: list[Any], symbols: list[Tensor]) -> list[Any]:
    """A handle that is passed twice is one handle inside too, and a value one value."""
    by_handle: dict[int, Tensor] = {}
    by_value: dict[int, Tensor] = {}
    return [
        by_handle.setdefault(
            id(x), _core.same_value(by_value.setdefault(_core.value_id(x), symbol))
        )
        if isinstance(x, Tensor)
        else TracedFloat(symbol, is_numpy=type(x) is not float)
        for x, symbol in zip(inputs, symbols, strict=True)
    ]


def _filled(leaf: object, outputs: Iterator[Tensor]) -> object:
    if type(leaf) is _Float:
        return leaf.kind(float(next(outputs)))
    return next(outputs) if leaf is _TENSOR else leaf


def _attributes_of(leaf: object) -> list[object]:
    slots = [getattr(leaf, name, None) for name in getattr(type(leaf), "__slots__", ())]
    return [*slots, *getattr(leaf, "__dict__", {}).values()]


def _gap_for(leaf: object) -> object:
    if type(leaf) is TracedFloat:
        return _Float(leaf._kind)
    if not isinstance(leaf, Tensor) and holds_traced_value(_attributes_of(leaf)):
        raise TypeError(
            f"a traced function cannot return tensors inside a {type(leaf).__name__}. Use a list, "
            "a tuple, a NamedTuple or a dict"
        )
    return _TENSOR if isinstance(leaf, Tensor) and not isinstance(leaf, Variable) else leaf
