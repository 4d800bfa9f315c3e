"""The messages that a monitor sends from a real kernel that no extension is polling."""

import nbclient
import nbformat

from workbench._views.base.protocol import MIME_TYPE

SETUP = """
import workbench as wb
from workbench._views.monitor import live
w = wb.Variable([4.0, 1.0], name="w")
"""
KILLED = """
live.PAUSE_SECONDS = live.REST_PER_SECOND_OF_WORK = 0
m = wb.monitor([w]).__enter__()
m.step(3.0)
m.step(2.0)
live.PAUSE_SECONDS = 1000
"""
INTERRUPTED = """
with wb.monitor([w], steps=9) as m:
    m.step(3.0)
    raise KeyboardInterrupt
"""
STOPPED = """
with wb.monitor([w], stop_on_nonfinite=True) as m:
    while True:
        with wb.GradientTape() as tape:
            loss = wb.sqrt(w).sum()
        tape.gradient(loss, w)
        m.step(loss, tape)
        w -= 0.5
"""


def test_one_output_holds_the_last_state_however_the_block_ends():
    cells = [nbformat.v4.new_code_cell(code) for code in [SETUP, KILLED, INTERRUPTED, STOPPED]]
    nbclient.execute(nbformat.v4.new_notebook(cells=cells), allow_errors=True)
    [unended], [interrupted, error], [stopped, report] = (cell.outputs for cell in cells[1:])

    for output, state, count in [
        (unended, "running", 2),
        (interrupted, "interrupted", 1),
        (stopped, "stopped", 3),
    ]:
        assert output.data.keys() == {MIME_TYPE, "image/png", "text/plain"}
        assert (output.data[MIME_TYPE].state, output.data[MIME_TYPE]["count"]) == (state, count)
        assert output.data["text/plain"].startswith(f"<Monitor {state} at step {count}")
    assert error.ename == "KeyboardInterrupt"
    assert "backward pass of sqrt" in report.data["text/plain"]
    assert "backward pass of sqrt" in stopped.data[MIME_TYPE].nonfinite.finding
