"""Collects the nodes and initializers of a graph that is being exported."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper


class Builder:
    """`g.Add(a, 1)` adds a node and gives the name of its result.

    An operand is a name, a number in `dtype`, or a list of int64.
    """

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.scope = ""
        self.dtype: np.dtype[Any] = np.dtype(np.float32)
        self._nbytes = 0
        self._taken: set[str] = set()
        self._uses: Counter[str] = Counter()

    def __getattr__(self, op_type: str) -> Callable[..., str]:
        return partial(self._single, op_type)

    def add(
        self, op_type: str, operands: Iterable[Any], results: int, **attributes: Any
    ) -> list[str]:
        inputs = list(map(self._operand, operands))
        name = self.fresh(f"{self.scope}/{op_type}")
        outputs = [self.fresh(f"{name}_output") for _ in range(results)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        """A node and not an initializer, which loading would take for a weight."""
        return self.Constant(value=self._stored(np.asarray(value, dtype)))

    def weight(self, name: str, value: ArrayLike) -> str:
        self.initializers.append(self._stored(np.asarray(value), self.fresh(name)))
        return self.initializers[-1].name

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self.Cast(x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, x: str, shape: Iterable[int]) -> str:
        return self.Reshape(x, list(shape), allowzero=1)

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._taken.add(name)
        return name

    def _stored(self, array: NDArray[Any], name: str | None = None) -> TensorProto:
        self._nbytes += array.nbytes
        if self._nbytes >= onnx.checker.MAXIMUM_PROTOBUF:
            raise NotImplementedError("onnx.export: the weights pass the 2 GiB that one file holds")
        return numpy_helper.from_array(array, name)

    def _single(self, op_type: str, *operands: Any, **attributes: Any) -> str:
        return self.add(op_type, operands, 1, **attributes)[0]

    def _operand(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        return self.constant(given, np.int64 if isinstance(given, list | tuple) else self.dtype)
