"""A tensor's summary, computed on its accelerator and read only later, so that nothing waits."""

import torch
from torch import Tensor

from workbench._adapters.torch.capture.unobserved import unobserved


class DeviceStatistics:
    def __init__(self, x: Tensor) -> None:
        x = (x.abs() if x.is_complex() else x).reshape(-1)
        # Some accelerators have no float64.
        x = x if x.dtype is torch.float64 else x.float()
        is_finite = x.isfinite()
        finite, count = x.where(is_finite, 0), is_finite.sum().clamp(min=1)
        scale = finite.abs().max().clamp(min=torch.finfo(x.dtype).tiny)  # Against overflow.
        mean = (finite / scale).sum() / count
        spread = ((finite / scale - mean).where(is_finite, 0).square().sum() / count).sqrt()
        low, high = x.where(is_finite, torch.inf).min(), x.where(is_finite, -torch.inf).max()
        self._moments = torch.stack([low, high, mean * scale, spread * scale])
        first = is_finite.byte().argmin().where(~is_finite.all(), -1)
        self._counts = torch.stack([x.isnan().sum(), x.isinf().sum(), (x == 0).sum(), first])

    def read(self) -> list[float]:
        """In the order of `Recording.statistics`."""
        with unobserved():
            return [*self._moments.tolist(), *self._counts.tolist()]
