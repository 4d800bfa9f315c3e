"""Random tensors. A seed gives the same numbers at every thread count."""

import functools
import operator
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np

from workbench import _core
from workbench._base import exports
from workbench._base.block import Block
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor, float32, float64, int64, ops
from workbench._devices import placement
from workbench._tensor import device_scope, replicas
from workbench._tensor.namespace import asarray
from workbench._tensor.variable import Variable

# The seed, and the number of draws made since it was set.
_state = Variable([int.from_bytes(os.urandom(8), signed=True), 0], "random state", trainable=False)
_stream = ContextVar("stream", default=_state)
_ONE_DRAW = asarray([0, 1])
_UNQUEUED = placement.asynchronous(False)

_Draw = TypeVar("_Draw", bound=Callable[..., Tensor])


def _by_replica(function: _Draw) -> _Draw:
    """With a packed argument, each replica makes a draw of its own."""

    @functools.wraps(function)
    def draw(*args: Any, device: DeviceLike | None = None, **named: Any) -> Tensor:
        if not any(map(replicas.is_packed, (*args, *named.values()))):
            return function(*args, device=device, **named)
        drawn: Tensor = replicas.run_apart(function, args, named)
        return drawn if device is None else drawn.to_device(device)

    return cast(_Draw, draw)


def _grouped(function: _Draw) -> _Draw:
    """Makes a draw one box on a graph, which hides the ops that advance the state."""

    @functools.wraps(function)
    def draw(*args: Any, **named: Any) -> Any:
        return _core.call_in_scope(function.__name__, function, args, named)

    return cast(_Draw, draw)


def seed(value: int) -> None:
    """Make the draws that follow repeatable. The seed is an integer from 0 to 2**64 - 1."""
    with blaming("seed"):
        value = operator.index(value)
        if not 0 <= value < 2**64:
            raise ValueError(f"needs an integer from 0 to 2**64 - 1, not {value}")
    _stream.get().assign(np.array([value, 0], np.uint64).view(np.int64))


@_grouped
@_by_replica
def uniform(
    shape: ShapeLike | None = None,
    *,
    low: float | Tensor = 0.0,
    high: float | Tensor = 1.0,
    dtype: DTypeLike = float32,
    device: DeviceLike | None = None,
) -> Tensor:
    """Numbers spread evenly over [0, 1), or over [`low`, `high`).

    The shape is by default the one that those two broadcast to.
    """
    with blaming("uniform"), device_scope.on(device), device_scope.beside(low, high):
        draws = _draw("uniform", _shape(shape, low, high), dtype)
        draws = _stretched(draws, high - low, low)
        if isinstance(low, int | float) and isinstance(high, int | float) and (low, high) != (0, 1):
            # Rounding can carry a draw up to the bound that is left out.
            last = ops["nextafter"](asarray(high, draws.dtype), low)
            return ops["minimum" if low < high else "maximum"](draws, last)
        return draws


@_grouped
@_by_replica
def normal(
    shape: ShapeLike | None = None,
    *,
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    dtype: DTypeLike = float32,
    device: DeviceLike | None = None,
) -> Tensor:
    """Numbers from a normal distribution, the standard one by default.

    The shape is by default the one that `mean` and `std` broadcast to.
    """
    with blaming("normal"), device_scope.on(device), device_scope.beside(mean, std):
        if not isinstance(std, Tensor) and np.any(np.less(std, 0)):
            raise ValueError(f"std must not be negative, not {std}")
        return _stretched(_draw("normal", _shape(shape, mean, std), dtype), std, mean)


@_grouped
def integers(
    low: int,
    high: int,
    shape: ShapeLike = (),
    *,
    dtype: DTypeLike = int64,
    device: DeviceLike | None = None,
) -> Tensor:
    """Integers from `low` up to but not including `high`."""
    with device_scope.on(device):
        return _draw("integers", shape, low, high, dtype)


@_grouped
@_by_replica
def bernoulli(
    p: TensorLike = 0.5,
    shape: ShapeLike | None = None,
    *,
    dtype: DTypeLike = bool,
    device: DeviceLike | None = None,
) -> Tensor:
    """True with probability `p`, in the shape of `p` unless one is given that it broadcasts to."""
    with blaming("bernoulli"), device_scope.on(device), device_scope.beside(p):
        if isinstance(p, int | float) and not 0 <= p <= 1:
            raise ValueError(f"p must be from 0 to 1, not {p}")
        chances = asarray(p)
        if shape is not None:
            chances = chances.broadcast_to(shape)
        draws = _draw("uniform", chances.shape, float64 if chances.dtype is float64 else float32)
        return (draws < chances).astype(dtype, copy=False)


@_grouped
@_by_replica
def categorical(
    logits: TensorLike, shape: ShapeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """Class numbers drawn with the probabilities `softmax(logits)` along the last axis.

    There is one draw per row of logits, unless a shape is given that the rows broadcast to.
    """
    with blaming("categorical"), device_scope.on(device), device_scope.beside(logits):
        scores = asarray(logits, float64).stop_gradient()
        if scores.ndim == 0 or scores.shape[-1] == 0:
            raise ValueError(f"logits of shape {scores.shape} have no classes")
        ends = ops["running_sum"](scores.softmax(), -1)
        if ends.isnan().any():
            raise ValueError("a row of logits holds NaN or inf, or nothing but -inf")
        totals = ends[..., -1] if shape is None else ends[..., -1].broadcast_to(shape)
        draws = _draw("uniform", totals.shape, float64) * totals
        if ends.ndim == 1:  # Many draws from one row need no table of draws by classes.
            return ops["insertion_points"](ends, draws, True)
        return (ends <= draws[..., None]).sum(-1)


@_grouped
@_by_replica
def permutation(n: int | TensorLike, *, device: DeviceLike | None = None) -> Tensor:
    """The integers from 0 to `n` - 1 in random order, or the rows of a tensor."""
    with device_scope.on(device):
        if np.ndim(n) == 0:
            return _draw("permutation", n)
        with device_scope.beside(n):
            rows = asarray(n)
            return rows[_draw("permutation", len(rows))]


class _apart(Block):
    """Gives this thread a stream of its own, so that a view can run code and move no counter."""

    def __init__(self) -> None:
        self._open = functools.partial(_stream.set, Variable([0, 0], trainable=False))
        self._close = functools.partial(_stream.set, _stream.get())


def _draw(op: str, *attributes: object) -> Tensor:
    state = _stream.get()
    # A queued key would make every device's draws wait for cpu:0, and do so holding the lock.
    with _core.Transaction([state]), device_scope.FOLLOWING, _UNQUEUED:
        key = _core.new_tensor(state, None)
        state.assign(key + _ONE_DRAW)
    return ops[op](key, *attributes)


def _shape(given: ShapeLike | None, *parameters: float | Tensor) -> ShapeLike:
    return np.broadcast_shapes(*map(np.shape, parameters)) if given is None else given


def _stretched(x: Tensor, scale: float | Tensor, shift: float | Tensor) -> Tensor:
    # The scale may not fit 16 bits even where the results do.
    wide = x.astype(_core.promote(x.dtype, float32), copy=False)
    # A tensor is always applied, since a tape may be watching it.
    if not isinstance(scale, int | float) or scale != 1:
        wide *= scale
    if not isinstance(shift, int | float) or shift != 0:
        wide += shift
    return wide.astype(x.dtype, copy=False)


exports.publish_functions(globals())
