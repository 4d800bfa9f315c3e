"""From a NaN loss of a pretrained model to the module and the element that it came from."""

import pytest
from playwright.sync_api import expect

pytest.importorskip("torch")
pytest.importorskip("transformers")

PLANTED = """\
import torch, transformers, workbench as wb
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
model.transformer.h[3].mlp.c_fc.weight.data[17, 250] = torch.nan
ids = torch.arange(100, 116).reshape(2, 8)"""
EXPLAINED = """\
with wb.record() as rec:
    loss = model(ids, labels=ids).loss
    loss.backward()
wb.explain(rec)"""


@pytest.mark.slow
def test_a_nan_in_a_weight_is_traced_to_its_module_and_element(open_notebook):
    notebook = open_notebook(PLANTED, EXPLAINED, height=1400)
    notebook.run_all()

    def read_the_finding():
        finding = notebook.cell(1).locator(".wb-finding")
        expect(finding).to_have_count(1)
        expect(finding.locator(".wb-note-lead")).to_contain_text("in transformer.h.3.mlp.c_fc")
        expect(finding.locator(".wb-place")).to_contain_text("loss = model(ids, labels=ids).loss")
        expect(finding.locator(".wb-library")).to_contain_text("torch.addmm(")
        return finding

    finding = read_the_finding()
    finding.get_by_role("button", name="Element [17, 250] of transformer.h.3").click()
    expect(finding.locator(".wb-tooltip")).to_have_text("[17, 250] nan", ignore_case=True)
    finding.get_by_role("button", name="The backward step of addmm").click()
    expect(finding.locator(".wb-tape-stage")).to_contain_text("torch.addmm(")

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    read_the_finding()
