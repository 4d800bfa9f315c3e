"""Our two modes, and their places on PyTorch's stacks of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

Handler = Callable[[Any, Sequence[Any], Mapping[str, Any]], Any]

_C: Any = torch._C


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


class Modes:
    """They come off in any order, and as often as asked, which a `with` block would not allow."""

    def __init__(self) -> None:
        self._ops, self._calls = _OpMode(), _CallMode()

    def open(self, on_op: Handler, on_call: Handler) -> None:
        self._ops.handler, self._calls.handler = on_op, on_call
        _C._push_on_torch_dispatch_stack(self._ops)
        self.resume_calls()

    def close(self) -> None:
        self._ops.handler = self._calls.handler = _plainly
        self.suspend_calls()
        pop = lambda: _C._pop_torch_dispatch_stack(None)  # noqa: E731
        modes = map(_C._get_dispatch_stack_at, range(_C._len_torch_dispatch_stack()))
        _remove(self._ops, list(modes), pop, _C._push_on_torch_dispatch_stack)

    def suspend_calls(self) -> bool:
        """False if they were suspended already."""
        return _remove(
            self._calls,
            _function_modes(),
            _C._pop_torch_function_stack,
            _C._push_on_torch_function_stack,
        )

    def resume_calls(self) -> None:
        if self._calls.handler is not _plainly and self._calls not in _function_modes():
            _C._push_on_torch_function_stack(self._calls)


def _function_modes() -> list[object]:
    return list(map(_C._get_function_stack_at, range(_C._len_torch_function_stack())))


def _remove(
    mode: object, stack: list[object], pop: Callable[[], object], push: Callable[[object], None]
) -> bool:
    if mode in stack:
        above = [pop() for _ in range(len(stack) - stack.index(mode))]
        for other in reversed(above[:-1]):
            push(other)
    return mode in stack
