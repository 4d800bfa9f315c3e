"""Refusing conversions that would take a value off the tape without the user having said so."""

import dis
import itertools
import sys
from collections import ChainMap
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType

from workbench._base.sites import describe, is_library_file, local_variables

# Calls that make a number of their argument, but give nothing that has a slope.
_WITHOUT_SLOPE = {"isnan", "isinf", "isfinite", "isclose", "floor", "ceil", "trunc"}
# Code that only draws or compares what it is given.
_ONLY_LOOKING = (
    *("matplotlib.", "numpy.testing.", "plotly.", "seaborn."),
    *("workbench._analysis.", "workbench._views."),
)
_FOR_ARRAYS = "Use wb functions, wrap the NumPy code in wb.register_op, or write x.numpy()"
_FOR_NUMBERS = "Use tensor ops, such as wb.sqrt for math.sqrt, or write x.item()"


def users_line() -> str:
    """The one that is running, rather than one inside a library that it has called."""
    outside = [frame for frame in _callers() if not _is_in(frame, "workbench.")]
    user = min(outside, key=lambda frame: is_library_file(frame.f_code.co_filename), default=None)
    return describe(user.f_code, user.f_lasti) if user else describe(None, 0)


def lost_gradient(how: str, remedy: str = _FOR_ARRAYS) -> TypeError:
    return TypeError(
        f"this value is being differentiated, and {how} would lose its gradient, at "
        f"{users_line()}\n{remedy} to cut the gradient on purpose"
    )


def require_spelled_out(kind: str) -> None:
    """For `__float__` and `__complex__`. Python calls them for `float(x)`, which cuts the gradient
    as plainly as `item` does, and in just the same way for `math.sqrt(x)`, which does not. Only
    the caller's bytecode tells the two apart."""
    caller = next(
        frame for frame in _callers() if not _is_in(frame, "workbench._tensor.numpy_protocols.")
    )
    name = _name_in_use(caller.f_code, caller.f_lasti)
    variables = ChainMap(dict(local_variables(caller)), caller.f_globals)
    name = getattr(variables.get(name), "__name__", name)  # It may be called by another.
    is_plain = name in (kind, "%", *_WITHOUT_SLOPE) and not _is_in(caller, "workbench.")
    if not is_plain and not is_only_looked_at():
        raise lost_gradient("using it as a Python number", _FOR_NUMBERS)


def is_only_looked_at() -> bool:
    for frame in _callers():
        if _is_in(frame, *_ONLY_LOOKING):
            return True
        if not _is_in(frame, "workbench._tensor.numpy_protocols.", "numpy.", "pandas."):
            break
    return False


@lru_cache(maxsize=256)
def _name_in_use(code: CodeType, offset: int) -> str:
    """The function or the operator that the code is applying there, if that can be told."""
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    if steps[-2].opname == "PRECALL":  # Python 3.11 calls in two steps.
        steps.pop()
    *before, step = steps
    if step.opname == "BINARY_OP":
        return step.argrepr.removesuffix("=")
    on_line = (x.argval for x in before if _line(x) == _line(step) and x.opname[:5] == "LOAD_")
    if ("map", "float") in itertools.pairwise(on_line):
        return "float"
    if step.opname not in ("PRECALL", "CALL"):
        return ""
    # The function lies on the stack just beneath its arguments.
    *depths, depth = _depths(steps)
    earlier = zip(reversed(before), reversed(depths), strict=True)
    beneath = (x for x, at in earlier if at < depth - step.argval and x.opname != "PUSH_NULL")
    return str(next(beneath).argval)


def _depths(steps: list[dis.Instruction]) -> Iterator[int]:
    """How high the stack is before each step. It is right only within one statement."""
    depth, at_target = 0, dict[int, int]()
    for step in steps:
        yield (depth := at_target.get(step.offset, depth))
        if step.opcode in dis.hasjrel:
            at_target[step.argval] = depth + dis.stack_effect(step.opcode, step.arg, jump=True)
        depth += dis.stack_effect(step.opcode, step.arg, jump=False)


def _line(step: dis.Instruction) -> int | None:
    return step.positions.lineno if step.positions else None


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def _is_in(frame: FrameType, *packages: str) -> bool:
    return f"{frame.f_globals.get('__name__')}.".startswith(packages)
