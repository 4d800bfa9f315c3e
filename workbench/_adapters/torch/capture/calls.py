"""Calls of PyTorch's Python interface, for what the ops beneath them do not tell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from workbench._adapters.torch.capture import kinds, sensitive
from workbench._adapters.torch.capture.backward import Backward
from workbench._adapters.torch.capture.call import Call
from workbench._adapters.torch.capture.conditional import COND, cond
from workbench._adapters.torch.capture.ops import Ops
from workbench._adapters.torch.capture.values import Values
from workbench._adapters.torch.signatures import tensors_in

Run = Callable[[], Any]
Arguments = Sequence[Any]
Keywords = Mapping[str, Any]

_C: Any = torch._C
_Base = _C.TensorBase


class Calls:
    def __init__(self, ops: Ops, values: Values, backward: Backward) -> None:
        self._ops, self._values, self._backward = ops, values, backward

    def run(self, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        __tracebackhide__ = True
        ops = self._ops
        outer, ops.call = ops.call, (call := Call(function))
        try:
            if (handler := _HANDLERS.get(function)) is None:
                return (cond if function is COND else function)(*args, **kwargs)
            # A tensor subclass should see the user's call, and none of ours.
            run = partial(_as_called, _C._get_torch_function_state(), function, args, kwargs)
            with torch._C.DisableTorchFunction():
                return handler(self, run, args, kwargs)
        except Exception as error:
            # A check above the ops failed. Python also raises to find that an attribute is absent.
            if not call.has_failed and not isinstance(error, AttributeError):
                with torch._C.DisableTorchFunction():
                    self._fail(call, list(tensors_in([*args, *kwargs.values()])), error)
            raise
        finally:
            ops.call = outer

    def _fail(self, call: Call, tensors: list[Tensor], error: Exception) -> None:
        if self._ops.is_recorded():
            inputs = list(map(self._values.operand, tensors))
            self._ops.fail(f"torch.{call.name}", inputs, tensors, error)

    def _cut(self, run: Run, args: Arguments, kwargs: Keywords, *, name: str) -> Any:
        __tracebackhide__ = True
        x = _first(args, kwargs)
        is_cut = (
            isinstance(x, Tensor) and x.requires_grad and kinds.is_unwrapped(x) and not is_lazy(x)
        )
        return self._ops.add_whole_call(name, [x], run) if is_cut else run()

    def _rebuild(
        self, run: Run, args: Arguments, kwargs: Keywords, *, at: int, copies: bool
    ) -> Any:
        """`torch.tensor` of a tensor or of a list of them, whose history it drops."""
        __tracebackhide__ = True
        data = args[at] if len(args) > at else kwargs.get("data")
        sources = list(_tensors_among(data)) if copies or not isinstance(data, Tensor) else []
        return self._ops.add_whole_call("torch.tensor", sources, run) if sources else run()

    def _keep_route(self, run: Run, args: Arguments, kwargs: Keywords, *, function: Any) -> Any:
        __tracebackhide__ = True
        if not sensitive.is_sensitive_call(function, args, kwargs):
            return run()

        def unseen() -> Any:
            with torch._C._DisableTorchDispatch():
                return run()

        sources = list(tensors_in([*args, *kwargs.values()]))
        return self._ops.add_whole_call(f"aten.{function.__name__}", sources, unseen, is_cut=False)

    def _assign(self, run: Run, args: Arguments, kwargs: Keywords) -> None:
        """The tensor takes its new value on this line, and not where it is next used."""
        __tracebackhide__ = True
        run()
        if self._ops.is_recorded():
            self._values.catch_up(args[0])

    def _share(self, run: Run, args: Arguments, kwargs: Keywords, *, how: str | None) -> Any:
        """Its memory goes to NumPy or the like, which can write to it unseen."""
        __tracebackhide__ = True
        result = self._escape(run, args, kwargs, how=how) if how else run()
        self._values.expose(args[0])
        return result

    def _escape(self, run: Run, args: Arguments, kwargs: Keywords, *, how: str) -> Any:
        __tracebackhide__ = True
        result = run()
        if self._ops.is_recorded():
            self._ops.escape(args[0], how)
        return result

    def _repoint(self, run: Run, args: Arguments, kwargs: Keywords) -> None:
        __tracebackhide__ = True
        is_same = kinds.is_same_data(*args)  # As in the second half of `w.data -= step`.
        run()
        if not is_same:
            self._values.repoint(args[0])

    def _read_gradient(self, run: Run, args: Arguments, kwargs: Keywords) -> Any:
        __tracebackhide__ = True
        if (gradient := run()) is None:
            self._backward.sources.note_missing(args[0])
        return gradient

    def _differentiate(self, run: Run, args: Arguments, kwargs: Keywords, *, returns: bool) -> Any:
        __tracebackhide__ = True
        call = self._ops.call
        assert call is not None
        if not self._ops.is_recorded():
            return run()
        # PyTorch hands a mode the targets by position, and `grad`'s sources after them.
        sources = args[1] if returns else kwargs.get("inputs")
        keeps_graph = bool(kwargs.get("retain_graph") or kwargs.get("create_graph"))
        gradients_in = partial(_of_tensors, args[1]) if returns else None
        sources = None if sources is None else _listed(sources)
        targets = _listed(args[0])
        # That there is no graph is no op's failure, and `explain` says why there is none.
        call.has_failed = not all(x.requires_grad for x in targets + (sources or []))
        self._ops.call = None
        try:
            return self._backward.run(run, targets, sources, gradients_in, keeps_graph)
        finally:
            self._ops.call, call.is_recorded = call, None


def _as_called(state: Any, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    __tracebackhide__ = True
    with torch._C.DisableTorchFunction():  # Which puts the state back, however the call ends.
        _C._set_torch_function_state(state)
        return function(*args, **kwargs)


def _first(args: Arguments, kwargs: Keywords) -> Any:
    return args[0] if args else kwargs.get("input")


def _listed(tensors: Any) -> list[Tensor]:
    return list(tensors_in(list(tensors.values()) if isinstance(tensors, dict) else tensors))


def _of_tensors(sources: Arguments, gradients: Arguments) -> list[Tensor | None]:
    """A source may be an edge of autograd's graph, which has no value."""
    return [y for x, y in zip(sources, gradients, strict=True) if isinstance(x, Tensor)]


