"""One run of a notebook under the probe, as `share` records it and `verify` repeats it."""

import hashlib
import io
import platform
import re
import tokenize
from dataclasses import dataclass, field
from pathlib import Path

from workbench import _installed
from workbench.share import kernel, notebooks, packages
from workbench.share.manifest import CellRecord, NotebookRecord
from workbench.share.notebooks import Cell, Notebook
from workbench.views.protocol import MIME_TYPE

TEXT_ENDS = 4000
# The plain form of Markdown or a formula may be only the name of its class.
TEXT_FORMS = ("text/markdown", "text/latex", "text/plain")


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


def observe(notebook: Notebook, name: str, folder: Path, seed: int, timeout: int | None) -> Run:
    """Runs the notebook that has the path `name` in `folder`, and leaves its outputs in it."""
    versions = {"Python": platform.python_version(), packages.OURS: _installed.VERSION}
    machine = {"platform": f"{platform.system()} {platform.machine()}"}
    run = Run(NotebookRecord(path=name, packages=versions, machine=machine, cells=[]))
    home = (folder / name).parent
    with kernel.started(notebook, name, home, "workbench.share.probe", timeout) as running:
        running.ask("start", seed)
        try:
            for number, cell in running.cells():
                seen = running.ask("after_cell")
                run.record["cells"].append(
                    CellRecord(
                        number=number,
                        opening=notebooks.opening(cell.source),
                        code_sha256=code_digest(cell.source),
                        seeds=seen["seeds"],
                        unseeded=seen["unseeded"],
                        text=_abridged(_text(cell).replace(str(folder), ".")),
                        tensors=seen["tensors"],
                    )
                )
                outside = (x for x in seen["files"] if not Path(x).is_relative_to(folder))
                run.files = dict.fromkeys(outside, number) | run.files
                run.devices = dict.fromkeys(seen["devices"], number) | run.devices
                run.memory.setdefault(seen["memory"], number)
        except kernel.CellError as error:
            run.failure = error
            return run
        final = running.ask("after_notebook")
    libraries = packages.imported(final.pop("modules"))
    run.libraries = list(libraries)
    versions |= dict(sorted(libraries.items()))
    machine |= {key: str(value) for key, value in final.items()}
    machine["devices"] = ", ".join(sorted(run.devices))
    return run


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


def _text(cell: Cell) -> str:
    """What it printed, and the text of its results. Views and widgets have none that counts."""
    parts = []
    for output in cell.outputs:
        if output.output_type == "error":
            parts.append(f"{output.ename}: {output.evalue}\n")
        elif output.get("name") == "stdout":
            parts.append(output.text)
        elif not {MIME_TYPE, notebooks.WIDGET_VIEW} & (data := output.get("data", {})).keys():
            parts += [f"{data[form]}\n" for form in TEXT_FORMS if form in data][:1]
    return re.sub(r" at 0x[0-9a-f]+", "", "".join(parts))


def _abridged(text: str) -> str:
    if len(text) <= 2 * TEXT_ENDS:
        return text
    middle = hashlib.sha256(text[TEXT_ENDS:-TEXT_ENDS].encode(errors="replace")).hexdigest()
    return f"{text[:TEXT_ENDS]}\n... more text, with the hash {middle[:16]}\n{text[-TEXT_ENDS:]}"
