"""From a finding to its op and its element."""

import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from workbench._views.base.protocol import MIME_TYPE

SAMPLES = Path(__file__).parents[1] / "views" / "samples"

BROKEN = """\
import workbench as wb
points = wb.arange(6000.0).reshape(3000, 2)
centre = wb.Variable(points[1717], name="<img src=x>")
scale = wb.Variable(2.0, name="scale")
with wb.GradientTape() as tape:
    with wb.scope("distance"):
        d = points - centre
        dist = wb.sqrt((d * d).sum(axis=1))
    loss = dist.sum() * wb.stop_gradient(scale)
tape.gradient(loss, [centre, scale])
wb.explain(tape)"""

LARGE = """\
h = start = wb.Variable(1500.0)
total = wb.zeros(())
with wb.GradientTape() as long:
    for _ in range(1600):
        h = h - 1
        total = total + wb.sqrt(wb.abs(h))
long.gradient(total, start)
long"""
WIDGET = "widget = wb.show(wb.explain(tape)).widget()\nwidget"
NOTHING = """\
import time, workbench as wb
with wb.record() as rec:
    print("waiting", flush=True)
    time.sleep(600)"""
MIXTURE = """\
x, router = wb.ones((8, 4)), wb.nn.Linear(4, 3)
experts = wb.nn.ModuleList(wb.nn.Linear(4, 4) for _ in range(3))
router.bias[1] = 50
with wb.GradientTape() as tape:
    loss = experts[int(router(x).sum(axis=0).argmax())](x).sum()
tape.gradient(loss, experts.parameters())
wb.explain(tape)"""


def saved(name):
    data = {MIME_TYPE: json.loads((SAMPLES / f"{name}.v1.json").read_text())}
    return new_code_cell(outputs=[new_output("display_data", data)])


def test_a_finding_leads_to_its_element_its_op_and_its_line(open_notebook):
    notebook = open_notebook(BROKEN, "tape", LARGE, WIDGET, height=1600)
    notebook.run_all()
    graph = notebook.cell(1)
    badge = notebook.box(graph, "distance").locator("~ .wb-badge")
    expect(badge).to_have_text("non-finite")
    expect(badge).to_have_attribute("title", "The gradient of <img src=x> is NaN.")
    badge.click()
    expect(graph.locator(".wb-mention")).to_have_text(
        "non-finite The gradient of <img src=x> is NaN."
    )
    expect(notebook.box(graph, "sqrt")).to_have_count(0)

    nan, cut = (notebook.cell(0).locator(".wb-finding").nth(i) for i in range(2))
    expect(nan.locator(".wb-note-headline")).to_have_text(
        "non-finite The gradient of <img src=x> is NaN."
    )
    expect(nan.locator(".wb-note-headline .wb-code")).to_have_text("<img src=x>")

    nan.get_by_role("button", name="Element [1717] of the input of sqrt").press("Enter")
    expect(nan.locator(".wb-tooltip")).to_have_text("[1717] 0")
    expect(notebook.box(graph, "sqrt")).to_have_attribute("aria-pressed", "true")
    expect(badge).to_have_count(0)
    expect(notebook.box(graph, "sqrt").locator("~ .wb-badge")).to_have_text("non-finite")

    value, gradient = (graph.locator(f".wb-{part}-pane") for part in ("value", "gradient"))
    value.get_by_title("Go to the minimum").click()
    expect(value.locator(".wb-tooltip")).to_have_text("[1717] 0")
    expect(gradient.locator(".wb-tooltip")).to_have_text("[1717] 2")

    nan.get_by_role("button", name="The backward step of sqrt").click()
    step = nan.locator(".wb-tape-stage")
    expect(step).to_contain_text("dist = wb.sqrt((d * d).sum(axis=1))")
    expect(step.locator(".wb-tape-incoming")).to_contain_text("mean 2")
    step.locator(".wb-tape-outgoing").get_by_text("first non-finite").click()
    expect(step.locator(".wb-tape-outgoing .wb-tooltip")).to_have_text("[1717] inf")

    cut.get_by_role("button", name="stop_gradient in the graph").click()
    expect(cut.locator(".wb-value-pane .wb-number")).to_have_text("2")
    expect(cut.locator(".wb-gradient-pane")).to_contain_text("off the differentiable path")
    expect(nan.locator(".wb-tape")).to_have_count(0)

    nan.get_by_role("button", name="Show in cell").click()
    notebook.page.wait_for_function("String(getSelection()).trim().startsWith('dist = wb.sqrt')")

    large = notebook.cell(2)
    expect(notebook.box(large, "loop").locator("~ .wb-badge")).to_have_text("non-finite")
    large.get_by_role("button", name="non-finite").press("Enter")
    expect(notebook.box(large, "sqrt")).to_have_attribute("aria-pressed", "true")
    expect(large.locator(".wb-value-pane .wb-number")).to_have_text("0")

    widget = notebook.cell(3)
    widget.get_by_role("button", name="Element [1717]").click()
    expect(widget.locator(".wb-tooltip")).to_have_text("[1717] 0")
    node = notebook.evaluate("wb.explain(tape)[0].node")
    assert notebook.evaluate("widget.selection['node']") == node

    notebook.restart_kernel()
    notebook.cell(0)
    nan.get_by_role("button", name="The backward step of sqrt").click()
    expect(nan.locator(".wb-finding-drawer:visible")).to_contain_text("is not connected")


def test_an_empty_report_says_what_was_seen_and_checked(open_notebook):
    notebook = open_notebook(NOTHING, "wb.explain(rec)", MIXTURE)
    notebook.run(0, wait=False)
    expect(notebook.cell(0).locator(".jp-OutputArea")).to_contain_text("waiting")
    notebook.command("notebook:interrupt-kernel")
    expect(notebook.cell(0)).to_contain_text("KeyboardInterrupt")
    notebook.run(1)
    notebook.run(2)
    notebook.command("docmanager:save")
    notebook.load()

    expect(notebook.cell(1).locator(".wb-report")).to_contain_text("Nothing was seen")
    expect(notebook.cell(1).locator(".wb-report-calm")).to_have_count(0)
    calm = notebook.cell(2).locator(".wb-report-calm")
    expect(calm).to_contain_text("The check was for NaN and infinity")
    expect(calm).to_contain_text("No sample was routed to 0.weight, 0.bias, 2.weight and 2.bias")


def test_saved_reports_keep_their_words_charts_and_small_tapes(open_notebook):
    notebook = open_notebook(saved("report"), saved("gains"), saved("findings"), kernel=False)
    nan = notebook.cell(0).locator(".wb-finding").first
    expect(nan.locator(".wb-source")).to_have_text("size = wb.sqrt(w).sum()")
    nan.get_by_role("button", name="Element [1]").click()
    expect(nan.locator(".wb-number")).to_have_text(["3", "0", "4"])
    expect(nan).to_contain_text("This is what the output saved.")
    nan.get_by_role("button", name="The backward step of sqrt").click()
    expect(nan.locator(".wb-tape-outgoing .wb-number")).to_have_text(["0.14433756", "inf", "0.125"])

    keys = notebook.cell(1).locator(".wb-gain-keys .wb-key")
    expect(keys).to_have_text(["in all ×2e-14", "slopes ×6.6e-10", "weights ×3.1e-5"])

    badges = notebook.cell(2).locator(".wb-box > .wb-badge")
    expect(badges).to_have_text(["non-finite", "disconnected"])
