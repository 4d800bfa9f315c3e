"""Names, labels, images, attention and overlays in the tensor view, and the view in a tab."""

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_sample_images

import workbench as wb

SETUP = """
import numpy as np, workbench as wb
from sklearn.datasets import load_sample_images
photo = load_sample_images().images[0][100:324, 100:324]
tokens = ["<b>a</b>", 'say "hi"', *(f"t{i}" for i in range(38))]
weights = wb.nn.softmax(wb.random.normal((2, 12, 40, 40)))
batch = ((np.stack([photo] * 6) / 255 - 0.5) / 0.5).astype("float32").transpose(0, 3, 1, 2)
batch[1, 2, 100, 50] = np.nan
"""
PHOTO = load_sample_images().images[0][100:324, 100:324]
# All that a reader can see of a view's marks.
APPEARANCE = """view => [...view.querySelectorAll(".wb-figure")].map(figure => [
    [...figure.querySelectorAll(".wb-tick, .wb-facet-title, .wb-number")].map(x => x.textContent),
    figure.querySelector("canvas")?.toDataURL(), figure.querySelector("canvas")?.style.opacity,
    figure.querySelector("img")?.style.cssText, figure.querySelector(".wb-plot-line")?.outerHTML,
]).concat([...view.querySelectorAll(".wb-legend, .wb-title, .wb-bins")].map(x => x.innerHTML))"""


def hover(view, facet, row, column, side):
    surface = view.locator(".wb-surface").nth(facet)
    surface.scroll_into_view_if_needed()
    size = surface.bounding_box()
    x, y = size["width"] * (column + 0.5) / side, size["height"] * (row + 0.5) / side
    surface.hover(position={"x": x, "y": y})
    return view.locator(".wb-tooltip:visible")


def colour_of(view, facet):
    script = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
    pixels = view.locator("canvas").nth(facet).evaluate(script)
    return np.reshape(pixels, (-1, 4))[:, :3].mean(axis=0)


def expect_to_fill(view, holder, sides):
    """The marks reach the holder's far edge along one of some sides, and pass neither."""
    script = """(view, [selector, sides]) => new Promise(done => (function check() {
        const outer = view.closest(selector).getBoundingClientRect();
        const marks = [...view.querySelectorAll(".wb-surface")].map(x => x.getBoundingClientRect());
        const gap = side => outer[side] - Math.max(...marks.map(box => box[side]));
        const fills = gap("right") >= 0 && gap("bottom") >= 0 && sides.some(x => gap(x) < 110);
        fills || ++check.tries > 600 ? done(fills) : requestAnimationFrame(check);
        check.tries ||= 0;
    })())"""
    assert view.evaluate(script, [holder, sides])


def test_attention_and_images_with_a_kernel_and_without(open_notebook):
    notebook = open_notebook(
        SETUP + "wb.show(weights, labels=tokens, title='<i>Layer</i> 3')",
        "display(wb.asarray(batch))",
    )
    notebook.run_all()
    notebook.stop_and_reload()
    heads, sheet = (notebook.cell(i).locator(".wb-view") for i in (0, 1))

    def expect_both():
        notebook.cell(0)
        expect(heads.locator(".wb-title")).to_have_text("<i>Layer</i> 3")
        expect(heads.locator(".wb-facet-title")).to_have_text([f"head {i}" for i in range(12)])
        expect(heads.locator(".wb-tick").first).to_have_text("<b>a</b>")
        notebook.cell(1)
        expect(sheet.locator(".wb-surface")).to_have_count(6)
        expect(sheet.locator(".wb-legend")).to_contain_text("a mean and std of 0.5 undoneNaN")
        expect(sheet.locator(".wb-surface").nth(1).locator(".wb-ring")).to_have_count(1)
        assert colour_of(sheet, 5) == pytest.approx(PHOTO.mean(axis=(0, 1)), abs=2)
        expect_to_fill(sheet, ".wb-view", ["right"])

    expect_both()
    tooltip = hover(sheet, 3, 100, 50, 224)
    expect(tooltip.locator(".wb-value")).to_be_visible()
    place, _, numbers = tooltip.inner_text().partition("] ")
    assert np.float32(numbers.split(", ")).tolist() == notebook.evaluate(f"batch{place}].tolist()")

    notebook.cell(0)
    heads.get_by_role("slider", name="batch").fill("1")
    weight = np.float32(notebook.evaluate("weights[1, 7, 1, 5].item()"))
    tooltip = hover(heads, 7, 1, 5, 40)
    expect(tooltip).to_have_text(f'[1, 7, 1, 5] {weight!s}query say "hi"key t3')

    notebook.command("notebook:create-output-view")
    tab = notebook.page.locator(".jp-LinkedOutputView .wb-view")
    expect(tab.locator(".wb-surface")).to_have_count(12)
    expect_to_fill(tab, ".jp-LinkedOutputView", ["right", "bottom"])

    notebook.page.evaluate("jupyterapp.shell.currentWidget.close()")
    notebook.page.wait_for_function("jupyterapp.shell.currentWidget?.context")
    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    expect_both()


