"""What the build put beside the compiled module, which an editable install keeps apart."""

from pathlib import Path

from workbench import _core

FOLDER = Path(_core.__file__).parent
VERSION = _core.version
