"""Where this package and other libraries are installed."""

import os
from pathlib import Path

from workbench import _core

# What the build put beside the compiled module, which an editable install keeps apart.
FOLDER = Path(_core.__file__).parent
VERSION = _core.version

_LIBRARIES = (f"{Path(os.__file__).parent}/", f"{Path(__file__).parent.parent}/", "<frozen ")
# By name, since an environment may also use the system's packages, or another environment's.
_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")


def version_of(distribution: str) -> str:
    from importlib import metadata  # It is slow to import.

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def is_library_file(file: str) -> bool:
    """Whether it belongs to Python, to an installed package or to us, and so not to the user."""
    return file.startswith(_LIBRARIES) or any(part in file for part in _PACKAGE_FOLDERS)