def test_a_saved_page_has_a_large_images_exact_values_and_every_label(browser, tmp_path):
    images = np.stack([PHOTO, 255 - PHOTO]).astype(np.float32) / 255
    names = [f"{'row ' * 9}{i}" for i in range(224)]
    wb.show(images, labels={0: ["a", "b"], 1: names, 2: names}).save(tmp_path / "page.html")
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    view = page.locator(".wb-view")
    expect(view.locator(".wb-facet-title")).to_have_text(["a", "b"])
    expect_to_fill(view, ".wb-view", ["right"])
    tooltip = hover(view, 1, 220, 50, 224)
    expect(tooltip).to_contain_text(names[220])
    numbers = ", ".join(str(x).removesuffix(".0") for x in images[1, 220, 50])
    expect(tooltip.locator(".wb-value")).to_have_text(numbers)
    page.close()


def choose(label, choice):
    return lambda view: view.get_by_label(label, exact=True).select_option(choice)


def slide(name, position):
    return lambda view: view.get_by_role("slider", name=name).fill(position)


def take(expression):
    def act(view):
        view.get_by_label("slice").fill(expression)
        view.get_by_label("slice").press("Enter")

    return act


def zoom_in(view):
    view.get_by_role("button", name="zoom in").click()


RANDOM = np.random.default_rng(0)
SMALL, LARGE = RANDOM.normal(size=(3, 4, 20, 20)), RANDOM.normal(size=(30, 60, 70))
NAMED = {"axes": ("a", 'b"', None, "d"), "labels": {'b"': ["\\", "\n", "é", "'"]}, "title": '"'}


@pytest.mark.parametrize(
    ("x", "options", "actions"),
    [
        (SMALL, NAMED, [choose('role of b"', "facets"), slide("a", "2"), zoom_in]),
        (SMALL, {}, [take("1, ::-1, 15:2:-3"), choose("role of axis 1", "columns")]),
        (SMALL, {}, [choose("mode", "line"), slide("axis 2", "7"), choose("mode", "histogram")]),
        (SMALL, {"over": PHOTO}, [slide("opacity", "35"), zoom_in, choose("mode", "image")]),
        (SMALL, {"compare": SMALL**2}, [choose("colour scale", "log"), slide("axis 0", "1")]),
        (LARGE, {}, [choose("role of axis 0", "facets"), slide("axis 0", "24"), zoom_in, zoom_in]),
        (PHOTO[:64, :64], {}, [choose("mode", "map"), slide("axis 2", "1")]),
        (LARGE[0, 0], {}, [choose("mode", "map"), choose("colour scale", "sequential")]),
    ],
)
def test_the_copied_call_gives_the_same_view(browser, tmp_path, x, options, actions):
    page = browser.new_page(viewport={"width": 1000, "height": 1400})

    def opened(made, name):
        made.save(tmp_path / name)
        page.goto((tmp_path / name).as_uri())
        view = page.locator(".wb-view")
        view.get_by_role("button", name="Options").click()
        return view

    def settled(view):
        expect(view.locator("[aria-busy]")).to_have_count(0)
        return view.locator(".wb-call").inner_text(), view.evaluate(APPEARANCE)

    view = opened(wb.show(x, **options), "first.html")
    before = settled(view)
    for action in actions:
        action(view)
    call, appearance = settled(view)
    assert call != before[0]
    assert appearance != before[1]
    names = {"wb": wb, "x": x, "y": options.get("compare"), "picture": PHOTO}
    assert settled(opened(eval(call, names), "second.html")) == (call, appearance)
    page.close()


