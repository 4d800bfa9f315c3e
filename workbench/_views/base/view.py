"""What all views share: how they reach a notebook."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from PIL.Image import Image

from workbench import _core
from workbench._base.redaction import redact_json
from workbench._recording.recording import checked_budget
from workbench._views.base import cells, channel, drawing, retention
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.prefetch import archive_for
from workbench._views.base.protocol import MIME_TYPE, Json, Snapshot, bounded, encoded_size, shorten
from workbench._views.base.schema import LatestOutput
from workbench._views.page import html
from workbench._views.page.archive import DEFAULT_BUDGET

if TYPE_CHECKING:
    from ipywidgets import DOMWidget

_Subject = TypeVar("_Subject")

OUTPUT_BYTES = 100_000
TEXT_LENGTH, TEXT_BYTES = 20_000, 25_000

observers: list[Callable[["View", Json], None]] = []
"""Each hears of every snapshot that is about to be shown. The commands that replay add theirs."""


class View(ABC):
    """Something to look at in a notebook. Display it, or lay out its `widget()` among others."""

    def widget(self) -> "DOMWidget":
        """A new ipywidgets widget of this view. It keeps what it shows alive until it is closed."""
        from workbench._views.base.widget import ViewWidget  # ipywidgets is slow to import

        return ViewWidget(self._shown(), owner=self)

    def save(self, path: str | os.PathLike[str], *, budget: int = DEFAULT_BUDGET) -> None:
        """Writes one HTML file in which this view works with no kernel and no network.

        `budget` is the most bytes of data to embed, beyond what a notebook's output holds.
        """
        file, budget = Path(path).expanduser(), checked_budget("save", budget)
        if file.suffix.lower() not in html.SUFFIXES:
            raise ValueError(f"save: a view is saved as a page, whose name ends in .html: {file}")
        snapshot = dict(_core.unobserved(self._snapshot))
        footer, _ = html.footer([snapshot], [archive_for(snapshot, budget)], budget)
        place = html.placeholder(0, *self._bundle(redact_json(snapshot)))
        html.write(file, html.document(file.stem, place + footer))

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> tuple[Json, Json]:
        channel.listen()
        snapshot = self._shown()
        if snapshot.get("id") and (holds := self._holds()):
            retention.keep(snapshot["id"], holds, cells.origin())
        data, metadata = self._bundle(snapshot)
        wanted = set(include or data) - set(exclude or ())
        return {mime: form for mime, form in data.items() if mime in wanted}, metadata

    def _publish(self, send: Callable[..., object]) -> None:
        """Through the `display` or the `update` of an IPython `DisplayHandle`."""
        data, metadata = self._repr_mimebundle_()
        send(data, metadata=metadata, raw=True)

    def _shown(self) -> Json:
        snapshot = dict(_core.muted(self._snapshot))
        for observer in observers:
            observer(self, snapshot)
        return snapshot

    def _bundle(self, snapshot: Snapshot) -> tuple[Json, Json]:
        picture = self._picture(snapshot)
        data = {
            MIME_TYPE: snapshot,
            "text/plain": bounded(shorten(repr(self), TEXT_LENGTH), TEXT_BYTES),
            "image/png": "",
        }
        data["image/png"] = drawing.png(picture, OUTPUT_BYTES - encoded_size(data))
        return data, {"image/png": {"width": picture.width // drawing.DENSITY}}

    def _holds(self) -> Sequence[retention.Hold]:
        """What the output of the latest snapshot should keep alive, while there is room."""
        return ()

    @abstractmethod
    def _snapshot(self) -> Snapshot:
        """What the output carries, with an id under which the kernel answers for the rest."""

    @staticmethod
    @abstractmethod
    def _picture(snapshot: Any) -> Image:
        """A still of a snapshot, for readers that run none of our script."""


def _latest_output(
    is_final: Callable[[_Subject], bool],
    view_of: Callable[[_Subject], View],
    subject: _Subject,
    /,
    only_final: bool,
) -> Reply[LatestOutput]:
    """What a notebook should save of a live output. Its page may have missed the block's end."""
    start, final = time.thread_time(), is_final(subject)
    latest: LatestOutput = {"output": None, "final": final, "seconds": 0}
    if final or not only_final:
        data, metadata = view_of(subject)._repr_mimebundle_()
        latest["output"] = {"data": data, "metadata": metadata}
    return Reply(latest | {"seconds": time.thread_time() - start})


OUTPUT_HANDLERS: Handlers = {"output": _latest_output}
