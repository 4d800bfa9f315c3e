"""The one way from objects to their views. It is lazy, so that importing needs only NumPy."""

import sys
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from workbench._analysis.monitor.monitor import Monitor
    from workbench._views.base.view import View
    from workbench._views.monitor.live import LiveOutput as LiveOutput


def show(
    obj: object,
    view: Literal["graph", "tape", "placement"] | None = None,
    *,
    compare: object = None,
) -> "View":
    """The interactive view of a tensor, tape, recording, function or report, as they display.

    It takes NumPy, PyTorch and JAX arrays too. `compare` adds a second, and their difference.
    For a tape or a recording, `view="tape"` steps through its derivatives in place of the "graph",
    and `view="placement"` shows where its ops ran and what was copied between devices.
    Its `widget()` method gives the same view as an ipywidgets widget.
    """
    from workbench import _views

    return _views.show(obj, view, compare=compare)


def explore(op_or_function: Any = None, *inputs: Any, **attributes: Any) -> "View":
    """An op, or any function of tensors, with controls for its inputs and its derivatives on show.

    With no argument it browses all the ops. Inputs that are left out get ready values.
    """
    from workbench._views.explorer import view

    return view.explore(op_or_function, inputs, attributes)


def mimebundle(obj: Any, include: Any = None, exclude: Any = None) -> Any:
    return show(obj)._repr_mimebundle_(include, exclude)


def live_display(obj: Any) -> Any:
    """How the view of `obj` displays itself while it can still change; else an `AttributeError`."""
    return show(obj)._ipython_display_  # type: ignore[attr-defined]


def live_output(monitor: "Monitor") -> "LiveOutput | None":
    """Opens a monitor's output in the running cell. A script or a terminal has none."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return None
    from workbench._views.monitor.live import LiveOutput

    return LiveOutput(monitor)
