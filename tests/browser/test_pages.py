"""Stand-alone pages, opened from a `file:` URL with every network request blocked."""

import json
import re
import threading
from pathlib import Path

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import workbench as wb
from workbench import cli
from workbench._views.page import html

MARKUP = "</script><img src=x onerror=alert(1)>"

LESSON = [
    nbformat.v4.new_markdown_cell("# Chains\n\nThe slope is $\\frac{1}{2^n} < 1$."),
    f"""import ipywidgets, workbench as wb
a = wb.Variable(1.0, name="{MARKUP}")
with wb.GradientTape() as tape:
    h = a
    for i in range(300):
        h = h * (2.0 if i == 0 else 1.0)
tape.gradient(h, a)
wb.show(tape, view="tape")""",
    "ipywidgets.VBox([ipywidgets.Label('<b>ramp</b>'), wb.show(wb.arange(3)).widget()])",
    "wb.arange(250_000).reshape(500, 500)",
    "wb.explore(wb.nn.conv2d)",
]


@pytest.fixture
def open_page(browser):
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 900})
    troubles = []

    def gate(route):
        if route.request.is_navigation_request() and route.request.url.startswith("file:"):
            route.continue_()
        else:
            troubles.append(route.request.url)
            route.abort()

    context.route("**/*", gate)

    def open_page(file):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog.message))
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert troubles == []


@pytest.fixture
def saved(open_page, tmp_path):
    def saved(view, **options):
        view.save(tmp_path / "my page é.html", **options)
        return open_page(tmp_path / "my page é.html")

    return saved


def box(view, label):
    return view.locator(".wb-face").filter(has_text=label)


def expect_zoom_to_exact_elements(view, columns):
    """Each element is its own position."""
    view.locator(".wb-surface").click(position={"x": 100, "y": 100})
    view.locator(".wb-surface").press("ArrowRight")
    tooltip = view.locator(".wb-tooltip")
    expect(tooltip).to_have_text(re.compile(r"^\[\d+, \d+\] \d+$"))
    row, column, value = map(int, re.findall(r"\d+", tooltip.inner_text()))
    assert value == row * columns + column > 0
    expect(view.locator(".wb-notice:visible")).to_have_count(0)


def test_a_function_has_its_passes_kernels_and_bodies(saved):
    def long(x):
        for _ in range(1500):  # Too many ops for a snapshot to have every stage.
            x = wb.flip(wb.tanh(x * 1) + x)
        return wb.cond(x[0], lambda: wb.exp(x * 1), lambda: x)

    page = saved(wb.show(wb.function(long).graph(wb.ones(2))))
    page.get_by_label("Expand loop").click()
    page.locator(".wb-fused .wb-face").click()
    expect(page.locator(".wb-kernel")).to_contain_text("tanh")
    page.locator(".wb-pass", has_text="simplify").click()
    page.locator(".wb-deed").get_by_text("multiply").click()
    expect(page.locator(".wb-verdict")).to_have_text("removed by simplify")
    box(page, "cond").click()
    page.get_by_text("if_true").click()
    page.locator(".wb-pass", has_text="traced").click()
    expect(box(page, "multiply")).to_have_count(1)
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_an_exported_notebook(open_page, tmp_path):
    cells = [nbformat.v4.new_code_cell(x) if isinstance(x, str) else x for x in LESSON]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "leçon 1.ipynb")
    cli.main(["export", str(tmp_path / "leçon 1.ipynb")])
    page = open_page(tmp_path / "leçon 1.html")
    expect(page.locator("script[type=module]")).to_have_count(1)
    expect(page.locator("math mfrac")).to_have_text("12n")
    expect(page.locator("footer")).to_have_text(re.compile(r"budget for data is 20 MB\.$"))

    tape = page.locator(".wb-tape")
    expect(tape.locator(".wb-tape-counter")).to_have_text("Step 1 of 300")
    tape.get_by_role("button", name="Next step", exact=True).click()
    expect(tape.locator(".wb-tape-counter")).to_have_text("Step 2 of 300")
    # Far past the steps that a notebook's output holds.
    tape.locator(".wb-tape-controls input[type=range]").press("End")
    expect(tape.locator(".wb-tape-outgoing")).to_contain_text("1 · 2 = 2")
    tape.get_by_label("Check with finite differences").check()
    expect(tape.locator(".wb-tape-check")).to_contain_text("Agrees")
    expect(box(tape, MARKUP[:20])).to_have_count(1)
    expect(tape.locator(".wb-notice:visible")).to_have_count(0)

    outputs = page.locator(".jp-CodeCell .jp-OutputArea")
    expect(outputs.nth(1)).to_contain_text("<b>ramp</b>")
    expect(outputs.nth(1).locator(".wb-number")).to_have_text(["0", "1", "2"])
    expect_zoom_to_exact_elements(outputs.nth(2), 500)
    expect(outputs.nth(3)).to_contain_text("belong here need a running notebook")
    expect(outputs.nth(3).locator(".wb-op-explorer")).to_be_visible()


