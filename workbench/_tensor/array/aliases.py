"""The names that NumPy and PyTorch users type, for functions that we have under another."""

from workbench._base.typing import DeviceLike, DTypeLike, TensorLike
from workbench._core import Tensor
from workbench._tensor import ops
from workbench._tensor.array import arithmetic, creation, manipulation, pytorch, searching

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
absolute, mod, power = ops.abs, ops.remainder, ops.pow
amax, amin = pytorch.amax, pytorch.amin
arccos, arcsin, arctan, arctan2 = ops.acos, ops.asin, ops.atan, ops.atan2
arccosh, arcsinh, arctanh = ops.acosh, ops.asinh, ops.atanh
cat = concatenate = manipulation.concat
clamp = arithmetic.clip
ravel = manipulation.flatten
topk = searching.top_k
unique = searching.unique_values
unsqueeze = ops.expand_dims
