"""Threads."""

import operator

from workbench import _core


def get_num_threads() -> int:
    """How many threads a large op uses. By default, as many as this process has cores."""
    return _core.thread_count()


def set_num_threads(count: int) -> None:
    """Set how many threads a large op uses, from 1 to 128."""
    _core.set_thread_count(operator.index(count))
