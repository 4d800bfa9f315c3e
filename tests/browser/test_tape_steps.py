"""The tape view in a real notebook."""

import json
import re
from pathlib import Path

from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

SAMPLE = Path(__file__).parents[1] / "views" / "samples" / "tape.v1.json"
MARKUP = "<img src=x onerror=alert(1)>"

LECTURE = f"""import workbench as wb
a, b = wb.Variable(2.0, name="a"), wb.Variable(-3.0, name="b")
with wb.GradientTape() as tape:
    product = a * b
    total = product + a
    loss = wb.square(total)  # {MARKUP}
tape.gradient(loss, [a, b])
wb.show(tape, view="tape")"""

BOTH_MODES = """x = wb.arange(6000.0).reshape(60, 100)
with wb.record() as recording:
    wb.grad(lambda x: (x * x).sum())(x)
    wb.jvp(lambda t: 3 * wb.exp(t), (0.0,), (2.0,))
wb.show(recording, view="tape")"""

LONG = """with wb.GradientTape() as long:
    h = a
    for i in range(5000):
        h = h * {1000: 1e-6, 1001: 1e6}.get(i, 1.0)
long.gradient(h, a)
wb.show(long, view="tape")"""

WIDGET = """widget = wb.show(tape, view="tape").widget()
widget"""

LOOP = """@wb.custom_gradient
def halved(x):
    return x, lambda g: g / 2
with wb.record() as loop:
    for rate in (3.0, 5.0, 7.0):
        wb.grad(lambda x: halved(x) * rate)(1.0)
wb.show(loop, view="tape")"""

CRAMPED = """with wb.GradientTape(budget=0) as cramped:
    y = wb.exp(wb.exp(a * wb.ones(200_000)))
cramped.gradient(y, a)
wb.show(cramped, view="tape")"""


def press(view, name):
    view.get_by_role("button", name=name, exact=True).click()


def lines(view, part):
    return view.locator(f".wb-tape-{part} .wb-tape-math:visible")


def expect_step(view, counter, call):
    expect(view.locator(".wb-tape-counter:visible")).to_have_text(f"Step {counter}")
    expect(view.locator(".wb-tape-call:visible")).to_have_text(call)


def step_through_the_lecture(view):
    expect_step(view, "1 of 3", "loss = total² = 16")
    press(view, "Next step")
    expect_step(view, "2 of 3", "total = product + a = −4")
    expect(lines(view, "outgoing")).to_have_text(
        ["∂L/∂product = g = −8", "∂L/∂a += g = −8", "so far = −8", "∂L/∂a in all = 16"]
    )
    expect(view.locator(".wb-tape-term")).to_have_text(["−8 add", "24 multiply"])
    expect(view.locator(".wb-tape-term").last).to_have_css("font-family", re.compile("monospace"))
    view.locator(".wb-tape-term").last.click()
    expect_step(view, "3 of 3", "product = a · b = −6")
    expect(view.locator(".wb-tape-source")).to_have_text("product = a * b")
    expect(lines(view, "incoming")).to_have_text("g = ∂L/∂product = −8")
    expect(lines(view, "saved")).to_have_text(["a = 2", "b = −3"])
    expect(lines(view, "outgoing").first).to_have_text("∂L/∂a += g · b = (−8) · (−3) = 24")
    view.get_by_label("Check with finite differences").check()
    expect(view.locator(".wb-tape-check")).to_have_text(
        [f"✓ Agrees: the rule gives {x}, finite differences {x}" for x in ["24", "−16"]]
    )
    press(view, "Previous step")
    expect_step(view, "2 of 3", "total = product + a = −4")


