import re

import numpy as np
from playwright.sync_api import expect

IMPORTS = "import numpy as np, workbench as wb\n"
# Each element says where it is: big[i, j] == 1000 * i + j.
BIG = IMPORTS + "big = wb.asarray(np.arange(1_000_000).reshape(1000, 1000))\nbig"
BIG_SHAPE = (1000, 1000)


def expect_exact_reading_of_big(tooltip):
    expect(tooltip).to_contain_text("most extreme in cell")
    row, column, value = map(int, re.findall(r"\d+", tooltip.inner_text())[:3])
    assert value == 1000 * row + column


def test_small_tensors_show_their_numbers(open_notebook):
    notebook = open_notebook(
        IMPORTS + "wb.asarray(0.1)",
        "wb.asarray([[True, False]])",
        "wb.asarray(np.array([2**62 + 1, -3]))",
        "wb.asarray([1 / 3, np.nan, np.inf, -np.inf])",
        "wb.asarray(np.zeros((0, 3)))",
        "wb.asarray(np.arange(12).reshape(2, 2, 3))",
    )
    notebook.run_all()
    numbers = [
        ["0.1"],
        ["True", "False"],
        [str(2**62 + 1), "-3"],
        ["0.33333334", "NaN", "inf", "-inf"],
    ]
    for index, expected in enumerate(numbers):
        expect(notebook.cell(index).locator(".wb-number")).to_have_text(expected)
        assert notebook.cell(index).locator(".wb-view").bounding_box()["height"] < 120

    view = notebook.cell(3)
    handle = ["(4,)", "float32", "cpu:0", "16 B", "strides (1,)"]
    expect(view.locator(".wb-identity span")).to_have_text(handle)
    expect(view.locator(".wb-legend .wb-key")).to_have_text(numbers[3])
    expect(notebook.hover(view, 0, 0, (1, 4))).to_have_text(f"[0] {np.float32(1 / 3)!s}")
    pixels = view.locator("canvas").evaluate(
        "c => [...c.getContext('2d').getImageData(0,0,4,1).data]"
    )
    assert len(np.unique(np.reshape(pixels, (4, 4)), axis=0)) == 4

    expect(notebook.cell(4)).to_contain_text("no elements")

    view = notebook.cell(5)
    view.get_by_role("slider").press("ArrowRight")
    expect(view.locator(".wb-number")).to_have_text([str(n) for n in range(6, 12)])
    for key in ["ArrowDown", "ArrowDown", "ArrowRight"]:
        view.locator(".wb-surface").press(key)
    expect(view.locator(".wb-tooltip")).to_have_text("[1, 1, 1] 10")


