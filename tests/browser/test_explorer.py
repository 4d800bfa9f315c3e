import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

MIME_TYPE = "application/vnd.tensor-workbench.view.v1+json"
SAMPLE = Path(__file__).parents[1] / "views" / "samples" / "explorer.v1.json"


def cells(view, name, which=""):
    return view.get_by_role("group", name=name, exact=True).locator(f".wb-op-cell{which}")


def enter(view, label, text):
    box = view.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")


def test_browsing_editing_pointing_and_copying(open_notebook):
    notebook = open_notebook(
        "import workbench as wb\nwb.explore()",
        "panel = wb.explore(lambda x: x * x, [1.0, 2.01]).widget()\npanel",
        "wb.explore(wb.einsum, 'ij,j->i', wb.asarray([[1.0, 2], [3, 4]]), wb.asarray([5.0, -6]))",
        "wb.explore(wb.multiply, [[1.0, 2], [3, 4]], [10.0, 20])",
    )
    notebook.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    notebook.run_all()
    view = notebook.cell(0)
    readout = view.locator(".wb-op-readout")
    expect(cells(view, "y")).to_have_text(["4", "-3", "2.5", "-2.5"])

    cells(view, "y").nth(1).hover()
    expect(readout).to_have_text("y[0, 1] = -3 depends on 6 elements")
    expect(cells(view, "x1", "[data-sign]")).to_have_text(["1", "-2", "3"])
    expect(cells(view, "x1", "[data-sign=minus]")).to_have_text(["-2", "3"])
    expect(cells(view, "gradient of x1")).to_have_text(["4", "-1", "-3", "0", "0", "0"])

    cells(view, "x2").nth(1).click()
    expect(view.get_by_label("at", exact=True)).to_have_value("0, 1")
    enter(view, "value", "1.234")
    expect(cells(view, "y").nth(1)).to_have_text("-5.766")
    enter(view, "value", "10")
    expect(cells(view, "y")).to_have_text(["4", "3", "2.5", "0.5"])

    view.get_by_text("Copy as code").click()
    expect(view.get_by_text("Copied")).to_be_visible()
    assert notebook.page.evaluate("navigator.clipboard.readText()").splitlines()[1:] == [
        "x2 = wb.asarray([[-0.5, 10.0], [1.5, -1.0], [2.5, -3.0]])",
        "y = wb.matmul(x1, x2)",
    ]

    enter(view, "x2 shape", "4, 2")
    expect(view.locator(".wb-op-error")).to_contain_text("the inner sizes 3 and 4 differ")

    view.get_by_label("op", exact=True).select_option("wb.sum")
    expect(view.locator(".wb-op-doc")).to_contain_text("The total along some axes")
    view.get_by_label("keepdims").check()
    expect(view.locator(".wb-op-title").last).to_contain_text("y (2, 1)")

    view.get_by_label("find").fill("conv2d")
    expect(cells(view, "y")).to_have_count(9)
    enter(view, "x shape", "1, 1, 24, 24")
    expect(cells(view, "y")).to_have_count(22 * 22)
    enter(view, "dilation", "2")
    expect(cells(view, "y")).to_have_count(20 * 20)
    cells(view, "y").first.focus()
    notebook.page.keyboard.press("ArrowDown")
    expect(readout).to_contain_text("y[0, 0, 1, 0]")
    expect(cells(view, "x", "[data-sign]")).to_have_count(9)
    saved = notebook.cells()[0]["outputs"][1]["data"]
    assert saved[MIME_TYPE]["call"] == "y = wb.nn.conv2d(x, w, dilation=2)"
    assert saved["image/png"]

    panel = notebook.cell(1)
    cells(panel, "y").nth(0).click()
    panel.locator(".noUi-handle").press("ArrowRight")
    expect(cells(panel, "x")).to_have_text(["1.05", "2.01"])
    expect(cells(panel, "gradient of x")).to_have_text(["2.1", "0"])
    expect(panel.locator(".wb-op-dot")).to_have_count(2)
    assert notebook.evaluate("panel.selection") == {"result": "y", "index": [0]}
    notebook.evaluate("setattr(panel, 'selection', {'result': 'y', 'index': [1]})")
    expect(cells(panel, "y", ".wb-op-pinned")).to_have_text("4.0401")
    cells(panel, "x").nth(1).click()
    expect(panel.get_by_label("value", exact=True)).to_have_value("2.01")
    notebook.evaluate("None")  # Whatever the slider had to say has arrived by now.
    expect(cells(panel, "x")).to_have_text(["1.05", "2.01"])

    einsum = notebook.cell(2)
    cells(einsum, "y").nth(1).hover()
    expect(einsum.locator(".wb-op-readout")).to_have_text("y[1] = -9 depends on 4 elements")
    expect(cells(einsum, "x1", "[data-sign=plus]")).to_have_text("3")
    expect(cells(einsum, "x1", "[data-sign=minus]")).to_have_text("4")
    expect(cells(einsum, "gradient of x2")).to_have_text(["3", "4"])
    enter(einsum, "subscripts", "ij,i->j")
    expect(cells(einsum, "y")).to_have_text(["-13", "-14"])
    cells(einsum, "y").nth(0).hover()
    expect(cells(einsum, "x1", "[data-sign]")).to_have_text(["1", "3"])

    broadcast = notebook.cell(3)
    expect(cells(broadcast, "gradient of x2")).to_have_text(["4", "6"])
    cells(broadcast, "y").nth(3).hover()
    expect(cells(broadcast, "x2", "[data-sign]")).to_have_text("20")
    expect(broadcast.locator(".wb-op-plot").first).to_contain_text("∂y / ∂x1")
    # Each answer from the kernel rewrites the boxes, and would replace what was typed before it.
    broadcast.get_by_label("element of").select_option("x2")
    expect(broadcast.get_by_label("at", exact=True)).to_have_value("0")
    expect(broadcast.get_by_label("value", exact=True)).to_have_value("10.0")
    enter(broadcast, "at", "1")
    expect(broadcast.get_by_label("value", exact=True)).to_have_value("20.0")
    enter(broadcast, "value", "nan")
    expect(cells(broadcast, "y")).to_have_text(["10", "NaN", "30", "NaN"])
    expect(broadcast.get_by_text("not finite")).to_be_visible()

    count = "len(__import__('ipywidgets').widgets.widget._instances)"
    notebook.run(1)
    before = notebook.evaluate(count)
    notebook.run(1)
    assert notebook.evaluate(count) == before

    notebook.restart_kernel()
    cells(notebook.cell(0), "w").first.click()
    expect(view.locator(".wb-notice")).to_contain_text("not connected")


