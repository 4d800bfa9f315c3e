"""Which tensors of a state dict are copies of one variable.

Their memory does not tell, since variables that merely started out equal share theirs too.
"""

import weakref
from collections.abc import Mapping
from functools import partial

from workbench import _core
from workbench._core import Tensor

_first_copies: dict[int, tuple[int, weakref.ref[Tensor]]] = {}  # By value id.


def note(variables: Mapping[str, Tensor], copies: Mapping[str, Tensor]) -> None:
    firsts: dict[int, Tensor] = {}
    for key, copy in copies.items():
        if (first := firsts.setdefault(id(variables[key]), copy)) is not copy:
            value = _core.value_id(copy)
            forget = partial(_first_copies.pop, value)
            _first_copies[value] = _core.value_id(first), weakref.ref(copy, forget)


def identity(tensor: Tensor) -> int:
    """The same for the copies of one variable, until they are written to."""
    value = _core.value_id(tensor)
    return _first_copies.get(value, (value,))[0]
