"""A printed element is the shortest text that reads back in its dtype."""

import re

import numpy as np
import pytest

import workbench as wb


def printed(tensor):
    with np.printoptions(threshold=tensor.size):
        return re.findall(r"-?\d[\d.e-]*", repr(tensor).partition("dtype")[0])


def finite_sample(dtype):
    """Every 16-bit float that is a power of two or next to one, among random bits."""
    kind = wb.zeros((), dtype).numpy().dtype
    bits = np.random.default_rng(0).bytes(2000 * kind.itemsize)
    if kind.itemsize == 2:
        bits += (np.arange(0, 2**15, 128)[:, None] + [-1, 0, 1]).astype(np.int16).tobytes()
    tensor = wb.asarray(np.frombuffer(bits, kind))
    return tensor[wb.isfinite(tensor)]


@pytest.mark.parametrize("dtype", [wb.float16, wb.bfloat16, wb.float32, wb.float64], ids=str)
def test_a_float_reads_back_and_would_not_with_a_digit_less(dtype):
    tensor = finite_sample(dtype)
    texts = printed(tensor)
    assert wb.asarray(list(map(float, texts)), dtype).tolist() == tensor.tolist()
    for text, number in zip(texts, tensor.tolist(), strict=True):
        digits = len(re.sub(r"e.*|\D", "", text).lstrip("0"))
        if digits > 1 and not text.endswith("."):  # A whole number is not padded with zeros.
            assert wb.asarray(float(f"{number:.{digits - 2}e}"), dtype).item() != number


@pytest.mark.parametrize(
    ("values", "dtype", "text"),
    [
        ([0.012345679, 1234567], "float32", "[      0.012345679, 1234567.         ]"),
        ([1.3, 1.2345678e-5], "float32", "[1.3         , 1.2345678e-5]"),
        ([0.1, 1024, 1e8], "bfloat16", "[   0.1, 1024. ,    1e8]"),
        (1 / 3, "float64", "0.3333333333333333"),
        ([-0.0, np.nan, -np.inf], "float16", "[  -0.,  nan , -inf ]"),
        ([0.1 - 2j, 3], "complex64", "[0.1-2j,   3+0j]"),
    ],
)
def test_elements_line_up_on_the_point(values, dtype, text):
    assert repr(wb.asarray(values, dtype)) == f"Tensor({text}, dtype={dtype})"


def test_numpys_print_options_are_followed():
    with np.printoptions(precision=2):
        assert printed(wb.asarray([1 / 3], wb.bfloat16)) == ["0.33"]
