"""PyTorch's tensors, for the sidebar. Only their descriptions are read, which are on the host."""

from typing import Any

import torch
from torch import nn

from workbench._adapters.footprint import Footprint
from workbench._adapters.torch.capture.unobserved import unobserved
from workbench._adapters.torch.tensors import dtype_name, kind_of

_TABLES = ("_parameters", "_buffers", "_modules")
_BY_POSITION = (nn.Sequential, nn.ModuleList, nn.ParameterList)
_BY_KEY = (nn.ModuleDict, nn.ParameterDict)

_BY_ROW = (torch.Tensor.crow_indices, torch.Tensor.col_indices, torch.Tensor.values)
_BY_COLUMN = (torch.Tensor.ccol_indices, torch.Tensor.row_indices, torch.Tensor.values)
_SPARSE_PARTS = {
    torch.sparse_coo: (torch.Tensor._indices, torch.Tensor._values),
    torch.sparse_csr: _BY_ROW,
    torch.sparse_bsr: _BY_ROW,
    torch.sparse_csc: _BY_COLUMN,
    torch.sparse_bsc: _BY_COLUMN,
}


def is_tensor(x: object) -> bool:
    """A subclass that dispatches its own ops answers even `shape` with Python code.

    Its memory is in the tensors that it wraps, which are found among its attributes.
    """
    kind = type(x)
    return (
        issubclass(kind, torch.Tensor)
        and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    )


def members(x: Any) -> list[tuple[str | None, Any]] | None:
    if issubclass(type(x), nn.Module):
        return _in_module(x)
    if not is_tensor(x):
        return None
    with unobserved():
        has_gradient = _read(x, "is_leaf") or _read(x, "retains_grad")  # Otherwise `grad` warns.
        return [(".grad", _read(x, "grad"))] if has_gradient else []


def footprint(tensor: torch.Tensor) -> Footprint:
    with unobserved():
        if type(tensor) in (nn.UninitializedParameter, nn.UninitializedBuffer):
            return _described(tensor, (None,), 0, {})
        # A subclass may override any method, so the questions go to a plain alias.
        plain = torch.Tensor.detach(tensor)
        if plain.is_meta:
            return _described(plain, _shape(plain), 0, {})
        parts = [part(plain) for part in _SPARSE_PARTS.get(plain.layout, ())] or [plain]
        nbytes = sum(map(_nbytes, parts))
        storages = dict(_storage(part, id(tensor)) for part in parts)
        return _described(plain, _shape(plain), nbytes, storages)


def _described(
    tensor: torch.Tensor, shape: tuple[int | None, ...], nbytes: int, storages: dict[int, int]
) -> Footprint:
    dtype, device = dtype_name(tensor.dtype), str(tensor.device)
    return Footprint(shape, dtype, device, nbytes, storages, "PyTorch", kind_of(tensor))


def _shape(tensor: torch.Tensor) -> tuple[int | None, ...]:
    return (tensor.size(0), *[None] * (tensor.dim() - 1)) if tensor.is_nested else (*tensor.shape,)


def _nbytes(tensor: torch.Tensor) -> int:
    return tensor.numel() * tensor.element_size()


def _storage(tensor: torch.Tensor, otherwise: int) -> tuple[int, int]:
    if not torch._C._has_storage(tensor):
        return otherwise, _nbytes(tensor)
    # `data_ptr` would copy a storage that is shared until it is written to.
    address = torch._C._data_address(tensor)  # type: ignore[attr-defined]
    return address or otherwise, tensor.untyped_storage().nbytes()


def _in_module(module: nn.Module) -> list[tuple[str | None, Any]]:
    attributes = dict(object.__getattribute__(module, "__dict__"))
    tables = [attributes.pop(name, None) for name in _TABLES]
    # A scripted module's tables are not dicts, and a module that is half made has none.
    named = [pair for table in tables if type(table) is dict for pair in list(table.items())]
    return [(_step(type(module), name), part) for name, part in [*named, *attributes.items()]]


def _step(kind: type, name: str) -> str | None:
    if name.isdigit() and issubclass(kind, _BY_POSITION):
        return f"[{name}]"
    if name.startswith("_"):
        return None
    if issubclass(kind, _BY_KEY):
        return f"[{name!r}]"
    return f".{name}" if name.isidentifier() else None


def _read(tensor: torch.Tensor, attribute: str) -> Any:
    return getattr(torch._C.TensorBase, attribute).__get__(tensor)
