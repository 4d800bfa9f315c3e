import contextlib
import io
from dataclasses import dataclass

import nbformat
import pytest

from workbench import cli


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def cell(self, number):
        """The lines of `verify` about a cell, as one."""
        lines = self.out.splitlines()
        start = next(i for i, line in enumerate(lines) if line.startswith(f"  cell {number} "))
        stop = next(i for i in range(start + 1, len(lines)) if not lines[i].startswith("      "))
        return " ".join(" ".join(lines[start:stop]).split())


@pytest.fixture(scope="session")
def workbench():
    """Runs the command in this process."""

    def run(*words):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = cli.run(list(map(str, words)))
        return Outcome(status, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def write_notebook():
    """Writes cells, each of which may be just its code."""

    def write(path, *cells, **metadata):
        cells = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
        return path

    return write
