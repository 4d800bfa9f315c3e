"""What an ATen op's schema says of its arguments, read once for each overload."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

_UNINITIALISED = {"empty", "empty_like", "empty_strided", "empty_permuted", "resize_", "resize_as_"}
_UNINITIALISED |= {"new_empty", "new_empty_strided"}
# Normalisation writes to the first while it trains, and a fused recurrent layer's backward op to
# the second, though their schemas do not admit it.
_RUNNING_STATISTICS = ("running_mean", "running_var")
_SCRATCH_SPACE = ("workspace", "reserve")
_TRAINING_FLAGS = ("training", "use_input_stats")


class Signature:
    def __init__(self, op: Any) -> None:
        # A higher-order op, such as `torch.cond`, has a name and no schema.
        schema = getattr(op, "_schema", None)
        namespace, _, name = (
            schema.name.partition("::") if schema else ("higher_order", "", op.name())
        )
        arguments = schema.arguments if schema else []
        types = {x.name: str(x.type) for x in arguments}
        takes_tensors = any("Tensor" in kind for kind in types.values())

        self.call = getattr(op, "_op", op)
        """Past a frame of Python."""
        self.name = f"aten.{name}" if namespace == "aten" else f"torch.ops.{namespace}.{name}"
        self.arguments = [x.name for x in arguments]
        self.operands = {
            x.name
            for x in arguments
            if takes_tensors and not x.kwarg_only
            if types[x.name] in ("Tensor", "number", "Optional[Tensor]", "Optional[number]")
        }
        """The arguments for which a Python number is an operand, and not a setting."""
        self.results = {x.name for x in arguments if x.is_out}
        """The arguments that only receive a result, as `out` does."""
        self.changed = [x.name for x in arguments if x.alias_info and x.alias_info.is_write]
        self.is_collective = namespace == "c10d" and name.endswith("_")
        if self.is_collective:  # Its schema does not say that it writes to its first argument.
            self.changed = self.arguments[:1]
        self.is_view = getattr(op, "is_view", False)
        self.writes_elements = torch.Tag.inplace_view not in getattr(op, "tags", ())
        """As opposed to only a shape or strides, as `t_` does."""
        self.blank = "a result that is still on its way" if self.is_collective else None
        """What its results are, if their elements mean nothing."""
        if namespace == "aten" and name in _UNINITIALISED:
            self.blank = "an uninitialised tensor"
        suspects: tuple[str, ...] = _RUNNING_STATISTICS
        if "backward" in name:
            suspects = _SCRATCH_SPACE if "rnn" in name else ()
        self.undeclared = [x for x in suspects if x in types]
        """The arguments that it may write to besides."""

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        names = self.arguments or [f"argument{i}" for i in range(len(args))]
        bound = dict(zip(names, args, strict=False))
        return bound | kwargs if kwargs else bound  # type: ignore[operator]

    def changed_in(self, bound: Mapping[str, Any]) -> list[Tensor]:
        return [x for name in self.changed for x in tensors_in(bound.get(name))]

    def undeclared_in(self, bound: Mapping[str, Any]) -> list[Tensor]:
        """Those that the call will write to."""
        if not (self.undeclared and all(bound.get(flag, True) for flag in _TRAINING_FLAGS)):
            return []
        return list(tensors_in([bound.get(name) for name in self.undeclared]))


_signatures: dict[int, tuple[object, Signature]] = {}


def signature_of(op: object) -> Signature:
    """By its id, since its hash is computed in Python. It is held, so that the id stays its own."""
    if (known := _signatures.get(id(op))) is None:
        known = _signatures[id(op)] = op, Signature(op)
    return known[1]


def tensors_in(nest: object) -> Iterator[Tensor]:
    if isinstance(nest, Tensor):
        yield nest
    elif isinstance(nest, list | tuple):
        for item in nest:
            yield from tensors_in(item)


def attribute(setting: object) -> object:
    """As plain data, which holds nothing of PyTorch's and reads the same from a file."""
    if setting is None or isinstance(setting, int | float | complex | str):
        return setting
    if isinstance(setting, list | tuple):
        return tuple(map(attribute, setting))
    if isinstance(setting, torch.dtype | torch.device | torch.layout | torch.memory_format):
        return str(setting).removeprefix("torch.")
    return type(setting).__name__
