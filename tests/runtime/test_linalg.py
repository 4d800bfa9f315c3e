"""What the case table cannot say about `wb.linalg`: hard points, bad input, and PyTorch's view."""

import functools
import itertools

import numpy as np
import pytest
from cases.linalg import adjoint, conditioned, hermitian_part

import workbench as wb
from workbench import linalg

BOTH = ("reverse", "forward")
DOUBLES = ["float64", "complex128"]
VECTOR_ORDERS = [0, 0.5, 1, 2, 3, 40, np.inf, -1, -2.5, -np.inf]
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
OF_ONE_MATRIX = [
    *("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh"),
    *("inv", "pinv", "qr", "slogdet", "svd", "svdvals"),
]


def sample(*shape, dtype="float64", positive=False):
    return conditioned(*shape, positive=positive)(dtype, np.random.default_rng(1))


def close(actual, expected, rtol=1e-10, atol=1e-12):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=rtol, atol=atol)


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def polar(la, x):
    u, s, vh = la.svd(x, full_matrices=False)
    return u @ vh, s, abs(u)


def magnitudes(result):
    return result.eigenvalues, abs(result.eigenvectors)


def summed_over_values(result):
    """The order of the eigenvalues is LAPACK's own choice."""
    return (result.eigenvalues[..., None, :] * abs(result.eigenvectors)).sum(-1)


SHARED_WITH_PYTORCH = {
    "cholesky": (lambda la, x: la.cholesky(x), "positive"),
    "det": (lambda la, x: la.det(x), "square"),
    "eig": (lambda la, x: summed_over_values(la.eig(x)), "square"),
    "eigh": (lambda la, x: magnitudes(la.eigh(x)), "positive"),
    "eigvals": (lambda la, x: (la.eigvals(x) ** 3).sum(-1), "square"),
    "eigvalsh": (lambda la, x: la.eigvalsh(x), "positive"),
    "inv": (lambda la, x: la.inv(x), "square"),
    "matrix_norm": (lambda la, x: tuple(la.matrix_norm(x, p) for p in MATRIX_ORDERS), "any"),
    "matrix_power": (lambda la, x: la.matrix_power(x, -3), "square"),
    "pinv": (lambda la, x: la.pinv(x), "any"),
    "qr": (lambda la, x: la.qr(x), "any"),
    "slogdet": (lambda la, x: la.slogdet(x), "square"),
    "solve": (lambda la, x: la.solve(x, x[0, :, :2] ** 2), "square"),
    "svd": (polar, "any"),
    "vector_norm": (lambda la, x: tuple(la.vector_norm(x, p, -1) for p in (1, 2, 3, -2)), "any"),
}


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("name", SHARED_WITH_PYTORCH)
def test_gradients_agree_with_pytorch(name, dtype):
    torch = pytest.importorskip("torch")
    function, kind = SHARED_WITH_PYTORCH[name]

    def loss(la, x):
        return sum((abs(y + 0.5) ** 3).sum() for y in parts(function(la, x)))

    for shape in [(2, 4, 4), *([(2, 5, 3), (2, 3, 5)] if kind == "any" else [])]:
        x = sample(*shape, dtype=dtype, positive=kind == "positive")
        theirs = torch.tensor(x, requires_grad=True)
        loss(torch.linalg, theirs).backward()
        ours = wb.grad(lambda x: loss(linalg, x))(wb.asarray(x))
        wanted = theirs.grad.numpy(force=True)
        # A Hermitian matrix stays one, so the rest of PyTorch's gradient has no meaning.
        close(ours, hermitian_part(wanted) if kind == "positive" else wanted, atol=1e-9)


@pytest.mark.parametrize("name", [*OF_ONE_MATRIX, "matrix_norm"])
def test_third_derivatives(name):
    x = sample(2, 2, positive=True)
    assert wb.check_grad(getattr(linalg, name), x, order=3, modes=BOTH)


@pytest.mark.parametrize("dtype", DOUBLES)
def test_columns_that_complete_a_basis_have_the_derivative_of_their_span(dtype):
    def projectors(x):
        bases = linalg.qr(x, "complete").Q, linalg.svd(x).U, adjoint(linalg.svd(x.mT).Vh)
        return [basis[:, 2:] @ adjoint(basis[:, 2:]) for basis in bases]

    assert wb.check_grad(projectors, sample(4, 2, dtype=dtype), order=2, modes=BOTH)


def cofactors(x):
    found = np.zeros_like(x)
    for i, j in np.ndindex(x.shape):
        found[i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(x, i, 0), j, 1))
    return found


SINGULAR = {
    "rank 2": np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 1]]),
    "rank 2 but for rounding": np.arange(1.0, 10).reshape(3, 3) / 10,
    "rank 1": np.ones((3, 3)),
    "rank 0": np.zeros((3, 3)),
    "complex": np.array([[1, 2j], [1j, -2]]),
}


