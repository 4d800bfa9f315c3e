"""An op's attributes in JSON."""

import reprlib
from pathlib import PurePath
from typing import Any

import numpy as np

from workbench import _core
from workbench._base.redaction import redact
from workbench._core import DType

_MAX_DEPTH = 8


class Described:
    """Stands for an attribute of a user's op that only pickling could have kept."""

    def __init__(self, text: str) -> None:
        self._text = str(text)

    def __repr__(self) -> str:
        return self._text


class _Brief(reprlib.Repr):
    """Redacts before it abridges, since a part of a path cannot be recognised."""

    def repr1(self, x: object, level: int) -> str:
        return super().repr1(redact(str(x)) if isinstance(x, str | PurePath) else x, level)


def encoded(value: object, depth: int = 0) -> Any:
    match value:
        case np.bool() | np.number() if not isinstance(value.item(), np.generic):
            return encoded(value.item())
        case None | bool() | int() | float() | str():
            return value
        case complex():
            return {"complex": [value.real, value.imag]}
        case DType():
            return {"dtype": value.name}
        case slice() if depth < _MAX_DEPTH:
            return {"slice": [encoded(x, depth + 1) for x in (value.start, value.stop, value.step)]}
        case tuple() | list() if depth < _MAX_DEPTH:
            return [encoded(item, depth + 1) for item in value]
    return {"ellipsis": None} if value is ... else {"text": _Brief().repr(value)}


def decoded(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(decoded, value))
        case {"complex": [real, imag]}:
            return complex(real, imag)
        case {"dtype": name}:
            return _core.as_dtype(name)
        case {"slice": bounds}:
            return slice(*decoded(bounds))
        case {"ellipsis": _}:
            return ...
        case {"text": text}:
            return Described(text)
    return value
