"""The example notebook breaks its model in the ways that it says, and mends each."""

from pathlib import Path

import nbclient
import nbformat

from workbench._views.base.protocol import MIME_TYPE

EXAMPLE = Path(__file__).parents[2] / "examples" / "02_why_gradients_go_wrong.ipynb"


def test_each_broken_step_gets_its_finding_and_each_mended_one_none():
    notebook = nbformat.read(EXAMPLE, 4)
    notebook.cells.append(nbformat.v4.new_code_cell("assert loss < 0.5"))
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    *reports, monitor = [output.data[MIME_TYPE] for output in outputs if "data" in output]

    assert [report["count"] for report in reports] == [0, 1, 0, 1, 0, 1, 0, 1, 0]
    broken = [report.findings[0] for report in reports[1::2]]
    assert [(x.kind, x.op, x.place.source) for x in broken] == [
        ("nonfinite", "sqrt", "distances = wb.sqrt((gaps * gaps).sum(axis=-1))"),
        ("disconnected", "argmax", "guesses = logits.argmax(axis=1)"),
        ("vanishing", "sigmoid", "logits = model(x)"),
        ("dead", "relu", "logits = model(x)"),
    ]
    assert broken[0].exhibit["index"] == [0, 0]
    assert [report.unchecked for report in reports] == [None] * 9
    assert (monitor.kind, monitor.state, monitor["count"]) == ("monitor", "finished", 2000)
