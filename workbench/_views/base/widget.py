"""Views as ipywidgets widgets."""

import anywidget
import traitlets

from workbench._base import installed
from workbench._views.base import changes, registry
from workbench._views.base.protocol import Json, Snapshot


class _Library(anywidget.AnyWidget):
    """Carries the script of all views. It is never displayed.

    As a widget of its own, the script is sent once and comes back after a page reload.
    """

    _esm = (installed.FOLDER / "_static" / "widget.js").read_text(encoding="utf-8")
    _current: "_Library | None" = None

    @classmethod
    def shared(cls) -> "_Library":
        # `Widget.close_all()` closes this one too.
        if cls._current is None or cls._current.comm is None:
            cls._current = cls()
        return cls._current


class ViewWidget(anywidget.AnyWidget):
    """A snapshot, and a stub that has the library draw it."""

    _esm = """
    export default {
      async render(props) {
        const library = await props.host.getWidget(props.model.get("_library"));
        library.exports.mount(props);
      },
    };
    """
    _library = anywidget.WidgetTrait().tag(sync=True)
    _snapshot = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict(help="What is picked in the view; observe or set it.").tag(sync=True)

    def __init__(self, snapshot: Snapshot, owner: object) -> None:
        super().__init__(_library=_Library.shared(), _snapshot=snapshot)
        self._owner = owner  # keeps the tensor or the recording alive
        registry.open_widgets[self] = owner
        self.on_msg(self._answer)

    def close(self) -> None:
        self._owner = None
        registry.open_widgets.pop(self, None)
        super().close()

    def _answer(self, _widget: object, request: Json, _buffers: object) -> None:
        changes.answer(request, lambda reply: self.send(reply.data, list(reply.buffers)))
