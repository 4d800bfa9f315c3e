"""`share`, `verify` and `export` on a notebook that records a PyTorch model."""

import json
import re
from importlib.metadata import version

import pytest
from test_privacy import unpacked

from workbench._share import manifest

pytest.importorskip("torch")

# It lies where pip would put it for a user, so its lines count as a library's.
LIBRARY = """\
import torch

class Block(torch.nn.Linear):
    def forward(self, x):
        return torch.tanh(super().forward(x))
"""

SET_UP = """\
import os, torch, workbench as wb
from blocks import Block

def step(shift=0, rate=0):
    torch.manual_seed(3)
    model, x = Block(4, 2), torch.randn(8, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1 + rate)
    with wb.record() as rec:
        (model(x).square().mean() + shift).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)
    return rec

def large(shift=0):
    # The shift is in an element that its text leaves out.
    return torch.ones(5000).index_fill(0, torch.tensor([2500]), shift)

drift = float(os.environ.get("DRIFT", 0))
unseeded = torch.rand(1)
torch.manual_seed(1);
"""
STEADY = ["step()", "wb.explain(step())", "large()"]
DRIFTING = {
    "step(shift=drift)": "the loss",
    "step(rate=drift)": "the last update",
    "wb.explain(step(shift=drift))": "the loss",
    "large(drift)": "the result",
}


@pytest.fixture(scope="module")
def lesson(write_notebook, tmp_path_factory):
    home = tmp_path_factory.mktemp("home") / "quill"
    (installed := home / "lib" / "site-packages").mkdir(parents=True)
    (installed / "blocks.py").write_text(LIBRARY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("PYTHONPATH", str(installed))
        yield write_notebook(home / "lesson.ipynb", SET_UP, *STEADY, *DRIFTING)


@pytest.fixture(scope="module")
def shared(lesson, workbench, tmp_path_factory):
    done = workbench("share", lesson, "--to", folder := tmp_path_factory.mktemp("out") / "shared")
    assert done.status == 0, done.err
    return folder, done


def test_pytorch_is_pinned_to_a_version_that_an_index_has(shared):
    pins = (shared[0] / "binder" / "requirements.txt").read_text().split()
    assert f"torch=={version('torch').partition('+')[0]}" in pins


def test_seeds_and_unseeded_draws_are_noticed(shared):
    folder, done = shared
    first, *others = json.loads((folder / manifest.NAME).read_text())["notebooks"][0]["cells"]
    assert (first["seeds"], first["unseeded"]) == ([{"generator": "torch", "seed": 1}], ["torch"])
    assert not any(cell["unseeded"] for cell in others)
    assert "cell 1 makes an unseeded random draw from torch" in done.err
    assert "use torch.manual_seed(0)" in done.err


def test_only_the_results_that_changed_fail_to_verify(shared, workbench, monkeypatch):
    monkeypatch.setenv("DRIFT", "0.5")
    done = workbench("verify", shared[0])
    assert (done.status, done.out.splitlines()[-1]) == (1, "Cells: 4 identical, 4 different")
    for number, name in enumerate(DRIFTING.values(), 2 + len(STEADY)):
        assert re.search(f"different .*{name} .*differs by about", done.cell(number))


def test_a_librarys_lines_are_shown_without_the_home_folder(shared, lesson, workbench):
    assert [x.name for x in shared[0].rglob("*.*") if b"quill" in x.read_bytes()] == []
    done = workbench("export", lesson)
    assert (done.status, "warning" in done.err) == (0, False), done.err
    page = unpacked(lesson.with_suffix(".html"))
    assert b"torch.tanh(super().forward(x))" in page
    assert b"quill" not in page