@pytest.mark.parametrize("name", SINGULAR)
def test_det_of_a_singular_matrix_has_its_derivatives(name):
    x = SINGULAR[name]
    stack = np.stack([x, np.eye(len(x))])
    gradient = wb.grad(lambda x: linalg.det(x).real.sum())(wb.asarray(stack))
    close(gradient, [cofactors(x).conj(), np.eye(len(x))])
    assert wb.check_grad(linalg.det, x, order=3, modes=BOTH)


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_det_has_a_gradient_where_it_is_out_of_range(size):
    close(wb.grad(linalg.det)(size * wb.eye(2)), size * np.eye(2), 1e-6, 0)


def test_slogdet_of_a_singular_matrix():
    x = wb.asarray([np.ones((2, 2)), 2 * np.eye(2)])
    sign, logarithm = linalg.slogdet(x)
    close(sign, [0, 1])
    close(logarithm, [-np.inf, np.log(4)])
    gradient = wb.grad(lambda x: linalg.slogdet(x).logabsdet.sum())(x)
    close(gradient, [np.full((2, 2), np.nan), np.eye(2) / 2])


@pytest.mark.parametrize(
    "values",
    [
        linalg.eigvals,
        linalg.eigvalsh,
        linalg.svdvals,
        lambda x: linalg.eig(x).eigenvalues,
        lambda x: linalg.eigh(x).eigenvalues,
        lambda x: linalg.svd(x).S,
    ],
)
def test_repeated_values_have_a_finite_gradient(values):
    assert wb.check_grad(lambda x: (values(x) ** 2).sum(), np.eye(3), modes=BOTH)


def test_a_derivative_that_does_not_exist_is_not_finite():
    for vectors in (lambda x: linalg.eigh(x)[1], lambda x: linalg.svd(x).U):
        assert not wb.grad(lambda x, f=vectors: f(x).sum())(wb.eye(2)).isfinite().any()
    assert wb.grad(lambda x: linalg.qr(x).Q.sum())(wb.zeros((2, 2))).isnan().all()


def top_of_eig(x):
    values, vectors = linalg.eig(x)
    return wb.take(vectors, values.real.argmax(), 1)


TOP_VECTORS = {
    "eigh": lambda x: linalg.eigh(x).eigenvectors[:, -1],
    "eig": top_of_eig,
    "left": lambda x: linalg.svd(x).U[:, 0],
    "right": lambda x: linalg.svd(x, full_matrices=False).Vh[0],
    "tall": lambda x: linalg.svd(wb.concat([x, x])).U[:3, 0],
    "qr": lambda x: linalg.qr(x[:, ::-1]).Q[:, 0],
}


@pytest.mark.parametrize("wrap", [lambda f: f, wb.function], ids=["eager", "traced"])
def test_the_top_eigenvector_has_a_gradient_beside_a_repeated_value(wrap):
    gradient = wrap(wb.grad(lambda x: (TOP_VECTORS["eigh"](x) @ [1, 2, 3]) ** 2))
    close(gradient(np.diag([1.0, 1, 4])), [[0, 0, 1], [0, 0, 2], [1, 2, 0]])


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("repeated", [1, 0])
@pytest.mark.parametrize("name", TOP_VECTORS)
def test_a_repeat_among_unused_vectors_does_no_harm(name, repeated, dtype):
    def loss(x):
        return abs(TOP_VECTORS[name](x + x.conj().mT if name == "eigh" else x) @ [1, 2, 3]) ** 2

    assert wb.check_grad(loss, np.diag([repeated, repeated, 4]).astype(dtype), modes=BOTH)


@pytest.mark.parametrize("factor", [linalg.eigh, lambda x: linalg.svd(x)[1::-1]])
def test_a_repeat_among_used_vectors_never_gives_a_finite_wrong_derivative(factor):
    def rebuilt(x):
        values, vectors = factor(x)
        return (vectors * values) @ vectors.mT

    weights = np.array([[1.0, 5, 0], [5, 2, 0], [0, 0, 3]])
    for x in np.diag([1.0, 1, 4]), np.diag([0.0, 0, 4]):
        assert not wb.grad(lambda x: (rebuilt(x) * weights).sum())(x).isfinite().all()
        assert not wb.jvp(rebuilt, (x,), (weights,))[1].isfinite().all()


