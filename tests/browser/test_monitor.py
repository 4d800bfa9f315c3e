"""`wb.monitor` in JupyterLab."""

import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from workbench._views.base.protocol import MIME_TYPE

SAMPLE = json.loads((Path(__file__).parents[1] / "views/samples/monitor.v1.json").read_text())
SETUP = """
import time, workbench as wb
from pathlib import Path

w = wb.Variable([3.0, 4.0])
others = {f"<b>{i}</b>": wb.Variable([1.0]) for i in range(39)}

def wait_for(stage):
    while not Path(f"watched.{stage}").exists():
        time.sleep(0.02)

def train(m, count, **scalars):
    for _ in range(count):
        with wb.GradientTape() as tape:
            loss = (w * w).sum() / 2
        w.assign(w - tape.gradient(loss, w) / 2)
        m.step(loss, tape, **scalars)
"""
LOOP = """
with wb.monitor({"w": w} | others, steps=7) as m:
    wait_for("start")
    train(m, 2)
    wait_for("second")
    train(m, 1, accuracy=0.75)
    train(m, 2)
    wait_for("third")
    w.assign([1.0, float("nan")])
    train(m, 1)
"""
SPIKE = """
with wb.monitor([]) as long:
    for step in range(1, 1001):
        long.step(81.0 if step == 602 else 1.0)
"""
STEADY = """
with wb.monitor({"w": w}) as m:
    for _ in range(30):
        with wb.GradientTape() as tape:
            loss = (w * w).sum() / 2
        w.assign(w - tape.gradient(loss, w) / 9)
        m.step(loss, tape)
"""
PAST_THE_BUDGET = """
large, table = wb.Variable(wb.ones(10_000)), wb.Variable([float("nan")] * 94 + [1.0] * 6)
with wb.monitor([large, w, table]) as m:
    for slope in (0.03, float("nan")):
        with wb.GradientTape(budget=2**14) as tape:
            loss = (large * slope).sum() + w[0] * 4
        tape.gradient(loss, [large, w])
        m.step(1.0, tape)
    wait_for("stop")
"""
OVERFLOW = """
w.assign([11.77, 0.0])
with wb.monitor([w]) as m:
    for _ in range(2000):
        m.step(w.sum())
        w *= 2e6
    wait_for("stop")
"""


def stop_at(notebook, index, step):
    notebook.run(index, wait=False)
    expect(notebook.cell(index).locator(".wb-monitor-count")).to_have_text(step)
    notebook.command("notebook:interrupt-kernel")
    expect(notebook.cell(index)).to_contain_text("KeyboardInterrupt")


def press(view, across):
    track = view.locator(".wb-monitor-track").first
    # News can redraw the track between finding it and using it.
    track.evaluate("track => track.scrollIntoViewIfNeeded()")
    size = next(filter(None, (track.bounding_box() for _ in range(10))))
    view.page.mouse.move(size["x"] + size["width"] * across, size["y"] + size["height"] / 2)
    view.page.mouse.down()
    return size


def test_it_moves_while_its_cell_runs_and_scrubs_with_or_without_a_kernel(open_notebook):
    samples = [SAMPLE, SAMPLE | {"state": "running", "id": "lost"}]
    saved = new_code_cell(outputs=[new_output("display_data", {MIME_TYPE: x}) for x in samples])
    notebook = open_notebook(SETUP, LOOP, SPIKE, saved, name="watched.ipynb", height=1200)
    page = notebook.page
    notebook.run(0)
    notebook.run(1, wait=False)
    view = notebook.cell(1).locator(".wb-monitor")
    count, values = view.locator(".wb-monitor-count"), view.locator(".wb-monitor-value")
    first_layer = view.locator(".wb-monitor-layer").first.locator(".wb-monitor-caption")
    expect(count).to_have_text("step 0 of 7")
    notebook.path.with_suffix(".start").touch()
    expect(count).to_have_text("step 2 of 7")
    expect(view.locator(".wb-monitor-state")).to_have_text("Running")
    expect(values).to_have_text(["3.125", "2.5"])
    expect(first_layer).to_have_text(["2.5", "0.5", "0.75 to 1", "1.5 to 2"])

    # A picked step stays picked, and the slider keeps the focus, as more steps come in.
    view.get_by_label("Step").press("Home")
    expect(values).to_have_text(["12.5", "5"])
    notebook.path.with_suffix(".second").touch()
    expect(count).to_have_text("step 5 of 7")
    expect(values).to_have_text(["12.5", "\N{EN DASH}", "5"])
    page.keyboard.press("ArrowRight")
    expect(view.locator(".wb-monitor-picked")).to_have_text("Step 2")
    view.get_by_text("Latest").click()
    expect(values).to_have_text(["0.04883", "0.75", "0.3125"])

    size = press(view, 0.02)
    expect(first_layer).to_have_text(["5", "0.5", "1.5 to 2", "3 to 4"])
    page.mouse.move(size["x"] + size["width"] / 2, size["y"] - 20)
    page.mouse.up()
    expect(values).to_have_text(["0.7813", "0.75", "1.25"])

    notebook.path.with_suffix(".third").touch()
    expect(view.locator(".wb-monitor-state")).to_have_text("Finished")
    expect(view.locator(".wb-monitor-picked")).to_have_text("Step 3")
    expect(view.locator(".wb-monitor-trouble")).to_contain_text("The loss is NaN at step 6.")
    expect(view.get_by_label("Step")).to_be_focused()
    expect(notebook.cell(1).locator(".jp-OutputArea-child").nth(1)).to_contain_text("NaN")
    view.get_by_text("Go to that step").click()
    expect(first_layer).to_have_text(
        ["NaN", "NaN", *(f"50% NaN or inf, rest {x}" for x in (0.5, 1))]
    )

    names = view.locator(".wb-monitor-layer-name")
    expect(names).to_have_count(8)
    view.get_by_text("Show more").click()
    view.get_by_text("Next").click()
    expect(names).to_have_text([f"<b>{i}</b>" for i in range(31, 39)])

    notebook.run(2)
    notebook.command("docmanager:save")
    outputs = json.loads(notebook.path.read_text())["cells"][1]["outputs"]
    assert "finished at step 6 of 7" in "".join(outputs[0]["data"]["text/plain"])
    notebook.shut_down_kernel()
    notebook.load(kernel=False)

    notebook.cell(1)
    view.get_by_label("Step").press("Home")
    expect(first_layer).to_have_text(["5", "0.5", "1.5 to 2", "3 to 4"])
    view.get_by_text("Show more").click()
    view.get_by_text("Next").click()
    expect(view.get_by_text("not in the saved output")).to_be_visible()
    expect(names).to_have_count(32)

    long = notebook.cell(2)
    press(long, 0.602)
    page.mouse.up()
    expect(long.locator(".wb-monitor-value")).to_have_text("mean 21")
    expect(long.locator(".wb-monitor-caption")).to_have_text("steps 601\N{EN DASH}604: 1 to 81")

    stored = notebook.cell(3)
    expect(stored.locator(".wb-monitor-state")).to_have_text(["Stopped", "Last seen"])
    expect(stored.locator(".wb-monitor-value")).to_have_text(["2", "0.75", "inf"] * 2)
    expect(stored.locator(".wb-monitor-trouble").first).to_contain_text("backward pass of sqrt")
    expect(stored.get_by_text("is not connected")).to_have_count(1)


