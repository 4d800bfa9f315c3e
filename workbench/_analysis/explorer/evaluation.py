"""What a call gives: its results, and their derivatives by its inputs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import workbench as wb
from workbench import Tensor, _core
from workbench._analysis.explorer.call import Call, Input
from workbench._analysis.explorer.code import result_name
from workbench._analysis.explorer.isolation import own_random_numbers
from workbench._analysis.explorer.ready import Array
from workbench._tensor.array.dtypes import is_inexact

MAX_RESULTS = 16


class Evaluation:
    """Runs a call, on other elements than its own if `arrays` gives them.

    The derivative of a complex result is that of its real part.
    """

    @own_random_numbers()
    def __init__(self, call: Call, arrays: Mapping[Input, Array] | None = None) -> None:
        tensors = {each: wb.asarray(arrays[each] if arrays else each.array) for each in call.inputs}
        self._sources = [each for each, tensor in tensors.items() if is_inexact(tensor)]
        self.results: dict[str, Array] = {}

        def differentiable(*watched: Tensor) -> dict[str, Tensor]:
            returned = call.run(tensors | dict(zip(self._sources, watched, strict=True)))
            results = dict(_named(result_name(call), returned))
            if not 0 < len(results) <= MAX_RESULTS:
                raise ValueError(f"shows 1 to {MAX_RESULTS} results, and got {len(results)}")
            self.results = {name: _core.peek(y).numpy() for name, y in results.items()}
            return {name: wb.real(y) for name, y in results.items() if is_inexact(y)}

        targets, self._pull_back = wb.vjp(differentiable, *map(tensors.get, self._sources))
        self._targets = {name: (y.shape, y.dtype) for name, y in targets.items()}

    def has_derivative(self, result: str) -> bool:
        return bool(self._sources) and result in self._targets

    def gradient(self) -> dict[Input, Array]:
        """Of the sum of all the results. It is empty where nothing has a derivative."""
        return self._weighted({name: wb.ones(*like) for name, like in self._targets.items()})

    def row(self, result: str, position: int) -> dict[Input, Array]:
        """The gradient of one element, counted in row-major order: a row of the Jacobian."""
        if not self.has_derivative(result):
            return {}
        seeds = {name: wb.zeros(*like) for name, like in self._targets.items()}
        seeds[result][np.unravel_index(position, seeds[result].shape)] = 1
        return self._weighted(seeds)

    @own_random_numbers()
    def _weighted(self, seeds: dict[str, Tensor]) -> dict[Input, Array]:
        if not seeds or not self._sources:
            return {}
        gradients = self._pull_back(seeds)
        return {each: g.numpy() for each, g in zip(self._sources, gradients, strict=True)}


def _named(name: str, returned: Any) -> Iterator[tuple[str, Tensor]]:
    """Each tensor in what a function returned, after the expression that picks it out."""
    if hasattr(returned, "_fields"):
        for field, item in zip(returned._fields, returned, strict=True):
            yield from _named(f"{name}.{field}", item)
    elif isinstance(returned, list | tuple | dict):
        for key, item in returned.items() if isinstance(returned, dict) else enumerate(returned):
            yield from _named(f"{name}[{key!r}]", item)
    elif isinstance(returned, Tensor | complex | float | int | np.ndarray | np.generic):
        yield name, _core.read(returned)
    else:
        raise TypeError(f"the function must return tensors, not {type(returned).__name__}")
