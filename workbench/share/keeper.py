"""Runs in the kernel, and holds on to a cell's views until their data has been collected."""

from collections import deque

from workbench.views import view as views
from workbench.views.page.answers import Answers
from workbench.views.page.questions import answers_for
from workbench.views.protocol import Json

# A loop may redraw one output thousands of times.
MOST_VIEWS = 128

_shown: deque[tuple[views.View, Json]] = deque(maxlen=MOST_VIEWS)


def start() -> None:
    views.observers.append(lambda view, snapshot: _shown.append((view, snapshot)))


def after_cell(wanted: list[str], budget: int) -> dict[str, Answers]:
    """By id, for those of the wanted outputs that this cell made."""
    snapshots = {snapshot["id"]: snapshot for _, snapshot in _shown}
    found = {id: answers_for(snapshots[id], budget) for id in wanted if id in snapshots}
    _shown.clear()
    return found
