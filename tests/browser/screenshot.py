"""Retakes the README's picture. It runs only when named: `pytest tests/browser/screenshot.py`."""

from pathlib import Path

from playwright.sync_api import expect

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "tour.png"

# The notebook twice, side by side, so that the weights and the tape fit in one wide picture.
SPLIT = """() => {
    const layout = jupyterapp.shell._dockPanel.saveLayout();
    layout.main.sizes = [0.39, 0.61];
    jupyterapp.shell._dockPanel.restoreLayout(layout);
}"""
SCROLL_TO_TOP = "cell => cell.scrollIntoView({ block: 'start' })"


def test_retake_the_picture_of_the_tour(open_notebook, tour_cells):
    notebook = open_notebook(*tour_cells, name="01_tour.ipynb", width=1560, height=830, scale=2)
    notebook.run_all()
    notebook.command("docmanager:save")
    notebook.command("statusbar:toggle")
    notebook.command("docmanager:clone")
    notebook.page.evaluate(SPLIT)
    left, right = (notebook.page.locator(".jp-NotebookPanel").nth(side) for side in range(2))

    tape = right.locator(".jp-Cell:has(.wb-graph)")
    tape.get_by_text("Fit", exact=True).click()
    notebook.box(tape, "relu").click()
    expect(tape.locator(".wb-panes .wb-caption:visible")).to_have_count(0)
    tape.evaluate(SCROLL_TO_TOP)

    weights = left.locator(".wb-tensor", has_text="w1")
    for _ in range(2):  # cells find their true heights only once they are in sight
        left.locator(".jp-CodeCell", has_text="held-out accuracy").evaluate(SCROLL_TO_TOP)
        notebook.page.wait_for_timeout(500)
    expect(notebook.hover(weights, 21, 40, (64, 64))).to_contain_text("[21, 40]")
    notebook.page.screenshot(path=PICTURE)
