"""The view of a traced function."""

import json
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

SAMPLE = Path(__file__).parents[1] / "views" / "samples" / "function.v1.json"
CODE = """\
import workbench as wb

SCALE = 1.0


@wb.function
def score(x):
    with wb.scope("<b>layer</b>"):
        y = wb.flip(x / SCALE)
    y = wb.cond(y[0], lambda: wb.exp(y * 1), lambda: y)
    up = wb.tanh(y) + 1
    return up * y


score"""


def test_passes_kernels_and_bodies_with_a_kernel_and_as_saved(open_notebook):
    data = {"application/vnd.tensor-workbench.view.v1+json": json.loads(SAMPLE.read_text())}
    saved = new_code_cell(outputs=[new_output("display_data", data)])
    notebook = open_notebook(CODE, "score(wb.ones(4))\nscore", saved)
    notebook.run(0)
    expect(notebook.cell(0).locator(".wb-view")).to_contain_text("has no graph yet")
    notebook.run(1)
    view = notebook.cell(1).locator(".wb-view")
    expect(view.locator(".wb-frozen")).to_contain_text("SCALE = 1.0")

    notebook.box(view, "fused").click()
    expect(view.locator(".wb-source")).to_have_text(["up = wb.tanh(y) + 1", "return up * y"])
    expect(view.locator(".wb-kernel")).to_contain_text("__global__")
    view.get_by_text("OpenCL").click()
    expect(view.locator(".wb-kernel")).to_contain_text("__kernel")
    view.locator(".wb-fused-ops").get_by_text("tanh").click()
    expect(notebook.box(view, "tanh")).to_have_attribute("aria-pressed", "true")

    slider = view.get_by_label("Pass", exact=True)
    for key in "Home", "ArrowRight", "ArrowRight":
        slider.press(key)
    expect(view.locator(".wb-change-tag")).to_have_text("1 removed")
    expect(notebook.box(view, "tanh")).to_have_attribute("aria-pressed", "true")
    view.locator(".wb-deed").get_by_text("divide").click()
    expect(view.locator(".wb-verdict")).to_have_text("removed by simplify")
    slider.press("ArrowRight")
    expect(notebook.box(view, "divide")).to_have_count(0)
    expect(view.locator(".wb-open")).to_contain_text("<b>layer</b>")

    notebook.box(view, "cond").click()
    view.get_by_text("if_true").click()
    view.locator(".wb-pass", has_text="simplify").click()
    view.locator(".wb-deed").get_by_text("multiply").click()
    expect(view.locator(".wb-verdict")).to_have_text("removed by simplify")
    view.locator(".wb-trail").get_by_text("score").click()
    expect(slider).to_have_attribute("aria-valuetext", "cse")

    view = notebook.cell(2).locator(".wb-view")
    notebook.box(view, "fused").click()
    expect(view.locator(".wb-kernel")).to_contain_text("__global__")
    view.locator(".wb-pass", has_text="squares").click()
    view.locator(".wb-deed").get_by_text("square").click()
    expect(view.locator(".wb-verdict")).to_have_text("added by squares")
    notebook.box(view, "cond").click()
    view.get_by_text("if_true").click()
    expect(notebook.box(view, "exp")).to_have_count(1)


def test_it_says_why_the_python_runs_at_every_call(open_notebook):
    code = """\
import workbench as wb

calls = {"<b>n</b>": 0}


@wb.function
def warm_up(x):
    calls["<b>n</b>"] += 1
    return wb.tanh(x * calls["<b>n</b>"] / 4)


[warm_up(wb.ones(4)) for _ in range(3)]
warm_up"""
    notebook = open_notebook(code)
    notebook.run_all()
    notebook.stop_and_reload()
    view = notebook.cell(0).locator(".wb-view")
    expect(view.locator(".wb-rerun")).to_contain_text(
        "Its Python runs at every call: it changes calls['<b>n</b>']."
    )
    expect(notebook.box(view, "changing constant")).to_be_visible()
    expect(view).not_to_contain_text("frozen")
