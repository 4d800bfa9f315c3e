"""A monitor's activations, and the module where a NaN began, in JupyterLab."""

import pytest
from playwright.sync_api import expect

pytest.importorskip("torch")

LOOP = """
import torch, workbench as wb
from torch import nn

first = nn.Linear(1, 4)
first.weight.data, first.bias.data = torch.tensor([[-3.0], [-1], [1], [3]]), torch.zeros(4)
model = nn.ModuleDict({"<b>in</b>": first, "relu": nn.ReLU(inplace=True)})
model.update({f"tanh{i}": nn.Tanh() for i in range(38)})

with wb.monitor(model) as m:
    for x in torch.tensor([[1.0], [2], [2]]):
        if m.count == 2:
            first.bias.data[3] = torch.nan
        for module in model.values():
            x = module(x)
        x.sum().backward()
        m.step(x.sum())
"""

# The spare weights take so long to measure that only the first two steps are.
LARGE = """
import torch, workbench as wb

model = torch.nn.Sequential(torch.nn.Identity(), torch.nn.Linear(2, 1))
model.spare = torch.nn.Parameter(torch.zeros(2**24))
with wb.monitor(model) as m:
    for step in range(1, 6):
        if step == 5:
            model[1].bias.data[0] = torch.nan
        loss = model(torch.tensor([0.0, step])).sum()
        loss.backward()
        m.step(loss)
"""


def test_a_module_that_was_not_measured_shows_its_last_activations(open_notebook):
    notebook = open_notebook(LARGE, height=1200)
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-monitor")
    view.get_by_role("button", name="Activations").click()
    rows = view.locator(".wb-monitor-layer")
    sound, broken = (rows.nth(i).locator(".wb-monitor-caption") for i in range(2))
    names = view.locator(".wb-monitor-layer-name")
    expect(names).to_have_text(["0Identityat step 2", "1Linear", "Sequential"])
    expect(sound).to_have_text(["1", "1", "50%", "0 to 2"])
    expect(broken.last).to_have_text("100% NaN or inf")


def test_activations_are_shown_by_module_with_or_without_a_kernel(open_notebook):
    notebook = open_notebook(LOOP, height=1200)
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-monitor")
    rows, names = view.locator(".wb-monitor-layer"), view.locator(".wb-monitor-layer-name")
    linear, relu = (rows.nth(i).locator(".wb-monitor-caption") for i in range(2))
    expect(view.locator(".wb-monitor-trouble")).to_contain_text(
        "It began in <b>in</b> (Linear): <b>in</b>.bias held NaN."
    )
    view.get_by_role("button", name="Activations").click()
    expect(linear).to_have_text(["-2", "3.266", "0%", "25% NaN or inf, rest -6 to 2"])
    view.get_by_text("Show more").click()
    view.get_by_text("Next").click()
    expect(names).to_have_text([f"tanh{i}Tanh" for i in range(30, 38)])
    view.get_by_role("button", name="Layers").click()
    expect(names).to_have_text(["<b>in</b>.weight", "<b>in</b>.bias"])

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    notebook.cell(0)
    view.get_by_role("button", name="Activations").press("Enter")
    view.get_by_label("Step").press("Home")
    expect(linear).to_have_text(["0", "2.236", "0%", "-3 to 3"])
    expect(relu).to_have_text(["1", "1.225", "50%", "0 to 3"])
    expect(view.locator(".wb-monitor-pager")).to_contain_text("Modules 1\N{EN DASH}8 of 40")
