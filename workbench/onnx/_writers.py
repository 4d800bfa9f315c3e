"""Our primitive ops in terms of ONNX operators."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from workbench._tensor.array.axes import some_axes
from workbench.onnx._builder import Builder

OPSET, IR_VERSION = 18, 8
_Shape = tuple[int, ...]


@dataclass(frozen=True)
class Call:
    """A recorded op, with its operands under their names in the graph."""

    inputs: list[str]
    shapes: list[_Shape]
    attrs: dict[str, Any]
    result_shape: _Shape
    result_dtype: np.dtype[Any]


Writer = Callable[[Builder, Call], str | list[str]]

_NAMED_ALIKE = """abs acos acosh add asin asinh atan atanh ceil cos cosh equal erf exp floor greater
    identity less log pow reciprocal relu round sigmoid sign sin sinh softplus sqrt tan tanh"""
_SAME = {
    **{name: name.capitalize() for name in _NAMED_ALIKE.split()},
    **dict.fromkeys(["conj", "copy", "positive", "real", "stop_gradient", "to_device"], "Identity"),
    "divide": "Div",
    "greater_equal": "GreaterOrEqual",
    "less_equal": "LessOrEqual",
    "logical_and": "And",
    "logical_not": "Not",
    "logical_or": "Or",
    "logical_xor": "Xor",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "subtract": "Sub",
}


def _is_float(g: Builder) -> bool:
    return g.dtype.kind not in "biu"


def _never(g: Builder, x: str) -> str:
    return g.Not(g.Equal(x, x))


def _is_nan(g: Builder, x: str) -> str:
    return g.IsNaN(x) if _is_float(g) else _never(g, x)


def _is_inf(g: Builder, x: str) -> str:
    return g.Equal(g.Abs(x), math.inf) if _is_float(g) else _never(g, x)


def _where(g: Builder, condition: str, x: str, y: str) -> str:
    if g.dtype == bool:  # onnxruntime has no Where for them.
        return g.Or(g.And(condition, x), g.And(g.Not(condition), y))
    return g.Where(condition, x, y)


def _log1p(g: Builder, x: str) -> str:
    """The ratio takes back the rounding of 1 + x."""
    total = g.Add(x, 1)
    corrected = g.Mul(g.Log(total), g.Div(x, g.Sub(total, 1)))
    return g.Where(g.Or(g.Equal(total, 1), g.Equal(x, math.inf)), x, corrected)


def _remainder(g: Builder, a: str, b: str) -> str:
    if not _is_float(g):  # Dividing by zero gives 0, and so does dividing by one.
        return g.Mod(a, g.Where(g.Equal(b, 0), 1, b))
    rest = g.Mod(a, b, fmod=1)
    is_opposed = g.And(g.Not(g.Equal(rest, 0)), g.Xor(g.Less(rest, 0), g.Less(b, 0)))
    return g.Where(is_opposed, g.Add(rest, b), rest)


def _floor_divide(g: Builder, a: str, b: str) -> str:
    multiple, is_zero = g.Sub(a, _remainder(g, a, b)), g.Equal(b, 0)
    if _is_float(g):
        return g.Where(is_zero, g.Div(a, b), g.Round(g.Div(multiple, b)))
    return g.Where(is_zero, 0, g.Div(multiple, g.Where(is_zero, 1, b)))


def _normal_below(g: Builder, x: str) -> str:
    return g.Mul(g.Add(g.Erf(g.Mul(x, math.sqrt(0.5))), 1), 0.5)


def _gelu_slope(g: Builder, x: str) -> str:
    density = g.Mul(g.Exp(g.Mul(g.Mul(x, x), -0.5)), 1 / math.sqrt(math.tau))
    return g.Add(_normal_below(g, x), g.Mul(x, density))


def _sigmoid_slope(g: Builder, x: str) -> str:
    small = g.Exp(g.Neg(g.Abs(x)))
    return g.Div(small, g.Pow(g.Add(small, 1), 2))


def _logaddexp(g: Builder, a: str, b: str) -> str:
    gap = g.Where(g.Equal(a, b), 0, g.Abs(g.Sub(a, b)))  # Equal infinities have none.
    return g.Add(g.Max(a, b), _log1p(g, g.Exp(g.Neg(gap))))


def _bitwise(logical: str, g: Builder, *operands: str) -> str:
    return g.add(logical if g.dtype == bool else f"Bitwise{logical}", operands, 1)[0]


_FORMULAS: dict[str, Callable[..., str]] = {
    "bitwise_and": partial(_bitwise, "And"),
    "bitwise_invert": partial(_bitwise, "Not"),
    "bitwise_or": partial(_bitwise, "Or"),
    "bitwise_xor": partial(_bitwise, "Xor"),
    "expm1": lambda g, x: g.Mul(g.Tanh(g.Mul(x, 0.5)), g.Add(g.Exp(x), 1)),
    "floor_divide": _floor_divide,
    "gelu": lambda g, x: g.Mul(x, _normal_below(g, x)),
    "gelu_slope": _gelu_slope,
    "imag": lambda g, x: g.Expand(0, g.Shape(x)),
    "isfinite": lambda g, x: g.Not(g.Or(_is_nan(g, x), _is_inf(g, x))),
    "isinf": _is_inf,
    "isnan": _is_nan,
    "log10": lambda g, x: g.Div(g.Log(x), math.log(10)),
    "log1p": _log1p,
    "log2": lambda g, x: g.Div(g.Log(x), math.log(2)),
    "log_sigmoid": lambda g, x: g.Neg(g.Softplus(g.Neg(x))),
    "logaddexp": _logaddexp,
    "multiply_no_nan": lambda g, a, b: g.Where(g.Equal(b, 0), 0, g.Mul(a, b)),
    "not_equal": lambda g, a, b: g.Not(g.Equal(a, b)),
    "remainder": _remainder,
    "sigmoid_slope": _sigmoid_slope,
    "silu_slope": lambda g, x: g.Add(g.Sigmoid(x), g.Mul(x, _sigmoid_slope(g, x))),
    "silu": lambda g, x: g.Mul(x, g.Sigmoid(x)),
    "square": lambda g, x: g.Mul(x, x),
    "tanh_slope": lambda g, x: g.Mul(_sigmoid_slope(g, g.Mul(x, 2)), 4),
    "trunc": lambda g, x: g.Where(g.Less(x, 0), g.Ceil(x), g.Floor(x)),
    "where": _where,
}


def _axes(call: Call) -> list[int]:
    return sorted(some_axes(call.attrs["axis"], len(call.shapes[0])))


def _along_axes(op_type: str, g: Builder, call: Call, x: str) -> str:
    """`x` reduced as the call reduces its own operand."""
    keepdims = int(call.attrs["keepdims"])
    return g.add(op_type, [x, _axes(call)], 1, keepdims=keepdims, noop_with_empty_axes=1)[0]


def _reduce(op_type: str, g: Builder, call: Call) -> str:
    if g.dtype != bool:
        return _along_axes(op_type, g, call, call.inputs[0])
    y = _along_axes(op_type, g, call, g.cast(call.inputs[0], np.int32))
    return g.cast(y, call.result_dtype)


def _extreme(op_type: str, g: Builder, call: Call) -> str:
    """ONNX leaves open what a NaN does to it."""
    y = _reduce(op_type, g, call)
    if not _is_float(g):
        return y
    found = _along_axes("ReduceMax", g, call, g.cast(g.IsNaN(call.inputs[0]), np.int32))
    return g.Where(g.cast(found, bool), math.nan, y)


def _scaled_mean_square(g: Builder, call: Call) -> tuple[str, str]:
    """The mean square of the input over a scale at which no square overflows, and that scale."""
    x, limits = call.inputs[0], np.finfo(g.dtype)
    largest = g.ReduceMax(g.Abs(x), _axes(call), noop_with_empty_axes=1)
    lowest = max(math.sqrt(call.attrs.get("eps", 0)), float(limits.tiny))
    scale = g.Min(g.Max(largest, lowest), float(limits.max))
    scaled = g.Div(x, scale)
    total = _along_axes("ReduceSum", g, call, g.Mul(scaled, scaled))
    return g.Div(total, call.attrs["count"]), g.reshape(scale, call.result_shape)


def _mean_square(g: Builder, call: Call) -> str:
    mean, scale = _scaled_mean_square(g, call)
    return g.Mul(g.Mul(mean, scale), scale)


def _root_mean_square(g: Builder, call: Call) -> str:
    mean, scale = _scaled_mean_square(g, call)
    return g.Mul(g.Sqrt(g.Add(mean, g.Div(g.Div(call.attrs["eps"], scale), scale))), scale)


def _quantify(is_any: bool, g: Builder, call: Call) -> str:
    x = call.inputs[0]
    count = _along_axes("ReduceSum", g, call, g.cast(x if is_any else g.Not(x), np.int64))
    return g.cast(count, bool) if is_any else g.Not(g.cast(count, bool))


def _search(op_type: str, g: Builder, call: Call) -> str:
    axes, shape, x = _axes(call), call.shapes[0], call.inputs[0]
    x = g.cast(x, np.int32) if g.dtype == bool else x
    order = [axis for axis in range(len(shape)) if axis not in axes] + axes
    x = g.Transpose(x, perm=order) if order != sorted(order) else x
    rows = g.reshape(x, (math.prod(call.result_shape), math.prod(shape[axis] for axis in axes)))
    return g.reshape(g.add(op_type, [rows], 1, axis=1)[0], call.result_shape)


def _standardize(g: Builder, call: Call) -> list[str]:
    centred = g.Sub(call.inputs[0], g.ReduceMean(call.inputs[0], [-1]))
    variance = g.ReduceMean(g.Mul(centred, centred), [-1])
    factor = g.Reciprocal(g.Sqrt(g.Add(variance, call.attrs["eps"])))
    return [g.Mul(centred, factor), factor]


def _standardize_rescaled(g: Builder, call: Call) -> list[str]:
    return [g.Add(g.Mul(_standardize(g, call)[0], call.inputs[1]), call.inputs[2])]


def _sliced(g: Builder, x: str, shape: _Shape, key: Sequence[Any]) -> str:
    items = [item for item in key if item is not None]
    if ... in items:
        at = items.index(...)
        items[at : at + 1] = [slice(None)] * (len(shape) - len(items) + 1)
    bounds = []
    for axis, (item, size) in enumerate(zip(items, shape, strict=False)):
        kept = range(size)[item if isinstance(item, slice) else slice(item, item + 1 or None)]
        # A stop of -1 would count from the end.
        stop = kept.stop if kept.stop >= 0 else -size - 1
        if kept != range(size):
            bounds.append((kept.start, stop, axis, kept.step) if kept else (0, 0, axis, 1))
    x = g.Slice(x, *zip(*bounds, strict=True)) if bounds else x
    return g.reshape(x, np.broadcast_to(0, shape)[tuple(key)].shape)


def _gathered(g: Builder, x: str, indices: list[str], shapes: list[_Shape]) -> str:
    indices = [g.cast(index, np.int64) for index in indices]
    if len(indices) == 1:
        return g.Gather(x, indices[0])
    shape = np.broadcast_shapes(*shapes)
    return g.GatherND(
        x, g.Concat(*(g.Unsqueeze(g.Expand(i, shape), [-1]) for i in indices), axis=-1)
    )


def _write(reduction: str, g: Builder, call: Call) -> str:
    """Selects from the elements' own positions, and scatters to those."""
    (x, values, *indices), shape = call.inputs, call.result_shape
    ends = (g.constant(n, np.int64) for n in (0, math.prod(shape), 1))
    places = g.reshape(g.Range(*ends), shape)
    if indices:
        places = _gathered(g, places, indices, call.shapes[2:])
    else:
        places = _sliced(g, places, shape, call.attrs["key"])
    operands = (x, places, g.Expand(values, g.Shape(places)))
    flat = g.ScatterElements(*(g.Reshape(part, [-1]) for part in operands), reduction=reduction)
    return g.reshape(flat, shape)


