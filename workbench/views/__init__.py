"""What a notebook shows of tensors and tapes.

This package is internal. Its public face is `workbench.show` and the view that it returns.
"""

from collections.abc import Callable

from workbench._autodiff.tape import GradientTape
from workbench._function.function import AnyFunction
from workbench._function.graph import Graph
from workbench._recording import NOT_RUN, Recording
from workbench.analysis.explaining.findings import Report
from workbench.analysis.monitor import Monitor
from workbench.views.function.view import FunctionView
from workbench.views.graph import GraphView
from workbench.views.monitor import MonitorView
from workbench.views.placement import PlacementView
from workbench.views.report import ReportView
from workbench.views.tape import TapeView
from workbench.views.tensor import TensorView
from workbench.views.tensor_comparison import ComparisonView
from workbench.views.tensor_subject import is_array
from workbench.views.view import View

__all__ = ["View", "show"]

_OF_RECORDINGS: dict[str, Callable[[Recording], View]] = {
    "graph": GraphView,
    "tape": TapeView,
    "placement": PlacementView,
}


def show(obj: object, view: str | None = None, *, compare: object = None) -> View:
    """A view of a tensor's present value, or of the graph on a tape or a recording.

    A notebook displays the view as it would display `obj`. `view.widget()` gives it as a widget.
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
