"""Look-ups among the ops: native, registered from Python, and composed in Python."""

from collections.abc import Callable
from typing import Any

from workbench import _core

# Recordings name these steps as they do ops, and the views know them by those names.
STEPS = frozenset(
    {
        "assign",
        "cond",
        "custom_gradient",
        "fused",
        "pack",
        "read",
        "reassigned",
        "to_device",
        "unpack",
        "while_loop",
    }
)

registered: dict[str, _core.Op] = {}
composed: list[Callable[..., Any]] = []


def find(name: str) -> _core.Op:
    if name not in _core.ops and name not in registered:
        raise ValueError(f"there is no op named {name!r}; run its `register_op` first")
    return registered.get(name) or _core.ops[name]


def is_users(name: str) -> bool:
    """Whether an op of this name comes from `register_op`. Ours in Python have dotted names."""
    return name.isidentifier() and name not in _core.ops and name not in STEPS


def at_home(home: str) -> dict[str, _core.Op]:
    """The native ops of one namespace: "root", "nn" or "internal"."""
    return {name: op for name, op in sorted(_core.ops.items()) if op._descriptor["home"] == home}


def methods() -> dict[str, _core.Op]:
    """The public ops on a single tensor, which are also its methods unless they are properties."""
    public = at_home("root") | at_home("nn")
    return {
        name: op
        for name, op in public.items()
        if op._descriptor["operands"] == [("x", False)] and name not in ("real", "imag")
    }