@pytest.mark.parametrize("dtype", DOUBLES)
def test_one_triangle_stands_for_the_matrix_as_in_numpy(dtype):
    whole = sample(2, 3, 3, dtype=dtype, positive=True)
    lower, upper = np.tril(whole), np.triu(whole)
    mixed = np.stack([lower[0], whole[1]])
    close(linalg.eigvalsh(mixed), np.linalg.eigvalsh(whole))
    close(linalg.eigh(upper).eigenvalues, np.linalg.eigvalsh(upper))
    close(linalg.cholesky(lower), np.linalg.cholesky(lower))
    close(linalg.cholesky(upper, upper=True), np.linalg.cholesky(upper, upper=True))
    close(linalg.eigvalsh([[4, 0], [2, 3]]), [1.438447, 5.561553], rtol=1e-6)
    badly_scaled = np.array([[1e12, 0], [0.5, 1]])
    close(linalg.cholesky(badly_scaled), np.linalg.cholesky(badly_scaled))
    assert wb.check_grad(linalg.cholesky, mixed, modes=BOTH)


def test_pinv_has_derivatives_at_constant_rank():
    def of_factors(left, right):
        return linalg.pinv(left @ right, rtol=1e-8)

    assert wb.check_grad(of_factors, sample(3, 1), sample(1, 3), order=2, modes=BOTH)
    assert wb.check_grad(linalg.pinv, np.eye(3, 2), order=2, modes=BOTH)


def test_tolerances_broadcast_with_the_stack():
    x = np.diag([4.0, 2, 1])
    assert linalg.matrix_rank(x, rtol=[0.1, 0.3, 0.6]).tolist() == [3, 2, 1]
    close(linalg.pinv(x, [0.3, 0.6]), [np.diag([0.25, 0.5, 0]), np.diag([0.25, 0, 0])])


@pytest.mark.parametrize("rcond", [None, -1])
def test_lstsq_gives_the_shortest_solution(rcond):
    solution, residuals, rank, _ = linalg.lstsq(np.ones((3, 2)), [1.0, 2, 3], rcond=rcond)
    close(solution, [1, 1])
    close(residuals, [2])
    assert rank == 1


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_norms_of_zeros_have_no_slope(dtype):
    x = wb.zeros((2, 3), dtype)
    for norm, orders in [(linalg.vector_norm, VECTOR_ORDERS), (linalg.matrix_norm, MATRIX_ORDERS)]:
        for order in orders:
            f = functools.partial(norm, ord=order)
            value, gradient = wb.value_and_grad(f)(x)
            assert value == 0, order
            assert (gradient == 0).all(), order
            assert wb.jvp(f, (x,), (wb.ones_like(x),))[1] == 0, order


def test_an_element_of_zero_spoils_no_derivative():
    x = np.array([3.0, 0, 4])
    assert wb.check_grad(linalg.vector_norm, x, order=3, modes=BOTH)
    assert wb.check_grad(lambda x: linalg.vector_norm(x, 0.5), x)
    close(wb.grad(lambda x: linalg.vector_norm(x, -1))(wb.asarray(x)), [0, 0, 0])


@pytest.mark.parametrize("order", VECTOR_ORDERS[1:])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        *itertools.product(["float32", "complex64"], [2.0**-120, 2.0**123]),
        *itertools.product(["float64"], [2.0**-1000, 2.0**1000]),
    ],
)
def test_norms_neither_overflow_nor_underflow(dtype, size, order):
    unit = np.array([3, -4j if dtype == "complex64" else -4.0])
    f = wb.value_and_grad(lambda x: linalg.vector_norm(x, order))
    value, gradient = f(wb.asarray(unit * size, dtype))
    close(value, np.linalg.norm(unit, order) * size, 1e-6, 0)
    close(gradient, f(wb.asarray(unit))[1].numpy(), 1e-6)


def test_norms_at_the_ends_of_the_range():
    assert linalg.norm(wb.asarray([3, 4]) * 2.0**-149) == 5 * 2.0**-149
    assert linalg.norm(wb.asarray([3e38, 0])) == wb.asarray(3e38)
    assert linalg.norm(wb.asarray([300, 400], wb.float16)) == 500
    for order in MATRIX_ORDERS:
        close(linalg.norm(1e30 * wb.eye(2), order), 1e30 * np.linalg.norm(np.eye(2), order), 1e-6)


@pytest.mark.parametrize("order", VECTOR_ORDERS)
def test_norms_of_special_values_agree_with_numpy(order):
    x = np.array([[np.inf, 2], [np.nan, 2], [0, 2], [np.inf, -np.inf], [np.inf, np.nan]])
    with np.errstate(all="ignore"):
        close(linalg.vector_norm(x, order, 1), np.linalg.norm(x, order, 1))


def test_norms_of_nothing():
    found = [linalg.vector_norm(wb.zeros(0), order).item() for order in (0, 2, np.inf, -1, -np.inf)]
    assert found == [0, 0, 0, np.inf, np.inf]


