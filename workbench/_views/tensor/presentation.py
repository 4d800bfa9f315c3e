"""What a call to `show` says about how its tensors are to look."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from workbench import _core
from workbench._analysis.tensor.recognition import Recognised, recognise
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._tensor.replicas import is_packed
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.protocol import encoded_size, shorten
from workbench._views.tensor import states
from workbench._views.tensor.backdrop import backdrop_of
from workbench._views.tensor.frame import axis_in, in_sight, opening_frame
from workbench._views.tensor.options import MAX_TITLE_LENGTH, Axes, Options
from workbench._views.tensor.schema import (
    AllLabels,
    Backdrop,
    OpeningFrame,
    Presentation,
    SavedLabels,
)

LABEL_BYTES = 20_000  # The kernel has the rest.
MAX_TAKEN = 36_000  # of the bytes that elements have


class Presenter:
    """It checks the options at once, and keeps nothing that the user could change afterwards."""

    def __init__(self, options: Options | None = None, tensor: Tensor | None = None) -> None:
        options = options or Options()
        self.labels: dict[int, list[str]] = {}
        self._fixed: Presentation = {}
        self._options = replace(options, title=None, labels=None)
        if options.title:
            self._fixed["title"] = shorten(options.title, MAX_TITLE_LENGTH)
        if options.opacity is not None and options.over is None:
            raise ValueError("show: opacity is that of a map over a picture, so it needs over=")
        if tensor is None or set(options.given()) <= {"title"}:
            return
        if None in tensor.shape:
            raise ValueError("show: components of different shapes take no option but a title")
        is_plain = is_packed(tensor) or states.state_of(tensor) is not None
        found = None if is_plain else _recognised(_core.ready(tensor))
        axes = Axes(tensor.shape, options.axes, found)
        self.labels = axes.labelled(options.labels)
        if options.over is not None:
            self._fixed["over"] = backdrop_of(options.over, options.opacity, tensor.shape)
            self._options = replace(self._options, over=True)
        if tensor.size:
            frame = opening_frame(self._options, axes, str(tensor.dtype), found, False)
            if options.over is not None:
                _check_overlay(frame, self._fixed["over"])
        changeable = ("axes", "slices", "at", "zoom")
        self._options = replace(
            self._options, **{name: copy.copy(getattr(options, name)) for name in changeable}
        )

    @property
    def nbytes(self) -> int:
        """The room that it takes from a snapshot's elements, which grow by a third in base64."""
        labels = min(encoded_size(self.labels), LABEL_BYTES)
        taken = labels + encoded_size([self._fixed, self._options.axes])
        return min(taken * 3 // 4, MAX_TAKEN) if taken > 1000 else 0

    @property
    def has_unsaved_labels(self) -> bool:
        return any(encoded_size(x) > LABEL_BYTES // len(self.labels) for x in self.labels.values())

    def titled(self) -> Presentation:
        """For a view that has no elements to lay out."""
        return {"title": self._fixed["title"]} if "title" in self._fixed else {}

    def present(
        self, shape: Sequence[int], dtype: str, found: Recognised | None, is_overview: bool
    ) -> Presentation:
        options, made = self._options, self._fixed.copy()
        if found is None and not options.given() and not self.labels:
            return made
        axes = Axes(shape, options.axes, found)
        made["frame"] = frame = opening_frame(options, axes, dtype, found, is_overview)
        if any(axes.names):
            made["axes"] = axes.names
            made["are_axes_given"] = options.axes is not None
        if self.labels:
            made["labels"] = [self._saved(axis, len(shape), frame) for axis in range(len(shape))]
        return made

    def _saved(self, axis: int, rank: int, frame: OpeningFrame) -> SavedLabels | None:
        """All of an axis's labels, or else as many as fit from the first that is in sight."""
        if (texts := self.labels.get(axis)) is None:
            return None
        room = LABEL_BYTES // len(self.labels)
        if encoded_size(texts) <= room:
            return {"start": 0, "texts": texts}
        shown = in_sight(frame, axis - rank)
        start = stop = min(shown[0], shown[-1])
        while stop < len(texts) and (room := room - encoded_size(texts[stop]) - 2) >= 0:
            stop += 1
        return {"start": start, "texts": texts[start:stop]}


def _recognised(tensor: Tensor) -> Recognised | None:
    found = summary(tensor)
    return recognise(tensor, found.min, found.max)


def _check_overlay(frame: OpeningFrame, over: Backdrop) -> None:
    if frame["mode"] in ("line", "histogram"):
        raise ValueError(f"show: a {frame['mode']} cannot lie over a picture")
    for axis in axis_in(frame, "rows"), axis_in(frame, "columns"):
        if axis is None:
            raise ValueError(
                "show: a map over a picture needs rows and columns; "
                "reshape a vector of patches to its grid, as in x.reshape(14, 14)"
            )
        if frame["slice"][axis]["stride"] != 1:
            raise ValueError("show: a slice with a step cannot lie over a picture")
    if batch := over.get("batch"):
        role, count = frame["roles"][batch["axis"]], len(in_sight(frame, batch["axis"]))
        if role != "facets" and (role != "slider" or count > 1):
            raise ValueError(
                f"show: each index of axis {batch['axis']} has its own picture, "
                "so that axis has to be the facets, or a slider at one index"
            )


def _all_labels(labels: dict[int, list[str]], _subject: object, /) -> Reply[AllLabels]:
    """Those that a snapshot had no room for are among them."""
    return Reply({"labels": [labels.get(axis) for axis in range(max(labels, default=-1) + 1)]})


LABEL_HANDLERS: Handlers = {"labels": _all_labels}
