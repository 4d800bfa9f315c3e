"""`check_grad`: gradients against central differences, in float64."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core, _tree
from workbench._autodiff.transforms import grad
from workbench._core import Tensor, float64
from workbench._creation import asarray
from workbench._typing import Tree

_Array = NDArray[np.float64]

_STEP = 1e-6
_RELATIVE_TOLERANCE = 1e-5
_ABSOLUTE_TOLERANCE = 1e-9
# A difference of two results carries their rounding errors, taken to be this share of their terms.
_ROUNDING = 1e-13
_MOST_ELEMENTS = 128


def check_grad(f: Callable[..., Tree], *args: Tree, order: int = 1) -> bool:
    """Compare the derivatives of `f` at `args`, up to `order`, with finite differences.

    Returns True, or raises an `AssertionError` that names the argument and the element. Every
    floating-point argument is checked, in float64; the others are passed on unchanged. Of a large
    argument, 128 elements are checked singly, and then all of them along one random direction.
    """
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"check_grad: the order is an integer of at least 1, not {order!r}")
    owners = [number for number, argument in enumerate(args) for _ in _tree.leaves(argument)]
    leaves = _tree.leaves(args)
    checked = [i for i, leaf in enumerate(leaves) if _is_floating(leaf)]
    checked = checked or [i for i, leaf in enumerate(leaves) if type(leaf) is int]
    if not checked:
        raise TypeError("check_grad: no argument is floating-point, so there is nothing to check")

    def flat(*tensors: Tensor) -> Tree:
        replaced = dict(zip(checked, tensors, strict=True))
        return f(*_tree.rebuild(args, (replaced.get(i, leaf) for i, leaf in enumerate(leaves))))

    points = [_core.peek(asarray(leaves[i], float64)).numpy() for i in checked]
    # Our own generator, so that a check neither depends on wb.random nor disturbs it.
    rng = np.random.default_rng(0)
    function: Callable[..., Tree] = flat
    for level in range(1, order + 1):
        weighted = _Weighted(function, points, rng)
        function = grad(weighted, range(len(points)))
        for which, gradient in enumerate(function(*map(asarray, points))):
            for place, direction in _directions(points[which], rng):
                moving = direction != 0  # A NaN elsewhere must not be blamed on this element.
                analytic = float(gradient.numpy()[moving] @ direction[moving])
                numeric, tolerance = weighted.slope(which, direction)
                if not abs(analytic - numeric) <= tolerance < np.inf:
                    raise AssertionError(
                        f"check_grad: at order {level}, for argument {owners[checked[which]]} "
                        f"{place}, the gradient gives {analytic:.8g} but finite differences give "
                        f"{numeric:.8g}"
                    )
    return True


class _Weighted:
    """A function's outputs in one number. The weights are random: a plain sum of a softmax, say,
    has no slope at all."""

    def __init__(
        self, function: Callable[..., Tree], points: list[_Array], rng: np.random.Generator
    ) -> None:
        self._function, self._points = function, points
        outputs = self._outputs(*map(asarray, points))
        self._weights = [rng.uniform(0.5, 1.5, output.shape) for output in outputs]
        terms = zip(outputs, self._weights, strict=True)
        self._rounding = _ROUNDING * sum(np.abs(y.numpy() * w).sum() for y, w in terms)

    def __call__(self, *tensors: Tensor) -> Tensor:
        terms = zip(self._outputs(*tensors), self._weights, strict=True)
        return sum(((y * w).sum() for y, w in terms), start=asarray(0, float64))

    def slope(self, which: int, direction: _Array) -> tuple[float, float]:
        """The slope along `direction` in one argument, and how far off it may be."""
        point = self._points[which]
        step = _STEP * max(1.0, np.abs(point[direction != 0]).max())

        def moved(by: float) -> float:
            tensors = list(map(asarray, self._points))
            tensors[which] = asarray(point + by * direction)
            return float(self(*tensors))

        slope = (moved(step) - moved(-step)) / (2 * step)
        return slope, _RELATIVE_TOLERANCE * abs(slope) + self._rounding / step + _ABSOLUTE_TOLERANCE

    def _outputs(self, *tensors: Tensor) -> list[Tensor]:
        return [asarray(output, float64) for output in _tree.leaves(self._function(*tensors))]


def _is_floating(leaf: Any) -> bool:
    if isinstance(leaf, Tensor):
        return _core.is_floating(leaf)
    return isinstance(leaf, float | np.ndarray | np.generic) and np.asarray(leaf).dtype.kind == "f"


def _directions(point: _Array, rng: np.random.Generator) -> Iterator[tuple[str, _Array]]:
    for position in np.sort(rng.permutation(point.size)[:_MOST_ELEMENTS]):
        direction = np.zeros(point.shape)
        direction.flat[position] = 1
        index = [int(i) for i in np.unravel_index(position, point.shape)]
        yield f"at {f'element {index} = ' if index else ''}{point.flat[position]:.8g}", direction
    if point.size > _MOST_ELEMENTS:
        yield "along a random direction", rng.uniform(-1, 1, point.shape)
