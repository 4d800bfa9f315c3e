"""`verify` fails when a printed result changes, and says what it has not compared."""

import json
import re
import shutil
from pathlib import Path

import pytest

import workbench as wb

SAMPLES = Path(__file__).parent / "samples"

# The environment changes a result with no edit that `verify` could see.
CELLS = [
    """import logging, os, time, uuid, ipywidgets
from IPython.display import HTML, SVG
accuracy = float(os.environ["ACCURACY"])""",
    "print('accuracy', accuracy)",
    "print(f'{time.time()} {uuid.uuid4()} pid={os.getpid()} accuracy={accuracy}')",
    "print(f'{time.time()} {uuid.uuid4()} took {accuracy} s')",
    "HTML(f'<b>{accuracy}</b>')",
    "ipywidgets.Label(f'accuracy {accuracy}')",
    "logging.warning('accuracy %s', accuracy)",
    "for i in range(3000): print('step', i, time.time(), accuracy if i == 1500 else 0)",
    """SVG(f'<svg xmlns="http://www.w3.org/2000/svg"><circle r="{accuracy}"/></svg>')""",
    "import workbench as wb\nfor i in range(70): f'{wb.ones(())}'",
    "double = wb.function(lambda x: x * 2)\ndouble(wb.ones(2))\nwb.show(double)",
    "label = ipywidgets.Label()\nlabel",
    "status = display('running', display_id=True)",
    "label.value = str(accuracy)\nstatus.update(accuracy)",
    "wb.explore(wb.add)",
]


def outcomes(done):
    return [x[11:28].strip() for x in done.out.splitlines() if x.startswith("  cell ")]


