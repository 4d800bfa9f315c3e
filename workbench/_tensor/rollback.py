"""Running the user's code for its result alone."""

from collections.abc import Callable
from typing import TypeVar

from workbench import _core

_Result = TypeVar("_Result")


class _RollbackError(Exception):
    """Ends a transaction without committing it."""


def with_rollback(work: Callable[[], _Result]) -> _Result:
    """Calls `work`, and undoes what it wrote to any variable."""
    try:
        with _core.Transaction(()):
            result = work()
            raise _RollbackError
    except _RollbackError:
        return result
