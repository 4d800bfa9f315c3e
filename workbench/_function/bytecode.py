"""The names through which a function's code can read or write anything beside its own locals."""

import dis
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import CodeType

_GLOBALS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELLS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_OPERANDS = (*_GLOBALS, *_CELLS, *_CONSTANTS, "LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW")
_STATEMENT_ENDS = ("STORE_", "POP_", "RETURN_", "JUMP_", "YIELD_")

WRITING = frozenset({"__setattr__", "__delattr__"})
COMPARING = frozenset({"__eq__", "__ne__", "__hash__"})
DESCRIBING = frozenset({"__repr__", "__str__", "__format__"})
MAKING = frozenset({"__new__", "__init__", "__post_init__"})
# The special methods that a built-in function leads to. `type(self)(...)` makes an instance.
_IMPLIED = {"type": MAKING, "len": {"__len__"}} | dict.fromkeys(
    ["str", "repr", "format"], DESCRIBING
)
_IMPLIED_BY_ATTRIBUTE = {"__class__": MAKING, "format": DESCRIBING, "eval": {"train"}}
# These lead to attributes that the code does not name, or to a file.
_UNFOLLOWED = {"__dict__", "__getattribute__", "__globals__", "__closure__", "tofile"}


@dataclass
class Names:
    globals: dict[str, None] = field(default_factory=dict)  # Read or written, in order.
    # For a global or a closed-over name that is read, the attributes that follow it at each use.
    paths: dict[str, set[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(set))
    attributes: set[str] = field(default_factory=set)  # With the special methods that it implies.
    asks_types: bool = False
    doubt: str | None = None  # What it does that its names say nothing about.


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """With those of the functions that are defined in it."""
    names = Names()
    _collect(code, names)
    return names


def _collect(code: CodeType, names: Names) -> None:
    steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        kind, name = step.opname, step.argval
        if kind in _GLOBALS and (attribute := _literal_attribute(steps, at)):
            names.attributes |= {attribute, *WRITING}
        elif kind in _GLOBALS or kind in _CELLS:
            path = steps[at + 1 : _end_of_operand(steps, at)]
            names.paths[name].add(tuple(one.argval for one in path))
            if kind in _GLOBALS:
                names.globals[name] = None
        elif kind in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            names.globals[name] = None
        elif kind in ("STORE_ATTR", "DELETE_ATTR"):
            names.attributes |= {name, *WRITING}
        elif kind in _ATTRIBUTES:
            names.attributes.add(name)
            if name in _UNFOLLOWED or (name in WRITING and code.co_name not in WRITING | MAKING):
                names.doubt = f"{code.co_name} uses {name}"
        elif kind == "IMPORT_NAME":
            names.doubt = f"{code.co_name} imports {name or 'a module'}"
        elif kind == "MATCH_CLASS":
            names.doubt = f"{code.co_name} matches a class pattern"
        implied = _implied(steps, at)
        if not implied or _is_for_an_error(steps, at):
            continue
        # Such methods of a dataclass look at its type, but make no instance.
        if implied != MAKING or code.co_name not in WRITING | COMPARING | DESCRIBING:
            names.attributes |= implied
            names.asks_types |= name == "type" and steps[at + 1].argval != "self"
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            _collect(inner, names)


def _implied(steps: Sequence[dis.Instruction], at: int) -> set[str]:
    kind, name = steps[at].opname, steps[at].argval
    if kind in _GLOBALS:
        return set(_IMPLIED.get(name, ()))
    if kind in _ATTRIBUTES:
        return set(_IMPLIED_BY_ATTRIBUTE.get(name, ()))
    if kind == "CONTAINS_OP" or (kind == "COMPARE_OP" and name in ("==", "!=")):
        return set() if steps[at - 1].opname in _CONSTANTS else set(COMPARING)
    return set(DESCRIBING) if kind.startswith("FORMAT_") else set()


def _is_for_an_error(steps: Sequence[dis.Instruction], at: int) -> bool:
    """Whether it is part of a `raise` statement."""
    for step in steps[at:]:
        if step.opname == "RAISE_VARARGS" or step.opname.startswith(_STATEMENT_ENDS):
            return step.opname == "RAISE_VARARGS"
    return False


def _end_of_operand(steps: Sequence[dis.Instruction], at: int) -> int:
    """The position after a name and the attributes that follow it."""
    at += 1
    while steps[at].opname in _ATTRIBUTES:
        at += 1
    return at


def _literal_attribute(steps: Sequence[dis.Instruction], at: int) -> str | None:
    """The "gain" of `getattr(self, "gain", 1)`. None unless it is such a call, of plain names."""
    if steps[at].argval not in ("getattr", "hasattr", "setattr"):
        return None
    operands = []
    at += 1
    while steps[at].opname in _OPERANDS:
        operands.append(steps[at : (at := _end_of_operand(steps, at))])
    if steps[at].opname not in ("PRECALL", "CALL") or not steps[at].arg == len(operands) > 1:
        return None
    name, *rest = operands[1]
    is_literal = name.opname == "LOAD_CONST" and isinstance(name.argval, str) and not rest
    return name.argval if is_literal and name.argval not in _UNFOLLOWED else None
