"""Watches the kernel for files that it reads outside the shared folder."""

import os
import site
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# Binder has its own of these, and libraries fill their caches again.
_SYSTEM = ["/dev", "/etc", "/proc", "/sys", "/usr", "/Library", "/System", "/private/etc"]
_CACHES = ["~/.cache", "~/.config", "~/.fonts", "~/.local/share/fonts", "~/Library"]
_CACHE_VARIABLES = ["HF_HOME", "IPYTHONDIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"]


class Reads:
    """Sees what Python opens, and not what a library opens from C."""

    def __init__(self) -> None:
        roots = [
            sys.prefix,
            sys.base_prefix,
            site.getusersitepackages(),
            *sys.modules["workbench"].__path__,
        ]
        roots += [*_SYSTEM, *map(os.path.expanduser, _CACHES)]
        roots += [os.environ[name] for name in _CACHE_VARIABLES if os.environ.get(name)]
        self._roots = tuple(f"{Path(root).resolve()}{os.sep}" for root in roots)
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._on_audit_event)

    def take(self) -> list[str]:
        """The files read since the last call that this kernel did not write itself."""
        read, self._read = self._read - self._written, set()
        found = (os.path.realpath(path) for path in read if os.path.isfile(path))  # noqa: PTH113
        return sorted({path for path in found if not path.startswith(self._roots)})

    def _on_audit_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int):
            is_made = args[2] & (os.O_TRUNC | os.O_EXCL)
            # An exception here would fail the user's call.
            with suppress(OSError, TypeError, ValueError):
                path = str(Path(os.fsdecode(args[0])).absolute())
                (self._written if is_made else self._read).add(path)
