"""Finding one's way in a model's graph: focus, tree, minimap, search, thumbnails and export."""

import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

MARKUP = "</text><script>ran=1</script>&\x01"
ENCODER = f"""\
import workbench as wb
layers = [wb.nn.TransformerEncoderLayer(16, 2, 32) for _ in range(4)]
model, x = wb.nn.Sequential(wb.nn.Linear(4, 16), *layers), wb.random.normal((6, 2, 4))
with wb.record() as rec:
    with wb.GradientTape() as tape:
        y = model(x)
        with wb.scope({MARKUP!r}):
            loss = wb.exp(y).mean()
    tape.gradient(loss, model.parameters())
rec"""
LAYER = "TransformerEncoderLayer"


def scale_of(view):
    return float(re.search(r"[\d.]+", view.locator(".wb-canvas").get_attribute("style"))[0])


def selected(view):
    return view.locator(".wb-face[aria-pressed=true]")


def place_in(view, box):
    inner, outer = box.bounding_box(), view.locator(".wb-diagram").bounding_box()
    return inner["x"] - outer["x"], inner["y"] - outer["y"]


def test_a_model_is_searched_focused_and_stepped_through(open_notebook):
    notebook = open_notebook(ENCODER, width=1300)
    notebook.run_all()
    view, keyboard = notebook.cell(0), notebook.page.keyboard
    view.get_by_label("0.weight", exact=True).click()
    expect(view.locator(".wb-inspector .wb-name").first).to_have_text("0.weight")
    expect(view.locator(".wb-canvas > [data-kind=variable]")).to_have_count(0)

    view.get_by_label("Search the graph").fill("2.self_attn softmax")
    keyboard.press("Enter")
    expect(view.locator(".wb-tally")).to_have_text("1 of 1, in 2.self_attn")
    path = view.get_by_label("Scope path")
    groups = ["Sequential", "1-4", "2", "self_attn", "attention_weights"]
    expect(path.get_by_role("button")).to_have_text(groups)
    expect(view.locator(".wb-modules [aria-current=true]")).to_contain_text("self_attn")

    # The same op of the next layer takes its place.
    view.get_by_label("Next iteration").click()
    expect(path.get_by_role("button").nth(2)).to_have_text("3")
    expect(selected(view)).to_contain_text("softmax")

    path.get_by_role("button", name="self_attn").click()
    path.get_by_role("button", name="Focus").press("Enter")
    crumbs = view.get_by_label("Group in focus")
    expect(crumbs.get_by_role("button")).to_have_text(["Whole graph", "Sequential", "1-4", "3"])
    expect(notebook.box(view, "linear1: Linear")).to_have_count(0)
    expect(notebook.box(view, "query")).to_be_visible()
    crumbs.get_by_role("button", name="3", exact=True).click()
    expect(notebook.box(view, "linear1: Linear")).to_have_count(1)
    expect(notebook.box(view, "0: Linear")).to_have_count(0)

    # A module outside the focus widens it.
    view.locator(".wb-module-name[aria-current=true]").focus()
    for key in "Home", "ArrowDown", "Enter":
        keyboard.press(key)
    expect(selected(view)).to_contain_text("0: Linear")
    expect(crumbs.locator("[aria-current]")).to_have_text("Sequential")
    crumbs.get_by_role("button", name="Whole graph").click()
    expect(crumbs).to_be_hidden()

    # The minimap pans, and a box stays where it is as it opens and as backward ops come.
    diagram = view.locator(".wb-diagram")
    minimap = view.locator(".wb-minimap")
    minimap.click(position={"x": 28, "y": minimap.bounding_box()["height"] * 0.6})
    assert diagram.evaluate("x => x.scrollTop") > 200
    norm = notebook.box(view, "norm1: LayerNorm")
    norm.click()
    box = norm.locator("..")
    _, top = place_in(view, box)
    view.get_by_label("Expand norm1: LayerNorm").click()
    expect(notebook.box(view, "layer_norm")).to_be_visible()
    assert place_in(view, box)[1] == pytest.approx(top, abs=2)
    view.get_by_text("Backward ops").click()
    expect(view.locator(".wb-box.wb-backward").first).to_be_attached()
    assert place_in(view, box)[1] == pytest.approx(top, abs=2)

    view.get_by_text("Full screen").click()
    notebook.page.wait_for_function("document.fullscreenElement?.matches('.wb-graph')")
    expect(norm).to_be_in_viewport()


