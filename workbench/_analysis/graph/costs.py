"""The FLOPs and the memory of each node, as its dialect counts them."""

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.dialects import describe, dialect_of
from workbench._recording.columns import Columns
from workbench._recording.dialect.costs import Call
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording


def allocated(table: Columns) -> NDArray[np.float64]:
    """By node, the bytes of its results. A read, a view or a write in place has none of its own."""
    shares = [
        describe(op).meaning is Meaning.READ or dialect_of(op).costs.shares_memory(op)
        for op in table.ops
    ]
    nbytes = np.bincount(table.output_makers, table.nbytes[table.outputs], len(table.op))
    return np.where(np.array(shares, bool)[table.op], 0.0, nbytes)


def flops(recording: Recording, table: Columns) -> NDArray[np.float64]:
    """By node."""
    formulas = [dialect_of(op).costs.flops.get(op) for op in table.ops]
    is_counted = np.array([x is not None for x in formulas], bool)[table.op]
    is_counted[table.failed] = False
    found = np.zeros(len(table.op))
    for index in np.flatnonzero(is_counted).tolist():
        node, formula = recording.nodes[index], formulas[table.op[index]]
        assert formula is not None
        inputs, outputs = (
            [recording.values[id].shape for id in ids] for ids in (node.inputs, node.outputs)
        )
        if all(shape is not None and None not in shape for shape in inputs + outputs):
            found[index] = formula(Call(inputs, outputs, node.attrs))
    return found
