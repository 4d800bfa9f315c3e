"""The graph of a PyTorch program: live, by module, and from a finding to a pretrained weight."""

import re

import pytest
from playwright.sync_api import expect

pytest.importorskip("torch")

SET_UP = """\
import time, torch, workbench as wb
from pathlib import Path
def wait_for(name):
    while not Path(f"by_module.{name}").exists():
        time.sleep(0.01)
layers = [layer for _ in range(4) for layer in (torch.nn.Linear(4, 4), torch.nn.Tanh())]
model, x = torch.nn.Sequential(*layers), torch.ones(2, 4)
adam = torch.optim.Adam(model.parameters())"""

STEP = """\
%%record
loss = model(x).sum()
wait_for("forward")
loss.backward()
adam.step()"""

BROKEN = """\
%%record
hidden = model(x)
hidden @ x"""

# Enough small ops come before and after its two large parts to fill the window at either end.
TRANSLATOR = """\
import torch, workbench as wb
class Translator(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = (
            torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(n))) for n in (30, 50)
        )
    def forward(self, x):
        x = x.sin().cos().exp().log().tanh().neg().abs().sqrt()
        return self.decoder(self.encoder(x)).sin().cos().exp().log().tanh().neg().abs().sqrt()
model, x = Translator(), torch.ones(2, 4)"""

SLOW_SESSIONS = """{
    const { fetch } = window;
    window.fetch = async (request, ...rest) => {
        if (request.url?.includes("api/sessions")) await new Promise((go) => setTimeout(go, 1000));
        return fetch(request, ...rest);
    };
}"""

PLANTED = """\
import torch, transformers, workbench as wb
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
model.transformer.h[4].mlp.c_fc.weight.data[17, 301] = torch.nan
ids = torch.arange(32).reshape(2, 16)"""

GPT2 = """\
import torch, transformers, workbench as wb
name, ids = "distilbert/distilgpt2", torch.tensor([[464, 3797, 3332, 319, 262, 2603]])
model = transformers.AutoModelForCausalLM.from_pretrained(name)
eager = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")
expected = eager(ids, output_attentions=True).attentions"""

RECORDED = """\
%%record rec
loss = model(ids, labels=ids).loss
loss.backward()"""


def test_a_model_grows_live_and_is_profiled_by_module(open_notebook):
    notebook = open_notebook(SET_UP, STEP, BROKEN, name="by_module.ipynb", height=1400)
    notebook.run(0)
    notebook.run(1, wait=False)
    view = notebook.cell(1)
    expect(notebook.box(view, "sum")).to_contain_text("loss = ")
    view.get_by_label("Expand Sequential").click()
    expect(notebook.box(view, "0-7: Linear, Tanh")).to_contain_text("×4")
    expect(view.locator(".wb-live")).to_be_visible()
    notebook.path.with_suffix(".forward").touch()
    expect(notebook.box(view, "Adam")).to_be_visible()
    expect(view.locator(".wb-live")).to_have_count(0)

    def open_profile():
        view.get_by_role("button", name="Profile").click()
        view.get_by_role("button", name="By module").click()
        # Its parameters, its FLOPs and those of its backward pass.
        cells = view.locator(".wb-profile tr", has_text="4: Linear").locator("td")
        expect(cells).to_contain_text(["4: Linear", "1", "20", "64", "128"])
        expect(view.locator(".wb-profile tr").last).to_contain_text("Optimiser's step")

    open_profile()
    view.locator(".wb-profile").get_by_role("button", name="4: Linear").click()
    expect(notebook.box(view, "4: Linear")).to_have_attribute("aria-pressed", "true")
    expect(view.get_by_label("Go to iteration")).to_have_value("3")
    expect(view.locator(".wb-inspector")).to_contain_text("module 4")
    view.get_by_label("Hide the parts of Sequential").press("Enter")
    expect(view.locator(".wb-profile tbody tr")).to_have_count(3)

    notebook.run(2)
    failed = notebook.cell(2)
    expect(failed.locator(".wb-graph > .wb-raised")).to_contain_text("(2x4 and 2x4)")
    expect(failed.locator(".wb-box.wb-operand", has_text="hidden = Sequential")).to_be_visible()

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    notebook.cell(1)
    open_profile()


def test_a_model_opens_at_its_main_parts_under_its_heading(open_notebook):
    cells = "%%record rec\ny = model(x)", "rec"
    notebook = open_notebook(TRANSLATOR, *cells, height=1400)
    notebook.run_all()
    for view in map(notebook.cell, [1, 2]):
        for label in "encoder: Sequential", "decoder: Sequential", "Translator":
            expect(notebook.box(view, label)).to_be_in_viewport(ratio=0.99)

    view.get_by_role("button", name="Vertical").click()
    for _ in range(4):
        view.get_by_role("button", name="Zoom in").click()
    view.locator(".wb-diagram").evaluate("node => node.scrollTo(node.scrollWidth, 0)")
    expect(notebook.box(view, "encoder: Sequential")).not_to_be_in_viewport()
    expect(view.get_by_label("Fold Translator")).to_be_in_viewport(ratio=0.99)
    notebook.box(view, "x").click()
    expect(view.locator(".wb-gradient-pane")).to_contain_text("no gradient is tracked")


