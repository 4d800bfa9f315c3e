"""Values past a recording's budget wait in a private temporary file."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import workbench as wb

MIB = 2**20


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    gc.collect()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def open_files(folder, pid="self"):
    links = Path(f"/proc/{pid}/fd").iterdir()
    return [x for x in links if x.exists() and str(x.readlink()).startswith(str(folder))]


def chain(count, **options):
    """Values of 1 MiB each."""
    x = wb.ones(MIB // 4) - 2
    with wb.record(**options) as rec:
        for _ in range(count):
            x = x + 1
    return rec


def firsts(rec):
    found = (rec.value(node.outputs[0]) for node in rec.nodes)
    return [None if x is None else x[0].item() for x in found]


def test_every_value_and_gradient_comes_back_and_the_budget_holds():
    x = wb.random.normal((300, 300))
    with wb.record(budget=1000) as rec, wb.GradientTape() as tape:
        tape.watch(x)
        y = wb.tanh(x @ x)
        flipped, corner = y[::-1].T, y[:20, 3:40:2]
        gradient = tape.gradient(flipped.sum() + corner.sum(), x)
    for name, expected in {"y": y, "flipped": flipped, "corner": corner}.items():
        assert wb.array_equal(rec.value(name), expected)
    assert wb.array_equal(rec.gradient("x"), gradient)
    assert rec.nbytes <= 1000 < rec.spilled_bytes


def test_views_are_written_once():
    with wb.record(budget=1000) as rec:
        wb.exp(wb.arange(MIB // 4, dtype=wb.float32)).reshape(512, 512).T[::-1]
    assert rec.spilled_bytes == 2 * MIB


def test_storage_that_is_reused_in_place_is_written_again():
    rec, x = wb.record(budget=1000), wb.arange(1000.0)
    for _ in range(2):
        with rec:
            x.reshape(10, 100)
        x += 1
    assert [rec.value(node.outputs[0])[0, 0].item() for node in rec.nodes] == [0, 1]


def test_storage_that_another_library_changes_is_written_again():
    torch = pytest.importorskip("torch")
    with wb.record(budget=1) as rec:
        y = wb.ones(1000) * 2
        torch.from_dlpack(y).add_(5)
        y[:900]
    assert rec.value(rec.nodes[-1].outputs[0])[0].item() == 7


def test_a_tape_that_is_asked_again_and_again_gives_its_room_back(monkeypatch):
    monkeypatch.setenv("WORKBENCH_SPILL_BYTES", str(12 * MIB))
    w = wb.Variable(wb.ones(MIB // 4))
    with wb.GradientTape(persistent=True, budget=1) as tape:
        y = wb.tanh(w * 2)
    for scale in range(20):
        expected = tape.gradient(y, w, output_gradients=wb.asarray(float(scale)))
        assert wb.array_equal(tape.recording.gradient(0), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_many_recordings_share_a_file(folder):
    recordings = [chain(1, budget=1) for _ in range(10)]
    assert (len(open_files(folder)), list(map(firsts, recordings))) == (1, [[0]] * 10)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_file_has_no_name_is_private_and_goes_with_its_recording(folder):
    rec = chain(3, budget=1000)
    (file,) = open_files(folder)
    assert (file.stat().st_mode & 0o777, file.stat().st_nlink) == (0o600, 0)
    assert not os.get_inheritable(int(file.name))
    del rec
    assert open_files(folder) == []


def test_a_crash_leaves_nothing(folder):
    script = """
import os, workbench as wb
with wb.record(budget=1000) as rec:
    wb.arange(10**6)
print(rec.spilled_bytes, flush=True)
os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, int(done.stdout)) == (-9, 8 * 10**6)
    assert list(folder.iterdir()) == []


def test_the_limit_is_for_all_recordings_and_the_newest_comes_first(monkeypatch):
    monkeypatch.setenv("WORKBENCH_SPILL_BYTES", str(4 * MIB + 100))
    older = chain(3, budget=1000)
    assert firsts(older) == [0, 1, 2]
    newer = chain(6, budget=1000)
    assert firsts(newer) == [0, 1, 2, None, None, None]  # Its input took room too.
    assert firsts(older) == [None] * 3
    assert newer.summary(newer.nodes[-1].outputs[0]).mean == 5
    assert "WORKBENCH_SPILL_BYTES" in wb.explain(newer).unchecked


