"""The ops of `wb.fft`."""

import numpy as np

from cases.spec import ALL, FLOATS, INEXACT, Call, Case


def complex_of(dtype):
    return "complex128" if dtype in ("float64", "complex128") else "complex64"


def signal_of(dtype):
    return "float64" if dtype in ("float64", "complex128") else "float32"


ONE_AXIS = [
    Call((4,)),
    Call((3,), norm="ortho"),
    Call((2, 1), n=6, axis=0, norm="forward"),
    Call((3,), n=2),
    Call((2,), n=1),
    Call((0, 3)),
    Call((3, 67), norm="ortho"),
]
TWO_AXES = [Call((2, 2)), Call((2, 1, 2), s=(3, 1), axes=(2, 0), norm="ortho"), Call((2, 9, 8))]
ANY_AXES = [*TWO_AXES, Call((3,), norm="forward"), Call((0, 2, 3), axes=(1, 2))]
SHIFTS = [Call((5,)), Call((3, 2)), Call((1, 3), axes=1), Call((3, 0, 2), axes=(0, -1))]


def transform(name, calls):
    takes_real = name.startswith(("rfft", "ihfft"))
    gives_real = name.startswith(("irfft", "hfft"))
    dtypes, gives = FLOATS if takes_real else INEXACT, signal_of if gives_real else complex_of
    return Case(getattr(np.fft, name), calls, dtypes, gives, slack=10)


CASES = {
    f"fft.{name}": transform(name, calls)
    for names, calls in [
        (("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"), ONE_AXIS),
        (("fft2", "ifft2", "rfft2", "irfft2"), TWO_AXES),
        (("fftn", "ifftn", "rfftn", "irfftn"), ANY_AXES),
    ]
    for name in names
} | {
    "fft.fftshift": Case(np.fft.fftshift, SHIFTS, ALL),
    "fft.ifftshift": Case(np.fft.ifftshift, SHIFTS, ALL),
}
