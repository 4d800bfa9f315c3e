"""Finds everything public, from `__all__` and from the annotations of what calls return."""

import ast
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import GetSetDescriptorType, ModuleType
from typing import Any, Literal

from sphinx.pycode import ModuleAnalyzer

import workbench as wb
from workbench import _core

Kind = Literal["function", "class", "method", "property", "attribute", "data"]

# A class's members below a comment that starts with these words are not for users.
INTERNAL_MEMBERS = "# The rest of the interface"
# Users get these from calls, and their constructors take what only the runtime has.
NOT_CONSTRUCTED = (
    *(wb.Tensor, wb.DType, wb.Device, wb.Operation, wb.Recording, wb.Graph, wb.Function),
    *(wb.Finding, wb.Report, wb.cluster.Cluster, wb.cluster.Health, wb.metrics.Server),
)


@dataclass
class Entry:
    kind: Kind
    name: str
    value: Any
    doc: str
    parameters: str = ""
    type: str = ""
    """The annotation of what it returns or holds, as the source spells it."""
    home: str = ""
    """The name of the module whose source defines it."""
    members: list["Entry"] = field(default_factory=list)


@cache
def modules() -> dict[str, ModuleType]:
    root: ModuleType = wb
    members = {f"wb.{name}": getattr(root, name) for name in sorted(root.__all__)}
    return {"wb": root} | {name: x for name, x in members.items() if inspect.ismodule(x)}


@cache
def entries(module: ModuleType) -> list[Entry]:
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return [_entry(name, x) for name, x in members.items() if not inspect.ismodule(x)]


@cache
def returned_classes() -> list[Entry]:
    """The classes that are in no `__all__`, but that public calls and attributes lead to."""
    waiting = [entry for module in modules().values() for entry in entries(module)]
    seen = {entry.value for entry in waiting if entry.kind == "class"}
    found = []
    while waiting:
        entry = waiting.pop()
        waiting += entry.members
        for cls in _classes_in_annotation(entry):
            if cls not in seen:
                seen.add(cls)
                found.append(_class_entry(cls.__name__, cls, is_constructed=False))
                waiting.append(found[-1])
    return sorted(found, key=lambda entry: entry.name)


def is_public_class(cls: type) -> bool:
    name = cls.__name__
    return any(name in x.__all__ and getattr(x, name) is cls for x in modules().values())


def _entry(name: str, value: Any) -> Entry:
    if inspect.isclass(value):
        is_constructed = value not in NOT_CONSTRUCTED and not issubclass(value, Exception)
        return _class_entry(name, value, is_constructed)
    if callable(value):
        return _function_entry("function", name, value)
    return Entry("data", name, value, "")


def _function_entry(kind: Kind, name: str, function: Any) -> Entry:
    entry = Entry(kind, name, function, inspect.getdoc(function) or "")
    if kind != "property":
        entry.parameters = _parameters(function, skip_first=kind == "method")
    if isinstance(function, _core.Op):
        entry.type = "tuple[Tensor, ...]" if function._descriptor["returns_tuple"] else "Tensor"
    elif inspect.isfunction(source := inspect.unwrap(function)):
        entry.home = source.__globals__["__name__"]
        entry.type = _return_annotation(entry.home, source.__code__.co_firstlineno)
    return entry


def _class_entry(name: str, cls: type, is_constructed: bool) -> Entry:
    doc = inspect.cleandoc(cls.__doc__ or "")
    if doc.startswith(f"{cls.__name__}("):  # What dataclass and NamedTuple make up.
        doc = ""
    if not cls.__module__.startswith("workbench"):
        return Entry("class", name, cls, f"The same class as `{cls.__module__}.{cls.__name__}`.")
    parameters = _parameters(cls, skip_first=False) if is_constructed else ""
    members: dict[str, Entry] = {}
    for owner in cls.__mro__:
        if owner is not cls and is_public_class(owner):
            break  # The rest are listed under that class.
        if owner.__module__.startswith("workbench"):
            members = {member.name: member for member in _members(owner)} | members
    listed = [members[key] for key in sorted(members, key=str.lower) if not key.startswith("_")]
    return Entry("class", name, cls, doc, parameters, home=_home(cls), members=listed)


