"""The FLOPs and the memory of each node, as its dialect counts them."""

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import describe, dialect_of
from workbench._analysis.groups import Groups
from workbench._recording.columns import Columns, Indices, Positions
from workbench._recording.dialect.costs import Call
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording
from workbench._recording.rows import Node

MAX_OPERANDS = 4


def allocated(table: Columns) -> NDArray[np.float64]:
    """By node, the bytes of its results. A read, a view or a write in place has none of its own."""
    shares = [
        describe(op).meaning is Meaning.READ or dialect_of(op).costs.shares_memory(op)
        for op in table.ops
    ]
    nbytes = np.bincount(table.output_makers, table.nbytes[table.outputs], len(table.op))
    return np.where(np.array(shares, bool)[table.op], 0.0, nbytes)


def flops(recording: Recording, table: Columns) -> NDArray[np.float64]:
    """By node. The calls of an op on the same shapes are worked out once."""
    is_counted = np.array([op in dialect_of(op).costs.flops for op in table.ops], bool)[table.op]
    is_counted[table.failed] = False
    nodes, found = np.flatnonzero(is_counted), np.zeros(len(table.op))
    alike = Groups(
        table.op[nodes],
        *_shapes(table, table.inputs, table.input_starts, nodes),
        *_shapes(table, table.outputs, table.output_starts, nodes),
    )
    counts = [_flops_of(recording, recording.nodes[x]) for x in nodes[alike.first].tolist()]
    found[nodes] = np.array(counts, float)[alike.of]
    return found


def _shapes(table: Columns, values: Indices, starts: Indices, nodes: Positions) -> Positions:
    """A row for each operand that a formula may read: by node, its shape's number, or -1."""
    at = starts[nodes] + np.arange(MAX_OPERANDS)[:, None]
    exists = at < starts[nodes + 1]
    shapes = np.full(at.shape, -1)
    shapes[exists] = table.shape[values[at[exists]]]
    return shapes


def _flops_of(recording: Recording, node: Node) -> int:
    inputs, outputs = (
        [recording.values[x].shape for x in xs] for xs in (node.inputs, node.outputs)
    )
    # A traced function may leave sizes unknown, and the components of a tensor may differ.
    if any(shape is None or None in shape for shape in inputs + outputs):
        return 0
    return dialect_of(node.op).costs.flops[node.op](Call(inputs, outputs, node.attrs))
