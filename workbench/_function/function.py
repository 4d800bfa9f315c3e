"""`function`, and the callable that it makes."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any, overload

import numpy as np

from workbench import _core, _display, random
from workbench._core import Tensor
from workbench._errors import blaming
from workbench._function import passes as _passes
from workbench._function.cache import Cache, Entry
from workbench._function.graph import Graph
from workbench._function.guards import describe, surviving
from workbench._function.history import History, Pass, Rerun
from workbench._function.reach import guards_for
from workbench._function.retracing import Retracing, named_leaves, positional_names
from workbench._function.specs import Signature, UnknownSize, abstracted
from workbench._function.tracing import record, trace_call
from workbench._scopes import scope
from workbench._typing import Tree
from workbench._variable import Variable

_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]


class Function:
    """A Python function that is traced once for each kind of call, and then runs as a graph."""

    __module__ = "workbench"

    def __init__(
        self,
        f: Callable[..., Any],
        *,
        signature: Sequence[Tree] | None = None,
        passes: _passes.Choice = None,
        cache_size: int = 32,
    ) -> None:
        with blaming("function"):
            if not callable(f):
                raise TypeError(f"needs a function, not {type(f).__name__}")
            if not isinstance(cache_size, int) or cache_size < 1:
                raise ValueError(f"cache_size must be a positive integer, not {cache_size!r}")
            self._signature = None if signature is None else Signature(signature)
            self._passes = _passes.chosen(passes)
        functools.update_wrapper(self, f, updated=())
        self._f, self._name = f, getattr(f, "__name__", type(f).__name__)
        self._cache, self._loose = Cache(cache_size), Cache(cache_size)
        self._retracing = Retracing(self._name)
        self._call_count = self._trace_count = 0

    @property
    def trace_count(self) -> int:
        """How many traces have been made of it."""
        return self._trace_count

    @property
    def passes(self) -> tuple[str, ...]:
        """The names of its passes, in the order they run."""
        return tuple(one.name for one in self._passes)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if _core.is_tracing():
            with scope(self._name):
                return self._f(*args, **kwargs)
        self._call_count += 1
        if self._signature is not None:
            args, kwargs = self._conformed(self._signature, args, kwargs)
        entry, inputs = self._entry_for(args, kwargs)
        return entry.outline.fill(entry.program.run(inputs, self._name), inputs)

    def graph(self, *args: Any, optimized: bool = True, **kwargs: Any) -> Graph:
        """The graph that these arguments would run, without running it.

        A `TensorSpec` may stand for any tensor, with `None` for the sizes or the shape to be left
        unknown. Without `optimized`, it is the graph as traced.
        """
        return Graph(self._history_of(self._entry_to_show(args, kwargs)), optimized)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __repr__(self) -> str:
        count = self._trace_count
        return f"<Function {self._name}, traced {count} time{'' if count == 1 else 's'}>"

    _repr_mimebundle_ = _display.mimebundle

    def _latest(self, *instance: object) -> History | None:
        """That of the trace which was used last."""
        entry = self._cache.latest(*instance)
        return None if entry is None else self._history_of(entry)

    def _history_of(self, entry: Entry) -> History:
        if entry.history is None:
            named = [*entry.statics, *((x.name, x.expected) for x in entry.guards.all)]
            constants = {name: x for name, x in named if type(x) is Tensor}
            ends = entry.program.traced, entry.program.optimized
            entry.history = Rerun(self._name, *ends, self._passes, entry.frozen, constants)
        return entry.history

    def _conformed(
        self, signature: Signature, args: _Args, kwargs: _Kwargs
    ) -> tuple[_Args, _Kwargs]:
        if len(args) < len(signature):
            for name in positional_names(self._f)[len(args) : len(signature)]:
                if name not in kwargs:
                    break
                args += (kwargs.pop(name),)
        with blaming(self._name):
            return signature.checked(args), kwargs

    def _entry_for(self, args: _Args, kwargs: _Kwargs) -> tuple[Entry, list[Any]]:
        key, inputs = _key_of(args, kwargs)
        entry = self._cache.find(key, inputs)
        if entry is None:
            entry = self._specialized(args, kwargs, inputs)
            if entry is None:
                entry = self._traced(args, kwargs, inputs, self._passes)
                leaves = named_leaves(self._f, args, kwargs)
                self._retracing.note(self._call_count, leaves, self._cache.objection(key, inputs))
            self._cache.add(key, entry)
        return entry, inputs

    def _entry_to_show(self, args: _Args, kwargs: _Kwargs) -> Entry:
        args, kwargs = abstracted(args), abstracted(kwargs)
        inputs = _key_of(args, kwargs)[1]
        if all(isinstance(x, float) or type(x.size) is int for x in inputs):
            self._call_count += 1
            if self._signature is not None:
                args, kwargs = self._conformed(self._signature, args, kwargs)
            return self._entry_for(args, kwargs)[0]
        return self._traced(args, kwargs, inputs, self._passes)

    def _traced(
        self, args: _Args, kwargs: _Kwargs, inputs: list[Any], passes: Sequence[Pass]
    ) -> Entry:
        leaves = named_leaves(self._f, args, kwargs)
        names = [name for name, leaf in leaves if _core.is_input(leaf)]
        statics = [(name, leaf) for name, leaf in leaves if not _core.is_input(leaf)]
        before = guards_for([(self._name, self._f), *statics])
        outer = _passes.current.set(self._passes)
        try:
            trace, outline, read = trace_call(self._f, (args, kwargs), inputs, names)
        except BaseException:
            for guard in before:
                guard.undid_leak()
            raise
        finally:
            _passes.current.reset(outer)
        with blaming(self._name):
            guards = surviving(before)
        self._trace_count += 1
        taken = [
            *statics,
            *((names[i], inputs[i]) for i in read),
            *((guard.name, guard.expected) for guard in guards.all if not guard.is_measure),
        ]
        return Entry(
            program=_passes.compiled(trace, passes),
            outline=outline,
            guards=guards,
            names=names,
            floats={i: inputs[i].hex() for i in read},
            frozen={name: describe(value) for name, value in taken if _is_data(value)},
            statics=statics,
        )

    def _specialized(self, args: _Args, kwargs: _Kwargs, inputs: list[Any]) -> Entry | None:
        """An entry for these shapes from the one trace that serves the whole signature.

        None if there can be no such trace, because the function needs the sizes themselves.
        """
        if self._signature is None:
            return None
        loose_args = self._signature.loosened(args)
        key, loose_inputs = _key_of(loose_args, kwargs)
        tensors = [_core.value_id(x) for x in inputs if type(x) is Tensor]
        if len(set(tensors)) < len(tensors):  # That trace takes its arguments to be distinct.
            return None
        try:
            loose = self._loose.find(key, loose_inputs)
            if loose is None:
                loose = self._traced(loose_args, kwargs, loose_inputs, ())
                self._loose.add(key, loose)
            if any(type(leaf) is UnknownSize for leaf in loose.outline.leaves):
                return None
            traced = loose.program.traced
            trace = record(lambda x: (_core.replay(traced, x), None), inputs, loose.names)[0]
        except Exception:
            return None  # If the fault is the function's own, tracing it again raises it.
        return replace(loose, program=_passes.compiled(trace, self._passes))


class _Method:
    """A `Function` that was defined in a class, as an instance has it."""

    def __init__(self, function: Function, instance: object) -> None:
        self._function, self.__wrapped__ = function, MethodType(function._f, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(self.__wrapped__.__self__, *args, **kwargs)

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        return self._function.graph(self.__wrapped__.__self__, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __repr__(self) -> str:
        return repr(self._function)

    _repr_mimebundle_ = _display.mimebundle

    def _latest(self) -> History | None:
        return self._function._latest(self.__wrapped__.__self__)


AnyFunction = Function | _Method


@overload
def function(
    f: Callable[..., Any],
    *,
    signature: Sequence[Tree] | None = None,
    passes: _passes.Choice = None,
    cache_size: int = 32,
) -> Function: ...
@overload
def function(
    *,
    signature: Sequence[Tree] | None = None,
    passes: _passes.Choice = None,
    cache_size: int = 32,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    f: Callable[..., Any] | None = None,
    *,
    signature: Sequence[Tree] | None = None,
    passes: _passes.Choice = None,
    cache_size: int = 32,
) -> Any:
    """Makes `f` run as an optimised graph. It serves as a decorator, with or without arguments.

    Its Python runs once for each kind of call: tensors count by shape, dtype and device, floats not
    at all, and other arguments by value. The latest `cache_size` traces are kept. `signature` has
    a `TensorSpec` or None for each of the first arguments. `passes` lists the passes to run, or
    switches some, as in `{"fuse": False}`.
    """
    make = functools.partial(Function, signature=signature, passes=passes, cache_size=cache_size)
    return make if f is None else make(f)


def _key_of(args: _Args, kwargs: _Kwargs) -> tuple[Hashable, list[Any]]:
    return _core.signature_of(args, kwargs, random._stream.get())


def _is_data(value: object) -> bool:
    kinds = int | float | complex | Tensor | np.ndarray | np.generic
    return isinstance(value, kinds) and not isinstance(value, Variable)
