"""The variables of the IPython shell that we run in, if there is one."""

import re
from collections.abc import Mapping
from typing import Any

from IPython.core.getipython import get_ipython

MAX_NAME_LENGTH = 80

_SHELLS_OWN = re.compile(r"_i{1,3}|_i\d+|_[oid]h|In|Out|__\w+__")
_OUTPUT_ALIAS = re.compile(r"_{1,3}|_\d+")


def namespace() -> dict[str, Any] | None:
    shell = get_ipython()
    return None if shell is None else shell.user_ns


def roots(variables: Mapping[str, Any], hidden: Mapping[str, Any]) -> dict[str, Any]:
    """The user's variables, then `Out[n]`. `hidden` is what the shell itself put there."""
    outputs = {f"Out[{n}]": shown for n, shown in list(variables.get("_oh", {}).items())}
    in_outputs = set(map(id, outputs.values()))

    def counts(name: str, value: object) -> bool:
        if _OUTPUT_ALIAS.fullmatch(name):  # It holds on after `del Out[n]`, or is the user's `_`.
            return id(value) not in in_outputs
        return not _SHELLS_OWN.fullmatch(name) and not (name in hidden and hidden[name] is value)

    return {name: x for name, x in list(variables.items()) if counts(name, x)} | outputs


def variable_for(obj: object) -> str | None:
    if (shell := get_ipython()) is None:
        return None
    names = (name for name, x in roots(shell.user_ns, shell.user_ns_hidden).items() if x is obj)
    return next(filter(_is_lasting_name, names), None)


def release_flushed_outputs(_result: object = None) -> None:
    """`%reset out` leaves the last three outputs in `user_ns_hidden`, out of the user's reach."""
    if (shell := get_ipython()) is None:
        return
    for name in ("_", "__", "___"):
        if shell.user_ns_hidden.get(name) is not shell.user_ns.get(name):
            shell.user_ns_hidden.pop(name, None)


def _is_lasting_name(name: str) -> bool:
    return (
        name.isidentifier() and len(name) <= MAX_NAME_LENGTH and not _OUTPUT_ALIAS.fullmatch(name)
    )
