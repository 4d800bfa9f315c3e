"""Runs in the kernel, and holds on to a cell's views until their data has been collected."""

from collections import deque

from workbench.views import view as views
from workbench.views.page.answers import Answers
from workbench.views.page.questions import answers_for
from workbench.views.protocol import Json

# A loop may redraw one output thousands of times.
MAX_VIEWS = 128

_shown: deque[views.View] = deque(maxlen=MAX_VIEWS)


def start() -> None:
    views.observers.append(lambda view, _snapshot: _shown.append(view))


def after_cell(snapshots: list[Json], budget: int) -> list[Answers]:
    """A widget from an earlier cell holds on to its view by itself."""
    found = [answers_for(snapshot, budget) for snapshot in snapshots]
    _shown.clear()
    return found
