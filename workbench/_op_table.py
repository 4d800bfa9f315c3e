"""Look-ups in the native op table."""

from workbench import _core


def find(name: str) -> _core.Op:
    return _core.ops[name]


def at_home(home: str) -> dict[str, _core.Op]:
    """The ops of one namespace: "root", "nn" or "internal"."""
    return {name: op for name, op in sorted(_core.ops.items()) if op._descriptor["home"] == home}


def methods() -> dict[str, _core.Op]:
    """The public ops on a single tensor, which are also its methods."""
    public = at_home("root") | at_home("nn")
    return {name: op for name, op in public.items() if op._descriptor["operands"] == [("x", False)]}
