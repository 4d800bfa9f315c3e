"""Running the user's PyTorch code for its result alone."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from workbench._adapters.torch.signatures import signature_of


def stand_in(module: nn.Module) -> nn.Module:
    """A copy to set attributes, gradients and buffers on. Its parameters share their memory."""
    made: dict[int, Any] = {}

    def copied(x: Any) -> Any:
        if id(x) not in made:
            made[id(x)] = copied_module(x) if isinstance(x, nn.Module) else _alias(x)
        return made[id(x)]

    def copied_module(original: nn.Module) -> nn.Module:
        if isinstance(original, torch.jit.ScriptModule):
            return original
        if isinstance(original, nn.modules.lazy.LazyModuleMixin):
            return copy.deepcopy(original)  # Its first call removes a hook, by a handle.
        twin = made[id(original)] = object.__new__(type(original))
        vars(twin).update({name: copied(x) for name, x in vars(original).items()})
        for table in ("_parameters", "_modules"):
            vars(twin)[table] = {name: copied(x) for name, x in vars(original)[table].items()}
        # Copied outright, since a cell may be training the original on another thread.
        buffers = original._buffers.items()
        twin._buffers = {name: x if x is None else x.detach().clone() for name, x in buffers}
        return twin

    result: nn.Module = copied(module)
    return result


def _alias(x: Any) -> Any:
    """By `data`, so that a write does not count against a graph that has saved the original."""
    if type(x) is nn.Parameter:
        return nn.Parameter(x.data, x.requires_grad)
    return x.data if type(x) is torch.Tensor else x


class Journal(TorchDispatchMode):
    """Copies memory that is older than itself before an op writes to it, to undo the write."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._new: set[int] = set()
        self._saved: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first op imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        signature = signature_of(func)
        bound = signature.bind(args, kwargs)
        written = [*signature.changed_in(bound), *signature.undeclared_in(bound)]
        for key, storage in _storages(written).items():
            if key not in self._new and key not in self._saved:
                self._saved[key] = storage, storage.clone()
        result = func(*args, **kwargs)
        # `torch.tensor` makes its memory out of sight, and then passes it through `lift_fresh`.
        given = {} if func is torch.ops.aten.lift_fresh.default else _storages((args, kwargs))
        self._new |= _storages(result).keys() - given.keys()
        return result

    @contextmanager
    def recording(self) -> Iterator[None]:
        """What is written inside it is undone at its end."""
        try:
            with self:
                yield
        finally:
            self._exchange()

    @contextmanager
    def replayed(self) -> Iterator[None]:
        """Inside it the writes are back, as a backward pass expects to find them."""
        self._exchange()
        try:
            yield
        finally:
            self._exchange()

    def _exchange(self) -> None:
        for key, (storage, other) in self._saved.items():
            self._saved[key] = storage, storage.clone()
            size = min(storage.nbytes(), other.nbytes())  # An op may have resized it.
            storage[:size].copy_(other[:size])


def _storages(tree: Any) -> dict[int, torch.UntypedStorage]:
    tensors = (x for x in tree_leaves(tree) if type(x) in (torch.Tensor, nn.Parameter))
    storages = (x.untyped_storage() for x in tensors if torch._C._has_storage(x))
    return {storage._cdata: storage for storage in storages}
