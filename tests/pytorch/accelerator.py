"""A PyTorch device, "accel", that computes in host memory and counts each wait for it.

A process can register only one such device and never removes it, so import this in one of its own.
"""

import torch
from torch.utils._pytree import tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("accel")

DEVICE, CPU = torch.device("accel", 0), torch.device("cpu")
aten, CPU_KERNEL = torch.ops.aten, torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
VIEWS = (aten.as_strided.default, aten.view.default, aten._reshape_alias.default)
VIEWS += (aten.set_.source_Storage_storage_offset,)

waits = []
_allocations = []


def _point(target, x):
    """Gives the target the memory of a tensor on the other device."""
    address, nbytes = x.untyped_storage().data_ptr(), x.untyped_storage().nbytes()
    storage = torch._C._construct_storage_from_data_pointer(address, target.device, nbytes)
    layout = x.storage_offset(), x.shape, x.stride()
    return aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNEL, target, storage, *layout)


def _run(op, *args, **kwargs):
    if op in VIEWS:
        return op.redispatch(CPU_KERNEL, *args, **kwargs)
    given = {}

    def to_host(x):
        if not isinstance(x, torch.Tensor) or x.is_cpu:
            return CPU if isinstance(x, torch.device) else x
        view = torch.empty(x.shape, dtype=x.dtype)  # If it is empty, an op may resize it.
        given[id(view)] = x
        _allocations.append(view)
        return _point(view, x) if x.numel() else view

    def to_device(x):
        if not isinstance(x, torch.Tensor):
            return x
        _allocations.append(x)
        target = given.get(id(x), torch._C._acc.create_empty_tensor((0,), x.dtype))
        return target if target.numel() else _point(target, x)

    if op is aten._copy_from.default:
        waits.extend(["copy"] * args[1].is_cpu)
        to_host(args[1]).copy_(to_host(args[0]))
        return args[1]
    waits.extend(["item"] * (op is aten._local_scalar_dense.default))
    return tree_map(to_device, op(*tree_map(to_host, args), **tree_map(to_host, kwargs)))


_library = torch.library.Library("_", "IMPL")
_library.fallback(_run, "PrivateUse1")
