"""`workbench export`: a notebook as one HTML file, in which the views still work."""

import json
import sys
from pathlib import Path

from workbench._base.redaction import redact
from workbench._share import kernel, notebooks, typesetting, widgets
from workbench._share.errors import ShareError
from workbench._share.notebooks import Notebook
from workbench._views.base.protocol import Json
from workbench._views.page import html
from workbench._views.page.archive import Archive


def export(path: Path, to: Path | None, budget: int, saved: bool, timeout: int | None) -> None:
    notebook = notebooks.read(path)
    to = to or path.with_suffix(".html")
    if to.is_dir() or to.suffix.lower() not in html.SUFFIXES or (to.exists() and to.samefile(path)):
        raise ShareError(f"{to} is not a name for the page; give one that ends in .html")
    if not to.parent.is_dir():
        raise ShareError(f"cannot write {to}: there is no folder {to.parent}")
    found = {} if saved else _run(notebook, path, budget, timeout)
    archives = [
        found.get(_key(x)) or Archive(entries=[], blobs={}, omitted="other" if x.get("id") else "")
        for x in _snapshots(notebook)
    ]

    notebook = notebooks.redacted(notebook)
    for cell in notebook.cells:
        # Highlighting may split a path. Prose waits until its pictures have been embedded.
        if cell.cell_type == "code":
            cell.source = redact(cell.source)
    snapshots: list[Json] = []
    for output in notebooks.displays(notebook):
        if parts := widgets.parts_of(output.data, notebook):
            output.data = {"text/html": _markup(parts, snapshots, output)}
    notebook.metadata.pop("widgets", None)
    footer, omitted = html.footer(snapshots, archives, 0 if saved else budget)
    before, _, after = redact(typesetting.document(notebook, path)).rpartition("</body>")
    html.write(to, f"{before}{footer}\n</body>{after}")
    if "budget" in omitted:
        print(f"warning: some detail was left out; --budget is {budget / 1e6:g}", file=sys.stderr)
    if "other" in omitted and not saved:
        cause = "a view is past a page's limits, or the kernel had let go of what it shows"
        print(f"warning: some detail was left out, since {cause}", file=sys.stderr)
    print(f"Wrote {to} ({to.stat().st_size / 1e6:.1f} MB)")


def _run(notebook: Notebook, path: Path, budget: int, timeout: int | None) -> dict[str, Archive]:
    found: dict[str, Archive] = {}
    with kernel.started(
        notebook, path.name, path.parent, "workbench._share.keeper", timeout
    ) as run:
        run.ask("start")
        for _ in run.cells():
            shown = {_key(x): x for x in _snapshots(notebook)}
            new = {key: x for key, x in shown.items() if key not in found}
            archives = run.ask("after_cell", list(new.values()), budget)
            found = {key: found[key] for key in shown.keys() & found.keys()}
            found.update(zip(new, archives, strict=True))
    return found


def _snapshots(notebook: Notebook) -> list[Json]:
    parts = (x for y in notebooks.displays(notebook) for x in widgets.parts_of(y.data, notebook))
    return [part for part in parts if isinstance(part, dict)]


def _key(snapshot: Json) -> str:
    """Not its id, which it keeps when a later cell changes what it shows."""
    return json.dumps(snapshot)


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
