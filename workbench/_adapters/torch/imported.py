"""Whether the program uses PyTorch, which we never import first."""

import sys


def is_imported() -> bool:
    """False too while it is still being imported, which another thread may be doing."""
    module = sys.modules.get("torch")
    return module is not None and not getattr(module.__spec__, "_initializing", False)
