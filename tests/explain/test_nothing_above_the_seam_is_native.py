"""Analysis and views read a recording's declared interface and its dialects, and nothing else."""

import ast
import re
from pathlib import Path

import pytest

import workbench as wb
from workbench import _core
from workbench._tensor import op_table

PACKAGE = Path(wb.__file__).parent
SOURCES = sorted([*PACKAGE.glob("_analysis/**/*.py"), *PACKAGE.glob("_views/**/*.py")])

OPS = {*_core.ops, *op_table.STEPS, *op_table.registered, *(x.__name__ for x in op_table.composed)}
# These are also fields of snapshots, kinds of box, statistics and the like. They count as ops only
# where they are compared with an op's name or looked for among such names.
HOMONYMS = {
    *(
        "assign",
        "complex",
        "copy",
        "fused",
        "linear",
        "max",
        "mean",
        "min",
        "read",
        "repeat",
        "sigmoid",
    ),
    *("std", "stop_gradient", "sum", "summary", "tile", "where"),
}
# The tensor view knows of no ops. To it these are a slider's position, a colour scale and a field.
TENSOR_OPTIONS = re.compile(r"_views/(tensor/\w+|__init__)\.py: (all|log|slice)")
OP_NAME = re.compile(r"\b(ops?|called)(\[.*\])?(\.name|\.index)?$")
NATIVE_MODULES = re.compile(
    r"workbench\.(_autodiff|GradientTape|_tensor\.op_table"
    r"|_adapters\.native\.(dialect|formulas|rules|wording))\b"
)
PRIVATE = {x for x in {*dir(wb.Recording), *vars(wb.record())} if re.match("_[^_]", x)}


def op_names(node):
    # `ops["where"](...)` computes with a tensor, and says nothing about a recorded node.
    if isinstance(node, ast.Subscript) and re.fullmatch(r"(_core\.)?ops", ast.unparse(node.value)):
        return
    if isinstance(node, ast.Constant) and node.value in OPS - HOMONYMS:
        yield node.value
    is_search = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("index", "isin"))
    if (is_search or isinstance(node, ast.Compare)) and any(
        OP_NAME.search(ast.unparse(side)) for side in ast.iter_child_nodes(node)
    ):
        yield from (x.value for x in ast.walk(node) if getattr(x, "value", None) in HOMONYMS)
    for child in ast.iter_child_nodes(node):
        yield from op_names(child)


def advice_in_our_words(tree):
    """Docstrings and errors may name our functions, since they are about calls of those."""
    docstrings = {x.value for x in ast.walk(tree) if isinstance(x, ast.Expr)}
    errors = {part for x in ast.walk(tree) if isinstance(x, ast.Raise) for part in ast.walk(x)}
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Constant) and node not in docstrings and node not in errors
        if is_text and re.search(r"\bwb\.", str(node.value)):
            yield node.value


def native_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from filter(NATIVE_MODULES.match, (prefix + x.name for x in node.names))
        elif isinstance(node, ast.Attribute) and node.attr in ("_descriptor", "Tape"):
            yield node.attr


def private_members(tree):
    for node in ast.walk(tree):
        is_private = isinstance(node, ast.Attribute) and node.attr in PRIVATE
        if is_private and ast.unparse(node.value).endswith(("recording", "stage", "trace")):
            yield ast.unparse(node)


EXAMPLES = [
    (op_names, "LOGS = ('log', 'log2')"),
    (op_names, "node.op == 'read'"),
    (op_names, "graph.called[node].name in ('min', 'max')"),
    (op_names, "table.ops.index('copy')"),
    (advice_in_our_words, "fix = f'Use `wb.clip({x})`.'"),
    (native_imports, "from workbench._autodiff.tape import GradientTape"),
    (native_imports, "from workbench._tensor import op_table"),
    (private_members, "self.recording._native.columns()"),
]


@pytest.mark.parametrize("check", [op_names, advice_in_our_words, native_imports, private_members])
def test_the_source_has_no(check):
    found = [
        f"{path.relative_to(PACKAGE)}: {breach}"
        for path in SOURCES
        for breach in check(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert SOURCES
    assert [x for x in found if not TENSOR_OPTIONS.fullmatch(x)] == []


@pytest.mark.parametrize(("check", "source"), EXAMPLES)
def test_a_breach_is_noticed(check, source):
    assert list(check(ast.parse(source)))
