"""The explorer's figure as data."""

import inspect
import math

import numpy as np

from workbench._adapters.samples import Array, Shape
from workbench._analysis.explorer import catalogue, code
from workbench._analysis.explorer.call import Call, Input
from workbench._analysis.explorer.curves import Curve
from workbench._analysis.explorer.evaluation import Evaluation
from workbench._tensor.digits import element_text
from workbench._views.base.protocol import UnavailableError, encoded_size, error_text, shorten
from workbench._views.explorer import schema

MAX_CELLS = 1024  # of one tensor
MAX_ALONG = 32
MAX_PLANES = 16
CELLS_BYTES = 40_000
MAX_SAVED_ROWS = 256
SAVED_ROWS_BYTES = 14_000
SAVED_CODE_BYTES = 4_000


class Figure:
    """The tensors of a call as grids of text. A large tensor shows its leading corner."""

    def __init__(self, call: Call, evaluation: Evaluation | None) -> None:
        self._call, self._evaluation = call, evaluation
        self._results = evaluation.results if evaluation else {}
        self.problem: str | None = None
        try:
            gradients = evaluation.gradient() if evaluation else {}
        except Exception as error:
            gradients, self.problem = {}, f"There is no gradient. {error_text(error)}"
        self._differentiable = set(evaluation.targets if evaluation and gradients else ())

        self._max_cells = MAX_CELLS
        while encoded_size(grids := self._grids(gradients)) > CELLS_BYTES and self._max_cells > 1:
            self._max_cells //= 2
        self.fields: schema.Evaluated = {
            **grids,
            "call": shorten(f"{code.result_name(call)} = {code.expression(call)}", 200),
            "formula": shorten(catalogue.formula_of(call.function), 100),
            "doc": _within(inspect.getdoc(call.function) or "", 2_000),
            "code": _saved_code(call),
            "jacobian": self._saved_rows(),
        }

    def row(self, result: int, cell: int) -> schema.JacobianRow:
        """For each input, the cells that a result's cell depends on, each with its derivative."""
        name, array = list(self._results.items())[result]
        index = np.unravel_index(cell, self._shown(array.shape) or 1)
        position = int(np.ravel_multi_index(index, array.shape or 1))
        found = self._evaluation.row(name, position) if self._evaluation else {}
        weights = [self._corner(found.get(each, np.zeros(0))) for each in self._call.inputs]
        return [[(int(i), element_text(flat[i])) for i in np.flatnonzero(flat)] for flat in weights]

    def _grids(self, gradients: dict[Input, Array]) -> schema.Grids:
        inputs: list[schema.InputGrid] = [
            {
                **self._grid(each.name, each.array),
                "gradient": self._cells(gradients[each]) if each in gradients else None,
            }
            for each in self._call.inputs
        ]
        results: list[schema.ResultGrid] = [
            {**self._grid(name, array), "differentiable": name in self._differentiable}
            for name, array in self._results.items()
        ]
        return {"inputs": inputs, "results": results}

    def _saved_rows(self) -> list[list[schema.JacobianRow]] | None:
        """The whole Jacobian if it is small, so that pointing needs no kernel."""
        counts = [math.prod(self._shown(array.shape)) for array in self._results.values()]
        elements = sum(each.array.size for each in self._call.inputs)
        if not self._differentiable or sum(counts) > MAX_SAVED_ROWS or elements > 4 * MAX_CELLS:
            return None
        rows: list[list[schema.JacobianRow]] = [[] for _ in counts]
        room = SAVED_ROWS_BYTES
        for result, count in enumerate(counts):
            for cell in range(count):
                rows[result].append(row := self.row(result, cell))
                if (room := room - encoded_size(row)) < 0:
                    return None
        return rows

    def _grid(self, name: str, array: Array) -> schema.Grid:
        return {
            "name": shorten(name, 40),
            "shape": array.shape,
            "dtype": str(array.dtype),
            "shown": self._shown(array.shape),
            "cells": self._cells(array),
        }

    def _shown(self, shape: Shape) -> Shape:
        shown = [min(size, MAX_ALONG) for size in shape]
        while math.prod(shown) > self._max_cells or math.prod(shown[:-2]) > MAX_PLANES:
            # Planes go first, since a whole plane says more than scraps of many.
            axes = range(len(shown) - 2 if math.prod(shown[:-2]) > 1 else len(shown))
            shown[max(axes, key=shown.__getitem__)] -= 1
        return tuple(shown)

    def _corner(self, array: Array) -> Array:
        return np.ravel(array[tuple(map(slice, self._shown(array.shape)))])

    def _cells(self, array: Array) -> list[str]:
        return list(map(element_text, self._corner(array)))


def _within(words: str, size: int) -> str:
    length = size
    while encoded_size(cut := shorten(words, length)) > size:
        length //= 2
    return cut


def _saved_code(call: Call) -> str | None:
    if sum(each.array.size for each in call.inputs) > MAX_CELLS:
        return None
    # Only a request for the code may add a variable to the notebook.
    try:
        script = code.script(call, name_for=_refuse)
    except UnavailableError:
        return None
    return script if encoded_size(script) <= SAVED_CODE_BYTES else None


def _refuse(value: object) -> str:
    raise UnavailableError(f"The notebook has no name for this {type(value).__name__}.")


def encode_curve(curve: Curve) -> schema.Curve:
    held = (f"{each.name} = {element_text(element)}" for each, element in curve.held.items())
    return {
        "along": shorten(curve.along.name, 40),
        "held": shorten(", ".join(held), 80),
        "reach": float(curve.x[-1]),
        "values": list(map(_finite, curve.y.tolist())),
        "slopes": list(map(_finite, curve.slope.tolist())),
        "marks": [
            (position, across, up)
            for position, x, y in curve.marks
            if (across := _finite(x)) is not None and (up := _finite(y)) is not None
        ],
    }


def _finite(number: float) -> float | None:
    rounded = float(f"{number:.4g}")
    return rounded if math.isfinite(rounded) else None