def test_a_saved_model_opens_a_layer_that_fits_and_exports(open_notebook, tmp_path):
    notebook = open_notebook(ENCODER)
    notebook.run_all()
    view = notebook.cell(0)
    view.get_by_label("Thumbnails").select_option("gradient")
    expect(notebook.box(view, "0: Linear").locator("..").locator("canvas")).to_be_visible()
    expect(view.locator(".wb-graph-legend")).to_contain_text("each on its own scale")
    with notebook.page.expect_download() as saved:
        view.get_by_role("button", name="SVG").click()
    saved.value.save_as(tmp_path / "graph.svg")
    drawn = list(ElementTree.parse(tmp_path / "graph.svg").iter())
    tags = {x.tag.partition("}")[2] for x in drawn}
    assert {"image", "path", "rect", "text"} <= tags
    assert "script" not in tags
    assert {"0: Linear", "weight", MARKUP.replace("\x01", "\ufffd")} <= {x.text for x in drawn}
    flows = view.locator(".wb-flows").first.evaluate("x => getComputedStyle(x).stroke")
    assert flows.replace(" ", "") in {x.get("stroke") for x in drawn}
    assert not re.search(r"var\(|color\(|class=", (tmp_path / "graph.svg").read_text())

    notebook.command("docmanager:save")
    notebook.shut_down_kernel()
    notebook.load(kernel=False)
    view = notebook.cell(0)
    for label in f"1-4: {LAYER}", f"1: {LAYER}":
        view.get_by_label(f"Expand {label}", exact=True).click()
    view.get_by_text("Fit", exact=True).click()
    assert scale_of(view) >= 0.7
    assert view.locator(".wb-diagram").evaluate("x => x.scrollHeight <= x.clientHeight")
    layers = [x.bounding_box() for x in view.locator(".wb-canvas > .wb-layer").all()]
    middles = [x["x"] + x["width"] / 2 for x in layers]
    assert len(middles) == 10
    assert max(middles) - min(middles) < 1


def test_a_selected_weight_or_result_gives_way_to_its_like_in_the_next_block(open_notebook):
    notebook = open_notebook(ENCODER, width=1300)
    notebook.run_all()
    view = notebook.cell(0)
    expect(view.locator(".wb-graph-legend")).to_contain_text("gradient flowed back")
    expect(view.locator(".wb-graph-legend")).not_to_contain_text("its derivative's ops")
    name = view.locator(".wb-module-name").nth(2)
    whole, count = name.bounding_box(), name.locator("+ *").bounding_box()
    assert count["x"] - whole["x"] - whole["width"] >= 10

    view.get_by_label("Search the graph").fill("1.norm2 layer_norm")
    notebook.page.keyboard.press("Enter")
    expect(selected(view)).to_contain_text("layer_norm")
    view.get_by_label("Next iteration").click()
    expect(view.get_by_label("Scope path").get_by_role("button").nth(2)).to_have_text("2")

    title = view.locator(".wb-inspector .wb-name").first
    view.get_by_label("2.linear1.weight", exact=True).click()
    view.get_by_label("Next iteration").click()
    expect(title).to_have_text("3.linear1.weight")

    notebook.box(view, "2 earlier blocks").click()
    view.get_by_label("Next iteration").click()
    expect(title).to_have_text("3 earlier blocks")


def test_a_file_has_what_is_out_of_the_window_and_ignores_the_scrolling(open_notebook):
    notebook = open_notebook(ENCODER, width=600, height=600)
    notebook.run_all()
    view = notebook.cell(0)
    view.get_by_label("Search the graph").fill("2.self_attn softmax")
    notebook.page.keyboard.press("Enter")
    expect(selected(view)).to_contain_text("softmax")
    view.get_by_label("Thumbnails").select_option("value")
    places = []
    for left in 0, 10_000:
        view.locator(".wb-diagram").evaluate(
            "(x, left) => { x.scrollLeft = left; return new Promise(requestAnimationFrame) }", left
        )
        with notebook.page.expect_download() as saved:
            view.get_by_role("button", name="SVG").click()
        drawn = list(ElementTree.parse(saved.value.path()).iter())
        images = [x for x in drawn if x.tag.endswith("image")]
        assert len(images) == view.locator(".wb-box-thumbnail").count()
        places += [float(x.get("x")) for x in drawn if x.text == "Sequential"]
    assert places[0] == pytest.approx(places[1], abs=1)


def test_short_titles_are_whole_in_the_graph_of_the_tape_view(open_notebook):
    notebook = open_notebook("""\
import workbench as wb
a = wb.Variable(2.0, name="a")
with wb.GradientTape() as tape:
    loss = wb.tanh(a**3 / 10) + 1 / a
tape.gradient(loss, a)
wb.show(tape, view="tape")""")
    notebook.run_all()
    titles = notebook.cell(0).locator(".wb-box-title")
    expect(titles.last).to_have_text("loss = add")
    assert titles.evaluate_all("all => all.every(x => x.scrollWidth <= x.clientWidth)")
