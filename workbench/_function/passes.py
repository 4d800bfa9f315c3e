"""Which passes run over a trace, and the passes that users write."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from workbench import _core
from workbench._core import Tensor
from workbench._function.graph import Graph
from workbench._function.history import Pass, Rerun
from workbench._function.tracing import record
from workbench._tensor.device_scope import find_device


class Rewrite(NamedTuple):
    """Asks that whatever reads `value` read `build(*arguments)` instead.

    `value` and `arguments` are positions in the graph's `values`. `build` gets a tensor for each
    argument and is traced, so it is written with ordinary ops.
    """

    value: int
    build: Callable[..., Tensor]
    arguments: Sequence[int] = ()


Choice = Mapping[str, bool] | Sequence[str] | None
_Rule = TypeVar("_Rule", bound=Callable[[Graph], Iterable[Rewrite]])

# Simplifying follows folding, which shows it constants, and leaves more in common.
_BUILT_IN = {
    name: Pass(name, getattr(_core.Trace, name), is_built_in=True)
    for name in ("fold", "simplify", "cse", "dead", "fuse", "plan")
}
_registered: dict[str, Pass] = {}


def register_pass(rule: _Rule) -> _Rule:
    """Decorates a function that takes a `Graph` and yields a `Rewrite` for each change.

    It runs where its name is in the `passes` of `function`. A replacement must have the type and
    the device of its value, and use only values that exist by then.
    """
    name = getattr(rule, "__name__", None)
    if not callable(rule) or name is None:
        raise TypeError(f"register_pass: needs a named function, not {type(rule).__name__}")
    if name in _BUILT_IN:
        raise ValueError(f"register_pass: {name!r} is the name of a built-in pass")

    def run(trace: _core.Trace) -> None:
        given = trace.copy()
        graph = Graph(Rerun(name, given, given))
        try:
            trace.splice([_edit(graph, rewrite) for rewrite in rule(graph) or ()])
        except Exception as error:
            error.add_note(f"in the pass {name!r}")
            raise

    _registered[name] = Pass(name, run)
    return rule


def chosen(choice: Choice) -> list[Pass]:
    known = _registered | _BUILT_IN
    if isinstance(choice, str) or not isinstance(choice, Mapping | Sequence | None):
        raise TypeError(f"passes is a list of names or a dict of switches, not {choice!r}")
    for name in choice or ():
        if name not in list(known):
            raise ValueError(f"there is no pass named {name!r}; there are {', '.join(known)}")
    if isinstance(choice, Sequence):
        return [known[name] for name in choice]
    return [one for name, one in known.items() if (choice or {}).get(name, name in _BUILT_IN)]


def compiled(trace: _core.Trace, passes: Sequence[Pass]) -> _core.Program:
    """It takes the trace over."""
    optimized = trace.copy()
    for one in passes:
        one.run(optimized)
    return _core.Program(trace, optimized)


def keep(x: Tensor) -> Tensor:
    """`x` itself. In a traced function, the node that makes it then survives every pass."""
    if not isinstance(x, Tensor):
        raise TypeError(f"keep: needs a tensor, not {type(x).__name__}")
    if _core.is_tracing():
        _core.keep(x)
    return x


def _edit(graph: Graph, rewrite: Any) -> tuple[int, _core.Trace, list[int]]:
    if not isinstance(rewrite, Rewrite):
        raise TypeError(f"a pass must yield wb.Rewrite, not {type(rewrite).__name__}")
    value, *arguments = map(operator.index, (rewrite.value, *rewrite.arguments))
    for position in (value, *arguments):
        if not 0 <= position < len(graph.values):
            raise ValueError(f"the graph has no value {position}")
    given = [graph.values[position] for position in arguments]
    inputs = [_core.abstract_tensor(x.shape, x.dtype, find_device(x.device)) for x in given]

    def work(symbols: list[Tensor]) -> tuple[list[Tensor], None]:
        result = rewrite.build(*symbols)
        if not isinstance(result, Tensor):
            raise TypeError(f"a replacement must be a tensor, not {type(result).__name__}")
        return [result], None

    return value, record(work, inputs)[0], arguments
