"""What the output of a recording shows and saves, through Stop, reloads and later cells."""

import pytest
from playwright.sync_api import expect

SET_UP = """\
import os, signal, time, workbench as wb
from pathlib import Path
w = wb.Variable(3.0, name="w")
def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.01)
    Path(name).unlink()
slow = wb.register_op("slow", lambda x: Path("stop.ready").touch() or time.sleep(600))"""

TRAINING = """\
%%record
w.assign(3.0)
for step in range(20):
    with wb.GradientTape() as tape:
        loss = wb.square(w)
    gradient = tape.gradient(loss, w)
    if step == 19:
        {before_last_update}
    w -= 0.1 * gradient"""

# A second Stop, at the very moment when the final output is being made.
STOP_AGAIN = """\
from workbench._views.base import view
def stop_again(_, snapshot):
    if not snapshot["live"]:
        view.observers.remove(stop_again)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.1)
view.observers.append(stop_again)"""

GROWING = """\
recording = wb.record()
display(*(wb.show(recording, view) for view in ("graph", "tape", "placement")))
with recording:
    wb.grad(wb.sin)(1.0)
    wait_for("{name}.go")
    wb.exp(1.0)
Path("{name}.done").touch()"""

SAVED_TEXTS = """([cell, wanted]) => {
    const { outputs } = jupyterapp.shell.currentWidget.model.toJSON().cells[cell];
    const texts = outputs.filter((x) => x.data).map((x) => x.data["text/plain"]);
    return texts.length > 0 && texts.every((text) => text.includes(wanted));
}"""


def expect_saved(notebook, cell, text):
    """Waits until each of a cell's views would be saved with this in its text."""
    notebook.page.wait_for_function(SAVED_TEXTS, arg=[cell, text], timeout=30_000)


def wait_for_file(notebook, name):
    while not (file := notebook.path.with_name(name)).exists():
        notebook.page.wait_for_timeout(20)
    file.unlink()


def reopen_with_no_kernel(notebook):
    notebook.shut_down_kernel()
    notebook.command("docmanager:save")
    notebook.load(kernel=False)


def open_iteration(view, number):
    view.get_by_label("Expand loop").click()
    view.get_by_label("Go to iteration").fill(str(number))
    view.page.keyboard.press("Enter")


def expect_loss(notebook, view, text):
    expect(notebook.box(view, "square").first.locator(".wb-scalar")).to_have_text(text)


def test_unnamed_recordings_can_all_be_browsed_and_a_break_shifts_nothing(open_notebook):
    training = TRAINING.format(before_last_update="break")
    notebook = open_notebook(SET_UP, training, training)
    notebook.run_all()
    notebook.run(2)
    notebook.stop_and_reload()
    for cell in (1, 2):
        view = notebook.cell(cell)
        open_iteration(view, 2)
        expect_loss(notebook, view, "5.76")
        view.get_by_label("Previous iteration").click()
        expect_loss(notebook, view, "9")
    assert notebook.evaluate("list(_recorded_cells)") == [2, 4]


@pytest.mark.parametrize(
    "ending", [pytest.param("Stop", marks=pytest.mark.slow), "Stop twice", "break"]
)
def test_the_end_of_a_block_keeps_the_folds_and_saves_what_ran(open_notebook, ending):
    pause = "wait_for('stop.go'); break" if ending == "break" else "slow(w)"
    notebook = open_notebook(SET_UP, STOP_AGAIN, TRAINING.format(before_last_update=pause))
    for cell in range(1 + (ending == "Stop twice")):
        notebook.run(cell)
    notebook.run(2, wait=False)
    view = notebook.cell(2)
    expect(view.locator(".wb-count")).to_contain_text("19")
    open_iteration(view, 2)
    expect_loss(notebook, view, "5.76")
    if ending == "break":
        notebook.path.with_name("stop.go").touch()
    else:
        wait_for_file(notebook, "stop.ready")
        notebook.command("notebook:interrupt-kernel")
    expect(view.locator(".jp-InputPrompt")).not_to_contain_text("*")
    expect(view.locator(".wb-live")).to_have_count(0)
    notebook.wait_for_kernel()
    ops = notebook.evaluate("len(_recording.nodes)")
    status = f"{ops} ops" if ending == "break" else f"{ops} opsstopped"
    expect(view.locator(".wb-graph-status")).to_have_text(status)
    expect_saved(notebook, 2, f"of {ops} ops")
    expect(view.get_by_label("Go to iteration")).to_have_value("2")
    expect_loss(notebook, view, "5.76")

    reopen_with_no_kernel(notebook)
    view = notebook.cell(2)
    expect(view.locator(".wb-graph-status")).to_have_text(status)
    expect(view.locator(".wb-failed, .wb-raised:visible, .wb-stepper")).to_have_count(0)


@pytest.mark.parametrize(
    "reopened", [pytest.param("in mid-run", marks=pytest.mark.slow), "after the end"]
)
def test_a_reloaded_page_saves_what_was_recorded(open_notebook, reopened):
    name = reopened.replace(" ", "_")
    notebook = open_notebook(SET_UP, GROWING.format(name=name))
    notebook.run(0)
    notebook.run(1, wait=False)
    expect_saved(notebook, 1, "of 5 ops")
    notebook.command("docmanager:save")
    if reopened == "in mid-run":
        notebook.load(kernel=False)  # It finds the running one, and does not wait until it is idle.
    else:
        notebook.page.goto("about:blank")
    notebook.path.with_name(f"{name}.go").touch()
    wait_for_file(notebook, f"{name}.done")
    if reopened == "after the end":
        notebook.load()
    expect_saved(notebook, 1, "of 6 ops")

    reopen_with_no_kernel(notebook)
    view = notebook.cell(1)
    expect(view.locator(".wb-graph-status")).to_have_text(["6 ops"] * 2)
    expect(view.locator(".wb-tape-counter")).to_have_text("Step 1 of 1")
    expect(view.locator(".wb-live")).to_have_count(0)


def test_a_click_brings_a_tapes_boxes_and_findings_up_to_its_latest_pass(open_notebook):
    notebook = open_notebook(
        SET_UP,
        "with wb.GradientTape(persistent=True) as tape:\n"
        "    root, double = wb.sqrt(w - 3), w * 2\n"
        "tape.gradient(root, w)\n"
        "tape",
        "tape.gradient(double, w);",
    )
    notebook.run_all()
    view = notebook.cell(1)
    expect(notebook.box(view, "w")).to_contain_text("grad inf")
    expect(view.locator(".wb-graph-findings")).to_be_visible()
    notebook.box(view, "w").click()
    expect(view.locator(".wb-gradient-pane .wb-number")).to_have_text("2")
    expect(notebook.box(view, "w")).to_contain_text("grad 2")
    expect(view.locator(".wb-graph-findings, .wb-mention").locator("visible=true")).to_have_count(0)
