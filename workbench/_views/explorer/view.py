"""The explorer as a notebook meets it."""

import math
import weakref
from collections import deque
from typing import Any, NamedTuple

import ipywidgets
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display

from workbench import _core
from workbench._adapters.native.library import FIRST_OP
from workbench._analysis.explorer import catalogue, code, naming
from workbench._analysis.explorer.call import Call
from workbench._analysis.tensor.call_site import call_site
from workbench._views.base import registry
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import UnavailableError
from workbench._views.base.schema import Done
from workbench._views.base.view import View
from workbench._views.base.widget import ViewWidget
from workbench._views.explorer import controls, picture, schema
from workbench._views.explorer.session import Session

MAX_OPEN = 32


def explore(op_or_function: Any = None, *inputs: Any, **attributes: Any) -> View:
    """An op, or any function of tensors, with controls for its inputs and its derivatives on show.

    With no argument it browses all the ops. Inputs that are left out get ready values.
    """
    if op_or_function is None and (inputs or attributes):
        raise TypeError("explore: inputs and attributes need an op or a function to go to")
    browsing = op_or_function is None
    function = FIRST_OP if browsing else op_or_function
    if isinstance(function, str):
        function = catalogue.find(function)
    if not callable(function):
        raise TypeError(
            f"explore: expected an op, its name or a function, got {type(op_or_function).__name__}"
        )
    written = naming.expression_at(call_site("explore"), "op_or_function", 0)
    return Explorer(_core.unobserved(lambda: Call(function, inputs, attributes, written)), browsing)


class Explorer(View):
    """A call to edit, with its results and their derivatives."""

    _picture = staticmethod(picture.draw)

    def __init__(self, call: Call, browsing: bool) -> None:
        self._session = Session(call)
        self._controls = controls.Controls(self._session, self._redraw, browsing)
        self._output: DisplayHandle | None = None
        self._panels: list[_Panel] = []
        self._is_closed = False
        self._id = registry.register(weakref.ref(self), HANDLERS)
        self._is_edited = False
        # With a number here, ipywidgets counts the browser's views, and so tells of a page reload.
        self._controls.box._view_count = 0
        self._controls.box.observe(self._on_view_count, "_view_count")
        registry.open_widgets[self._controls.box] = self._session
        _take_turn(self)

    def __repr__(self) -> str:
        return f"<explorer of {self._session.figure.fields['call']}>"

    def widget(self) -> ipywidgets.DOMWidget:
        """The controls and the figure as one widget. Its `selection` is the pinned element."""
        self._panels.append(panel := _Panel(self._controls.box, ViewWidget(self._shown(), self)))
        return panel

    def _ipython_display_(self) -> None:
        # Two outputs, so that the figure is saved with the notebook, as a widget would not be.
        display(self._controls.box)  # type: ignore[no-untyped-call]
        self._output = self._output or DisplayHandle()  # type: ignore[no-untyped-call]
        self._publish(self._output.display)

    def _snapshot(self) -> schema.ExplorerSnapshot:
        return self._session.snapshot(self._id)

    def _on_view_count(self, change: Any) -> None:
        """A reloaded page has the kernel's controls, but the figure that was last saved."""
        if self._is_edited and (change.new or 0) > (change.old or 0):
            self._redraw()

    def _redraw(self) -> None:
        self._is_edited = True
        for panel in self._panels:
            panel.figure._snapshot = dict(self._snapshot())
        if self._output is not None:
            self._publish(self._output.update)

    def _close(self) -> None:
        self._is_closed = True
        registry.open_widgets.pop(self._controls.box, None)
        for widget in (self._controls.box, *self._panels):
            controls.close(widget)

    def _session_at(self, revision: int) -> Session:
        if self._is_closed:
            raise UnavailableError("This explorer has been closed. Run its cell again.")
        if revision != self._session.revision:
            raise UnavailableError("The call has been edited since this figure was drawn.")
        return self._session


class _Panel(ipywidgets.VBox):  # type: ignore[misc]
    selection = traitlets.Dict(help="The pinned element of a result; observe or set it.")

    def __init__(self, box: ipywidgets.Box, figure: ViewWidget) -> None:
        super().__init__([box, figure])
        self.figure = figure
        traitlets.link((figure, "selection"), (self, "selection"))


def _row(explorer: Explorer, /, revision: int, result: int, cell: int) -> Reply[schema.RowReply]:
    with explorer._session.lock:
        return Reply({"row": explorer._session_at(revision).figure.row(result, cell)})


def _pick(explorer: Explorer, /, revision: int, input: int, index: list[int]) -> Reply[Done]:
    with explorer._session.lock:
        explorer._session_at(revision)
        explorer._controls.pick(input, tuple(index))
    return Reply({})


def _pin(explorer: Explorer, /, revision: int, pinned: schema.ResultCell | None) -> Reply[Done]:
    with explorer._session.lock:
        explorer._session_at(revision).pinned = pinned
    return Reply({})


def _code(explorer: Explorer, /, revision: int) -> Reply[schema.Code]:
    with explorer._session.lock:
        return Reply({"code": code.script(explorer._session_at(revision).call)})


HANDLERS: Handlers = {
    "row": _row,
    "pick": _pick,
    "pin": _pin,
    "code": _code,
}


@prefetches("explorer")
def _prefetch(page: Prefetcher, made: schema.ExplorerSnapshot) -> None:
    page = page.with_args(revision=made["revision"])
    page.fetch("code")
    for result, grid in enumerate(made["results"]):
        if grid["differentiable"] and made["jacobian"] is None:
            for cell in range(math.prod(grid["shown"])):
                page.fetch("row", result=result, cell=cell)


class _Run(NamedTuple):
    cell: str | None
    request: str | None
    explorer: Explorer


_runs: deque[_Run] = deque()


def _take_turn(explorer: Explorer) -> None:
    """Closes the explorers from earlier runs of this cell, and the oldest of too many.

    ipywidgets would otherwise keep every control and its comm for good.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    message = kernel.get_parent() if kernel else {}
    cell = message.get("metadata", {}).get("cellId")
    request = message.get("header", {}).get("msg_id")
    for run in list(_runs):
        is_replaced = cell is not None and run.cell == cell and run.request != request
        if is_replaced or len(_runs) >= MAX_OPEN:
            _runs.remove(run)
            run.explorer._close()
    _runs.append(_Run(cell, request, explorer))
