"""Errors name the function that the user called, not the ops it is made of."""

import math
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


def require(value: object, kind: type, subject: str) -> None:
    """`subject` starts the error, as in "source: the node"."""
    if not isinstance(value, kind):
        raise TypeError(f"{subject} must be a {kind.__name__}, not {type(value).__name__}")


def seconds_allowed(caller: str, timeout: float | None) -> float:
    """For a `timeout` argument, where None sets no limit."""
    if not isinstance(timeout, int | float | None):
        raise TypeError(f"{caller}: timeout is a number or None, not {type(timeout).__name__}")
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"{caller}: timeout must be 0 or more seconds, not {timeout}")
    return math.inf if timeout is None else float(timeout)


def native_text(text: object, subject: str) -> str:
    """The runtime keeps text as UTF-8, which cannot hold half of a surrogate pair."""
    if not isinstance(text, str):
        raise TypeError(f"{subject} must be text, not {type(text).__name__}")
    if not text.isascii() and text != text.encode(errors="replace").decode():
        raise ValueError(f"{subject} must be valid Unicode, not {text[:80]!a}")
    return text
