"""What a notebook shows: a folder for each view, named as in labextension/src."""

# Importing a view registers it. The explorer shows no type of its own, and loads on first use.
# ruff: noqa: F401

from typing import Literal, get_args

from workbench._views.base import dispatch
from workbench._views.base.view import View
from workbench._views.function.view import FunctionView
from workbench._views.graph.view import GraphView
from workbench._views.monitor.live import LiveOutput
from workbench._views.monitor.view import MonitorView
from workbench._views.placement.view import PlacementView
from workbench._views.report.view import ReportView
from workbench._views.sidebar import inventory
from workbench._views.tape.view import TapeView
from workbench._views.tensor.comparison import ComparisonView
from workbench._views.tensor.view import TensorView
from workbench._views.tree import view as tree_view

Name = Literal["graph", "tape", "placement"]


def show(obj: object, view: Name | None = None, *, compare: object = None) -> View:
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
    if view not in (None, *get_args(Name)):
        *others, last = map(repr, get_args(Name))
        raise ValueError(f"show: the view is {', '.join(others)} or {last}, not {view!r}")
    return dispatch.view_of(obj, view)
