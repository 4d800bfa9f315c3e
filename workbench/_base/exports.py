"""A public name is written once, where it is imported or defined. `__all__` follows from that."""

import ast
import importlib
import pkgutil
from typing import Any


def publish(namespace: dict[str, Any], deferred: str | None = None) -> None:
    """Gives a package its `__all__`.

    `deferred` is a stub file beside the package, whose imports are made on first use.
    """
    package = namespace["__name__"]
    homes = _imports_in(pkgutil.get_data(package, deferred)) if deferred else {}
    namespace["__all__"] = sorted(name for name in {*namespace, *homes} if name[0] != "_")

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if homes[name] == package:
            return importlib.import_module(f"{package}.{name}")
        return namespace.setdefault(name, getattr(importlib.import_module(homes[name]), name))

    if homes:
        namespace.update(__getattr__=load, __dir__=lambda: sorted({*namespace, *homes}))


def publish_functions(namespace: dict[str, Any]) -> None:
    """Gives a module its `__all__`: the functions that it defines, and not those it imports."""
    own = (x for x in namespace if getattr(namespace[x], "__module__", "") == namespace["__name__"])
    namespace["__all__"] = sorted(name for name in own if name[0] != "_")


def _imports_in(stub: bytes | None) -> dict[str, str]:
    return {
        alias.name: str(statement.module)
        for statement in ast.parse(stub or b"").body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
