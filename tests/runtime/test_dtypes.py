"""Promotion, casts, the 16-bit floats and complex gradients."""

import itertools
import pickle

import ml_dtypes
import numpy as np
import pytest
from cases.spec import ALL, INTEGERS
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

HALVES = [np.float16, ml_dtypes.bfloat16]


def test_promotion_is_numpys_within_a_kind_and_the_floats_across():
    for a, b in itertools.product([name for name in ALL if name != "bfloat16"], repeat=2):
        inexact = [name for name in (a, b) if name not in (*INTEGERS, "bool")]
        expected = inexact[0] if len(inexact) == 1 else np.result_type(a, b)
        assert (wb.ones(1, a) * wb.ones(1, b)).dtype == wb.result_type(a, b) == expected
    assert wb.result_type(wb.float16, wb.bfloat16) == wb.float32


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [
        ("uint8", 1, "uint8"),
        ("uint64", 2**63, "uint64"),
        ("int8", 0.5, "float32"),
        ("bfloat16", 0.5, "bfloat16"),
        ("float16", 1j, "complex64"),
        ("float64", 1j, "complex128"),
        ("bool", 1, "int64"),
    ],
)
def test_python_numbers_have_no_width(dtype, number, expected):
    result = wb.ones((), dtype) * number
    assert (result.dtype, result.item()) == (expected, number)
    assert wb.result_type(dtype, number) == expected


def test_every_cast_keeps_what_fits():
    for source, target in itertools.product(ALL, repeat=2):
        if "complex" not in source or "complex" in target:
            top = 1 if "bool" in (source, target) else 100
            assert wb.asarray([0, top], source).astype(target).tolist() == [0, top]


@pytest.mark.parametrize("dtype", ALL)
def test_each_dtype_prints_pickles_and_summarizes(dtype):
    x = wb.asarray([0, 1], dtype)
    again = pickle.loads(pickle.dumps(x))
    assert (again.dtype, again.tolist()) == (dtype, [0, 1])
    assert repr(x).endswith(f"], dtype={dtype})")
    found = wb.summary(x)
    assert (found.min, found.max, found.mean, found.zeros) == (0, 1, 0.5, 1)


@pytest.mark.parametrize("half", HALVES)
def test_every_16_bit_float_and_every_tie_between_two_converts_exactly(half):
    every = np.arange(2**16, dtype=np.uint16).view(half)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float32)
        assert_array_equal(wb.asarray(every).astype(wb.float32).numpy(), wide)
        ties = (wide[:-1] / 2 + wide[1:] / 2).view(np.uint32)
        near = np.concatenate(
            [wide, *((ties + np.uint32(k) - 1).view(np.float32) for k in range(3))]
        )
        near = np.append(near, np.float32([65519.9, 65520, 3.4e38]))
        expected = near.astype(half).astype(np.float32)
    assert_array_equal(wb.asarray(near).astype(half).float().numpy(), expected)

    for toward in (-np.inf, 0, np.inf):
        with np.errstate(all="ignore"):
            expected = np.nextafter(every, half(toward)).astype(np.float32)
        assert_array_equal(wb.nextafter(every, toward).float().numpy(), expected)


def test_a_double_is_rounded_to_16_bits_only_once():
    assert wb.asarray(1 + 2**-11 + 2**-40, wb.float16).item() == 1 + 2**-10
    assert wb.asarray(1 + 2**-8 + 2**-40, wb.bfloat16).item() == 1 + 2**-7


@pytest.mark.parametrize("half", HALVES)
def test_16_bit_floats_accumulate_in_float32(half):
    x = wb.ones(4096, half)
    totals = [x.sum(), x @ x, x.cumsum()[-1], wb.vecdot(x, x), wb.einsum("i,i", x, x)]
    totals.append(wb.scatter_add(x[:1] - 1, wb.zeros(4096, int), x))
    totals.append(wb.grad(lambda v: sum((v for _ in range(4096)), x[0]))(x[0]))
    assert [(total.dtype, total.item()) for total in totals] == [(half, 4096)] * len(totals)
    large = x * 256
    assert (large.mean().item(), wb.std(large * (-1) ** wb.arange(4096)).item()) == (256, 256)


@pytest.mark.parametrize("half", HALVES)
def test_16_bit_uniform_numbers_stay_below_one(half):
    wb.random.seed(0)
    x = wb.random.uniform(100_000, dtype=half)
    assert x.max().item() < 1
    assert x.float().mean().item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "f",
    [
        lambda xp, z: abs(z),
        lambda xp, z: (z * z * (2 + 1j)).real,
        lambda xp, z: (xp.exp(z) / z.conj()).imag,
        lambda xp, z: abs(xp.log(z) @ xp.tanh(z) + z.prod()),
        lambda xp, z: xp.exp(1j * z.real).imag,
    ],
)
def test_complex_gradients_are_pytorchs(f):
    torch = pytest.importorskip("torch")
    z, along = np.array([1 + 2j, -0.5 + 0.3j]), np.array([0.3 - 1j, 2j])
    theirs = torch.tensor(z, requires_grad=True)
    f(torch, theirs).sum().backward()
    assert_allclose(wb.grad(lambda z: f(wb, z).sum())(z).numpy(), theirs.grad.resolve_conj())
    _, tangent = torch.autograd.functional.jvp(lambda z: f(torch, z), theirs, torch.tensor(along))
    assert_allclose(wb.jvp(lambda z: f(wb, z), (z,), (along,))[1].numpy(), tangent)


def test_a_step_against_a_complex_gradient_goes_down():
    assert wb.grad(lambda z: abs(z) ** 2)(3 + 4j).item() == pytest.approx(6 + 8j)
    assert wb.grad(abs)(0j).item() == 0