def test_a_tab_from_the_sidebar_is_filled_and_outputs_can_be_released(open_notebook):
    notebook = open_notebook("import workbench as wb\nx = wb.ones((500, 500))\ndisplay(x * 2)")
    notebook.run_all()
    notebook.page.evaluate("jupyterapp.shell.activateById('wb-sidebar')")
    sidebar = notebook.page.locator(".wb-side")
    expect(sidebar.get_by_label("Memory")).to_contain_text("Held by outputs Release977 KiB")
    expect(notebook.hover(notebook.cell(0), 9, 9, (500, 500))).to_contain_text("in cell 2")
    sidebar.get_by_role("button", name="Release").click()
    expect(sidebar.get_by_label("Memory")).not_to_contain_text("Held by outputs")
    notebook.cell(0).locator(".wb-surface").click()
    expect(notebook.cell(0).locator(".wb-tensor > .wb-notice")).to_contain_text("no longer holds")

    sidebar.locator(".wb-side-row").first.click()
    tab = notebook.page.locator(".wb-tab .wb-view")
    expect_to_fill(tab, ".wb-tab", ["right", "bottom"])
    notebook.page.set_viewport_size({"width": 1500, "height": 500})
    expect_to_fill(tab, ".wb-tab", ["bottom"])
    notebook.page.evaluate("jupyterapp.shell.currentWidget.close()")
    notebook.page.wait_for_function("jupyterapp.shell.currentWidget?.context")


def test_each_map_keeps_its_own_picture(browser, tmp_path):
    shown = wb.show(SMALL, over=[PHOTO, PHOTO[::-1], 255 - PHOTO])
    over = shown._snapshot()["presentation"]["over"]
    files = [over["data"], *over["batch"]["rest"]]
    shown.save(tmp_path / "page.html")
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    view = page.locator(".wb-view")

    def expect_pictures(*indices):
        expect(view.locator(".wb-backdrop img")).to_have_count(len(indices))
        for image, index in zip(view.locator(".wb-backdrop img").all(), indices, strict=True):
            expect(image).to_have_attribute("src", f"data:image/webp;base64,{files[index]}")

    expect_pictures(0, 0, 0, 0)
    slide("axis 0", "2")(view)
    expect_pictures(2, 2, 2, 2)
    view.get_by_role("button", name="Options").click()
    take("2:0:-1")(view)
    choose("role of axis 0", "facets")(view)
    expect_pictures(2, 1)
    page.close()


@pytest.mark.parametrize("photo", [PHOTO, (PHOTO / 127.5 - 1).astype(np.float32)])
def test_compared_images_line_up_and_upright_labels_lie_on_their_side(browser, tmp_path, photo):
    labels = {1: ["猫がいる"] * 224}
    wb.show(photo, compare=photo[::-1], labels=labels).save(tmp_path / "page.html")
    page = browser.new_page(viewport={"width": 900, "height": 900})
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator(".wb-surface")).to_have_count(3)
    assert np.ptp([x.bounding_box()["y"] for x in page.locator(".wb-surface").all()]) < 1
    expect(page.locator(".wb-upright").first).to_have_css("text-orientation", "sideways")
    page.close()
