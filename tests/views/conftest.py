import base64
import io
import json
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from PIL import Image
from traitlets.config import Config

import workbench as wb
from workbench._views.base import registry
from workbench._views.base.protocol import MIME_TYPE


class Output:
    """What a notebook receives for an object, as it arrives there: through JSON."""

    def __init__(self, obj, view=None):
        data, _ = wb.show(obj, view)._repr_mimebundle_()
        text = json.dumps(data, allow_nan=False)
        self.size = len(text)
        self.data = json.loads(text)
        self.snapshot = self.data[MIME_TYPE]

    def picture(self):
        return Image.open(io.BytesIO(base64.b64decode(self.data["image/png"]))).convert("RGB")

    def ask(self, method, /, **args):
        request = {"ticket": "t", "view": self.snapshot["id"], "method": method, "args": args}
        response, buffers = registry.respond(request)
        return json.loads(json.dumps(response, allow_nan=False)), buffers


@pytest.fixture
def output_of():
    return Output


@pytest.fixture
def shell(monkeypatch, tmp_path):
    """IPython in this process, with `wb` imported."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    made = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    made.run_cell("import workbench as wb")
    yield made
    made.cleanup()
    InteractiveShell.clear_instance()
