"""A compiled module warns that global hooks fire for its wrapper too, which ours expect."""

import re
import warnings
from typing import Any

_MESSAGE = re.compile(r"Using `torch\.compile\(module\)` when there are global hooks")


class HookWarning:
    """Either method may be called again, and leaves every other filter as it is."""

    def __init__(self) -> None:
        self._filter = "ignore", _MESSAGE, UserWarning, None, 0

    def hide(self) -> None:
        self.show()
        _filters().insert(0, self._filter)

    def show(self) -> None:
        _filters()[:] = [x for x in _filters() if x is not self._filter]


def _filters() -> Any:
    return warnings.filters
