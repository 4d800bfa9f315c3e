"""A fast eager tensor runtime whose tensors and gradient tapes you can explore in Jupyter.

A package or module whose name starts with an underscore is internal, with all that is under it.
"""

import pkgutil as _pkgutil
from typing import TYPE_CHECKING

# In a checkout this folder shadows the installed package, which has the compiled parts.
__path__ = _pkgutil.extend_path(__path__, __name__)

from workbench import fft as fft
from workbench import linalg as linalg
from workbench import nn as nn
from workbench import optim as optim
from workbench import random as random
from workbench._base import exports as _exports
from workbench._core import Device as Device
from workbench._core import DType as DType
from workbench._core import Tensor as Tensor
from workbench._core import version as __version__  # noqa: F401
from workbench._devices.collectives import all_gather as all_gather
from workbench._devices.collectives import all_reduce as all_reduce
from workbench._devices.collectives import broadcast as broadcast
from workbench._devices.parallel import ParallelDevice as ParallelDevice
from workbench._devices.placement import asynchronous as asynchronous
from workbench._devices.placement import devices as devices
from workbench._devices.placement import placement as placement
from workbench._devices.placement import set_logical_cpus as set_logical_cpus
from workbench._devices.placement import synchronize as synchronize
from workbench._recording import magic as _magic
from workbench._tensor import methods as _methods  # noqa: F401
from workbench._tensor import pickles as _pickles
from workbench._tensor.device_scope import device as device
from workbench._tensor.info import *
from workbench._tensor.namespace import *
from workbench._tensor.scopes import scope as scope
from workbench._tensor.threads import get_num_threads as get_num_threads
from workbench._tensor.threads import set_num_threads as set_num_threads
from workbench._tensor.user_ops import TensorSpec as TensorSpec
from workbench._tensor.user_ops import register_op as register_op
from workbench._tensor.variable import Variable as Variable

if TYPE_CHECKING:
    from workbench._deferred import *
del TYPE_CHECKING

_exports.publish(globals(), deferred="_deferred.pyi")
globals()["__all__"] += [name for name in dir() if name.startswith("__array_")]
_pickles.accept_released_names()
_magic.register()
