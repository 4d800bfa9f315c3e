"""`register_op`: an op whose kernel is a NumPy function."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench import _core
from workbench._base.errors import native_text
from workbench._base.typing import DTypeLike
from workbench._core import Tensor
from workbench._tensor import op_table
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.dtypes import result_type
from workbench._tensor.array.manipulation import broadcast_shapes
from workbench._tensor.user_rules import checked, run_rule

_Rule = Callable[..., Any]
_Attributes = dict[str, Any]
_Maybe = list[Tensor | None]


class TensorSpec(NamedTuple):
    """The shape and dtype of a tensor, without its elements.

    In the signature of a `function`, None leaves a size or the whole shape unknown.
    """

    shape: Any
    dtype: DTypeLike


def register_op(
    name: str,
    forward: Callable[..., Any],
    *,
    shape: _Rule | None = None,
    gradient: _Rule | None = None,
    tangent: _Rule | None = None,
    formula: str = "",
) -> _core.Op:
    """Make an op of `forward`, a function from NumPy arrays to an array or a tuple of them.

    Its positional parameters without a default are the operands. The others are attributes, which
    every rule also gets, by name.

    `shape(*specs)` takes a `TensorSpec` per operand, and gives the result's shape, its
    `TensorSpec`, or a list of those. By default the operands broadcast and their dtypes promote.

    `gradient(g, y, *operands)` takes the gradient of the result `y`, and gives one gradient per
    operand, or None for one that has none. With several results `g` and `y` are tuples, and `g`
    holds None where no gradient arrived. Written with tensor ops, it serves every order and forward
    mode too; otherwise give `tangent(tangents, y, *operands)` for that mode. An op with no slope
    says so with a rule that returns None; a derivative that reaches one with no rule is an error.

    Registering a name again replaces the op.
    """
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"register_op: the name must be an identifier, not {name!r}")
    if name in _core.ops or name in op_table.STEPS:
        raise ValueError(f"register_op: {name!r} is a built-in op; choose another name")
    native_text(formula, "register_op: the formula")
    return define(name, forward, shape=shape, gradient=gradient, tangent=tangent, formula=formula)


def define(name: str, forward: _Rule, *, formula: str = "", **rules: _Rule | None) -> _core.Op:
    """`register_op` for our own ops, whose dotted names no user's op can replace."""
    op = _core.define_op(_Definition(name, forward, formula, **rules))
    op_table.registered[name] = op
    return op


