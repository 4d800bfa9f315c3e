from playwright.sync_api import expect

MARKUP = "<img src=x onerror=window.ran=1>"
TAPE = """\
import numpy as np, workbench as wb
w = wb.Variable([1.0, 2.0, 4.0, 5.0], name="w")
with wb.GradientTape() as tape:
    square = w * w
    loss = wb.nn.l1_loss(square, 0)
tape.gradient(loss, w)
tape"""


def numbers(view, part):
    return view.locator(f".wb-{part}-pane .wb-number")


def test_a_click_or_the_keyboard_shows_source_value_and_gradient(open_notebook):
    notebook = open_notebook(TAPE)
    notebook.run_all()
    view = notebook.cell(0)
    expect(view.locator(".wb-label")).to_have_text(["w", "multiply", "l1_loss"])

    notebook.box(view, "multiply").click()
    expect(view.locator(".wb-place span")).to_have_text(["Cell In[1], line 4", "square = w * w"])
    expect(numbers(view, "value")).to_have_text(["1", "4", "16", "25"])
    expect(numbers(view, "gradient")).to_have_text(["0.25"] * 4)

    for key in ["ArrowLeft", "Enter"]:
        notebook.page.keyboard.press(key)
    expect(numbers(view, "gradient")).to_have_text(["0.5", "1", "2", "2.5"])

    for key in ["End", "Enter"]:
        notebook.page.keyboard.press(key)
    notebook.box(view, "mean").click()
    expect(numbers(view, "value")).to_have_text("11.5")
    view.get_by_label("Fold l1_loss").click()
    expect(view.locator(".wb-label")).to_have_text(["w", "multiply", "l1_loss"])


def test_the_view_says_what_it_does_not_have(open_notebook):
    notebook = open_notebook(
        "import numpy as np, workbench as wb\n"
        "with wb.GradientTape(budget=0) as tape:\n"
        "    wb.Variable(np.ones(10_000)) + 1\n"
        "tape",
        "y = wb.Variable(1.0)\n"
        "with wb.GradientTape() as long:\n"
        "    for _ in range(5000):\n"
        "        y = -y\n"
        "long",
    )
    notebook.run_all()
    view = notebook.cell(0)
    notebook.box(view, "add").click()
    expect(view.locator(".wb-value-pane")).to_contain_text("The tape has a budget of 0")
    expect(view.locator(".wb-gradient-pane")).to_contain_text("call tape.gradient")
    long = notebook.cell(1)
    expect(notebook.box(long, "loop")).to_contain_text("y = loop ×5,000")

    notebook.box(long, "loop").click()
    expect(long.get_by_text("Show in cell")).to_be_visible()
    notebook.restart_kernel()
    long.get_by_label("Expand loop").click()
    notebook.box(long, "negative").click()
    expect(long.locator(".wb-inspector > .wb-notice")).to_contain_text("the saved preview")
    expect(long.get_by_text("Show in cell")).to_have_count(0)
    long.get_by_label("Next iteration").click()
    expect(long.locator(".wb-graph > .wb-notice")).to_contain_text("is not connected")


def test_names_and_source_lines_stay_text(open_notebook):
    notebook = open_notebook(
        f"import workbench as wb\nw = wb.Variable([1.0], name={MARKUP!r})\nw",
        f"with wb.GradientTape() as tape:\n    wb.exp(w)  # {MARKUP}\ntape",
    )
    notebook.run_all()
    expect(notebook.cell(0).locator(".wb-name")).to_have_text(MARKUP)
    view = notebook.cell(1)
    notebook.box(view, MARKUP).click()
    expect(view.locator(".wb-inspector .wb-name")).to_have_text(MARKUP)
    expect(view.locator(".wb-source")).to_have_text(f"wb.exp(w)  # {MARKUP}")
    expect(notebook.page.locator(".wb-view img")).to_have_count(0)
    assert notebook.page.evaluate("window.ran") is None


def test_scopes_and_attributes_stay_text(open_notebook):
    notebook = open_notebook(
        "import workbench as wb\n"
        "tag = wb.register_op('tag', lambda x, note=None: x)\n"
        f"with wb.GradientTape() as tape, wb.scope({MARKUP!r}), wb.scope('inner'):\n"
        "    tag(wb.Variable(1.0), note='<img src=x>')\n"
        "tape"
    )
    notebook.run_all()
    view = notebook.cell(0)
    for label in [MARKUP, "inner"]:
        view.get_by_label(f"Expand {label}").click()
    notebook.box(view, "tag").click()
    expect(view.locator(".wb-inspector")).to_contain_text("note='<img src=x>'")
    expect(notebook.page.locator(".wb-view img")).to_have_count(0)
