"""The output of a monitor whose block is running."""

import time

from IPython.display import DisplayHandle, display

from workbench._analysis.monitor.monitor import Monitor
from workbench._views.monitor.view import MonitorView

PAUSE_SECONDS = 3.0
REST_PER_SECOND_OF_WORK = 100


class LiveOutput:
    """The extension watches for news. Rewrites are for other readers, and for a save in mid-run."""

    def __init__(self, monitor: Monitor) -> None:
        self._view = MonitorView(monitor)
        self._handle = DisplayHandle()  # type: ignore[no-untyped-call]
        self._view._publish(self._handle.display)
        self._due = time.perf_counter() + PAUSE_SECONDS

    def keep_up(self) -> None:
        if time.perf_counter() >= self._due:
            self.rewrite()

    def rewrite(self) -> None:
        start = time.perf_counter()
        self._view._publish(self._handle.update)
        end = time.perf_counter()
        self._due = end + max(PAUSE_SECONDS, (end - start) * REST_PER_SECOND_OF_WORK)

    def show_beneath(self, obj: object) -> None:
        display(obj)  # type: ignore[no-untyped-call]
