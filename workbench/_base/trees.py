"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

from workbench._base.typing import Tree

MAX_DEPTH = 64
_CONTAINERS = (list, tuple, dict)


def leaves(tree: Tree) -> list[Any]:
    if not isinstance(tree, _CONTAINERS):
        return [tree]
    found: list[Any] = []
    _collect((tree,), found, 0)
    return found


def rebuild(like: Tree, new_leaves: Iterable[Any]) -> Tree:
    """The containers of `like` around `new_leaves`."""
    return _fill(like, iter(new_leaves))


def leaves_like(like: Tree, tree: Tree, preface: str = "") -> list[Any]:
    """What `tree` holds at each leaf of `like`, even a container. If it cannot say, a `ValueError`
    that starts with `preface`."""
    if not isinstance(like, _CONTAINERS):
        return [tree]
    if isinstance(like, dict):
        if not isinstance(tree, dict) or tree.keys() != like.keys():
            raise ValueError(f"{preface}expected a dict with the keys {list(like)}")
        return [leaf for key in like for leaf in leaves_like(like[key], tree[key], preface)]
    if not isinstance(tree, list | tuple) or len(tree) != len(like):
        raise ValueError(f"{preface}expected a list or tuple of {len(like)}")
    return [leaf for pair in zip(like, tree, strict=True) for leaf in leaves_like(*pair, preface)]


def _collect(items: Iterable[Any], found: list[Any], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"a list, tuple or dict holds itself, or nests more than {MAX_DEPTH} deep")
    for item in items:
        if isinstance(item, _CONTAINERS):
            _collect(item.values() if isinstance(item, dict) else item, found, depth + 1)
        else:
            found.append(item)


def _fill(like: Tree, supply: Iterator[Any]) -> Tree:
    if not isinstance(like, _CONTAINERS):
        return next(supply)
    if isinstance(like, dict):
        filled = copy.copy(like)  # Keeps an OrderedDict or a defaultdict what it is.
        filled.update((key, _fill(item, supply)) for key, item in like.items())
        return filled
    items = [_fill(x, supply) if isinstance(x, _CONTAINERS) else next(supply) for x in like]
    return getattr(like, "_make", type(like))(items)  # A named tuple has `_make`.