def test_boxes_say_that_they_hold_nan_even_without_a_kernel(open_notebook):
    cell = "%%record\nh = (-torch.ones(3, requires_grad=True)).sqrt()\nh.tanh().sum().backward()"
    notebook = open_notebook("import torch, workbench as wb", cell)
    notebook.run_all()
    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    view = notebook.cell(1)
    marks = {
        "neg": ["grad has NaN"],
        "sqrt": ["has NaN", "grad has NaN"],
        "tanh": ["has NaN"],
        "sum": [],  # A scalar shows its number.
    }
    for label, texts in marks.items():
        expect(notebook.box(view, label).locator(".wb-has-nan")).to_have_text(texts)


def test_a_large_graph_fetches_its_badges_again_after_a_reload(open_notebook):
    cell = "import torch, workbench as wb\nwith wb.record() as rec:\n"
    notebook = open_notebook(cell + "    h = (-torch.ones(2**22)).sqrt()\nrec")
    notebook.run_all()
    notebook.command("docmanager:save")
    # The output is on screen well before the page learns of its kernel.
    notebook.page.add_init_script(SLOW_SESSIONS)
    notebook.load()
    expect(notebook.cell(0).get_by_role("button", name="non-finite")).to_be_visible()
    expect(notebook.cell(0)).not_to_contain_text("not connected")


@pytest.fixture
def distilgpt2():
    transformers = pytest.importorskip("transformers")
    try:
        transformers.AutoConfig.from_pretrained("distilbert/distilgpt2")
    except OSError as error:
        pytest.skip(f"distilgpt2 cannot be fetched: {error}")


@pytest.mark.usefixtures("distilgpt2")
def test_the_graph_alone_leads_to_an_attention_weight_of_distilgpt2(open_notebook):
    notebook = open_notebook(GPT2, "%%record\nlogits = model(ids).logits", width=1400, height=1200)
    notebook.run_all()
    view = notebook.cell(1)
    layer, head, query, key = 3, 7, 4, 1
    view.get_by_label("Expand h.0-5: GPT2Block").click()
    view.get_by_label("Go to iteration").fill(str(layer + 1))
    notebook.page.keyboard.press("Enter")
    for label in f"h.{layer}: GPT2Block", "attn: GPT2Attention":
        view.get_by_label(f"Expand {label}").click()
    notebook.box(view, "scaled_dot_product_attention").click()
    expect(view.get_by_label("Scope path")).to_contain_text(f"h.{layer}")

    pane = view.locator(".wb-attention-pane")
    expect(pane).to_contain_text("Computed from the operands")
    expect(pane.locator(".wb-surface")).to_have_count(12)
    notebook.hover(pane.locator(".wb-surface").nth(head).locator(".."), query, key, (6, 6))
    tooltip = pane.locator(".wb-tooltip:visible")
    expect(tooltip).to_contain_text(f"[0, {head}, {query}, {key}]")
    weight = notebook.evaluate(f"expected[{layer}][0, {head}, {query}, {key}].item()")
    assert float(tooltip.inner_text().split()[-1]) == pytest.approx(weight, rel=1e-4)


@pytest.mark.slow
@pytest.mark.usefixtures("distilgpt2")
def test_a_nan_in_distilgpt2_leads_to_its_module_and_its_element(open_notebook):
    notebook = open_notebook(PLANTED, RECORDED, "wb.explain(rec)", height=1800)
    notebook.run_all()
    graph, finding = notebook.cell(1), notebook.cell(2).locator(".wb-finding")
    expect(notebook.box(graph, "h.0-5: GPT2Block")).to_be_visible()
    # The embeddings are too large for the snapshot to have measured.
    graph.get_by_label("Colour by").select_option("value size")
    embeddings = graph.locator(
        ".wb-parameter", has=graph.page.get_by_label("transformer.wte.weight")
    ).first
    expect(embeddings).to_have_attribute("title", re.compile(r"^0\.1\d+$"))

    graph.get_by_role("button", name="non-finite").click()
    expect(graph.get_by_label("Go to iteration")).to_have_value("5")
    for module in ["h.4: GPT2Block", "mlp: GPT2MLP", "c_fc: Conv1D"]:
        expect(graph.locator(".wb-open", has_text=module)).to_have_count(1)
    expect(graph.locator(".wb-place")).to_contain_text("loss = model(ids, labels=ids).loss")
    expect(graph.locator(".wb-library")).to_contain_text("torch.addmm(")

    expect(finding).to_contain_text("transformer.h.4.mlp.c_fc.weight")
    finding.get_by_role("button", name=re.compile(r"Element \[17, 301\]")).click()
    expect(finding.locator(".wb-tooltip")).to_have_text("[17, 301] NaN")
