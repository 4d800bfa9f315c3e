"""The public ops that take tensors."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import workbench as wb
from workbench import _core

Function = Callable[..., Any]

_NAMESPACES = {"wb": wb, "wb.nn": wb.nn, "wb.linalg": wb.linalg, "wb.fft": wb.fft}
# They accept a tensor, but what they give is not computed from it by an op.
_NOT_OPS = frozenset(
    {"can_cast", "finfo", "iinfo", "explore", "show", "summary", "save"}
    | {"array", "asarray", "empty_like", "cond", "while_loop"}
)


@cache
def ops() -> dict[str, Function]:
    """By the name that a user would write, as in `wb.nn.conv2d`. Other names are left out."""
    found: dict[Function, str] = {}
    for prefix, module in _NAMESPACES.items():
        for name in sorted(set(module.__all__) - _NOT_OPS):
            member = getattr(module, name)
            is_function = inspect.isfunction(member) or isinstance(member, _core.Op)
            if is_function and member.__name__ == name and tensor_parameters(member):
                found.setdefault(member, f"{prefix}.{name}")
    return {name: member for member, name in found.items()}


def find(name: str) -> Function:
    """The op of a name, with or without its namespace."""
    for prefix in ("", *(f"{namespace}." for namespace in _NAMESPACES)):
        namespace, _, last = (prefix + name).rpartition(".")
        if name_of(member := getattr(_NAMESPACES.get(namespace), last, None)):
            return member  # type: ignore[return-value]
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


def signature_of(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(
            function.forward if isinstance(function, wb.nn.Module) else function
        )
    except ValueError:  # Some built-in functions do not say.
        return inspect.signature(lambda *x, **attributes: None)


def tensor_parameters(function: Function) -> list[str]:
    """Those that are declared to take tensors."""
    if isinstance(function, _core.Op):
        return [name for name, _ in function._descriptor["operands"]]
    parameters = signature_of(function).parameters.values()
    return [p.name for p in parameters if "Tensor" in str(p.annotation)]


def formula_of(function: Function) -> str:
    op = function
    if name_of(function) and not isinstance(function, _core.Op):
        op = _core.ops.get(function.__name__, function)
    return op._descriptor["formula"] if isinstance(op, _core.Op) else ""
