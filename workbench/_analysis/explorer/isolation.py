"""Running the user's function without changing the notebook's random numbers or modules."""

import copy
import random
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from workbench._adapters.libraries import Library, is_module


@contextmanager
def own_random_numbers(library: Library) -> Iterator[None]:
    """The library keeps its own draws apart, and other generators are put back afterwards."""
    generators: list[tuple[Any, Any]] = [
        (random.getstate, random.setstate),
        (np.random.get_state, np.random.set_state),
    ]
    if torch := sys.modules.get("torch"):
        generators.append((torch.get_rng_state, torch.set_rng_state))
    with library.own_random_numbers(), ExitStack() as restoring:
        if not _is_beside_a_cell():  # whose own draws would be undone too
            for get_state, set_state in generators:
                restoring.callback(set_state, get_state())
        yield


def with_own_buffers(function: Any) -> Any:
    """A module may update its running statistics, so a copy runs, which shares its parameters.

    That goes too for a module that the function is a method of, is given, or names.
    """
    if is_module(function):
        if not function.buffers():
            return function
        return copy.deepcopy(function, {id(each): each for each in function.parameters()})
    if isinstance(function, MethodType) and is_module(function.__self__):
        return MethodType(function.__func__, with_own_buffers(function.__self__))
    if type(function) is partial:
        inner, *arguments = map(with_own_buffers, (function.func, *function.args))
        keywords = {name: with_own_buffers(x) for name, x in function.keywords.items()}
        return partial(inner, *arguments, **keywords)
    return _rebound(function) if isinstance(function, FunctionType) else function


def _rebound(function: FunctionType) -> FunctionType:
    code, cells = function.__code__, function.__closure__ or ()
    named = _copies({name: function.__globals__.get(name) for name in _names(code)})
    enclosed = _copies(
        {i: cell.cell_contents for i, cell in enumerate(cells) if cell != CellType()}
    )
    if not named and not enclosed:
        return function
    closure = tuple(CellType(enclosed[i]) if i in enclosed else x for i, x in enumerate(cells))
    made = FunctionType(code, function.__globals__ | named, None, function.__defaults__, closure)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _copies(values: Mapping[Any, Any]) -> dict[Any, Any]:
    modules = {key: x for key, x in values.items() if is_module(x) and x.buffers()}
    return {key: with_own_buffers(module) for key, module in modules.items()}


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _is_beside_a_cell() -> bool:
    if threading.current_thread() is threading.main_thread():
        return False
    shell = get_ipython()
    return shell is None or shell.displayhook.exec_result is not None
