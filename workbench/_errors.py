"""Errors name the function that the user called, not the ops it is made of."""

from collections.abc import Iterator
from contextlib import contextmanager

BAD_INPUT = (BufferError, IndexError, MemoryError, OverflowError, TypeError, ValueError)


def blame(error: Exception, caller: str) -> None:
    """Put `caller` in place of the op's name at the start of the message."""
    op, separator, cause = str(error).partition(": ")
    named = separator and op.replace(".", "_").isidentifier()
    error.args = (f"{caller}: {cause if named else error}",)


@contextmanager
def blaming(caller: str) -> Iterator[None]:
    try:
        yield
    except BAD_INPUT as error:
        blame(error, caller)
        raise
