"""The markup of a stand-alone page. labextension/src/page/ brings it to life."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from workbench._base import installed
from workbench._base.redaction import redact
from workbench._io.storage import write_bytes
from workbench._views.page.archive import Archive, Omission, share_budget

FORMAT, VERSION = "tensor-workbench-page", 1
SUFFIXES = (".html", ".htm")

_DOCUMENT = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
</head>
<body class="wb-page">
{body}
</body>
</html>
"""


def document(title: str, body: str) -> str:
    return _DOCUMENT.format(title=escape(title), body=body)


def write(file: Path, page: str) -> None:
    write_bytes(file.absolute(), page.encode(errors="replace"))


def placeholder(position: int, data: Mapping[str, Any], metadata: Mapping[str, Any]) -> str:
    """Where a view goes. It holds the output's picture, for a reader that runs no script."""
    still = picture(data, metadata) if "image/png" in data else ""
    return f'<div data-wb-output="{position}">{still}</div>'


def picture(data: Mapping[str, Any], metadata: Mapping[str, Any]) -> str:
    address = escape(f"data:image/png;base64,{data['image/png']}")
    width = escape(str(metadata.get("image/png", {}).get("width", "")))
    return f'<img src="{address}" width="{width}" alt="A picture of the output">'


def footer(
    snapshots: Sequence[object], archives: Sequence[Archive], budget: int
) -> tuple[str, set[Omission]]:
    """The footer, the data and the script; and the causes of whatever they lack."""
    kept, blobs = share_budget(archives, budget)
    outputs = [
        {"snapshot": snapshot, "entries": each["entries"]}
        for snapshot, each in zip(snapshots, kept, strict=True)
    ]
    data = {"format": FORMAT, "version": VERSION, "outputs": outputs, "blobs": blobs}
    omitted: set[Omission] = {each["omitted"] for each in kept if each["omitted"]}
    rest = " Some detail was left out." if omitted else ""
    footer = (
        f"Tensor Workbench {installed.VERSION}. This page needs no kernel and no network. "
        f"Its budget for data is {budget / 1e6:g} MB.{rest}"
    )
    return f'<footer class="wb-page-footer">{footer}</footer>\n{scripts(data)}', omitted


def scripts(data: object) -> str:
    # With no "<" in it, no text can end the element.
    text = redact(json.dumps(data)).replace("<", r"\u003c")
    script = (installed.FOLDER / "_static" / "page.js").read_text(encoding="utf-8")
    return (
        f'<script type="application/json" id="wb-data">{text}</script>\n'
        f'<script type="module">{script}</script>'
    )
