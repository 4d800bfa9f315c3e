"""What all views share: how they reach a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING

from PIL.Image import Image

from workbench import _core
from workbench.views import channel, drawing
from workbench.views.protocol import MIME_TYPE, Json, encoded_size, shorten

if TYPE_CHECKING:
    from ipywidgets import DOMWidget

OUTPUT_BYTES = 100_000
TEXT_LENGTH = 20_000


class View(ABC):
    """Something to look at in a notebook. Display it, or lay out its `widget()` among others."""

    def widget(self) -> "DOMWidget":
        """A new ipywidgets widget of this view. It keeps what it shows alive until it is closed."""
        from workbench.views.widget import ViewWidget  # ipywidgets is slow to import

        return ViewWidget(_core.unobserved(self._snapshot), owner=self)

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> tuple[Json, Json]:
        channel.listen()
        snapshot = _core.unobserved(self._snapshot)
        picture = self._picture(snapshot)
        data = {
            MIME_TYPE: snapshot,
            "text/plain": shorten(repr(self), TEXT_LENGTH),
            "image/png": "",
        }
        data["image/png"] = drawing.png(picture, OUTPUT_BYTES - encoded_size(data))
        wanted = set(include or data) - set(exclude or ())
        metadata = {"image/png": {"width": picture.width // drawing.DENSITY}}
        return {mime: form for mime, form in data.items() if mime in wanted}, metadata

    @abstractmethod
    def _snapshot(self) -> Json:
        """What the output carries, with an id under which the kernel answers for the rest."""

    @staticmethod
    @abstractmethod
    def _picture(snapshot: Json) -> Image:
        """A still of a snapshot, for readers that run none of our script."""
