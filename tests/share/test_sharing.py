"""`workbench share` and `workbench verify`, with real kernels."""

import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

import nbformat
import psutil
import pytest

import workbench as wb
from workbench import _core
from workbench._share import binder, folder, manifest

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples"
LESSON = "week 1/leçon [1].ipynb"

CELLS = [
    """import einops, numpy as np, helper, workbench as wb
wb.random.seed(7)
rate = 0.5""",
    "",
    nbformat.v4.new_markdown_cell("# Prose"),
    """x = wb.random.normal((300, 300)) * rate
x""",
    """data = np.loadtxt("../data.csv")
display((data, wb.ones(2)))
print(f"{wb.asarray(data).sum() * helper.GAIN:.1f}")
open("scribble.txt", "w").close()""",
    """w = wb.Variable(wb.ones((300, 2)), name="w")
with wb.GradientTape() as tape:
    loss = wb.tanh(x @ w).sum()
tape.gradient(loss, w)
tape""",
    "wb.asarray([1.0, 2.0]) * 3",
    "print(wb.get_num_threads(), 'threads', object())",
]


def contents(top):
    return {x.relative_to(top).as_posix(): x.read_bytes() for x in top.rglob("*") if x.is_file()}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def course(workbench, write_notebook, tmp_path_factory):
    top = tmp_path_factory.mktemp("course")
    kernel = {"name": "conda-env-ml-py", "display_name": "ML"}
    lesson = write_notebook(top / "mine" / LESSON, *CELLS, kernelspec=kernel)
    lesson.with_name("helper.py").write_text("import random\njitter, GAIN = random.random(), 2\n")
    (top / "mine" / "data.csv").write_text("1 2 3\n")
    before = contents(top / "mine")
    done = workbench(
        *("share", lesson, "--to", top / "a" / "shared", "--include", top / "mine"),
        *("--repo", "https://me:secret@github.com/me/course.git"),
    )
    assert done.status == 0, done.err
    assert contents(top / "mine") == before
    return top, done


@pytest.fixture
def shared(course, tmp_path):
    return shutil.copytree(course[0] / "a" / "shared", tmp_path / "shared")


def test_the_folder_is_ready_to_push(course, shared):
    top, done = course
    files = contents(shared)
    own = {LESSON, "week 1/helper.py", "data.csv"}
    assert files.keys() == {*own, *binder.FILES, manifest.NAME}
    assert [x.name for x in top.iterdir() if x.name.startswith(".")] == []
    assert f"{LESSON} [2/6] x = wb.random.normal" in done.err
    assert "warning" not in done.err

    readme = files["README.md"].decode()
    assert "(https://mybinder.org/v2/gh/me/course/HEAD?urlpath=lab%2Ftree%2Fweek%25201" in readme
    assert r"[week 1/leçon \[1\].ipynb](week%201/le%C3%A7on%20%5B1%5D.ipynb)" in readme
    for text in [*files.values(), done.out.encode()]:
        assert b"secret" not in text
        assert bytes(top) not in text or text == done.out.encode()

    pins = files["binder/requirements.txt"].decode().split()
    assert pins == [f"{name}=={version(name)}" for name in ("einops", "numpy")]
    assert f"python=3.{sys.version_info.minor}\n" in files["binder/environment.yml"].decode()

    notebook = nbformat.read(shared / LESSON, 4)
    assert notebook.metadata.kernelspec.name == "python3"
    assert [x.get("execution_count") for x in notebook.cells] == [1, None, None, 2, 3, 4, 5, 6]
    assert "image/png" in notebook.cells[3].outputs[0].data


def test_the_manifest(shared):
    (record,) = manifest.read(shared)["notebooks"]
    assert record["packages"]["tensor-workbench"] == wb.__version__
    assert record["machine"]["instruction_set"] == _core.instruction_set()
    assert record["machine"]["devices"] == "cpu:0"
    assert record["cells"][0]["seeds"] == [{"generator": "wb.random", "seed": 7}]
    assert [[x["name"] for x in cell["tensors"]] for cell in record["cells"]] == [
        [],
        ["x"],
        ["the result[0]", "the result[1]", "a printed tensor"],
        ["the last result", "the gradient of w"],
        ["the result"],
        [],
    ]


