"""What the views that keep up with an open recording share."""

import contextvars
import threading
import uuid
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from IPython.display import display

from workbench import _core
from workbench._base.weak import WeakKeys
from workbench._recording.recording import Recording
from workbench._views.base import changes, registry
from workbench._views.base.methods import Handlers, Reply, bound
from workbench._views.base.protocol import MIME_TYPE, UnavailableError, error_text
from workbench._views.base.schema import LiveSnapshot, Notice
from workbench._views.base.view import OUTPUT_HANDLERS, View

_Snapshot = TypeVar("_Snapshot", bound=LiveSnapshot)
_Result = TypeVar("_Result")

_latest_job: WeakKeys[Recording, str] = WeakKeys()


class RecordingView(View):
    """Its output is rewritten as the block ends, so that a saved notebook has the final state.

    A page may miss that, so JupyterLab also asks for the `output` of any snapshot that is `live`.
    """

    def __init__(self, recording: Recording, output_id: str | None = None) -> None:
        """With an `output_id`, it is a newer state of that output."""
        self._recording, self._output_id = recording, output_id

    def _registered(
        self, snapshot: Callable[[Recording], _Snapshot], handlers: Handlers
    ) -> _Snapshot:
        output_id = self._output_id or uuid.uuid4().hex
        output = bound(
            OUTPUT_HANDLERS, Recording.is_final, partial(type(self), output_id=output_id)
        )
        registry.register(weakref.ref(self._recording), {**handlers, **output}, output_id)
        live = not self._recording.is_final()  # First, since the block may end meanwhile.
        made = snapshot(self._recording)
        made["id"] = output_id
        if "live" not in made:
            made["live"] = live
        return made

    @property
    def _ipython_display_(self) -> Callable[[], None]:
        """IPython finds this only while the recording may grow. Other outputs are plain ones."""
        if self._recording.state == "closed":
            raise AttributeError("_ipython_display_")
        return self._display_live

    def _display_live(self) -> None:
        data, metadata = self._repr_mimebundle_()
        handle = display(data, metadata=metadata, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        # The recording holds the callback.
        subject, kind, output_id = weakref.ref(self._recording), type(self), data[MIME_TYPE]["id"]

        def rewrite() -> None:
            if (recording := subject()) is not None:
                kind(recording, output_id)._publish(handle.update)

        self._recording.on_close(partial(_run_to_completion, rewrite))


def watch(recording: Recording, /, seen: str | None) -> Reply[Notice]:
    """Answers once the recording has grown or ended, or a job on it is done."""
    queued = recording.queued_count()
    sizes = len(recording.nodes), recording.dropped, len(recording.transfers), queued
    state = recording.state, sizes, _latest_job.get(recording)
    return changes.notice(state, seen, is_queued=queued > 0)


class Job(Generic[_Result]):
    """Slow work on a recording. It does not hold the recording, and so can be kept under it."""

    def __init__(self) -> None:
        self.is_started = False
        self.result: _Result | None = None
        self._error: str | None = None

    def run(self, work: Callable[[], _Result]) -> None:
        self.is_started = True
        try:
            self.result = _core.muted(work)
        except Exception as error:  # As text, since its traceback would hold the recording.
            self._error = f"{error_text(error)}."

    def start(self, recording: Recording, work: Callable[[], _Result]) -> None:
        """Runs it on a thread of its own, so that no click waits for it, and tells the views."""

        def run_and_tell() -> None:
            self.run(work)
            _latest_job[recording] = uuid.uuid4().hex
            _core.publish_change()

        self.is_started = True
        threading.Thread(target=run_and_tell, daemon=True).start()

    def outcome(self) -> _Result | None:
        """As `result`, which is None until it is done, but it raises if the work failed."""
        if self._error is not None:
            raise UnavailableError(self._error)
        return self.result


def _run_to_completion(work: Callable[[], None]) -> None:
    """Stop reaches only the main thread, so here it ends the wait and not the work."""
    worker = ThreadPoolExecutor(1)
    done = worker.submit(contextvars.copy_context().run, work)
    worker.shutdown(wait=False)
    done.result()
