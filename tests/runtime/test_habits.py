"""What NumPy and PyTorch users type."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

DATA = np.random.default_rng(0).standard_normal((2, 3, 4))


def expect_same(code, theirs, their_x):
    found, expected = (
        eval(code, {"xp": wb, "x": wb.asarray(DATA)}),
        eval(code, {"xp": theirs, "x": their_x}),
    )
    several = isinstance(expected, tuple | list)
    for ours, wanted in zip(
        *((found, expected) if several else ([found], [expected])), strict=True
    ):
        assert np.shape(ours) == np.shape(wanted)
        assert_allclose(np.asarray(ours), np.asarray(wanted), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "code",
    [
        "xp.array([[1, 2], [3, 4]]).T.ravel()",
        "xp.concatenate([x, x], axis=None)",
        "xp.concatenate((x, x), 1).flatten()",
        "xp.linspace(-1, 1, 7), xp.linspace(0, 1, 4, endpoint=False), xp.linspace(2, 3, 1)",
        "xp.linspace(x[0, 0], x[0, 1], 3), xp.linspace(0, 1j, 3)",
        "xp.eye(3), xp.eye(2, 4, 1), xp.eye(3, k=-5), xp.eye(2, dtype=bool)",
        "xp.arange(5, 0, -2, dtype=xp.uint8), xp.arange(0, 1, 0.25)",
        "xp.arctan2(x, 2) + xp.power(2, x) + xp.mod(x, 1)",
        "x.cumsum(), x.argsort(), x.swapaxes(0, 1), x.repeat(2, axis=1), x[0].diagonal()",
        "x[0].dot(x[1].T), x.clip(0), x.take([1, 0], 1), x.astype(int).sum(dtype=xp.int8)",
        "xp.unique(xp.round(x)), xp.median(x), xp.amax(x, 0)",
        "xp.allclose(x, x + 1e-9), xp.array_equal(x, x[0]), xp.isclose(x, xp.inf)",
        "xp.nan_to_num(xp.asarray([xp.nan, xp.inf, -xp.inf]), posinf=1, neginf=-1)",
        "[*divmod(x, 0.5), round(x.sum()), round(x.sum(), 2), complex(x.sum())]",
        "xp.round(x, 2), (x * 100).round(-1), xp.arange(30).round(-1), x + [0.1] == x + 0.1",
        "(x * 1j).conj().imag, x.real",
        "xp.pad(x[..., :2], ((1, 1), (0, 2), (0, 0)), constant_values=(1, 2))",
        "xp.pad(x[0], 1, constant_values=((1, 2), (3, 4)))",
        "xp.sort(x, axis=None), xp.argsort(x, None), xp.transpose(x, axes=(1, 2, 0))",
        "xp.linspace(-3, 0, 5, dtype=int), xp.nan_to_num(x + xp.asarray(complex(1, xp.nan)))",
        "xp.allclose(x > 0, x > 0), xp.isclose(xp.array([2**62, 5]), xp.array([-(2**62), 5]))",
        "xp.isclose(xp.array([127], dtype='int8'), xp.array([-128], dtype='int8'))",
        "xp.isin(xp.array([1], dtype='int8'), 1000)",
    ],
)
def test_numpy(code):
    expect_same(code, np, DATA)


@pytest.mark.parametrize(
    "code",
    [
        "xp.cat([x, x], dim=1).view(2, -1).unsqueeze(0).permute(2, 0, 1).contiguous()",
        "x.transpose(1, 2).flatten(1).detach().clone().cpu()",
        "x.split(3, dim=2) + x.split([1, 2], 1) + x.chunk(2, dim=1)",
        "x[:, :1].expand(5, -1, 3, -1), x.clamp(min=0).pow(2)",
        "x.masked_fill(x > 0, -xp.inf).softmax(dim=1)[x <= 0]",
        "x.gather(2, xp.tensor([[[3, 0], [1, 1]]]))",
        "[*x.topk(2, dim=1), x.cumsum(dim=0), x.argsort(dim=1, descending=True)]",
        "x.float(), x.long(), x.half(), x.bool(), x.to(xp.float32), x.to('cpu', dtype=xp.int32)",
        "x.to(x.long()), x[0].t(), x.norm(), x.norm(1, dim=-1, keepdim=True)",
        "x.triu(diagonal=1), xp.tril(x, diagonal=-1)",
        "x.numel(), x.dim(), x.flip([0]), x.tril(), x.logsumexp(dim=1, keepdim=True)",
    ],
)
def test_pytorch(code):
    torch = pytest.importorskip("torch")
    expect_same(code, torch, torch.tensor(DATA))


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    "code",
    [
        "*x.max(dim=1), *xp.min(x, dim=-1, keepdim=True), *x.max(1, keepdim=True)",
        "x.max(dim=0).indices, x.round().min(dim=2).values, x.round().max(dim=2)[1]",
        "x.var(dim=1), xp.std(x, dim=(0, 2), keepdim=True), x.std(-1, keepdim=True)",
        "x.var(dim=1, unbiased=False), x.std(dim=1, correction=2), x.var(dim=None)",
        "*xp.sort(x, dim=1), *xp.sort(x.round(), dim=-1, descending=True, stable=True)",
        "*xp.median(x, dim=2), *xp.median(x, 1, keepdim=True)",
        "*xp.median(xp.where(x > 1, xp.nan, x), dim=2), *xp.where(x > 1, xp.nan, x).max(dim=1)",
        "x.squeeze(dim=1), xp.squeeze(x[:1, :, :1], dim=(0, 1))",
        "*xp.split(x, 1, dim=1), *xp.split(x, [1, 3], dim=2)",
        "xp.amax(x, dim=(0, 1)), xp.amin(x, dim=1, keepdim=True), *xp.topk(x, 2, dim=1)",
        "x.sum(dim=()), x.detach().mean(dim=[]), x.detach().var(dim=()), xp.amax(x, dim=())",
        "(x > 0).any(dim=()), x.sum(dim=1), x.argmax(dim=0, keepdim=True)",
        "xp.count_nonzero(x, dim=()), xp.linalg.vector_norm(x, dim=()), x.norm(dim=())",
    ],
)
def test_dim_and_keepdim_have_pytorchs_meaning(code, traced):
    torch = pytest.importorskip("torch")
    ours, theirs = (eval(f"lambda x: [{code}]", {"xp": xp}) for xp in (wb, torch))
    x, their_x = wb.Variable(DATA), torch.tensor(DATA, requires_grad=True)
    with wb.GradientTape() as tape:
        found = (wb.function(ours) if traced else ours)(x)
        total = sum(y.sum() for y in found if y.dtype == wb.float64)
    expected = theirs(their_x)
    sum(y.sum() for y in expected if y.requires_grad).backward()
    for y, wanted in zip([*found, tape.gradient(total, x)], [*expected, their_x.grad], strict=True):
        assert_allclose(y.numpy(), wanted.detach().numpy(), atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x.max(dim=(0, 1))", r"max: .* needs one axis, .* use wb\.amax"),
        ("wb.median(x, keepdim=True)", "median: .* use axis and keepdims"),
        ("x.min(axis=0, dim=1)", "min: axis is given twice"),
        ("x.var(dim=0, unbiased=True, correction=0)", "var: give unbiased or correction"),
    ],
)
def test_what_pytorch_refuses_of_dim_is_refused(code, message):
    with pytest.raises(TypeError, match=message):
        eval(code, {"wb": wb, "x": wb.asarray(DATA)})


def test_repr_is_short_at_any_rank():
    assert len(repr(wb.zeros((6,) * 7))) < 20_000
    assert repr(wb.zeros((2,) * 19)).startswith("Tensor(..., shape=(2, 2,")


@pytest.mark.parametrize(
    "code",
    [
        "wb.array_equal(x, [0.1]) and wb.array_equal(0.1, x[0]) and wb.allclose(x, [0.1], 0, 0)",
        "wb.isin(x, [0.1]) and wb.searchsorted(x, [0.1]) == 0 and wb.diff(x, prepend=0.1) == 0",
        "wb.dot(x, 0.1) == wb.outer([0.1], x) == wb.vecdot(x, [0.1]) == x * x",
        "wb.scatter_add(x, [0], [-0.1]) == 0",
        "wb.isin(x * 1j, 0.1j) and wb.allclose([0.1j], x * 1j, 0, 0)",
        "wb.isclose(x * 1e31, 10**30)",
        "wb.isin(wb.asarray([2**63, 2**63 + 1], wb.uint64), 2**63).tolist() == [True, False]",
    ],
)
def test_python_numbers_are_not_rounded_on_their_way_to_64_bits(code):
    assert eval(code, {"wb": wb, "x": wb.asarray([0.1], wb.float64)})


def test_einsum_of_float16_rounds_only_its_result():
    large = wb.full(2, 512, wb.float16)
    result = wb.einsum("i,i,i", large, large, 1 / large)
    assert (result.item(), result.dtype) == (1024, wb.float16)


def test_separate_sizes_get_a_hint():
    with pytest.raises(TypeError, match="zeros: the sizes go in one tuple"):
        wb.zeros(2, 3, 4)


def test_an_array_is_updated_in_place_by_a_tensor():
    array = same = np.ones(2)
    array -= wb.asarray([0.5, 2.0])
    assert array is same
    assert array.tolist() == [0.5, -1]
    assert isinstance(np.exp(wb.ones(1)), np.ndarray)
    assert (np.float64(0.5) * wb.ones(1)).dtype == wb.float32


def test_assigned_values_may_have_leading_axes_of_one():
    x = wb.zeros((2, 3))
    x[0] = wb.ones((1, 1, 3))
    x[[1], [2]] = [[5]]
    assert x.tolist() == [[1, 1, 1], [0, 0, 5]]


def test_a_device_can_be_copied():
    assert copy.deepcopy(wb.devices()) == wb.devices()


def test_pytorchs_tensors_are_operands_and_indices():
    torch = pytest.importorskip("torch")
    w = wb.Variable(torch.nn.Parameter(torch.arange(3.0)))
    assert wb.add(w[torch.tensor([2, 0])], torch.ones(2).bfloat16()).tolist() == [3, 1]
    with pytest.raises(AttributeError, match=r"no backward\. .*tape\.gradient"):
        w.sum().backward()


def test_layer_norm_centres_far_from_zero():
    found = wb.nn.layer_norm(wb.asarray([1e8, 1e8 + 8, 1e8 + 8]))
    assert_allclose(found.numpy(), np.array([-2, 1, 1]) / np.sqrt(2), rtol=1e-5)
