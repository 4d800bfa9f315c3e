"""Copying the values of named variables out and in, for modules and optimisers."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.namespace import asarray
from workbench._tensor.variable import Variable

_MAX_LISTED = 8

in_holders: set[int] = set()
"""The ids of the variables that modules keep in holders. Files of version 0.1.0 lack these."""


class UnmatchedKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def snapshot(variables: Mapping[str, Variable]) -> dict[str, Tensor]:
    with _core.Transaction(variables.values()):  # So that no other thread is in mid-step.
        return {key: asarray(variable, copy=True) for key, variable in variables.items()}


def restore(
    variables: Mapping[str, Variable], state: Mapping[str, TensorLike], strict: bool
) -> UnmatchedKeys:
    """Assigns all the values, or raises and assigns none."""
    with blaming("load_state_dict"):
        if not isinstance(state, Mapping):
            raise TypeError(f"needs a dict of arrays by name, not {type(state).__name__}")
        values = {key: _read(key, state[key], variables[key]) for key in variables if key in state}
        # Files often keep a shared weight under just one of its names.
        covered = {id(variables[key]) for key in values}
        missing = [key for key, variable in variables.items() if id(variable) not in covered]
        unexpected = [key for key in state if key not in variables]
        misfits = [
            f"{key!r} is {value.shape} instead of {variables[key].shape}"
            for key, value in values.items()
            if value.shape != variables[key].shape
        ]
        faults = {"wrong shapes": misfits}
        if strict:
            faults["missing keys"] = list(map(repr, missing))
            faults["unexpected keys"] = list(map(repr, unexpected))
        if found := [f"{kind}: {_listed(items)}" for kind, items in faults.items() if items]:
            raise ValueError(f"nothing was loaded, because of {'; '.join(found)}")
    with _core.Transaction(variables.values()):
        for key, value in values.items():
            variables[key].assign(value)
    return UnmatchedKeys(missing, unexpected)


def _read(key: str, given: TensorLike, variable: Variable) -> Tensor:
    with blaming(f"cannot read {key!r}"):
        return asarray(given, variable.dtype, copy=True)


def _listed(items: list[str]) -> str:
    more = len(items) - _MAX_LISTED
    return ", ".join(items[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")