def _members(cls: type) -> Iterator[Entry]:
    home = _home(cls)
    attributes = _attributes(cls, home) if home else {}
    yield from attributes.values()
    hidden = _internal_members(cls, home) if home else set()
    for name, member in vars(cls).items():
        if name.startswith("_") or name in hidden or name in attributes:
            continue
        if isinstance(member, property | cached_property | GetSetDescriptorType):
            getter = getattr(member, "fget", None) or getattr(member, "func", member)
            entry = _function_entry("property", name, getter)
            entry.doc = inspect.getdoc(member) or ""
            yield entry
        elif inspect.isclass(member):
            yield _class_entry(name, member, is_constructed=False)
        elif callable(member) and (name != "forward" or member.__doc__):
            yield _function_entry("method", name, member)  # A layer's own doc covers its `forward`.


def _attributes(cls: type, home: str) -> dict[str, Entry]:
    """The annotated fields of a class, and any other attribute that has a docstring."""
    analyzer = _analyzed(home)
    docs = {
        name: "\n".join(lines).strip()
        for (owner, name), lines in analyzer.find_attr_docs().items()
        if owner == cls.__qualname__
    }
    types = {name: analyzer.annotations.get((cls.__qualname__, name), "") for name in docs}
    types |= {
        name: analyzer.annotations.get((cls.__qualname__, name), "")
        for name in inspect.get_annotations(cls)
    }
    return {
        name: Entry("attribute", name, None, docs.get(name, ""), type=type, home=home)
        for name, type in types.items()
    }


def _internal_members(cls: type, home: str) -> set[str]:
    analyzer = _analyzed(home)
    _, start, end = analyzer.tags[cls.__qualname__]
    below = "\n".join(analyzer.code.splitlines()[start:end]).partition(INTERNAL_MEMBERS)[2]
    return set(re.findall(r"(?m)^    def (\w+)", below))


def _home(cls: type) -> str:
    """`__module__` will not do, since public classes set it to where users import them from."""
    for name, module in list(sys.modules.items()):
        if name.startswith("workbench.") and vars(module).get(cls.__name__) is cls:
            is_python = (module.__file__ or "").endswith(".py")
            if is_python and cls.__qualname__ in _analyzed(name).tags:
                return name
    return ""


def _analyzed(module: str) -> ModuleAnalyzer:
    analyzer = ModuleAnalyzer.for_module(module)
    analyzer.analyze()
    return analyzer


def _parameters(function: Any, skip_first: bool) -> str:
    try:
        parameters = list(inspect.signature(function).parameters.values())[skip_first:]
    except ValueError:  # pybind11 gives its functions no signature.
        return "(...)"
    bare = inspect.Signature([x.replace(annotation=x.empty) for x in parameters])
    return re.sub(r"<(?:class '|function )(\w+)[^>]*>", r"\1", str(bare))


@cache
def _syntax(module: str) -> list[ast.AST]:
    return list(ast.walk(ast.parse(_analyzed(module).code)))


def _return_annotation(module: str, line: int) -> str:
    for node in _syntax(module):
        if isinstance(node, ast.FunctionDef) and node.returns:
            first = node.decorator_list[0] if node.decorator_list else node
            if first.lineno == line:
                return ast.unparse(node.returns).strip("'")
    return ""


def _classes_in_annotation(entry: Entry) -> Iterator[type]:
    if not entry.home:
        return
    for name in re.findall(r"\b[A-Z]\w+", entry.type):
        cls = vars(sys.modules[entry.home]).get(name) or _imported_for_typing(entry.home, name)
        if inspect.isclass(cls) and cls.__module__.startswith("workbench"):
            yield cls


def _imported_for_typing(module: str, name: str) -> Any:
    for node in _syntax(module):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return getattr(importlib.import_module(node.module or ""), name)
    return None