def _window(call: Call) -> dict[str, Any]:
    stride, padding, dilation = (call.attrs[name] for name in ("stride", "padding", "dilation"))
    return {"strides": stride, "pads": padding * 2, "dilations": dilation}


def _convolve_to_input(g: Builder, call: Call) -> str:
    stride, padding, dilation = (np.array(call.attrs[n]) for n in ("stride", "padding", "dilation"))
    places, taps = (np.array(shape[2:]) for shape in call.shapes)
    reached = (places - 1) * stride + (taps - 1) * dilation + 1 - 2 * padding
    rest = (call.attrs["size"] - reached).tolist()
    groups = call.attrs["groups"]
    return g.ConvTranspose(*call.inputs, group=groups, output_padding=rest, **_window(call))


def _unstack(g: Builder, call: Call) -> list[str]:
    axis = call.attrs["axis"]
    count = call.shapes[0][axis]
    parts = g.add("Split", call.inputs, count, axis=axis, num_outputs=count)
    return [g.Squeeze(part, [axis]) for part in parts]


def _sorting_order(g: Builder, call: Call) -> str:
    axis, largest = call.attrs["axis"], int(call.attrs["descending"])
    return g.add("TopK", [*call.inputs, [call.shapes[0][axis]]], 2, axis=axis, largest=largest)[1]


