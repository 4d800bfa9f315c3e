"""Everything public, found from `__all__`, and the source of a call to it."""

import functools
import inspect
from inspect import Parameter

import workbench as wb
from fuzzer.arguments import kind_of

# These open sockets.
LEFT_OUT = {"wb.cluster.connect", "wb.cluster.Cluster", "wb.metrics.serve", "wb.metrics.Server"}
# What no program calls on an object that exists, or what would leave a block open for later trials.
_NOT_CALLED = {"__class__", "__enter__", "__init_subclass__", "__new__", "__subclasshook__"}
_NOT_CALLED |= {"__class_getitem__", "__del__", "__getattribute__", "__setstate__", "__init__"}
_NOT_CALLED |= {"__getattr__", "__setattr__", "__delattr__", "__exit__", "__post_init__"}
_NOT_CALLED |= {"__array_function__", "__array_ufunc__"}  # Only NumPy calls them.


def public(module=wb, prefix="wb"):
    """Each function and class, by the name that a program calls it."""
    for name in module.__all__:
        found, path = getattr(module, name), f"{prefix}.{name}"
        if inspect.ismodule(found):
            yield from public(found, path)
        elif callable(found) and path not in LEFT_OUT:
            yield path, found


@functools.cache
def members(cls):
    """The names of its public methods, operators and properties, but for those of builtins."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("workbench")]
    names = {name for base in bases for name in vars(base)} - _NOT_CALLED
    return sorted(
        name
        for name in names
        if not name.startswith("_") or (name.endswith("__") and callable(getattr(cls, name, None)))
    )


_OPERAND = Parameter("x", Parameter.POSITIONAL_ONLY)
_known = {}


def parameters(function):
    """Each with the kind of argument that it takes."""
    owner = getattr(function, "__self__", None)
    key = None if owner is None else (type(owner), function.__name__)
    if key is None or key not in _known:
        try:
            found = inspect.signature(function).parameters.values()
        except (RecursionError, TypeError, ValueError):  # It is native, or wraps nonsense.
            found = [_OPERAND] * (
                inspect.isclass(function) or getattr(function, "__name__", "") == "__eq__"
            )
        _known[key] = [(parameter, kind_of(parameter)) for parameter in found]
    return _known[key]


def call_of(name, taken, arguments):
    given, by_name = [], False
    for parameter, kind in taken:
        if name.endswith("item__") and not given:
            kind = "key"
        if parameter.kind is Parameter.VAR_POSITIONAL:
            count = 0 if by_name else arguments.pick([0, 1, 1, 1, 2, 2, 3])
            given += [arguments.of("tensor" if kind == "tensors" else kind) for _ in range(count)]
        elif parameter.kind is Parameter.VAR_KEYWORD:
            given += [f"axis={arguments.anything()}"] * arguments.chance(0.1)
        elif parameter.default is not Parameter.empty and arguments.chance(0.55):
            by_name = True
        elif by_name or parameter.kind is Parameter.KEYWORD_ONLY:
            by_name = True
            given.append(f"{parameter.name}={arguments.of(kind)}")
        else:
            given.append(arguments.of(kind))
    return f"{name}({', '.join(given)})"