def test_ties_share_the_gradient():
    x = wb.asarray([[7.0, 1], [-7, -1]])
    close(wb.grad(lambda x: linalg.vector_norm(x, np.inf))(x), [[0.5, 0], [-0.5, 0]])
    close(wb.grad(lambda x: linalg.vector_norm(x, -np.inf))(x), [[0, 0.5], [0, -0.5]])
    close(wb.grad(lambda x: linalg.matrix_norm(x, np.inf))(x), [[0.5, 0.5], [-0.5, -0.5]])
    close(wb.grad(lambda x: linalg.matrix_norm(x, 2))(wb.eye(2)), np.eye(2) / 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", OF_ONE_MATRIX)
def test_a_matrix_that_is_not_finite_gives_nan_and_spares_its_neighbours(name, bad):
    function, x = getattr(linalg, name), sample(2, 3, 3, positive=True)
    x[0, 0, 1] = bad
    alone = zip(parts(function(x[0])), parts(function(x[1])), strict=True)
    for stacked, (first, second) in zip(parts(function(x)), alone, strict=True):
        assert stacked[0].isnan().all()
        assert first.isnan().all()
        close(stacked[1], second.numpy())
    gradient = wb.grad(lambda x: abs(parts(function(x))[-1]).sum())(wb.asarray(x))
    assert gradient[0].isnan().any()
    assert gradient[1].isfinite().all()


def test_integers_give_float32_unless_the_result_is_whole():
    x = [[2, 1], [1, 2]]
    for name in OF_ONE_MATRIX:
        wanted = wb.complex64 if name in ("eig", "eigvals") else wb.float32
        assert {y.dtype for y in parts(getattr(linalg, name)(x))} == {wanted}, name
    assert linalg.norm(x).dtype == linalg.matrix_power(x, -1).dtype == wb.float32
    assert linalg.matrix_power([[1, 1], [1, 0]], 90)[0, 1].item() == 2880067194370816120
    assert linalg.solve(x, np.ones(2)).dtype == wb.float64


def test_svd_without_vectors():
    close(linalg.svd(np.diag([1.0, -3]), compute_uv=False), [3, 1])


EYE, ONES = np.eye(2), np.ones((2, 2))


@pytest.mark.parametrize(
    ("name", "args", "error", "cause"),
    [
        ("inv", [ONES], linalg.LinAlgError, "the matrix is singular"),
        ("solve", [[EYE, ONES], EYE], linalg.LinAlgError, r"the matrix at \[1\] is singular"),
        ("matrix_power", [ONES, -1], linalg.LinAlgError, "the matrix is singular"),
        ("cholesky", [[[EYE, -EYE]]], linalg.LinAlgError, r"\[0, 1\] is not positive definite"),
        ("matrix_rank", [EYE * np.nan], linalg.LinAlgError, "has no rank"),
        ("det", [np.ones((2, 3))], ValueError, r"square matrices, not the shape \(2, 3\)"),
        ("svd", [[1.0]], ValueError, r"a matrix or a stack of them, not the shape \(1,\)"),
        ("solve", [EYE, [1, 2, 3]], ValueError, r"with 2 rows, not \(3,\)"),
        ("lstsq", [EYE, 1], ValueError, r"with 2 rows, not \(\)"),
        ("solve", [[EYE] * 2, [EYE] * 3], ValueError, "do not broadcast"),
        ("pinv", [[EYE] * 2, [0.1] * 3], ValueError, r"tolerances \(3,\) do not broadcast"),
        ("qr", [EYE, "raw"], ValueError, "not 'raw'"),
        ("eigh", [EYE, "X"], ValueError, "not 'X'"),
        ("cross", [[1, 2], [3, 4]], ValueError, "must have 3 elements"),
        ("matrix_power", [EYE, 0.5], TypeError, "integer"),
        ("vector_norm", [EYE, "fro"], ValueError, "a number, not 'fro'"),
        ("vector_norm", [EYE, 2, 2], IndexError, "axis 2 is out of range"),
        ("matrix_norm", [EYE, 3], ValueError, "not 3"),
        ("matrix_norm", [EYE, 1, 0], ValueError, "needs two axes"),
        ("norm", [[1.0], "nuc"], ValueError, "needs two axes"),
        ("norm", [[EYE], 1], ValueError, "needs one or two axes"),
    ],
)
def test_errors_name_the_function_and_the_cause(name, args, error, cause):
    with pytest.raises(error, match=f"^{name}: .*{cause}"):
        getattr(linalg, name)(*args)


def test_failing_to_converge_is_an_error(monkeypatch):
    def diverge(*_):  # No finite matrix is known to do this on every LAPACK.
        raise np.linalg.LinAlgError

    monkeypatch.setattr("workbench.linalg._lapack._skipping", diverge)
    with pytest.raises(linalg.LinAlgError, match=r"^eigh: .*fail to converge"):
        linalg.eigh(EYE)
