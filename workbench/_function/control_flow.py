"""`cond` and `while_loop`: an `if` and a `while` that a trace can hold."""

from collections.abc import Callable
from typing import Any

from workbench import _core
from workbench._base import trees
from workbench._base.typing import TensorLike, Tree
from workbench._core import Tensor
from workbench._function import passes
from workbench._function.reach import guards_for
from workbench._function.tracing import current, record
from workbench._tensor.namespace import asarray


def cond(
    predicate: TensorLike,
    if_true: Callable[..., Tree],
    if_false: Callable[..., Tree],
    *operands: Tree,
) -> Tree:
    """`if_true(*operands)` if the predicate, one element, is true, and else `if_false(*operands)`.

    Only one of them runs, and only that one has a part in the gradient. They must give tensors or
    numbers of the same shapes and dtypes, nested alike. They may use tensors from outside, assign
    variables and draw random numbers.
    """
    _check_callable("cond", if_true=if_true, if_false=if_false)
    truth = _truth("cond", predicate)

    def trace_bodies() -> Callable[[], Tree]:
        first, result = _trace_body(lambda _: _as_tensors(if_true(*_own_handles(operands))), ())

        def second_branch(_: Tree) -> Tree:
            other = _as_tensors(if_false(*_own_handles(operands)))
            return _matched(result, other, "cond: if_true gives {}, but if_false gives {}")

        second, _ = _trace_body(second_branch, ())
        closure = _core.Closure([first, second])
        return lambda: _refilled(result, closure.cond(truth, _compiled(first), _compiled(second)))

    if _core.is_tracing() and not isinstance(predicate, bool):
        parts = {"if_true": if_true, "if_false": if_false, "operands": operands}
        if add_op := _traced("cond", trace_bodies, **parts):
            return add_op()
    is_true = predicate if isinstance(predicate, bool) else _is_true("cond", truth)
    branch = if_true if is_true else if_false
    return _as_tensors(branch(*_own_handles(operands)))


def while_loop(
    condition: Callable[[Tree], TensorLike], body: Callable[[Tree], Tree], state: Tree
) -> Tree:
    """Does `state = body(state)` for as long as `condition(state)` is true, and gives the state.

    The state is nested tensors or numbers, whose shapes and dtypes the body must keep. The body
    may use tensors from outside, assign variables and draw random numbers.
    """
    _check_callable("while_loop", condition=condition, body=body)
    state = _as_tensors(state)

    def test(now: Tree) -> Tensor:
        return _truth("while_loop", condition(_own_handles(now)))

    def step(now: Tree) -> Tree:
        after = _as_tensors(body(_own_handles(now)))
        return _matched(now, after, "while_loop: the state has {}, but the body gives {}")

    def trace_bodies() -> Callable[[], Tree]:
        tester, _ = _trace_body(test, state)
        if tester.assigns():
            raise TypeError(
                "while_loop: the condition assigns a variable or draws random numbers; do that in "
                "the body, and put what the condition needs in the state"
            )
        stepper, _ = _trace_body(step, state)
        closure = _core.Closure([tester, stepper])
        return lambda: _refilled(
            state, closure.while_loop(_compiled(tester), _compiled(stepper), _tensors(state))
        )

    if _core.is_tracing() and (
        add_op := _traced("while_loop", trace_bodies, condition=condition, body=body)
    ):
        return add_op()
    while _is_true("while_loop", test(state)):
        state = step(state)
    return state


class _UnknownConditionError(TypeError):
    """Python has to choose the way, but the condition's value cannot be had."""


def _traced(
    caller: str, trace_bodies: Callable[[], Callable[[], Tree]], **parts: object
) -> Callable[[], Tree] | None:
    """A function that adds the op to the trace. None if Python has to choose the way instead.

    Tracing runs the Python of each body just once, which will do only if that has no effects.
    """
    _core.require_sizes(caller)
    tracing, guards = current.get(), guards_for(parts.items())
    if tracing is None:
        return trace_bodies()
    add_op, doubt = None, guards.doubt
    if doubt is None or not tracing.is_performed:
        try:
            add_op = trace_bodies()
        except (ArithmeticError, _UnknownConditionError):  # That way may not be taken.
            if not tracing.is_performed:
                raise
            doubt = "it cannot be traced"
        if written := guards.written():
            doubt = f"it changes {written[0].name}"
    if doubt is None:
        return add_op
    tracing.note_doubt(f"in a body of {caller}, {doubt}")
    guards.restore()
    return None if tracing.is_performed else add_op


def _is_true(caller: str, truth: Tensor) -> bool:
    value = _core.preview(truth) if _core.is_tracing() else truth
    if value is None:
        raise _UnknownConditionError(
            f"{caller}: a body has effects in Python, but the condition depends on a queue, a "
            "registered op or a traced loop. Keep what changes in a Variable, or in the state"
        )
    return bool(value)


def _check_callable(caller: str, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{caller}: {name} must be a function, not {type(function).__name__}")


def _truth(caller: str, predicate: TensorLike) -> Tensor:
    x = _core.read(predicate)
    if x.size != 1:
        raise ValueError(f"{caller}: the condition must be one element, not of shape {x.shape}")
    return (x.reshape(()) if x.ndim else x).astype(_core.bool, copy=False)


def _tensors(tree: Tree) -> list[Tensor]:
    return [leaf for leaf in trees.leaves(tree) if leaf is not None]


def _refilled(like: Tree, tensors: list[Tensor]) -> Tree:
    rest = iter(tensors)
    return trees.rebuild(like, [None if x is None else next(rest) for x in trees.leaves(like)])


def _as_tensors(tree: Tree) -> Tree:
    return _refilled(tree, [_core.read(asarray(leaf)) for leaf in _tensors(tree)])


def _own_handles(tree: Tree) -> Tree:
    """So that a write in a body never shows outside it, whether it is traced or not."""
    leaves = [_core.same_value(x) if type(x) is Tensor else x for x in trees.leaves(tree)]
    return trees.rebuild(tree, leaves)


def _matched(like: Tree, tree: Tree, complaint: str) -> Tree:
    """`tree`, on the devices of `like`, whose nesting and types it must have."""

    def layout(x: Tree) -> Any:
        leaves = trees.leaves(x)
        return trees.rebuild(x, [y if y is None else f"{y.dtype} {y.shape}" for y in leaves])

    try:
        pairs = list(zip(trees.leaves(like), trees.leaves_like(like, tree), strict=True))
        fits = all(layout(x) == layout(y) for x, y in pairs)
    except ValueError:
        fits = False
    if not fits:
        raise TypeError(complaint.format(layout(like), layout(tree)).replace("'", ""))
    return _refilled(like, [y.to_device(x.device) for x, y in pairs if x is not None])


def _trace_body(body: Callable[[Tree], Tree], state: Tree) -> tuple[_core.Trace, Tree]:
    def work(symbols: list[Tensor]) -> tuple[list[Tensor], Tree]:
        result = body(_refilled(state, symbols))
        return _tensors(result), result

    inputs = _tensors(state)
    names = ["state"] if len(inputs) == 1 else [f"state {i}" for i in range(len(inputs))]
    return record(work, inputs, names, is_body=True)


def _compiled(trace: _core.Trace) -> _core.Program:
    tracing = current.get()
    return passes.compiled(trace, tracing.passes if tracing else ())
