"""Functions whose optional or habitual arguments an op's descriptor cannot express."""

import math

import numpy as np

from workbench._core import Tensor, ops
from workbench._creation import asarray
from workbench._errors import blaming
from workbench._typing import ShapeLike, TensorLike


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """Each element held between `min` and `max`, either optional. The slope at a bound is 1."""
    x = asarray(x)
    low: float = -math.inf
    high: float = math.inf
    if x.dtype._kind == "i":
        low, high = np.iinfo(x.dtype.name).min, np.iinfo(x.dtype.name).max
    return ops["clip"](x, low if min is None else min, high if max is None else max)


def transpose(x: TensorLike, *axes: ShapeLike | None) -> Tensor:
    """The axes reversed, or in a given order as in NumPy. Two separate integers swap those axes."""
    x = asarray(x)
    with blaming("transpose"):
        match axes:
            case () | (None,):
                return x.T
            case (int(first), int(second)):
                order = list(range(x.ndim))
                if not all(-x.ndim <= axis < x.ndim for axis in (first, second)):
                    raise IndexError(f"cannot swap axes {first} and {second} of {x.shape}")
                order[first], order[second] = order[second], order[first]
                return ops["permute_dims"](x, order)
            case _:
                return ops["permute_dims"](x, *axes)
