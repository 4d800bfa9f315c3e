"""ONNX operators in terms of our ops, a file per family."""

from workbench.onnx._operators import (  # noqa: F401
    control,
    creation,
    elementwise,
    indexing,
    layers,
    products,
    recurrent,
    reductions,
    resize,
    shapes,
    windows,
)
from workbench.onnx._operators.table import OPERATORS as OPERATORS
