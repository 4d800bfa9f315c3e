"""The graph of a traced function, at one stage of its optimisation."""

import operator
from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal

from workbench._base.errors import require
from workbench._function.history import History
from workbench._recording import origins
from workbench._recording.recording import Recording
from workbench._recording.rows import Node


class Graph(Recording):
    """A recording of ops that have yet to run: it has types and constants, but no other values.

    A value has the same position in `values` at every stage, so those that a pass removed are
    still listed, with no producer.
    """

    __module__ = "workbench"

    def __init__(self, history: History, optimized: bool = True) -> None:
        if not isinstance(history, History):
            raise TypeError("Graph: one comes from wb.function(f).graph(...), or from wb.load")
        trace = history.optimized if optimized else history.traced
        super().__init__(trace.recording(), history.origin)
        self._history, self._trace = history, trace
        self._stage = len(history.passes) if optimized else 0
        self.learn_names(history.constants)

    @property
    def inputs(self) -> tuple[int, ...]:
        """The positions in `values` of the tensors and floats among the arguments."""
        return tuple(self._trace.inputs)

    @property
    def outputs(self) -> tuple[int, ...]:
        """The positions in `values` of what the function returns."""
        return tuple(self._trace.outputs)

    @property
    def frozen(self) -> Mapping[str, str]:
        """The numbers and tensors that were taken as constants, by name, each described."""
        return MappingProxyType(self._history.frozen)

    @property
    def rerun_reason(self) -> str | None:
        """Why the function's Python runs at every call. None if its guards make that needless."""
        return self._history.rerun_reason

    def producer(self, value: int) -> Node | None:
        """The node that makes a value; None for an input, a constant or a variable."""
        index = self.values[operator.index(value)].producer
        return None if index is None else self.nodes[index]

    def parts(self, node: Node) -> list[Node]:
        """The ops that a fused node took the place of; none for any other node."""
        parts = self._trace.parts(self._index_of(node, "parts"))
        return [] if parts is None else list(Recording(parts.recording(), origins.TRACE).nodes)

    def source(self, node: Node, dialect: Literal["cuda", "opencl"] = "cuda") -> str | None:
        """The kernel that a GPU runs for a fused node whose inputs are contiguous. It needs no GPU.

        None for any other node, and for complex numbers, which a GPU leaves to the CPU.
        """
        if dialect not in ("cuda", "opencl"):
            raise ValueError(f"source: the dialect must be 'cuda' or 'opencl', not {dialect!r}")
        return self._history.source(self._trace, self._index_of(node, "source"), dialect)

    def bodies(self, node: Node, *, optimized: bool = True) -> dict[str, "Graph"]:
        """The graphs inside a `cond` or a `while_loop`, by the names of its parameters."""
        bodies = self._history.bodies(self._trace, self._index_of(node, "bodies"))
        return {name: Graph(body, optimized) for name, body in bodies.items()}

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes)} ops>"

    def _index_of(self, node: Node, caller: str) -> int:
        require(node, Node, f"{caller}: the node")
        if node.index >= len(self.nodes):
            raise IndexError(f"{caller}: this graph has no node {node.index}")
        return node.index
