"""Reading a large tensor on its GPU or its worker, so that only the answers travel."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._core import Tensor

MAX_FETCHED = 4096  # elements

_Answer = TypeVar("_Answer")


class _InPlace:
    """Stands in for the NumPy array that `tiles`, `histogram` and `search` would otherwise read."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self.shape, self.ndim, self.size = tensor.shape, tensor.ndim, tensor.size
        self.itemsize, self.nbytes = tensor.dtype.itemsize, tensor.nbytes

    def __getitem__(self, key: tuple[slice | None, ...]) -> Self:
        return type(self)(_core.unobserved(lambda: self._tensor[key]))


class OnWorker(_InPlace):
    def ask(self, function: Callable[..., _Answer], *args: Any) -> _Answer:
        """What `function(elements, *args)` gives on the worker."""
        answer: _Answer = _core.handle_on_worker(self._tensor).ask(_with_elements, function, *args)
        return answer


def _with_elements(tensor: Tensor, function: Callable[..., _Answer], *args: Any) -> _Answer:
    return function(elements_of(tensor), *args)


class OnGpu(_InPlace):
    def extremes(self, step: Sequence[int], centre: float) -> NDArray[Any]:
        return _read(_core.extremes_on_gpu(self._tensor, step, centre))

    def histogram(self, edges: Sequence[float]) -> list[int]:
        if not self.size:
            return [0] * (len(edges) + 1)
        return [int(count) for count in _read(_core.histogram_on_gpu(self._tensor, edges))]

    def find(self, target: str, after: Sequence[int] | None) -> tuple[int, ...] | None:
        if target in ("min", "max"):
            bounds = _core.unobserved(lambda: _core.ops["summary"](self._tensor)[0].tolist())
            sought = bounds[target == "max"] if bounds[0] <= bounds[1] else None
        else:
            sought = float(target) if self._tensor.dtype._kind in "fc" else None
        if sought is None:
            return None
        start = 0 if after is None else int(np.ravel_multi_index(after, self.shape)) + 1
        position = _core.find_on_gpu(self._tensor, sought, start)
        return None if position < 0 else tuple(map(int, np.unravel_index(position, self.shape)))


Elements: TypeAlias = NDArray[Any] | OnGpu | OnWorker
_Elements = TypeVar("_Elements", bound=Elements)


def is_read_in_place(tensor: Tensor) -> bool:
    """Whether to look at it without bringing all of it here."""
    return bool(_core.handle_on_worker(tensor)) or _core.is_read_on_gpu(tensor)


def fetched_if_small(tensor: Tensor) -> Tensor:
    """For analysis that runs many ops, each of which would otherwise wait for a worker."""
    if not _core.handle_on_worker(tensor) or tensor.size > MAX_FETCHED:
        return tensor
    return _core.unobserved(lambda: tensor.to_device("cpu"))


def widened(tensor: Tensor) -> NDArray[Any]:
    """All of its elements, fetched, in double precision."""
    return _core.new_tensor(tensor, _core.promote(tensor.dtype, _core.float64)).numpy()


def elements_of(tensor: Tensor) -> Elements:
    if _core.handle_on_worker(tensor):
        return OnWorker(_core.peek(tensor))
    return OnGpu(_core.peek(tensor)) if _core.is_read_on_gpu(tensor) else tensor.numpy()


def with_two_axes(array: _Elements) -> _Elements:
    """At least. A scalar or a vector is padded in front."""
    return cast(_Elements, array[(None,) * (2 - array.ndim)]) if array.ndim < 2 else array


def sample(tensor: Tensor, positions: NDArray[np.integer]) -> NDArray[Any]:
    """The elements at some row-major positions."""
    if is_read_in_place(tensor):
        return _core.unobserved(lambda: tensor.reshape(-1)[positions].numpy())
    elements = np.atleast_1d(tensor.numpy().squeeze())
    return elements[np.unravel_index(positions, elements.shape)]


def _read(answer: Tensor) -> NDArray[Any]:
    return _core.unobserved(answer.numpy)
