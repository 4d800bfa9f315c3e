"""Outputs let go of what they hold when their cell runs again, or when `Out` forgets its result."""

from typing import Any

from IPython.core.getipython import get_ipython

from workbench._views.base import retention
from workbench._views.base.retention import Origin

_results: set[int] = set()  # What `Out` had when the last cell ended.


def origin() -> Origin:
    """That of an output which is being made now."""
    if (shell := get_ipython()) is None:
        return Origin()
    request = getattr(shell, "parent_header", None) or {}
    return Origin(request.get("metadata", {}).get("cellId"), shell.displayhook.prompt_count)


def on_start(info: Any) -> None:
    if cell_id := getattr(info, "cell_id", None):
        retention.release_if(lambda made: made.cell_id == cell_id)


def on_end(_result: object) -> None:
    if shell := get_ipython():
        forgotten = _results - (results := set(shell.user_ns.get("_oh", ())))
        retention.release_if(lambda made: made.execution_count in forgotten)
        _results.clear()
        _results.update(results)
    retention.trim()
