"""The text that a cell shows, and what else it shows that `verify` cannot compare."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from bs4 import BeautifulSoup

from workbench._base.redaction import redact
from workbench._share import widgets
from workbench._share.notebooks import Cell, Notebook
from workbench._views.base.protocol import MIME_TYPE, Json

Channel = Literal["text", "rich_text", "stderr"]
CHANNELS: dict[Channel, str] = {
    "text": "its text",
    "rich_text": "the text of its HTML, JSON or widgets",
    "stderr": "its text on stderr",
}
# The plain form of Markdown or a formula may be only the name of its class.
TEXT_FORMS = ("text/markdown", "text/latex", "text/plain")
V1_TEXT_ENDS, V1_GAP = 4000, "\n... more text, with the hash "

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_CLASS_NAME = re.compile(r"(<[^<>\n]*>)?")
_DRAWING_TAGS = ["audio", "canvas", "embed", "iframe", "img", "object", "script", "svg", "video"]


class Shown(NamedTuple):
    texts: dict[Channel, str]
    unread: list[str]
    """Such as "a picture"."""


def shown_by(cell: Cell, notebook: Notebook, folder: Path) -> Shown:
    texts, unread = dict.fromkeys(CHANNELS, ""), []
    for output in cell.outputs:
        for channel, text in _pieces(output, notebook):
            if channel is None:
                unread.append(text)
            else:
                texts[channel] += text
    texts = {key: _ADDRESS.sub("", redact(text, folder)) for key, text in texts.items()}
    return Shown(texts, list(dict.fromkeys(unread)))


def abridged_as_in_v1(text: str) -> str:
    if len(text) <= 2 * V1_TEXT_ENDS:
        return text
    start, middle, end = text[:V1_TEXT_ENDS], text[V1_TEXT_ENDS:-V1_TEXT_ENDS], text[-V1_TEXT_ENDS:]
    digest = hashlib.sha256(middle.encode(errors="replace")).hexdigest()
    return f"{start}{V1_GAP}{digest[:16]}\n{end}"


_Pieces = Iterator[tuple[Channel | None, str]]
"""Text with its channel, or None with the name of what is not text."""


def _pieces(output: Notebook, notebook: Notebook) -> _Pieces:
    if output.output_type == "error":
        yield "text", f"{output.ename}: {output.evalue}\n"
    elif output.output_type == "stream":
        yield "text" if output.name == "stdout" else "stderr", output.text
    elif output.data.get(MIME_TYPE, {}).get("kind") == "tree":
        yield "text", f"{output.data['text/plain']}\n"  # Its names and shapes are only there.
    elif parts := widgets.parts_of(output.data, notebook):
        # A view's tensors are compared in its place.
        if widgets.NO_CONTROLS in parts:
            yield None, "a widget"
        notes = widgets.NO_CONTROLS, widgets.NO_EDITING
        markup = (x for x in parts if isinstance(x, str) and x not in notes)
        yield from _in_html("".join(markup))
    else:
        yield from _in_display(output.data)


def _in_display(data: Json) -> _Pieces:
    text = next((data[form] for form in TEXT_FORMS if form in data), None)
    if text is not None:
        yield "text", f"{text}\n"
    if any(form.startswith("image/") for form in data):
        yield None, "a picture"
    elif not _CLASS_NAME.fullmatch(text or ""):
        return  # The other forms say the same.
    elif "text/html" in data:
        yield from _in_html(data["text/html"])
    elif "application/json" in data:
        yield "rich_text", json.dumps(data["application/json"], indent=0) + "\n"
    else:
        yield from ((None, f"its {form}") for form in data if form not in TEXT_FORMS)


def _in_html(markup: str) -> _Pieces:
    # Inside an element, so that it cannot be taken for a file's name.
    page = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    if page.find(_DRAWING_TAGS):
        yield None, "what its HTML draws"
    yield from (("rich_text", f"{line}\n") for line in page.stripped_strings)
