"""A fast eager tensor runtime whose tensors and gradient tapes you can explore in Jupyter.

The public names are those in `__all__`, here and in the modules that it lists. Every other module
is internal.
"""

import importlib as _importlib
import pkgutil as _pkgutil
from typing import TYPE_CHECKING

# In a checkout this folder shadows the installed package, which has the compiled parts.
__path__ = _pkgutil.extend_path(__path__, __name__)

from workbench import fft, linalg, nn, optim, random
from workbench._base.display import explore, show
from workbench._base.installed import VERSION as __version__  # noqa: F401
from workbench._core import Device, DType, Tensor
from workbench._devices.collectives import all_gather, all_reduce, broadcast
from workbench._devices.parallel import ParallelDevice
from workbench._devices.placement import (
    asynchronous,
    devices,
    placement,
    set_logical_cpus,
    synchronize,
)
from workbench._recording import magic
from workbench._tensor import methods, ops  # noqa: F401
from workbench._tensor.array import aliases as _aliases
from workbench._tensor.array import arithmetic as _arithmetic
from workbench._tensor.array import creation as _creation
from workbench._tensor.array import dtypes as _dtypes
from workbench._tensor.array import einsum as _einsum
from workbench._tensor.array import exchange as _exchange
from workbench._tensor.array import info as _info
from workbench._tensor.array import manipulation as _manipulation
from workbench._tensor.array import products as _products
from workbench._tensor.array import searching as _searching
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
from workbench._tensor.device_scope import device
from workbench._tensor.ops import *
from workbench._tensor.scopes import scope
from workbench._tensor.threads import get_num_threads, set_num_threads
from workbench._tensor.user_ops import TensorSpec, register_op
from workbench._tensor.variable import Variable

# These load when they are first used, so that importing adds little to NumPy's time.
_LATER = {
    "_autodiff.check": ["check_grad"],
    "_autodiff.custom": ["custom_gradient"],
    "_autodiff.forward": ["ForwardAccumulator", "jvp"],
    "_autodiff.tape": ["GradientTape"],
    "_autodiff.transforms": ["grad", "hessian", "jacobian", "value_and_grad", "vjp"],
    "_devices.custom": ["CustomDevice", "Operation"],
    "_devices.queue": ["TensorQueue"],
    "_recording.recording": ["Recording", "record"],
    "_function.control_flow": ["cond", "while_loop"],
    "_function.function": ["Function", "function"],
    "_function.graph": ["Graph"],
    "_function.passes": ["Rewrite", "keep", "register_pass"],
    "_analysis.explain.explain": ["explain"],
    "_analysis.explain.findings": ["Finding", "Report"],
    "_analysis.monitor.monitor": ["monitor"],
    "_analysis.tensor.summary": ["summary"],
    "_io": ["load", "save"],
}
if TYPE_CHECKING:
    from workbench import cluster, metrics, onnx
    from workbench._analysis.explain.explain import explain
    from workbench._analysis.explain.findings import Finding, Report
    from workbench._analysis.monitor.monitor import monitor
    from workbench._analysis.tensor.summary import summary
    from workbench._autodiff.check import check_grad
    from workbench._autodiff.custom import custom_gradient
    from workbench._autodiff.forward import ForwardAccumulator, jvp
    from workbench._autodiff.tape import GradientTape
    from workbench._autodiff.transforms import grad, hessian, jacobian, value_and_grad, vjp
    from workbench._devices.custom import CustomDevice, Operation
    from workbench._devices.queue import TensorQueue
    from workbench._function.control_flow import cond, while_loop
    from workbench._function.function import Function, function
    from workbench._function.graph import Graph
    from workbench._function.passes import Rewrite, keep, register_pass
    from workbench._io import load, save
    from workbench._recording.recording import Recording, record
else:

    def __getattr__(name: str) -> object:
        if name in ("cluster", "metrics", "onnx"):
            return _importlib.import_module(f"workbench.{name}")
        for module, names in _LATER.items():
            if name in names:
                home = _importlib.import_module(f"workbench.{module}")
                return globals().setdefault(name, getattr(home, name))
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "CustomDevice",
    "DType",
    "Device",
    "Finding",
    "ForwardAccumulator",
    "Function",
    "GradientTape",
    "Graph",
    "Operation",
    "ParallelDevice",
    "Recording",
    "Report",
    "Rewrite",
    "Tensor",
    "TensorQueue",
    "TensorSpec",
    "Variable",
    "all_gather",
    "all_reduce",
    "asynchronous",
    "broadcast",
    "check_grad",
    "cluster",
    "cond",
    "custom_gradient",
    "device",
    "devices",
    "explain",
    "explore",
    "fft",
    "function",
    "get_num_threads",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "keep",
    "linalg",
    "load",
    "metrics",
    "monitor",
    "nn",
    "onnx",
    "optim",
    "placement",
    "random",
    "record",
    "register_op",
    "register_pass",
    "save",
    "scope",
    "set_logical_cpus",
    "set_num_threads",
    "show",
    "summary",
    "synchronize",
    "value_and_grad",
    "vjp",
    "while_loop",
]
__all__ += _aliases.__all__
__all__ += _arithmetic.__all__
__all__ += _creation.__all__
__all__ += _dtypes.__all__
__all__ += _einsum.__all__
__all__ += _exchange.__all__
__all__ += _info.__all__
__all__ += _manipulation.__all__
__all__ += ops.__all__
__all__ += _products.__all__
__all__ += _searching.__all__

del TYPE_CHECKING
magic.register()
