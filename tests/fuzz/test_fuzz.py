"""The fuzzer finds nothing, and would say so if it did."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent


def python(*arguments):
    path = os.pathsep.join(map(str, [HERE, HERE.parent / "runtime"]))
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )


def test_calls_and_parsers_give_no_crash_hang_or_internal_error():
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(python, "-m", "fuzzer", "--calls", "100000", *campaigns)
            for campaigns in (["calls"], ["einsum", "devices", "files", "requests"])
        ]
    for done in (run.result() for run in runs):
        assert done.returncode == 0, done.stdout + done.stderr
    assert "calls: 100,000 trials, 0 failures" in runs[0].result().stdout


def test_a_failure_names_its_trial_but_a_refusal_or_a_stop_is_none():
    script = """
import os, signal, workbench as wb
from fuzzer import runner
runner.HANG_SECONDS = 0.2
sources = [
    "os.kill(os.getpid(), signal.SIGKILL)", "sum(range(10000000000000))", "{}['key']",
    "wb._core.open_scope(1)", "wb.ones(2) + wb.ones(3)", "vast((2**50,)).sum()",
]
for source in sources:
    found = runner.failures(lambda rng, run: run(source), 0, range(7, 8), globals())
    print([(failure.trial, failure.what[:9], source in failure.source) for failure in found])
"""
    reports = python("-c", script).stdout.splitlines()
    failures = [str([(7, what, True)]) for what in ("crash, wi", "hang", "KeyError:", "TypeError")]
    assert reports == [*failures, "[]", "[]"]
