"""What a call gives: its results, and their derivatives by its inputs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from workbench._adapters.samples import Array
from workbench._analysis.explorer.call import Call, Input
from workbench._analysis.explorer.code import result_name
from workbench._analysis.explorer.isolation import own_random_numbers

MAX_RESULTS = 16
_NUMERIC = (complex, float, int, np.ndarray, np.generic)


class Evaluation:
    """Runs a call, on other elements than its own if `arrays` gives them.

    The derivative of a complex result is that of its real part.
    """

    def __init__(self, call: Call, arrays: Mapping[Input, Array] | None = None) -> None:
        library = self._library = call.library
        arrays = arrays or {each: each.array for each in call.inputs}
        tensors = {each: library.to_tensor(arrays[each]) for each in call.inputs}
        self._sources = [each for each in call.inputs if _is_inexact(arrays[each])]
        self.results: dict[str, Array] = {}

        def differentiable(*watched: Any) -> dict[str, Any]:
            returned = call.run(tensors | dict(zip(self._sources, watched, strict=True)))
            results = dict(self._named(result_name(call), returned))
            if not results and not isinstance(returned, list | tuple | dict):
                raise TypeError(f"the function must return tensors, not {type(returned).__name__}")
            if not 0 < len(results) <= MAX_RESULTS:
                raise ValueError(f"shows 1 to {MAX_RESULTS} results, and got {len(results)}")
            self.results = {name: library.to_numpy(y) for name, y in results.items()}
            return {name: y.real for name, y in results.items() if _is_inexact(self.results[name])}

        with own_random_numbers(library):
            targets, self._pull_back = library.vjp(differentiable, *map(tensors.get, self._sources))
        self.targets = {name: self.results[name].real for name in targets}
        """The results that can have a derivative."""

    def gradient(self) -> dict[Input, Array]:
        """Of the sum of all the results. It is empty where nothing has a derivative."""
        return self._weighted({name: np.ones_like(y) for name, y in self.targets.items()})

    def row(self, result: str, position: int) -> dict[Input, Array]:
        """The gradient of one element, counted in row-major order: a row of the Jacobian."""
        if result not in self.targets:
            return {}
        seeds = {name: np.zeros_like(y) for name, y in self.targets.items()}
        seeds[result].flat[position] = 1
        return self._weighted(seeds)

    def _weighted(self, seeds: dict[str, Array]) -> dict[Input, Array]:
        if not seeds or not self._sources:
            return {}
        with own_random_numbers(library := self._library):
            gradients = self._pull_back({name: library.to_tensor(x) for name, x in seeds.items()})
        return dict(zip(self._sources, map(library.to_numpy, gradients), strict=True))

    def _named(self, name: str, result: Any) -> Iterator[tuple[str, Any]]:
        """Each tensor in what a function returned, after the expression that picks it out.

        A model's output may hold other things beside them, such as a cache.
        """
        if isinstance(result, tuple) and (fields := getattr(result, "__match_args__", None)):
            for field, item in zip(fields, result, strict=True):
                yield from self._named(f"{name}.{field}", item)
        elif isinstance(result, list | tuple | dict):
            for key, item in result.items() if isinstance(result, dict) else enumerate(result):
                yield from self._named(f"{name}[{key!r}]", item)
        elif isinstance(result, (self._library.TENSOR_TYPE, *_NUMERIC)):
            yield name, self._library.to_tensor(result)


def _is_inexact(array: Array) -> bool:
    return array.dtype.kind not in "biu"  # NumPy has no kind for bfloat16.
