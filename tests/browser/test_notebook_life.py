"""Every kind of view, with markup in its names, as its cell is run again and its file reopened."""

import json
import math

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=window.ran=1>"

SET_UP = f"""\
import gc, comm, workbench as wb
from workbench._views.base import registry
name = {MARKUP!r}
def double(x):
    return 2 * x
double.__name__ = name
def held():
    gc.collect()
    outputs = sum(output.subject() is not None for output in registry._outputs.values())
    return len(comm.get_comm_manager().comms), outputs, wb._core.memory_usage()["live"]"""

VIEWS = f"""\
w = wb.Variable(wb.full((200, 200), 3.0), name=name)
with wb.record() as recording:
    display(recording)
    with wb.GradientTape() as tape, wb.scope(name):
        loss = w.sum() * 2
    tape.gradient(loss, w)
ws = {{name: w}}  # A comparison names its sides as the call does.
display(w, wb.show(ws[{MARKUP!r}], compare=w + 1), tape, wb.show(tape, view="tape"))
display(wb.explore(double, [1.5, 4.0]))
with wb.monitor([w]) as monitor:
    monitor.step(loss, tape, **{{name: 0.5}})
with wb.GradientTape() as broken:
    root = wb.sqrt(w - 3).sum()
broken.gradient(root, w)
display(wb.explain(broken))"""

# All eight at once take a second a run, so the long test shows one kind each time.
IN_TURN = """
import itertools
def recorded():
    with wb.record() as recording:
        display(recording)
        w + 1
def monitored():
    with wb.monitor([w]) as monitor:
        monitor.step(w.sum())
displays = [
    recorded,
    monitored,
    lambda: display(w),
    lambda: display(wb.show(w, compare=w + 1)),
    lambda: display(wb.show(tape, view="tape")),
    lambda: display(wb.explore(double, [1.5, 4.0])),
    lambda: display(wb.explain(tape)),
    lambda: display(tape),
]
turns = itertools.cycle(displays)"""

ONE_VIEW = """\
w = wb.Variable(wb.zeros((20, 20)))
with wb.GradientTape() as tape, wb.scope(name):
    loss = wb.sqrt(w).sum()
tape.gradient(loss, w)
next(turns)()"""

RERUN = """async runs => {
    for (let run = 0; run < runs; run++) await jupyterapp.commands.execute("notebook:run-cell");
}"""


def expect_every_view(notebook):
    views = notebook.cell(1).locator(".wb-view")
    expect(views).to_have_count(8)
    recording, tensor, comparison, tape, steps, explorer, monitor, report = views.all()
    for graph in (recording, tape):
        expect(graph.locator(".wb-label")).to_have_text([MARKUP, MARKUP])
        expect(graph.locator(".wb-scalar")).to_have_text("240000")
        expect(graph.locator(".wb-live")).to_have_count(0)
    for view in (tensor, comparison):
        expect(view).to_contain_text(MARKUP)
        expect(view).to_contain_text("(200, 200)")
    expect(steps).to_contain_text("Step 1 of 2")
    expect(steps.locator(".wb-tape-panel")).to_contain_text(MARKUP)
    expect(explorer.get_by_role("group", name="y", exact=True).locator(".wb-op-cell")).to_have_text(
        ["3", "8"]
    )
    expect(monitor).to_contain_text(MARKUP)
    expect(report.locator(".wb-note-headline")).to_contain_text(f"of {MARKUP} is infinite.")
    report.get_by_role("button", name="Element [0, 0] of the input of sqrt").click()
    expect(report.locator(".wb-tensor")).to_contain_text("zeros 40,000")
    expect(notebook.page.locator("img[src=x]")).to_have_count(0)
    assert notebook.page.evaluate("window.ran") is None


def footprint(notebook):
    """The size of the second cell's outputs, their number, and what the kernel holds."""
    notebook.box(notebook.cell(1), MARKUP).first.click()  # The page opens its comm to ask.
    expect(notebook.cell(1).locator(".wb-gradient-pane")).to_be_visible()
    expect(notebook.cell(1).locator(".wb-inspector").get_by_text("Show in cell")).to_be_visible()
    outputs = notebook.cells()[1]["outputs"]
    return len(json.dumps(outputs)), len(outputs), notebook.evaluate("held()")


def assert_reruns_add_nothing(notebook, runs):
    size, *counts = footprint(notebook)
    notebook.page.evaluate(RERUN, runs)
    size_after, *counts_after = footprint(notebook)
    assert counts_after == counts
    assert size_after == pytest.approx(size, rel=0.02)  # Times and counts differ in their digits.


@pytest.mark.slow
def test_500_runs_of_a_cell_add_nothing(open_notebook):
    notebook = open_notebook(SET_UP + IN_TURN, ONE_VIEW)
    notebook.run(0)
    notebook.cell(1)
    kinds = notebook.evaluate("len(displays)")
    notebook.page.evaluate(RERUN, kinds)
    runs = kinds * math.ceil(500 / kinds)
    assert_reruns_add_nothing(notebook, runs)
    assert notebook.cells()[1]["execution_count"] == 1 + kinds + runs


def test_views_do_not_pile_up_and_show_again_with_no_kernel(open_notebook):
    notebook = open_notebook(SET_UP, VIEWS, height=3000)
    notebook.run_all()
    expect_every_view(notebook)
    assert_reruns_add_nothing(notebook, 2)
    expect_every_view(notebook)

    notebook.evaluate("globals().update(named={name: wb.ones(2)})")
    notebook.page.get_by_role("tab", name="Tensors").click()
    expect(notebook.page.locator("#wb-sidebar")).to_contain_text(f"named[{MARKUP!r}]")
    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    expect_every_view(notebook)
