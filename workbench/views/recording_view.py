"""What the views that keep up with an open recording share."""

import weakref
from collections.abc import Callable, Mapping

from IPython.display import display

from workbench._recording import Recording
from workbench.views import registry
from workbench.views.protocol import Json, Reply
from workbench.views.view import View


class RecordingView(View):
    """Its output is rewritten as the block ends, so that a saved notebook has the final state."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def _registered(self, snapshot: Json, handlers: Mapping[str, Callable[..., Reply]]) -> Json:
        return snapshot | {"id": registry.register(weakref.ref(self._recording), handlers)}

    @property
    def _ipython_display_(self) -> Callable[[], None]:
        """IPython finds this only while the recording may grow. Other outputs are plain ones."""
        if self._recording._state == "closed":
            raise AttributeError("_ipython_display_")
        return self._display_live

    def _display_live(self) -> None:
        data, metadata = self._repr_mimebundle_()
        handle = display(data, metadata=metadata, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        # The recording holds the callback.
        subject, kind = weakref.ref(self._recording), type(self)

        def rewrite() -> None:
            if (recording := subject()) is not None:
                data, metadata = kind(recording)._repr_mimebundle_()
                handle.update(data, metadata=metadata, raw=True)

        self._recording._on_close.append(rewrite)
