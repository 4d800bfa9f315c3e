"""The tree view, in JupyterLab."""

from playwright.sync_api import expect

MODEL = """import numpy as np, workbench as wb
from workbench import nn
model = nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(60)))
model.append(nn.Linear(300, 300))
model[-1].weight[250, 7] = np.nan
model"""


def name(view, path):
    return view.locator(f'.wb-tree-name[title="{path}"]')


def test_from_a_mark_to_the_nan_and_then_with_no_kernel(open_notebook):
    notebook = open_notebook(MODEL, "wb.show({'<img src=x>': np.eye(2), 'list': [1, 'a']})")
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-tree")
    expect(view.locator(".wb-tree-totals")).to_contain_text("91,500 parameters")
    expect(name(view, "60")).to_have_count(0)

    view.locator(".wb-tree-mark").click()
    expect(name(view, "60.weight")).to_be_focused()
    view.get_by_role("button", name="first non-finite at [250, 7]").click()
    expect(view.locator(".wb-tree-leaf .wb-number", has_text="NaN")).to_be_visible()

    for key, path in [
        *(("ArrowLeft", "60.weight"), ("ArrowLeft", "60"), ("Home", "0"), ("ArrowRight", "0")),
        *(("ArrowRight", "0.0"), ("Enter", "0.0"), ("ArrowDown", "0.0.weight")),
    ]:
        if path == "60.weight":
            name(view, path).focus()
        notebook.page.keyboard.press(key)
        expect(name(view, path)).to_be_focused()
    expect(view.locator(".wb-tree-leaf")).to_have_count(0)

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    small = notebook.cell(1).locator(".wb-tree")
    small.get_by_role("button", name="<img src=x>").click()
    expect(small.locator(".wb-number")).to_have_text(["1", "0", "0", "1"])
    view = notebook.cell(0).locator(".wb-tree")
    view.get_by_role("button", name="11 more").click()
    expect(view.locator(".wb-tree-more")).to_contain_text("not connected")
