"""Tells a refusal, which names the user's mistake, from an internal error, which shows ours."""

import dis
import linecache
import re
import traceback
from pathlib import Path

import workbench as wb

_PACKAGE = str(Path(wb.__file__).parent)
_REFUSALS = (BufferError, IndexError, MemoryError, OSError, OverflowError, RuntimeError)
_REFUSALS += (TypeError, ValueError)
_NATIVE = re.compile(
    r"incompatible (function|constructor) arguments|Unable to cast|pybind11|SystemError"
    r"|std::|bad_(variant|optional|function|weak|array|cast)|basic_string|vector::|map::at"
)
_PYTHON = re.compile(
    r"(list|tuple|string|pop) (assignment )?index out of range|values to unpack|zip\(\) argument"
    # Python's own `repr` and `==` give up on a list that is thousands deep, and say why.
    r"|maximum recursion depth(?!.*(the repr|in comparison))|generator raised StopIteration"
)


def is_native(message):
    """Whether it is the text of a fault in C++ or its bindings."""
    return _NATIVE.search(message) is not None


def is_internal(error):
    if is_native(str(error)) or _PYTHON.search(str(error)):
        return True
    return not isinstance(error, _REFUSALS) and not _is_meant(error)


def _is_meant(error):
    """Whether a `raise` statement of the package made it, as `check_grad` does its verdict."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raise = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    is_assert = linecache.getline(code.co_filename, last.tb_lineno).lstrip().startswith("assert")
    return code.co_filename.startswith(_PACKAGE) and is_raise and not is_assert


def place_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    last = ([frame for frame in frames if frame.filename.startswith(_PACKAGE)] or frames)[-1]
    return f"{last.filename.removeprefix(_PACKAGE + '/')}:{last.lineno}"
