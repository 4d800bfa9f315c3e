"""The public ops that take tensors, of every library."""

import inspect
from functools import cache
from typing import Any

from workbench._adapters.libraries import LIBRARIES, Function, is_module, library_of


def ops() -> dict[str, Function]:
    """Each once, by its own name with its namespace."""
    found: dict[Function, str] = {}
    for library in LIBRARIES:
        for name, op in library.ops().items():
            if _is_listed(name, op):
                found.setdefault(op, name)
    return {name: op for op, name in found.items()}


@cache
def _is_listed(name: str, op: Function) -> bool:
    return name.endswith(f".{op.__name__}") and bool(tensor_parameters(op))


def find(name: str) -> Function:
    """The op of any of its names, with or without the namespace."""
    for library in LIBRARIES:
        for path, op in library.ops().items():
            if f".{path}".endswith(f".{name}") and name_of(op):
                return op
    raise ValueError(f"explore: there is no op named {name!r}; wb.explore() lists them all")


def name_of(function: object) -> str | None:
    return next((name for name, op in ops().items() if op is function), None)


def search(words: str) -> list[str]:
    """The ops that have all the words in their names, then those that have them in their docs."""
    wanted = words.lower().split()
    named = [name for name in ops() if all(word in name for word in wanted)]
    texts = {name: f"{name} {op.__doc__}".lower() for name, op in ops().items()}
    described = [name for name, text in texts.items() if all(word in text for word in wanted)]
    return list(dict.fromkeys(sorted(named, key=len if wanted else named.index) + described))


def signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function.forward if is_module(function) else function)
    except ValueError:  # Some built-in functions do not say.
        return inspect.signature(lambda *x, **attributes: None)


def tensor_parameters(function: Function) -> list[str]:
    """Those that are declared to take tensors."""
    if (operands := library_of(function).operands(function)) is not None:
        return operands
    parameters = signature_of(function).parameters.values()
    return [p.name for p in parameters if "Tensor" in str(p.annotation)]


def formula_of(function: Function) -> str:
    library = library_of(function)
    is_op = name_of(function) or library.operands(function) is not None
    return library.formula(function) if is_op else ""
