"""Notebooks that are opened untrusted and with no kernel."""

import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

SAMPLES = Path(__file__).parents[1] / "views" / "samples"


def cell_showing(snapshot):
    data = {"application/vnd.tensor-workbench.view.v1+json": snapshot, "text/plain": "fallback"}
    return new_code_cell(outputs=[new_output("display_data", data)])


def test_version_1_snapshots_show(open_notebook):
    samples = [
        json.loads((SAMPLES / f"{name}.v1.json").read_text()) for name in ["tensor", "graph"]
    ]
    recording = json.loads((SAMPLES / "recording.v1.json").read_text())
    placement = json.loads((SAMPLES / "placement.v1.json").read_text())
    cells = map(cell_showing, [*samples, {"kind": "from the future"}, recording, placement])
    notebook = open_notebook(*cells, kernel=False)

    tensor = notebook.cell(0)
    expect(tensor.locator(".wb-name")).to_have_text("ramp")
    expect(notebook.hover(tensor, 1, 2, (2, 20))).to_have_text("[0, 1, 2] 22")
    tensor.get_by_text("first non-finite").click()
    expect(tensor.locator(".wb-tooltip")).to_have_text("[1, 0, 5] NaN")

    graph = notebook.cell(1)
    notebook.box(graph, "multiply").click()
    expect(graph.locator(".wb-source")).to_have_text("square = w * w")
    expect(graph.locator(".wb-value-pane .wb-number")).to_have_text(["1", "4", "16", "25"])
    expect(graph.locator(".wb-gradient-pane .wb-number")).to_have_text(["0.25"] * 4)
    expect(graph.locator(".wb-inspector > .wb-notice")).to_contain_text("the saved preview")

    expect(notebook.cell(2)).to_contain_text("made by a newer version")

    graph = notebook.cell(3)
    expect(graph.locator(".wb-graph > .wb-notice")).to_contain_text("before its block ended")
    expect(graph.locator(".wb-graph > .wb-raised")).to_contain_text("matmul: cannot multiply")
    expect(notebook.box(graph, "exp")).to_have_text("exp1tangent 2")
    expect(notebook.box(graph, "loop")).to_have_text("h = loop ×532grad 1")
    expect(notebook.box(graph, "13 variables")).to_have_count(1)
    graph.get_by_label("Expand loop").click()
    expect(notebook.box(graph, "multiply")).to_have_text("h = multiply2grad 16")
    graph.get_by_label("Colour by").select_option("gradient size")
    expect(graph.locator(".wb-box", has_text="h = multiply")).to_have_attribute("title", "16")
    graph.get_by_text("Profile", exact=True).click()
    expect(graph.locator(".wb-profile tr", has_text="multiply").locator("td").nth(1)).to_have_text(
        "5"
    )

    view = notebook.cell(4)
    expect(view.locator(".wb-repeat")).to_contain_text("The Variable <b>w</b> crosses 3 times")
    view.get_by_text("#2", exact=True).click()
    expect(view.locator(".wb-placement-pick .wb-source")).to_have_text("x = x * w")
    view.locator(".wb-plot-area").press("ArrowRight")
    for _ in range(8):
        notebook.page.keyboard.press("+")
    expect(view.locator(".wb-op")).to_have_count(1)
    expect(view.locator(".wb-notice")).to_be_hidden()
    view.get_by_text("List them").click()
    expect(view.locator(".wb-notice")).to_contain_text("saved only the first rows")


def test_complex_elements_and_several_results_show(open_notebook):
    samples = [(SAMPLES / f"{name}.v1.json").read_text() for name in ["complex", "results"]]
    notebook = open_notebook(*(cell_showing(json.loads(text)) for text in samples), kernel=False)

    tensor = notebook.cell(0)
    expect(notebook.hover(tensor, 0, 3, (1, 20))).to_have_text("[3] 3-4j  magnitude 5")
    expect(tensor.locator(".wb-legend")).to_contain_text("magnitude")
    expect(tensor.locator(".wb-ring")).to_have_count(1)

    graph = notebook.cell(1)
    expect(notebook.box(graph, "heads")).to_contain_text("2 results")
    expect(graph.locator(".wb-flows")).to_have_count(1)
    notebook.box(graph, "heads").click()
    expect(graph.locator(".wb-value-pane .wb-number")).to_have_text(["False", "True"])
    graph.locator(".wb-result", has_text="sum").click()
    expect(graph.locator(".wb-value-pane .wb-number")).to_have_text("3")
    expect(graph.locator(".wb-gradient-pane .wb-number")).to_have_text("1")
