"""Linear algebra on the matrices in the last two axes: the Array API's `linalg`, and more."""

from numpy.linalg import LinAlgError

from workbench._tensor.array.manipulation import diagonal
from workbench._tensor.array.products import outer, tensordot, trace, vecdot
from workbench._tensor.ops import matmul, matrix_transpose
from workbench.linalg._determinants import det, slogdet
from workbench.linalg._eigen import eig, eigh, eigvals, eigvalsh
from workbench.linalg._least_squares import lstsq, matrix_rank, pinv
from workbench.linalg._norms import matrix_norm, norm, vector_norm
from workbench.linalg._products import cross, matrix_power
from workbench.linalg._solve import inv, solve
from workbench.linalg._svd import svd, svdvals
from workbench.linalg._triangular import cholesky, qr

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
