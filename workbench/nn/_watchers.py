"""Who is told of every module call. They are kept apart from any module's own state."""

from collections.abc import Callable
from typing import Any, Protocol


class Watcher(Protocol):
    def on_call(self, module: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None: ...

    def on_return(self, module: object, result: object) -> None:
        """The result is None if the call raised."""


active: list[Watcher] = []


def watched(
    module: object, args: tuple[Any, ...], kwargs: dict[str, Any], call: Callable[[], Any]
) -> Any:
    watchers, result = active.copy(), None
    for watcher in watchers:
        watcher.on_call(module, args, kwargs)
    try:
        result = call()
    finally:
        for watcher in watchers:
            watcher.on_return(module, result)
    return result
