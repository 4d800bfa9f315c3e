"""The home folder stays out of files that are written for others."""

import json
import runpy
import zipfile
from pathlib import Path

import pytest

import workbench as wb

SCRIPT = """
from pathlib import Path
import workbench as wb

@wb.function
def double(x):
    return x * 2

with wb.record() as recording, wb.scope(f"reading {Path.home()}/data.csv"):
    wb.ones(2) + 1
w = wb.Variable(1.0, name=str(Path.home() / "w.npy"))
with wb.GradientTape() as tape:
    w * w
double(wb.ones(2))
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "zoë quill").mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.mark.parametrize("name", ["recording", "tape", "double"])
def test_a_wb_file_has_no_home_folder(name, home, tmp_path):
    (script := home / "train.py").write_text(SCRIPT)
    wb.save(file := tmp_path / "saved.wb", runpy.run_path(script)[name])
    assert b"quill" not in zipfile.ZipFile(file).read("recording.json")
    assert {node.file for node in wb.load(file).nodes} == {"~/train.py"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/al", "~"),
        ("in /home/al.", "in ~."),
        ("PosixPath('/home/al/a'):/home/al/b", "PosixPath('~/a'):~/b"),
        ("\x1b[32m/home/al/a.py\n/home/al/b.py", "\x1b[32m~/a.py\n~/b.py"),
        ("load('/home/a...", "load('~..."),
        ("file:///home/al/a", "file://~/a"),
        ("cc -I/home/al/include", "cc -I~/include"),
        ("/home/al/work/a /home/al/works", "./a ~/works"),
        ("/home/alice /home/al.old /home/al-2", None),
        ("https://example.org/home/al", None),
    ],
)
def test_only_whole_paths_are_shortened(text, expected, monkeypatch):
    from workbench._base.redaction import redact, redact_json

    monkeypatch.setenv("HOME", "/home/al/")
    folder, expected = Path("/home/al/work"), expected or text
    assert redact(text, folder) == expected
    assert redact_json({text: [text, json.dumps(text)]}, folder) == {
        expected: [expected, json.dumps(expected)]
    }


def test_a_linked_home_and_a_home_at_the_root(home, tmp_path, monkeypatch):
    from workbench._base.redaction import redact

    (link := tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(link))
    assert redact(f"{link}/a {home}/a {home.as_uri()}") == "~/a ~/a file://~"
    monkeypatch.setenv("HOME", "/")
    assert redact("1 / 2 /usr/lib") == "1 / 2 /usr/lib"
