import base64
import io
import json

import pytest
from PIL import Image

import workbench as wb
from workbench.views import registry
from workbench.views.protocol import MIME_TYPE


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
