"""The ops of `nn`. `make generate` writes their stubs."""

from workbench._tensor.op_table import at_home

_table = at_home("nn")
globals().update(_table)
__all__ = list(_table)
