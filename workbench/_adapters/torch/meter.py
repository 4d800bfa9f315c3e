"""The monitor's readings of PyTorch's tensors, taken where the tensors are.

On the CPU they are known at once, which allows shortcuts. On a GPU they stay there until one is
needed, and then all come in one copy.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from workbench import _core
from workbench._adapters.meter import (
    MIN_SAFE_SQUARES,
    SAMPLE_SIZE,
    Distribution,
    Health,
    Reading,
)
from workbench._adapters.torch.tensors import as_dense
from workbench._recording.statistics import Summary, summary_from

_Answer = TypeVar("_Answer")
_Arguments = ParamSpec("_Arguments")
_Numbers = NDArray[np.float64]

_PLAIN = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
_PACKED = getattr(torch, "float4_e2m1fn_x2", None)  # PyTorch itself cannot convert it.
# Their ratio is the golden one, so a sample falls in line with no axis.
_STRIDE, _PERIOD = 14_930_352, 24_157_817
_MAX_READINGS = 2**16  # In a batch, so that those which are never read do not pile up.


def _unseen(method: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """Hides its ops from modes, since selective checkpointing and FLOP counters count them."""

    @wraps(method)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer:
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            return method(*args, **kwargs)

    return run


class TorchMeter:
    def __init__(self) -> None:
        self.release()

    def release(self) -> None:
        self._batch = _Batch()
        # By the id of the weights. They are used again, since fresh memory costs more than a copy.
        self._snapshots: dict[int, torch.Tensor] = {}

    @_unseen
    def number(self, x: torch.Tensor) -> Reading[Any]:
        if is_on_host(x) or x.is_complex():
            return x.item()
        return self._later(lambda found: float(found[0]), _widened(x.detach()))

    @_unseen
    def norm(self, x: torch.Tensor) -> Reading[float]:
        if x.is_sparse and is_on_host(x):  # Elsewhere, coalescing would wait.
            x = x.detach().coalesce().values()
        if is_on_host(x):
            squares = _squares(x)
            if MIN_SAFE_SQUARES < squares < math.inf or math.isnan(squares):
                return math.sqrt(squares)
        if not x.numel():
            return 0.0
        x = _widened(_levels(x))
        # In units of the largest element, so that no square overflows or underflows.
        peak = torch.linalg.vector_norm(x, math.inf)
        return self._later(_norm_from, peak, torch.linalg.vector_norm(x / peak))

    @_unseen
    def health(self, x: torch.Tensor) -> Reading[Health]:
        if is_on_host(x) and math.isfinite(_squares(x)):
            return Health.FINITE
        x = _levels(x)
        return self._later(_health_from, *torch.aminmax(x)) if x.numel() else Health.FINITE

    @_unseen
    def distribution(self, x: torch.Tensor, moments: bool = False) -> Reading[Distribution]:
        x = _levels(x)
        if not (size := x.numel()):
            return Distribution()
        if not is_on_host(x):
            return self._later(
                partial(_distribution_from, size), *_statistics(x, moments), _sample(x)
            )
        sample = _widened(_sample(x)).numpy()
        if not moments:  # A summary takes several times as long as the two ends.
            low, high = map(float, torch.aminmax(x))
            if math.isfinite(low) and math.isfinite(high):
                return Distribution(size, 0, low, high, sample)
        return Distribution.of(_core.unobserved(lambda: _summary(x)), size, sample)

    @_unseen
    def snapshot(self, weights: torch.Tensor) -> torch.Tensor | None:
        spare = self._snapshots.pop(id(weights), None)
        if not weights.requires_grad:
            return None
        with _in_any_mode():
            x = _dense(weights)
            made = spare.copy_(x) if spare is not None and _is_like(spare, x) else x.clone()
        self._snapshots[id(weights)] = made
        return made

    @_unseen
    def update(
        self, snapshot: torch.Tensor, weights: torch.Tensor
    ) -> tuple[Reading[float], Reading[float]] | None:
        if not _is_like(snapshot, weights):
            return None
        size = self.norm(snapshot)
        with _in_any_mode():
            return self.norm(snapshot.sub_(_dense(weights))), size

    def _later(
        self, answer: Callable[[_Numbers], _Answer], *parts: torch.Tensor
    ) -> Reading[_Answer]:
        if is_on_host(parts[0]):
            return answer(_joined(list(parts)).numpy())
        if self._batch.is_closed:
            self._batch = _Batch()
        numbers = self._batch.add(parts)
        return lambda: answer(numbers())


class _Batch:
    """Small tensors that come to the host together."""

    def __init__(self) -> None:
        self._parts: dict[torch.device, list[torch.Tensor]] = {}
        self._lengths: dict[torch.device, int] = {}
        self._numbers: dict[torch.device, _Numbers] = {}
        self._count = 0
        self.is_closed = False

    def add(self, parts: tuple[torch.Tensor, ...]) -> Callable[[], _Numbers]:
        self._count += 1
        self.is_closed = self._count >= _MAX_READINGS
        device = parts[0].device
        start = self._lengths.get(device, 0)
        end = self._lengths[device] = start + sum(part.numel() for part in parts)
        self._parts.setdefault(device, []).extend(parts)
        return lambda: self._fetch(device)[start:end]

    @_unseen
    def _fetch(self, device: torch.device) -> _Numbers:
        self.is_closed = True
        if device not in self._numbers:
            self._numbers[device] = to_host(_joined(self._parts[device]))
            del self._parts[device]
        return self._numbers[device]


def is_on_host(x: torch.Tensor) -> bool:
    return x.is_cpu


def to_host(x: torch.Tensor) -> _Numbers:
    """The one place where a GPU is waited for."""
    return x.cpu().double().numpy()


def is_readable(x: torch.Tensor) -> bool:
    """A subclass that handles its own ops, such as DTensor, has no elements of its own."""
    is_wrapper = type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return not (is_wrapper or x.dtype is _PACKED or x.is_meta or torch.nn.parameter.is_lazy(x))


def _in_any_mode() -> AbstractContextManager[None]:
    """Inference mode may write to a tensor of any mode. Stop cannot leave its native guard open."""
    return torch._C._InferenceMode(True)


def _is_like(a: torch.Tensor, b: torch.Tensor) -> bool:
    return (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device)


def _joined(parts: list[torch.Tensor]) -> torch.Tensor:
    widest = torch.float32 if parts[0].is_mps else torch.float64
    return torch.cat([part.reshape(-1).to(widest) for part in parts])


def _dense(x: torch.Tensor) -> torch.Tensor:
    x = x.detach()
    if x.is_nested:
        return torch.cat([part.reshape(-1) for part in x.unbind()])
    if _is_implicit(x):
        return x.clone()
    return x.to_dense() if x.is_sparse else as_dense(x)


def _is_implicit(x: torch.Tensor) -> bool:
    """Whether a sign is yet to be applied, or its zeros have no memory. DLPack can say neither."""
    return x.is_neg() or x._is_zerotensor()


def _levels(x: torch.Tensor) -> torch.Tensor:
    """Its elements as real floating-point numbers."""
    x = _dense(x)
    return x.abs() if x.is_complex() else x if x.is_floating_point() else x.float()


def _widened(x: torch.Tensor) -> torch.Tensor:
    return x if x.dtype == torch.float64 else x.float()


def _squares(x: torch.Tensor) -> float:
    """By our own kernel, since PyTorch's norm of a large float32 tensor loses several digits."""
    if x.dtype not in _PLAIN or x.layout != torch.strided or x.is_nested or _is_implicit(x):
        x = _levels(x)
    return _core.sum_of_squares(_shared(x))


