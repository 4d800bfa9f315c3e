"""The graph of `wb.record()`: loops, tools, failures, linked selection and live growth."""

import re

import numpy as np
from playwright.sync_api import expect

RNN = """\
import workbench as wb
w, xs = wb.Variable(0.5, name="w"), wb.linspace(0, 1, 1001)
with wb.record() as recording:
    with wb.GradientTape() as tape:
        h = wb.zeros(())
        for t in range(1001):
            h = wb.tanh(h * w + xs[t])
        loss = h * h
    tape.gradient(loss, w)
recording"""

LIVE = """\
%%record
def wait_for(name):
    while not Path(f"{stem}.{name}").exists():
        pass
for _ in range(5):
    y = y + 1
wait_for("first")
for _ in range(6):
    y = y * 2
wait_for("second")
z = -y"""


def state(steps):
    h = 0.0
    for t in range(steps):
        h = np.tanh(h * 0.5 + t / 1000)
    return f"{h:.4g}"


def selected(view):
    return view.locator(".wb-face[aria-pressed=true]")


def test_a_loop_opens_and_the_tools_find_colour_and_profile_its_ops(open_notebook):
    notebook = open_notebook(RNN, "widget = wb.show(recording).widget()\nwidget", height=1400)
    notebook.run_all()
    view, keyboard = notebook.cell(0), notebook.page.keyboard
    expect(notebook.box(view, "loop")).to_contain_text(f"1,001{state(1001)}")
    expect(notebook.box(view, "multiply").locator(".wb-slope")).to_have_text("grad 1")

    view.get_by_label("Expand loop").click()
    view.get_by_label("Go to iteration").fill("300")
    keyboard.press("Enter")
    expect(notebook.box(view, "tanh").locator(".wb-scalar")).to_have_text(state(300))
    view.get_by_label("Next iteration").click()
    expect(notebook.box(view, "tanh").locator(".wb-scalar")).to_have_text(state(301))
    expect(notebook.box(view, "700 later steps")).to_have_count(1)

    # The widget of the same recording opens the same iteration, and the link goes both ways.
    notebook.box(view, "tanh").click()
    expect(view.locator(".wb-derivative-ops .wb-result").first).to_be_visible()
    expect(selected(notebook.cell(1))).to_contain_text(f"h = tanh{state(301)}")
    notebook.box(notebook.cell(1), "add").click()
    expect(selected(view)).to_contain_text("add")
    assert notebook.evaluate("recording.nodes[widget.selection['node']].op") == "add"

    dimmed = notebook.cell(0).locator(".wb-dim .wb-label")
    view.get_by_text("Upstream").click()
    expect(dimmed.filter(has_text="tanh")).to_have_count(1)
    expect(dimmed.filter(has_text="earlier")).to_have_count(0)
    view.get_by_text("Downstream").click()
    expect(dimmed.filter(has_text="earlier")).to_have_count(1)
    expect(dimmed.filter(has_text="tanh")).to_have_count(0)

    view.get_by_label("Search the graph").fill("tanh")
    expect(view.locator(".wb-match .wb-label")).to_have_text("tanh")
    keyboard.press("ArrowUp")
    expect(view.locator(".wb-graph-tools").first).to_contain_text("1,001 of 1,001")
    expect(selected(view)).to_contain_text(f"h = tanh{state(1001)}")

    tanh = view.locator(".wb-box", has_text="h = tanh")
    titles = {"memory": "4 B", "device": "cpu:0", "time": re.compile(r"\d [nµm]s")}
    titles |= {"value size": re.compile(state(1001)[:4]), "gradient size": re.compile(r"^1\.79")}
    for name, title in titles.items():
        view.get_by_label("Colour by").select_option(name)
        expect(tanh).to_have_attribute("title", title)
    expect(view.locator(".wb-graph-legend .wb-scale")).to_be_visible()

    width = tanh.bounding_box()["width"]
    view.get_by_label("Zoom in", exact=True).click()
    assert round(tanh.bounding_box()["width"] / width, 2) == 1.25
    view.get_by_text("Fit", exact=True).click()
    assert view.locator(".wb-diagram").evaluate("x => x.scrollWidth <= x.clientWidth")

    view.get_by_text("Profile", exact=True).click()
    view.get_by_text("By line").click()
    view.get_by_text("Calls").click()
    top = view.locator(".wb-profile tbody tr").first
    expect(top).to_contain_text("line 7h = wb.tanh(h * w + xs[t])4,005")  # and the read of w
    view.locator(".wb-profile").get_by_text("Cell In[1], line 8").click()
    expect(selected(view)).to_contain_text("loss = multiply")

    view.get_by_text("Backward ops").click()
    expect(view.locator(".wb-box[data-kind=repeat].wb-backward").first).to_be_attached()

    view.get_by_text("Show in cell").click()
    notebook.page.wait_for_function("getSelection().toString().trim() === 'loss = h * h'")


def test_the_graph_grows_while_its_cell_runs_and_ends_saved(open_notebook):
    notebook = open_notebook(
        "import workbench as wb\nfrom pathlib import Path\ny, stem = wb.zeros(()), 'growing'",
        LIVE,
        "with wb.record() as broken:\n"
        "    display(broken)\n"
        "    left = wb.ones((2, 3))\n"
        "    left @ wb.exp(left)",
        name="growing.ipynb",
    )
    notebook.run(0)
    notebook.run(1, wait=False)
    view = notebook.cell(1)
    expect(view.locator(".wb-live")).to_be_visible()
    expect(view.locator(".wb-scalar")).to_have_text(["0", "5"])
    notebook.box(view, "loop").click()
    expect(view.locator(".wb-value-pane .wb-number")).to_have_text("5")
    notebook.path.with_suffix(".first").touch()
    expect(view.locator(".wb-scalar")).to_have_text(["0", "5", "320"])
    notebook.path.with_suffix(".second").touch()
    expect(notebook.box(view, "negative")).to_have_text("z = negative-320")
    expect(view.locator(".wb-live")).to_have_count(0)

    notebook.run(2)
    [output] = notebook.cells()[1]["outputs"]
    assert output["data"]["text/plain"] == "<recording of 12 ops>"
    view = notebook.cell(2)
    expect(view.locator(".wb-graph > .wb-raised")).to_contain_text("multiply (2, 3) by (2, 3)")
    expect(view.locator(".wb-box.wb-failed")).to_have_text("matmulfailed")
    expect(view.locator(".wb-box.wb-operand")).to_contain_text(["left = ", "exp"])
    notebook.box(view, "matmul").click()
    view.locator(".wb-result", has_text="exp").click()
    expect(view.locator(".wb-value-pane .wb-number")).to_have_text(["2.718"] * 6)
