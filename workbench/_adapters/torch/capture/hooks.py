"""Hooks the capture into PyTorch for the length of a block, and takes it out again."""

import os
import sys
import threading
from types import TracebackType
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.optim import Optimizer
from torch.optim.optimizer import _global_optimizer_pre_hooks as _STEP_HOOKS
from torch.optim.optimizer import register_optimizer_step_pre_hook

from workbench._adapters.torch.capture import origins
from workbench._adapters.torch.capture.backward import Backward
from workbench._adapters.torch.capture.calls import Calls
from workbench._adapters.torch.capture.context import Context
from workbench._adapters.torch.capture.eager import EagerStance
from workbench._adapters.torch.capture.modes import Modes
from workbench._adapters.torch.capture.ops import Ops
from workbench._adapters.torch.capture.sources import Sources
from workbench._adapters.torch.capture.spans import Spans
from workbench._adapters.torch.capture.values import Values
from workbench._recording.builder import Builder
from workbench._recording.recording import Recording

# For inference these have fused kernels, which they give up if any function mode is on.
_FUSED = (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)


class TorchCapture:
    def __init__(self, recording: Recording) -> None:
        self._context = context = Context(Builder.extending(recording))
        self._modes = Modes()
        self._values = values = Values(context)
        self._spans = Spans(context, values)
        self._sources = Sources(context, values, self._spans)
        self._ops = Ops(context, values, self._spans.locate)
        self._backward = Backward(context, values, self._ops, self._modes, self._sources)
        self._thread = threading.get_ident()
        self._stance = EagerStance()
        self.directory = values.directory

    def open(self) -> None:
        # Stop may come between any two calls, so each thing can be undone before it is done.
        _open.add(self)
        modules.register_module_forward_pre_hook(self._before_module)
        modules.register_module_forward_hook(self._after_module, always_call=True)
        register_optimizer_step_pre_hook(self._before_step)
        self._stance.take()
        self._modes.open(self._ops.run, Calls(self._ops, self._values, self._backward).run)

    def flush(self) -> None:
        self._values.elements.flush()
        with torch._C.DisableTorchFunction():
            self._sources.flush()

    def close(self, error: BaseException | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            _finish_context_managers(error.__traceback__)
        self.unhook()
        self._context.passes = 0
        with torch._C.DisableTorchFunction():
            self._context.close_spans(0)
            self._values.catch_up_users_variables()
        self.flush()
        with torch._C.DisableTorchFunction():
            self._values.close()

    def unhook(self) -> None:
        self._modes.close()
        self._backward.remove_hooks()
        self._stance.give_up()
        self._remove_hooks()
        _open.discard(self)

    def _is_our_thread(self) -> bool:
        """Hooks are the whole process's. An accelerator's backward pass has a thread of its own."""
        return threading.get_ident() == self._thread or (
            self._context.passes > 0 and origins.current_node() is not None
        )

    def _before_module(self, module: nn.Module, args: object) -> None:
        if not self._is_our_thread():
            return
        with torch._C.DisableTorchFunction():
            span = self._spans.enter_module(module, sys._getframe(1))
            is_fused = span is not None and isinstance(module, _FUSED) and _is_inference(module)
        if span and is_fused and self._modes.calls.off():
            span.on_close.append(self._modes.calls.on)

    def _after_module(self, module: nn.Module, args: object, result: object) -> None:
        if self._is_our_thread():
            with torch._C.DisableTorchFunction():
                self._spans.leave_module(module, result)

    def _before_step(self, optimiser: Optimizer, args: Any, kwargs: Any) -> Any:
        if not self._is_our_thread():
            return None
        with torch._C.DisableTorchFunction():
            return self._spans.enter_step(optimiser, args, kwargs, sys._getframe(1))

    def _remove_hooks(self) -> None:
        for table in (
            modules._global_forward_pre_hooks,
            modules._global_forward_hooks,
            _STEP_HOOKS,
        ):
            for key, hook in list(table.items()):
                if getattr(hook, "__self__", None) is self:
                    modules._global_forward_hooks_always_called.pop(key, None)
                    del table[key]


_open: set[TorchCapture] = set()


def _unhook_all() -> None:
    for capture in list(_open):
        capture.unhook()


# A data loader's worker would go on recording for nobody, until its memory ran out.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unhook_all)


def _is_inference(module: nn.Module) -> bool:
    is_learning = torch.is_grad_enabled() and any(x.requires_grad for x in module.parameters())
    return not module.training and not is_learning


def _finish_context_managers(traceback: TracebackType | None) -> None:
    """PyTorch takes a mode off its stack with a generator. One that Stop left suspended would put
    ours back whenever the traceback is dropped."""
    while traceback is not None:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        if frame.f_code.co_filename.endswith("contextlib.py"):
            generator: Any = getattr(frame.f_locals.get("self"), "gen", None)
            if getattr(generator, "__name__", None) == "_pop_mode_temporarily":
                generator.close()
