"""Records a running PyTorch program. docs/internals/pytorch.md says how the parts fit together."""

import operator
import warnings
from functools import cache

import torch

from workbench._recording.captures import Capture
from workbench._recording.recording import Recording

SUPPORTED = "2.13"

# The capture cannot do without these, and PyTorch promises none of them.
_PRIVATE = """
    _C._DisableTorchDispatch _C._are_functorch_transforms_active _C._functions.AccumulateGrad
    _C._get_dispatch_mode _C._TorchDispatchModeKey
    _C._get_dispatch_stack_at _C._get_function_stack_at _C._get_torch_function_state
    _C._has_storage _C._is_fwd_grad_enabled _C._len_torch_dispatch_stack
    _C._len_torch_function_stack _C._pop_torch_dispatch_stack _C._pop_torch_function_stack
    _C._push_on_torch_dispatch_stack _C._push_on_torch_function_stack _C._set_torch_function_state
    _C.DisableTorchFunction _C.TensorBase _is_functional_tensor Tensor._is_zerotensor
    compiler.set_stance nn.modules.module._global_forward_hooks_always_called
"""


def capture(recording: Recording) -> Capture | None:
    """None for a PyTorch that cannot be recorded, which must not cost the user our own ops."""
    if not _can_record():
        return None
    from workbench._adapters.torch.capture.hooks import TorchCapture

    return TorchCapture(recording)


@cache
def _can_record() -> bool:
    """It says once what it makes of another version."""
    try:
        operator.attrgetter(*_PRIVATE.split())(torch)
    except AttributeError as error:
        _warn(f"its ops are not recorded, since it has no {error.name}")
        return False
    if not torch.__version__.startswith(f"{SUPPORTED}."):
        _warn("its ops are recorded, but that has not been tested")
    return True


def _warn(verdict: str) -> None:
    message = f"wb.record supports PyTorch {SUPPORTED}. This is {torch.__version__}: {verdict}"
    warnings.warn(message, RuntimeWarning, stacklevel=6)
