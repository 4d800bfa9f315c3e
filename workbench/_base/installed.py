"""Where this package and other libraries are installed."""

from pathlib import Path

from workbench import _core

# What the build put beside the compiled module, which an editable install keeps apart.
FOLDER = Path(_core.__file__).parent
VERSION = _core.version


def version_of(distribution: str) -> str:
    from importlib import metadata  # It is slow to import.

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"