def _summary(x: torch.Tensor) -> Summary:
    parts = _core.ops["summary"](_shared(x))
    return summary_from([number for part in parts for number in part.tolist()], tuple(x.shape))


def _shared(x: torch.Tensor) -> _core.Tensor:
    return _core.from_dlpack(torch._C._to_dlpack(x))


def _sample(x: torch.Tensor) -> torch.Tensor:
    if x.numel() <= SAMPLE_SIZE:
        return x.clone()
    shares = torch.arange(SAMPLE_SIZE, device=x.device) * _STRIDE % _PERIOD
    return x.take(shares * x.numel() // _PERIOD)


def _statistics(x: torch.Tensor, moments: bool) -> list[torch.Tensor]:
    """How many elements are not finite, and the least and greatest of the rest. With `moments`,
    also their mean and deviation in units of their largest size, and how many are zero."""
    is_bad = ~x.isfinite()
    nonfinite = is_bad.sum()
    low, high = x.masked_fill(is_bad, math.inf).min(), x.masked_fill(is_bad, -math.inf).max()
    if not moments:
        return [nonfinite, low, high, x.new_full((3,), math.nan)]
    count, peak = x.numel() - nonfinite, _widened(torch.maximum(-low, high))
    scaled = (_widened(x) / torch.where(peak > 0, peak, 1)).masked_fill_(is_bad, 0)
    mean = scaled.sum() / count
    variance = scaled.sub_(mean).masked_fill_(is_bad, 0).square_().sum() / count
    return [nonfinite, low, high, mean, variance.sqrt(), (x == 0).sum()]


def _norm_from(numbers: _Numbers) -> float:
    peak, in_peaks = numbers.tolist()
    return min(peak * in_peaks, np.finfo(float).max.item()) if 0 < peak < math.inf else float(peak)


def _health_from(numbers: _Numbers) -> Health:
    low, high = numbers
    if math.isnan(low) or math.isnan(high):
        return Health.NAN
    if high == math.inf:
        return Health.INFINITY
    return Health.MINUS_INFINITY if low == -math.inf else Health.FINITE


def _distribution_from(size: int, numbers: _Numbers) -> Distribution:
    nonfinite, low, high, mean, std, zeros = numbers[:6].tolist()
    if not low <= high:
        low = high = math.nan
    peak = max(-low, high)
    return Distribution(
        size, int(nonfinite), low, high, numbers[6:], mean * peak, std * peak, zeros
    )