def _tensors_among(data: object) -> Iterator[Tensor]:
    """Quick for a long list of numbers."""
    if isinstance(data, Tensor):
        yield data
    elif isinstance(data, list | tuple) and not {*map(type, data)} <= {float, int, bool}:
        for item in data:
            yield from _tensors_among(item)


_HANDLERS: dict[object, Callable[..., Any]] = {
    Tensor.detach: partial(Calls._cut, name="aten.detach"),
    Tensor.detach_: partial(Calls._cut, name="aten.detach"),
    torch.detach: partial(Calls._cut, name="aten.detach"),
    _Base.data.__get__: partial(Calls._cut, name="torch.data"),
    _Base.data.__set__: Calls._repoint,
    _Base.grad.__get__: Calls._read_gradient,
    torch.tensor: partial(Calls._rebuild, at=0, copies=True),
    torch.as_tensor: partial(Calls._rebuild, at=0, copies=False),
    Tensor.new_tensor: partial(Calls._rebuild, at=1, copies=True),
    **{x: partial(Calls._keep_route, function=x) for x in (*sensitive.SPECTRA, *sensitive.NORMS)},
    Tensor.__setitem__: Calls._assign,
    Tensor.tolist: partial(Calls._escape, how="tolist()"),
    Tensor.numpy: partial(Calls._share, how="numpy()"),
    Tensor.__array__: partial(Calls._share, how="numpy()"),
    Tensor.__dlpack__: partial(Calls._share, how=None),
    Tensor.data_ptr: partial(Calls._share, how=None),
    Tensor.untyped_storage: partial(Calls._share, how=None),
    Tensor.storage: partial(Calls._share, how=None),
    Tensor.backward: partial(Calls._differentiate, returns=False),
    torch.autograd.backward: partial(Calls._differentiate, returns=False),
    torch.autograd.grad: partial(Calls._differentiate, returns=True),
}
