"""Errors name the function that the user called, not the ops it is made of."""

from collections.abc import Iterator
from contextlib import contextmanager

_BAD_INPUT = (IndexError, MemoryError, OverflowError, TypeError, ValueError)


@contextmanager
def blaming(caller: str) -> Iterator[None]:
    """Put `caller` in place of the op's name at the start of a message."""
    try:
        yield
    except _BAD_INPUT as error:
        op, separator, cause = str(error).partition(": ")
        error.args = (f"{caller}: {cause if separator and op.isidentifier() else error}",)
        raise
