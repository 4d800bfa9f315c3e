"""The tape view of a PyTorch recording, in a real notebook and as a page."""

import pytest
from playwright.sync_api import expect
from test_tape_steps import expect_step, lines, press

pytest.importorskip("torch")

MODEL = """import torch, workbench as wb
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.LayerNorm(4))
x = torch.randn(3, 4)
with wb.record() as recording:
    h = model(x)
    y = h.tanh()
    loss = torch.nn.functional.mse_loss(y, h)
    loss.backward()
view = wb.show(recording, "tape")
view.save("pytorch tape.html")
view"""


def step_through(view):
    press(view, "Next step")
    expect_step(view, "2 of 5", "y = tanh(h)")
    expect(lines(view, "outgoing")).to_have_text(["∂L/∂h += g · (1 − y²)", "∂L/∂h in all"])
    expect(view.locator(".wb-tape-term")).to_contain_text(["mse_loss", "tanh"])
    view.get_by_label("Check with finite differences").check()
    expect(view.locator(".wb-tape-step .wb-notice:visible")).to_contain_text("gradcheck")
    press(view, "Next step")
    expect(view.locator(".wb-tape-title")).to_contain_text("in 1: LayerNorm")
    expect(lines(view, "outgoing").nth(1)).to_have_text("∂L/∂weight = sum(g · x̂, dim=0)")
    expect(view.locator(".wb-tape-note").first).to_contain_text("ĝ = g · weight")


def test_a_model_is_stepped_through_live_with_no_kernel_and_as_a_page(open_notebook):
    notebook = open_notebook(MODEL)
    notebook.run_all()
    step_through(notebook.cell(0))

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    step_through(notebook.cell(0))

    page = notebook.page.context.browser.new_page()
    page.goto((notebook.path.parent / "pytorch tape.html").as_uri())
    step_through(page)
    page.context.close()
