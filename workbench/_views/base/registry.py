"""The outputs that this kernel can answer for. Only `retention` keeps what they show alive."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from workbench import _core
from workbench._base.weak import WeakKeys
from workbench._views.base import retention
from workbench._views.base.methods import Handler, Handlers, Reply
from workbench._views.base.protocol import (
    Json,
    UnavailableError,
    UnchangedError,
    encoded_size,
    error_text,
)

MAX_OUTPUTS = 1024
MAX_REQUEST_BYTES = 2**20


class _Output(NamedTuple):
    subject: Callable[[], Any]
    handlers: Handlers


# Requests arrive on a subshell's thread while cells register outputs on the main one.
_lock = threading.Lock()
_outputs: OrderedDict[str, _Output] = OrderedDict()  # least recently used first

services: dict[str, Handlers] = {}
"""Each answers under a fixed name, for what concerns the whole kernel and no one output."""
common_handlers: dict[str, Handler] = {}
"""They need no subject, and so answer even for an output that has no id or is gone."""
open_widgets: WeakKeys[object, object] = WeakKeys()
"""What each of our widgets shows. ipywidgets keeps it until it is closed, with no variable."""


def register(
    subject: Callable[[], Any],
    handlers: Handlers,
    output_id: str | None = None,
) -> str:
    """Returns the id under which requests reach `handlers[method](subject(), **args)`.

    `subject` is a weak reference. The id is random, so an output saved by another kernel
    never finds an object of this one. An output that is rewritten gives the id that it has.
    """
    output_id = output_id or uuid.uuid4().hex
    with _lock:
        unheld = [key for key in _outputs if not retention.is_held(key)]
        for dead in [key for key in unheld if _outputs[key].subject() is None]:
            del _outputs[dead]
        _outputs[output_id] = _Output(subject, handlers)
        _outputs.move_to_end(output_id)
        if len(_outputs) > MAX_OUTPUTS:
            retention.release(_outputs.popitem(last=False)[0])
    return output_id


def respond(request: Any) -> Reply[Json]:
    """The response to a request from any transport. A failure is a response too."""
    ticket = request.get("ticket") if isinstance(request, dict) else None
    try:
        result, buffers = _core.muted(lambda: _handle(request))
    except UnchangedError:
        raise
    except UnavailableError as error:
        return Reply({"ticket": ticket, "error": str(error)})
    except Exception as error:
        return Reply({"ticket": ticket, "error": f"{error_text(error)}."})
    return Reply({"ticket": ticket, "result": result}, buffers)


def _handle(request: Any) -> Reply[object]:
    view, method, args = _fields(request)
    if (handler := common_handlers.get(method)) is not None:
        return handler(**args)
    if (service := services.get(view)) is not None:
        return _handler(service, method)(**args)
    with _lock:
        output = _outputs.get(view)
        if output is not None:
            _outputs.move_to_end(view)
    retention.touch(view)
    if output is None or (subject := output.subject()) is None:
        raise UnavailableError("The kernel no longer holds what this output shows.")
    return _handler(output.handlers, method)(subject, **args)


def _fields(request: Any) -> tuple[str, str, Json]:
    match request:
        case {"method": str(method), "args": dict(args)}:
            if (size := encoded_size(args)) > MAX_REQUEST_BYTES:
                raise UnavailableError(
                    f"A request may have {MAX_REQUEST_BYTES:,} bytes, and this one has {size:,}."
                )
            return str(request.get("view")), method, args
    raise UnavailableError("A request needs a method and an object of args.")


def _handler(handlers: Handlers, method: str) -> Handler:
    if method not in handlers:
        raise UnavailableError(f"This view has no method {method[:80]!r}.")
    return handlers[method]
