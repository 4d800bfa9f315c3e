"""A fast eager tensor runtime whose tensors and gradient tapes you can explore in Jupyter.

The public names are those in `__all__`, here and in the modules that it lists. Every other module
is internal.
"""

import pkgutil as _pkgutil

# In a checkout this folder shadows the installed package, which has the compiled parts.
__path__ = _pkgutil.extend_path(__path__, __name__)

from workbench import _magic, _methods, _ops, fft, linalg, nn, optim, random  # noqa: F401
from workbench._array import aliases as _aliases
from workbench._array import arithmetic as _arithmetic
from workbench._array import creation as _creation
from workbench._array import dtypes as _dtypes
from workbench._array import einsum as _einsum
from workbench._array import exchange as _exchange
from workbench._array import info as _info
from workbench._array import manipulation as _manipulation
from workbench._array import products as _products
from workbench._array import searching as _searching
from workbench._array.aliases import *
from workbench._array.arithmetic import *
from workbench._array.creation import *
from workbench._array.dtypes import *
from workbench._array.einsum import *
from workbench._array.exchange import *
from workbench._array.info import *
from workbench._array.manipulation import *
from workbench._array.products import *
from workbench._array.searching import *
from workbench._autodiff.check import check_grad
from workbench._autodiff.custom import custom_gradient
from workbench._autodiff.forward import ForwardAccumulator, jvp
from workbench._autodiff.tape import GradientTape
from workbench._autodiff.transforms import grad, hessian, jacobian, value_and_grad, vjp
from workbench._core import Device, DType, Tensor
from workbench._display import explore, show
from workbench._installed import VERSION as __version__  # noqa: F401
from workbench._ops import *
from workbench._recording import Recording, record
from workbench._runtime import devices, get_num_threads, set_num_threads
from workbench._scopes import scope
from workbench._user_ops import TensorSpec, register_op
from workbench._variable import Variable
from workbench.analysis.summary import summary
from workbench.io import load, save

__all__ = [
    "DType",
    "Device",
    "ForwardAccumulator",
    "GradientTape",
    "Recording",
    "Tensor",
    "TensorSpec",
    "Variable",
    "check_grad",
    "custom_gradient",
    "devices",
    "explore",
    "fft",
    "get_num_threads",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "linalg",
    "load",
    "nn",
    "optim",
    "random",
    "record",
    "register_op",
    "save",
    "scope",
    "set_num_threads",
    "show",
    "summary",
    "value_and_grad",
    "vjp",
]
__all__ += _aliases.__all__
__all__ += _arithmetic.__all__
__all__ += _creation.__all__
__all__ += _dtypes.__all__
__all__ += _einsum.__all__
__all__ += _exchange.__all__
__all__ += _info.__all__
__all__ += _manipulation.__all__
__all__ += _ops.__all__
__all__ += _products.__all__
__all__ += _searching.__all__

_magic.register()
