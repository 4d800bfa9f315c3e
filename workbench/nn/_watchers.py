"""What wraps every module call. It is kept apart from any module's own state."""

from collections.abc import Callable
from typing import Any

active: list[Callable[..., Any]] = []
"""Each takes the module, a function like `_core.call_module` and its arguments, and calls that."""