def test_the_bundled_source_is_the_project(shared):
    with tarfile.open(shared / binder.ARCHIVE) as archive:
        bundled = {name.partition("/")[2] for name in archive.getnames()}
    wanted = ["cpp", "examples", "labextension", "workbench", "CMakeLists.txt", "pyproject.toml"]
    listing = ["git", "ls-files", "-co", "--exclude-standard", "README.md", *wanted]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    assert {name for name in names if (ROOT / name).exists()} <= bundled
    assert not [name for name in bundled if "node_modules" in name or name.endswith(".so")]


def test_repo2docker_accepts_it(shared):
    command = [sys.executable, "-m", "repo2docker", "--no-build", "--user-name=jovyan"]
    done = subprocess.run([*command, "--user-id=1000", shared], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "RUN ./binder/postBuild" in done.stdout
    assert f"python=3.{sys.version_info.minor}" in done.stderr


def test_it_verifies_and_is_left_as_it_was(shared, workbench):
    edit(shared / LESSON, "rate = 0.5", "rate = 0.5  # A comment is no edit.")
    before = contents(shared)
    done = workbench("verify", shared, "--strict")
    assert (done.status, done.out.splitlines()[-1]) == (0, "Cells: 6 identical")
    assert contents(shared) == before


def test_another_thread_count_and_instruction_set_verify(shared, workbench, tmp_path, monkeypatch):
    oldest = _core.instruction_sets()[0]
    (tmp_path / "sitecustomize.py").write_text(
        f"import workbench as wb\nwb.set_num_threads(7)\nwb._core.use_instruction_set('{oldest}')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("OPENBLAS_CORETYPE", "NEHALEM")
    done = workbench("verify", shared)
    assert done.status == 0, done.out
    assert "other text" in done.cell(6)
    assert "now prints '7 threads <object object>'" in done.cell(6)
    assert f"threads: {wb.get_num_threads()} then, 7 now" in done.out
    if _core.instruction_set() != oldest:
        assert f"instruction set: {_core.instruction_set()} then, {oldest} now" in done.out
        assert "within tolerance" in done.cell(4)


def test_a_tolerance_is_given_and_rounding_is_suggested(shared, workbench):
    recorded = manifest.read(shared)
    (record,) = recorded["notebooks"]
    record["machine"]["blas"] = "another"
    for cell, factor in [(1, 1.005), (4, 1.1)]:
        tensor = record["cells"][cell]["tensors"][0]
        tensor.update(sha256="", largest=tensor["largest"] * factor)
    manifest.write(recorded, shared)
    done = workbench("verify", shared, "--tolerance", 0.01)
    assert done.status == 1
    assert done.cell(2).startswith("cell 2 within tolerance")
    assert "(tolerance 0.01)" in done.cell(5)
    assert "possible cause: this machine rounds differently" in done.cell(5)


def test_a_changed_constant_fails_at_its_cell(shared, workbench):
    edit(shared / LESSON, "2.0]) * 3", "2.0]) * 4")
    edit(shared / manifest.NAME, f'"numpy": "{version("numpy")}"', '"numpy": "1.0"')
    done = workbench("verify", shared)
    assert done.status == 1
    assert done.out.splitlines()[-1] == "Cells: 5 identical, 1 different"
    assert done.cell(5).startswith("cell 5 different")
    assert done.cell(5).endswith("it was 3.0, 6.0, and is 4.0, 8.0 cause: cell 5 was edited")
    assert f"numpy was 1.0, and is {version('numpy')}" in done.out


def test_changed_files_added_cells_and_failures_are_named(shared, workbench):
    (shared / "data.csv").write_text("1 2 4\n")
    notebook = nbformat.read(shared / LESSON, 4)
    notebook.cells.insert(1, nbformat.v4.new_code_cell("unused = 1"))
    notebook.cells[-2].source = "1 / 0"
    nbformat.write(notebook, shared / LESSON)
    done = workbench("verify", shared)
    assert done.status == 1
    assert done.cell(3).startswith("cell 3 identical")
    assert "the result[0] (tensor 1 of 3) differs by about 0.27 of its norm" in done.cell(4)
    assert "cause: data.csv has changed cause: cell 2 was added" in done.cell(4)
    assert "different 1 / 0 ZeroDivisionError" in done.cell(6)
    assert "not run" in done.cell(7)


def test_a_number_in_any_text_is_compared(workbench, write_notebook, tmp_path):
    lesson = write_notebook(
        tmp_path / "lesson.ipynb",
        "from IPython.display import Markdown\nk = 2",
        "display({'text/html': f'<b>{k}</b>', 'text/plain': f'table {k}'}, raw=True)",
        "Markdown(f'loss {k}')",
        "print('x' * 5000, k, 'y' * 5000)",
        "print(f'took {k} s\\naccuracy {k}')",
        "import os\nprint(os.getcwd() * 1000)",
    )
    assert workbench("share", lesson, "--to", tmp_path / "out").status == 0
    edit(tmp_path / "out" / lesson.name, "k = 2", "k = 3")
    done = workbench("verify", tmp_path / "out")
    assert done.out.splitlines()[-1] == "Cells: 2 identical, 4 different"
    for number, words in enumerate(["table 3", "loss 3", "xxx", "accuracy 3"], 2):
        assert words in done.cell(number)


def test_a_cause_follows_a_file_to_the_next_notebook(workbench, write_notebook, tmp_path):
    (helper := tmp_path / "helper.py").write_text("import numpy\nrng = numpy.random.default_rng()")
    code = "import helper\nwith open('k.txt', 'w') as file: print(helper.rng.random(), file=file)"
    first = write_notebook(tmp_path / "first.ipynb", code)
    second = write_notebook(tmp_path / "second.ipynb", "", "k = open('k.txt').read()", "float(k)")
    done = workbench("share", first, second, "--to", tmp_path / "out", "--include", helper)
    assert "first.ipynb, cell 1 makes an unseeded random draw" in done.err
    done = workbench("verify", tmp_path / "out")
    assert done.status == 1
    assert "cause: in first.ipynb, cell 1 makes an unseeded random draw" in done.cell(2)


def test_what_binder_lacks_and_unseeded_draws(workbench, write_notebook, tmp_path):
    (tmp_path / "far.txt").write_text("far")
    varies = nbformat.v4.new_code_cell("wb.random.normal(3)", metadata={"tags": ["varies"]})
    lesson = write_notebook(
        tmp_path / "lesson.ipynb",
        "import random, numpy as np, workbench as wb\nwb.ones(3)",
        "x = wb.random.normal(3)\nwb.random.seed(0)",
        "x",
        f"print(open({str(tmp_path / 'far.txt')!r}).read())",
        "print(np.random.default_rng().random(), random.random(), np.random.rand())",
        varies,
    )
    done = workbench("share", lesson, "--to", tmp_path / "out")
    assert done.status == 0
    warnings = [x.removeprefix("warning: ") for x in done.err.splitlines() if "warning" in x]
    expected = [
        f"lesson.ipynb, cell 4 reads {tmp_path / 'far.txt'}, which is outside the folder",
        "lesson.ipynb, cell 2 makes an unseeded random draw from wb.random,",
        "lesson.ipynb, cell 5 makes an unseeded random draw from numpy.random,",
        "lesson.ipynb, cell 5 makes an unseeded random draw from numpy.random.default_rng,",
        "lesson.ipynb, cell 5 makes an unseeded random draw from random,",
        "there is no git remote",
    ]
    assert [x[: len(start)] for x, start in zip(warnings, expected, strict=True)] == expected

    done = workbench("verify", tmp_path / "out")
    assert done.status == 1
    assert "identical" in done.cell(1)
    assert "cause: cell 2 makes an unseeded random draw from wb.random" in done.cell(3)
    assert done.cell(5).startswith("cell 5 different")
    assert "not compared" in done.cell(6)


@pytest.mark.slow
def test_a_gpu_and_too_much_memory_are_warned_of(workbench, write_notebook, tmp_path):
    gpus = [str(x) for x in wb.devices() if str(x).startswith(("cuda", "opencl"))]
    if not gpus:
        pytest.skip("there is no CUDA or OpenCL device")
    cells = [f"import workbench as wb\nwb.ones(3, device='{gpus[0]}') + 1", "len(b'x' * 2**31)"]
    done = workbench("share", write_notebook(tmp_path / "a.ipynb", *cells), "--to", tmp_path / "to")
    assert f"a.ipynb, cell 1 runs on {gpus[0]}, and Binder has no GPU" in done.err
    assert "a.ipynb, cell 2 takes the kernel past Binder's 2 GB of memory" in done.err


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("open('data.csv')", ["FileNotFoundError", "--include"]),
        pytest.param("import os; os._exit(1)", ["the kernel died"], marks=pytest.mark.slow),
        pytest.param("while True: pass", ["still running after 5 s"], marks=pytest.mark.slow),
    ],
)
def test_a_failing_cell_is_named_and_nothing_changes(
    code, words, shared, workbench, write_notebook
):
    lesson = write_notebook(shared.parent / "broken.ipynb", "x = 1", code)
    lesson.with_name("data.csv").touch()
    before = contents(shared.parent)
    done = workbench("share", lesson, "--to", shared, "--timeout", 5)
    assert done.status == 2
    for expected in [f"broken.ipynb, cell 2 ({code})", *words]:
        assert expected in done.err
    assert contents(shared.parent) == before


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_no_folder_and_no_kernel(stop, write_notebook, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    code = f"import os, time\nwith open({str(pipe)!r}, 'w') as f: print(os.getpid(), file=f)"
    lesson = write_notebook(tmp_path / "long.ipynb", f"{code}\ntime.sleep(600)")
    command = [Path(sys.executable).with_name("workbench"), "share", lesson, "--to", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as sharing:
        kernel = int(pipe.read_text())
        sharing.send_signal(stop)
        assert sharing.stderr.read().splitlines()[1:] == ["workbench share: interrupted"]
    assert sharing.returncode == 130
    assert not psutil.pid_exists(kernel)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["long.ipynb", "pipe"]


def test_a_kernel_that_cannot_start(workbench, write_notebook, tmp_path, monkeypatch):
    (tmp_path / "ipykernel_launcher.py").write_text("raise ImportError('a broken install')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = workbench("share", write_notebook(tmp_path / "a.ipynb", "1"), "--to", tmp_path / "to")
    assert done.status == 2
    assert "a.ipynb: the kernel did not start: ImportError: a broken install" in done.err


def test_the_kernel_listens_only_in_a_private_folder(write_notebook, tmp_path):
    code = f"""
import os, pathlib, ipykernel
connection = ipykernel.get_connection_info(unpack=True)
assert connection["transport"] == "ipc"
folder = os.path.dirname(connection["ip"])
assert os.stat(folder).st_mode & 0o777 == 0o700
pathlib.Path({str(tmp_path / "folder")!r}).write_text(folder)
"""
    deep = tmp_path / ("longer than the path of a socket " * 4)
    deep.mkdir()
    notebook = write_notebook(tmp_path / "a.ipynb", code)
    command = [Path(sys.executable).with_name("workbench"), "export", notebook]
    subprocess.run(command, env=os.environ | {"TMPDIR": str(deep)}, check=True)
    assert not Path((tmp_path / "folder").read_text()).exists()


def test_sharing_again_replaces_only_its_own_files(shared, workbench, write_notebook, tmp_path):
    (shared / ".git").mkdir()
    mine = {".git/description": b"mine", "LICENSE": b"mine", "README.md.edited": b"mine"}
    for name, content in (mine | {"README.md": b"my words"}).items():
        (shared / name).write_bytes(content)
    done = workbench("share", write_notebook(tmp_path / "new.ipynb"), "--to", shared)
    assert done.status == 0, done.err
    assert "warning: README.md had been edited, and is kept as README.md.edited1" in done.err
    mine["README.md.edited1"] = b"my words"
    assert contents(shared).items() >= mine.items()
    assert contents(shared).keys() == {"new.ipynb", *mine, *binder.FILES, manifest.NAME}
    assert not (shared / "week 1").exists()


def test_a_failed_move_is_undone(shared):
    before = contents(shared)
    with (
        pytest.raises(FileNotFoundError),
        folder.staged(shared, ["README.md", "new/never written"], {}) as new,
    ):
        (new / "README.md").write_text("new")
    assert contents(shared) == before
    assert not (shared / "new").exists()


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "an exception", "a full disk"])
def test_a_stop_at_any_move_leaves_the_old_folder(stop, shared, monkeypatch, request):
    (shared / "README.md").write_text("my words")
    before, names = contents(shared), ["README.md", "new/data.csv", manifest.NAME]
    rename, handler = Path.rename, signal.signal(signal.SIGTERM, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGTERM, handler))

    def stopping(origin, target):
        moves.append(origin)
        if stop == "a full disk" and len(moves) == last:
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(origin, target)
        if stop == "an exception" and len(moves) == last:
            raise KeyboardInterrupt
        if stop.startswith("SIG") and len(moves) >= last:  # Again and again, while it is undone.
            signal.raise_signal(signal.Signals[stop])

    def share_again():
        with folder.staged(shared, names, folder.edited(shared, names)) as new:
            folder.fill(new, dict.fromkeys(names, Path(__file__)))

    monkeypatch.setattr(Path, "rename", stopping)
    for last in range(1, len(before) + len(names) + 1):
        moves = []
        with pytest.raises((KeyboardInterrupt, OSError)):
            share_again()
        assert contents(shared) == before, last
        assert sorted(x.name for x in shared.iterdir() if x.is_dir()) == ["binder", "week 1"]


