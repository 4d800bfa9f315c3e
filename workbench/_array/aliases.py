"""The names that NumPy and PyTorch users type, for functions that we have under another."""

from workbench import _ops
from workbench._array import arithmetic, creation, manipulation, pytorch, searching
from workbench._core import Tensor
from workbench._typing import DeviceLike, DTypeLike, TensorLike

__all__ = [
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "array",
    "cat",
    "clamp",
    "concatenate",
    "mod",
    "power",
    "ravel",
    "tensor",
    "topk",
    "unique",
    "unsqueeze",
]


def array(
    data: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`asarray` that always gives a new tensor."""
    return creation.asarray(data, dtype, device, copy=True)


tensor = array
absolute, mod, power = _ops.abs, _ops.remainder, _ops.pow
amax, amin = pytorch.amax, pytorch.amin
arccos, arcsin, arctan, arctan2 = _ops.acos, _ops.asin, _ops.atan, _ops.atan2
arccosh, arcsinh, arctanh = _ops.acosh, _ops.asinh, _ops.atanh
cat = concatenate = manipulation.concat
clamp = arithmetic.clip
ravel = manipulation.flatten
topk = searching.top_k
unique = searching.unique_values
unsqueeze = _ops.expand_dims
