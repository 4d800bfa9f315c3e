"""Signatures for PyTorch's built-in functions, which have none, from the schemas of their ops."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import torch

from workbench._adapters.samples import is_array

_TENSORS = ("Tensor", "Optional[Tensor]", "List[Tensor]")


def signatures_of(function: Callable[..., Any]) -> list[Signature]:
    """Without those that write to `out`, take named dimensions or are only TorchScript's."""
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{function.__name__}")
    return [
        _signature(schema)
        for schema in schemas
        if torch._C._dispatch_has_kernel(f"{schema.name}.{schema.overload_name}".rstrip("."))
        and not any(
            x.is_out or (x.name == "dim" and "str" in str(x.type)) for x in schema.arguments
        )
    ]


def best_fit(
    signatures: Sequence[Signature], inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> Signature | None:
    """Of those that take these arguments, the one that lacks least and then offers most."""
    fits = []
    for signature in signatures:
        try:
            given = signature.bind_partial(*inputs, **attributes).arguments
        except TypeError:
            continue
        parameters = signature.parameters.values()
        wrong = sum(
            _is_tensor(given[x.name]) != takes_tensor(x) for x in parameters if x.name in given
        )
        lacking = [x for x in parameters if x.name not in given and x.default is Parameter.empty]
        settings = sum(not takes_tensor(x) for x in lacking)
        fits.append(((wrong, settings, len(lacking), -len(parameters)), signature))
    return min(fits, key=lambda fit: fit[0])[1] if fits else None


def names_its_parameters(function: Callable[..., Any]) -> bool:
    """False for a built-in function, and for a wrapper that only passes on `*args`."""
    if not inspect.isfunction(function):
        return False
    return function.__code__.co_argcount > 0 or hasattr(function, "__wrapped__")


def takes_tensor(parameter: Parameter) -> bool:
    return parameter.annotation in _TENSORS


def _is_tensor(value: object) -> bool:
    return is_array(value) or (isinstance(value, list | tuple) and any(map(is_array, value)))


def _signature(schema: torch.FunctionSchema) -> Signature:
    parameters = []
    for argument in schema.arguments:
        annotation = str(argument.type)
        default = argument.default_value if argument.has_default_value() else Parameter.empty
        # With no `dim`, Python's binding picks the overload that reduces everything.
        if argument.name == "dim" and annotation.startswith("Optional"):
            default = None if default is Parameter.empty else default
        kind = Parameter.KEYWORD_ONLY if argument.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD
        name = {"self": "input", "from": "from_"}.get(argument.name, argument.name)
        parameters.append(Parameter(name, kind, default=default, annotation=annotation))
    # A schema, unlike a Python function, may have a required argument after an optional one.
    return Signature(parameters, __validate_parameters__=False)
