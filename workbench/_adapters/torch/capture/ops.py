"""ATen ops as nodes. A dispatch mode sees each one, forward and backward, below autograd."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from workbench._adapters.torch.capture import kinds
from workbench._adapters.torch.capture.context import Context, Made
from workbench._adapters.torch.capture.values import Values
from workbench._adapters.torch.signatures import Signature, attribute, signature_of, tensors_in
from workbench._core import now_ns
from workbench._recording.rows import Reason, Role

_aten = torch.ops.aten
_DETACH, _FRESH, _ITEM = (
    x.default for x in (_aten.detach, _aten.lift_fresh, _aten._local_scalar_dense)
)
_COPIES = {"aten._to_copy": 0, "aten.to": 0, "aten.copy_": 1}  # With the position of the source.
_NUMBERS = (bool, int, float, complex)
_CONVERSIONS = {"float", "int", "bool", "complex"}


class Call:
    """One call of PyTorch's Python interface, which may run any number of ops."""

    __slots__ = "first", "function", "has_failed", "is_recorded", "scope"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.has_failed = function, False
        self.is_recorded: bool | None = None
        """None until its first op, since most calls only ask for a shape or the like."""
        self.first: int | None = None
        self.scope: int | None = None

    @property
    def name(self) -> str:
        """Such as "matmul" for `a @ b`, and "div" for `1 / a`."""
        function = self.function
        name: str = getattr(function, "__name__", type(function).__name__)
        if name in ("__get__", "__set__"):
            return str(getattr(function.__self__, "__name__", name))  # type: ignore[attr-defined]
        if not name.startswith("__"):
            return name.partition(".")[0].lstrip("_").lower()
        name = name.strip("_")
        return name[1:] if name[0] in "ri" and hasattr(Tensor, f"__{name[1:]}__") else name


