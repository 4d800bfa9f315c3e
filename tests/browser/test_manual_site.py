"""A view still works once the manual's site has lifted it out of an exported page."""

import pytest
from playwright.sync_api import expect
from sphinx.errors import ExtensionError

from tools.manual import outputs

RECORD = """\
import workbench as wb
with wb.record() as rec:
    h = wb.tanh(wb.ones((200, 200)))
"""


def test_each_cell_gets_its_own_outputs_and_the_views_work(browser, tmp_path):
    cells = [RECORD, "print('<b>')", "rec", "wb.show(rec, view='placement')"]
    exported = outputs.export("page", cells, tmp_path)
    assert exported.outputs[0] == ""

    page = browser.new_page()
    page.set_content("".join(exported.outputs) + exported.ending)
    text, graph, placement = (page.locator(".cell-output").nth(i) for i in range(3))
    expect(text).to_have_text("<b>")
    expect(placement.locator(".wb-view").first).to_contain_text("cpu:0")
    graph.locator(".wb-box", has_text="h = tanh").click()
    expect(graph.locator(".wb-value-pane")).to_contain_text("0.7615942")
    page.close()


def test_code_that_fails_stops_the_build(tmp_path):
    with pytest.raises(ExtensionError, match=r"(?s)the code of page failed.*ZeroDivisionError"):
        outputs.export("page", ["1 / 0"], tmp_path)
