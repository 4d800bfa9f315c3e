"""The devices notebook shows what it says that it does."""

import re
from pathlib import Path

import nbclient
import nbformat

EXAMPLE = Path(__file__).parents[2] / "examples" / "03_devices.ipynb"

CHECKS = """
assert [copy.reason for copy in careful.transfers if copy.nbytes == x.nbytes] == ["requested"]
assert [copy.reason for copy in careless.transfers if copy.nbytes == x.nbytes] == ["implicit"] * 5
assert gap < 1e-5
"""


def test_it_runs_with_whatever_devices_there_are():
    notebook = nbformat.read(EXAMPLE, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert re.search(r"300.* queued at cell \d+ line 2: missing = ", printed)
    right = {int(bits): int(share) for bits, share in re.findall(r"(\d+) bits: (\d+)%", printed)}
    assert min(right[24], right[8]) >= 90 > right[2]
