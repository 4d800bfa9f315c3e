"""Shows a page's outputs, views included, under its blocks of code.

The blocks go to `workbench export` as the cells of a notebook. The outputs, the data and the script
are then lifted from the page that it writes, so a view works here just as it does there.
"""

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from bs4 import BeautifulSoup
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError

import workbench as wb

MARK = "<!-- The site shows this page's outputs. -->"
# A block of text or a picture right after the code stands in for its output on GitHub.
CELL = re.compile(r"(?ms)^(```i?python3?\n(.*?)^```\n)(\n```text\n.*?^```\n|\n!\[[^\n]*\n)?")
RUN_ALL = re.compile(r"Choose\s+\*\*Run\s[^*]+\*\*\s+to\s+begin\.")  # Meant for JupyterLab.
BUDGET_MB = 8
# The second is how Transformers words the first.
MISSING = re.compile(
    r"LocalEntryNotFoundError|couldn't find them in the cached files"
    r"|No module named '(torch|transformers)'"
)
NOT_RUN = """
```{note}
This page shows no outputs, because its model or PyTorch was missing when the site was built.
```
"""


class Export(NamedTuple):
    outputs: list[str]
    """The HTML of each cell's outputs."""
    ending: str
    """The data and the script that bring the views to life."""


_exports: dict[str, Future[Export | None]] = {}


def setup(app: Sphinx) -> None:
    app.connect("env-before-read-docs", start_exports)
    app.connect("source-read", insert_outputs, priority=900)  # Last, so that nothing edits them.
    app.connect("html-page-context", append_script)


def lesson_as_markdown(lesson: Path) -> str:
    cells = nbformat.read(lesson, as_version=4).cells  # type: ignore[no-untyped-call]
    parts = [f"```ipython3\n{x.source}\n```" if x.cell_type == "code" else x.source for x in cells]
    link = f"{{download}}`{lesson.name} </../examples/{lesson.name}>`"
    parts[0] = RUN_ALL.sub(f"To edit and run this lesson, download {link}.", parts[0])
    return "\n\n".join([MARK, *parts])


def start_exports(app: Sphinx, env: BuildEnvironment, names: list[str]) -> None:
    pool = ThreadPoolExecutor(wb.get_num_threads())
    for name in names:
        text = env.doc2path(name).read_text(encoding="utf-8")
        if MARK in text:
            cells = [cell[2].rstrip() for cell in CELL.finditer(text)]
            _exports[name] = pool.submit(export, name, cells, app.doctreedir.parent / "exports")


def insert_outputs(app: Sphinx, name: str, source: list[str]) -> None:
    if name not in _exports:
        return
    if (exported := _exports[name].result()) is None:
        source[0] = source[0].replace("\n```ipython3", f"{NOT_RUN}\n```ipython3", 1)
        return
    outputs = iter(exported.outputs)

    def with_output(cell: re.Match[str]) -> str:
        html = next(outputs)
        return f"{cell[1]}\n~~~~~~~~{{raw}} html\n{html}\n~~~~~~~~\n" if html else cell[0]

    source[0] = CELL.sub(with_output, source[0])


def append_script(app: Sphinx, name: str, template: str, context: dict[str, Any], _: Any) -> None:
    if name in _exports and (exported := _exports[name].result()):
        context["body"] += exported.ending


def export(name: str, cells: list[str], cache: Path) -> Export | None:
    """None if the code needs PyTorch, or a model, that is not on this machine."""
    folder = cache / hashlib.sha256(repr(cells).encode()).hexdigest()[:16]
    notebook, page = folder / "page.ipynb", folder / "page.html"
    if not page.exists() or page.stat().st_mtime < last_change_to_package():
        folder.mkdir(parents=True, exist_ok=True)
        v4: Any = nbformat.v4
        text = v4.writes(v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells]))
        notebook.write_text(text, encoding="utf-8")
        workbench = Path(sys.executable).with_name("workbench")
        done = subprocess.run(
            [workbench, "export", notebook, f"--budget={BUDGET_MB}"],
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode and MISSING.search(done.stderr):
            return None
        if done.returncode:
            raise ExtensionError(f"the code of {name} failed:\n{done.stderr}")
    return lifted(BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser"))


def lifted(page: BeautifulSoup) -> Export:
    outputs = [
        "".join(
            f'<div class="cell-output">{output.decode_contents().strip()}</div>'
            for output in cell.select(".jp-OutputArea-output")
        )
        for cell in page.select(".jp-CodeCell")
    ]
    return Export(outputs, "".join(map(str, page.select("body > script"))))


def last_change_to_package() -> float:
    files = (file for folder in wb.__path__ for file in Path(folder).rglob("*.*"))
    return max(file.stat().st_mtime for file in files if file.suffix != ".pyc")
