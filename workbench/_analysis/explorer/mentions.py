"""What a function refers to, which tells whose tensors it expects before it is run."""

import dis
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from workbench._adapters.libraries import Library, libraries, owner_of

MAX_MENTIONS = 500
MAX_ITEMS = 8  # of one container


def library_for(mentioned: Sequence[object], arguments: Iterable[object]) -> Library:
    """The one that the function uses. If that is none or several, the arguments decide."""
    used = [each for each in libraries() if each in map(owner_of, mentioned)] or libraries()
    given = map(owner_of, _flattened(arguments))
    return next((each for each in given if each in used), None) or used[0]


def mentioned_by(function: object) -> list[object]:
    """The libraries' objects that it is, or leads to through names, attributes and containers."""
    found, queue, seen = [], deque([function]), {id(function)}
    while queue:
        if owner_of(x := queue.popleft()):
            found.append(x)
            continue
        for part in _parts(x):
            if id(part) not in seen and len(seen) < MAX_MENTIONS:
                seen.add(id(part))
                queue.append(part)
    return found


def globals_read(function: FunctionType) -> dict[str, Any]:
    def names(code: CodeType) -> set[str]:
        own = {x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL"}
        return own.union(*(names(x) for x in code.co_consts if isinstance(x, CodeType)))

    scope = function.__globals__
    return {name: scope[name] for name in sorted(names(function.__code__)) if name in scope}


def enclosed_by(function: FunctionType) -> dict[int, Any]:
    cells = enumerate(function.__closure__ or ())
    return {i: cell.cell_contents for i, cell in cells if cell != CellType()}


def _parts(x: object) -> Iterable[object]:
    if isinstance(x, FunctionType):
        named: list[dict[Any, Any]] = [globals_read(x), enclosed_by(x), x.__kwdefaults__ or {}]
        return [*(part for each in named for part in each.values()), *(x.__defaults__ or ())]
    if isinstance(x, MethodType):
        return x.__self__, x.__func__
    if isinstance(x, partial):
        return x.func, *x.args, *x.keywords.values()
    if isinstance(x, list | tuple | dict):
        return list(islice(x.values() if isinstance(x, dict) else x, MAX_ITEMS))
    if isinstance(x, type | ModuleType):
        return ()
    return [*([type(x).__call__] if callable(x) else []), *getattr(x, "__dict__", {}).values()]


def _flattened(arguments: Iterable[object]) -> list[object]:
    return [x for each in arguments for x in (each if isinstance(each, list | tuple) else [each])]
