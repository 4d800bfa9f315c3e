"""PyTorch's functions and autograd, for the explorer."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch

from workbench._adapters.samples import Array, Sample
from workbench._adapters.torch import examples, isolation, overloads
from workbench._adapters.torch.tensors import as_dense, dtype_name
from workbench._tensor.namespace import from_dlpack

Function = Callable[..., Any]

PACKAGE = ALIAS = "torch"
MODULE_TYPE: type[Any] = torch.nn.Module
TENSOR_TYPE: type[Any] = torch.Tensor
UNINTERESTING = frozenset(
    {"device", "generator", "inplace", "layout", "memory_format", "out", "path", "pin_memory"}
    | {"_stacklevel", "reduce", "size_average"}  # These two are deprecated.
)

# A function that is in two goes by the first.
_NAMESPACES = {
    "torch.nn.functional": torch.nn.functional,
    "torch": torch,
    "torch.linalg": torch.linalg,
    "torch.fft": torch.fft,
    "torch.special": torch.special,
    "torch.Tensor": torch.Tensor,
}

stand_in = isolation.stand_in


@cache
def ops() -> dict[str, Function]:
    return {
        f"{prefix}.{name}": member
        for prefix, namespace in _NAMESPACES.items()
        for name in dir(namespace)
        # Asking for some of the attributes would import them, or warn.
        if not name.startswith("_")
        and callable(member := inspect.getattr_static(namespace, name, None))
        and inspect.isroutine(member)
    }


def signature(
    function: Function, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> inspect.Signature | None:
    if not _is_op(function) or overloads.names_its_parameters(function):
        return None
    offered = {} if inputs else example_arguments(function)
    candidates = overloads.signatures_of(function)
    return overloads.best_fit(candidates, inputs, {**offered, **attributes}) or overloads.best_fit(
        candidates, inputs, attributes
    )


def example_arguments(function: Function) -> Mapping[str, Any]:
    if not isinstance(function, torch.nn.Module):
        return examples.ARGUMENTS.get(function.__name__, {}) if _is_op(function) else {}
    if (sample := examples.input_for(function)) is None:
        return {}
    first = next(iter(inspect.signature(function.forward).parameters), "")
    return {first: _in_dtype_of(function, sample)}


def _in_dtype_of(module: torch.nn.Module, sample: Sample) -> Sample:
    weight = next((x for x in module.parameters() if x.is_floating_point()), None)
    if weight is None or sample.fill(()).dtype.kind != "f":
        return sample
    dtype = to_numpy(torch.zeros((), dtype=weight.dtype, device="cpu")).dtype
    return Sample(sample.shape, lambda shape: sample.fill(shape).astype(dtype))


def _is_op(function: Function) -> bool:
    return any(op is function for op in ops().values())


def operands(function: Function) -> list[str] | None:
    return None


def formula(op: Function) -> str:
    return ""


def constant_code(value: object) -> str | None:
    return str(value) if isinstance(value, torch.dtype) else None


def constant_named(text: str) -> object:
    found = vars(torch).get(text.removeprefix("torch."))
    return found if isinstance(found, torch.dtype) else text


def device_of(objects: Iterable[object]) -> str | None:
    for x in objects:
        for tensor in x.parameters() if isinstance(x, torch.nn.Module) else [x]:
            if isinstance(tensor, torch.Tensor) and not tensor.is_cpu:
                return str(tensor.device)
    return None


def to_tensor(value: Any, device: str | None = None) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.to(device, copy=True)
    if isinstance(value, np.ndarray) and value.dtype.name == dtype_name(torch.bfloat16):
        return to_tensor(value.view(np.int16), device).view(torch.bfloat16)
    is_numpy = isinstance(value, np.ndarray | np.generic)
    # NumPy's copy has no negative strides, which PyTorch cannot take.
    return torch.tensor(np.array(value) if is_numpy else value, device=device or "cpu")


def to_numpy(value: Any) -> Array:
    return from_dlpack(as_dense(value).cpu(), copy=True).numpy()


def vjp(f: Function, /, *primals: torch.Tensor) -> tuple[dict[str, torch.Tensor], Function]:
    journal = isolation.Journal()
    with _differentiating():
        leaves = [x.clone().requires_grad_() for x in primals]
        with journal.recording():
            results = f(*leaves)
    live = {name: y for name, y in results.items() if y.requires_grad}

    def pull_back(seeds: Mapping[str, torch.Tensor]) -> Sequence[torch.Tensor]:
        if not live:
            return list(map(torch.zeros_like, leaves))
        weights = [seeds[name].to(y) for name, y in live.items()]
        with _differentiating(), journal.replayed():
            return torch.autograd.grad(
                list(live.values()), leaves, weights, retain_graph=True, materialize_grads=True
            )

    return results, pull_back


@contextmanager
def _differentiating() -> Iterator[None]:
    with torch.inference_mode(False), torch.enable_grad():
        yield


def own_random_numbers() -> AbstractContextManager[object]:
    """Its generators are the process's, so the explorer puts them back afterwards."""
    return nullcontext()
