"""The graph of `wb.record()`: loops, tools, failures, linked selection and live growth."""

import re

import numpy as np
import pytest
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


WRAPPED = """\
%%record
for outer in range(4):
    for inner in range(5):
        y = y - 1
    z = -y
    wait_for("fourth")"""

NESTED = """\
import workbench as wb
y = wb.zeros(())
with wb.record() as nested:
    for outer in range(5):
        for inner in range(4 + outer):
            y = y + 1
        y = y * 2
nested"""

PAGED = """\
y = wb.zeros(())
with wb.record() as paged:
    for number in range(1000):
        with wb.scope(f"part {number}"):
            y = y + 1
paged"""

TRAINING = """\
model = wb.nn.Sequential(*(wb.nn.Linear(1, 1) for _ in range(3)))
for parameter in model.parameters():
    parameter.assign(wb.ones_like(parameter))
adam, x = wb.optim.Adam(model.parameters()), wb.ones((1, 1))
with wb.record() as step:
    with wb.GradientTape() as tape:
        loss = model(x).sum()
    adam.step(tape.gradient(loss, model.parameters()))
step"""

SAVED = """\
import workbench as wb
x = wb.arange(250_000.0).reshape(500, 500)
with wb.record() as recording:
    wb.jvp(lambda t: wb.exp(t), (0.0,), (2.0,))
    wb.grad(lambda x: wb.square(x).sum())(x)
wb.save("saved.wb", recording)"""


def state(steps):
    """Its first five decimal places, since a float32's last digits depend on the processor."""
    h = 0.0
    for t in range(steps):
        h = np.tanh(h * 0.5 + t / 1000)
    return str(h)[:7]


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
    expect(notebook.box(view, "tanh").locator(".wb-scalar")).to_contain_text(state(300))
    view.get_by_label("Next iteration").click()
    expect(notebook.box(view, "tanh").locator(".wb-scalar")).to_contain_text(state(301))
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
        "    wait_for('third')\n"
        "    left @ wb.exp(left)",
        WRAPPED,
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
    view.get_by_label("Expand loop").last.click()
    view.get_by_label("Next iteration").click()
    expect(notebook.box(view, "multiply")).to_have_text("y = multiply20")
    notebook.box(view, "multiply").click()
    view.get_by_label("Colour by").select_option("memory")
    notebook.path.with_suffix(".second").touch()
    expect(notebook.box(view, "negative")).to_have_text("z = negative-320")
    expect(view.locator(".wb-live")).to_have_count(0)

    # The output has been rewritten by the time that the next cell has run.
    notebook.run(2, wait=False)
    view = notebook.cell(2)
    expect(view.locator(".wb-live")).to_be_visible()
    expect(view.locator(".wb-label")).to_have_text(["ones"])
    view.get_by_label("Expand ones").click()
    notebook.path.with_suffix(".third").touch()
    expect(view.locator(".wb-live")).to_have_count(0)
    view.get_by_label("Fold ones").click()

    view = notebook.cell(1)
    expect(selected(view)).to_have_text("y = multiply20")
    expect(view.locator(".wb-value-pane .wb-number")).to_have_text("20")
    expect(view.get_by_label("Colour by")).to_have_value("memory")
    view.get_by_label("Next iteration").click()
    expect(notebook.box(view, "multiply")).to_have_text("y = multiply40")
    [output] = notebook.cells()[1]["outputs"]
    assert output["data"]["text/plain"] == "<recording of 12 ops>"
    view = notebook.cell(2)
    expect(view.locator(".wb-graph > .wb-raised")).to_contain_text("multiply (2, 3) by (2, 3)")
    expect(view.locator(".wb-box.wb-failed")).to_have_text("matmulfailed")
    expect(view.locator(".wb-box.wb-operand")).to_contain_text(["left = ones", "exp"])
    notebook.box(view, "matmul").click()
    view.locator(".wb-result", has_text="exp").click()
    expect(view.locator(".wb-value-pane .wb-number")).to_have_text(["2.7182817"] * 6)
    assert notebook.evaluate("__import__('sys').getswitchinterval()") < 0.001

    # An open loop stays open when another forms around it.
    notebook.run(3, wait=False)
    view = notebook.cell(3)
    expect(notebook.box(view, "negative")).to_be_visible()
    view.get_by_label("Expand loop").click()
    view.get_by_label("Next iteration").click()
    expect(notebook.box(view, "subtract")).to_have_text("y = subtract318")
    notebook.path.with_suffix(".fourth").touch()
    expect(view.locator(".wb-stepper")).to_contain_text(["of 4", "of 5"])
    expect(notebook.box(view, "subtract")).to_have_text("y = subtract318")


