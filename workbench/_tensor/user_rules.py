"""Runs a user's derivative rule, checks its results, and refuses what it cannot account for."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from workbench import _core
from workbench._base.sites import describe
from workbench._core import Tensor
from workbench._tensor.array.creation import asarray, zeros
from workbench._tensor.array.dtypes import is_inexact

Derivatives = list[Tensor | None]


def barred(results: Sequence[Any], needs: Sequence[Tensor], message: str) -> list[Any]:
    """The results, with a derivative by any of `needs` that raises `message` when it is taken."""

    def refuse(seeds: Derivatives) -> NoReturn:
        raise TypeError(message)

    def bar(y: Tensor) -> Tensor:
        inputs = [*needs, zeros((), y.dtype, y.device)]
        (nothing,) = _core.custom_gradient(inputs, refuse, len(needs))
        return y - nothing  # Unlike adding it, this keeps the sign of a zero.

    return [bar(y) if needs and y is not None and is_inexact(y) else y for y in results]


def run_rule(name: str, rule: Callable[[], Derivatives]) -> tuple[Derivatives, Sequence[Tensor]]:
    """What a rule gives, and the outside values that went into that, if a higher order may follow.

    That order is refused for whatever the rule has read into NumPy or Python.
    """
    if not _core.is_observed():
        return rule(), ()
    with _core.Probe() as probe:
        found = rule()
    used = probe.origins(found)
    if probe.escaped:
        found = barred(found, probe.escaped, leaves_the_runtime(name, "rule", probe))
    return found, used


def leaves_the_runtime(name: str, part: str, probe: _core.Probe) -> str:
    return (
        f"{name}: its gradient cannot be differentiated, since the {part} computes with NumPy or "
        f"Python numbers at {describe(*probe.escape_position)}\n"
        f"Write the rule with tensor ops, and have it call {name} if it needs the result"
    )


def checked(
    op: str,
    rule: str,
    found: Any,
    owners: dict[str, Tensor],
    broadcast: tuple[int, ...] | None = None,
) -> Derivatives:
    """One tensor or None for each owner, in its shape or in the shape it was `broadcast` to."""
    items = list(found) if isinstance(found, list | tuple) else [found]
    if len(items) != len(owners):
        raise ValueError(
            f"{op}: its {rule} rule must give one {rule} for each of {', '.join(owners)}, "
            f"but gave {len(items)}"
        )
    results: Derivatives = []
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
