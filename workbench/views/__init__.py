"""What a notebook shows of tensors and tapes.

This package is internal. Its public face is `workbench.show` and the view that it returns.
"""

from workbench._autodiff.tape import GradientTape
from workbench._recording import Recording
from workbench.views.graph import GraphView
from workbench.views.tensor import TensorView
from workbench.views.tensor_subject import is_array
from workbench.views.view import View

__all__ = ["View", "show"]


def show(obj: object) -> View:
    """A view of a tensor's present value, or of the graph on a tape or a recording.

    A notebook displays the view as it would display `obj`. `view.widget()` gives it as a widget.
    """
    if is_array(obj):
        return TensorView(obj)
    if isinstance(obj, GradientTape):
        return GraphView(obj.recording)
    if isinstance(obj, Recording):
        return GraphView(obj)
    raise TypeError(
        f"show: expected a Tensor, a GradientTape or a Recording, got {type(obj).__name__}"
    )
