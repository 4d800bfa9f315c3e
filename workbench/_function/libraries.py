"""Whose code is whose, and which of Python's, NumPy's and our own is known to keep no state.

The user's code is followed. Of anyone else's, whatever is not listed here may do anything.
"""

import builtins
import sys
from enum import Enum
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    GenericAlias,
    ModuleType,
    UnionType,
)

import numpy as np

from workbench._base.sites import is_library_file

_IMMUTABLE_TYPE = 1 << 8  # The flag of a class that is written in C.

SCALARS = (bool, int, float, complex, str, bytes, type(None))
IMMUTABLE = (*SCALARS, np.number, np.bool_, np.dtype, range, EllipsisType, GenericAlias, UnionType)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The parts of workbench that act on the world, or report on it, while a trace is made.
_ACTING_PARTS = tuple(
    f"workbench.{part}."
    for part in _words("""
        _adapters _analysis _base.display _io _recording _share _tensor.threads _views cluster
        events metrics""")
)
_ACTING_NAMES = _words("Recording export load placement register_op set_logical_cpus synchronize")

_PURE_MODULES = _words("abc cmath collections collections.abc enum itertools math numbers typing")
_PURE_NAMES = {
    "builtins": _words("""
        abs all any ascii bin bool bytes callable chr classmethod complex dict divmod enumerate
        filter float format frozenset hex int isinstance issubclass iter len list map max min next
        object oct ord pow property range repr reversed round set slice sorted staticmethod str sum
        super tuple type zip __build_class__"""),
    "contextlib": _words("ExitStack contextmanager nullcontext suppress"),
    "dataclasses": _words("FrozenInstanceError"),
    "functools": _words("partial reduce wraps"),
    "types": _words("SimpleNamespace"),
    "numpy": _words("""
        arange array asarray ascontiguousarray dtype eye finfo full identity iinfo indices isscalar
        ndarray ndindex ones tri tril_indices triu_indices zeros"""),
}
_NAMED_BY_A_STRING = _words("attrgetter methodcaller")
_ARRAY_FUNCTION = type(np.sum)

# Those whose instances have no state but their attributes and their items.
_PLAIN_MODULES = _words("abc collections collections.abc dataclasses enum typing")
_PLAIN_CLASSES = _words("""
    builtins.object builtins.list builtins.tuple builtins.dict builtins.set builtins.frozenset
    builtins.NotImplementedType types.SimpleNamespace argparse.Namespace argparse._AttributeHolder
    operator.itemgetter contextlib.nullcontext contextlib.AbstractContextManager""")
# Their decorators, such as `contextmanager`, only call the function that they wrap.
_PLAIN_WRAPPERS = _words("contextlib dataclasses reprlib")


def home_of(value: object) -> str:
    """The name of the module that it is, or that defines it."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):  # `functools.wraps` copies `__module__`.
        return str(value.__globals__.get("__name__"))
    return str(getattr(value, "__module__", None))


def is_ours(value: object) -> bool:
    return home_of(value).partition(".")[0] == "workbench"


def is_users(value: object) -> bool:
    """Whether it is a function, a class or a module that no installed library defines."""
    if isinstance(value, FunctionType):
        return not is_library_file(value.__code__.co_filename)
    if isinstance(value, type):
        if value.__flags__ & _IMMUTABLE_TYPE or value.__module__ == "pybind11_builtins":
            return False
        if value.__module__ == "builtins":  # Where `exec` puts a class.
            return getattr(builtins, value.__name__, None) is not value
        return value.__module__ not in sys.modules or is_users(sys.modules[value.__module__])
    if not isinstance(value, ModuleType):
        return False
    file = vars(value).get("__file__")
    return value.__name__ == "__main__" or (
        file is not None and file.endswith(".py") and not is_library_file(file)
    )


def is_pure(value: object) -> bool:
    """Of a library's function, class or module: whether using it depends on its arguments alone."""
    home, name = home_of(value), getattr(value, "__name__", "")
    if is_ours(value):
        return not f"{home}.".startswith(_ACTING_PARTS) and name not in _ACTING_NAMES
    if isinstance(value, ModuleType):  # Its members are judged one by one.
        return home in (*_PURE_MODULES, *_PURE_NAMES, "operator", "numpy.linalg", "numpy.fft")
    if isinstance(value, np.ufunc):
        return "O" * value.nin + "->" + "O" * value.nout != "".join(value.types)  # `frompyfunc`
    if isinstance(value, _ARRAY_FUNCTION):
        return not name.startswith("save")
    if isinstance(value, type) and issubclass(value, np.generic):
        return True
    if home in ("operator", "_operator"):
        return name not in _NAMED_BY_A_STRING
    if home in _PLAIN_WRAPPERS and hasattr(value, "__wrapped__"):
        return True
    home = home.removeprefix("_")  # As `_functools`, the part that is written in C.
    return home in _PURE_MODULES or name in _PURE_NAMES.get(home, ()) or _is_error(value)


def is_numpy_function(value: object) -> bool:
    return isinstance(value, np.ufunc | _ARRAY_FUNCTION)


def is_numerical(value: object) -> bool:
    """Whether it is a function or a class of `math`, `cmath` or NumPy."""
    return isinstance(value, np.ufunc) or (
        isinstance(value, BuiltinFunctionType | FunctionType | type | _ARRAY_FUNCTION)
        and home_of(value).partition(".")[0] in ("math", "cmath", "numpy")
    )


def opaque_base(of: type) -> type | None:
    """The class or a base, if its instances may keep state beside their attributes and items."""
    classes = of.__mro__
    ours = {base for kind in classes if is_ours(kind) and is_pure(kind) for base in kind.__mro__}
    for kind in classes:
        is_plain = (
            kind.__module__ in _PLAIN_MODULES
            or f"{kind.__module__}.{kind.__name__}" in _PLAIN_CLASSES
        )
        if not (is_plain or kind in ours or is_users(kind) or _is_error(kind)):
            return kind
    return None


def is_constant(value: object) -> bool:
    """Whether it is as good as any other that is equal to it."""
    return isinstance(value, (*IMMUTABLE, Enum))


def _is_error(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)
