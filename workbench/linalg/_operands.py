"""Checking the shapes of operands."""

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.namespace import asarray, broadcast_shapes, finfo, result_type
from workbench._tensor.user_ops import TensorSpec


def matrices(x: TensorLike) -> Tensor:
    x = asarray(x)
    if x.ndim < 2:
        raise ValueError(f"needs a matrix or a stack of them, not the shape {x.shape}")
    return x


def square_matrices(x: TensorLike) -> Tensor:
    x = matrices(x)
    if x.shape[-2] != x.shape[-1]:
        raise ValueError(f"needs square matrices, not the shape {x.shape}")
    return x


def linear_system(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, tuple[int, ...]]:
    """Both sides of `a @ x = b` as matrices of one dtype, and the shape of their common stack."""
    columns = b[:, None] if b.ndim == 1 else b
    if b.ndim == 0 or columns.shape[-2] != a.shape[-2]:
        raise ValueError(
            f"the matrices {a.shape} need a right-hand side with {a.shape[-2]} rows, not {b.shape}"
        )
    try:
        stack = broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    except ValueError:
        raise ValueError(f"the stacks of {a.shape} and {b.shape} do not broadcast") from None
    dtype = result_type(a, b)
    return a.astype(dtype, copy=False), columns.astype(dtype, copy=False), stack


def real_spec(shape: tuple[int, ...], x: TensorSpec) -> TensorSpec:
    """Real numbers with the precision of `x`."""
    return TensorSpec(shape, finfo(x.dtype).dtype)
