"""What a notebook shows of tensors and tapes.

This package is internal. Its public face is `workbench.show` and the view that it returns.
"""

from workbench._autodiff.tape import GradientTape
from workbench._recording import Recording
from workbench.views.graph import GraphView
from workbench.views.tape import TapeView
from workbench.views.tensor import TensorView
from workbench.views.tensor_comparison import ComparisonView
from workbench.views.tensor_subject import is_array
from workbench.views.view import View

__all__ = ["View", "show"]


def show(obj: object, view: str | None = None, *, compare: object = None) -> View:
    """A view of a tensor's present value, or of the graph on a tape or a recording.

    A notebook displays the view as it would display `obj`. `view.widget()` gives it as a widget.
    """
    if compare is not None:
        if view is not None:
            raise ValueError(f"show: a comparison has no {view!r} view")
        return ComparisonView(obj, compare)
    if view is not None:
        return _chosen(obj, view)
    if is_array(obj):
        return TensorView(obj)
    if isinstance(obj, GradientTape):
        return GraphView(obj.recording)
    if isinstance(obj, Recording):
        return GraphView(obj)
    raise TypeError(
        f"show: expected a Tensor, a GradientTape or a Recording, got {type(obj).__name__}"
    )


def _chosen(obj: object, view: str) -> View:
    if view not in ("graph", "tape"):
        raise ValueError(f"show: the view is 'graph' or 'tape', not {view!r}")
    recording = obj.recording if isinstance(obj, GradientTape) else obj
    if not isinstance(recording, Recording):
        raise TypeError(
            f"show: the {view} view is of a GradientTape or a Recording, not {type(obj).__name__}"
        )
    return GraphView(recording) if view == "graph" else TapeView(recording)
