"""The array functions and dtypes, as `workbench` has them. Each module lists its own."""
# ruff: noqa: F403

from workbench._tensor.array.aliases import *
from workbench._tensor.array.arithmetic import *
from workbench._tensor.array.creation import *
from workbench._tensor.array.dtypes import *
from workbench._tensor.array.einsum import *
from workbench._tensor.array.exchange import *
from workbench._tensor.array.info import *
from workbench._tensor.array.manipulation import *
from workbench._tensor.array.products import *
from workbench._tensor.array.searching import *
from workbench._tensor.ops import *
