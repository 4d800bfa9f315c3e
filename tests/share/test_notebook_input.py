"""Notebooks as other machines and older programs write them, and files that are not notebooks."""

import json

import nbformat
import pytest

from workbench._share import notebooks
from workbench._share.errors import ShareError
from workbench._share.observing import code_digest

CODE = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
OLD_CODE = {"cell_type": "code", "metadata": {}, "outputs": [], "language": "python"}
FOREIGN = {"kernelspec": {"name": "conda-env-ml-py", "display_name": "ML"}}


def version_4(minor, *cells, metadata=FOREIGN):
    return {"nbformat": 4, "nbformat_minor": minor, "metadata": metadata, "cells": list(cells)}


SOURCE = ["é = 1\r\n", "é"]
FORMS = {
    "no ids": version_4(0, CODE | {"source": ""}, CODE | {"source": SOURCE}),
    "ids too early": version_4(2, CODE | {"source": SOURCE, "id": "a"}),
    "ids missing": version_4(5, CODE | {"source": SOURCE}, metadata={}),
    "ids repeated": version_4(5, *(CODE | {"source": x, "id": "a"} for x in (" \n", SOURCE))),
    "an editor's fields": version_4(5, CODE | {"source": SOURCE, "id": "a", "folded": True}),
    "version 3": {
        "nbformat": 3,
        "nbformat_minor": 0,
        "metadata": {"name": ""},
        "worksheets": [{"metadata": {}, "cells": [OLD_CODE | {"input": SOURCE}]}],
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(form, encoding, tmp_path):
    file = tmp_path / "leçon 1.ipynb"
    file.write_text(json.dumps(FORMS[form], indent=1, ensure_ascii=False), encoding, newline="\r\n")
    notebook = notebooks.read(file)
    assert [cell.source for _, cell in notebooks.runnable(notebook)] == ["é = 1\né"]
    assert notebook.metadata.kernelspec.name == "python3"
    notebooks.write(notebook, file)
    nbformat.validate(json.loads(file.read_bytes()), relax_add_props=True)


@pytest.mark.parametrize(
    "content",
    [b"", b"import workbench", b"\x89PNG\xff", b"[1]", b"{}", b'{"nbformat": 4, "cells": 3}'],
)
@pytest.mark.parametrize("command", [["share", "--to", "out"], ["export"]])
def test_a_file_that_is_no_notebook(command, content, workbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.ipynb").write_bytes(content)
    done = workbench(*command, "x.ipynb")
    assert done.status == 2
    assert "x.ipynb is not a Jupyter notebook" in done.err
    assert [file.name for file in tmp_path.iterdir()] == ["x.ipynb"]


def test_a_damaged_cell_is_named(tmp_path):
    cells = CODE | {"source": ""}, CODE | {"source": "", "execution_count": "one"}
    (tmp_path / "x.ipynb").write_text(json.dumps(version_4(4, *cells)))
    with pytest.raises(ShareError, match="cells/1/execution_count does not follow the format"):
        notebooks.read(tmp_path / "x.ipynb")


def test_another_language_and_a_missing_file(write_notebook, tmp_path):
    kernel = {"name": "ir", "display_name": "R", "language": "R"}
    with pytest.raises(ShareError, match="is written in R"):
        notebooks.read(write_notebook(tmp_path / "r.ipynb", "x <- 1", kernelspec=kernel))
    with pytest.raises(ShareError, match=r"absent\.ipynb: No such file"):
        notebooks.read(tmp_path / "absent.ipynb")


def test_a_comment_is_not_an_edit():
    assert code_digest("# Rate\nx = '#1'  # small\n\n") == code_digest("x = '#1'")
    assert code_digest("x = '#1'") != code_digest("x = '#2'")
    assert code_digest("!echo it's (") != code_digest("!echo it's")
