"""A whole recording as arrays, for analysis that cannot afford a Python object per node."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench._sites import Site

Indices = NDArray[np.int32]


@dataclass(frozen=True)
class Columns:
    """-1 stands for none. A singular name is an array of positions in the list of its plural."""

    # By node.
    op: Indices
    site: Indices
    device: Indices
    scope: Indices
    """The innermost, as a position in the arrays by scope."""
    backward: NDArray[np.bool]
    for_tangent: NDArray[np.bool]
    forward: Indices
    duration: NDArray[np.float64]
    input_starts: Indices
    """Node i has the values `inputs[input_starts[i] : input_starts[i + 1]]`; so for outputs."""
    inputs: Indices
    output_starts: Indices
    outputs: Indices
    failed: Indices
    """The nodes that raised. They have no outputs."""

    # By value.
    producer: Indices
    nbytes: NDArray[np.int64]

    # By scope, each after the one around it.
    scope_id: NDArray[np.int64]
    scope_parent: Indices
    scope_label: Indices
    scope_site: Indices

    ops: list[str]
    sites: list[Site]
    devices: list[str]
    labels: list[str]
