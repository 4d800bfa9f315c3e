"""Activations and losses."""

from workbench.nn._ops import *  # noqa: F403
from workbench.nn._ops import __all__ as __all__
