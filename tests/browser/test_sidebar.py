import nbformat
from playwright.sync_api import expect

SET_UP = """
import workbench as wb
x = wb.arange(6.0).reshape(2, 3)
w = wb.Variable(wb.ones(256))
with wb.GradientTape() as t:
    (w * w).sum();
seen = wb.metrics.Counter("seen_bytes", "Read <b>so far</b>.", "phase")
seen.labels(phase="train").inc(2048)
seen.labels(phase="<i>test</i>").inc(1024)
"""


def test_the_sidebar_follows_cells_notebooks_and_restarts(open_notebook):
    notebook = open_notebook("import sys, time", SET_UP, "x", "del w, t", "time.sleep(600)")
    page = notebook.page
    page.get_by_role("tab", name="Tensors").click()
    sidebar = page.locator("#wb-sidebar")
    tensors = sidebar.get_by_role("region", name="Tensors")
    notebook.run(0)
    expect(sidebar).to_contain_text("has not imported workbench")
    assert notebook.evaluate("('workbench' in sys.modules, len(In))") == (False, 2)

    notebook.run(1)
    expect(tensors.locator(".wb-name")).to_have_text(["w", "x"])
    expect(tensors.locator(".wb-side-size")).to_have_text(["1 KiB", "24 B"])
    expect(tensors.locator(".wb-side-facts").last).to_have_text("(2, 3) float32 · cpu:0")
    expect(sidebar.locator(".wb-side-figure").first).to_contain_text("cpu:0 · 2 tensors1.02 KiB")
    expect(sidebar.get_by_role("region", name="Recordings").locator(".wb-name")).to_have_text(["t"])
    metrics = sidebar.get_by_role("region", name="Metrics")
    expect(metrics.locator("summary").first).to_have_text("seen_bytes3 KiB")
    expect(metrics).to_contain_text("wb_ops_total")
    metrics.locator("summary").first.press("Enter")
    notebook.run(2)
    holders = ["held by w, t (tape)", "held by x, Out[3]"]
    expect(tensors.locator(".wb-side-holders")).to_have_text(holders)
    unfolded = metrics.locator("details[open]")
    expect(unfolded).to_contain_text("Read <b>so far</b>.")
    expect(unfolded.locator(".wb-side-series")).to_have_text(["train2 KiB", "<i>test</i>1 KiB"])
    sidebar.get_by_role("searchbox").fill("out[")
    expect(tensors.locator(".wb-name")).to_have_text(["x"])
    sidebar.get_by_role("searchbox").fill("")
    sidebar.get_by_role("region", name="Recordings").get_by_role("button").click()
    expect(page.locator(".wb-tab")).to_contain_text("multiply")
    notebook.box(page.locator(".wb-tab"), "multiply").click()
    page.locator(".wb-tab").get_by_text("Show in cell").click()
    page.wait_for_function("getSelection().toString().trim() === '(w * w).sum();'")
    page.locator(".lm-DockPanel-tabBar").get_by_role("tab", name="t", exact=True).click()
    notebook.command("application:close")
    notebook.run(3)
    expect(tensors.locator(".wb-name")).to_have_text(["x"])
    expect(sidebar.get_by_role("region", name="Recordings")).to_contain_text("None yet")

    notebook.run(4, wait=False)
    tensors.get_by_role("button").press("Enter")
    expect(page.locator(".wb-tab .wb-number")).to_have_text(list("012345"))
    notebook.command("application:close")

    other = notebook.path.with_name(f"other-{notebook.path.name}")
    nbformat.write(nbformat.v4.new_notebook(), other)
    no_kernel = {"shouldStart": False, "canStart": False}
    notebook.command("docmanager:open", path=other.name, kernelPreference=no_kernel)
    expect(sidebar).to_contain_text(other.name)
    expect(sidebar).to_contain_text("no kernel")
    notebook.command("docmanager:open", path=notebook.path.name)
    expect(tensors.locator(".wb-name")).to_have_text(["x"])

    notebook.command("notebook:interrupt-kernel")
    notebook.restart_kernel()
    expect(sidebar).to_contain_text("has not imported workbench")
    notebook.run(1)
    expect(tensors.locator(".wb-name")).to_have_text(["w", "x"])


def test_the_sidebar_names_the_true_holders_and_agrees_with_the_memory(open_notebook):
    notebook = open_notebook(
        "import ipywidgets, workbench as wb\nslider = ipywidgets.IntSlider()\nx = wb.ones(3)",
        "wb.ones(2**20)",
        "wb.show(x).widget()",
        "%reset -f out",
    )
    for cell in range(3):
        notebook.run(cell)
    notebook.stop_and_reload()
    notebook.page.get_by_role("tab", name="Tensors").click()
    sidebar = notebook.page.locator("#wb-sidebar")
    holders = sidebar.locator(".wb-side-holders")
    in_use = sidebar.locator(".wb-side-figure", has_text="in use").locator(".wb-side-size")
    expect(holders).to_have_text(["held by Out[2], an output", "held by x, Out[3], an open widget"])
    expect(in_use).to_have_text("4 MiB")
    notebook.run(3)
    expect(holders).to_have_text(["held by x, an open widget"])
    expect(in_use).to_have_text("0 B")


def test_the_launcher_copies_an_example_and_never_overwrites(open_notebook, server, tour_cells):
    notebook = open_notebook(kernel=False)
    page = notebook.page
    copy = server.root / notebook.path.stem / "01_tour.ipynb"
    copy.parent.mkdir()

    def launch():
        notebook.command("launcher:create", cwd=copy.parent.name)
        page.locator(".jp-LauncherCard:visible", has_text="A tour of the workbench").click()
        page.wait_for_function(
            "jupyterapp.shell.currentWidget.context?.path.endsWith('tour.ipynb')"
        )
        notebook.wait_for_kernel()

    launch()
    mine = nbformat.read(copy, 4)
    assert mine.cells == tour_cells
    del mine.cells[1:]
    nbformat.write(mine, copy)
    launch()
    assert len(nbformat.read(copy, 4).cells) == 1
