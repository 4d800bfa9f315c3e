"""Each way to install, into an empty environment and away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
BUILT_FROM = (
    "cpp/",
    "examples/",
    "labextension/",
    "workbench/",
    "CMakeLists",
    "pyproject",
    "README",
)


def run(*command, cwd, status=0):
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """What a clone would hold if everything in the working tree were committed."""
    folder = tmp_path / "clone"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def from_folder(clone):
    return [f"{clone}[examples]"]


def from_wheel(clone):
    run(sys.executable, "-m", "build", cwd=clone)  # An sdist, and then a wheel from that.
    return [f"{next(clone.glob('dist/*.whl'))}[examples]"]


def from_git(clone):
    run("git", "init", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All", cwd=clone)
    return [f"git+{clone.as_uri()}", "scikit-learn"]


def empty_environment(folder):
    venv.create(folder, with_pip=True)
    return folder / "bin"


def install(source, clone):
    """Gives the new environment's scripts. The clone is then gone."""
    scripts = empty_environment(clone.with_name("environment"))
    run(scripts / "pip", "install", *source(clone), cwd=clone.parent)
    shutil.rmtree(clone)
    return scripts


@pytest.mark.parametrize("source", [from_folder, from_wheel, from_git])
def test_an_install_runs_and_shares_the_tour(source, clone, open_lab, tmp_path):
    sources = {x.relative_to(clone).as_posix() for x in clone.rglob("*") if x.is_file()}
    scripts = install(source, clone)

    assert "cpu:0" in run(scripts / "workbench", "info", cwd=tmp_path)
    extensions = run(scripts / "jupyter", "labextension", "list", cwd=tmp_path)
    assert re.search(r"tensor-workbench .*enabled.*OK", extensions), extensions
    assert "/lab/tree/01_tour.ipynb" in open_lab([scripts / "workbench", "lab"], tmp_path)

    tour = tmp_path / "workbench-examples" / "01_tour.ipynb"
    run(scripts / "workbench", "share", tour, "--to", "shared", cwd=tmp_path)
    tour = tmp_path / "shared" / tour.name
    outputs = [o for cell in json.loads(tour.read_text())["cells"] for o in cell.get("outputs", [])]
    printed = "".join("".join(output.get("text", "")) for output in outputs)
    assert float(re.search(r"held-out accuracy: ([\d.]+)%", printed)[1]) >= 95
    assert any("image/png" in output.get("data", {}) for output in outputs)

    with tarfile.open(next(tmp_path.glob("shared/binder/*.tar.gz"))) as archive:
        bundled = {name.partition("/")[2] for name in archive.getnames()}
    assert bundled == {name for name in sources if name.startswith(BUILT_FROM)}


def test_a_shared_folder_builds_and_verifies_elsewhere(clone, tmp_path):
    teacher = install(from_wheel, clone)
    lesson = shutil.copy(ROOT / "examples" / "09_inside_a_cnn.ipynb", tmp_path / "leçon 1.ipynb")
    run(teacher / "workbench", "share", lesson, "--to", "course", cwd=tmp_path)
    shutil.rmtree(teacher.parent)

    course = tmp_path / "course"
    check = ["-m", "repo2docker", "--no-build", "--user-name=jovyan", "--user-id=1000", course]
    assert "RUN ./binder/postBuild" in run(sys.executable, *check, cwd=tmp_path)
    student = empty_environment(tmp_path / "student")
    run("env", f"PATH={student}:{os.environ['PATH']}", "binder/postBuild", cwd=course)
    extensions = run(student / "jupyter", "labextension", "list", cwd=course)
    assert re.search(r"tensor-workbench .*enabled.*OK", extensions), extensions
    report = run(student / "workbench", "verify", ".", "--strict", cwd=course)
    assert re.search(r"^Cells: \d+ identical$", report, re.MULTILINE), report

    notebook = course / lesson.name
    notebook.write_text(notebook.read_text().replace("images[:200]", "images[:100]"))
    report = run(student / "workbench", "verify", ".", cwd=course, status=1)
    assert re.findall(r"cell \d+ +different +(.*)", report) == ["def corner_units(x):"]
    assert "field differs by about" in report


def test_make_lab_opens_the_tour_in_a_fresh_clone(clone, open_lab):
    address = open_lab(["make", "lab", f"PYTHON={sys.executable}"], clone, patience=900)
    assert "/lab/tree/examples/01_tour.ipynb" in address
