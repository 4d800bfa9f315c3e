"""What the kernel and the browser agree on. See docs/internals/protocol.md."""

import json
from collections.abc import Mapping
from typing import Any

MIME_TYPE = "application/vnd.tensor-workbench.view.v1+json"
COMM_TARGET = "tensor-workbench.v1"

Json = dict[str, Any]


Snapshot = Mapping[str, Any]
"""That of any view. Each view's `schema.py` says what its own holds."""


class UnavailableError(Exception):
    """What a view asked for is gone. The message is shown to the user as it is."""


class UnchangedError(Exception):
    """A `watch` has no news yet, so its response is to be held back."""

    def __init__(self, is_queued: bool) -> None:
        self.is_queued = is_queued


def error_text(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def encoded_size(data: object) -> int:
    return len(json.dumps(data))


def shorten(text: str, length: int) -> str:
    """Cuts a user's text, so that it cannot push a snapshot past its bound."""
    text = text.encode(errors="replace").decode()  # UTF-8 has no lone surrogates
    return text if len(text) <= length else text[: length - 3] + "..."


def one_line(text: str, length: int) -> str:
    return shorten(" ".join(text.split()), length)


def bounded(text: str, nbytes: int) -> str:
    """A character takes up to 12 bytes in JSON, so a length alone is no bound."""
    text = shorten(text, nbytes - 2)
    while encoded_size(text) > nbytes:
        text = shorten(text, len(text) * 3 // 4)
    return text