def test_the_figure_follows_its_controls_after_a_reload(open_notebook):
    notebook = open_notebook("import workbench as wb\nwb.explore()", "wb.explore().widget()")
    notebook.run_all()
    notebook.stop_and_reload()
    for cell in (1, 0):
        view = notebook.cell(cell)
        view.get_by_label("op", exact=True).select_option("wb.square")
        expect(cells(view, "y")).to_have_text(["1", "4", "9", "0.25", "2.25", "4"])
    view.get_by_text("Copy as code").click()
    expect(view.locator(".wb-op-code")).to_contain_text("y = wb.square(x)")
    assert notebook.cells()[0]["outputs"][1]["data"][MIME_TYPE]["call"] == "y = wb.square(x)"
    cells(view, "y").nth(2).hover()
    expect(view.locator(".wb-key", has_text="derivative")).to_have_text("derivative 06")

    notebook.load()  # Unsaved, so the file still has the first op.
    view = notebook.cell(0)
    expect(view.get_by_label("op", exact=True)).to_have_value("wb.square")
    expect(view.locator(".wb-name").first).to_have_text("y = wb.square(x)")


def test_the_code_for_a_lambda_or_a_module_runs(open_notebook):
    notebook = open_notebook(
        "import numpy as np, workbench as wb\nwb.explore(lambda x: x * wb.tanh(x))",
        "wb.explore(wb.nn.Linear(3, 2))",
        "layer = wb.nn.Linear(3, 1)\nwb.explore(layer)",
        "layer = None",
    )
    notebook.run_all()
    notebook.stop_and_reload()
    for cell in range(3):
        view = notebook.cell(cell)
        view.get_by_text("Copy as code").click()
        listing = view.locator(".wb-op-code")
        expect(listing).to_be_visible()
        notebook.evaluate(f"exec({listing.inner_text()!r})")
        result = notebook.evaluate("[str(element) for element in np.ravel(y)]")
        expect(cells(view, "y")).to_have_text(result)


def test_a_saved_figure_answers_without_a_kernel(open_notebook):
    output = new_output("display_data", {MIME_TYPE: json.loads(SAMPLE.read_text())})
    view = open_notebook(new_code_cell(outputs=[output]), kernel=False).cell(0)
    expect(view.locator(".wb-op-doc")).to_have_text("<img src=x onerror=alert(1)>")
    cells(view, "y").nth(3).hover()
    expect(cells(view, "gradient of w")).to_have_text(["0", "4"])
    expect(view.locator(".wb-op-plot")).to_have_count(2)