def test_a_full_disk_leaves_the_old_folder(shared, workbench, write_notebook):
    lesson, before = write_notebook(shared.parent / "new.ipynb"), contents(shared)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        done = workbench("share", lesson, "--to", shared)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.status, "File too large" in done.err) == (2, True), done.err
    assert contents(shared) == before


def test_a_missing_file_fails_though_no_cell_needs_it(shared, workbench):
    (shared / "binder" / "postBuild").unlink()
    (shared / "README.md").write_text("my words")
    done = workbench("verify", shared)
    assert done.status == 1
    assert done.out.splitlines()[-4:] == [
        "Since it was shared, README.md has changed",
        "Since it was shared, binder/postBuild is missing",
        "Cells: 6 identical",
        "Files: 1 missing",
    ]
    (shared / LESSON).unlink()
    done = workbench("verify", shared)
    assert (done.status, f"{LESSON} is missing" in done.out) == (1, True)


def test_refusals(shared, workbench, write_notebook, tmp_path):
    lesson = write_notebook(tmp_path / "mine" / "a.ipynb", "raise SystemExit")
    for file in lesson.with_name("README.md"), lesson.with_name("LICENSE"), shared / "LICENSE":
        file.write_text("mine")
    (git := lesson.with_name(".git")).mkdir()
    (git / "config").write_text("url = https://me:secret@example.org/c.git")
    (tmp_path / "clone" / ".git").mkdir(parents=True)
    (tmp_path / "clone" / ".git" / "config").write_text("its own")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "thesis.tex").touch()
    before = contents(tmp_path)
    for words, message in [
        ([lesson, "--to", tmp_path / "other"], "is not empty and was not made by"),
        ([lesson, "--to", tmp_path / "other/thesis.tex/x"], "thesis.tex is not a folder"),
        ([shared / LESSON, "--to", shared], "where it would be overwritten"),
        ([lesson, "--to", shared, "--include", lesson.with_name("LICENSE")], "out of the way"),
        ([lesson, "--to", shared, "--include", lesson.parent], "has its own README.md"),
        ([lesson, "--to", shared, "--include", "absent"], "there is no such file"),
        ([lesson, "--to", tmp_path / "clone", "--include", git], "may hold credentials"),
        ([lesson, "--to", tmp_path / "le\udce7on"], r"le\xe7on is not in UTF-8"),
    ]:
        done = workbench("share", *words)
        assert (done.status, message in done.err) == (2, True), done.err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "has format version 3"),
        ({"notebooks": [{}]}, "is damaged ($.notebooks[0]"),
        ({"notebooks": []}, "is damaged ($.notebooks: "),
        ({"projection_seed": -1}, "is damaged ($.projection_seed: "),
        ({"files": {"../thesis.tex": ""}}, "../thesis.tex is not in the folder"),
        ({"included": ["../thesis.tex"]}, "../thesis.tex is not among its files"),
    ],
)
def test_a_manifest_that_cannot_be_used(change, message, shared, workbench):
    (shared / manifest.NAME).write_text(json.dumps(manifest.read(shared) | change))
    done = workbench("verify", shared)
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize("sample", ["v1", "v2"])
def test_a_folder_of_each_version_verifies(sample, workbench):
    """The samples are never regenerated."""
    done = workbench("verify", SAMPLES / sample, "--strict")
    assert done.status == 0, done.out
    assert all(cell["tensors"] for cell in manifest.read(SAMPLES / sample)["notebooks"][0]["cells"])
