"""A fast eager tensor runtime whose tensors and gradient tapes you can explore in Jupyter.

The public names are those in `__all__` here, in `nn` and in `random`. Every other module is
internal.
"""

import pkgutil as _pkgutil

# In a checkout this folder shadows the installed package, which has the compiled parts.
__path__ = _pkgutil.extend_path(__path__, __name__)

from workbench import _ops, nn, random
from workbench._autodiff.check import check_grad
from workbench._autodiff.tape import GradientTape
from workbench._autodiff.transforms import grad, value_and_grad
from workbench._core import Device, DType, Tensor, bool, float32, float64, int32, int64
from workbench._creation import arange, asarray, full, full_like, ones, ones_like, zeros, zeros_like
from workbench._display import show
from workbench._functions import clip, transpose
from workbench._installed import VERSION as __version__  # noqa: F401
from workbench._ops import *  # noqa: F403
from workbench._runtime import devices, get_num_threads, set_num_threads
from workbench._tensor import Variable
from workbench.analysis.summary import summary

__all__ = [
    "DType",
    "Device",
    "GradientTape",
    "Tensor",
    "Variable",
    "arange",
    "asarray",
    "bool",
    "check_grad",
    "clip",
    "devices",
    "float32",
    "float64",
    "full",
    "full_like",
    "get_num_threads",
    "grad",
    "int32",
    "int64",
    "nn",
    "ones",
    "ones_like",
    "random",
    "set_num_threads",
    "show",
    "summary",
    "transpose",
    "value_and_grad",
    "zeros",
    "zeros_like",
]
__all__ += _ops.__all__
