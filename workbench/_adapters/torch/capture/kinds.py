"""PyTorch's tensors in our terms, and labels for those that are not plain arrays of our dtypes."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from workbench import _core
from workbench._adapters.torch import tensors
from workbench._core import DType

HOST = "cpu:0"

DTYPES: dict[torch.dtype, DType] = {
    getattr(torch, x.name): x for x in vars(_core).values() if isinstance(x, DType)
}


class Kind(NamedTuple):
    shape: tuple[int | None, ...]
    dtype: DType
    note: str | None
    has_elements: bool


def has_storage(x: Tensor) -> bool:
    """The wrapper that `functionalize` makes claims one, which has no memory."""
    return torch._C._has_storage(x) and not torch._is_functional_tensor(x)


def is_plain(x: Tensor) -> bool:
    """Whether its storage holds its elements just as its dtype and strides say."""
    return (
        x.dtype in DTYPES
        and has_storage(x)
        and not (x.is_nested or x.is_meta or x.is_conj() or x.is_neg() or x._is_zerotensor())
        and (type(x) is Tensor or not (_is_wrapper(x) or is_lazy(x)))
    )


def is_unwrapped(x: Tensor) -> bool:
    """The transforms of `torch.func` wrap tensors, and the ops show only what is inside."""
    return has_storage(x) or x.layout is not torch.strided


def is_on_host(x: Tensor) -> bool:
    return x.is_cpu


def device_of(x: Tensor) -> str:
    return HOST if x.is_cpu else str(x.device)


def kind_of(x: Tensor) -> Kind:
    if is_plain(x):
        return Kind(x.shape, DTYPES[x.dtype], None, True)
    dtype = DTYPES.get(x.dtype) or (_core.complex64 if x.is_complex() else _core.float32)
    kind, hidden = tensors.kind_of(x), tensors.before_dense(x)
    if kind == "uninitialised":  # A lazy module's parameter.
        return Kind((0,), dtype, "uninitialised, with no shape yet", False)
    sizes = (x.size(0), *[None] * (x.dim() - 1)) if x.is_nested else x.shape
    shape = tuple(size if isinstance(size, int) else None for size in sizes)
    if kind == "meta":
        return Kind(shape, dtype, "a meta tensor, which has no elements", False)
    if kind == "nested":
        what = "a nested tensor"
    elif _is_wrapper(x) or not is_unwrapped(x):
        what = f"a {type(x).__name__} that wraps others"
    elif x.dtype not in DTYPES and not (x.is_quantized or "float8" in hidden):
        what = f"of dtype {tensors.dtype_name(x.dtype)}"
    else:
        return Kind(shape, dtype, f"{hidden}, shown as dense {dtype}" if hidden else None, True)
    return Kind(shape, dtype, f"{what}, whose elements are not shown", False)


def is_same_data(x: Tensor, other: object) -> bool:
    if not (isinstance(other, Tensor) and is_plain(x) and is_plain(other)):
        return False
    places = [(y.dtype, y.storage_offset(), y.shape, y.stride()) for y in (x, other)]
    return x.untyped_storage() is other.untyped_storage() and places[0] == places[1]


def made_plain(x: Tensor) -> Tensor:
    """The same numbers, in memory of their own."""
    return tensors.as_dense(x).resolve_conj().resolve_neg().clone()


def _is_wrapper(x: Tensor) -> bool:
    return type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__
