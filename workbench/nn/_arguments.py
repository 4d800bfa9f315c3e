"""Reading the arguments that many of the functions and modules share."""

import numbers
import operator

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, float32, int64
from workbench._tensor.array.axes import integers
from workbench._tensor.namespace import asarray


def floats(x: TensorLike) -> Tensor:
    """A real floating-point tensor. Bool and integers give float32, as they do in native ops."""
    x = asarray(x)
    if x.dtype._kind == "c":
        raise TypeError(f"needs real numbers, not {x.dtype}")
    return x if x.dtype._kind == "f" else x.astype(float32)


def widened(x: Tensor) -> Tensor:
    """16-bit floats as float32, so that a formula of several steps rounds only once."""
    return x.astype(float32) if x.dtype.itemsize == 2 else x


def narrowed(result: Tensor, like: Tensor) -> Tensor:
    """Undoes `widened(like)`."""
    return result.astype(like.dtype, copy=False) if like.dtype.itemsize == 2 else result


def positions(name: str, given: TensorLike) -> Tensor:
    given = asarray(given)
    if given.dtype._kind not in "iu":
        raise TypeError(f"{name} must be integers, not {given.dtype}")
    return given.astype(int64, copy=False)


def shaped(name: str, given: TensorLike, shape: tuple[int, ...]) -> Tensor:
    given = asarray(given)
    if given.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {given.shape}")
    return given


def count(name: str, given: int, lowest: int = 1) -> int:
    if not isinstance(given, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {given!r}")
    if given < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {given}")
    return operator.index(given)


def per_axis(name: str, given: ShapeLike, axes: int, lowest: int = 1) -> tuple[int, ...]:
    """An integer for each of some axes, where one alone serves for all."""
    refusal = f"{name} takes one integer, or one per axis of {axes}"
    try:
        found = integers(given)
    except TypeError:
        raise TypeError(f"{refusal}, not {given!r}") from None
    if len(found) not in (1, axes):
        raise ValueError(f"{refusal}, not {given!r}")
    return tuple(count(name, size, lowest) for size in found) * (axes // len(found))


def fraction(name: str, given: float) -> float:
    if not 0 <= given <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {given}")
    return float(given)


def not_negative(name: str, given: float) -> float:
    if not given >= 0:
        raise ValueError(f"{name} must be 0 or more, not {given}")
    return float(given)
