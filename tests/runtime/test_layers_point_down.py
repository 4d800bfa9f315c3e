"""The layout that docs/internals/architecture.md draws: imports point down, and none goes round."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

NATIVE = ["core", "ops", "devices", "dispatch", "graph", "python"]
LAYERS = [
    "_core",
    "_base",
    "_tensor",
    "_devices",
    "_recording",
    "_autodiff _function random",
    "_io cluster events fft linalg metrics nn onnx optim",
    "_adapters",
    "_analysis",
    "_views",
    "_share cli",
    "__init__ _deferred",
]
HEIGHTS = {part: height for height, layer in enumerate(LAYERS) for part in layer.split()}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def part_of(module):
    return module.partition(".")[2].partition(".")[0] or "__init__"


# The stub of the compiled module names the Python classes that its functions take and give.
SOURCES = [x for x in sorted(ROOT.glob("workbench/**/*.py*")) if x.suffix in (".py", ".pyi")]
MODULES = {name_of(path): path for path in reversed(SOURCES)}


def imports(path):
    """Those in functions and under TYPE_CHECKING count too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                inside = f"{node.module}.{alias.name}"
                yield inside if inside in MODULES else node.module


NEEDS = {
    module: {name for name in imports(path) if name in MODULES}
    for module, path in MODULES.items()
    if path.name not in ("_core.pyi", "op_methods.pyi")
}


def test_includes():
    upward = []
    for path in sorted(ROOT.glob("cpp/*/**/*.[hci]*")):
        layer = path.relative_to(ROOT).parts[1]
        for included in re.findall(r'(?m)^#include ["<](\w+)[/.]', path.read_text()):
            needed = "python" if included in ("Python", "pybind11") else included
            if needed in NATIVE and NATIVE.index(needed) > NATIVE.index(layer):
                upward.append(f"{path.relative_to(ROOT)} includes {included}")
    assert upward == []


def test_imports():
    upward = [
        f"{module} imports {name}"
        for module, needed in NEEDS.items()
        for name in needed
        if HEIGHTS[part_of(name)] > HEIGHTS[part_of(module)]
    ]
    assert sorted(upward) == []


def between_folders():
    """A folder needs what its modules do, so two folders cannot need each other either."""
    needs = {}
    for module, needed in NEEDS.items():
        for name in needed:
            for own, other in zip(module.split("."), name.split("."), strict=False):
                if own != other:
                    common = module.partition(f".{own}")[0]
                    needs.setdefault(f"{common}.{own}", set()).add(f"{common}.{other}")
                    break
    return needs


@pytest.mark.parametrize("needs", [NEEDS, between_folders()], ids=["modules", "folders"])
def test_no_import_goes_round(needs):
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_one_underscore_makes_all_that_is_under_it_internal():
    marked_twice = [x for x in MODULES if sum(part[0] == "_" for part in x.split(".")) > 1]
    assert marked_twice == []
