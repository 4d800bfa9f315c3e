"""Tells live views of changes, so that an idle one asks for nothing.

A view sends `watch` with the version that it last saw, and the response is held back until there
is another. So each notice is asked for: they cannot pile up, a hidden view or a closed page gets at
most one, and a change between two requests is not lost.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from workbench import _core
from workbench._views.base import registry
from workbench._views.base.methods import Reply
from workbench._views.base.protocol import Json, UnchangedError
from workbench._views.base.schema import Notice

PAUSE_SECONDS = 0.1
MAX_HELD = 1024  # A page that is closed leaves its requests behind.

Send = Callable[[Reply[Json]], None]


class _Held(NamedTuple):
    request: Json
    send: Send


_lock = threading.Lock()
_held: deque[_Held] = deque()  # oldest first
_thread: threading.Thread | None = None


def notice(state: object, seen: str | None, *, is_queued: bool = False) -> Reply[Notice]:
    """The reply to `watch`. Whatever changes `state` must call `_core.publish_change` after.

    A device cannot do that, so while its work `is_queued` the kernel also looks at intervals.
    """
    if (version := str(state)) == seen:
        raise UnchangedError(is_queued)
    return Reply({"version": version})


def answer(request: Json, send: Send) -> None:
    """Sends the response to any request: at once, or for a `watch` when there is news."""
    try:
        send(registry.respond(request))
    except UnchangedError:
        _hold(_Held(request, send))


def _hold(held: _Held) -> None:
    global _thread
    with _lock:
        _held.append(held)
        if len(_held) > MAX_HELD:
            _refuse_oldest("Too many views are waiting for a change.")
        if _thread is None or not _thread.is_alive():
            _thread = threading.Thread(target=_serve, daemon=True)
            _thread.start()
    _core.publish_change()  # One may have come before the request was held.


def _refuse_oldest(why: str) -> None:
    held = _held.popleft()
    _send(held, Reply({"ticket": held.request.get("ticket"), "error": why}))


def _send(held: _Held, response: Reply[Json]) -> None:
    with suppress(Exception):  # Its transport may have closed since. The others must still be told.
        held.send(response)


def _serve() -> None:
    global _thread
    while True:
        with _lock:
            try:
                # Before looking, so that no change falls between the two.
                subscriber = _core.change_subscriber()
            except RuntimeError as error:  # The user's code has taken every subscription.
                while _held:
                    _refuse_oldest(str(error))
            is_queued = _send_news()
            if not _held:
                _thread = None
                return
        subscriber.wait(0 if is_queued else math.inf)
        subscriber.close()  # So that a busy loop publishes once for each pause, not for each op.
        time.sleep(PAUSE_SECONDS)


def _send_news() -> bool:
    """Returns whether any request that is still held waits for queued work."""
    is_queued = False
    for held in [_held.popleft() for _ in range(len(_held))]:
        try:
            _send(held, registry.respond(held.request))
        except UnchangedError as unchanged:
            _held.append(held)
            is_queued |= unchanged.is_queued
    return is_queued
