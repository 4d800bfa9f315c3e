"""Write the type stubs and the op reference from the op table, and the browser's types."""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

from constants import constants_file
from reference import reference
from typescript import typescript_files

from workbench import _core
from workbench._tensor import methods, op_table

ROOT = Path(__file__).parents[1]
NOTICE = "Written from the op table by `make generate`."

ATTRIBUTE_TYPES = {
    "flag": "bool",
    "integer": "int",
    "number": "float",
    "dims": "ShapeLike",
    "dtype": "DTypeLike",
}
BINARY_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
STUB_IMPORTS = """
from collections.abc import Sequence
from typing import Self
from workbench._core import Tensor
from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
"""


def stub_of(op: _core.Op, method: str | None = None) -> str:
    descriptor = op._descriptor
    types = (
        {"dtype": "DTypeLike"}
        | {
            name: "Sequence[TensorLike]" if variadic else "TensorLike"
            for name, variadic in descriptor["operands"]
        }
        | {name: ATTRIBUTE_TYPES[kind] for name, kind in descriptor["attributes"]}
    )
    parts = []
    for name, parameter in inspect.signature(op).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        optional = " | None" if parameter.default is None else ""
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        parts.append(f"{name}: {types[name]}{optional}{default}")
    if method:
        parts[0] = "self"
    if [kind for _, kind in descriptor["attributes"]] == ["dims"]:
        parts.append("*more: int")  # As in x.reshape(2, 3).
    result = "tuple[Tensor, ...]" if descriptor["returns_tuple"] else "Tensor"
    doc = "\n    ".join(textwrap.wrap(op.__doc__ or "", 84))
    return f'def {method or op.__name__}({", ".join(parts)}) -> {result}:\n    """{doc}"""\n'


def namespace_stub(home: str) -> str:
    return "".join(map(stub_of, op_table.at_home(home).values()))


def methods_stub() -> str:
    members = [stub_of(op, name) for name, op in sorted(methods.NATIVE.items())]
    members += [
        f"def __{name}__(self) -> Tensor: ...\n" for name in ("neg", "pos", "abs", "invert")
    ]
    results = dict.fromkeys(("lt", "le", "gt", "ge"), "Tensor")
    for name in BINARY_OPERATORS.split():
        results |= {name: "Tensor", f"r{name}": "Tensor", f"i{name}": "Self"}
    members += [
        f"def __{n}__(self, other: TensorLike, /) -> {r}: ...\n" for n, r in results.items()
    ]
    functions = sorted(methods.FUNCTIONS.items())
    imports = "".join(f"import {module}\n" for module in {f.__module__ for _, f in functions})
    borrowed = [f"{name} = {f.__module__}.{f.__name__}\n" for name, f in functions]
    # In a class of their own, where names such as `float` hide no annotation.
    borrowed += [f"def {name}(self) -> Tensor: ...\n" for name in methods.CASTS]
    return (
        f"{imports}class FunctionMethods:\n{textwrap.indent(''.join(borrowed), '    ')}"
        f"class OpMethods(FunctionMethods):\n{textwrap.indent(''.join(members), '    ')}"
    )


def tidied(stub: str) -> str:
    text = f"# {NOTICE}\n{STUB_IMPORTS}{stub}"
    for command in (["check", "--fix-only", "--select=F401,I"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename=stub.pyi"]
        text = subprocess.check_output(ruff, input=text, encoding="utf-8", cwd=ROOT)
    return text


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "workbench" / "_tensor" / "ops.pyi": tidied(namespace_stub("root")),
        ROOT / "workbench" / "nn" / "_ops.pyi": tidied(namespace_stub("nn")),
        ROOT / "workbench" / "_tensor" / "op_methods.pyi": tidied(methods_stub()),
        ROOT / "docs" / "reference" / "ops.md": f"<!-- {NOTICE} -->\n{reference()}",
        **typescript_files(),
        **constants_file(),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)  # A new view has no folder yet.
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run `make generate`")
