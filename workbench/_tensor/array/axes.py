"""Reading the axis and shape arguments of functions written in Python."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

from workbench._base.errors import blaming
from workbench._base.typing import Decorated, ShapeLike

_PYTORCH_KEYWORDS = {"dim": "axis", "keepdim": "keepdims"}


def integers(given: ShapeLike) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    several = isinstance(given, Sequence) or getattr(given, "ndim", 0) > 0
    items: Any = given if several else [given]
    return tuple(operator.index(item) for item in items)  # `map` would ignore the stop button.


def one_axis(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= operator.index(axis) < rank:
        raise IndexError(f"axis {axis} is out of range for rank {rank}")
    return operator.index(axis) % rank


def some_axes(axes: ShapeLike | None, rank: int) -> tuple[int, ...]:
    """Different axes counted from the front; None stands for all."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(one_axis(axis, rank) for axis in integers(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found


def along(axis: int, item: object) -> tuple[object, ...]:
    """The key that applies `item` to one axis, counted from the front."""
    return (*[slice(None)] * axis, item)


def as_in_pytorch(
    variant: Callable[..., Any] | None = None, *, reduces: bool = False
) -> Callable[[Decorated], Decorated]:
    """Sends a call that says `dim` or `keepdim` to `variant`, which has PyTorch's meaning, or by
    default to the function itself. See `in_our_words`."""

    def decorate(function: Decorated) -> Decorated:
        theirs = in_our_words(function.__name__, variant or function, reduces=reduces)

        @functools.wraps(function)
        def choose(*args: Any, **named: Any) -> Any:
            is_ours = named.keys().isdisjoint(_PYTORCH_KEYWORDS)
            return (function if is_ours else theirs)(*args, **named)

        return cast(Decorated, choose)

    return decorate


def in_our_words(
    name: str, function: Callable[..., Any], *, reduces: bool = False
) -> Callable[..., Any]:
    """`function`, taking `dim` for `axis` and `keepdim` for `keepdims`. Where it `reduces`, an
    empty `dim` stands for all axes."""

    def call(*args: Any, **named: Any) -> Any:
        with blaming(name):
            if reduces and isinstance(named.get("dim"), Sequence) and not named["dim"]:
                named["dim"] = None
            for theirs, ours in _PYTORCH_KEYWORDS.items():
                if theirs in named and ours in named:
                    raise TypeError(f"{ours} is given twice")
            return function(*args, **{_PYTORCH_KEYWORDS.get(k, k): v for k, v in named.items()})

    return call


def one_dim(dim: int | None, rank: int, other: str) -> int:
    """The axis of a function that gives indices too. `other` is the spelling that gives none."""
    if dim is None or isinstance(dim, Sequence):
        raise TypeError(
            "with dim or keepdim it gives values and indices, as in PyTorch, and so needs one "
            f"axis, not {dim}; for the values alone, use {other}"
        )
    return one_axis(dim, rank)
