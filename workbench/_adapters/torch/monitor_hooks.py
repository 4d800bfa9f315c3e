"""The process-wide hooks that open monitors share. They are in place only while there is one.

A module's own hooks would turn off `TransformerEncoderLayer`'s fast path, and would be copied and
pickled with it. The global ones are entered under a fixed key and not through a handle: a handle
leaves its `with_kwargs` flag behind, an interrupt can lose it, and each new key would make
`torch.compile` compile again.
"""

from functools import wraps
from typing import Any, Protocol, cast

import torch
from torch.nn.modules import module as modules

from workbench._adapters.torch.hook_warning import HookWarning
from workbench._base.typing import Decorated

_KEY = -0x6D6F6E  # PyTorch's own count up from zero.
_warning = HookWarning()


class Listener(Protocol):
    def on_call(self, module: torch.nn.Module, args: tuple[Any, ...]) -> None: ...
    def on_return(self, module: torch.nn.Module, kwargs: object, result: object) -> None: ...
    def on_loss_scale(self, scale: torch.Tensor) -> None: ...


_listeners: list[Listener] = []


def outside_compile(hook: Decorated) -> Decorated:
    """`torch.compile` would otherwise compile a hook that fires inside a compiled function."""
    return cast(Decorated, torch.compiler.disable(hook))


def add(listener: Listener, has_modules: bool) -> None:
    _listeners.append(listener)
    if not hasattr(torch.amp.GradScaler.scale, "_unwatched"):
        torch.amp.GradScaler.scale = _watched(torch.amp.GradScaler.scale)  # type: ignore[method-assign]
    if has_modules:
        for table, entry in _entries():
            table[_KEY] = entry
        _warning.hide()


def remove(listener: Listener) -> None:
    """It may be started again."""
    if listener in _listeners:
        _listeners.remove(listener)
    if _listeners:
        return
    for table, _ in _entries():
        table.pop(_KEY, None)
    scale = torch.amp.GradScaler.scale
    torch.amp.GradScaler.scale = getattr(scale, "_unwatched", scale)  # type: ignore[method-assign]
    _warning.show()


def _entries() -> list[tuple[dict[int, Any], object]]:
    return [
        (modules._global_forward_pre_hooks, _on_call),
        (modules._global_forward_hooks, _on_return),
        (getattr(modules, "_global_forward_hooks_with_kwargs", {}), True),
    ]


def _on_call(module: torch.nn.Module, args: tuple[Any, ...]) -> None:
    if not torch.compiler.is_compiling():  # Which adds nothing to the graph, and does not break it.
        _tell("on_call", module, args)


def _on_return(module: torch.nn.Module, args: tuple[Any, ...], *rest: Any) -> None:
    """The result comes last. Versions that can give the keyword arguments put them before it."""
    if not torch.compiler.is_compiling():
        _tell("on_return", module, rest[0] if len(rest) > 1 else None, rest[-1])


@outside_compile
def _tell(method: str, *args: object) -> None:
    if _is_plain_call():
        for listener in _listeners:
            getattr(listener, method)(*args)


def _is_plain_call() -> bool:
    """Not checkpointing's second run, nor one whose tensors are traced, batched or captured."""
    return not (
        torch._C._current_graph_task_id() >= 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
        or (torch.cuda._initialized and torch.cuda.is_current_stream_capturing())
    )


def _watched(scale: Any) -> Any:
    """A GradScaler has no hook, and nothing else tells its overflows from real ones."""

    @wraps(scale)
    def watched(scaler: torch.amp.GradScaler, outputs: Any) -> Any:
        scaled = scale(scaler, outputs)
        if scaler.is_enabled() and scaler._scale is not None:
            _tell("on_loss_scale", scaler._scale)
        return scaled

    watched._unwatched = scale  # type: ignore[attr-defined]
    return watched
