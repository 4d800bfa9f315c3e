"""A pickle names the modules of its classes and functions, and some of those have moved.

Version 0.1.0 wrote the names below, and `pickle` offers no way to migrate one but to find it in
`sys.modules`.
"""

import functools
import pkgutil
import sys
from types import ModuleType

_PUBLIC = """
    _array _array.aliases _array.arithmetic _array.creation _array.einsum
    _array.exchange _array.manipulation _array.products _collectives _user_ops"""

_HOMES = dict.fromkeys(_PUBLIC.split(), "workbench") | {
    "_array.dtypes": "workbench._tensor.array.dtypes",
    "_array.searching": "workbench._tensor.array.searching",
    "_figures": "workbench._recording.statistics",
    "_op_table": "workbench._tensor.op_table",
    "_placement": "workbench._tensor.device_scope",
    "_recording": "workbench._recording.rows",
    "_runtime": "workbench._tensor.device_scope",
    "_sites": "workbench._base.sites",
    "analysis.explaining.findings": "workbench._analysis.explain.findings",
}
_RENAMED = {"TopK": "Selection"}


def accept_released_names() -> None:
    for released, home in _HOMES.items():
        name = f"workbench.{released}"
        module = sys.modules.setdefault(name, ModuleType(name))
        vars(module)["__getattr__"] = functools.partial(_find, home)


def _find(home: str, name: str) -> object:
    if name.startswith("__"):  # Tools ask every module for `__file__`, which must import nothing.
        raise AttributeError(name)
    return pkgutil.resolve_name(f"{home}:{_RENAMED.get(name, name)}")