@dataclass(eq=False)
class _Definition:
    """What the native op reads and calls. It checks all that the user's functions return."""

    name: str
    forward: Callable[..., Any]
    formula: str
    shape: _Rule | None = None
    gradient: _Rule | None = None
    tangent: _Rule | None = None

    def __post_init__(self) -> None:
        for role in ("forward", "shape", "gradient", "tangent"):
            rule = getattr(self, role)
            if not callable(rule) and (rule is not None or role == "forward"):
                kind = type(rule).__name__
                raise TypeError(f"register_op: {role} must be a function, not {kind}")
        self.has_gradient, self.has_tangent = self.gradient is not None, self.tangent is not None
        if self.has_tangent and not self.has_gradient:
            raise TypeError("register_op: an op with a tangent needs a gradient too")
        self.doc = inspect.getdoc(self.forward) or ""
        self.operands, self.attributes, self.defaults = _parameters(self.forward)

    def infer(self, types: list[Any], attributes: _Attributes) -> list[TensorSpec]:
        specs = [TensorSpec(*given) for given in types]
        common = result_type(*(spec.dtype for spec in specs))
        if self.shape is None:
            try:
                return [TensorSpec(broadcast_shapes(*(spec.shape for spec in specs)), common)]
            except ValueError:
                shapes = " with ".join(str(spec.shape) for spec in specs)
                raise ValueError(f"{self.name}: cannot broadcast {shapes}") from None
        found = self._call(self.shape, *specs, **attributes)
        several = isinstance(found, list | tuple) and any(
            isinstance(x, list | tuple) for x in found
        )
        results = found if several and not isinstance(found, TensorSpec) else [found]
        results = [x if isinstance(x, TensorSpec) else TensorSpec(x, common) for x in results]
        for shape, _ in results:
            if not isinstance(shape, list | tuple) or not all(
                isinstance(n, int | np.integer) for n in shape
            ):
                raise TypeError(
                    f"{self.name}: its shape rule must give a tuple of sizes, a TensorSpec or a "
                    f"list of those, not {found!r}"
                )
        return results

    def run(self, inputs: list[Tensor], types: list[Any], attributes: _Attributes) -> list[Tensor]:
        # NumPy's LAPACK wrappers walk the other axes of an empty matrix, however long they are.
        if self.name.startswith("linalg.") and all(0 in shape for shape, _ in types):
            return [asarray(np.empty(shape), dtype) for shape, dtype in types]
        found = self._call(self.forward, *(x.numpy() for x in inputs), **attributes)
        arrays = [np.asarray(x) for x in (found if isinstance(found, tuple) else [found])]
        if len(arrays) != len(types):
            raise ValueError(
                f"{self.name}: it gave {len(arrays)} results, but its shape rule says {len(types)}"
            )
        for array, (shape, dtype) in zip(arrays, types, strict=True):
            kind = "f" if array.dtype.name == "bfloat16" else array.dtype.kind
            if array.shape != shape or kind not in _FITS[dtype._kind]:
                raise ValueError(
                    f"{self.name}: it gave {array.dtype} {array.shape}, but its shape rule says "
                    f"{dtype} {shape}"
                )
        return [asarray(array, dtype) for array, (_, dtype) in zip(arrays, types, strict=True)]

    def pull_back(
        self, seeds: _Maybe, outputs: list[Tensor], inputs: list[Tensor], attributes: _Attributes
    ) -> _Maybe:
        owners = dict(zip(self.operands, inputs, strict=True))
        broadcast = outputs[0].shape if self.shape is None else None

        def rule() -> _Maybe:
            assert self.gradient is not None
            found = self._call(self.gradient, _bare(seeds), _bare(outputs), *inputs, **attributes)
            if found is None:
                return [None] * len(owners)
            return checked(self.name, "gradient", found, owners, broadcast)

        return run_rule(self.name, rule)[0]

    def push_forward(
        self, tangents: _Maybe, outputs: list[Tensor], inputs: list[Tensor], attributes: _Attributes
    ) -> _Maybe:
        def rule() -> _Maybe:
            assert self.tangent is not None
            found = self._call(self.tangent, _bare(tangents), _bare(outputs), *inputs, **attributes)
            owners = {f"result {i}": y for i, y in enumerate(outputs)}
            return checked(self.name, "tangent", found, owners)

        return run_rule(self.name, rule)[0]

    def why_no_gradient(self) -> str:
        return (
            f"a derivative has reached {self.name}, which was registered without a rule. Give "
            "register_op a `gradient`, which may be `lambda *_, **__: None` for an op with no "
            "slope, or wrap the call in wb.stop_gradient"
        )

    def _call(self, function: _Rule, /, *args: Any, **attributes: Any) -> Any:
        try:
            return function(*args, **attributes)
        except Exception as error:
            error.add_note(f"It was raised inside the op {self.name}.")
            raise


# The kinds of NumPy result that a dtype of each kind can stand for.
_FITS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def _parameters(forward: Callable[..., Any]) -> tuple[list[str], list[str], _Attributes]:
    """The names of the operands and of the attributes, and the attributes' defaults."""
    if hasattr(forward, "nin"):  # A ufunc, whose options are not the op's.
        return ["x"] if forward.nin == 1 else [f"x{i + 1}" for i in range(forward.nin)], [], {}
    parameters = inspect.signature(forward).parameters.values()
    operands = [
        p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    if not operands or any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
        raise TypeError(
            "register_op: forward must name its parameters, and take at least one array"
        )
    attributes = [p for p in parameters if p.name not in operands]
    defaults = {p.name: p.default for p in attributes if p.default is not p.empty}
    return operands, [p.name for p in attributes], defaults


def _bare(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else tuple(items)
