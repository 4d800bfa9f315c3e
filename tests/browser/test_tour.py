"""The tour, as a new user meets it."""

import re

import numpy as np
from playwright.sync_api import expect


def expect_element(notebook, view, tensor, row, column):
    """Hovering the view gives exactly the element that the kernel has for `tensor`."""
    shape = notebook.evaluate(f"{tensor}.shape")
    expected = notebook.evaluate(f"{tensor}.numpy()[{row}, {column}].item()")
    tooltip = notebook.hover(view, row, column, shape)
    expect(tooltip).to_contain_text(f"[{row}, {column}] ")
    assert np.float32(tooltip.locator(".wb-value").inner_text()) == np.float32(expected) != 0


def test_the_tour_trains_and_each_of_its_views_can_be_explored(open_notebook, tour_cells):
    notebook = open_notebook(*tour_cells)
    notebook.run_all()
    outputs = [output for cell in notebook.cells() for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert float(re.search(r"held-out accuracy: ([\d.]+)%", printed)[1]) >= 95

    weights = notebook.cell_ending_in("w1")
    expect(weights.locator(".wb-identity")).to_contain_text("(64, 64)")
    expect_element(notebook, weights, "w1", 21, 40)

    tape = notebook.cell_ending_in("tape")
    notebook.box(tape, "matmul").first.click()
    node = "next(node for node in tape.recording.nodes if node.op == 'matmul')"
    expect(tape.locator(".wb-source")).to_have_text(notebook.evaluate(f"{node}.source").strip())
    expect(tape.locator(".wb-source")).to_contain_text("@ w1")
    expect(tape.locator(".wb-panes .wb-caption:visible")).to_have_count(0)  # past the previews
    for part in ["value", "gradient"]:
        tensor = f"tape.recording.{part}({node}.outputs[0])"
        flat = notebook.evaluate(f"int(abs({tensor}.numpy()).argmax())")
        row, column = divmod(flat, notebook.evaluate(f"{tensor}.shape[1]"))
        expect_element(notebook, tape.locator(f".wb-{part}-pane"), tensor, row, column)

    lesson = notebook.cell_ending_in('wb.show(lesson, view="tape")')
    lesson.get_by_role("slider", name="Step").press("End")
    expect(lesson.locator(".wb-tape-sum")).to_contain_text("∂L/∂w in all = 17")

    expect(notebook.cell_ending_in("recording").locator(".wb-graph")).to_contain_text("×20")

    noise = notebook.cell_ending_in("noise")
    noise.get_by_title("Go to the next NaN").click()
    expect(noise.locator(".wb-tooltip")).to_have_text("[617, 283] NaN")

    explorer = notebook.cell_ending_in("wb.explore(wb.nn.conv2d)")
    explorer.get_by_role("group", name="y", exact=True).locator(".wb-op-cell").first.hover()
    expect(explorer.locator(".wb-op-readout")).to_contain_text("depends on 18 elements")
