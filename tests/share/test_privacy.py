"""Nothing private goes into a shared folder or a page unless the user names it."""

import base64
import json
import os
import re
import runpy
import shutil
import tarfile
import zlib

import nbformat
import pytest

import workbench as wb
from workbench._base import installed as _installed
from workbench._share import binder

# In pieces, so that no scanner takes this file for a leak.
PRIVATE = {
    ".env": "A=1",
    ".aws/config": "[default]",
    "id_ed25519": "",
    "deep/server.pem": "",
    "Credentials.json": "{}",
    "notes.txt": "-----BEGIN OPENSSH PRIVATE" + " KEY-----",
    "login.py": "login('hf_" + "a" * 34 + "')",
    "settings.yaml": "api_key: " + "a1b2c3d4e5",
    "database.ini": "url = postgres://me:" + "pw@db/x",
    "venv/pyvenv.cfg": "",
}
PUBLIC = {
    "train.csv": "password,secret\n1,2\n",
    "deep/tokenizer.json": '{"pad_token": "[PAD]", "secret": 3595}',
    "tokens.txt": "",
    "helper.py": "api_key = os.environ['KEY1']\npassword = read_password2()",
}
HELPER = """
import warnings, workbench as wb

def work():
    warnings.warn("careful")
    x = wb.ones(2)
    with wb.record() as recording, wb.scope(__file__):
        for i in range(2):
            with wb.scope(f"{i} of {__file__}"):
                x = wb.exp(x)
    return recording

def fail():
    open(__file__ + ".absent")
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_secrets_and_links_are_left_out_and_listed(
    workbench, write_notebook, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write(data := tmp_path / "data", PRIVATE | PUBLIC | {".named": "", "../far/diary.txt": ""})
    links = {"far": "../far", "diary": "../far/diary.txt", "env": ".env", "aws": ".aws/config"}
    for name, target in (links | {"inside": "train.csv", "named": "../far"}).items():
        (data / name).symlink_to(target)
    lesson = write_notebook(tmp_path / "a.ipynb")
    done = workbench("share", lesson, "--to", "out", "--include", "data/.named", data, "data/named")
    assert done.status == 0, done.err

    top = tmp_path / "out" / "data"
    shared = {x.relative_to(top).as_posix() for x in top.rglob("*") if x.is_file()}
    assert shared == {*PUBLIC, ".named", "inside", "named/diary.txt"}
    folders = {".aws/config": ".aws", "venv/pyvenv.cfg": "venv"}
    listed = re.findall(r"left out data/(\S+), since .*name it with --include", done.err)
    assert sorted(listed) == sorted(folders.get(x, x) for x in [*PRIVATE, *links])


def test_what_cannot_be_copied_is_listed(workbench, write_notebook, tmp_path):
    (data := tmp_path / "data").mkdir()
    os.mkfifo(data / "pipe")
    for name, target in {"broken": "absent", "itself": "itself", "up": "."}.items():
        (data / name).symlink_to(target)
    lesson = write_notebook(tmp_path / "a.ipynb")
    done = workbench("share", lesson, "--to", tmp_path / "out", "--include", data)
    assert (done.status, done.err.count("left out")) == (0, 4), done.err


@pytest.fixture
def home(tmp_path, monkeypatch):
    write(home := tmp_path / "zoë quill", {"lib/helper.py": HELPER})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PYTHONPATH", str(home / "lib"))
    return home


@pytest.fixture
def lesson(home, write_notebook):
    return write_notebook(
        home / "lesson.ipynb",
        "import helper, os, ipywidgets, workbench as wb\nprint(helper.__file__, os.getcwd())",
        "helper",
        "recording = helper.work()\nrecording",
        "ipywidgets.VBox([ipywidgets.Label(helper.__file__), wb.show(recording).widget()])",
        nbformat.v4.new_code_cell("helper.fail()", metadata={"tags": ["raises-exception"]}),
        nbformat.v4.new_markdown_cell(f"It is in {home}/data."),
        papermill={"input_path": str(home / "lesson.ipynb")},
    )


def unpacked(page):
    text = page.read_text()
    blobs = json.loads(re.search(r'id="wb-data">(.*?)</script>', text)[1])["blobs"].values()
    return text.encode() + b"".join(zlib.decompress(base64.b64decode(x)) for x in blobs)


def test_a_shared_folder_has_no_home_folder(lesson, home, workbench, write_notebook, tmp_path):
    printed = nbformat.v4.new_output("stream", text=f"{home}/x")
    other = write_notebook(home / "other.ipynb", nbformat.v4.new_code_cell(outputs=[printed]))
    done = workbench("share", lesson, "--to", out := tmp_path / "out", "--include", other)
    assert done.status == 0, done.err
    assert [x.name for x in out.rglob("*.*") if b"quill" in x.read_bytes()] == []
    outputs = nbformat.read(out / lesson.name, 4).cells[0].outputs
    assert outputs[0].text == "~/lib/helper.py .\n"
    assert "names your home" not in done.err
    assert workbench("verify", out, "--strict").status == 0


def test_code_is_left_as_it_is_with_a_warning(home, workbench, write_notebook, tmp_path):
    code = f"path = '{home}/data'\ntoken = 'hf_{'a' * 34}'"
    done = workbench("share", write_notebook(home / "a.ipynb", code), "--to", tmp_path / "out")
    assert "a.ipynb names your home folder" in done.err
    assert "look at a.ipynb before you push it, since it seems to hold an access token" in done.err
    assert nbformat.read(tmp_path / "out" / "a.ipynb", 4).cells[0].source == code
    assert "quill" not in (tmp_path / "out" / "workbench-manifest.json").read_text()


def test_an_exported_page_has_no_home_folder(lesson, workbench):
    done = workbench("export", lesson)
    assert (done.status, "warning" in done.err) == (0, False), done.err
    page = unpacked(lesson.with_suffix(".html"))
    assert b"quill" not in page
    assert b"~/lib/helper.py / 1 of ~" in page


@pytest.mark.filterwarnings("ignore:careful")
def test_a_saved_view_has_no_home_folder(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # Short enough for a label to hold more than it.
    recording = runpy.run_path(str(home / "lib" / "helper.py"))["work"]()
    wb.show(recording).save(tmp_path / "page.html")
    assert bytes(tmp_path)[:20] not in unpacked(tmp_path / "page.html")


def test_the_bundled_source_has_none_of_the_users_work(home, write_notebook, tmp_path, monkeypatch):
    installed = tmp_path / "installed"
    shutil.copytree(_installed.FOLDER / "_source" / "cpp" / "core", installed / "_source" / "cpp")
    write(installed, {"_source/cpp/.env": "", "_examples/.env": "", "_examples/diary.ipynb": ""})
    printed = nbformat.v4.new_output("stream", text=f"{home}/x")
    cell = nbformat.v4.new_code_cell(outputs=[printed])
    write_notebook(installed / "_examples" / "01_tour.ipynb", cell)
    monkeypatch.setattr(_installed, "FOLDER", installed)
    binder.write(tmp_path, "title", [], [], None)
    with tarfile.open(tmp_path / binder.ARCHIVE) as archive:
        assert [x for x in archive.getnames() if x.endswith((".env", "diary.ipynb"))] == []
        (tour,) = (x for x in archive if x.name.endswith(".ipynb"))
        assert b"quill" not in archive.extractfile(tour).read()
