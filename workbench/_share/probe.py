"""Runs in the kernel, and reports what each cell displayed, drew, read and imported."""

import ast
import functools
import resource
import sys
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from workbench import _core, metrics
from workbench._analysis.notebook import variable_for
from workbench._core import Tensor
from workbench._share import displayed, fingerprints
from workbench._share.draws import Draws
from workbench._share.reads import Reads
from workbench._tensor.variable import Variable
from workbench._views.base import view as views
from workbench._views.base.protocol import Json, shorten
from workbench._views.function.view import FunctionView

# A loop may print thousands of tensors.
MAX_FIRST, MAX_LAST = 48, 16


class _Probe(ast.NodeTransformer):
    def __init__(self, shell: Any, seed: int) -> None:
        self._seed = seed
        self._first: list[fingerprints.Fingerprint] = []
        self._last: deque[fingerprints.Fingerprint] = deque(maxlen=MAX_LAST)
        self._count = 0
        self._unread: set[str] = set()
        self._changing: dict[int, Any] = {}
        self._is_formatting = False
        self._imported = {"numpy"}
        self._preloaded = set(_module_files())
        self._draws, self._reads = Draws(shell.user_ns), Reads()
        self._ops: dict[tuple[str, ...], object] = {}

        shell.ast_transformers.append(self)
        views.observers.append(self._on_view)
        shell.display_formatter.format = self._displaying(shell.display_formatter.format)
        for kind, method in [(Tensor, "__repr__"), (Tensor, "__format__"), (Variable, "__repr__")]:
            setattr(kind, method, self._printing(getattr(kind, method)))

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self._imported |= {alias.name for alias in node.names}
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        self._imported.add(node.module or "")
        return node

    def after_cell(self) -> Json:
        for subject in self._changing.values():
            self._keep(displayed.in_subject(subject))
        tensors = [*self._first, *self._last]
        unread, self._unread = sorted(self._unread), set()
        if dropped := self._count - len(tensors):
            unread.append(f"{dropped} of its tensors")
        self._first, self._changing, self._count = [], {}, 0
        self._last.clear()
        before, self._ops = self._ops, dict(metrics.collect()["wb_ops_total"].series)
        devices = {key[1] for key, count in self._ops.items() if count != before.get(key, 0)}
        draws = _core.unobserved(self._draws.take)
        # Libraries draw from this one for their own ends, such as when to try again.
        if "random" not in self._imported:
            draws["unseeded"] = [name for name in draws["unseeded"] if name != "random"]
        return {
            "tensors": tensors,
            "unread": unread,
            **draws,
            "devices": sorted(devices),
            "files": self._reads.take(),
            "memory": _peak_bytes(),
        }

    def modules(self) -> dict[str, str]:
        """The file of each module that is loaded for the notebook's sake, and not the kernel's."""
        return {
            name: file
            for name, file in _module_files().items()
            if name in self._imported or self._preloaded.isdisjoint([name, name.partition(".")[0]])
        }

    def _keep(self, arrays: displayed.Named) -> None:
        for name, array in _core.unobserved(lambda: list(arrays)):
            self._count += 1
            kept = self._first if len(self._first) < MAX_FIRST else self._last
            kept.append(fingerprints.take(shorten(name, 80), array, self._seed))

    def _on_view(self, view: views.View, _snapshot: Json) -> None:
        if (subject := displayed.changing_subject(view)) is not None:
            self._changing[id(subject)] = subject
        elif isinstance(view, FunctionView):
            self._unread.add("a function's graph")
        else:
            self._keep(displayed.in_view(view))

    def _displaying(self, format: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(format)
        def observed(value: object, *args: Any, **named: Any) -> Any:
            if not isinstance(value, Tensor):  # which comes by its view
                self._keep(displayed.in_value(variable_for(value) or displayed.UNNAMED, value))
            outer, self._is_formatting = self._is_formatting, True
            try:
                return format(value, *args, **named)
            finally:
                self._is_formatting = outer

        return observed

    def _printing(self, method: Callable[..., str]) -> Callable[..., str]:
        @functools.wraps(method)
        def observed(tensor: Tensor, *args: Any) -> str:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            is_ours = self._is_formatting or caller.startswith("workbench.")
            text = method(tensor, *args)
            if not is_ours and threading.current_thread() is threading.main_thread():
                name = variable_for(tensor) or "a printed tensor"
                self._keep(displayed.in_value(name, tensor))
            return text

        return observed


def _module_files() -> dict[str, str]:
    """Asking a lazy module for an attribute would load it."""
    found = {name: getattr(x, "__dict__", {}) for name, x in list(sys.modules.items())}
    return {name: x["__file__"] for name, x in found.items() if type(x.get("__file__")) is str}


def _peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux that would start from the peak of the process that launched the kernel.
    status = Path("/proc/self/status").read_bytes()
    return int(status.partition(b"VmHWM:")[2].split()[0]) * 1024


_probe: _Probe


def start(seed: int) -> None:
    global _probe
    _probe = _Probe(get_ipython(), seed)


def after_cell() -> Json:
    return _probe.after_cell()


def after_notebook() -> Json:
    return {
        "modules": _probe.modules(),
        "instruction_set": _core.instruction_set(),
        "blas": " ".join(_core.blas_description().split()),
        "threads": _core.thread_count(),
    }
