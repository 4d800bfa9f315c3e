"""PyTorch in the sidebar and in the explorer."""

import pytest
from playwright.sync_api import expect

pytest.importorskip("torch")

SET_UP = """
import torch, workbench as wb
model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(13)))
x = torch.eye(4).to_sparse()
"""


def test_a_model_is_folded_in_the_sidebar_and_explored(open_notebook):
    notebook = open_notebook(SET_UP, "wb.explore(model[0]);", "wb.explore(torch.tanh)")
    page = notebook.page
    page.get_by_role("tab", name="Tensors").click()
    sidebar = page.locator("#wb-sidebar")
    tensors = sidebar.get_by_role("region", name="Tensors")
    names = tensors.locator(".wb-name:visible")
    notebook.run(0)
    expect(names).to_have_text(["model", "x"])
    expect(tensors.locator("summary")).to_have_text("model · 26 tensors1.02 KiB")
    expect(tensors.get_by_role("button")).to_contain_text("float32 · sparse COO · PyTorch cpu")

    tensors.locator("summary").press("Enter")
    notebook.run(1)
    expect(names).to_have_count(28)
    tensors.locator("summary").press("Enter")
    sidebar.get_by_role("searchbox").fill("12.weight")
    expect(names).to_have_text(["model", "model[12].weight"])

    notebook.run(2)
    expect(notebook.cell(2)).to_contain_text("y = torch.tanh(input)")
    tensors.get_by_role("button").click()
    expect(page.locator(".wb-tab .wb-number")).to_have_count(16)
    notebook.command("application:close")
