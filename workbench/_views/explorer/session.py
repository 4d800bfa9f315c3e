"""The state of one explorer: its call, what that gives, and what the user has picked."""

import threading
from collections.abc import Callable

from workbench import _core
from workbench._adapters.samples import Shape
from workbench._analysis.explorer.call import Call
from workbench._analysis.explorer.curves import curves
from workbench._analysis.explorer.evaluation import Evaluation
from workbench._views.base.protocol import error_text, shorten
from workbench._views.explorer.schema import ExplorerSnapshot
from workbench._views.explorer.snapshot import Figure, encode_curve


class Session:
    """Controls edit it on one thread and the figure asks on another, so both take `lock`."""

    def __init__(self, call: Call) -> None:
        self.lock = threading.RLock()
        self.revision = 0
        self.open(call)

    def open(self, call: Call) -> None:
        with self.lock:
            self.call = call
            self.picked: tuple[int, Shape] = (0, ())  # An input, and the index being edited.
            self.pinned: tuple[int, int] | None = None  # A result, and a cell of it.
            self.edit(lambda: None)

    def edit(self, change: Callable[[], object]) -> None:
        """Makes a change and runs the call again. A change that raises ValueError is refused."""
        with self.lock:
            try:
                change()
            except ValueError as error:
                self._error: str | None = str(error)
                return
            self.revision += 1
            _core.unobserved(self._evaluate)

    def snapshot(self, output_id: str) -> ExplorerSnapshot:
        with self.lock:
            return {
                **self.figure.fields,
                "kind": "explorer",
                "id": output_id,
                "curves": list(map(encode_curve, self._curves)),
                "revision": self.revision,
                "error": self._error and shorten(self._error, 400),
                "picked": self.picked,
                "pinned": self.pinned,
            }

    def _evaluate(self) -> None:
        try:
            evaluation = Evaluation(self.call)
        except Exception as error:
            self.figure, self._curves = Figure(self.call, None), []
            self._error = error_text(error)
        else:
            self.figure = Figure(self.call, evaluation)
            self._curves = curves(self.call, evaluation, self.picked[1])
            self._error = self.figure.problem
