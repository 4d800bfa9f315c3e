"""Running the user's function without changing the notebook's random numbers or modules."""

import random
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from workbench._adapters.libraries import Library, is_module, library_of
from workbench._analysis.explorer.mentions import enclosed_by, globals_read


@contextmanager
def own_random_numbers(library: Library) -> Iterator[None]:
    """The library keeps its own draws apart, and other generators are put back afterwards."""
    generators: list[tuple[Any, Any]] = [
        (random.getstate, random.setstate),
        (np.random.get_state, np.random.set_state),
    ]
    if torch := sys.modules.get("torch"):
        generators.append((torch.get_rng_state, torch.set_rng_state))
        if torch.cuda.is_initialized():
            generators.append((torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all))
    with library.own_random_numbers(), ExitStack() as restoring:
        if not _is_beside_a_cell():  # whose own draws would be undone too
            for get_state, set_state in generators:
                restoring.callback(set_state, get_state())
        yield


def with_stand_ins(function: Any) -> Any:
    """A module may update its state, so its library gives another to run in its place.

    That goes too for a module that the function is a method of, is given, or names.
    """
    if is_module(function):
        return library_of(function).stand_in(function)
    if isinstance(function, MethodType) and is_module(function.__self__):
        return MethodType(function.__func__, with_stand_ins(function.__self__))
    if type(function) is partial:
        inner, *arguments = map(with_stand_ins, (function.func, *function.args))
        keywords = {name: with_stand_ins(x) for name, x in function.keywords.items()}
        return partial(inner, *arguments, **keywords)
    return _rebound(function) if isinstance(function, FunctionType) else function


def _rebound(function: FunctionType) -> FunctionType:
    code, cells = function.__code__, function.__closure__ or ()
    named, enclosed = _stand_ins(globals_read(function)), _stand_ins(enclosed_by(function))
    if not named and not enclosed:
        return function
    closure = tuple(CellType(enclosed[i]) if i in enclosed else x for i, x in enumerate(cells))
    made = FunctionType(code, function.__globals__ | named, None, function.__defaults__, closure)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _stand_ins(values: Mapping[Any, Any]) -> dict[Any, Any]:
    made = {key: with_stand_ins(x) for key, x in values.items() if is_module(x)}
    return {key: x for key, x in made.items() if x is not values[key]}


def _is_beside_a_cell() -> bool:
    if threading.current_thread() is threading.main_thread():
        return False
    shell = get_ipython()
    return shell is None or shell.displayhook.exec_result is not None