def test_stepping_playing_and_picking(open_notebook):
    notebook = open_notebook(LECTURE, BOTH_MODES, LONG, WIDGET, LOOP, CRAMPED)
    notebook.run_all()

    view = notebook.cell(0)
    expect(view.locator(".wb-tape-source")).to_contain_text(MARKUP)
    step_through_the_lecture(view)
    picked = view.locator(".wb-face[aria-pressed=true]")
    expect(picked.locator(".wb-label")).to_have_text("add")
    expect(picked.locator(".wb-scalar")).to_have_text("-4")
    expect(picked.locator(".wb-slope")).to_have_text("grad -8")
    notebook.box(view, "b").click()
    expect_step(view, "3 of 3", "product = a · b = −6")
    notebook.box(view, "square").click()
    expect_step(view, "1 of 3", "loss = total² = 16")
    view.locator(".wb-tape-plot").hover()
    expect(view.locator(".wb-tape-readout")).to_have_text("step 2: 8")
    press(view, "Play")
    expect_step(view, "3 of 3", "product = a · b = −6")
    press(view, "Play in reverse")
    expect_step(view, "1 of 3", "loss = total² = 16")
    expect(view.locator(".wb-tape-button[aria-pressed=true]")).to_have_count(0)

    view = notebook.cell(1)
    press(view, "Next step")
    term = view.locator(".wb-tape-outgoing .wb-tensor").first
    expect(term).to_contain_text("(60, 100)")
    expect(notebook.hover(term, 59, 99, (60, 100))).to_contain_text("[59, 99] 5999")
    term.get_by_title("Go to the maximum").click()
    saved = view.locator(".wb-tape-saved .wb-tensor")
    expect(saved.locator(".wb-tooltip")).to_contain_text("[59, 99] 5999")
    press(view, "Forward mode")
    press(view, "Next step")
    expect(lines(view, "incoming")).to_have_text("dv₁₁ = 2")
    expect(lines(view, "outgoing")).to_have_text("dv₁₅ = dv₁₁ · 3 = 2 · 3 = 6")

    view = notebook.cell(3)
    press(view, "Next step")
    expect_step(view, "2 of 3", "total = product + a = −4")
    assert notebook.evaluate("tape.recording.nodes[widget.selection['node']].op") == "add"
    notebook.evaluate("setattr(widget, 'selection', {'node': len(tape.recording.nodes) - 3})")
    expect_step(view, "3 of 3", "product = a · b = −6")
    view.get_by_role("button", name="Cell In[1], line 4").click()
    expect(notebook.page.locator(".jp-Cell.jp-mod-active")).to_contain_text("product = a * b")

    view = notebook.cell(4)
    expect(lines(view, "outgoing")).to_contain_text("= 7")
    number = view.get_by_role("spinbutton", name="Backward pass")
    number.select_text()
    for key in ["2", "Enter"]:
        number.press(key)
    expect(lines(view, "outgoing")).to_contain_text("= 5")
    press(view, "Next step")
    expect_step(view, "2 of 2", "v₁₂ = halved(v₁₀) = 1")
    expect(lines(view, "outgoing")).to_have_text("∂L/∂v₁₀ = 2.5")
    expect(view.locator(".wb-tape-step .wb-notice:visible")).to_contain_text("your own gradient")

    view = notebook.cell(5)
    expect(lines(view, "saved")).to_have_text("y not kept")
    expect(view.locator(".wb-tape-step")).to_contain_text("The tape has a budget of 0")

    view = notebook.cell(2)
    expect(view.locator(".wb-tape-depths > *").last).to_have_text("4,999")
    expect(view.locator(".wb-tape-axis > *")).to_have_text(["1e6", "1"])
    plot = view.locator(".wb-tape-plot")
    plot.click(position={"x": plot.bounding_box()["width"] * 0.8, "y": 1})
    expect(view.locator(".wb-tape-counter")).to_have_text("Step 4,000 of 5,000")
    expect(lines(view, "incoming")).to_contain_text("= 1e6")
    expect(view.locator(".wb-face[aria-pressed=true] .wb-slope")).to_contain_text("1e6")

    notebook.restart_kernel()
    press(view, "Next step")
    expect(view.locator(".wb-tape-panel")).to_contain_text("The output holds the steps up to")
    view.get_by_role("slider", name="Step").press("Home")
    expect(lines(view, "incoming")).to_contain_text("= 1")


def test_a_saved_tape_steps_with_no_kernel(open_notebook):
    data = {"application/vnd.tensor-workbench.view.v1+json": json.loads(SAMPLE.read_text())}
    cell = new_code_cell(outputs=[new_output("display_data", data)])
    view = open_notebook(cell, kernel=False).cell(0)
    step_through_the_lecture(view)
    expect(view.locator(".wb-notice:visible")).to_have_count(0)


OWN_OP = """import workbench as wb
calls = []
def forward(x):
    calls.append(x)
    return x**3
cube = wb.register_op("cube", forward, gradient=lambda g, y, x: g * 3 * x * x)
a = wb.Variable(2.0, name="a")
with wb.GradientTape() as tape:
    loss = cube(a)
tape.gradient(loss, a)
wb.show(tape, view="tape")"""


def test_a_registered_op_runs_again_only_for_a_check(open_notebook):
    notebook = open_notebook(OWN_OP)
    notebook.run_all()
    notebook.stop_and_reload()
    view = notebook.cell(0)
    expect(lines(view, "outgoing")).to_contain_text("= 12")
    assert notebook.evaluate("len(calls)") == 1
    view.get_by_label("Check with finite differences").check()
    expect(view.locator(".wb-tape-check")).to_contain_text("Agrees: the rule gives 12")
    expect(lines(view, "outgoing")).to_contain_text("g · 3 · a · a")

    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    notebook.cell(0).get_by_label("Check with finite differences").check()
    expect(notebook.cell(0).locator(".wb-tape-panel")).to_contain_text("only a kernel can run")