def test_a_steady_ratio_is_drawn_flat_whatever_its_rounding(open_notebook):
    notebook = open_notebook(SETUP, STEADY)
    notebook.run_all()
    view = notebook.cell(1)
    expect(view.locator(".wb-monitor-state")).to_have_text("Finished")

    def rise(column):
        line = view.locator(f".wb-monitor-{column} path").get_attribute("d")
        heights = [float(point.split(",")[1]) for point in line.split("L")]
        return max(heights) - min(heights)

    assert rise("updates") < 0.001
    assert rise("norms") > 0.999


def test_totals_and_checks_cover_what_is_past_the_budget_and_nan_weights_are_marked(open_notebook):
    notebook = open_notebook(SETUP, PAST_THE_BUDGET, name="budget.ipynb", height=1400)
    notebook.run(0)
    view = notebook.cell(1).locator(".wb-monitor")
    stop_at(notebook, 1, "step 2")
    notebook.command("docmanager:save")
    notebook.load()

    notebook.cell(1)
    expect(view.locator(".wb-monitor-state")).to_have_text("Interrupted")
    expect(view.locator(".wb-monitor-trouble")).to_contain_text("of large is NaN at step 2.")
    view.get_by_label("Step").press("Home")
    expect(view.locator(".wb-monitor-value").last).to_have_text("5")
    table = view.locator(".wb-monitor-weights").last
    expect(table.locator(".wb-monitor-caption")).to_have_text("94% NaN or inf, rest 1")
    expect(table.locator(".wb-monitor-nonfinite")).to_be_visible()
    expect(view.get_by_text("At step 1, 94% of table is NaN or infinite.")).to_be_visible()


def test_it_zooms_and_keeps_the_steps_before_an_overflow(open_notebook):
    notebook = open_notebook(SETUP, OVERFLOW, name="overflow.ipynb", height=1400)
    notebook.run(0)
    view, page = notebook.cell(1).locator(".wb-monitor"), notebook.page
    loss, window = view.locator(".wb-monitor-chart").first, view.locator(".wb-monitor-window")
    value, caption = loss.locator(".wb-monitor-value"), loss.locator(".wb-monitor-caption")
    stop_at(notebook, 1, "step 2,000")
    notebook.command("docmanager:save")
    notebook.load()

    # The kernel has every step, where the output has one column for eight.
    notebook.cell(1)
    expect(view.locator(".wb-monitor-state")).to_have_text("Interrupted")
    for _ in range(2):
        view.get_by_label("Zoom in").click()
    expect(window).to_have_text("steps 1,876\N{EN DASH}2,000")
    expect(view.get_by_text("mean of up to")).to_have_count(0)
    view.get_by_label("Step").press("Home")
    expect(caption).to_have_text("step 1,876")
    expect(value).to_have_text("NaN or inf")

    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    notebook.cell(1)
    view.get_by_label("Step").press("Home")
    expect(value).to_have_text("11.77")
    expect(caption).to_have_text("step 1")
    view.get_by_text("Go to that step").click()
    expect(window).to_have_text("steps 1\N{EN DASH}8")
    expect(loss.locator(".wb-monitor-dot")).to_have_count(6)
    press(view, 0.3)
    page.mouse.up()
    expect(value).to_have_text("4.71e13")
    expect(view.locator(".wb-monitor-measured")).to_have_text("at step 3")
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    expect(window).to_have_text("steps 1\N{EN DASH}16")
    view.get_by_text("Fit", exact=True).click()
    expect(window).to_be_hidden()