def test_a_full_disk_costs_values_and_not_the_run(run_python):
    found = run_python("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (5 * 2**19, 5 * 2**19))
        with wb.record(budget=1000) as rec:
            a = wb.arange(2**17) ; b = a + 1 ; c = b + 1 ; small = c[:1000] * 2
        print(rec.value("b")[1].item(), rec.value("c"), rec.summary("c").min, c[0].item())
        print(rec.value("small")[0].item())
    """)
    assert found.split() == ["2", "None", "2.0", "2", "4"]


def test_a_folder_that_is_not_there_costs_values_too(monkeypatch, folder):
    monkeypatch.setenv("TMPDIR", str(folder / "absent"))
    assert firsts(chain(3, budget=1000)) == [None] * 3


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("WORKBENCH_SPILL_BYTES", "4GB")
    with pytest.raises(ValueError, match=r"WORKBENCH_SPILL_BYTES is a whole number .* not '4GB'"):
        chain(2, budget=1000)


def test_a_forked_child_reads_and_spoils_nothing(run_python):
    found = run_python("""
        import os
        with wb.record(budget=1000) as rec:
            a = wb.arange(1000.0)
            read, write = os.pipe()
            if (child := os.fork()) == 0:
                os.read(read, 1)
                a + 100
                os._exit(int(rec.value(0)[3].item()))
            b = a + 1
            os.write(write, b"x")
            status = os.waitstatus_to_exitcode(os.wait()[1])
        print(status, rec.value("b")[0].item())
    """)
    assert found == "3 1.0"


def test_a_file_holds_what_was_spilled(folder):
    wb.save(folder / "chain.wb", chain(5, budget=2 * MIB + 2000))
    assert firsts(wb.load(folder / "chain.wb")) == [0, 1, 2, 3, 4]


def test_a_file_holds_it_once(folder):
    x, sizes = wb.random.normal(MIB // 4), []
    for budget in (None, 1):
        with wb.record(budget=budget) as rec, wb.GradientTape() as tape:
            tape.watch(x)
            tape.gradient(wb.exp(wb.sin(x)).sum(), x)
        wb.save(folder / "step.wb", rec)
        sizes.append((folder / "step.wb").stat().st_size // MIB)
    assert sizes[1] <= sizes[0]


def test_a_budget_of_zero_writes_nothing():
    rec = chain(3, budget=0)
    assert (firsts(rec), rec.spilled_bytes) == ([None] * 3, 0)


SHORT_OF_MEMORY = """
import psutil, resource
wb.ones(2**20).sum()
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 2**29, -1))
def step(block, size=2**23):
    x = wb.ones(size) + len(held)
    with block:
        getattr(block, "watch", id)(x)
        y = x + 1
    return getattr(block, "recording", block)
def last(rec):
    found = rec.value(rec.nodes[-1].outputs[0])
    return None if found is None else int(found[0].item())
held = []
"""


@pytest.mark.unsanitized  # A sanitizer cannot run under a limit.
@pytest.mark.parametrize("block", ["wb.record()", "wb.GradientTape()"])
def test_older_recordings_move_to_disk_when_memory_is_short(run_python, block):
    found = run_python(f"""{SHORT_OF_MEMORY}
while len(held) < 20:
    held.append(step({block}))
print(held[0].nbytes, held[0].spilled_bytes > 0, [last(x) for x in held] == [*range(2, 22)])
""")
    assert found == "0 True True"


@pytest.mark.unsanitized
def test_a_tape_takes_in_more_batches_than_fit_and_writes_only_what_it_alone_holds(run_python):
    found = run_python(f"""{SHORT_OF_MEMORY}
w, frozen = wb.Variable(0.0), [wb.ones(2**22) * 2 for _ in range(10)]
with wb.GradientTape() as few:
    total = sum((w + x).sum() for x in frozen)
del frozen
print(few.recording.spilled_bytes)
with wb.GradientTape() as tape:
    for i in range(40):
        y = w + wb.ones(2**22) * i
rec = tape.recording
print([int(rec.value(x.outputs[0])[0].item()) for x in rec.nodes if x.op == "add"] == [*range(40)])
""")
    assert found.split() == ["0", "True"]


@pytest.mark.unsanitized
def test_a_budget_that_the_user_chose_stays_in_memory(run_python):
    found = run_python(f"""{SHORT_OF_MEMORY}
chosen = step(wb.GradientTape(budget=2**28), 2**22)
while len(held) < 10:
    held.append(step(wb.record(), 2**22 + 2**21))
print(held[0].nbytes, chosen.nbytes // 2**20, chosen.spilled_bytes)
""")
    assert found == "0 32 0"


class TestSomeModules:
    def test_one_that_runs_no_op_has_still_run(self):
        model = wb.nn.Sequential(wb.nn.Linear(3, 3), wb.nn.Dropout(0.5)).eval()
        with wb.record(modules="1") as rec:
            model(wb.ones(3))
        assert rec.modules == ["1"]

    @staticmethod
    def step(**options):
        wb.random.seed(0)
        nn, x = wb.nn, wb.ones((2, 3))
        model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 4), nn.Linear(4, 1))
        with wb.record(**options) as rec:
            with wb.GradientTape() as tape:
                loss = model(x).sum()
            tape.gradient(loss, model.parameters())
        return rec

    def test_they_keep_what_they_take_and_give_and_the_rest_is_summarised(self):
        whole, rec = self.step(), self.step(modules="2")
        assert [x.op for x in rec.nodes] == [x.op for x in whole.nodes]
        for name in ("1", "2", "2.weight", "2.bias"):
            assert np.array_equal(rec.value(name), whole.value(name))
            assert np.array_equal(rec.gradient(name), whole.gradient(name))
        for name in ("0", "3", "0.weight"):
            assert rec.value(name) is rec.gradient(name) is None
            assert rec.summary(name, "gradient") == whole.summary(name, "gradient")
        assert "`modules`" in wb.explain(rec).unchecked

    def test_a_path_that_never_ran_is_an_error(self):
        with pytest.raises(ValueError, match=r"no module '2\.wieght' ran.*'2\.weight'"):
            self.step(modules=["2", "2.wieght"])

    def test_a_module_is_given_by_its_path(self):
        with pytest.raises(TypeError, match=r"path .* not a Linear"):
            wb.record(modules=[wb.nn.Linear(1, 1)])
