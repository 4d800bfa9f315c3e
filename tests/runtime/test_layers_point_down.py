"""Imports point down the list in docs/architecture.md."""

import ast
import re
from pathlib import Path

import workbench as wb

ROOT = Path(__file__).parents[2]

NATIVE = ["core", "ops", "devices", "dispatch", "graph", "python"]
# Whatever is not named here is the array namespace, at the bottom.
HEIGHTS = dict.fromkeys(["_function", "cluster", "io", "nn", "onnx", "optim"], 1)
HEIGHTS |= {"analysis": 2, "views": 3, "share": 4, "cli": 4, "__main__": 4}


def test_includes():
    upward = []
    for path in sorted(ROOT.glob("cpp/*/**/*.[hci]*")):
        layer = path.relative_to(ROOT).parts[1]
        for included in re.findall(r'(?m)^#include ["<](\w+)[/.]', path.read_text()):
            needed = "python" if included in ("Python", "pybind11") else included
            if needed in NATIVE and NATIVE.index(needed) > NATIVE.index(layer):
                upward.append(f"{path.relative_to(ROOT)} includes {included}")
    assert upward == []


def names_used(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "wb":
            yield f"workbench.{node.attr}"


def imported_parts(path):
    """A public name such as `wb.explain` counts as the part that defines it."""
    for package, *inside in (name.split(".") for name in names_used(path)):
        if package == "workbench" and inside:
            home = getattr(getattr(wb, inside[0], None), "__module__", None) or ""
            yield home.split(".")[1] if home.startswith("workbench.") else inside[0]


def test_imports():
    upward = set()
    for path in sorted(ROOT.glob("workbench/**/*.py")):
        part = Path(path.relative_to(ROOT).parts[1]).stem
        # The namespace gathers every layer, and the display hook is the one way up.
        if part not in ("__init__", "_display"):
            above = (x for x in imported_parts(path) if HEIGHTS.get(x, 0) > HEIGHTS.get(part, 0))
            upward |= {f"{path.relative_to(ROOT)} imports {x}" for x in above}
    assert sorted(upward) == []
