"""Times the views on screen. It runs only when named, as `make bench-views` does."""

import statistics
import time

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

BUSY = "import time\nend = time.monotonic() + 15\nwhile time.monotonic() < end:\n    pass"

# From a click to the first frame in which the kernel's answer has changed the page.
CLICK_TO_ANSWER = """async (control, before) => {
    const view = control.closest(".wb-view"), start = performance.now();
    control.click();
    while (view.querySelector(".wb-canvas").textContent === before) {
        await new Promise(requestAnimationFrame);
    }
    return performance.now() - start;
}"""


def test_time_a_long_recording(open_notebook):
    notebook = open_notebook(RNN, "warm_up", "small", "large", BUSY, height=1600)
    notebook.run(0)
    for index, name in enumerate(["100", "10,000", "100,000"], 1):
        view, start = notebook.cell(index), time.perf_counter()
        notebook.run(index)
        expect(notebook.box(view, "loop")).to_be_visible()
        seconds, size = time.perf_counter() - start, len(str(notebook.cells()[index]["outputs"]))
        print(f"\n{name} ops to a graph on screen: {seconds:.2f} s, {size / 1e3:.0f} KB", end="")

    view.get_by_label("Expand loop").click()
    expect(notebook.box(view, "tanh")).to_be_visible()
    notebook.run(4, wait=False)
    notebook.page.wait_for_timeout(1000)
    step, canvas = notebook.cell(3).get_by_label("Next iteration"), view.locator(".wb-canvas")
    times = [step.evaluate(CLICK_TO_ANSWER, canvas.text_content()) for _ in range(9)]
    assert notebook.cells()[4]["execution_count"] is None  # It is still running.
    median, worst = statistics.median(times), max(times)
    print(f"\nA click on it while a cell runs: {median:.0f} ms, and at worst {worst:.0f} ms")
