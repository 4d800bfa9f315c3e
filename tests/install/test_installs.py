"""Each way to install, into an empty environment and away from the checkout."""

import json
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert done.returncode == 0, done.stdout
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


@pytest.mark.parametrize("source", [from_folder, from_wheel, from_git])
def test_an_install_runs_the_tour(source, clone, open_lab, tmp_path):
    venv.create(tmp_path / "environment", with_pip=True)
    scripts = tmp_path / "environment" / "bin"
    run(scripts / "pip", "install", *source(clone), cwd=tmp_path)
    shutil.rmtree(clone)

    assert "cpu:0" in run(scripts / "workbench", "info", cwd=tmp_path)
    extensions = run(scripts / "jupyter", "labextension", "list", cwd=tmp_path)
    assert re.search(r"tensor-workbench .*enabled.*OK", extensions), extensions
    assert "/lab/tree/01_tour.ipynb" in open_lab([scripts / "workbench", "lab"], tmp_path)

    tour = tmp_path / "workbench-examples" / "01_tour.ipynb"
    run(scripts / "jupyter", "execute", "--inplace", tour, cwd=tmp_path)
    outputs = [o for cell in json.loads(tour.read_text())["cells"] for o in cell.get("outputs", [])]
    printed = "".join("".join(output.get("text", "")) for output in outputs)
    assert float(re.search(r"held-out accuracy: ([\d.]+)%", printed)[1]) >= 95
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_make_lab_opens_the_tour_in_a_fresh_clone(clone, open_lab):
    address = open_lab(["make", "lab", f"PYTHON={sys.executable}"], clone, patience=900)
    assert "/lab/tree/examples/01_tour.ipynb" in address