def test_nested_loops_pages_shared_inputs_and_the_mouse(open_notebook):
    notebook = open_notebook(NESTED, PAGED, TRAINING, width=800)
    notebook.run_all()
    view, mouse = notebook.cell(0), notebook.page.mouse
    view.get_by_label("Expand loop").click()
    view.get_by_label("Next iteration").click()
    expect(view.locator(".wb-count")).to_contain_text("5")
    view.get_by_label("Expand loop").click()
    expect(view.locator(".wb-stepper")).to_contain_text(["of 5", "of 5"])
    view.get_by_label("Next iteration").last.click()
    expect(notebook.box(view, "add")).to_have_text("y = add10")
    expect(notebook.box(view, "multiply")).to_have_text("y = multiply26")

    add, diagram = notebook.box(view, "add"), view.locator(".wb-diagram")
    add.hover()
    before = add.bounding_box()
    notebook.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    notebook.page.keyboard.up("Control")
    expect(view.locator(".wb-canvas")).to_have_attribute("style", "transform: scale(1.25);")
    after, frame = add.bounding_box(), diagram.bounding_box()
    middles = [box["x"] + box["width"] / 2 for box in (before, after)]
    assert middles[1] == pytest.approx(middles[0], abs=2)
    mouse.move(frame["x"] + 100, frame["y"] + 4)
    mouse.down()
    mouse.move(frame["x"] + 130, frame["y"] + 4, steps=3)
    mouse.up()
    assert add.bounding_box()["x"] == pytest.approx(after["x"] + 30, abs=1)

    view = notebook.cell(1)
    expect(notebook.box(view, "part 999")).to_contain_text("1000")
    view.get_by_label("Go to page").fill("1")
    notebook.page.keyboard.press("Enter")
    expect(notebook.box(view, "part 6").locator(".wb-scalar")).to_have_text("7")
    expect(notebook.box(view, "part 999")).to_have_count(0)

    view = notebook.cell(2)
    notebook.box(view, "6 gradients").click()
    view.locator(".wb-result").nth(4).click()
    expect(view.locator(".wb-value-pane .wb-number")).to_have_text("3")


def test_a_loaded_file_has_every_view_but_no_cells_to_reveal(open_notebook):
    notebook = open_notebook(
        SAVED,
        "loaded = wb.load('saved.wb')\nloaded",
        "wb.show(loaded, view='tape')",
        height=2000,
    )
    notebook.run_all()
    view = notebook.cell(1)
    expect(notebook.box(view, "exp").locator(".wb-tangent")).to_have_text("tangent 2")
    notebook.box(view, "exp").click()
    expect(view.locator(".wb-tangent-pane .wb-number")).to_have_text("2")

    notebook.box(view, "square").click()
    value = view.locator(".wb-value-pane")
    value.get_by_role("button", name="min").click()
    expect(value.locator(".wb-number").nth(3)).to_have_text("9")
    expect(view.locator(".wb-place")).to_contain_text("line 5wb.grad(lambda x:")
    expect(notebook.page.get_by_text("Show in cell")).to_have_count(0)

    steps = notebook.cell(2)
    expect(selected(steps)).to_contain_text("square")
    expect(steps.locator(".wb-tape-counter:visible")).to_have_text("Step 2 of 2")
    steps.get_by_role("button", name="Previous step").click()
    expect(selected(notebook.cell(1))).to_contain_text("sum")
