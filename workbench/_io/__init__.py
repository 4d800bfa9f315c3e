"""`save` and `load`: tensors and recordings in files, in the format that the suffix names."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from workbench._autodiff.tape import GradientTape
from workbench._base.typing import TensorLike
from workbench._function.function import Function
from workbench._recording.recording import Recording

_FAILURES = (ImportError, MemoryError, OverflowError, TypeError, ValueError)


def save(
    path: str | os.PathLike[str],
    obj: TensorLike | Mapping[str, TensorLike] | Recording | GradientTape | Function,
) -> None:
    """Write one tensor to a `.npy` file, a dict of them to a `.npz` or `.safetensors` file, or a
    recording, a tape, a graph or a traced function's latest graph to a `.wb` file.

    `path` may be an fsspec URL. What the format cannot hold exactly is refused, and a failure
    part-way leaves any old file whole. No tape sees it.
    """
    from workbench._io import formats, storage  # Their libraries are slow to import.

    with _naming("save", path) as name:
        place = storage.locate(name)
        form = formats.named_by(place.name)
        contents = form.prepare(obj)
        with place.replace() as file:
            form.write(file, contents)


def load(path: str | os.PathLike[str]) -> Any:
    """The tensor in a `.npy` file, the dict of them in a `.npz` or `.safetensors` file, or the
    recording or the graph in a `.wb` file.

    `path` may be an fsspec URL. Nothing is ever unpickled. A damaged file, or one that holds
    anything but tensors, is a `ValueError`.
    """
    from workbench._io import formats, storage

    with _naming("load", path) as name:
        place = storage.locate(name)
        form = formats.named_by(place.name)
        with place.open() as file:
            return formats.read(form, file)


@contextmanager
def _naming(caller: str, path: object) -> Iterator[str]:
    """Gives the path as text, and puts it and the caller in every error."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{caller}: the first argument must be a path, not {type(path).__name__}")
    name, handled = os.fsdecode(path), sys.exception()
    try:
        yield name
    except OSError as error:
        if error.errno is None:  # As from fsspec, where the type may be all that tells the cause.
            error.args = (f"{caller}: {name!r}: {error!r}",)
        else:
            # The names that it has may be those of temporary files.
            error.strerror, error.filename = f"{caller}: {error.strerror}", name
            del error.filename2
        raise
    except _FAILURES as error:
        # Stop at the wrong moment makes zipfile fail as it tidies up.
        if isinstance(stop := error.__context__, KeyboardInterrupt) and stop is not handled:
            raise stop from None
        # Libraries' subclasses may make their own messages, whatever their arguments.
        kind = next(base for base in _FAILURES if isinstance(error, base))
        raise kind(f"{caller}: {name!r}: {error}") from error.__cause__
