"""Runs in the kernel, and holds on to a cell's views until their replies have been prefetched."""

from collections import deque

from workbench._views.base import view as views
from workbench._views.base.prefetch import archive_for
from workbench._views.base.protocol import Json
from workbench._views.page.archive import Archive

# A loop may redraw one output thousands of times.
MAX_VIEWS = 128

_shown: deque[views.View] = deque(maxlen=MAX_VIEWS)


def start() -> None:
    views.observers.append(lambda view, _snapshot: _shown.append(view))


def after_cell(snapshots: list[Json], budget: int) -> list[Archive]:
    """A widget from an earlier cell holds on to its view by itself."""
    found = [archive_for(snapshot, budget) for snapshot in snapshots]
    _shown.clear()
    return found
