"""How code that is pasted into the notebook can refer to a function, a module or another object."""

import ast
import itertools
from collections.abc import Collection, Iterator
from typing import Any

from workbench._analysis import notebook
from workbench._analysis.tensor.call_site import CallSite


class Expression:
    """What the user wrote for an argument, which serves while its names mean what they did."""

    def __init__(self, node: ast.expr, namespace: dict[str, Any]) -> None:
        self.text = ast.unparse(node)
        self.is_path = _is_path(node)
        self._namespace = namespace
        # Ids, so that nothing is kept alive.
        self._ids = {name: id(namespace.get(name)) for name in _names_read_at_once(node)}

    @property
    def is_current(self) -> bool:
        return all(id(self._namespace.get(name)) == was for name, was in self._ids.items())


def expression_at(site: CallSite | None, name: str, position: int) -> Expression | None:
    """None unless it means the same in a cell of the notebook."""
    if site is None or (node := site.argument(name, position)) is None:
        return None
    variables = notebook.namespace()
    is_elsewhere = variables is not None and variables is not site.namespace
    if is_elsewhere or _free_names(node) & (site.local_names or frozenset()):
        return None
    return Expression(node, site.namespace)


def unused_name(stem: str, taken: Collection[str] = ()) -> str:
    variables = notebook.namespace() or {}
    names = itertools.chain([stem], (f"{stem}{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in variables and name not in taken)


def new_variable(value: object) -> str:
    """Puts an object that nothing else leads to in a variable of the notebook."""
    name = unused_name("_explored")
    if (variables := notebook.namespace()) is not None:
        variables[name] = value
    return name


def _is_path(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _is_path(node.value)
    return isinstance(node, ast.Name)


def _names_read_at_once(node: ast.AST) -> Iterator[str]:
    """A lambda reads its names when it is called, in the explorer and in pasted code alike."""
    if isinstance(node, ast.Name):
        yield node.id
    for child in [node.args] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        yield from _names_read_at_once(child)


def _free_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Lambda):
        parameters = {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)}
        return _free_names(node.args) | (_free_names(node.body) - parameters)
    own = {node.id} if isinstance(node, ast.Name) else set()
    return own.union(*map(_free_names, ast.iter_child_nodes(node)))
