"""Tables of the methods that a view answers, and the two ways in which one view serves another's.

A handler takes its subject, such as a recording, by position only. Its other parameters are the
arguments of the request, so its signature is all that `make generate` needs to type the method.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

_Data_co = TypeVar("_Data_co", covariant=True)


class Reply(NamedTuple, Generic[_Data_co]):
    data: _Data_co
    buffers: Sequence[bytes] = ()


Handler = Callable[..., Reply[Any]]
Handlers = Mapping[str, Handler]


def bound(handlers: Handlers, *state: object) -> Handlers:
    """For one output, whose handlers take some `state` of its own before their subject."""
    return {method: partial(handler, *state) for method, handler in handlers.items()}


def forwarded(find: Callable[..., object], handlers: Handlers) -> Handlers:
    """The same methods, for a subject that `find` picks by some further arguments."""
    return {method: Forwarded(find, handler) for method, handler in handlers.items()}


@dataclass
class Forwarded:
    find: Callable[..., object]
    """If it has a `**` parameter, it sees the handler's arguments too."""
    handler: Handler

    def __call__(self, /, *subject: object, **args: object) -> Reply[Any]:
        spec = self._parameters
        own = {name: args.pop(name) for name in spec.args if name in args}
        return self.handler(self.find(*subject, **own, **(args if spec.varkw else {})), **args)

    @cached_property
    def _parameters(self) -> inspect.FullArgSpec:
        return inspect.getfullargspec(self.find)


@dataclass
class Embedded:
    """One method that carries every request of an embedded view, as `method` and `args`."""

    handlers: Handlers
    find: Callable[..., object] = lambda subject, /: subject
    """Gives that view's subject, from ours and the request's other arguments."""

    def __call__(
        self, /, *subject: object, method: str, args: Mapping[str, object], **own: object
    ) -> Reply[Any]:
        found = self.find(*subject, **own)
        return self.handlers[method](found, **args)
