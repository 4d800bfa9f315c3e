"""The ops of `wb.linalg`."""

import numpy as np

import workbench as wb
from cases.fft import complex_of
from cases.spec import INEXACT, SIGNED, Call, Case, real_of
from workbench import _core


def adjoint(x):
    return x.conj().mT


def hermitian_part(x):
    return (x + adjoint(x)) / 2


def conditioned(*shape, positive=False):
    """Matrices whose singular values are well apart, from 1 to 2."""

    def make(dtype, rng):
        x = rng.normal(size=shape) + (1j * rng.normal(size=shape) if "complex" in dtype else 0)
        u, s, vh = np.linalg.svd(x, full_matrices=False)
        x = (u * np.linspace(1, 2, s.shape[-1])) @ (adjoint(u) if positive else vh)
        return x.astype(_core.numpy_dtype(getattr(wb, dtype)))

    return make


def calls(*shapes, positive=False, **attributes):
    return [Call(conditioned(*shape, positive=positive), **attributes) for shape in shapes]


# The last of each is too large to be differentiated element by element.
SQUARE = [(3, 3), (2, 1, 1), (0, 0), (0, 2, 2), (3, 6, 6)]
OBLONG = [(3, 2), (2, 3), (2, 2, 1), (0, 2), (0, 2, 3), (3, 7, 5)]


def phases(vectors):
    if not np.iscomplexobj(vectors) or not vectors.size:
        return np.ones((*vectors.shape[:-2], 1, vectors.shape[-1]), vectors.dtype)
    largest = np.take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2)
    return np.sign(largest) * np.copysign(1, largest.real)


def eigh(x, UPLO=None):
    if UPLO == "U":
        x = np.triu(x) + adjoint(np.triu(x, 1))
    values, vectors = np.linalg.eigh(x if UPLO else hermitian_part(x))
    return values, vectors / phases(vectors)


def svd(x, full_matrices=True):
    u, s, vh = np.linalg.svd(x, full_matrices)
    left, right = phases(u), phases(adjoint(vh))
    right[..., : s.shape[-1]] = left[..., : s.shape[-1]]
    return u / left, s, right.mT * vh


def lstsq(a, b):
    solution, _, rank, values = np.linalg.lstsq(a, b)
    errors = (a @ solution - b).reshape(len(b), -1)
    return solution, (abs(errors) ** 2).sum(0), rank, values


def cholesky(x, upper=False):
    return np.linalg.cholesky(hermitian_part(x), upper=upper)


def matrix_norm(x, ord="fro", axis=(-2, -1), keepdims=False):
    return np.linalg.norm(x, ord, axis, keepdims)


def row(reference, calls, gives=None, dtypes=INEXACT, slack=4, **options):
    return Case(reference, calls, dtypes, gives, slack, **options)


HERMITIAN = [*calls(*SQUARE, positive=True), *calls((2, 2), UPLO="L"), *calls((2, 2), UPLO="U")]

ROWS = {
    "cholesky": row(
        cholesky, [*calls(*SQUARE, positive=True), *calls((2, 2), positive=True, upper=True)]
    ),
    "cross": row(
        np.linalg.cross,
        [Call((3,), (3,)), Call((2, 3), (3,)), Call((3, 1), (3, 2), axis=-2), Call((0, 3), (3,))],
        dtypes=INEXACT + SIGNED,
    ),
    "det": row(np.linalg.det, calls(*SQUARE)),
    "eig": row(np.linalg.eig, calls(*SQUARE), complex_of),
    "eigh": row(eigh, HERMITIAN, "several"),
    "eigvals": row(np.linalg.eigvals, calls(*SQUARE), complex_of),
    "eigvalsh": row(lambda x, **options: eigh(x, **options)[0], HERMITIAN, real_of),
    "inv": row(np.linalg.inv, calls(*SQUARE)),
    "lstsq": row(
        lstsq, [Call(conditioned(3, 2), (3,)), Call(conditioned(1, 2), (1, 2))], "several"
    ),
    "matrix_norm": row(
        matrix_norm,
        [
            *(Call((2, 2), ord=p) for p in ("nuc", 1, -1, 2, -2, np.inf, -np.inf)),
            Call((2, 1, 3)),
            Call((0, 2, 3), ord=2),
            Call((2, 1, 3), ord=1, axis=(2, 0), keepdims=True),
        ],
        real_of,
    ),
    "matrix_power": row(
        np.linalg.matrix_power,
        [*(Call(conditioned(2, 2), n=n) for n in (0, 1, 5, -2)), *calls((2, 2, 2), (0, 0), n=2)],
        slack=10,
    ),
    "matrix_rank": row(
        np.linalg.matrix_rank,
        [*calls((3, 2), (2, 3, 4)), *calls((3, 3), rtol=0.6), *calls((3, 3), tol=1.7)],
        "int64",
        differentiable=False,
    ),
    "norm": row(
        np.linalg.norm,
        [Call((2, 1, 2)), Call((3,), ord=1), Call((2, 2), ord=1), Call((2, 2), ord=3, axis=0)],
        real_of,
    ),
    "pinv": row(np.linalg.pinv, calls(*OBLONG)),
    "qr": row(
        np.linalg.qr,
        [*calls(*OBLONG), *calls((1, 2), (2, 0), mode="complete"), *calls((2, 2), mode="r")],
    ),
    "slogdet": row(np.linalg.slogdet, calls(*SQUARE), "several"),
    "solve": row(
        np.linalg.solve,
        [
            Call(conditioned(3, 3), (3,)),
            Call(conditioned(2, 2, 2), (2, 1)),
            Call(conditioned(2, 2), (2, 2, 1)),
            Call(conditioned(0, 0), (0, 2)),
            Call(conditioned(3, 6, 6), (6,)),
        ],
    ),
    "svd": row(
        svd, [*calls(*OBLONG, full_matrices=False), *calls((2, 1), (1, 2), (2, 0))], "several"
    ),
    "svdvals": row(np.linalg.svdvals, calls(*OBLONG), real_of),
    "vector_norm": row(
        np.linalg.vector_norm,
        [
            *(Call((3,), ord=p) for p in (0, 1, 2, 3, 0.5, -1.5, np.inf, -np.inf)),
            Call(()),
            Call((0, 2), axis=0),
            Call((2, 1, 2), axis=(0, 1), keepdims=True),
            Call((2, 2), axis=-1, ord=3),
            Call((259, 263), axis=0),
        ],
        real_of,
    ),
}
CASES = {f"linalg.{name}": case for name, case in ROWS.items()}
