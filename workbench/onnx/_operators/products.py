"""Products of matrices."""

from workbench import linalg
from workbench._core import Tensor
from workbench._tensor import namespace as xp
from workbench.onnx._operators.elementwise import is_float, like
from workbench.onnx._operators.table import implements


@implements("MatMul")
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@implements("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = _scaled((a.mT if transA and a.ndim > 1 else a) @ (b.T if transB else b), alpha)
    return like(a, y if c is None or beta == 0 else y + _scaled(c, beta))


def _scaled(x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    return (x if is_float(x) else x.astype(xp.float64)) * factor


@implements("MatMulInteger")
def matmul_integer(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Tensor:
    # Doubles hold these sums exactly, and have the fast product.
    a, b = a.astype(xp.float64), b.astype(xp.float64)
    if a_zero is not None:
        a = a - (a_zero[:, None] if a_zero.ndim == 1 and a.ndim > 1 else a_zero)
    return (a @ (b if b_zero is None else b - b_zero)).astype(xp.int64).astype(xp.int32)


@implements("Einsum")
def einsum(*operands: Tensor, equation: str) -> Tensor:
    return like(operands[0], xp.einsum(equation, *operands))


@implements("Det")
def determinant(x: Tensor) -> Tensor:
    return like(x, linalg.det(x))
