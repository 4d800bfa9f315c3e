"""The `workbench` command."""

import sys
from pathlib import Path

import pytest

import workbench as wb
from workbench import _core, cli

WORKBENCH = Path(sys.executable).with_name("workbench")


def test_info(capsys):
    cli.main(["info"])
    rows = {line[:17].strip(): line[17:] for line in capsys.readouterr().out.splitlines()}
    assert rows["workbench"] == wb.__version__
    assert rows["instruction set"].startswith(_core.instruction_set())
    assert rows["threads"] == str(wb.get_num_threads())
    assert rows["devices"] == ", ".join(map(str, wb.devices()))
    assert "OpenBLAS" in rows["blas"]


def test_lab_opens_the_tour_and_keeps_edits(open_lab, tmp_path):
    folder = tmp_path / "my lessons; é"
    tour = folder / "01_tour.ipynb"
    assert "/lab/tree/01_tour.ipynb" in open_lab([WORKBENCH, "lab", folder], tmp_path)
    edited = tour.read_text().replace("held-out", "unseen")
    assert edited != tour.read_text()

    tour.write_text(edited)
    (folder / "random.py").write_text("raise SystemExit")
    assert "/lab/tree/01_tour.ipynb" in open_lab([WORKBENCH, "lab", folder], tmp_path)
    assert tour.read_text() == edited


def test_lab_names_a_folder_that_it_cannot_use(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(SystemExit, match=r"cannot copy the examples to .*taken: File exists"):
        cli.main(["lab", str(tmp_path / "taken")])


def test_lab_does_not_take_an_option_value_for_the_folder(capsys):
    with pytest.raises(SystemExit):
        cli.main(["lab", "--port", "9000"])
    assert "--port=9000" in capsys.readouterr().err
