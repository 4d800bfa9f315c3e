"""What goes into a stand-alone page. tests/browser/test_pages.py opens them."""

import json
import re
import resource

import nbformat
import pytest
from nbconvert import HTMLExporter

import workbench as wb
from workbench._views.base import drawing
from workbench._views.base.prefetch import archive_for
from workbench._views.base.view import View
from workbench._views.page.archive import share_budget


def data_of(file):
    return json.loads(re.search(r'id="wb-data">(.*?)</script>', file.read_text())[1])


def methods(entries):
    return {entry["request"]["method"] for entry in entries}


def long_tape():
    w = wb.Variable(wb.random.normal((150, 150)))
    with wb.GradientTape() as tape:
        h = w
        for _ in range(6):
            h = wb.tanh(h)
        loss = h.sum()
    tape.gradient(loss, w)
    return tape


@pytest.mark.parametrize("budget", [0, 300_000, 1_000_000])
def test_the_data_stays_within_its_budget(budget, tmp_path):
    wb.show(long_tape(), view="tape").save(file := tmp_path / "tape.html", budget=budget)
    data = data_of(file)
    assert (data["format"], data["version"]) == ("tensor-workbench-page", 1)
    (output,) = data["outputs"]
    size = len(json.dumps(output["entries"])) + len(json.dumps(data["blobs"])) - len("[]{}")
    assert budget * 0.7 <= size <= budget
    assert "Some detail was left out" in file.read_text()


def test_outputs_share_a_budget_evenly():
    tapes = [long_tape() for _ in range(2)]
    wanted = [archive_for(wb.show(x)._snapshot(), 10**7) for x in tapes]
    kept, _ = share_budget(wanted, 500_000)
    assert [each["omitted"] for each in wanted + kept] == ["", "", "budget", "budget"]
    assert all("inspect" in methods(each["entries"]) for each in kept)


def test_saving_changes_no_result_and_records_nothing(tmp_path):
    tape = long_tape()
    state = wb.random._state.tolist()
    view = wb.show(tape, view="tape")
    with wb.record() as recording:
        view.save(tmp_path / "tape.html")
    assert (len(recording.nodes), wb.random._state.tolist()) == (0, state)


def test_a_view_that_declares_no_prefetch_is_saved_with_its_snapshot(tmp_path):
    class Note(View):
        _picture = staticmethod(lambda snapshot: drawing.message(snapshot["text"]))

        def _snapshot(self):
            return {"kind": "note", "id": "any", "text": "hello"}

    Note().save(file := tmp_path / "note.html")
    assert data_of(file)["outputs"] == [{"snapshot": Note()._snapshot(), "entries": []}]
    assert "left out" not in file.read_text().partition("</footer>")[0]


def test_bad_arguments(tmp_path):
    view = wb.show(wb.ones(2))
    with pytest.raises(ValueError, match=r"ends in \.html"):
        view.save(tmp_path / "x.png")
    with pytest.raises(ValueError, match="save: the budget is a number of bytes"):
        view.save(tmp_path / "x.html", budget=-1)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def with_outputs(write_notebook, tmp_path):
    data, metadata = wb.show(wb.ones((3, 3)))._repr_mimebundle_()
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    cell = nbformat.v4.new_code_cell("raise ValueError('no')", outputs=[output])
    prose = nbformat.v4.new_markdown_cell(r"$\text{<b>}$ and $x^$")
    return write_notebook(tmp_path / "saved.ipynb", cell, prose), data["image/png"]


def test_plain_nbconvert_shows_the_pictures(with_outputs):
    file, picture = with_outputs
    assert f"data:image/png;base64,{picture}" in HTMLExporter().from_filename(file)[0]


def test_exporting_saved_outputs_runs_nothing(with_outputs, workbench):
    file, _ = with_outputs
    assert workbench("export", file, "--saved").status == 0
    page = file.with_suffix(".html")
    assert [x["snapshot"]["shape"] for x in data_of(page)["outputs"]] == [[3, 3]]
    assert "<mtext>&lt;b&gt;</mtext>" in page.read_text()
    assert "<code>x^</code>" in page.read_text()

    before = page.read_bytes(), file.read_bytes()
    assert "cell 1 (raise ValueError('no')): ValueError: no" in workbench("export", file).err
    assert "is not a name for the page" in workbench("export", file, "--to", file).err
    assert (page.read_bytes(), file.read_bytes()) == before


def test_a_page_replaces_no_other_kind_of_file(with_outputs, workbench, tmp_path):
    (data := tmp_path / "data.csv").write_text("mine")
    done = workbench("export", with_outputs[0], "--saved", "--to", data)
    assert (done.status, "ends in .html" in done.err, data.read_text()) == (2, True, "mine")


def test_a_failed_write_leaves_the_old_page(tmp_path):
    (page := tmp_path / "page.html").write_text("old")
    view = wb.show(wb.ones(2))
    view.save(tmp_path / "whole.html")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large: .*page\.html"):
            view.save(page)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert page.read_text() == "old"
    assert sorted(x.name for x in tmp_path.iterdir()) == ["page.html", "whole.html"]


def test_the_budget_is_blamed_only_when_it_is_spent(workbench, write_notebook, tmp_path):
    shown = "import workbench as wb\nx = wb.random.normal((400, 400))\nx"
    lesson = write_notebook(tmp_path / "a.ipynb", shown)
    assert "--budget is 0.1" in workbench("export", lesson, "--budget", 0.1).err
    lost = "display(wb.show(x + 1)._bundle(wb.show(x + 1)._snapshot())[0], raw=True)"
    done = workbench("export", write_notebook(lesson, shown, lost))
    assert "had let go of what it shows" in done.err
    assert "--budget" not in done.err