def test_every_dtype_is_read_exactly(open_notebook):
    integers = [np.iinfo(f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    readings = {info.dtype.name: [str(info.min), str(info.max)] for info in integers} | {
        "float16": ["0.1", "-65504", "6e-8", "-0", "-inf", "NaN"],
        "bfloat16": ["0.1", "-1024", "9e-41", "3.39e38", "inf", "NaN"],
        "complex64": ["0.1-0.3j", "-2+infj"],
        "complex128": ["0.30000000000000004+1e-300j", "NaN-1j"],
    }
    parsers = {"i": "int", "u": "int", "f": "float", "b": "float", "c": "complex"}
    notebook = open_notebook(
        *(
            f"{IMPORTS}wb.asarray(list(map({parsers[dtype[0]]}, {texts})), wb.{dtype})"
            for dtype, texts in readings.items()
        )
    )
    notebook.run_all()
    for index, texts in enumerate(readings.values()):
        view = notebook.cell(index)
        for column, text in enumerate(texts):
            tooltip = notebook.hover(view, 0, column, (1, len(texts)))
            expect(tooltip.locator(".wb-value")).to_have_text(text)


WEIGHTS = """
import ml_dtypes
def weights(dtype):
    "Numbers that others round, powers of two, whose neighbours are uneven, and random bits."
    bits = np.random.default_rng(0).bytes(144 * np.dtype(dtype).itemsize)
    chosen = [0.012345679, 1234567, 1e6, 1e-4, 123456789, 0.15625, 0.3, -2, *2.0 ** np.r_[-24:16]]
    with np.errstate(over="ignore"):
        both = np.r_[np.array(chosen).astype(dtype), np.frombuffer(bits, dtype)]
    return wb.asarray(both.reshape(16, 12))
"""


def test_a_weight_reads_the_same_printed_displayed_and_hovered(open_notebook):
    dtypes = ["float16", "bfloat16", "float64", "float32"]
    cells = [f"w = weights('{dtype}'); print(w); w" for dtype in dtypes]
    notebook = open_notebook(IMPORTS + WEIGHTS, *cells, "wb.asarray([0.012345679, 1234567])")
    notebook.run_all()
    notebook.stop_and_reload()
    for index in range(1, 5):
        printed = "".join(notebook.cells()[index]["outputs"][0]["text"]).partition("dtype")[0]
        texts = re.findall(r"-?(?:\d[\d.e-]*|inf|nan)", printed)
        texts = [text.removesuffix(".").replace("nan", "NaN") for text in texts]
        expect(notebook.cell(index).locator(".wb-number")).to_have_text(texts)
    assert texts[:3] == ["0.012345679", "1234567", "1e6"]

    view = notebook.cell(5)
    expect(notebook.hover(view, 0, 0, (1, 2))).to_have_text("[0] 0.012345679")
    expect(view.locator(".wb-statistics")).to_contain_text("min 0.012345679max 1234567")
    expect(view.locator(".wb-legend")).to_have_text("0.0123456791234567")


def test_the_widest_dtype_is_explored_exactly(open_notebook):
    notebook = open_notebook(
        IMPORTS + "z = wb.asarray(np.arange(600)[:, None] + 1j * np.arange(600))\nz"
    )
    notebook.run_all()
    tooltip = notebook.hover(notebook.cell(0), 300, 200, (600, 600))
    expect(tooltip).to_contain_text("most extreme in cell")
    row, column, real, imaginary = re.findall(r"\d+", tooltip.inner_text())[:4]
    assert (real, imaginary) == (row, column)


def test_the_keyboard_cursor_stays_in_sight_in_a_narrow_window(open_notebook):
    notebook = open_notebook(IMPORTS + "wb.arange(12) + 1_000_000", width=500)
    notebook.run_all()
    view = notebook.cell(0)
    for _ in range(12):
        view.locator(".wb-surface").press("ArrowRight")
    expect(view.locator(".wb-tooltip")).to_have_text("[11] 1000011")
    expect(view.locator(".wb-number").last).to_be_in_viewport(ratio=0.9)


def test_a_large_tensor_is_explored_through_one_comm(open_notebook):
    notebook = open_notebook(
        BIG, "a = np.ones((6, 700, 900)); a[4, 345, 678] = np.nan; a[2] = 5\nwb.asarray(a)"
    )
    notebook.run_all()
    view = notebook.cell(0)
    expect_exact_reading_of_big(notebook.hover(view, 500, 250, BIG_SHAPE))

    view.locator(".wb-surface").click()
    caption = view.locator(".wb-caption")
    expect(caption).to_contain_text("Zoom out")
    top, bottom, left, right = map(int, re.findall(r"\d+", caption.inner_text()))
    tooltip = notebook.hover(view, 3, 4, (bottom - top, right - left))
    expect(tooltip).to_have_text(f"[{top + 3}, {left + 4}] {1000 * (top + 3) + left + 4}")
    view.get_by_text("Zoom out").click()
    expect(caption).to_contain_text("Click to zoom in")

    view = notebook.cell(1)
    expect(view.locator(".wb-ring")).to_have_count(1)
    view.get_by_role("slider").fill("2")
    expect(view.locator(".wb-ring")).to_have_count(0)
    expect(notebook.hover(view, 9, 9, (700, 900)).locator(".wb-value")).to_have_text("5")
    view.get_by_text("first non-finite at [4, 345, 678]").click()
    expect(view.locator(".wb-tooltip")).to_have_text("[4, 345, 678] NaN")

    assert notebook.evaluate("len(__import__('comm').get_comm_manager().comms)") == 1


def test_requests_are_answered_while_a_cell_runs(open_notebook):
    notebook = open_notebook(BIG, "import time; print('busy'); time.sleep(600)")
    notebook.run(0)
    notebook.run(1, wait=False)
    expect(notebook.cell(1).locator(".jp-OutputArea")).to_contain_text("busy")
    expect_exact_reading_of_big(notebook.hover(notebook.cell(0), 100, 900, BIG_SHAPE))
    notebook.command("notebook:interrupt-kernel")


def test_an_output_from_before_a_restart_keeps_to_its_snapshot(open_notebook):
    notebook = open_notebook(BIG, BIG)
    notebook.run_all()
    old, new = notebook.cell(0), notebook.cell(1)
    expect_exact_reading_of_big(notebook.hover(old, 100, 100, BIG_SHAPE))

    notebook.restart_kernel()
    old.locator(".wb-surface").click()
    expect(old.locator(".wb-notice")).to_contain_text("is not connected")

    notebook.run(1)
    expect_exact_reading_of_big(notebook.hover(new, 900, 900, BIG_SHAPE))
    old.locator(".wb-surface").click()
    expect(old.locator(".wb-notice")).to_contain_text("no longer holds")
    expect(notebook.hover(old, 999, 999, BIG_SHAPE)).to_contain_text("999999")


def test_views_work_again_after_the_kernel_has_crashed(open_notebook):
    notebook = open_notebook(BIG, "import os; os._exit(1)")
    notebook.run(0)
    expect_exact_reading_of_big(notebook.hover(notebook.cell(0), 100, 100, BIG_SHAPE))
    notebook.run(1, wait=False)
    notebook.page.locator(".jp-Dialog .jp-mod-accept").click()
    notebook.wait_for_kernel()
    notebook.run(0)
    expect_exact_reading_of_big(notebook.hover(notebook.cell(0), 900, 900, BIG_SHAPE))


def test_rerunning_a_cell_adds_no_comms_and_no_output(open_notebook):
    notebook = open_notebook(BIG, "display(big)")
    notebook.run_all()
    size = len(str(notebook.cells()[1]["outputs"]))
    for _ in range(10):
        notebook.run(1)
        expect_exact_reading_of_big(notebook.hover(notebook.cell(1), 500, 500, BIG_SHAPE))
    assert len(str(notebook.cells()[1]["outputs"])) == size
    assert notebook.evaluate("len(__import__('comm').get_comm_manager().comms)") == 1


def test_a_widget_works_in_a_vbox_and_after_a_reload(open_notebook):
    notebook = open_notebook(
        BIG + ";",
        "from ipywidgets import Label, VBox\n"
        "with wb.GradientTape() as tape:\n"
        "    wb.exp(wb.Variable(0.0))\n"
        "VBox([Label('above'), wb.show(big + 0).widget(), wb.show(tape).widget()])",
    )

    def explore():
        widgets = notebook.cell(1).locator(".widget-vbox .wb-view")
        expect_exact_reading_of_big(notebook.hover(widgets.first, 500, 500, BIG_SHAPE))
        notebook.box(widgets.last, "exp").click()
        expect(widgets.last.locator(".wb-value-pane .wb-number")).to_have_text("1")

    notebook.run_all()
    explore()
    notebook.command("docmanager:save")
    notebook.load()
    explore()


def test_widgets_side_by_side_share_the_width(open_notebook):
    notebook = open_notebook(
        IMPORTS + "from ipywidgets import HBox, VBox\n"
        "view = wb.show(wb.ones((20, 20)))\n"
        "HBox([view.widget(), VBox([view.widget()])])"
    )
    notebook.run_all()
    views = notebook.cell(0).locator(".wb-view")
    expect(views).to_have_count(2)
    for view in views.all():
        expect(view).to_be_in_viewport(ratio=0.99)
        assert view.bounding_box()["width"] > 300
