"""Our two modes, and their places on PyTorch's stacks of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

Handler = Callable[[Any, Sequence[Any], Mapping[str, Any]], Any]

_C: Any = torch._C


class _Stack(NamedTuple):
    length: Callable[[], int]
    at: Callable[[int], object]
    push: Callable[[object], None]
    pop: Callable[[], object]


_OP_STACK = _Stack(
    _C._len_torch_dispatch_stack,
    _C._get_dispatch_stack_at,
    _C._push_on_torch_dispatch_stack,
    partial(_C._pop_torch_dispatch_stack, None),
)
_CALL_STACK = _Stack(
    _C._len_torch_function_stack,
    _C._get_function_stack_at,
    _C._push_on_torch_function_stack,
    _C._pop_torch_function_stack,
)


def _plainly(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return function(*args, **kwargs)


class _OpMode(TorchDispatchMode):
    supports_higher_order_operators = True
    handler: Handler = staticmethod(_plainly)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Which would import it, for a second or two, and wrap each op."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        with _C.DisableTorchFunction():
            return self.handler(func, args, kwargs or {})


class _CallMode(TorchFunctionMode):
    handler: Handler = staticmethod(_plainly)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        return self.handler(func, args, kwargs or {})


class Switch:
    """Turns a mode on and off in any order, and as often as asked, which `with` would not allow."""

    def __init__(self, mode: _OpMode | _CallMode, stack: _Stack) -> None:
        self.mode, self._stack = mode, stack

    def on(self) -> None:
        if self.mode.handler is not _plainly and self.mode not in self._modes():
            self._stack.push(self.mode)

    def off(self) -> bool:
        """False if it was off already."""
        if self.mode not in (modes := self._modes()):
            return False
        above = [self._stack.pop() for _ in modes[modes.index(self.mode) :]]
        for other in reversed(above[:-1]):
            self._stack.push(other)
        return True

    def _modes(self) -> list[object]:
        return list(map(self._stack.at, range(self._stack.length())))


class Modes:
    def __init__(self) -> None:
        self.ops = Switch(_OpMode(), _OP_STACK)  # type: ignore[no-untyped-call]
        self.calls = Switch(_CallMode(), _CALL_STACK)

    def open(self, on_op: Handler, on_call: Handler) -> None:
        for switch, handler in [(self.ops, on_op), (self.calls, on_call)]:
            switch.mode.handler = handler
            switch.on()

    def close(self) -> None:
        for switch in (self.calls, self.ops):
            switch.mode.handler = _plainly
            switch.off()
