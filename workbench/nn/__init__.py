"""Activations and losses."""

from workbench.nn._ops import *
from workbench.nn._ops import __all__ as __all__
