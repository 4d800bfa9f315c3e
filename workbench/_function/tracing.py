"""Runs a function on symbols, and finds out whether its trace can serve a later call."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import Tree
from workbench._core import Tensor
from workbench._function.arguments import Call, StandIns, Updates
from workbench._function.guards import Guard, Guards, replaced
from workbench._function.history import Pass
from workbench._function.outline import Outline, doubt_about
from workbench._function.reach import guards_for

_Result = TypeVar("_Result")

current: ContextVar["Tracing | None"] = ContextVar("tracing", default=None)


def record(
    work: Callable[[list[Tensor]], tuple[Sequence[Tensor], _Result]],
    inputs: Sequence[Tensor | float],
    names: Sequence[str] | None = None,
    *,
    is_body: bool = False,
) -> tuple[_core.Trace, _Result]:
    """Traces `work`, which takes a symbol for each input, and gives the outputs and one more."""
    tracer = _core.Tracer(is_body)
    made: list[Any] = []

    def run() -> None:
        labels: Sequence[str | None] = names or [None] * len(inputs)
        symbols = [tracer.add_input(x, name, False) for x, name in zip(inputs, labels, strict=True)]
        outputs, rest = work(symbols)
        _raise_caught_refusal(tracer)
        made.extend([[_core.read(output) for output in outputs], rest])

    try:
        tracer.run(run)
        if tracing := current.get():
            tracing.note_reads(tracer)
        return tracer.finish(made[0], False), made[1]
    finally:
        tracer.close()


def _raise_caught_refusal(tracer: _core.Tracer) -> None:
    """Eager mode would not have raised it, so the function went a way that it would not go."""
    if refusal := tracer.refusal():
        raise TypeError(refusal)


class Tracing:
    """One run of a function's Python.

    If `doubt` is None afterwards, `trace` and `outline` serve every call for which the guards hold.
    Otherwise the trace serves this call alone, which `complete` finishes.
    """

    trace: _core.Trace
    outline: Outline
    stand_ins: StandIns
    updated: list[int]  # The inputs that it wrote to. Their new values follow the results.
    written: list[Guard]  # Those over what else it changed.

    def __init__(self, name: str, call: Call, guards: Guards, *, is_performed: bool) -> None:
        self.call, self.guards = call, guards
        self.is_performed = is_performed  # Whether the ops are to be run, and not only looked at.
        self.doubt = guards.doubt
        self.error: Exception | None = None  # Raised by the function, once its ops so far have run.
        self._name, self._tracer = name, _core.Tracer(False)
        self._result: Tree = None
        self._outputs: list[Tensor] = []
        # As they are now, since the function may write to the caller's own handles.
        self.inputs: list[Any] = [
            x if isinstance(x, float) else _core.same_value(x) for x in call.inputs
        ]
        self._tracer.allow_writes()
        if is_performed:
            self._tracer.allow_previews()

    def run(self, passes: Sequence[Pass]) -> None:
        self.passes = passes  # For the bodies of `cond` and `while_loop` inside the function.
        outer = current.set(self)
        try:
            _core.compiling("trace", self._name, self._make_trace)
        finally:
            current.reset(outer)
            self._tracer.close()

    def note_doubt(self, reason: str | None) -> None:
        self.doubt = self.doubt or reason

    def note_reads(self, tracer: _core.Tracer) -> None:
        if what := tracer.volatile_read():
            self.note_doubt(f"Python reads {what}")

    def floats_read(self) -> list[int]:
        """The positions of the inputs whose values the trace depends on."""
        return sorted({*self._tracer.numbers_read(), *self.stand_ins.floats_read})

    def complete(self, run: Callable[[], list[Tensor]]) -> Tree:
        """Runs the ops, and puts real values wherever the function left its stand-ins."""
        with blaming(self._name):
            updates = Updates(self.call, self.updated, self.guards)
        outputs = run()
        self._tracer.resolve_escaped(self.inputs, outputs)
        updates.apply(outputs[: len(self._outputs)])
        self.stand_ins.write_back()
        for guard in self.written:
            guard.replace_within(self.stand_ins.original, self.guards.reached)
        if self.error is not None:
            raise self.error
        return replaced(self._result, self.stand_ins.original, set(self.guards.reached))

    def remove_traced_values(self) -> None:
        """For when the ops will not be run, or have failed."""
        self.guards.remove_traced_values()
        for x, before in zip(self.call.inputs, self.inputs, strict=True):
            if _core.is_symbolic(x):
                _core.rebind(x, before)

    def guards_for_next_call(self) -> Guards | None:
        """Once it is complete. None if they are better found anew."""
        if self.written and self.doubt:
            return self.guards.renewed(self.doubt, guards_for)
        return None if self.guards.is_renewed else self.guards

    def _make_trace(self) -> None:
        self._tracer.run(self._call)
        self.note_reads(self._tracer)
        self.written = self.guards.written()
        if self.written:
            self.note_doubt(f"it changes {self.written[0].name}")
        self.trace = self._tracer.finish(self._outputs, self.doubt is not None)

    def _call(self) -> None:
        self.stand_ins = stand_ins = StandIns(self._tracer, self.call, self.guards)
        try:
            self._result = self.call.function(*stand_ins.args, **stand_ins.kwargs)
            _raise_caught_refusal(self._tracer)
        except Exception as error:
            if not self.is_performed:
                raise
            self.error = error
            self.note_doubt("it raises an error")
        stand_ins.arithmetic.is_over = True
        self.updated = stand_ins.updated()
        self.outline, outputs = Outline.of(self._result, stand_ins, self.guards)
        self._outputs = list(
            map(_core.read, [*outputs, *(stand_ins.inputs[i] for i in self.updated)])
        )
        if (changed := stand_ins.changed_container()) is not None:
            self.note_doubt(f"it changes a {type(changed).__name__} among its arguments")
        self.note_doubt(doubt_about(self._result, stand_ins, self.guards))