def _same(op_type: str, g: Builder, call: Call) -> list[str]:
    return g.add(op_type, call.inputs, 1)


def _formula(formula: Callable[..., str], g: Builder, call: Call) -> str:
    return formula(g, *call.inputs)


WRITERS: dict[str, Writer] = {
    **{name: partial(_same, op_type) for name, op_type in _SAME.items()},
    **{name: partial(_formula, formula) for name, formula in _FORMULAS.items()},
    "all": partial(_quantify, False),
    "any": partial(_quantify, True),
    "argmax": partial(_search, "ArgMax"),
    "argmin": partial(_search, "ArgMin"),
    "astype": lambda g, c: g.cast(c.inputs[0], c.result_dtype),
    "broadcast_to": lambda g, c: g.Expand(*c.inputs, c.result_shape),
    "concat": lambda g, c: g.Concat(*c.inputs, axis=c.attrs["axis"]),
    "convolve": lambda g, c: g.Conv(*c.inputs, group=c.attrs["groups"], **_window(c)),
    "convolve_to_input": _convolve_to_input,
    "gather": lambda g, c: _gathered(g, c.inputs[0], c.inputs[1:], c.shapes[1:]),
    "index_add": partial(_write, "add"),
    "log_softmax": lambda g, c: g.LogSoftmax(*c.inputs, axis=c.attrs["axis"]),
    "max": partial(_extreme, "ReduceMax"),
    "min": partial(_extreme, "ReduceMin"),
    "permute_dims": lambda g, c: (
        g.Transpose(*c.inputs, perm=[axis % len(c.result_shape) for axis in c.attrs["axes"]])
        if c.result_shape
        else c.inputs
    ),
    "pool_max": lambda g, c: g.MaxPool(*c.inputs, kernel_shape=c.attrs["size"], **_window(c)),
    "prod": partial(_reduce, "ReduceProd"),
    "reshape": lambda g, c: g.reshape(c.inputs[0], c.result_shape),
    "running_sum": lambda g, c: g.CumSum(*c.inputs, g.constant(c.attrs["axis"], np.int64)),
    "scatter": partial(_write, "none"),
    "slice": lambda g, c: _sliced(g, c.inputs[0], c.shapes[0], c.attrs["key"]),
    "slice_update": partial(_write, "none"),
    "softmax": lambda g, c: g.Softmax(*c.inputs, axis=c.attrs["axis"]),
    "sorting_order": _sorting_order,
    "mean": partial(_reduce, "ReduceMean"),
    "mean_square": _mean_square,
    "root_mean_square": _root_mean_square,
    "standardize": _standardize,
    "standardize_rescaled": _standardize_rescaled,
    "sum": partial(_reduce, "ReduceSum"),
    "unstack": _unstack,
}
