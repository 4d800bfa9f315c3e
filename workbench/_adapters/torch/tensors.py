"""PyTorch's tensors that are not plain and dense: what each is, and how to read its elements."""

import torch

MAX_DENSE_ELEMENTS = 2**28

_LAYOUTS = {
    torch.sparse_coo: "sparse COO",
    torch.sparse_csr: "sparse CSR",
    torch.sparse_csc: "sparse CSC",
    torch.sparse_bsr: "sparse BSR",
    torch.sparse_bsc: "sparse BSC",
}


def kind_of(tensor: torch.Tensor) -> str | None:
    """None for a dense tensor. A dtype such as float8 speaks for itself."""
    if torch.nn.parameter.is_lazy(tensor):
        return "uninitialised"
    if tensor.is_meta:
        return "meta"
    if tensor.is_nested:
        return "nested"
    if tensor.is_quantized:
        return "quantised"
    return "oneDNN" if tensor.is_mkldnn else _LAYOUTS.get(tensor.layout)


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def as_dense(tensor: torch.Tensor) -> torch.Tensor:
    """The numbers that it stands for, in a dtype that we have too."""
    kind = kind_of(tensor)
    if kind in ("uninitialised", "meta"):
        raise ValueError(f"this {kind} tensor has no elements")
    if kind == "nested":
        raise ValueError("a nested tensor has no one shape; take its parts with unbind()")
    if tensor.layout in _LAYOUTS and tensor.numel() > MAX_DENSE_ELEMENTS:
        raise ValueError(
            f"a sparse tensor of shape {tuple(tensor.shape)} is too large to make dense; "
            "take its values() or a part of it"
        )
    tensor = tensor.detach()
    if tensor.is_quantized:
        return tensor.dequantize()
    if _is_float8(tensor):
        tensor = tensor.float()
    return tensor.to_dense()


def before_dense(tensor: torch.Tensor) -> str:
    """What `as_dense` hides of it, such as "quantised qint8". Empty if it hides nothing."""
    is_widened = tensor.is_quantized or _is_float8(tensor)
    return f"{kind_of(tensor) or ''} {dtype_name(tensor.dtype) if is_widened else ''}".strip()


def _is_float8(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype.itemsize == 1
