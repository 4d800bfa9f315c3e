"""What the case table cannot say about `wb.fft`."""

import numpy as np
import pytest

import workbench as wb

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]


@pytest.mark.parametrize("name", ONE_AXIS + SEVERAL_AXES)
def test_values_and_gradients_agree_with_pytorch(name):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape = rng.integers(2, 8, 3)
        x = rng.normal(size=shape)
        if not name.startswith(("rfft", "ihfft")) and rng.random() < 0.7:
            x = x + 1j * rng.normal(size=shape)
        sizes, axes = rng.integers(1, 10, 2).tolist(), (rng.permutation(3)[:2] - 3).tolist()
        if name in ONE_AXIS:
            sizes, axes = sizes[0], axes[0]
        norm = rng.choice([None, "backward", "ortho", "forward"])
        options = sizes if rng.random() < 0.7 else None, axes, norm

        source = torch.tensor(x, requires_grad=True)
        theirs = getattr(torch.fft, name)(source, *options)
        (abs(theirs + 0.5) ** 3).sum().backward()
        with wb.GradientTape() as tape:
            tape.watch(x := wb.asarray(x))
            ours = getattr(wb.fft, name)(x, *options)
            loss = (abs(ours + 0.5) ** 3).sum()
        for found, wanted in [(ours, theirs), (tape.gradient(loss, x), source.grad)]:
            np.testing.assert_allclose(found, wanted.numpy(force=True), 1e-10, 1e-10)


def test_sizes_without_axes_are_for_the_last_axes():
    assert wb.fft.fftn(wb.ones((2, 3, 4)), (5, 6)).shape == (2, 5, 6)


def test_a_size_of_minus_one_takes_the_whole_axis():
    x = wb.arange(12.0).reshape(3, 4)
    back = wb.fft.irfftn(wb.fft.rfftn(x, (-1, -1)), (-1, -1))
    np.testing.assert_allclose(back, x, atol=1e-5)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_integers_are_transformed_in_single_precision(dtype):
    x = wb.ones(4, dtype)
    assert wb.fft.fft(x).dtype == wb.fft.rfft(x).dtype == wb.complex64
    assert wb.fft.rfft(x).tolist() == [4, 0, 0]


@pytest.mark.filterwarnings("error")
def test_infinities_pass_without_a_warning():
    assert not wb.fft.fft([np.inf, -np.inf, 1]).isfinite().any()


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [1, 4, 5])
def test_frequencies(name, n):
    ours, theirs = getattr(wb.fft, name), getattr(np.fft, name)
    assert ours(n).dtype == wb.float32
    np.testing.assert_array_equal(ours(n, 0.1, dtype=wb.float64), theirs(n, 0.1))


@pytest.mark.parametrize(
    ("name", "args", "error", "cause"),
    [
        ("fft", [1.0], IndexError, "axis -1 is out of range for rank 0"),
        ("fft", [[]], ValueError, "no elements to transform"),
        ("fft", [[1.0], 0], ValueError, "at least 1, not 0"),
        ("fft", [[1.0], 2.5], TypeError, "integer"),
        ("hfft", [[1.0, 2.0], None, 0, "unit"], ValueError, "not 'unit'"),
        ("rfft", [[1j]], TypeError, "a real signal, not complex64"),
        ("irfft", [[1j]], ValueError, "too short to imply a length"),
        ("fftn", [1.0], ValueError, "needs an axis"),
        ("fftn", [[[1.0]], None, (0, -2)], ValueError, "repeated"),
        ("fft2", [[[1.0]], (2,)], ValueError, "one size for each"),
        ("fftshift", [[1.0], 1], IndexError, "axis 1 is out of range"),
        ("fftfreq", [0], ValueError, "not n=0"),
        ("rfftfreq", [4, 0], ValueError, "non-zero spacing"),
    ],
)
def test_errors_name_the_function_and_the_cause(name, args, error, cause):
    with pytest.raises(error, match=f"^{name}: .*{cause}"):
        getattr(wb.fft, name)(*args)


def test_frequencies_are_real_floats():
    with pytest.raises(TypeError, match=r"^fftfreq: .*not int64"):
        wb.fft.fftfreq(4, dtype=wb.int64)
