"""The outputs that this kernel can answer for, without keeping what they show alive."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from workbench import _core
from workbench.views.protocol import Json, Reply, UnavailableError

MOST_OUTPUTS = 1024


class _Output(NamedTuple):
    subject: Callable[[], Any]
    handlers: Mapping[str, Callable[..., Reply]]


# Requests arrive on a subshell's thread while cells register outputs on the main one.
_lock = threading.Lock()
_outputs: OrderedDict[str, _Output] = OrderedDict()  # least recently used first
_services: dict[str, Mapping[str, Callable[..., Reply]]] = {}


def register(subject: Callable[[], Any], handlers: Mapping[str, Callable[..., Reply]]) -> str:
    """Returns the id under which requests reach `handlers[method](subject(), **args)`.

    `subject` is a weak reference. The id is random, so an output saved by another kernel
    never finds an object of this one.
    """
    output_id = uuid.uuid4().hex
    with _lock:
        for dead in [key for key, output in _outputs.items() if output.subject() is None]:
            del _outputs[dead]
        _outputs[output_id] = _Output(subject, handlers)
        if len(_outputs) > MOST_OUTPUTS:
            _outputs.popitem(last=False)
    return output_id


def serve(name: str, handlers: Mapping[str, Callable[..., Reply]]) -> None:
    """Answers under a fixed name, for what concerns the whole kernel and no one output."""
    _services[name] = handlers


def respond(request: Json) -> Reply:
    """The response to a request from any transport. A failure is a response too."""
    ticket = request.get("ticket")
    try:
        result, buffers = _core.unobserved(lambda: _handle(request))
    except UnavailableError as error:
        return Reply({"ticket": ticket, "error": str(error)})
    except Exception as error:
        return Reply({"ticket": ticket, "error": f"{type(error).__name__}: {error}."})
    return Reply({"ticket": ticket, "result": result}, buffers)


def _handle(request: Json) -> Reply:
    if (service := _services.get(request["view"])) is not None:
        return service[request["method"]](**request["args"])
    with _lock:
        output = _outputs.get(request["view"])
        if output is not None:
            _outputs.move_to_end(request["view"])
    if output is None or (subject := output.subject()) is None:
        raise UnavailableError("The kernel no longer holds what this output shows.")
    return output.handlers[request["method"]](subject, **request["args"])
