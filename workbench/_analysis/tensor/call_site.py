"""The arguments of a call to one of our functions, as the user wrote them."""

import ast
import linecache
import sys
from dataclasses import dataclass
from itertools import islice
from types import FrameType
from typing import Any


@dataclass(frozen=True)
class CallSite:
    call: ast.Call
    namespace: dict[str, Any]  # the caller's globals
    local_names: frozenset[str] | None  # None outside any function

    def argument(self, name: str, position: int | None = None) -> ast.expr | None:
        """None if it was not given, or came out of `*args` or `**kwargs`."""
        if position is not None and position < len(self.call.args):
            leading = self.call.args[: position + 1]
            return None if any(isinstance(x, ast.Starred) for x in leading) else leading[-1]
        return next((keyword.value for keyword in self.call.keywords if keyword.arg == name), None)


def call_site(function: str) -> CallSite | None:
    """The running call of our function of that name, if its source can be found."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "workbench":
        frame = frame.f_back
    call = _running_call(frame)
    # Anything else, such as `map` or a `partial`, calls it with other arguments than its own.
    if call is None or ast.unparse(call.func).rpartition(".")[2] != function:
        return None
    code = frame.f_code
    names = frozenset(code.co_varnames + code.co_cellvars + code.co_freevars)
    return CallSite(call, frame.f_globals, None if code.co_name == "<module>" else names)


def _running_call(frame: FrameType) -> ast.Call | None:
    code = frame.f_code
    _, line, _, column = next(islice(code.co_positions(), frame.f_lasti // 2, None))
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename, frame.f_globals)))
    except (SyntaxError, ValueError):  # The file has changed since it was run.
        return None
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return next((x for x in calls if (x.end_lineno, x.end_col_offset) == (line, column)), None)
