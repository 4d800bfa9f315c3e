"""Checking what a user's derivative rule returns."""

from typing import Any

from workbench._core import Tensor
from workbench._tensor.array.creation import asarray


def checked(
    op: str,
    rule: str,
    found: Any,
    owners: dict[str, Tensor],
    broadcast: tuple[int, ...] | None = None,
) -> list[Tensor | None]:
    """One tensor or None for each owner, in its shape or in the shape it was `broadcast` to."""
    items = list(found) if isinstance(found, list | tuple) else [found]
    if len(items) != len(owners):
        raise ValueError(
            f"{op}: its {rule} rule must give one {rule} for each of {', '.join(owners)}, "
            f"but gave {len(items)}"
        )
    results: list[Tensor | None] = []
    for item, (name, owner) in zip(items, owners.items(), strict=True):
        try:
            dtype = owner.dtype if isinstance(item, float) else None
            results.append(tensor := None if item is None else asarray(item, dtype))
        except TypeError:
            kind = type(item).__name__
            raise TypeError(f"{op}: its {rule} rule gave {kind} for {name}, not a tensor") from None
        if tensor is not None and tensor.shape not in (owner.shape, broadcast):
            raise ValueError(
                f"{op}: its {rule} rule gave the shape {tensor.shape} for {name}, "
                f"whose shape is {owner.shape}"
            )
    return results
