"""`workbench export`: a notebook as one HTML file, in which the views still work."""

import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from workbench.share import kernel, notebooks, typesetting
from workbench.share.errors import ShareError
from workbench.share.notebooks import WIDGET_VIEW, Notebook
from workbench.views.page import html
from workbench.views.page.answers import Answers
from workbench.views.protocol import MIME_TYPE, Json

WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
NO_CONTROLS = '<p class="wb-page-note">The controls that belong here need a running notebook.</p>'


def export(path: Path, to: Path | None, budget: int, saved: bool, timeout: int | None) -> None:
    notebook = notebooks.read(path)
    to = to or path.with_suffix(".html")
    if to.is_dir() or to.suffix.lower() not in html.SUFFIXES or (to.exists() and to.samefile(path)):
        raise ShareError(f"{to} is not a name for the page; give one that ends in .html")
    if not to.parent.is_dir():
        raise ShareError(f"cannot write {to}: there is no folder {to.parent}")
    found = {} if saved else _run(notebook, path, budget, timeout)

    snapshots: list[Json] = []
    for output in _outputs(notebook):
        if parts := list(_parts(output.data, _widgets(notebook))):
            output.data = {"text/html": _markup(parts, snapshots, output)}
    notebook.metadata.pop("widgets", None)
    answers = [
        found.get(x.get("id") or "") or Answers(entries=[], blobs={}, is_whole=not x.get("id"))
        for x in snapshots
    ]
    ending, is_whole = html.ending(snapshots, answers, 0 if saved else budget)
    before, _, after = typesetting.document(notebook, path).rpartition("</body>")
    html.write(to, f"{before}{ending}\n</body>{after}")
    if not (is_whole or saved):
        print(f"warning: some detail was left out; --budget is {budget / 1e6:g}", file=sys.stderr)
    print(f"Wrote {to} ({to.stat().st_size / 1e6:.1f} MB)")


def _run(notebook: Notebook, path: Path, budget: int, timeout: int | None) -> dict[str, Answers]:
    found: dict[str, Answers] = {}
    with kernel.started(notebook, path.name, path.parent, "workbench.share.keeper", timeout) as run:
        run.ask("start")
        for _ in run.cells():
            parts = (x for y in _outputs(notebook) for x in _parts(y.data, _widgets(notebook)))
            ids = {part.get("id") for part in parts if isinstance(part, dict)}
            found |= run.ask("after_cell", sorted(filter(None, ids - found.keys())), budget)
    return found


def _outputs(notebook: Notebook) -> list[Notebook]:
    return [x for cell in notebook.cells for x in cell.get("outputs", []) if "data" in x]


def _widgets(notebook: Notebook) -> Json:
    state: Json = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    return state


def _parts(data: Json, widgets: Json) -> Iterator[Json | str]:
    """The snapshots in an output, and markup for the widgets around them."""
    if MIME_TYPE in data:
        yield data[MIME_TYPE]
    elif WIDGET_VIEW in data:
        parts = list(_widget_parts(data[WIDGET_VIEW]["model_id"], widgets))
        yield from parts if any(isinstance(part, dict) for part in parts) else [NO_CONTROLS]


def _widget_parts(model: str, widgets: Json) -> Iterator[Json | str]:
    state = widgets.get(model.removeprefix("IPY_MODEL_"), {}).get("state", {})
    if "_snapshot" in state:
        yield state["_snapshot"]
    elif state.get("_model_name") == "LabelModel":
        yield f"<p>{escape(state.get('value', ''))}</p>"
    for child in state.get("children", []):
        yield from _widget_parts(child, widgets)
    for output in state.get("outputs", []):
        yield from _parts(output.get("data", {}), widgets)


def _markup(parts: list[Json | str], snapshots: list[Json], output: Notebook) -> str:
    """Adds the snapshots among the parts to those of the page."""
    markup = ""
    for part in parts:
        if isinstance(part, str):
            markup += part
        else:
            markup += html.placeholder(len(snapshots), output.data, output.metadata)
            snapshots.append(part)
    return markup
