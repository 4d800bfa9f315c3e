"""Places in the user's code, resolved from a code object and an offset only when someone looks."""

import bisect
import dis
import inspect
import itertools
import linecache
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from workbench._base.pickling import opens_shorter_pickles

_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")
# What can stand between an op and the store of its result.
_PASSING = ("COPY", "EXTENDED_ARG")

# Not through pathlib, which would be a tenth of the time that importing takes.
_LIBRARIES = (
    os.__file__.removesuffix("os.py"),
    __file__.removesuffix("_base/sites.py"),
    "<frozen ",
)
# By name, since an environment may also use the system's packages, or another environment's.
_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")


@opens_shorter_pickles
@dataclass(frozen=True, slots=True)
class Site:
    """A place in the user's code."""

    file: str | None = None
    line: int | None = None
    source: str | None = None
    """The text of the line, if it can still be found."""
    cell: int | None = None
    """The count that the notebook's cell ran under, if the file is one."""
    assigns: str | None = None
    """The name or names that the code gives to the result of what it calls here."""
    library: "Site | None" = None
    """Where the op was called, if this line reached it through an installed library's code."""

    @property
    def innermost(self) -> "Site":
        """The library's line if there is one, and otherwise this one."""
        return self.library or self

    @property
    def place(self) -> str:
        """Such as "cell 4 line 3"."""
        if self.file is None:
            return "an unknown line"
        where = self.file.rpartition("/")[2] if self.cell is None else f"cell {self.cell}"
        return f"{where} line {self.line}"


class Frames(NamedTuple):
    """A site that has yet to be resolved: the code that called an op, and where in it."""

    code: CodeType | None
    offset: int
    caller: "Frames | None" = None
    """The user's frame, if `code` is a library's."""


def locate(code: CodeType | Frames | Site | None, offset: int) -> Site:
    """A recording that was loaded from a file has sites in place of code objects."""
    if isinstance(code, Frames):
        site = locate(code.code, code.offset)
        if code.caller is None:
            return site
        return replace(locate(code.caller, 0), assigns=site.assigns, library=site)
    if not isinstance(code, CodeType):
        return code or Site()
    file = code.co_filename
    line = next((line for start, end, line in code.co_lines() if start <= offset < end), None)
    source = linecache.getline(file, line or 0).strip() or None
    return Site(file, line, source, _cell_of(file), _assigned(_instructions(code), offset))


def describe(code: CodeType | None, offset: int) -> str:
    site = locate(code, offset)
    return site.place if site.source is None else f"{site.place}: {site.source}"


def is_library_file(file: str) -> bool:
    """Whether it belongs to Python, to an installed package or to us, and so not to the user."""
    return file.startswith(_LIBRARIES) or any(part in file for part in _PACKAGE_FOLDERS)


def local_variables(frame: FrameType) -> Mapping[str, Any]:
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return frame.f_locals
    variables = dict(kept := frame.f_locals)
    if isinstance(kept, dict):
        # Before Python 3.13 a function keeps this copy, which would outlive a `del`.
        for name in frame.f_code.co_varnames + frame.f_code.co_cellvars:
            kept.pop(name, None)
    return variables


def _cell_of(file: str) -> int | None:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    label = shell and shell.compile.format_code_name(file)  # As ("Cell", "In[4]").
    return int(label[1].strip("In[]")) if label else None


@lru_cache(maxsize=64)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _assigned(instructions: list[dis.Instruction], offset: int) -> str | None:
    after = bisect.bisect_right(instructions, offset, key=lambda step: step.offset)
    after += instructions[after - 1].opname == "PRECALL"  # Python 3.11 may call from there.
    steps = [step for step in instructions[after : after + 12] if step.opname not in _PASSING]
    if len(steps) > 1 and steps[0].opname.startswith("LOAD_") and steps[1].opname == "STORE_ATTR":
        return f"{steps[0].argval}.{steps[1].argval}"
    count = steps.pop(0).argval if steps and steps[0].opname == "UNPACK_SEQUENCE" else 1
    stores = itertools.takewhile(lambda step: step.opname.startswith(_STORES), steps)
    # From Python 3.13, one instruction may name two variables.
    names = [
        name for x in stores for name in (x.argval if isinstance(x.argval, tuple) else [x.argval])
    ]
    return ", ".join(names[:count]) or None
