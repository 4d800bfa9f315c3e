"""Linear algebra on the matrices in the last two axes: the Array API's `linalg`, and more."""

from numpy.linalg import LinAlgError as LinAlgError

from workbench._base import exports as _exports
from workbench._tensor.array.manipulation import diagonal as diagonal
from workbench._tensor.array.norms import vector_norm as vector_norm
from workbench._tensor.array.products import outer as outer
from workbench._tensor.array.products import tensordot as tensordot
from workbench._tensor.array.products import trace as trace
from workbench._tensor.array.products import vecdot as vecdot
from workbench._tensor.ops import matmul as matmul
from workbench._tensor.ops import matrix_transpose as matrix_transpose
from workbench.linalg._determinants import det as det
from workbench.linalg._determinants import slogdet as slogdet
from workbench.linalg._eigen import eig as eig
from workbench.linalg._eigen import eigh as eigh
from workbench.linalg._eigen import eigvals as eigvals
from workbench.linalg._eigen import eigvalsh as eigvalsh
from workbench.linalg._least_squares import lstsq as lstsq
from workbench.linalg._least_squares import matrix_rank as matrix_rank
from workbench.linalg._least_squares import pinv as pinv
from workbench.linalg._norms import matrix_norm as matrix_norm
from workbench.linalg._norms import norm as norm
from workbench.linalg._products import cross as cross
from workbench.linalg._products import matrix_power as matrix_power
from workbench.linalg._solve import inv as inv
from workbench.linalg._solve import solve as solve
from workbench.linalg._svd import svd as svd
from workbench.linalg._svd import svdvals as svdvals
from workbench.linalg._triangular import cholesky as cholesky
from workbench.linalg._triangular import qr as qr

_exports.publish(globals())
