"""The placement view and the tensor view's device picker, in one notebook."""

import os
import re

import pytest
from playwright.sync_api import expect

import workbench as wb

PLANTED = """\
import workbench as wb
wb.set_logical_cpus(2)
h, mask = wb.ones((256, 256), device="cpu:1"), wb.ones((256, 256))
with wb.record() as rec:
    for step in range(25):
        h = wb.tanh(h @ h)
        h = h * mask
    total = h.sum().to_device("cpu:0")
wb.show(rec, view="placement")"""

LIVE = """\
from pathlib import Path
live = wb.record()
display(wb.show(live, view="placement"))
with live:
    for _ in range(3):
        mask.to_device("cpu:1")
    while not Path("placement.go").exists():
        pass
    y = total.to_device("cpu:1")
    for _ in range(3000):
        y = -y"""

WIDGET = """\
import ipywidgets
shown, label = wb.show(rec, view="placement").widget(), ipywidgets.Label()
ipywidgets.dlink((shown, "selection"), (label, "value"), lambda x: f"node {x.get('node')}")
ipywidgets.VBox([shown, label])"""


def middle_of(mark):
    """Any answer from the kernel draws the marks anew, even while one is being measured."""
    script = """mark => {
        if (!mark.isConnected) return null;
        mark.scrollIntoView({ block: "nearest" });
        const { x, y, width, height } = mark.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
    }"""
    return next(filter(None, (mark.evaluate(script) for _ in range(100))))


def select_from_elsewhere(view, node):
    script = (
        """(view, node) => view.dispatchEvent(new CustomEvent("wb-follow", {detail: {node}}))"""
    )
    view.evaluate(script, node)


def test_placement(open_notebook):
    cells = PLANTED, "rec", LIVE, WIDGET, "mask"
    notebook = open_notebook(*cells)
    for check in (find_the_planted_copy, move_about, follow_the_graph, watch_it_grow, use_a_widget):
        check(notebook)
    pick_a_device(notebook)


def find_the_planted_copy(notebook):
    notebook.run(0)
    view = notebook.cell(0).locator(".wb-placement")
    expect(view.locator(".wb-placement-status")).to_contain_text("26 copies, 6.25 MiB in all")
    expect(view.locator(".wb-lane-heading .wb-name")).to_have_text(["cpu:0", "cpu:1"])
    expect(view.locator(".wb-transfer.wb-down.wb-again")).to_have_count(25)
    expect(view.locator(".wb-transfer.wb-up")).to_have_count(1)
    expect(view.locator(".wb-repeat")).to_contain_text(
        "mask crosses 25 times from cpu:0 to cpu:1, unchanged. That is 6.25 MiB in all."
    )

    rows = view.locator(".wb-ledger tbody tr")
    route, rest = "cpu:0 → cpu:1", [re.compile("s$"), "implicit", "masksame data ×25"]
    line = "Cell In[1], line 7h = h * mask"
    expect(rows.first.locator("td")).to_have_text(["25 copies", route, "6.25 MiB", *rest, line])
    rows.first.get_by_text("Cell In[1], line 7").click()
    notebook.page.wait_for_function("getSelection().toString().trim() === 'h = h * mask'")

    view.get_by_text("List them").click()
    view.get_by_text("Next").click()
    expect(view.locator(".wb-ledger-pager")).to_contain_text("21\N{EN DASH}25 of 25")
    expect(rows.last.locator("td")).to_have_text(["#25", route, "256 KiB", *rest, line])
    view.get_by_text("#22").click()
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("Copy #22 of mask")

    # The arrow is drawn anew between press and release, as when the kernel answers just then.
    notebook.page.mouse.move(*middle_of(view.locator(".wb-transfer.wb-up")))
    notebook.page.mouse.down()
    select_from_elsewhere(view, node=1)
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("tanh")
    notebook.page.mouse.up()
    expect(view.locator(".wb-placement-pick")).to_contain_text("4 B from cpu:1 to cpu:0")
    expect(view.locator("tr[aria-current=true]")).to_contain_text("#26")


