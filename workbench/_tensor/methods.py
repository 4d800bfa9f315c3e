"""The methods of `Tensor` that are not worth writing in C++. `make generate` writes their stubs."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn, cast

from numpy.typing import NDArray

from workbench import _core
from workbench._base import display
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike
from workbench._core import Device, Tensor, ops
from workbench._tensor import device_scope, info, namespace, numpy_protocols, op_table, printing
from workbench._tensor.array import exchange
from workbench._tensor.array.axes import integers, one_axis
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.manipulation import split_by_size
from workbench._tensor.array.norms import vector_norm


def numpy(self: Tensor) -> NDArray[Any]:
    """A read-only NumPy view of the current value. No gradient flows through it."""
    return _core.to_numpy(self)


def item(self: Tensor) -> Any:
    """The one element as a Python number."""
    return _core.to_number(self)


def tolist(self: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return self.numpy().tolist()


def to_device(self: Tensor, device: DeviceLike, *, stream: None = None) -> Tensor:
    """This tensor on `device`: itself, if it is already there."""
    destination = device_scope.find_device(device)
    if stream is not None:
        raise ValueError(f"to_device: {device} has no streams, so stream must be None")
    return self if self.device is destination else _core.to_device(self, destination)


def to(
    self: Tensor, *targets: DeviceLike | DTypeLike | Tensor, **named: DeviceLike | DTypeLike
) -> Tensor:
    """This tensor on a device, in a dtype, or both, which may be those of another tensor."""
    for target in (*targets, *named.values()):
        if isinstance(target, Tensor):
            self = to(self, target.device, target.dtype)
        elif isinstance(target, Device) or (isinstance(target, str) and not _is_dtype(target)):
            self = self.to_device(target)
        else:
            self = self.astype(target, copy=False)
    return self


def _is_dtype(name: str) -> bool:
    return isinstance(getattr(_core, name, None), _core.DType)


def cpu(self: Tensor) -> Tensor:
    """This tensor on the CPU."""
    return self.to_device("cpu")


def numel(self: Tensor) -> int:
    """The number of elements: PyTorch's spelling of `size`."""
    return self.size


def dim(self: Tensor) -> int:
    """The number of axes: PyTorch's spelling of `ndim`."""
    return self.ndim


def expand(self: Tensor, shape: ShapeLike, *more: int) -> Tensor:
    """`broadcast_to`, where a size of -1 stays as it is."""
    with blaming("expand"):
        sizes = (*integers(shape), *more)
        old = (-1,) * (len(sizes) - self.ndim) + self.shape
        return self.broadcast_to(
            [was if new == -1 else new for was, new in zip(old, sizes, strict=False)]
        )


def masked_fill(self: Tensor, mask: TensorLike, value: TensorLike) -> Tensor:
    """This tensor with `value` where the mask holds."""
    with blaming("masked_fill"):
        return ops["where"](mask, asarray(value, self.dtype, self.device), self)


def split(self: Tensor, size: ShapeLike, dim: int = 0) -> tuple[Tensor, ...]:
    """Parts of this size, or of these sizes, as in PyTorch. `wb.split` counts parts instead."""
    with blaming("split"):
        return split_by_size(self, size, dim)