def test_widgets_keep_their_data_and_their_titles(open_notebook, open_page, tmp_path, capsys):
    cells = [
        "import ipywidgets as w, workbench as wb\nramp = wb.arange(250_000).reshape(500, 500)",
        "early, log = wb.show(ramp + 0).widget(), w.Output()\nwith log: print('<i>logged</i>')",
        f"""tabs = w.Tab([early, log, w.IntSlider()], titles=["Ramp", "{MARKUP}", "Rate"])
w.VBox([w.HTML("<h3>Results</h3>"), tabs])""",
    ]
    notebook = open_notebook(*cells)
    notebook.run_all()
    notebook.stop_and_reload()
    cli.main(["export", str(notebook.path), "--to", str(tmp_path / "tabs.html")])
    assert "warning" not in capsys.readouterr().err
    page = open_page(tmp_path / "tabs.html")
    page.reload()
    output = page.locator(".jp-OutputArea")
    expect(output.get_by_role("heading")).to_have_text(["Results", "Ramp", MARKUP, "Rate"])
    sections = output.locator("section")
    expect_zoom_to_exact_elements(sections.nth(0), 500)
    expect(sections.nth(1)).to_contain_text("<i>logged</i>")
    expect(sections.nth(2)).to_contain_text("need a running notebook")


def test_a_large_tensor_zooms_and_is_searched(saved):
    x = wb.asarray(np.arange(1_000_000).reshape(1000, 1000))
    page = saved(wb.show(x))
    expect_zoom_to_exact_elements(page, 1000)
    page.get_by_role("button", name="max").click()
    expect(page.locator(".wb-tooltip")).to_have_text("[999, 999] 999999")


def test_a_comparison_zooms_in_each_of_its_parts(saved):
    ramp = wb.arange(250_000).reshape(500, 500)
    page = saved(wb.show(ramp * 2, compare=ramp))
    expect_zoom_to_exact_elements(page.locator(".wb-compared").last, 500)
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_each_component_of_a_parallel_tensor_zooms(saved):
    wb.set_logical_cpus(2)
    ramp = wb.arange(250_000).reshape(500, 500)
    page = saved(wb.show(wb.ParallelDevice(["cpu:0", "cpu:1"]).pack([-ramp, ramp])))
    wb.set_logical_cpus(1)
    expect_zoom_to_exact_elements(page.locator(".wb-compared").last, 500)
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_a_pending_tensor_is_saved_with_its_outcome(saved):
    gate = threading.Event()
    held_up = wb.register_op("held_up_for_a_page", lambda x: (gate.wait(), x)[1])
    ramp = wb.arange(250_000).reshape(500, 500)
    with wb.asynchronous():
        view = wb.show(held_up(ramp))
        snapshot = view._snapshot()
        gate.set()
    assert snapshot["state"] == {"kind": "pending"}
    view._snapshot = lambda: snapshot
    expect_zoom_to_exact_elements(saved(view), 500)


def test_a_monitor_turns_its_pages_of_layers(saved):
    model = wb.nn.Sequential(*(wb.nn.Linear(2, 2) for _ in range(20)))
    with wb.monitor(model) as monitor:
        with wb.GradientTape() as tape:
            loss = model(wb.ones((1, 2))).sum()
        tape.gradient(loss, list(model.parameters()))
        monitor.step(loss, tape)
    page = saved(wb.show(monitor))
    page.get_by_text("Show more").click()
    for link, layers in [("Next", "33.40"), ("Previous", "1.32")]:
        page.get_by_text(link, exact=True).click()
        expect(page.locator(".wb-monitor")).to_contain_text(re.compile(f"Layers {layers} of 40"))
    page.get_by_text("Next", exact=True).click()
    page.get_by_role("button", name="Activations").click()
    expect(page.locator(".wb-monitor")).to_contain_text(re.compile("Modules 1.21 of 21"))
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_an_explorer_has_the_derivatives_that_its_snapshot_lacks(saved):
    explorer = wb.explore(lambda x: wb.nn.softmax(x.reshape(-1)), wb.random.normal((12, 12)))
    assert explorer._snapshot()["jacobian"] is None
    page = saved(explorer)
    page.get_by_role("group", name="y", exact=True).locator(".wb-op-cell").nth(3).hover()
    expect(page.locator(".wb-op-readout")).to_contain_text("depends on 144 elements")
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_past_its_budget_a_page_says_so(saved):
    page = saved(wb.show(wb.random.normal((500, 500))), budget=500_000)
    expect(page.locator("footer")).to_contain_text("is 0.5 MB. Some detail was left out.")
    page.locator(".wb-surface").click()
    expect(page.locator(".wb-notice:visible")).to_contain_text("did not save that")


