"""Looking into one object: the parts of a module or a container, or the facts of an array."""

import dataclasses
import re
from argparse import Namespace
from collections import UserList, deque
from collections.abc import Iterable, Mapping, ValuesView
from importlib import import_module
from itertools import islice
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from workbench._adapters.torch import imported
from workbench._analysis.tensor import photographs
from workbench._analysis.tree.parts import ArrayFacts, Part
from workbench._analysis.tree.texts import short_repr
from workbench._core import Tensor
from workbench._tensor.variable import Variable
from workbench.nn import _ties
from workbench.nn._module import Module, own_parts

MAX_ITEMS = 1000  # Of a list.
MAX_KEYS = 10_000  # Of a dict or a module, which may be all the weights of a model.

_SEQUENCES = (list, tuple, deque, UserList, ValuesView)
_PATH = re.compile(r"(?!-?\d+\.\d+(e-?\d+)?$)[\w-]+(\.[\w-]+){1,32}")  # No number, such as "0.1".


class Prefix(NamedTuple):
    """The parts whose dotted names start alike, under the rest of their names."""

    parts: list[Part]


class Contents(NamedTuple):
    parts: list[Part]
    omitted: int = 0


def is_module(obj: object) -> bool:
    return isinstance(obj, Module) or (imported.is_imported() and _pytorch().is_module(obj))


def is_container(obj: object) -> bool:
    return isinstance(obj, (Mapping, *_SEQUENCES)) or _is_record(obj) or is_module(obj)


def has_elements(obj: object) -> bool:
    """Whether it is an array of any library. A class of arrays is none."""
    return isinstance(obj, Tensor) or hasattr(type(obj), "__dlpack__")


def contents_of(obj: Any) -> Contents:
    """Of a container."""
    if isinstance(obj, Prefix):
        return Contents(_folded(obj.parts))
    if is_module(obj):
        parts = [*(_our_parts(obj) if isinstance(obj, Module) else _pytorch().parts_of(obj))]
        return Contents(_folded(parts[:MAX_KEYS]), max(len(parts) - MAX_KEYS, 0))
    if isinstance(obj, Mapping):
        items = list(islice(obj.items(), MAX_KEYS))
        parts = [Part(key if isinstance(key, str) else short_repr(key), x) for key, x in items]
        is_state = any(has_elements(part.item) for part in parts)
        return Contents(_folded(parts) if is_state else parts, len(obj) - len(items))
    if isinstance(obj, _SEQUENCES):
        fields = getattr(obj, "__match_args__", ())
        names = fields if len(fields) == len(obj) else map(str, range(MAX_ITEMS))
        parts = list(map(Part, names, obj))
        return Contents(parts, len(obj) - len(parts))
    if dataclasses.is_dataclass(obj):
        names = (field.name for field in dataclasses.fields(obj))
        return Contents([Part(name, getattr(obj, name)) for name in names if hasattr(obj, name)])
    return contents_of({name: x for name, x in vars(obj).items() if not name.startswith("_")})


def facts_of(array: Any) -> ArrayFacts:
    if isinstance(array, Image.Image):
        size, kind = photographs.layout_of(array)
        return ArrayFacts(array, size, str(kind), kind.itemsize, "cpu", id(array))
    if imported.is_imported() and _pytorch().is_tensor(array):
        facts: ArrayFacts = _pytorch().facts_of(array)
        return facts
    shape, dtype = getattr(array, "shape", None), getattr(array, "dtype", "")
    itemsize, device = getattr(dtype, "itemsize", 0), str(getattr(array, "device", "cpu"))
    facts = ArrayFacts(array, shape and tuple(shape), str(dtype), itemsize, device, id(array))
    if isinstance(array, Variable):
        return facts._replace(role="parameter" if array.trainable else "buffer")
    if isinstance(array, Tensor):
        return facts._replace(identity=(Tensor, _ties.identity(array)))
    if type(array) is np.ndarray:
        return facts._replace(identity=(array.ctypes.data, shape, array.strides, dtype))
    return facts


def _is_record(obj: object) -> bool:
    """Transformers' outputs hold the keys and values of attention in classes of its own."""
    kind = type(obj)
    return (
        dataclasses.is_dataclass(kind)
        or issubclass(kind, SimpleNamespace | Namespace)
        or kind.__module__ == "transformers.cache_utils"
    )


def _our_parts(module: Module) -> Iterable[Part]:
    """In the order of its state dict, which has its own variables first."""
    named = sorted(own_parts(module), key=lambda pair: isinstance(pair[1], Module))
    return (Part(name, part) for name, part in named)


def _folded(parts: list[Part]) -> list[Part]:
    """Gathers dotted names by their first word, so that a state dict folds as its module does."""
    folded: list[Part] = []
    prefixes: dict[str, Prefix] = {}
    for part in parts:
        if not _PATH.fullmatch(part.name):
            folded.append(part)
            continue
        first, _, rest = part.name.partition(".")
        if first not in prefixes:
            prefixes[first] = Prefix([])
            folded.append(Part(first, prefixes[first]))
        prefixes[first].parts.append(part._replace(name=rest))
    return folded


def _pytorch() -> Any:
    return import_module("workbench._analysis.tree.pytorch")
