"""The arguments of a call to one of our functions, as the user wrote them."""

import ast
import linecache
import sys
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from types import FrameType
from typing import Any

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class CallSite:
    call: ast.Call
    namespace: dict[str, Any]  # the caller's globals
    local_names: frozenset[str] | None  # None outside any function
    is_in_loop: bool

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
    call, is_in_loop = _running_call(frame) or (None, False)
    # Anything else, such as `map` or a `partial`, calls it with other arguments than its own.
    if call is None or ast.unparse(call.func).rpartition(".")[2] != function:
        return None
    code = frame.f_code
    names = frozenset(code.co_varnames + code.co_cellvars + code.co_freevars)
    return CallSite(
        call, frame.f_globals, None if code.co_name == "<module>" else names, is_in_loop
    )


def _running_call(frame: FrameType) -> tuple[ast.Call, bool] | None:
    code = frame.f_code
    _, line, _, column = next(islice(code.co_positions(), frame.f_lasti // 2, None))
    return _calls_in("".join(linecache.getlines(code.co_filename, frame.f_globals))).get(
        (line, column)
    )


@lru_cache(maxsize=8)
def _calls_in(source: str) -> dict[tuple[int | None, int | None], tuple[ast.Call, bool]]:
    """By where it ends, each call and whether it is in a loop."""
    try:
        waiting: list[tuple[ast.AST, bool]] = [(ast.parse(source), False)]
    except (SyntaxError, ValueError):  # The file has changed since it was run.
        return {}
    calls = {}
    while waiting:
        node, is_in_loop = waiting.pop()
        if isinstance(node, ast.Call):
            calls[node.end_lineno, node.end_col_offset] = node, is_in_loop
        is_in_loop = is_in_loop or isinstance(node, _LOOPS)
        waiting += [(child, is_in_loop) for child in ast.iter_child_nodes(node)]
    return calls