def test_a_result_fails_and_what_varies_does_not(workbench, write_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCURACY", "0.97")
    lesson, shared = write_notebook(tmp_path / "a.ipynb", *CELLS), tmp_path / "shared"
    sharing = workbench("share", lesson, "--to", shared)
    same = workbench("verify", shared)
    assert same.status == 0, same.out

    monkeypatch.setenv("ACCURACY", "0.12")
    changed = workbench("verify", shared)
    assert changed.status == 1
    assert list(zip(outcomes(same), outcomes(changed), strict=True)) == [
        ("identical", "identical"),
        ("identical", "different"),
        ("other text", "different"),
        ("other text", "other text"),
        *[("identical", "different")] * 3,
        ("other text", "different"),
        *[("partly compared", "partly compared")] * 3,
        *[("identical", "different")] * 2,
        *[("identical", "identical")] * 2,
    ]
    assert "it printed 'accuracy 0.97', and now prints 'accuracy 0.12'" in changed.cell(2)
    assert changed.cell(9).endswith("not compared: a picture")
    assert changed.cell(10).endswith("not compared: 6 of its tensors")
    assert changed.cell(11).endswith("not compared: a function's graph")
    assert re.search(r"cell 3 prints '[\d.]+', which varies from run to run", sharing.err)


def test_version_1_finds_what_varies_with_a_second_run(workbench, tmp_path, monkeypatch):
    """The sample is never regenerated."""
    shared = shutil.copytree(SAMPLES / "v1-text", tmp_path / "shared")
    assert json.loads((shared / "workbench-manifest.json").read_text())["version"] == 1
    monkeypatch.setenv("ACCURACY", "0.12")
    done = workbench("verify", shared)
    assert done.status == 1
    assert outcomes(done) == [
        "identical",
        "different",
        "different",
        "other text",
        "partly compared",
    ]
    assert "it printed 'accuracy 0.97', and now prints 'accuracy 0.12'" in done.cell(2)
    assert "not compared: the text of its HTML" in done.cell(5)


def test_version_1_knew_a_module_only_by_its_text(workbench, write_notebook, tmp_path):
    from workbench._share.observing import code_digest

    source = "import workbench as wb\nwb.nn.LayerNorm(3)"
    manifest = json.loads((SAMPLES / "v1-text" / "workbench-manifest.json").read_text())
    [notebook] = manifest["notebooks"]
    cell = {"code_sha256": code_digest(source), "text": f"{wb.nn.LayerNorm(3)}\n"}
    notebook["cells"] = [notebook["cells"][0] | cell]
    (tmp_path / "workbench-manifest.json").write_text(json.dumps(manifest))
    write_notebook(tmp_path / "lesson.ipynb", source)
    done = workbench("verify", tmp_path)
    assert outcomes(done) == ["identical"], done.out


def verdict(first, second, now, channel="text", **rules):
    from workbench._share import comparing, manifest

    usual = {"tolerance": manifest.TOLERANCES["float32"], "any_time": True, "any_varying": True}
    old = {"texts": {channel: first}, "second_texts": {channel: second or first}}
    rules = comparing.TextRules(**usual | rules)
    found = comparing.of_text(old, {"texts": {channel: now}}, rules, strict=False)
    return str(max(x.verdict for x in found))


@pytest.mark.parametrize(
    ("first", "second", "now", "expected"),
    [
        ("0.97", None, "0.96", "different"),
        ("97.2%", None, "97.3%", "different"),
        ("100000 right", None, "100001 right", "different"),
        ("loss 0.5", None, "loss -0.5", "different"),
        ("loss 0.5", None, "loss nan", "different"),
        ("True", None, "False", "different"),
        ("a\nb", None, "a", "different"),
        ("a", None, "a\nb", "different"),
        ("mean 0.97 min 0.1", None, "mean 0.12 min 0.1", "different"),
        ("{3:97}", None, "{3:12}", "different"),
        ("loss 0.12345679", None, "loss 0.12345678", "within tolerance"),
        ("gap 1.2e-07", None, "gap 6.0e-08", "within tolerance"),
        ("loss 0.12345679", "loss 0.12345678", "loss 0.5", "different"),
        ("1798765432.1", "1798765435.2", "1898765432.1", "other text"),
        ("fused   9.1 ms", None, "fused 112.0 ms", "other text"),
        ("Wall time: 980 ms", None, "Wall time: 1min 2s", "other text"),
        ("took 0.0, 0.97", None, "took 0.1, 0.97", "other text"),
        ("took 0.0, 0.97", None, "took 0.1, 0.12", "different"),
        ("2026-01-01 10:00:01", "2026-01-01 10:00:04", "2027-03-02 09:10:11", "other text"),
        ("Thu Jan  1 10:00:01 2026", None, "Tue Mar 12 09:10:11 2027", "other text"),
        ("in /tmp/tmpab_1", "in /tmp/tmp9xyz", "in /tmp/tmp77", "other text"),
        ("Fetching\nloss 0.5", "loss 0.5", "loss 0.5", "other text"),
        ("Fetching\nloss 0.5", "loss 0.5", "loss 0.6", "different"),
        ("poll 1\ndone", "poll 1\npoll 2\ndone", "poll 1\npoll 2\npoll 3\ndone", "other text"),
        ("[1 2]", None, "[ 1  2]", "other text"),
    ],
)
def test_which_changes_of_text_count(first, second, now, expected):
    assert verdict(first, second, now) == expected


def test_what_excuses_a_change_depends_on_the_circumstances():
    assert verdict("0.0123", None, "0.0124", last_digit=True) == "within tolerance"
    assert verdict("0.97", None, "0.96", last_digit=True) == "different"
    assert verdict("fell for 1.4 s", None, "fell for 3.5 s", any_time=False) == "different"
    assert verdict("in 1.4 s", "in 1.5 s", "in 3 s", any_varying=False) == "other text"
    settings = {"numpy": ("2.3.1", "2.4.6"), "threads": ("2", "7")}
    assert verdict("2.3.1, 2 threads", None, "2.4.6, 7 threads", settings=settings) == "other text"
    assert verdict("2 errors", None, "7 errors", settings=settings) == "different"
    assert verdict("", None, "Building the font cache", "stderr") == "other text"
    warnings = "a.py:1: UserWarning: x", None, "a.py:9: UserWarning: x"
    assert verdict(*warnings, "stderr") == "other text"
