"""The tensor view of a value that is pending, has failed, or is on a parallel device."""

import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from workbench._views.base.protocol import MIME_TYPE

SAMPLE = Path(__file__).parents[1] / "views" / "samples" / "components.v1.json"

SET_UP = """import threading, workbench as wb
wb.set_logical_cpus(2)
pair = wb.ParallelDevice(["cpu:0", "cpu:1"])
gate = threading.Event()
held_up = wb.register_op("held_up", lambda x: (gate.wait(), x)[1])
big = wb.arange(10**6).reshape(1000, 1000)
"""
NOTHING_IS_PENDING = "!jupyterapp.shell.currentWidget.model.toString().includes('pending')"


def test_a_pending_tensor_fills_in_or_shows_its_failure(open_notebook):
    queue = """with wb.asynchronous():
    late = held_up(big)
    bad = wb.take(late, wb.asarray([1234]), axis=0) + 1
late"""
    notebook = open_notebook(SET_UP, queue, "bad", "gate.set()")
    for index in range(3):
        notebook.run(index)
    for index in (1, 2):
        expect(notebook.cell(index).locator(".wb-state")).to_have_text("pending")
    notebook.run(3)

    late = notebook.cell(1)
    late.get_by_title("Go to the maximum").click()
    expect(late.locator(".wb-tooltip")).to_have_text("[999, 999] 999999")
    bad = notebook.cell(2)
    expect(bad.locator(".wb-state")).to_have_text("failed")
    expect(bad.locator(".wb-notice:visible")).to_contain_text("queued at cell 2 line 3: bad =")

    notebook.page.wait_for_function(NOTHING_IS_PENDING)
    notebook.stop_and_reload()
    notebook.shut_down_kernel()
    expect(notebook.cell(1).get_by_title("Go to the maximum")).to_contain_text("999999")
    expect(notebook.cell(2).locator(".wb-state")).to_have_text("failed")


def test_components_show_side_by_side(open_notebook):
    saved = new_output("display_data", {MIME_TYPE: json.loads(SAMPLE.read_text())})
    cells = ["pair.pack([big, -big])", "pair.pack([big[:2, :3], big[:900]])"]
    notebook = open_notebook(SET_UP, *cells, new_code_cell(outputs=[saved]))
    for index in range(3):
        notebook.run(index)

    even = notebook.cell(1)
    expect(even.locator(".wb-verdict")).to_have_text("2 components, which differ")
    expect(even.locator(".wb-compared .wb-name")).to_have_text(["cpu:0", "cpu:1"])
    even.get_by_title("Go to the maximum").first.click()
    expect(even.locator(".wb-tooltip")).to_have_text(["[999, 999] 999999", "[999, 999] -999999"])

    ragged = notebook.cell(2)
    expect(ragged.locator(".wb-identity")).to_contain_text(
        ["(None, None)", "(2, 3)", "(900, 1000)"]
    )
    ragged.get_by_title("Go to the maximum").last.click()
    expect(ragged.locator(".wb-tooltip:visible")).to_have_text("[899, 999] 899999")

    expect(notebook.cell(3).locator(".wb-verdict")).to_have_text("2 components, all equal")
