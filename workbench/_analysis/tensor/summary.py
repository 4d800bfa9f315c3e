"""`summary`: what a view's header says of a tensor."""

from dataclasses import replace

import numpy as np

from workbench import _core
from workbench._analysis.tensor import search
from workbench._base.errors import blaming
from workbench._base.typing import TensorLike
from workbench._recording.statistics import Summary, summary_from
from workbench._tensor.namespace import asarray
from workbench._tensor.replicas import is_packed

REORDERED_FROM = 2**16  # elements; fewer stay in the cache in any order


def summary(x: TensorLike) -> Summary:
    """The range, mean and spread of a tensor and its NaNs, infinities and zeros, in one pass.

    A packed tensor's components are taken together. No tape sees it.
    """
    with blaming("summary"):
        value = _core.peek(asarray(x))
        if is_packed(value):
            return summary_from(_core.statistics_together(value), value.shape)
        return _core.unobserved(lambda: _in_memory_order(value))


def _in_memory_order(x: _core.Tensor) -> Summary:
    """For a transposed tensor, that is several times faster than row by row."""
    strides = _core.storage_of(x)["strides"]
    order = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
    if order == sorted(order) or x.size < REORDERED_FROM or _core.is_read_on_gpu(x):
        return _row_by_row(x)
    found = _row_by_row(_core.ops["permute_dims"](x, order))
    if found.first_nonfinite is None:
        return found
    return replace(found, first_nonfinite=search.first(x.numpy(), lambda part: ~np.isfinite(part)))


def _row_by_row(x: _core.Tensor) -> Summary:
    parts = _core.ops["summary"](x)
    return summary_from([number for part in parts for number in part.tolist()], x.shape)
