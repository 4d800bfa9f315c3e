"""`check_grad`: derivatives against central differences, in float64."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._autodiff.forward import jvp
from workbench._autodiff.transforms import grad
from workbench._base import trees
from workbench._base.typing import Tree
from workbench._core import Tensor, complex128, float64, ops
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.namespace import asarray

_Array = NDArray[np.float64]
_Mode = Literal["reverse", "forward"]

_STEP = 1e-6
_RELATIVE_TOLERANCE = 1e-5
_ABSOLUTE_TOLERANCE = 1e-9
# A difference of two results carries their rounding errors, taken to be this share of their terms.
_ROUNDING = 1e-13
# A slope from a smaller step counts only if its own error is less than this share of it.
_MAX_ERROR = 1e-3
_MAX_ELEMENTS = 128
_AT_RANDOM = "along a random direction"


def check_grad(
    f: Callable[..., Tree], *args: Tree, order: int = 1, modes: Sequence[_Mode] = ("reverse",)
) -> bool:
    """Compare the derivatives of `f` at `args`, up to `order`, with finite differences.

    Returns True, or raises an `AssertionError` that names the argument and the element. Every
    floating-point or complex argument is checked, in float64; the others are passed on unchanged.
    Of a large argument, 128 elements are checked singly, and then all of them along one random
    direction. With `modes=("reverse", "forward")`, every mix of the two is checked at each order.
    """
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"check_grad: the order is an integer of at least 1, not {order!r}")
    if not modes or not set(modes) <= {"reverse", "forward"}:
        raise ValueError(f"check_grad: modes is a list of 'reverse' and 'forward', not {modes!r}")
    owners = [number for number, argument in enumerate(args) for _ in trees.leaves(argument)]
    leaves = trees.leaves(args)
    checked = [i for i, leaf in enumerate(leaves) if _is_inexact(leaf)]
    checked = checked or [i for i, leaf in enumerate(leaves) if type(leaf) is int]
    if not checked:
        raise TypeError("check_grad: no argument is floating-point, so there is nothing to check")
    parts = {i: [x.numpy() for x in _real_parts(leaves[i], peek=True)] for i in checked}

    def flat(*tensors: Tensor) -> Tree:
        supply, arguments = iter(tensors), list(leaves)
        for i, own in parts.items():
            arguments[i] = (
                next(supply) if len(own) == 1 else ops["complex"](next(supply), next(supply))
            )
        return f(*trees.rebuild(args, arguments))

    names = [
        f"{part}argument {owners[i]}"
        for i, own in parts.items()
        for part in ([""] if len(own) == 1 else ["the real part of ", "the imaginary part of "])
    ]
    _Checker(names, trees.leaves(parts), order, modes).check(flat, ())
    return True


class _Checker:
    def __init__(
        self, names: list[str], points: list[_Array], order: int, modes: Sequence[_Mode]
    ) -> None:
        self._names, self._points, self._order, self._modes = names, points, order, modes
        # Our own generator, so that a check neither depends on wb.random nor disturbs it.
        self._rng = np.random.default_rng(0)

    def check(self, function: Callable[..., Tree], taken: tuple[_Mode, ...]) -> None:
        """Checks a function that is itself a derivative in the modes `taken`, then goes on."""
        weighted = _Weighted(function, self._points, self._rng)
        for mode in self._modes:
            path = (*taken, mode)
            check_mode = self._reverse if mode == "reverse" else self._forward
            derivative = check_mode(weighted, path)
            if len(path) < self._order:
                self.check(derivative, path)

    def _reverse(self, weighted: "_Weighted", path: tuple[_Mode, ...]) -> Callable[..., Tree]:
        derivative = grad(weighted, range(len(self._points)))
        for which, gradient in enumerate(derivative(*map(asarray, self._points))):
            for place, direction in _directions(self._points[which], self._rng):
                moving = direction != 0  # A NaN elsewhere must not be blamed on this element.
                analytic = float(gradient.numpy()[moving] @ direction[moving])
                self._compare(weighted, path, which, place, direction, analytic)
        return derivative

    def _forward(self, weighted: "_Weighted", path: tuple[_Mode, ...]) -> Callable[..., Tree]:
        directions = [np.asarray(self._rng.uniform(0.5, 1.5, x.shape)) for x in self._points]

        def slope_in(which: int, tensors: Sequence[Tensor]) -> Tensor:
            def of_one(x: Tensor) -> Tensor:
                return weighted(*tensors[:which], x, *tensors[which + 1 :])

            slope: Tensor = jvp(of_one, (tensors[which],), (directions[which],))[1]
            return slope

        for which, direction in enumerate(directions):
            if direction.size:
                analytic = slope_in(which, list(map(asarray, self._points))).item()
                self._compare(weighted, path, which, _AT_RANDOM, direction, analytic)
        return lambda *tensors: [slope_in(which, tensors) for which in range(len(tensors))]

    def _compare(
        self,
        weighted: "_Weighted",
        path: tuple[_Mode, ...],
        which: int,
        place: str,
        direction: _Array,
        analytic: float,
    ) -> None:
        numeric, tolerance = weighted.slope(which, direction)
        if not abs(analytic - numeric) <= tolerance < np.inf:
            numeric, tolerance = weighted.refined_slope(which, direction) or (numeric, tolerance)
        if not abs(analytic - numeric) <= tolerance < np.inf:
            mix = f" ({' over '.join(reversed(path))})" if "forward" in path else ""
            raise AssertionError(
                f"check_grad: at order {len(path)}{mix}, for {self._names[which]} {place}, the "
                f"gradient gives {analytic:.8g} but finite differences give {numeric:.8g}"
                + (", for a randomly weighted sum of the outputs" if weighted.is_random else "")
            )


class _Weighted:
    """A function's outputs in one number. Several are weighted at random: a plain sum of a
    softmax, say, has no slope at all."""

    def __init__(
        self, function: Callable[..., Tree], points: list[_Array], rng: "np.random.Generator"
    ) -> None:
        self._function, self._points = function, points
        outputs = self._outputs(*map(asarray, points))
        self.is_random = sum(output.size for output in outputs) > 1
        spread = 0.5 * self.is_random
        self._weights = [rng.uniform(1 - spread, 1 + spread, output.shape) for output in outputs]
        terms = zip(outputs, self._weights, strict=True)
        self._rounding = _ROUNDING * sum(np.abs(y.numpy() * w).sum() for y, w in terms)

    def __call__(self, *tensors: Tensor) -> Tensor:
        terms = zip(self._outputs(*tensors), self._weights, strict=True)
        return sum(((y * w).sum() for y, w in terms), start=asarray(0, float64))

    def slope(
        self, which: int, direction: _Array, step: float | None = None
    ) -> tuple[float, float]:
        """The slope along `direction` in one argument, and how far off it may be."""
        point = self._points[which]
        step = step or _usual_step(point[direction != 0])

        def moved(by: float) -> float:
            tensors = list(map(asarray, self._points))
            tensors[which] = asarray(point + by * direction)
            try:
                return float(self(*tensors).item())
            except np.linalg.LinAlgError:  # It left the domain, as a logarithm says with NaN.
                return math.nan

        slope = (moved(step) - moved(-step)) / (2 * step)
        return slope, _RELATIVE_TOLERANCE * abs(slope) + self._rounding / step + _ABSOLUTE_TOLERANCE

    def refined_slope(self, which: int, direction: _Array) -> tuple[float, float] | None:
        """`slope` for a function that bends, or ends, within the usual step. The step is chosen by
        how little doubling it changes, and never by the derivative that is being checked."""
        best, least_error = None, _MAX_ERROR
        for step in _smaller_steps(self._points[which][direction != 0]):
            slope, tolerance = self.slope(which, direction, step)
            change = abs(self.slope(which, direction, 2 * step)[0] - slope)
            if change + tolerance < least_error * abs(slope):
                best, least_error = (slope, tolerance), (change + tolerance) / abs(slope)
        return best

    def _outputs(self, *tensors: Tensor) -> list[Tensor]:
        return [x for output in trees.leaves(self._function(*tensors)) for x in _real_parts(output)]


def _usual_step(elements: _Array) -> float:
    return _STEP * max(1.0, float(np.abs(elements).max()))


def _smaller_steps(elements: _Array) -> set[float]:
    """Shares of the usual step and of the smallest element. Powers of two are added exactly."""
    usual, smallest = _usual_step(elements), np.abs(elements[elements != 0]).min(initial=1.0)
    steps = [size / 10**k for size in (usual, 1e-2 * smallest) for k in range(7)]
    return {2.0 ** math.floor(math.log2(step)) for step in steps if 0 < step <= usual < math.inf}


def _is_inexact(leaf: Any) -> bool:
    is_data = isinstance(leaf, Tensor | float | complex | np.ndarray | np.generic)
    return is_data and is_inexact(asarray(leaf))


def _real_parts(leaf: Any, *, peek: bool = False) -> list[Tensor]:
    if peek and isinstance(leaf, Tensor):
        leaf = _core.peek(leaf)
    if isinstance(leaf, int) or asarray(leaf).dtype._kind != "c":
        return [asarray(leaf, float64)]
    wide = asarray(leaf, complex128)
    return [wide.real, wide.imag]


def _directions(point: _Array, rng: "np.random.Generator") -> Iterator[tuple[str, _Array]]:
    for position in np.sort(rng.permutation(point.size)[:_MAX_ELEMENTS]):
        direction = np.zeros(point.shape)
        direction.flat[position] = 1
        index = [int(i) for i in np.unravel_index(position, point.shape)]
        yield f"at {f'element {index} = ' if index else ''}{point.flat[position]:.8g}", direction
    if point.size > _MAX_ELEMENTS:
        yield _AT_RANDOM, rng.uniform(-1, 1, point.shape)
