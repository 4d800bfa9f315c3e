"""Times the views on screen. It runs only when named, as `make bench-views` does."""

import statistics
import time

import pytest
from playwright.sync_api import expect

RNN = """\
import workbench as wb
def rnn(ops):
    w, u, xs = (wb.random.normal(shape, std=0.1) for shape in [(16, 16), (4, 16), (ops // 5, 4)])
    h = wb.zeros(16)
    with wb.record() as recording:
        for t in range(ops // 5):
            h = wb.tanh(h @ w + xs[t] @ u)
    return recording
warm_up, small, large = rnn(100), rnn(10_000), rnn(100_000)"""

TAPE = """\
w, h = wb.Variable(wb.random.normal((16, 16), std=0.1)), wb.ones(16)
with wb.GradientTape() as tape:
    for t in range(33_333):
        h = wb.tanh(h @ w + 1)
tape.gradient(h, w)
wb.show(tape, view="tape")"""

GPT2 = """\
import time, torch, transformers, workbench as wb
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
ids = torch.randint(50_000, (2, 64))"""

GPT2_STEP = """\
with wb.record() as recording:
    model(ids, labels=ids).loss.backward()
    ended = time.time()
recording"""

TENSOR = "x = wb.random.normal((4096, 4096))\nx"
BUSY = "import time\nend = time.monotonic() + 600\nwhile time.monotonic() < end:\n    pass"
TRIES = 15

# From a click or a key to the first frame in which the kernel's answer has replaced an element.
TIME_TO_ANSWER = """async (control, [answer, key]) => {
    const view = control.closest(".wb-view"), before = view.querySelector(answer);
    const start = performance.now();
    if (key) control.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    else control.click();
    while ([before, null].includes(view.querySelector(answer))) {
        await new Promise(requestAnimationFrame);
    }
    return performance.now() - start;
}"""


# The time of day at the first frame that has a model's blocks, from the one run that is to come.
TIME_OF_BLOCKS = """cell => {
    const blocks = () => cell.querySelector(".wb-box[data-kind=repeat]"), before = blocks();
    window.shown = (async () => {
        while ([before, null].includes(blocks())) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return Date.now() / 1000;
    })();
}"""


def report(what, control, answer, keys=(None,)):
    times = []
    for attempt in range(TRIES):
        control.page.wait_for_timeout(300)  # As between a person's clicks.
        times.append(control.evaluate(TIME_TO_ANSWER, [answer, keys[attempt % len(keys)]]))
    median, worst = statistics.median(times), max(times)
    print(f"\n{what} while a cell runs: {median:.0f} ms, and at worst {worst:.0f} ms", end="")


def test_time_a_long_recording(open_notebook):
    notebook = open_notebook(RNN, "warm_up", "small", "large", TENSOR, TAPE, BUSY, height=1600)
    notebook.run(0)
    for index, name in enumerate(["100", "10,000", "100,000"], 1):
        view, start = notebook.cell(index), time.perf_counter()
        notebook.run(index)
        expect(notebook.box(view, "loop")).to_be_visible()
        seconds, size = time.perf_counter() - start, len(str(notebook.cells()[index]["outputs"]))
        print(f"\n{name} ops to a graph on screen: {seconds:.2f} s, {size / 1e3:.0f} KB", end="")

    view.get_by_label("Expand loop").click()
    expect(notebook.box(view, "tanh")).to_be_visible()
    notebook.run(4)
    notebook.cell(4).locator(".wb-surface").press("+")
    notebook.run(5)
    notebook.cell(5).get_by_role("slider", name="Step").fill("50000")  # Past the saved steps.
    expect(notebook.cell(5).locator(".wb-tape-counter")).to_contain_text("50,001")

    notebook.run(6, wait=False)
    report("The next iteration", notebook.cell(3).get_by_label("Next iteration"), ".wb-canvas svg")
    surface = notebook.cell(4).locator(".wb-surface")
    report("A zoom on 4096x4096 elements", surface, ".wb-surface canvas", keys="++--")
    report(
        "A step on a tape of 100,000 ops",
        notebook.cell(5).get_by_label("Next step"),
        ".wb-tape-call",
    )
    assert notebook.cells()[6]["execution_count"] is None  # It is still running.
    notebook.command("notebook:interrupt-kernel")


def test_time_a_pretrained_model(open_notebook):
    pytest.importorskip("transformers")
    notebook = open_notebook(GPT2, GPT2_STEP)
    notebook.run(0)
    times = []
    for _ in range(5):
        notebook.cell(1).evaluate(TIME_OF_BLOCKS)
        notebook.run(1)
        times.append(notebook.page.evaluate("window.shown") - notebook.evaluate("ended"))
        notebook.page.wait_for_timeout(3000)  # The search for findings goes on meanwhile.
    # `Out` keeps each recording, so the later runs may have to move an earlier one to disk.
    listed = ", ".join(f"{seconds:.2f}" for seconds in times)
    print(f"\nFrom the end of the block to distilgpt2's graph on screen: {listed} s", end="")
