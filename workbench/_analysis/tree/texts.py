"""Short texts for whatever a container may hold."""

import reprlib

import numpy as np

MAX_LENGTH = 120

_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxlist, _SHORT.maxtuple = 2, 8, 8
_SHORT.maxstring = _SHORT.maxother = MAX_LENGTH


def short_repr(obj: object) -> str:
    if isinstance(obj, np.number | np.bool_):
        return str(obj)
    try:
        return _SHORT.repr(obj)
    except ValueError:  # Python refuses to write a huge integer.
        return f"<{type(obj).__name__}>"
