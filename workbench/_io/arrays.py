"""What is to be saved, as NumPy arrays."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from workbench import _core
from workbench._tensor.namespace import asarray

Array = NDArray[Any]


def array_of(value: Any) -> Array:
    return _core.peek(asarray(value)).numpy()


def by_name(obj: object, prepare: Callable[[Any], Array]) -> dict[str, Array]:
    if not isinstance(obj, Mapping):
        advice = "its state_dict()" if hasattr(obj, "state_dict") else "one tensor as .npy"
        raise TypeError(
            f"this format holds a dict of tensors, not {type(obj).__name__}; save {advice}"
        )
    arrays = {}
    for name, value in obj.items():
        with entry(name):
            if not isinstance(name, str):
                raise TypeError(f"a name must be text, not {type(name).__name__}")
            if isinstance(value, Mapping):
                raise TypeError("dicts cannot be nested; join their names, as in 'layer.weight'")
            name.encode()  # Refuses lone surrogates, which no format can store.
            arrays[name] = prepare(value)
    return arrays


@contextmanager
def entry(name: object) -> Iterator[None]:
    """Says which of a file's tensors an error is about."""
    try:
        yield
    except (OverflowError, TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"entry {name!r}: {error}") from error.__cause__
