"""Scopes group the ops on a tape, so that a view can fold them into one box."""

import functools
from typing import Any, cast

from workbench import _core
from workbench._base.block import Block
from workbench._base.errors import BAD_INPUT, blame, native_text
from workbench._base.typing import Decorated
from workbench._tensor import device_scope, op_table, replicas

# What PyTorch users type for a parameter of ours.
_SYNONYMS = {"axis": "dim", "axes": "dim", "keepdims": "keepdim"}


class scope(Block):
    """Groups the ops that this thread runs in its `with` block under a name."""

    __module__ = "workbench"

    _close = staticmethod(_core.close_scope)
    _is_update = False

    def __init__(self, name: str) -> None:
        name = native_text(name, "scope: the name")
        self._open = functools.partial(_core.open_scope, name, self._is_update)


class update_scope(scope):
    """Its ops have the phase "update"."""

    _is_update = True


def composed(function: Decorated) -> Decorated:
    """Makes a function of other ops an op: one box on a tape, and the one name in its errors."""
    name, code = function.__name__, function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    synonyms = [(_SYNONYMS[ours], ours) for ours in parameters if ours in _SYNONYMS]

    def among_devices(*args: Any, **kwargs: Any) -> Any:
        with device_scope.beside(*args, *kwargs.values()):
            if _core.any_ragged(args, kwargs):
                return replicas.run_apart(function, args, kwargs)
            return function(*args, **kwargs)

    @functools.wraps(function)
    def op(*args: Any, **kwargs: Any) -> Any:
        for synonym, ours in synonyms:
            if synonym in kwargs and ours not in kwargs:
                kwargs[ours] = kwargs.pop(synonym)
        try:
            body = among_devices if _core.several_devices() else function
            return _core.call_in_scope(name, body, args, kwargs)
        except BAD_INPUT as error:
            blame(error, name)
            message = str(error).encode(errors="backslashreplace").decode()
            _core.report_failure(name, (*args, *kwargs.values()), message)
            raise

    op_table.composed.append(op)
    return cast(Decorated, op)
