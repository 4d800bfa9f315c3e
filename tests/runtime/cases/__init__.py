"""The case table: one row per op, which test_ops.py runs on every dtype, layout and instruction
set, and differentiates twice in every mix of modes. An op without a row fails the suite."""

from cases import arrays, fft, linalg, native, nn

CASES = native.CASES | arrays.CASES | linalg.CASES | fft.CASES | nn.CASES
