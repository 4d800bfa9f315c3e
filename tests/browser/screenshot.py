"""Retakes the docs' pictures. It runs only when named: `pytest tests/browser/screenshot.py`."""

from pathlib import Path

from playwright.sync_api import expect

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "tour.png"

# The notebook twice, side by side, so that the weights and the tape fit in one wide picture.
SPLIT = """() => {
    const layout = jupyterapp.shell._dockPanel.saveLayout();
    layout.main.sizes = [0.39, 0.61];
    jupyterapp.shell._dockPanel.restoreLayout(layout);
}"""
SCROLL_TO_TOP = "cell => cell.scrollIntoView({ block: 'start' })"


def test_retake_the_picture_of_the_tour(open_notebook, tour_cells):
    notebook = open_notebook(*tour_cells, name="01_tour.ipynb", width=1560, height=830, scale=2)
    notebook.run_all()
    notebook.command("docmanager:save")
    notebook.command("statusbar:toggle")
    notebook.command("docmanager:clone")
    notebook.page.evaluate(SPLIT)
    left, right = (notebook.page.locator(".jp-NotebookPanel").nth(side) for side in range(2))

    tape = right.locator(".jp-Cell:has(.wb-graph)").first
    tape.get_by_text("Fit", exact=True).click()
    notebook.box(tape, "relu").click()
    expect(tape.locator(".wb-panes .wb-caption:visible")).to_have_count(0)
    tape.evaluate(SCROLL_TO_TOP)

    weights = left.locator(".wb-tensor", has_text="w1")
    for _ in range(2):  # cells find their true heights only once they are in sight
        left.locator(".jp-CodeCell", has_text="held-out accuracy").evaluate(SCROLL_TO_TOP)
        notebook.page.wait_for_timeout(500)
    expect(notebook.hover(weights, 21, 40, (64, 64))).to_contain_text("[21, 40]")
    notebook.page.screenshot(path=PICTURE)


GPT2 = """\
import torch, transformers, workbench as wb

name = "distilbert/distilgpt2"
model = transformers.AutoModelForCausalLM.from_pretrained(name)
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
ids = tokenizer("The cat sat on the mat because it was tired", return_tensors="pt").input_ids"""


def test_retake_the_picture_of_a_model(open_notebook):
    step = "%%record\nmodel(ids, labels=ids).loss.backward()"
    notebook = open_notebook(GPT2, step, width=1400, height=1100, scale=1.5)
    notebook.run_all()
    view = notebook.cell(1).locator(".wb-view")
    for label in "h.0-5: GPT2Block", "h.0: GPT2Block":
        view.get_by_label(f"Expand {label}").click()
    view.get_by_label("Go to iteration").fill("3")
    notebook.page.keyboard.press("Enter")
    expect(notebook.box(view, "h.2: GPT2Block")).to_be_visible()
    notebook.box(view, "attn: GPT2Attention").click()
    expect(view.locator(".wb-attention-pane .wb-surface")).to_have_count(12)
    view.get_by_text("Fit", exact=True).click()
    view.evaluate(SCROLL_TO_TOP)
    view.screenshot(path=PICTURE.with_name("model.png"))


PREDICT = """\
import workbench as wb

TEMPERATURE = 1.0
w = wb.Variable(wb.random.normal((64, 10)), name="w")


@wb.function
def predict(x):
    logits = x @ w / TEMPERATURE
    capped = 30 * wb.tanh(logits / 30)
    total = wb.exp(capped).sum(axis=1, keepdims=True)
    return wb.exp(capped) / total


predict(wb.ones((128, 64)))
predict"""


def test_retake_the_picture_of_a_function(open_notebook):
    notebook = open_notebook(PREDICT, height=1400, scale=2)
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-view")
    view.locator(".wb-pass", has_text="fuse").click()
    notebook.box(view, "fused").click()
    expect(view.locator(".wb-kernel")).to_be_visible()
    view.screenshot(path=PICTURE.with_name("function.png"))


SPLIT_MODEL = """\
import workbench as wb

wb.set_logical_cpus(3)
wb.set_num_threads(1)
first, second = wb.nn.Linear(512, 512).to("cpu:1"), wb.nn.Linear(512, 512).to("cpu:2")
batch = wb.random.normal((256, 512))


def step():
    with wb.GradientTape(budget=0) as tape:
        hidden = wb.tanh(first(batch.to_device("cpu:1")))
        loss = wb.square(second(hidden.to_device("cpu:2"))).mean()
    return tape.gradient(loss, [*first.parameters(), *second.parameters()])


def recorded():
    with wb.record() as rec:
        step(), step()
    return rec, rec.nodes[-1].start - rec.nodes[0].start


# A run that other processes did not interrupt.
quickest = min(recorded()[1] for _ in range(50))
for _ in range(1000):
    rec = None
    rec, took = recorded()
    if took < 1.2 * quickest:
        break
wb.show(rec, view="placement")"""


def test_retake_the_picture_of_placement(open_notebook):
    notebook = open_notebook(SPLIT_MODEL, height=1300, scale=2)
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-view")
    view.get_by_text("#2", exact=True).click()
    expect(view.locator(".wb-halo")).to_be_visible()
    view.screenshot(path=PICTURE.with_name("placement.png"))


TWO_WORKERS = """\
import workbench as wb

cluster = wb.cluster.connect(workers=2, timeout=60)
start = [wb.random.normal((1000, 1000), device=f"worker:{i}") / 32 for i in range(2)]


def recorded(a, b):
    wb.synchronize()
    with wb.record(budget=2**29) as rec:
        for _ in range(3):
            a, b = wb.tanh(a @ a @ a @ a), wb.tanh(b @ b @ b @ b)
            a, b = b.to_device("worker:0"), a.to_device("worker:1")
        (a * b).mean().cpu()
        wb.synchronize()
    return rec


recorded(*start)
wb.show(recorded(*start), view="placement")"""


def test_retake_the_picture_of_a_cluster(open_notebook):
    notebook = open_notebook(TWO_WORKERS, height=1300, scale=2)
    notebook.run_all()
    view = notebook.cell(0).locator(".wb-view")
    expect(view.locator(".wb-ledger")).to_contain_text("network")
    view.screenshot(path=PICTURE.with_name("cluster.png"))
