"""Write the browser's types from the views' schemas and from their handlers' signatures."""

import ast
import inspect
import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from os.path import relpath
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import (
    Any,
    Literal,
    NamedTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from workbench._views.base.methods import Embedded, Forwarded, Handler, Handlers
from workbench._views.base.protocol import Snapshot

ROOT = Path(__file__).parents[1]
VIEWS, SOURCES = ROOT / "workbench" / "_views", ROOT / "labextension" / "src"
EVERY_SNAPSHOT = SOURCES / "snapshot.ts"
UNUSUAL_PATHS = {"base": "common/protocol.ts", "sidebar": "sidebar/inventory.ts"}
PRIMITIVES = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


class Declaration(NamedTuple):
    """A type or a table of handlers, with the name and the file that it has in TypeScript."""

    name: str
    path: Path
    value: Any
    node: ast.stmt | None = None
    doc: str | None = None


def documented(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str | None]]:
    """Each statement with its docstring. That of an assignment is the string beneath it."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        match node, following:
            case ast.ClassDef(), _:
                yield node, ast.get_docstring(node)
            case _, ast.Expr(ast.Constant(str(doc))):
                yield node, doc
            case _:
                yield node, None


def named_in(module: ModuleType) -> Iterator[tuple[str, ast.stmt, str | None]]:
    """What a module defines. A schema also adopts the types that it imports from lower layers."""
    for node, doc in documented(ast.parse(inspect.getsource(module)).body):
        match node:
            case ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name, node, doc
            case ast.ImportFrom(str(origin), names) if module.__name__.endswith(".schema"):
                if origin.startswith("workbench.") and "._views." not in origin:
                    defined = {x[0]: x[1:] for x in named_in(import_module(origin))}
                    for each in names:
                        yield each.asname or each.name, *defined.get(each.name, (node, None))


def declarations() -> list[Declaration]:
    """All that is in a `schema.py`, and each table whose name ends in `HANDLERS` beside one."""
    found = []
    for folder in sorted(schema.parent for schema in VIEWS.glob("*/schema.py")):
        path = SOURCES / UNUSUAL_PATHS.get(folder.name, f"{folder.name}/snapshot.ts")
        for file in sorted(folder.glob("[!_]*.py"), key=lambda x: (x.stem != "schema", x)):
            module = import_module(f"workbench._views.{folder.name}.{file.stem}")
            for name, node, doc in named_in(module):
                if file.stem == "schema":
                    found.append(Declaration(name, path, getattr(module, name), node, doc))
                elif name.endswith("HANDLERS"):
                    words = (name.removesuffix("HANDLERS") or folder.name).title().replace("_", "")
                    found.append(Declaration(f"{words}Methods", path, getattr(module, name)))
    return found


def parameters(handler: Any) -> list[inspect.Parameter]:
    """Those that a request supplies."""
    match handler:
        case Forwarded():
            return parameters(handler.find) + parameters(handler.handler)
        case Embedded():
            return parameters(handler.find)
    every = inspect.signature(handler, eval_str=True).parameters.values()
    return [x for x in every if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)]


def answerer(handler: Handler) -> Handler:
    return answerer(handler.handler) if isinstance(handler, Forwarded) else handler


def comment(doc: str | None) -> str:
    """A docstring's first paragraph. The rest is about the kernel's side."""
    paragraph = doc and " ".join(doc.partition("\n\n")[0].split())
    return f"/** {paragraph} */\n" if paragraph else ""


class File:
    def __init__(self, path: Path, known: list[Declaration]) -> None:
        self._path, self._known = path, known
        self._imports: dict[Path, set[str]] = defaultdict(set)

    def text(self) -> str:
        body = "\n".join(self._declare(x) for x in self._known if x.path == self._path)
        imports = "".join(
            f'import type {{ {", ".join(sorted(names))} }} from "./{self._route(path)}";\n'
            for path, names in self._imports.items()
        )
        return f"{imports.replace('./../', '../')}\n{body}"

    def _route(self, path: Path) -> str:
        return relpath(path.with_suffix(""), self._path.parent)

    def _declare(self, declared: Declaration) -> str:
        name, _, value, node, doc = declared
        if value is Snapshot:
            snapshots = [x.value for x in self._known if is_snapshot(x)]
            text = f"type {name} = {' | '.join(map(self._type, snapshots))};"
        elif isinstance(value, Mapping):
            text = f"interface {name} {{\n{''.join(self._methods(value))}}}"
        elif is_typeddict(value) and get_type_hints(value):
            text = self._interface(name, value, node)
        else:
            text = f"type {name} = {self._spelled_out(value)};"
        return f"{comment(doc)}export {text}\n"

    def _interface(self, name: str, value: Any, node: ast.stmt | None) -> str:
        hints, bases = get_type_hints(value), []
        docs: dict[str, str | None] = dict.fromkeys(hints)
        if isinstance(node, ast.ClassDef):  # Only its source tells its own fields from the rest.
            module = import_module(value.__module__)
            scope, lines = vars(module), inspect.getsource(module).splitlines()
            bases = [x for base in node.bases if is_typeddict(x := scope[ast.unparse(base)])]
            docs = {
                ast.unparse(field.target): doc or lines[field.lineno - 1].partition("  # ")[2]
                for field, doc in documented(node.body)
                if isinstance(field, ast.AnnAssign)
            }
        extends = f" extends {', '.join(map(self._type, bases))}" if bases else ""
        fields = "".join(
            f"{comment(doc)}{key}{'?' * (key in value.__optional_keys__)}: "
            f"{self._type(hints[key])};\n"
            for key, doc in docs.items()
        )
        return f"interface {name}{extends} {{\n{fields}}}"

    def _methods(self, handlers: Handlers) -> Iterator[str]:
        for method, handler in handlers.items():
            args = "; ".join(
                f"{x.name}{'?' * (x.default is not x.empty)}: {self._type(x.annotation)}"
                for x in parameters(handler)
            )
            args = f"{{ {args} }}" if args else self._use("NoArgs", SOURCES / "common/source.ts")
            if isinstance(last := answerer(handler), Embedded):
                embedded = self._use("Embedded", SOURCES / "common/source.ts")
                result = f"{embedded}<{self._type(last.handlers)}>"
            else:
                [data] = get_args(get_type_hints(last)["return"])
                result = self._type(data)
            doc = handler.__doc__ if inspect.isfunction(handler) else None
            yield f"{comment(doc)}{method}: (args: {args}) => {result};\n"

    def _type(self, hint: Any) -> str:
        """By name if it has one: in this file, or else as a class or a table in any."""
        names = [x for x in self._known if x.value == hint]
        own = [x for x in names if x.path == self._path]
        # Two views may mean different things by the same tuple.
        for each in own or (names if get_origin(hint) is not tuple else []):
            return self._use(each.name, each.path)
        return self._spelled_out(hint)

    def _use(self, name: str, path: Path) -> str:
        if path != self._path:
            self._imports[path].add(name)
        return name

    def _spelled_out(self, hint: Any) -> str:
        origin, args = get_origin(hint), get_args(hint)
        if origin is Literal:
            return " | ".join(map(json.dumps, args))
        if origin in (Union, UnionType):
            return " | ".join(map(self._type, args))
        if origin in (list, Sequence) or (origin is tuple and args[-1] is ...):
            return f"({item})[]" if "|" in (item := self._type(args[0])) else f"{item}[]"
        if origin is tuple:
            return f"[{', '.join(map(self._type, args))}]"
        if origin is dict:
            record = f"Record<{self._type(args[0])}, {self._type(args[1])}>"
            return f"Partial<{record}>" if get_origin(args[0]) is Literal else record
        if hasattr(hint, "_fields"):
            fields = (f"{key}: {self._type(x)}" for key, x in get_type_hints(hint).items())
            return f"[{', '.join(fields)}]"
        if is_typeddict(hint) and not get_type_hints(hint):
            return "Record<string, never>"
        if hint is Any:
            return "unknown"
        if (plain := getattr(hint, "__supertype__", hint)) in PRIMITIVES:
            return PRIMITIVES[plain]
        raise TypeError(f"{self._path.relative_to(ROOT)}: {hint} is in no schema, and is not JSON")


def is_snapshot(declared: Declaration) -> bool:
    return declared.name.endswith("Snapshot") and "kind" in getattr(
        declared.value, "__annotations__", ()
    )


def tidied(path: Path, text: str) -> str:
    biome = SOURCES.parent / "node_modules" / ".bin" / "biome"
    command = [str(biome), "check", "--write", f"--stdin-file-path={path}"]
    return subprocess.check_output(command, input=text, encoding="utf-8", cwd=SOURCES.parent)


def typescript_files() -> dict[Path, str]:
    known = [*declarations(), Declaration("Snapshot", EVERY_SNAPSHOT, Snapshot)]
    notice = "// Written from the schemas and handlers in workbench/_views by `make generate`.\n\n"
    paths = dict.fromkeys(each.path for each in known)
    return {path: tidied(path, notice + File(path, known).text()) for path in paths}
