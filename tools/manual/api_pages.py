"""The pages of the API reference, as MyST Markdown."""

import inspect
from collections import defaultdict
from functools import cache

from workbench import _core

from . import api
from .api import Entry

# `wb` itself is too long for one page. It is split by the package that defines each name.
SUBJECTS = {
    "Gradients": ("_autodiff",),
    "Looking": ("_analysis", "_base.display", "_recording", "_tensor.scopes", "_views"),
    "Graph functions": ("_function",),
    "Devices": ("_devices", "_tensor.device_scope", "_tensor.threads"),
    "Files": ("_io",),
}
TENSORS, FUNCTIONS = "Tensors and dtypes", "Array functions"


@cache
def pages() -> dict[str, str]:
    """The text of each page, by its name, in the order of the navigation."""
    (_, root), *submodules = api.modules().items()
    subjects: dict[str, list[Entry]] = defaultdict(list)
    for entry in api.entries(root):
        subjects[_subject(entry)].append(entry)
    found = {
        title.lower().replace(" ", "-"): _page(title, "", "wb", subjects[title])
        for title in (TENSORS, FUNCTIONS, *SUBJECTS)
    }
    for name, module in submodules:
        found[name] = _page(name, inspect.getdoc(module) or "", name, api.entries(module))
    introduction = "Calls return objects of these classes. You never import or construct them."
    found["results"] = _page("Returned objects", introduction, "None", api.returned_classes())
    return found


def _subject(entry: Entry) -> str:
    if entry.value is _core.Device:
        return "Devices"
    for title, packages in SUBJECTS.items():
        if entry.home.removeprefix("workbench.").startswith(packages):
            return title
    return FUNCTIONS if entry.kind == "function" else TENSORS


def _page(title: str, introduction: str, module: str, entries: list[Entry]) -> str:
    blocks = [f"# {title}", introduction, f"```{{py:currentmodule}} {module}\n```"]
    for heading, kind in ("Classes", "class"), ("Functions", "function"), ("Constants", "data"):
        if section := [_directive(entry) for entry in entries if entry.kind == kind]:
            blocks += [f"## {heading}", *section]
    return "\n\n".join(blocks) + "\n"


def _directive(entry: Entry, depth: int = 0) -> str:
    head, body = entry.name + entry.parameters, [entry.doc]
    if entry.kind == "data":
        head += f"\n:value: {entry.value!r}"
    elif entry.kind in ("property", "attribute"):
        head += f"\n:type: {entry.type}" if entry.type else ""
    elif entry.type not in ("", "None", "Any"):
        head += f" -> {entry.type}"

    if entry.kind == "class":
        base = next(filter(api.is_public_class, entry.value.__mro__[1:]), None)
        body += [f"A subclass of `{base.__name__}`."] if base else []
        body += [_directive(member, depth + 1) for member in entry.members]
    elif entry.kind == "function" and entry.value.__name__ != entry.name:
        body.insert(0, f"Another name for `{entry.value.__name__}`.")
    elif entry.kind == "function" and isinstance(entry.value, _core.Op):
        body.append(f"Formula: `{entry.value._descriptor['formula']}`")
    fence = "`" * (8 - depth)  # An outer fence has to be longer than those inside it.
    return "\n\n".join([f"{fence}{{py:{entry.kind}}} {head}", *body, fence])
