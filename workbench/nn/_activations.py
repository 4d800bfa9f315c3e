"""The activations that are composed from native ops."""

import math
from typing import Literal

from workbench._base.errors import blaming
from workbench._base.typing import TensorLike
from workbench._core import Tensor, ops
from workbench._tensor.array.axes import one_axis
from workbench._tensor.namespace import asarray, split
from workbench._tensor.scopes import composed, scope
from workbench.nn._arguments import floats, narrowed, widened

# The two that keep a mean of 0 and a variance of 1 from layer to layer.
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
# Past this every gate is exactly 0 or 1, even in float64.
_SATURATED = 1000


def tanh(x: TensorLike) -> Tensor:
    """Each element squashed into (-1, 1)."""
    return ops["tanh"](x)


def gelu(x: TensorLike, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """Each element times the chance that a standard normal is below it.

    `approximate="tanh"` gives the cubic approximation that GPT-2 was trained with.
    """
    if approximate == "none":
        return ops["gelu"](x)
    with scope("gelu"), blaming("gelu"):
        if approximate != "tanh":
            raise ValueError(f"approximate is 'none' or 'tanh', not {approximate!r}")
        x = floats(x)
        wide = widened(x)
        # A cube that overflowed would make the slope 0 · inf.
        held = wide.clip(-_SATURATED, _SATURATED)
        # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
        gate = (held * (1 + 0.044715 * held.square()) * math.sqrt(8 / math.pi)).sigmoid()
        return narrowed(_gated(wide, gate), x)


@composed
def leaky_relu(x: TensorLike, negative_slope: float = 0.01) -> Tensor:
    """Negative elements scaled by `negative_slope`, which is also the slope at 0."""
    x = floats(x)
    return ops["where"](x > 0, x, x * negative_slope)


@composed
def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """Positive elements unchanged, and `alpha * (exp(x) - 1)` for the rest."""
    x = floats(x)
    return narrowed(_exponential_below_zero(widened(x), alpha), x)


@composed
def selu(x: TensorLike) -> Tensor:
    """`elu`, scaled so that activations keep a mean of 0 and a variance of 1."""
    x = floats(x)
    return narrowed(_exponential_below_zero(widened(x), _SELU_ALPHA) * _SELU_SCALE, x)


@composed
def relu6(x: TensorLike) -> Tensor:
    """`relu`, held at 6. The slope is 0 at 0, and 1 at 6."""
    return asarray(x).relu().clip(max=6)


@composed
def hardtanh(x: TensorLike, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """Each element held between two bounds. The slope at a bound is 1."""
    if min_val > max_val:
        raise ValueError(f"min_val {min_val} is above max_val {max_val}")
    return floats(x).clip(min_val, max_val)


@composed
def hardsigmoid(x: TensorLike) -> Tensor:
    """A straight ramp from 0 at -3 to 1 at 3."""
    x = floats(x)
    return narrowed(relu6(widened(x) + 3) / 6, x)


@composed
def hardswish(x: TensorLike) -> Tensor:
    """Each element times its `hardsigmoid`."""
    x = floats(x)
    wide = widened(x)
    return narrowed(_gated(wide, hardsigmoid(wide)), x)


@composed
def mish(x: TensorLike) -> Tensor:
    """Each element times the `tanh` of its `softplus`."""
    x = floats(x)
    wide = widened(x)
    return narrowed(_gated(wide, wide.softplus().tanh()), x)


@composed
def glu(x: TensorLike, axis: int = -1) -> Tensor:
    """The first half along an axis, times the `sigmoid` of the second half."""
    x = floats(x)
    values, gates = split(widened(x), 2, one_axis(axis, x.ndim))
    return narrowed(values * gates.sigmoid(), x)


def _gated(x: Tensor, gate: Tensor) -> Tensor:
    """The product, without the inf · 0 of its value at -inf and of its slope at inf."""
    return ops["where"](x > _SATURATED, x, x.clip(-_SATURATED, _SATURATED) * gate)


def _exponential_below_zero(x: Tensor, alpha: float) -> Tensor:
    # The unselected branch must not overflow, or its slope would be 0 · inf.
    return ops["where"](x > 0, x, x.clip(max=0).expm1() * alpha)
