"""How `record` comes to see other frameworks, whose adapters lie above it."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any, Protocol

# By the package that users import. Until they have, there is nothing to see and nothing is loaded.
_ADAPTERS = {"torch": "workbench._adapters.torch.capture"}


class Directory(Protocol):
    """Where a framework's own tensors are in a recording. It keeps none of them alive."""

    def position_of(self, obj: object) -> int | None:
        """In `values`. That of a parameter is its variable's."""


class Capture(Protocol):
    """Adds one framework's ops to a recording, for the length of one `with` block."""

    @property
    def directory(self) -> Directory: ...

    def open(self) -> None: ...

    def flush(self) -> None:
        """Gives the recording all that it has put off. Any thread may ask."""

    def close(self, error: BaseException | None) -> None:
        """Leaves no hook behind. It may be interrupted, and is then called again."""


def captures_for(recording: Any) -> Iterator[Capture]:
    for package, adapter in _ADAPTERS.items():
        is_imported = sys.modules.get(package) is not None
        if is_imported and (capture := importlib.import_module(adapter).capture(recording)):
            yield capture
