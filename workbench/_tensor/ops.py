"""The ops of the top-level namespace. `make generate` writes their stubs."""

from workbench._tensor.op_table import at_home

_table = at_home("root")
globals().update(_table)
__all__ = list(_table)