def test_the_profile_by_module_has_every_row_and_leads_to_the_boxes(saved):
    model, x = (
        wb.nn.Sequential(*(wb.nn.Linear(2, 3 if i == 29 else 2) for i in range(30))),
        wb.ones(2),
    )
    with wb.record() as recording:
        model(x)
    page = saved(wb.show(recording))
    page.get_by_role("button", name="Profile").click()
    page.get_by_role("button", name="By module").click()
    rows = page.locator(".wb-profile tbody tr")
    expect(rows).to_have_count(31)
    page.get_by_role("button", name="Parameters").click()
    rows.nth(1).get_by_role("button", name="29: Linear").click()
    expect(page.locator(".wb-face[aria-pressed=true] .wb-label")).to_have_text("29: Linear")


def test_a_graph_folds_turns_and_shows_values(saved):
    y = wb.zeros(())
    with wb.record() as recording:
        for name in ("first", "second"):
            with wb.scope(name):
                for _ in range(40):
                    y = wb.abs(y + 1)
        wb.arange(250_000).reshape(500, 500)
    page = saved(wb.show(recording))
    page.get_by_label("Expand first").click()
    page.get_by_label("Expand loop").click()
    page.get_by_label("Go to iteration").fill("30")
    page.keyboard.press("Enter")
    expect(box(page, "abs").locator(".wb-scalar")).to_have_text("30")
    page.get_by_label("Expand second").click()
    page.get_by_label("Expand loop").click()
    expect(box(page, "abs").locator(".wb-scalar")).to_have_text(["30", "41"])
    page.get_by_label("Fold first").click()
    page.get_by_label("Next iteration").click()
    expect(box(page, "abs").locator(".wb-scalar")).to_have_text("42")

    box(page, "reshape").click()
    page.get_by_text("Placement", exact=True).click()
    expect(page.locator(".wb-placement-pick .wb-name")).to_have_text("reshape")
    expect_zoom_to_exact_elements(page.locator(".wb-value-pane"), 500)
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_a_report_opens_its_evidence(saved):
    x = wb.Variable(wb.ones((400, 400)), name="x")
    x[300, 7] = 0
    with wb.GradientTape() as tape:
        loss = wb.sqrt(x).sum()
    tape.gradient(loss, x)
    page = saved(wb.show(wb.explain(tape)))
    page.get_by_text("Element [300, 7]").last.click()
    expect(page.locator(".wb-tooltip:visible")).to_contain_text("[300, 7]")
    page.get_by_text("The backward step of").click()
    expect(page.locator(".wb-tape-counter")).to_have_text("Step 2 of 2")
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_a_timeline_zooms_and_its_ledger_turns(saved):
    wb.set_logical_cpus(2)
    mask, y = wb.ones(4), wb.ones(4, device="cpu:1")
    with wb.record() as recording:
        for _ in range(45):
            y = y * mask.to_device("cpu:1")
            for _ in range(40):
                y = -y
    page = saved(wb.show(recording, view="placement"))
    wb.set_logical_cpus(1)

    page.get_by_text("List them").click()
    page.get_by_text("Next").click()
    page.get_by_text("#33", exact=True).click()
    expect(page.locator(".wb-placement-pick .wb-name")).to_contain_text("Copy #33")
    page.locator(".wb-plot-area").focus()
    for _ in range(30):
        page.keyboard.press("+")
    expect(page.locator(".wb-op").last).to_have_text("to_device")
    expect(page.locator(".wb-notice:visible")).to_have_count(0)


def test_the_data_of_a_version_1_page_still_works(open_page, tmp_path):
    """The sample is never regenerated."""
    data = json.loads((Path(__file__).parent / "samples" / "page.v1.json").read_text())
    assert (data["format"], data["version"]) == (html.FORMAT, 1)
    places = "".join(html.placeholder(position, {}, {}) for position in range(2))
    (file := tmp_path / "old.html").write_text(html.document("Old", places + html.scripts(data)))
    page = open_page(file)
    tape = page.locator(".wb-tape")
    tape.get_by_label("Check with finite differences").check()
    tape.get_by_role("button", name="Next step", exact=True).click()
    expect(tape.locator(".wb-tape-counter")).to_have_text("Step 2 of 2")
    expect(tape.locator(".wb-tape-check")).to_contain_text("Agrees")

    tensor = page.locator("[data-wb-output='1']")
    tensor.get_by_role("button", name="max").click()
    expect(tensor.locator(".wb-tooltip")).to_have_text("[251, 17] 7")
    expect(page.locator(".wb-notice:visible")).to_have_count(0)