def chunk(self: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most this many parts along an axis, of which only the last may be smaller."""
    with blaming("chunk"):
        if chunks < 1:
            raise ValueError(f"needs at least one chunk, not {chunks}")
        return split(self, max(-(-self.shape[one_axis(dim, self.ndim)] // chunks), 1), dim)


def gather(self: Tensor, dim: int, index: TensorLike) -> Tensor:
    """`take_along_axis` as PyTorch has it: where `index` is smaller, it reads only that part."""
    with blaming("gather"):
        index, axis = asarray(index), one_axis(dim, self.ndim)
        part = tuple(slice(None if i == axis else size) for i, size in enumerate(index.shape))
        return ops["take_along_axis"](self[part], index, axis)


def norm(self: Tensor, p: float = 2, dim: ShapeLike | None = None, keepdim: bool = False) -> Tensor:
    """`linalg.vector_norm` as PyTorch has it."""
    with blaming("norm"):
        return vector_norm(self, p, None if dim in ((), []) else dim, keepdim)


def t(self: Tensor) -> Tensor:
    """`T` of a matrix, as in PyTorch."""
    if self.ndim > 2:
        raise ValueError(f"t: needs at most two axes, not the shape {self.shape}; use mT")
    return self.T


def cast_to(dtype: DTypeLike) -> Callable[[Tensor], Tensor]:
    def convert(self: Tensor) -> Tensor:
        return self.astype(dtype, copy=False)

    convert.__doc__ = f"This tensor as {dtype}."
    return convert


def array_namespace(self: Tensor, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *info.VERSIONS):
        raise ValueError(
            f"the Array API versions are {', '.join(info.VERSIONS)}, not {api_version}"
        )
    return sys.modules["workbench"]


def pointer_to_the_tape(name: str) -> property:
    def refuse(self: Tensor) -> NoReturn:
        raise AttributeError(
            f"a tensor has no {name}. Make weights with wb.Variable, compute the loss inside "
            "`with wb.GradientTape() as tape:`, and call tape.gradient(loss, weights)"
        )

    return property(refuse, doc="Raises an error for PyTorch code. Use a `GradientTape` instead.")


def rounded(self: Tensor, ndigits: int | None = None) -> Any:
    """A Python number, as `round` gives for one."""
    return round(self.item(), ndigits)


def divided(self: Tensor, other: TensorLike) -> tuple[Tensor, Tensor]:
    return self // other, self % other


def copied(self: Tensor, memo: object = None) -> Tensor:
    """A copy that stays on the tape. That of a variable is a new variable on its device."""
    if type(self) is Tensor:
        return asarray(self, copy=True)
    variable = cast(Any, self)
    with device_scope.FOLLOWING:
        value = _core.unobserved(lambda: asarray(_core.peek(self), copy=True))
        return cast(Tensor, type(variable)(value, variable.name, variable.trainable))


def reduce(self: Tensor) -> tuple[Any, ...]:
    return asarray, (self.numpy(),)


asarray.__module__ = "workbench"  # So that pickles hold its public name.


NATIVE = op_table.methods() | {
    **{name: ops[name] for name in ("matmul", "pow", "reshape", "take")},
    "clone": ops["copy"],
    "contiguous": ops["copy"],
    "detach": ops["stop_gradient"],
    "permute": ops["permute_dims"],
    "unsqueeze": ops["expand_dims"],
    "view": ops["reshape"],
}

_DEFINED_HERE = (
    "chunk cpu dim expand gather item masked_fill norm numel numpy split t to to_device tolist"
)
_FROM_THE_NAMESPACE = """argsort astype clamp clip cumprod cumsum diagonal dot flatten flip ravel
    repeat round swapaxes tile top_k topk trace transpose tril triu"""
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: globals()[name] for name in _DEFINED_HERE.split()},
    **{name: getattr(namespace, name) for name in _FROM_THE_NAMESPACE.split()},
    "__array__": numpy_protocols.to_array,
    "__array_namespace__": array_namespace,
    "__complex__": numpy_protocols.to_complex,
    "__divmod__": divided,
    "__dlpack__": exchange.export,
    "__dlpack_device__": exchange.device_of,
    "__round__": rounded,
}
CASTS = {
    "bool": "bool",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
}

for _name, _member in {
    **NATIVE,
    **FUNCTIONS,
    **{name: cast_to(dtype) for name, dtype in CASTS.items()},
    **{
        name: pointer_to_the_tape(name)
        for name in ("backward", "grad", "requires_grad", "requires_grad_")
    },
    "__array_priority__": 1000,  # For pandas, and NumPy's subclasses.
    "__array_function__": numpy_protocols.apply_function,
    "__array_ufunc__": numpy_protocols.apply_ufunc,
    "__copy__": copied,
    "__deepcopy__": copied,
    "__format__": printing.tensor_format,
    "__reduce__": reduce,
    "__repr__": printing.tensor_repr,
    "_repr_mimebundle_": display.mimebundle,
}.items():
    setattr(Tensor, _name, _member)
