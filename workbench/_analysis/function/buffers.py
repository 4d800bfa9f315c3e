"""What a trace's buffer plan does to its memory."""

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._adapters.dialects import describe, has_meaning
from workbench._recording.columns import Columns
from workbench._recording.dialect.ops import Meaning


def usage(trace: _core.Trace, table: Columns) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """By node, the bytes of the results held while it runs: with the plan, and without.

    Results that share storage count apart.
    """
    count = len(table.op)
    # A variable holds what is read from it either way.
    is_own = table.made_by(~has_meaning(table, Meaning.READ))
    nbytes = np.where(is_own, table.nbytes, 0)
    made, freed = np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    np.add.at(made, table.producer[is_own], nbytes[is_own])
    sizes = nbytes.tolist()
    freed[1:] = [sum(sizes[value] for value in trace.releases(node)[0]) for node in range(count)]
    return (made - freed[:-1]).cumsum(), made.cumsum()


def overwrites(trace: _core.Trace, node: int, op: str) -> bool:
    """The plan offers a spent operand to any op, but only these can write over what they read."""
    info = describe(op)
    is_able = info.derivative == "elementwise" or info.meaning is Meaning.OVERWRITE
    return trace.releases(node)[1] and is_able
