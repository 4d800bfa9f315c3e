"""One run of a notebook under the probe, as `share` records it and `verify` repeats it."""

import hashlib
import io
import platform
import tokenize
from dataclasses import dataclass, field
from pathlib import Path

from workbench._base import installed
from workbench._base.redaction import redact_json
from workbench._share import kernel, notebooks, packages, texts
from workbench._share.manifest import CellRecord, NotebookRecord
from workbench._share.notebooks import Notebook


@dataclass
class Run:
    record: NotebookRecord
    failure: kernel.CellError | None = None
    """If a cell failed, the record holds those before it."""
    libraries: list[str] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)
    """Those read outside the folder. Here and below, a number is that of the first such cell."""
    devices: dict[str, int] = field(default_factory=dict)
    memory: dict[int, int] = field(default_factory=dict)
    """The kernel's peak, in bytes."""
    unread: dict[int, list[str]] = field(default_factory=dict)
    """By a cell's number, what it shows that the record has nothing of."""


def observe(notebook: Notebook, name: str, folder: Path, seed: int, timeout: int | None) -> Run:
    """Runs the notebook that has the path `name` in `folder`, and leaves its outputs in it."""
    versions = {"Python": platform.python_version(), packages.OURS: installed.VERSION}
    machine = {"platform": f"{platform.system()} {platform.machine()}"}
    run = Run(NotebookRecord(path=name, packages=versions, machine=machine, cells=[]))
    home = (folder / name).parent
    with kernel.started(notebook, name, home, "workbench._share.probe", timeout) as running:
        running.ask("start", seed)
        try:
            for number, cell in running.cells():
                seen = running.ask("after_cell")
                run.unread[number] = seen["unread"]
                run.record["cells"].append(
                    CellRecord(
                        number=number,
                        opening=notebooks.opening(cell.source),
                        code_sha256=code_digest(cell.source),
                        seeds=seen["seeds"],
                        unseeded=seen["unseeded"],
                        texts=texts.shown_by(cell, notebook, folder).texts,
                        tensors=redact_json(seen["tensors"], folder),
                    )
                )
                outside = (x for x in seen["files"] if not Path(x).is_relative_to(folder))
                run.files = dict.fromkeys(outside, number) | run.files
                run.devices = dict.fromkeys(seen["devices"], number) | run.devices
                run.memory.setdefault(seen["memory"], number)
        except kernel.CellError as error:
            run.failure = error
            return run
        finally:
            _add_final_outputs(run, notebook, folder)
        final = running.ask("after_notebook")
    libraries = packages.imported(final.pop("modules"))
    run.libraries = list(libraries)
    versions |= dict(sorted(libraries.items()))
    machine |= {key: str(value) for key, value in final.items()}
    machine["devices"] = ", ".join(sorted(run.devices))
    return run


def _add_final_outputs(run: Run, notebook: Notebook, folder: Path) -> None:
    """A later cell may have updated a display or a widget."""
    for record, (_, cell) in zip(run.record["cells"], notebooks.runnable(notebook), strict=False):
        final, recorded = texts.shown_by(cell, notebook, folder), record["texts"]
        updated = final.texts["text"] if final.texts["text"] != recorded["text"] else ""
        recorded["rich_text"] = final.texts["rich_text"] + updated
        run.unread[record["number"]] += final.unread


def code_digest(source: str) -> str:
    """Comments and blank lines do not count. A syntax tree would change with Python."""
    lines = io.StringIO(source).readline
    layout = (tokenize.COMMENT, tokenize.NL)
    try:
        comments = [x.start for x in tokenize.generate_tokens(lines) if x.type in layout]
    except (tokenize.TokenError, SyntaxError):
        comments = []  # A magic's text need not be Python.
    rows = source.split("\n")
    for row, column in comments:
        if row <= len(rows):
            rows[row - 1] = rows[row - 1][:column]
    code = "\n".join(row.rstrip() for row in rows if row.strip())
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def add_second_texts(first: NotebookRecord, second: NotebookRecord) -> None:
    for cell, again in zip(first["cells"], second["cells"], strict=False):
        changed = (x for x in cell["texts"] if again["texts"][x] != cell["texts"][x])
        cell["second_texts"] = {channel: again["texts"][channel] for channel in changed}
