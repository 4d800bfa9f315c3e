"""Our own tensors, for the sidebar."""

from typing import Any

from workbench import _core
from workbench._adapters.footprint import Footprint
from workbench._core import Tensor


def is_tensor(x: object) -> bool:
    return issubclass(type(x), Tensor)


def members(x: Any) -> list[tuple[str | None, Any]] | None:
    return [] if is_tensor(x) else None


def footprint(tensor: Tensor) -> Footprint:
    storage = _core.storage_of(tensor)
    # Components that differ in size leave it only the size of its storage.
    nbytes = storage["nbytes"] if None in tensor.shape else tensor.nbytes
    storages = {storage["address"]: storage["nbytes"]}
    return Footprint(tensor.shape, str(tensor.dtype), str(tensor.device), nbytes, storages)
