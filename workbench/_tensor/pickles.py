"""Pickles of tensors, models and optimisers name the modules that rebuild them.

Version 0.1.0 wrote the names below, and `pickle` offers no way to migrate one but to find it in
`sys.modules`.
"""

import sys

from workbench._tensor import device_scope, op_table
from workbench._tensor.array import dtypes, searching

_PUBLIC = """
    _array _array.aliases _array.arithmetic _array.creation _array.einsum
    _array.exchange _array.manipulation _array.products _collectives _user_ops"""


def accept_released_names() -> None:
    homes = dict.fromkeys(_PUBLIC.split(), sys.modules["workbench"])
    homes |= {"_op_table": op_table, "_placement": device_scope, "_runtime": device_scope}
    homes |= {"_array.dtypes": dtypes, "_array.searching": searching}  # With their result types.
    sys.modules.update({f"workbench.{name}": home for name, home in homes.items()})
