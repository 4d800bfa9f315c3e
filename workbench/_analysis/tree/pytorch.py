"""PyTorch's modules and tensors in a tree. Import this only once PyTorch has been imported."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import torch

from workbench._adapters.torch.tensors import dtype_name, kind_of
from workbench._analysis.tree.parts import ArrayFacts, Part, Role


def is_module(obj: object) -> bool:
    return isinstance(obj, torch.nn.Module)


def is_tensor(obj: object) -> bool:
    return isinstance(obj, torch.Tensor)


def parts_of(module: torch.nn.Module) -> Iterator[Part]:
    # The public `named_children` leaves out the second name of a shared module.
    for name, parameter in module._parameters.items():
        if parameter is not None:
            yield Part(name, parameter, _role(parameter))
    yield from (Part(name, x, "buffer") for name, x in module._buffers.items() if x is not None)
    yield from (Part(name, x) for name, x in module._modules.items() if x is not None)


def facts_of(tensor: torch.Tensor) -> ArrayFacts:
    kind = kind_of(tensor)
    shape = None if kind in ("uninitialised", "nested") else tuple(tensor.shape)
    takes_gradient = tensor.is_leaf or tensor.retains_grad  # Asking any other gives a warning.
    return ArrayFacts(
        tensor,
        shape,
        dtype_name(tensor.dtype),
        tensor.dtype.itemsize,
        str(tensor.device),
        _identity(tensor),
        _role(tensor) if isinstance(tensor, torch.nn.Parameter) else None,
        facts_of(tensor.grad) if takes_gradient and tensor.grad is not None else None,
        has_elements=kind not in ("uninitialised", "meta"),
    )


def _role(parameter: torch.Tensor) -> Role:
    return "parameter" if parameter.requires_grad else "frozen"


def _identity(tensor: torch.Tensor) -> Hashable:
    """A state dict has a new tensor for each name of a tied weight, over the same memory."""
    if kind_of(tensor) in (None, "meta"):
        with suppress(RuntimeError):  # A subclass may have no storage.
            place = tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype
            return tensor.untyped_storage(), place, tensor.is_conj(), tensor.is_neg()
    return id(tensor)
