"""The libraries' ops by name, and what they take."""

import inspect
from functools import cache
from typing import Any

from workbench._adapters.libraries import Function, is_module, libraries, library_of
from workbench._adapters.native import library as native


@cache
def ops() -> dict[str, Function]:
    """Those to browse: ours that take tensors, each once, by its own name with its namespace."""
    return {
        name: op
        for name, op in native.ops().items()
        if name == name_of(op) and tensor_parameters(op)
    }


def find(name: str) -> Function:
    """One of ours by any of its names, with or without the namespace, or another's in full."""
    for library in libraries():
        for path, op in library.ops().items():
            is_ours = f".{path}".endswith(f".{name}") and name_of(op) in ops()
            if is_ours or (path == name and library is not native):
                return op
    raise ValueError(f"explore: there is no op named {name!r}; wb.explore() lists them all")


def name_of(function: Any) -> str | None:
    paths = [path for each in libraries() for path, op in each.ops().items() if op is function]
    return min(paths, key=lambda path: not path.endswith(f".{function.__name__}"), default=None)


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


def tensor_parameters(function: Function, signature: inspect.Signature | None = None) -> list[str]:
    """Those that are declared to take tensors."""
    if (operands := library_of(function).operands(function)) is not None:
        return operands
    parameters = (signature or signature_of(function)).parameters.values()
    return [p.name for p in parameters if "Tensor" in str(p.annotation)]


def formula_of(function: Function) -> str:
    library = library_of(function)
    is_op = name_of(function) or library.operands(function) is not None
    return library.formula(function) if is_op else ""