class Ops:
    def __init__(self, context: Context, values: Values, locate: Callable[[], bool]) -> None:
        self._context, self._builder, self._values = context, context.builder, values
        self._locate = locate
        self.call: Call | None = None
        self.log: list[tuple[str, Made]] | None = None
        """If it is a list, each op is added to it."""

    def run(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        __tracebackhide__ = True
        signature, values = signature_of(op), self._values
        bound = signature.bind(args, kwargs)
        changed = signature.changed_in(bound) if signature.changed else []
        is_recorded = self.is_recorded()
        if op is _DETACH or op is _FRESH or op is _ITEM:
            return self._run_without_node(op, args[0], is_recorded)
        if is_recorded and self._builder.is_full:
            self._builder.count_dropped()
            is_recorded = False
        inputs, attrs = self._operands(signature, bound) if is_recorded else ([], {})
        written = changed if signature.writes_elements else []
        if signature.has_statistics:
            written = written + signature.statistics_in(bound)
        memories = [values.before_write(x) for x in written]

        start = now_ns()
        try:
            result = signature.call(*args, **kwargs)
        except Exception as error:
            if is_recorded:
                self.fail(signature.name, inputs, list(bound.values()), error, attrs)
            raise
        times = start, now_ns() - start

        results = [result] if type(result) is Tensor else list(tensors_in(result))
        results += [x for x in changed if not any(x is y for y in results)]
        writes = list(map(values.after_write, written, memories))
        if not (is_recorded and results):
            return result
        phase = self._context.phase
        if phase == "forward" and changed and self._is_update(changed[0]):
            self._context.phase = "update"
        role, is_initialised = self._role(bound.values()), not signature.leaves_uninitialised
        made = self.add_results(
            signature.name, inputs, results, attrs, *times, role, is_initialised
        )
        self._context.phase = phase
        if made is not None:
            for x, write in zip(written, writes, strict=True):
                values.credit_write(x, write, made)
            if signature.name in _COPIES:
                source = _COPIES[signature.name]
                self._copied(args[source], results[0], inputs[source], made.node, *times)
        return result

    def is_recorded(self) -> bool:
        """Whether the op at hand is the program's, and not one of our views'."""
        call = self.call
        if call is not None and call.is_recorded is not None:
            return call.is_recorded
        is_recorded = self._locate()
        if call is not None:
            call.is_recorded = is_recorded
        return is_recorded

    def add_whole_call(
        self, name: str, sources: Sequence[Tensor], run: Callable[[], Tensor], is_cut: bool = True
    ) -> Tensor:
        """One node, in place of whatever ops the call runs."""
        __tracebackhide__ = True
        assert self.call is not None
        if not self.is_recorded() or self._builder.is_full:
            return run()
        inputs, start = list(map(self._values.operand, sources)), now_ns()
        self.call.is_recorded = False
        try:
            result = run()
        finally:
            self.call.is_recorded = True
        times = start, now_ns() - start
        role = "computed" if is_cut else self._role(sources)
        made = self.add_results(name, inputs, [result], None, *times, role)
        self._values.entry_of(result).is_own_leaf = is_cut
        self._copied(sources[0], result, inputs[0], made and made.node, *times)
        return result

    def add_results(
        self,
        name: str,
        inputs: Sequence[int],
        results: Sequence[Tensor],
        attrs: Mapping[str, Any] | None = None,
        start: int = 0,
        duration: int = 0,
        role: Role = "computed",
        is_initialised: bool = True,
    ) -> Made | None:
        entries = [self._values.result(x, role, is_initialised) for x in results]
        outputs: list[Any] = [entry.value for entry in entries]
        self._join_call()
        device = kinds.device_of(results[0])
        made = self._context.add_node(name, inputs, outputs, device, attrs, start, duration)
        for entry in entries:
            entry.made_by(made)
        if made is not None and self.log is not None:
            self.log.append((name, made))
        if made is not None and self.call is not None and self.call.first is None:
            self.call.first = made.node
        return made

    def fail(
        self,
        name: str,
        inputs: Sequence[int],
        arguments: Sequence[object],
        error: Exception,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        device = next(map(kinds.device_of, tensors_in(arguments)), kinds.HOST)
        message = str(error).partition("\n")[0].encode(errors="backslashreplace").decode()
        self._join_call()
        self._context.add_node(
            name, inputs, [], device, attrs, error=message or type(error).__name__
        )
        if self.call is not None:
            self.call.has_failed = True

    def escape(self, x: Tensor, how: str) -> None:
        if self._context.phase == "forward" and not self._builder.is_full:
            self._builder.add_escape(self._values.operand(x), how, site=self._context.site)

    def _operands(
        self, signature: Signature, bound: Mapping[str, Any]
    ) -> tuple[list[int], dict[str, Any]]:
        values, inputs, attrs = self._values, list[int](), {}
        self._join_call()
        for name, argument in bound.items():
            if name in signature.results:
                continue
            if isinstance(argument, Tensor):
                inputs.append(values.operand(argument))
            elif type(argument) in _NUMBERS and name in signature.operands:
                inputs.append(values.number(argument))
            elif isinstance(argument, list | tuple) and (tensors := [*tensors_in(argument)]):
                inputs += map(values.operand, tensors)
            else:
                attrs[name] = attribute(argument)
        return inputs, attrs

    def _role(self, arguments: Iterable[object]) -> Role:
        if self._context.phase != "forward" or torch.is_grad_enabled():
            return "computed"
        is_cut = any(x.requires_grad for x in tensors_in(list(arguments)))
        return "detached" if is_cut else "computed"

    def _join_call(self) -> None:
        """At its second op, a call becomes a scope."""
        call, context = self.call, self._context
        if call is not None and call.first is not None and call.scope is None:
            call.scope = self._builder.add_scope(call.name, context.scope, context.site)
            context.scope = call.scope
            self._builder.move_to_scope(call.first, call.scope)

    def _is_update(self, changed: Tensor) -> bool:
        """As in `w -= step` under `no_grad`, or `w.data -= step`."""
        entry = self._values.find(changed)
        return entry is not None and entry.memory.is_parameter

    def _run_without_node(self, op: Any, x: Tensor, is_recorded: bool) -> Any:
        __tracebackhide__ = True
        start = now_ns()
        result = op(x)
        times = start, now_ns() - start
        if not is_recorded or self._builder.is_full:
            return result
        if op is _DETACH:
            self._values.alias(result, x)
        elif op is _FRESH:
            value = self._values.literal(result)
            self._transfer(kinds.HOST, kinds.device_of(x), x, "upload", value, None, *times)
        else:
            name = "item" if self.call is None else self.call.name
            if name != "format":
                self.escape(x, f"{name if name in _CONVERSIONS else 'item'}()")
            if not x.is_cpu:
                value = self._values.operand(x)
                self._transfer(kinds.device_of(x), kinds.HOST, x, "read", value, None, *times)
        return result

    def _copied(
        self, source: object, copy: Tensor, value: int, node: int | None, start: int, duration: int
    ) -> None:
        if isinstance(source, Tensor):
            reason: Reason = "gradient" if self._context.phase == "backward" else "requested"
            route = kinds.device_of(source), kinds.device_of(copy)
            self._transfer(*route, copy, reason, value, node, start, duration)

    def _transfer(
        self,
        source: str,
        destination: str,
        x: Tensor,
        reason: Reason,
        value: int | None,
        node: int | None,
        start: int,
        duration: int,
    ) -> None:
        if source != destination and value is not None:
            what = source, destination, x.numel() * x.itemsize, reason, start, duration
            self._builder.add_transfer(*what, value, node, None, value, site=self._context.site)
