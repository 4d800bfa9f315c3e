"""What a notebook shows of tensors and tapes.

This package is internal. Its public face is `workbench.show` and the view that it returns.
"""

from collections.abc import Callable
from typing import Any, Literal

from workbench._analysis.explain.findings import Report
from workbench._analysis.monitor.monitor import Monitor
from workbench._autodiff.tape import GradientTape
from workbench._function.function import AnyFunction
from workbench._function.graph import Graph
from workbench._recording.recording import NOT_RUN, Recording
from workbench._views.base.view import View
from workbench._views.function.view import FunctionView
from workbench._views.graph.view import GraphView
from workbench._views.monitor.live import LiveOutput
from workbench._views.monitor.view import MonitorView
from workbench._views.placement.view import PlacementView
from workbench._views.report.view import ReportView
from workbench._views.tape.view import TapeView
from workbench._views.tensor.comparison import ComparisonView
from workbench._views.tensor.subject import is_array
from workbench._views.tensor.view import TensorView

__all__ = ["LiveOutput", "View", "explore", "show"]

_OF_RECORDINGS: dict[str, Callable[[Recording], View]] = {
    "graph": GraphView,
    "tape": TapeView,
    "placement": PlacementView,
}


def explore(op_or_function: Any = None, *inputs: Any, **attributes: Any) -> View:
    """An op, or any function of tensors, with controls for its inputs and its derivatives on show.

    With no argument it browses all the ops. Inputs that are left out get ready values.
    """
    from workbench._views.explorer import view

    return view.explore(op_or_function, inputs, attributes)


def show(
    obj: object,
    view: Literal["graph", "tape", "placement"] | None = None,
    *,
    compare: object = None,
) -> View:
    """The interactive view of a tensor, tape, recording, function or report, as they display.

    It takes NumPy, PyTorch and JAX arrays too. `compare` adds a second, and their difference.
    For a tape or a recording, `view="tape"` steps through its derivatives in place of the "graph",
    and `view="placement"` shows where its ops ran and what was copied between devices.
    Its `widget()` method gives the same view as an ipywidgets widget.
    """
    if compare is not None:
        if view is not None:
            raise ValueError(f"show: a comparison has no {view!r} view")
        return ComparisonView(obj, compare)
    if isinstance(obj, AnyFunction | Graph):
        if view not in (None, "graph"):
            raise ValueError(f"show: there is no {view!r} view, since {NOT_RUN}")
        return FunctionView(obj)
    if view is not None:
        return _chosen(obj, view)
    if is_array(obj):
        return TensorView(obj)
    if isinstance(obj, GradientTape):
        return GraphView(obj.recording)
    if isinstance(obj, Recording):
        return GraphView(obj)
    if isinstance(obj, Monitor):
        return MonitorView(obj)
    if isinstance(obj, Report):
        return ReportView(obj)
    raise TypeError(
        "show: expected a Tensor, a GradientTape, a Recording or a Function, got "
        f"{type(obj).__name__}"
    )


def _chosen(obj: object, view: str) -> View:
    if view not in list(_OF_RECORDINGS):
        raise ValueError(f"show: the view is 'graph', 'tape' or 'placement', not {view!r}")
    recording = obj.recording if isinstance(obj, GradientTape) else obj
    if not isinstance(recording, Recording):
        raise TypeError(
            f"show: the {view} view is of a GradientTape or a Recording, not {type(obj).__name__}"
        )
    return _OF_RECORDINGS[view](recording)
