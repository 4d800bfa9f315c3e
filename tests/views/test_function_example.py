"""The lesson on graph functions, and the function view's manual, show what they say."""

import re
from pathlib import Path

import nbclient
import nbformat

from workbench._views.base.protocol import MIME_TYPE

ROOT = Path(__file__).parents[2]


def removals(program):
    tallies = {x["name"]: x["changes"].get("removed") for x in program["stages"]}
    return {name: [op for op, _ in tally["kinds"]] for name, tally in tallies.items() if tally}


def test_each_pass_does_what_the_lesson_says():
    notebook = nbformat.read(ROOT / "examples" / "04_graph_functions.ipynb", 4)
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [x["data"][MIME_TYPE]["program"] for x in outputs if "data" in x]
    first, changed, careful, unfused, _, loop, bold = shown
    untouched = {"fold": ["sqrt"], "dead": ["max"]}
    assert removals(first) == untouched | {"simplify": ["divide"], "cse": ["exp"]}
    assert removals(changed) == untouched
    assert (first["stages"][-1]["ops"], careful["stages"][-1]["ops"]) == (1, 1)
    assert sum("in_place" in box for box in unfused["boxes"]) == 4
    assert len(loop["bodies"]) == 2
    assert removals(bold) == {"dead": ["exp", "log"]}
    printed = "".join(output.get("text", "") for output in outputs)
    assert re.search(r"(?s)0\., nan.*then 0\.0\d+, from 1 trace.*1\.414.*inf.*101", printed)


def test_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/views/function.md").read_text())
    exec("".join(blocks), {"__name__": "__main__"})
    assert (tmp_path / "predict.wb").exists()
