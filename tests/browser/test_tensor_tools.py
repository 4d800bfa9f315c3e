"""The tensor view's tools: each on a tensor that the snapshot holds, and on one that it cannot."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

IMPORTS = "import numpy as np, workbench as wb\n"
SAMPLES = Path(__file__).parents[1] / "views" / "samples"


def with_options(view):
    view.get_by_role("button", name="Options").click()
    return view


def choose(view, label, choice):
    view.get_by_label(label, exact=True).select_option(choice)


def type_slice(view, expression):
    box = view.get_by_label("slice")
    box.fill(expression)
    box.press("Enter")


def expect_numbers(view, array):
    expect(view.locator(".wb-number")).to_have_text([str(n) for n in np.ravel(array)])


def expect_picked(view, number):
    expect(view.locator(".wb-picked")).to_be_visible()
    cell = view.locator(".wb-number", has_text=number).bounding_box()
    assert view.locator(".wb-picked").bounding_box() == pytest.approx(cell, abs=1)


def pixels(view):
    script = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
    return np.reshape(view.locator("canvas").first.evaluate(script), (-1, 4))


def test_axes_and_slices(open_notebook):
    shapes = [(3, 4, 5), (30, 400, 50)]
    notebook = open_notebook(*(f"{IMPORTS}wb.arange({np.prod(s)}).reshape{s}" for s in shapes))
    notebook.run_all()
    for cell, shape in enumerate(shapes):
        view, x = with_options(notebook.cell(cell)), np.arange(np.prod(shape)).reshape(shape)
        type_slice(view, "x[-1, 3::-2, ..., 1:4]")
        expect_numbers(view, x[-1, 3::-2, 1:4])
        expect(view.locator(".wb-tick")).to_have_text(["3", "1", "1", "2", "3"])
        tooltip = notebook.hover(view, 1, 2, (2, 3))
        expect(tooltip).to_have_text(f"[{shape[0] - 1}, 1, 3] {x[-1, 1, 3]}")

        type_slice(view, ":3, :4, :5")
        choose(view, "role of axis 0", "columns")
        view.get_by_role("slider", name="axis 2").fill("2")
        expect_numbers(view, x[:3, :4, 2].T)
        choose(view, "role of axis 2", "facets")
        expect_numbers(view, x[:3, :4, :5].T)
        expect(view.locator(".wb-facet-title")).to_have_text(list("01234"))

    type_slice(view, ":, 0:2, 0:2")
    choose(view, "role of axis 0", "facets")
    view.get_by_role("slider", name="axis 0").press("ArrowRight")
    expect_numbers(view, x[24:, :2, :2])

    for expression, complaint in {
        "30": "Index 30 is out of range for axis 0, of size 30",
        "0, 0, 0, 0": "4 indices are too many",
        "::0": "cannot be zero",
        "5:2": "takes nothing from axis 0",
        "<b>x</b>": 'but got "<b>x</b>"',
    }.items():
        type_slice(view, expression)
        expect(view.locator(".wb-mistake")).to_contain_text(complaint)
    expect_numbers(view, x[24:, :2, :2])


def test_zooming_panning_and_jumping(open_notebook):
    notebook = open_notebook(
        IMPORTS + "big = np.arange(1e6).reshape(1000, 1000)\n"
        "big[5, 900] = big[700, 3] = np.nan; big[400, 400] = -np.inf\n"
        "widget = wb.show(big).widget(); widget",
        "wb.asarray([[np.nan, 2, 9], [-1, np.nan, np.inf]])",
        "wb.arange(2500).reshape(50, 50)",
        "opened = wb.show(big + 0).widget(); opened.selection = {'index': [700, 3]}; opened",
    )
    notebook.run_all()
    view = notebook.cell(0)
    surface, tooltip = view.locator(".wb-surface"), view.locator(".wb-tooltip")
    place = view.locator(".wb-caption .wb-code")
    expect(view.locator(".wb-identity")).to_contain_text("NumPy")
    expect(view.locator(".wb-ring")).to_have_count(3)
    for link, reading in [
        ("next NaN", "[5, 900] NaN"),
        ("next NaN", "[700, 3] NaN"),
        ("next infinity", "[400, 400] -inf"),
        ("maximum", "[999, 999] 999999"),
        ("minimum", "[0, 0] 0"),
    ]:
        view.get_by_title(f"Go to the {link}").click()
        expect(tooltip).to_have_text(reading)
    expect_numbers(view, np.arange(10**6).reshape(1000, 1000)[:16, :12])

    surface.press("Shift+ArrowRight")
    expect(place).to_have_text("[0:16, 6:18]")
    start, end = (notebook.point(view, *cell, (16, 12))[1] for cell in [(9, 7), (4, 5)])
    surface.drag_to(surface, source_position=start, target_position=end)
    expect(place).to_have_text("[5:21, 8:20]")
    surface.click(position=notebook.point(view, 1, 2, (16, 12))[1])
    expect(tooltip).to_have_text("[6, 10] 6010")
    for _ in range(2):
        surface.press("ArrowUp")
    expect(place).to_have_text("[4:20, 8:20]")
    assert notebook.evaluate("widget.selection") == {"index": [6, 10]}

    surface.press("Home")
    expect(place).to_have_count(0)
    with_options(view).get_by_role("button", name="zoom in").click()
    expect(place).to_have_text("[250:750, 250:750]")
    surface.hover()
    notebook.page.keyboard.down("Control")
    notebook.page.mouse.wheel(0, -100)
    notebook.page.keyboard.up("Control")
    expect(place).to_have_text(re.compile(r"\[37\d:62\d, 37\d:62\d\]"))
    surface.press("-")
    expect(place).to_have_text(re.compile(r"\[2\d\d:7\d\d, 2\d\d:7\d\d\]"))

    notebook.evaluate("setattr(widget, 'selection', {'index': [321, 654]})")
    expect(view.locator(".wb-number").nth(8 * 12 + 6)).to_have_text("321654")
    notebook.evaluate("big.fill(0)")
    surface.press("-")
    expect(view.locator(".wb-tensor > .wb-notice")).to_contain_text("The array has changed")

    view = notebook.cell(1)
    for link, reading in [
        ("next NaN", "[0, 0] NaN"),
        ("next NaN", "[1, 1] NaN"),
        ("next NaN", "[0, 0] NaN"),
        ("next infinity", "[1, 2] inf"),
        ("maximum", "[0, 2] 9"),
        ("minimum", "[1, 0] -1"),
    ]:
        view.get_by_title(f"Go to the {link}").click()
        expect(view.locator(".wb-tooltip")).to_have_text(reading)

    view = notebook.cell(2)
    surface, position = notebook.point(view, 30, 20, (50, 50))
    surface.dblclick(position=position)
    expect_numbers(view, np.arange(2500).reshape(50, 50)[22:38, 14:26])
    expect_picked(view, "1520")
    for key in ["ArrowRight", "Enter"]:
        surface.press(key)
    expect_picked(view, "1521")

    view = notebook.cell(3)
    expect(view.locator(".wb-tooltip")).to_have_text("[700, 3] NaN")
    expect_picked(view, "NaN")


def test_modes_scales_and_comparing(open_notebook):
    notebook = open_notebook(
        IMPORTS + "wb.asarray([[-100.0, 0, 1, 10, 100]])",
        "wb.asarray(np.uint8([[[255, 0, 0], [0, 128, 0]], [[0, 0, 64], [1, 2, 3]]]))",
        "planes = wb.ones((4, 300, 300)) * wb.asarray([0.2, 0.4, 0, 1]).reshape(4, 1, 1); planes",
        "steps = wb.arange(100_000) // 30_000; steps",
        "a = wb.ones((500, 500)); b = np.ones((500, 500)); b[123, 45] = 0.75\n"
        "wb.show(a, compare=b)",
    )
    notebook.run_all()

    view = with_options(notebook.cell(0))
    assert list(pixels(view)[:, 3]) == [255, 0, 3, 26, 255]
    choose(view, "colour scale", "log")
    expect(view.locator(".wb-legend")).to_contain_text("log scale, fading out at ±0.5")
    assert list(pixels(view)[:, 3]) == [255, 0, 33, 144, 255]
    choose(view, "colour scale", "sequential")
    expect(view.locator(".wb-legend")).not_to_contain_text("log")
    assert list(pixels(view)[:, 3]) == [0, 128, 129, 140, 255]
    choose(view, "mode", "histogram")
    view.locator(".wb-bins").press("ArrowRight")
    expect(view.locator(".wb-bin-reading")).to_have_text("-100 to -95.83: 1 element")

    view = with_options(notebook.cell(1))
    choose(view, "mode", "image")
    expect(notebook.hover(view, 0, 1, (2, 2))).to_have_text("[0, 1, 0:3] 0, 128, 0")
    assert pixels(view)[:, :3].tolist() == [[255, 0, 0], [0, 128, 0], [0, 0, 64], [1, 2, 3]]
    type_slice(view, "..., 1")
    expect(view.locator(".wb-legend")).not_to_contain_text("channels")
    assert pixels(view)[1].tolist() == [128, 128, 128, 255]

    view = with_options(notebook.cell(2))
    choose(view, "mode", "image")
    expect(view.locator(".wb-legend")).to_contain_text("red, green, blue, opacity")
    expect(notebook.hover(view, 9, 9, (300, 300)).locator(".wb-value")).to_have_text(
        "0.2, 0.4, 0, 1"
    )
    assert pixels(view)[0].tolist() == [51, 102, 0, 255]

    view = notebook.cell(3)
    expect(view.locator(".wb-plot-line")).to_have_attribute("d", re.compile(r"^M\S+ 0.95h0L"))
    expect(notebook.hover(view, 0, 70_000, (1, 100_000)).locator(".wb-value")).to_have_text("2")
    choose(with_options(view), "mode", "histogram")
    view.locator(".wb-bin").last.hover()
    expect(view.locator(".wb-bin-reading")).to_have_text("3: 10,000 elements")

    view = notebook.cell(4)
    verdict = "1 of 250,000 elements differs, by at most 0.25."
    expect(view.locator(".wb-verdict")).to_have_text(verdict)
    view.get_by_title("Go to the maximum").last.click()
    expect(view.locator(".wb-tooltip")).to_have_text([f"[123, 45] {x}" for x in (1, 0.75, 0.25)])


def test_a_histogram_counts_the_chosen_head(open_notebook):
    sides = [4, 300]  # a tensor that the snapshot holds, and one that it cannot
    heads = "heads = wb.arange(3).reshape(3, 1, 1) + wb.zeros(({0}, {0}), wb.int64)"
    notebook = open_notebook(*(f"{IMPORTS}{heads.format(side)}\nheads" for side in sides))
    notebook.run_all()
    notebook.stop_and_reload()
    for cell, side in enumerate(sides):
        view = with_options(notebook.cell(cell))
        slider, reading = view.get_by_role("slider"), view.locator(".wb-bin-reading")
        slider.fill("2")
        choose(view, "mode", "histogram")
        expect(reading).to_have_text(f"{side**2:,} finite elements in [2, 0:{side}, 0:{side}]")
        expect(view.locator(".wb-bin > :visible")).to_have_count(1)
        view.locator(".wb-bin").last.hover()
        expect(reading).to_have_text(f"2: {side**2:,} elements")
        notebook.page.mouse.move(0, 0)
        slider.fill("-1")
        expect(reading).to_have_text(f"{3 * side**2:,} finite elements")

    # A line's row is a choice too, and a map afterwards has its rows back.
    view = notebook.cell(0)
    choose(view, "mode", "line")
    view.get_by_role("slider", name="axis 1").fill("3")
    choose(view, "mode", "histogram")
    expect(view.locator(".wb-bin-reading")).to_have_text("4 finite elements in [0, 3, 0:4]")
    view.get_by_title("Go to the maximum").click()
    expect_numbers(view, np.full((4, 4), 2))


def test_comparisons_and_legends_say_what_is_there(open_notebook):
    notebook = open_notebook(
        IMPORTS + "a, b = wb.asarray([1.0, 4]), wb.asarray([2.0, 3])\nwb.show(b, compare=a)",
        "wb.asarray([[[1, np.inf]], [[np.nan, -np.inf]]])",
        "big = np.ones((500, 500)); big[7, 7] = -np.inf; wb.show(big)",
        "wb.asarray([True, True])",
    )
    notebook.run_all()
    notebook.stop_and_reload()
    view = with_options(notebook.cell(0))
    expect(view.locator(".wb-name")).to_have_text(["b", "a", "b − a"])
    expect(view.locator(".wb-key")).to_have_text(["14", "14", "-11"])
    choose(view, "colour scale", "diverging")
    expect(view.locator(".wb-key")).to_have_text(["14", "14", "-11"])

    keys = notebook.cell(1).locator(".wb-key")
    expect(keys).to_have_text(["1", "inf"])
    notebook.cell(1).get_by_role("slider").fill("1")
    expect(keys).to_have_text(["1", "NaN", "-inf"])
    expect(notebook.cell(2).locator(".wb-key")).to_have_text(["1", "-inf"])
    expect(notebook.cell(3).locator(".wb-key")).to_have_text(["True"])


def test_stored_comparisons_and_states_show_with_no_kernel(open_notebook):
    comparison = json.loads((SAMPLES / "comparison.v1.json").read_text())
    storage = {"strides": [1, 2], "nbytes": 160, "sharing": "tensors"}
    states = [{"kind": "pending"}, {"kind": "failed", "message": "take: <b>3</b> is too large"}]
    snapshots = [comparison]
    snapshots += [comparison["a"] | {"tile": None, "storage": storage, "state": s} for s in states]
    outputs = [
        new_output("display_data", {"application/vnd.tensor-workbench.view.v1+json": snapshot})
        for snapshot in snapshots
    ]
    notebook = open_notebook(*(new_code_cell(outputs=[out]) for out in outputs), kernel=False)

    view = with_options(notebook.cell(0))
    expect(view.locator(".wb-name")).to_have_text(["w", "b", "w − b"])
    type_slice(view, "1, 4:6")
    expect_numbers(view, [24, 25, 24, 22, 0, 3])
    expect(notebook.cell(1).locator(".wb-identity")).to_contain_text("strides (1, 2)")
    expect(notebook.cell(1).locator(".wb-state")).to_have_text(["shared", "pending"])
    expect(notebook.cell(2).locator(".wb-state")).to_have_text(["shared", "failed"])
    expect(notebook.cell(2).locator(".wb-notice")).to_have_text(states[1]["message"])
