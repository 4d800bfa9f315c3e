"""Our own ops and autodiff, for the explorer."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from workbench import _core, fft, linalg, nn, random
from workbench._adapters.native.examples import ARGUMENTS
from workbench._adapters.samples import Array
from workbench._autodiff import transforms
from workbench._core import Tensor
from workbench._function.passes import keep
from workbench._tensor import namespace, rollback

Function = Callable[..., Any]

PACKAGE, ALIAS = "workbench", "wb"
FIRST_OP = "matmul"  # Where browsing starts.
MODULE_TYPE: type[Any] = nn.Module
TENSOR_TYPE: type[Any] = Tensor
UNINTERESTING = frozenset({"copy", "device", "dim", "optimize", "stable"})  # `dim` spells `axis`.

# They accept a tensor, but what they give is not computed from it by an op.
_NOT_OPS = ("array", "asarray", "can_cast", "empty_like", "finfo", "iinfo")

own_random_numbers = random._apart


@cache
def ops() -> dict[str, Function]:
    members = {"wb": vars(namespace) | {"keep": keep}} | {
        f"wb.{prefix}": {name: getattr(module, name) for name in module.__all__}
        for prefix, module in {"nn": nn, "linalg": linalg, "fft": fft}.items()
    }
    return {
        f"{prefix}.{name}": member
        for prefix, named in members.items()
        for name, member in sorted(named.items())
        if name not in _NOT_OPS and (inspect.isfunction(member) or isinstance(member, _core.Op))
    }


def signature(
    function: Function, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> inspect.Signature | None:
    return None


def example_arguments(function: Function) -> Mapping[str, Any]:
    is_op = any(op is function for op in ops().values())
    return ARGUMENTS.get(function.__name__, {}) if is_op else {}


def operands(function: Function) -> list[str] | None:
    if isinstance(function, _core.Op):
        return [name for name, _ in function._descriptor["operands"]]
    return None


def formula(op: Function) -> str:
    primitive = op if isinstance(op, _core.Op) else _core.ops.get(op.__name__)
    return primitive._descriptor["formula"] if primitive else ""


def constant_code(value: object) -> str | None:
    return f"wb.{value}" if isinstance(value, _core.DType) else None


def constant_named(text: str) -> object:
    return text


def device_of(objects: Iterable[object]) -> str | None:
    """Our ops copy their operands to where they are needed."""
    return None


def to_tensor(value: Any, device: str | None = None) -> Tensor:
    return _core.read(value) if isinstance(value, Tensor) else namespace.asarray(value)


def to_numpy(value: Any) -> Array:
    return _core.peek(namespace.asarray(value)).numpy()


def vjp(f: Function, /, *primals: Any) -> tuple[Any, Function]:
    return transforms.vjp(lambda *xs: rollback.with_rollback(partial(f, *xs)), *primals)


def stand_in(module: nn.Module) -> nn.Module:
    """It may update its running statistics, so a copy runs, which shares its parameters."""
    if not module.buffers():
        return module
    return copy.deepcopy(module, {id(each): each for each in module.parameters()})
