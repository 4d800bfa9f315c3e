"""Scopes group the ops on a tape, so that a view can fold them into one box."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from workbench import _core, _op_table, _replicas
from workbench._errors import BAD_INPUT, blame, native_text

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What PyTorch users type for a parameter of ours.
_SYNONYMS = {"axis": "dim", "axes": "dim", "keepdims": "keepdim"}


class scope:
    """Groups the ops that this thread runs in its `with` block under a name."""

    __module__ = "workbench"

    def __init__(self, name: str) -> None:
        self._name = native_text(name, "scope: the name")

    # Not a generator, whose place in the code would be that of `contextlib`.
    def __enter__(self) -> None:
        _core.open_scope(self._name)

    def __exit__(self, *exception: object) -> None:
        _core.close_scope()


def composed(function: _Function) -> _Function:
    """Makes a function of other ops an op: one box on a tape, and the one name in its errors."""
    name, code = function.__name__, function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    synonyms = [(_SYNONYMS[ours], ours) for ours in parameters if ours in _SYNONYMS]

    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        for synonym, ours in synonyms:
            if synonym in kwargs and ours not in kwargs:
                kwargs[ours] = kwargs.pop(synonym)
        _core.open_scope(name)
        is_placed = _core.open_device_beside(args, kwargs)
        try:
            try:
                if is_placed and _core.any_ragged(args, kwargs):
                    return _replicas.run_apart(function, args, kwargs)
                return function(*args, **kwargs)
            finally:
                _core.close_scope()
                if is_placed:
                    _core.close_placement()
        except BAD_INPUT as error:
            blame(error, name)
            message = str(error).encode(errors="backslashreplace").decode()
            _core.report_failure(name, (*args, *kwargs.values()), message)
            raise

    _op_table.composed.append(op)
    return cast(_Function, op)