def move_about(notebook):
    view = notebook.cell(0).locator(".wb-placement")
    # However the machine stalled, the longest product is wide enough to hit.
    bars = view.locator(".wb-lane").nth(1).locator(".wb-op")
    widths = bars.evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width))")
    notebook.page.mouse.click(*middle_of(bars.nth(max(range(0, 100, 4), key=widths.__getitem__))))
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("matmul")
    expect(view.locator(".wb-placement-pick .wb-source")).to_have_text("h = wb.tanh(h @ h)")
    notebook.page.keyboard.press("ArrowRight")
    expect(view.locator(".wb-tooltip")).to_contain_text("tanh, ")
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("tanh")
    for _ in range(20):
        notebook.page.keyboard.press("+")
    expect(view.locator(".wb-op").last).to_have_text("tanh")
    expect(view.locator(".wb-transfer")).to_have_count(0)
    notebook.page.keyboard.press("Home")
    expect(view.locator(".wb-op")).to_have_count(102)

    # Twice as close about the middle, and then dragged back to the start.
    mouse, first_tick = notebook.page.mouse, view.locator(".wb-time-tick").first
    x, y = middle_of(view.locator(".wb-lane").first)
    mouse.move(x, y)
    notebook.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    notebook.page.keyboard.up("Control")
    expect(first_tick).not_to_have_text("0")
    mouse.down()
    mouse.move(x + 480, y, steps=2)
    mouse.up()
    expect(first_tick).to_have_text("0")
    view.get_by_text("Fit").click()

    lane = view.locator(".wb-lane").nth(1).bounding_box()
    mouse.move(lane["x"] + lane["width"] - 1, lane["y"] + lane["height"] - 5)
    expect(view.locator(".wb-tooltip")).to_have_text(re.compile(r"^[12]\d[.\d]* MiB held$"))


def follow_the_graph(notebook):
    notebook.run(1)
    graph = notebook.cell(1)
    notebook.box(graph, "sum").click()
    expect(notebook.cell(0).locator(".wb-placement-pick .wb-name")).to_have_text("sum")
    notebook.cell(1).get_by_text("Placement", exact=True).click()
    expect(graph.locator(".wb-placement-pick .wb-name")).to_have_text("sum")
    graph.get_by_text("Every copy").click()
    graph.get_by_text("#3", exact=True).click()
    expect(graph.locator(".wb-face[aria-pressed=true]")).to_contain_text("to_device")
    expect(graph.locator(".wb-step")).to_have_value("3")


def watch_it_grow(notebook):
    notebook.run(2, wait=False)
    view = notebook.cell(2).locator(".wb-placement")
    expect(view.locator(".wb-placement-status")).to_contain_text("3 copies, 768 KiB in alllive")
    expect(view.locator(".wb-ledger tbody tr")).to_have_count(3)
    notebook.path.with_name("placement.go").touch()
    expect(view.locator(".wb-placement-status")).to_have_text(re.compile("^3,004 ops.*KiB in all$"))
    notebook.wait_for_kernel()
    (output,) = notebook.cells()[2]["outputs"]
    assert output["data"]["text/plain"].startswith("<Placement of 3,004 ops")

    # Only the kernel can take the last ops apart.
    view.locator(".wb-plot-area").focus()
    select_from_elsewhere(view, node=2000)
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("negative")
    for _ in range(30):
        notebook.page.keyboard.press("+")
    expect(view.locator(".wb-op").last).to_have_text("negative")


def use_a_widget(notebook):
    notebook.run(3)
    view = notebook.cell(3).locator(".wb-placement")
    view.get_by_text("1 copy", exact=True).click()
    expect(view.locator(".wb-placement-pick .wb-name")).to_have_text("Copy #26")
    expect(notebook.cell(3).locator(".widget-label").last).to_have_text("node 101")


def pick_a_device(notebook):
    notebook.run(4)
    view = notebook.cell(4)
    view.get_by_role("button", name="cpu:0").click()
    view.get_by_role("button", name="cpu:1").click()
    expect(view.locator(".wb-devices .wb-source")).to_have_text('mask = mask.to_device("cpu:1")')
    expect(view.locator(".wb-devices")).to_contain_text("logical, on the cores of cpu:0")


UPLOADS = """\
import workbench as wb
x = wb.ones((256, 256))
with wb.record() as rec:
    for _ in range(25):
        x.to_device("opencl:0")
    wb.synchronize()
wb.show(rec, view="placement")"""


@pytest.mark.skipif(
    "opencl:0" not in map(str, wb.devices()) and "CI" not in os.environ, reason="no OpenCL driver"
)
def test_a_copy_to_a_gpu_shows_its_time(open_notebook):
    notebook = open_notebook(UPLOADS)
    notebook.run_all()
    notebook.stop_and_reload()
    view = notebook.cell(0)
    expect(view.locator(".wb-placement-status")).to_contain_text("25 copies, 6.25 MiB in all")
    expect(view.locator(".wb-ledger th")).to_contain_text(["Bytes in all", "Time in all"])
    view.get_by_text("Every copy").click()
    view.get_by_text("#3", exact=True).click()
    expect(view.locator(".wb-placement-pick")).to_contain_text(re.compile(r"took [\d.]+ [µm]s"))
