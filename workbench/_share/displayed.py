"""The arrays that a displayed object stands for, each with a name."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.monitor.monitor import Monitor
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._recording.rows import Part
from workbench._tensor import replicas
from workbench._views.base.view import View
from workbench._views.explorer.view import Explorer
from workbench._views.monitor.view import MonitorView
from workbench._views.report.view import ReportView
from workbench._views.tensor.comparison import ComparisonView
from workbench._views.tensor.subject import is_array, subject_of
from workbench._views.tensor.view import TensorView
from workbench._views.tree.view import TreeView

MAX_ITEMS, MAX_DEPTH = 1000, 4  # IPython prints no more of a list
MAX_OF_A_RECORDING = 32
CURVE_STRETCHES = 16
UNNAMED, TREE = "the result", "the table of statistics"

Named = Iterator[tuple[str, NDArray[Any]]]


def changing_subject(view: View) -> Recording | Monitor | None:
    """What the view is of, if its output follows that as the cell runs."""
    if isinstance(view, MonitorView):
        return view._monitor
    holder = view._report if isinstance(view, ReportView) else view
    return getattr(holder, "_recording", None)


def in_view(view: View) -> Named:
    if isinstance(view, TensorView | ComparisonView):
        for side in [view._subject] if isinstance(view, TensorView) else [view._a, view._b]:
            yield from _in_tensor(side.name or side.variable or UNNAMED, side.value)
    elif isinstance(view, TreeView):
        found = [x.found for x in view._table.readings.values() if x.found]
        rows = [(np.nan if x.nans or x.infs else 0, x.mean, x.std, x.min, x.max) for x in found]
        yield TREE, np.array(rows, np.float32)
    elif isinstance(view, Explorer):
        yield from view._session.figure._results.items()


def in_subject(subject: Recording | Monitor) -> Named:
    if isinstance(subject, Recording):
        yield from _in_recording(subject)
        return
    yield "the loss curve", np.array(subject._history.mean_losses(CURVE_STRETCHES), np.float32)


def in_value(name: str, value: object, depth: int = 0) -> Named:
    """Of a tensor, another library's array, or lists, tuples and dicts of them."""
    if isinstance(value, Tensor):
        yield from _in_tensor(name, value)
    elif isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biufc":
            yield name, np.asarray(np.ma.filled(value, 0))
    elif isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in islice(items, MAX_ITEMS if depth < MAX_DEPTH else 0):
            place = f"{name}[{key!r}]" if isinstance(key, int | str) else name
            yield from in_value(place, item, depth + 1)
    elif is_array(type(value)) and not isinstance(value, type):
        # Such as a PyTorch tensor that has a shape and no elements. Its text is still compared.
        with suppress(Exception):
            yield from _in_tensor(name, subject_of(value).value)


def _in_tensor(name: str, tensor: Tensor) -> Named:
    value = _core.peek(tensor)
    # Waiting in the usual way would take a failure from the cell that was meant to meet it.
    while _core.is_pending(value):
        time.sleep(0.002)
    if _core.is_symbolic(value) or _core.failure_of(value):
        return
    if replicas.is_packed(value):
        for index, part in enumerate(replicas.components(value)):
            yield from _in_tensor(f"component {index} of {name}", part)
    else:
        yield name, value.numpy()


def _in_recording(recording: Recording) -> Named:
    """Its last result, which follows from the values before it, and the last of its gradients."""
    table = recording.columns()
    forward = np.flatnonzero(~(table.backward | table.for_tangent))
    wanted: list[tuple[str, Part, int]] = []
    if len(forward):
        last = recording.nodes[int(forward[-1])]
        for result in last.outputs[:1]:
            wanted += [("the last result", "value", result), ("its tangent", "tangent", result)]
    if recording.backward_passes():
        wanted += _of_a_training_step(recording)
    results = len(wanted)
    inputs = (recording.values[id] for id in np.flatnonzero(table.producer < 0).tolist())
    for source in (x for x in inputs if x.has_gradient):
        wanted.append((f"the gradient of {source.name or 'an input'}", "gradient", source.id))
    for name, part, id in wanted[:results] + wanted[results:][-MAX_OF_A_RECORDING:]:
        if (kept := recording.kept(part, id)) is not None:
            yield from _in_tensor(name, kept)


def _of_a_training_step(recording: Recording) -> Iterator[tuple[str, Part, int]]:
    """Another framework's step is recorded whole, so its last result may be only a tidying up."""
    for request in recording.requests()[-1:]:
        yield from (("the loss", "value", x.value) for x in request.targets if x.value is not None)
    for node in np.flatnonzero(recording.columns().update)[-1:].tolist():
        yield from (("the last update", "value", x) for x in recording.nodes[node].outputs[-1:])
